"""Weighted sums, such as `(+ angle (* 0.3 spin) 0.1)`, as lists of terms."""

from typing import NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Node, constant, operation

ONE = Node(op.COORDINATE, 1.0)  # the feature of a term that is only a constant


class WeightedTerm(NamedTuple):
    weight: Node | None  # None stands for an unwritten 1, which is not tuned
    feature: Node

    @property
    def factor(self) -> float:
        return 1.0 if self.weight is None else self.weight.value


def terms_of(number: Node) -> list[WeightedTerm]:
    return [_term(part) for part in (number.args if number.code == op.ADD else [number])]


def _term(node: Node) -> WeightedTerm:
    if node.code == op.CONSTANT:
        return WeightedTerm(node, ONE)
    if node.code == op.MULTIPLY and len(node.args) > 1 and node.args[0].code == op.CONSTANT:
        weight, *factors = node.args
        return WeightedTerm(
            weight, factors[0] if len(factors) == 1 else operation(op.MULTIPLY, *factors)
        )
    return WeightedTerm(None, node)


def sum_of(terms: list[WeightedTerm]) -> Node:
    parts = [_node(term) for term in sorted(terms, key=lambda term: term.feature == ONE)]
    return constant(0) if not parts else parts[0] if len(parts) == 1 else operation(op.ADD, *parts)


def _node(term: WeightedTerm) -> Node:
    weight, feature = term
    if weight is None or feature == ONE:
        return weight or feature
    return operation(
        op.MULTIPLY, weight, *(feature.args if feature.code == op.MULTIPLY else [feature])
    )


def is_threshold(node: Node) -> bool:
    """Whether this compares a sum with a tuned constant."""
    is_order = node.code in (op.LESS, op.AT_MOST, op.GREATER, op.AT_LEAST) and len(node.args) == 2
    return is_order and node.args[1].code == op.CONSTANT
