"""What the parts of a tree do in the states that its agent has really met."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine import kernels
from sexp_rgp.engine.compiler import bound
from sexp_rgp.engine.genome import MAX_NODES, NODE
from sexp_rgp.engine.walking import new_agent
from sexp_rgp.ir.tree import Node, Path, constant, operation
from sexp_rgp.operators import Family
from sexp_rgp.search.lineages.sums import ONE, WeightedTerm, is_threshold, sum_of, terms_of
from sexp_rgp.search.lineages.user_primitives import UserPrimitives

States: TypeAlias = NDArray[np.float64]

FEW_STATES = 8  # below this, a place borrows its parent's states to judge ranges by
FAR = 1e3  # stands in for a control's bound where that is further, or infinite
PRECISION = 0.02  # constants are rounded to about this fraction of their scale


class Site(NamedTuple):
    """A subtree, and the sampled states in which control reaches it."""

    path: Path
    node: Node
    states: States
    share: float  # of all the states


class Probe:
    def __init__(self, primitives: UserPrimitives) -> None:
        self.primitives = primitives
        self._agent = new_agent(primitives.world, MAX_NODES, learns=False)
        examples = np.zeros(1, NODE), self._agent, np.zeros((1, 1)), np.zeros(1)
        self._evaluate = bound(kernels.evaluate, examples)

    def values(self, node: Node, states: States) -> NDArray[np.float64]:
        """A number's value in each state, or a test's as 1 or 0. A failure counts as 0."""
        if node.code == op.OBSERVATION:
            return states[:, int(node.value)]
        values, genome = np.zeros(len(states)), self.primitives.flatten(node).genome
        self._evaluate(genome, self._agent, np.ascontiguousarray(states), values)
        return values

    def spread(self, node: Node, states: States) -> float:
        values = self.values(node, states)
        return _deviation(values) or float(np.abs(values).max()) or 1.0

    def actions(self, tree: Node, states: States) -> list[Site]:
        """Every `if` and every leaf."""
        sites, waiting = [], [(Site((), tree, states, 1.0), states)]
        while waiting:
            site, reaching = waiting.pop()
            sites.append(site)
            if site.node.code == op.IF:
                holds = self.values(site.node.args[0], reaching) != 0
                for branch, own in ((1, reaching[holds]), (2, reaching[~holds])):
                    enough = own if len(own) >= FEW_STATES else site.states
                    path, node = (*site.path, branch), site.node.args[branch]
                    waiting.append((Site(path, node, enough, len(own) / len(states)), own))
        return sites

    def scales(self, tree: Node, states: States) -> NDArray[np.float64]:
        """For each constant, how far it must move to shift its test or control a good deal."""
        scales = {path: 1.0 for path, node in tree.walk() if node.code == op.CONSTANT}
        for site in self.actions(tree, states):
            for test in tests_at(site):
                margin = _margin(test.node)
                scales |= self._scales_in(
                    test._replace(node=margin), self.spread(margin, test.states)
                )
            for control, bounds in zip(
                controls_at(site), self.primitives.world.controls, strict=False
            ):
                reach = (bounds.high - bounds.low) / 2
                scales |= self._scales_in(control, min(reach, FAR) if 0 < reach < math.inf else 1.0)
        return np.array(list(scales.values()))

    def _scales_in(self, number: Site, shift: float) -> dict[Path, float]:
        """The change in each of this number's constants that would shift it by so much."""
        scales, usual = {}, self.values(number.node, number.states)
        for path, node in number.node.walk():
            if node.code == op.CONSTANT:
                step = 1e-4 * (abs(node.value) or 1.0)
                moved = self.values(
                    number.node.put(path, constant(node.value + step)), number.states
                )
                slope = float(np.sqrt(np.mean((moved - usual) ** 2))) / step
                scales[number.path + path] = shift / slope if slope > 1e-9 else shift
        return scales

    def tidy(self, tree: Node, states: States) -> Node:
        """The tree as a person should read it: each test led by a plain feature, digits few."""
        for site in self.actions(tree, states):
            for test in tests_at(site):
                if is_threshold(test.node):
                    tree = tree.put(test.path, self._normalised(test.node, test.states))
        digits = -np.floor(np.log10(self.scales(tree, states) * PRECISION)).astype(int)
        pairs = zip(tree.constants(), digits.tolist(), strict=True)
        return without_zeros(tree.with_constants([round(c.value, n) + 0.0 for c, n in pairs]))

    def importance(self, term: WeightedTerm, states: States) -> float:
        if term.feature == ONE:
            return abs(term.factor)
        return abs(term.factor) * _deviation(self.values(term.feature, states))

    def _normalised(self, test: Node, states: States) -> Node:
        terms = sorted(terms_of(test.args[0]), key=lambda term: -self.importance(term, states))
        unit = terms[0].factor
        if abs(unit) < 1e-12 or terms[0].feature == ONE:
            return test
        scaled = [WeightedTerm(constant(term.factor / unit), term.feature) for term in terms[1:]]
        left = sum_of([WeightedTerm(None, terms[0].feature), *scaled])
        code = test.code if unit > 0 else op.CODES[test.operator.converse]
        return operation(code, left, constant(test.args[1].value / unit))


def _margin(test: Node) -> Node:
    """A number that moves as the test's boundary does, with its constants in the same places."""
    return operation(op.SUBTRACT, *test.args) if test.code in op.TESTS else test


def _deviation(values: NDArray[np.float64]) -> float:
    """`values.std()`, which on so few numbers spends most of its time checking arguments."""
    gaps = values - np.add.reduce(values) / len(values)
    return math.sqrt(np.add.reduce(gaps * gaps) / len(values))


def tests_at(site: Site) -> Iterator[Site]:
    """The tests that `and`, `or` and `not` join into this `if`'s condition."""
    waiting = [((*site.path, 0), site.node.args[0])] if site.node.code == op.IF else []
    while waiting:
        path, node = waiting.pop()
        if node.operator.family is Family.LOGIC:
            waiting.extend(((*path, position), arg) for position, arg in enumerate(node.args))
        else:
            yield site._replace(path=path, node=node)


def controls_at(site: Site) -> Iterator[Site]:
    for position, node in enumerate(site.node.args if site.node.code == op.CONTROL else ()):
        yield site._replace(path=(*site.path, position), node=node)


def without_zeros(node: Node) -> Node:
    node = node.with_args([without_zeros(arg) for arg in node.args])
    if node.code in (op.ADD, op.MULTIPLY):
        terms = [term for term in terms_of(node) if term.factor != 0]
        return sum_of(
            [
                WeightedTerm(None, t.feature) if t.factor == 1 and t.feature != ONE else t
                for t in terms
            ]
        )
    return node
