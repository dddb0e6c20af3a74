"""The memory terms that a search may use, as further observations.

In a lineage's tree, a term is an observation past the world's own, and its arguments are the
numbers in it that are tuned. So it is sampled, weighed and trimmed as any feature is. To be run or
saved, each is bound in a `let` at the root, where it is evaluated on every step.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Binding, Node, constant, fixed, operation
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.worlds.world import World

# Checkpoints know a term by its place in the list, so a new kind goes at the end.
MAX_TERMS = 200
MAX_PAIRED = 8  # observations, among which any two may be a set-point and its measurement
ALIKE = 4  # the most by which those two differ, in spread or else in size
RATES = 0.3, 0.05


class MemoryTerm(NamedTuple):
    name: str
    tree: Node  # its CONSTANT nodes stand for the arguments


class MemoryTerms:
    def __init__(self, world: World, states: NDArray[np.float64] | None = None) -> None:
        """`states` are some that the world has been seen in. Without them there are no terms."""
        self.first = len(world.observations)
        self.terms = [] if states is None else _terms(world, states)
        self._taken = {variable.name for variable in world.observations}

    def features(self, *codes: int) -> list[Node]:
        """The terms with one of these operators."""
        return [
            Node(op.OBSERVATION, self.first + index, tuple(term.tree.constants()))
            for index, term in enumerate(self.terms)
            if term.tree.code in codes
        ]

    @property
    def errors(self) -> list[Node]:
        """The integrals of a difference."""
        integrals = self.features(op.INTEGRAL)
        return [one for one in integrals if self.tree_of(one).args[0].code == op.SUBTRACT]

    def is_term(self, node: Node) -> bool:
        return node.code == op.OBSERVATION and node.value >= self.first

    def is_unlimited(self, node: Node) -> bool:
        """Whether this is an integral with no limit."""
        if node.args or not self.is_term(node):
            return False
        tree = self.terms[int(node.value) - self.first].tree
        return tree.code == op.INTEGRAL and len(tree.args) == 1

    def tree_of(self, term: Node) -> Node:
        return _with_arguments(self.terms[int(term.value) - self.first].tree, term.args)

    def bound(self, tree: Node) -> Node:
        """The tree as the engine and the interpreter know it."""
        bindings: dict[Node, Binding] = {}
        names = set(self._taken)

        def replaced(node: Node) -> Node:
            if not self.is_term(node):
                return node.with_args([replaced(arg) for arg in node.args]) if node.args else node
            term, value = self.terms[int(node.value) - self.first], self.tree_of(node)
            if value.code == op.CLOCK:  # which needs no `let` to keep time
                return value
            if value not in bindings:
                numbered = (f"{term.name}-{number}" for number in range(2, len(names) + 3))
                name = next(name for name in (term.name, *numbered) if name not in names)
                names.add(name)
                bindings[value] = Binding(name)
            return Node(op.VARIABLE, bindings[value])

        tree = replaced(tree) if self.terms else tree
        for value, binding in reversed(bindings.items()):
            tree = Node(op.LET, binding, (value, tree))
        return tree

    def watched(self, tree: Node) -> Node:
        """The tree within a `let` for every term, in order, for a sample of their values."""
        for term in reversed(self.terms):
            tree = Node(op.LET, Binding(term.name), (term.tree, tree))
        return tree


def _with_arguments(tree: Node, arguments: Sequence[Node]) -> Node:
    """An integral that is given an argument has it as its limit."""
    paths = [path for path, node in tree.walk() if node.code == op.CONSTANT]
    if tree.code == op.INTEGRAL and not paths:
        return tree.with_args([*tree.args, *arguments])
    for path, argument in zip(paths, arguments, strict=True):
        tree = tree.put(path, argument)
    return tree


def _terms(world: World, states: NDArray[np.float64]) -> list[MemoryTerm]:
    constraints = constraints_of(world)
    seen = [
        (world.observations[index].name, Node(op.OBSERVATION, index), states[:, index])
        for index in constraints.observations
    ]
    terms = [MemoryTerm("time", Node(op.CLOCK))]
    terms += [MemoryTerm(f"{name}-change", operation(op.DELTA, x)) for name, x, _ in seen]
    terms += [MemoryTerm(f"{name}-total", operation(op.INTEGRAL, x)) for name, x, _ in seen]
    for (_, x, xs), (_, y, ys) in combinations(seen if len(seen) <= MAX_PAIRED else [], 2):
        spreads, sizes = np.std([xs, ys], axis=1), np.median(np.abs([xs, ys]), axis=1)
        if len(seen) == 2 or any(max(pair) <= ALIKE * min(pair) for pair in (spreads, sizes)):
            gap = operation(op.SUBTRACT, x, y)
            terms.append(MemoryTerm("error-total", operation(op.INTEGRAL, gap)))
    for name, x, _ in seen:
        terms.append(MemoryTerm(f"first-{name}", operation(op.SMOOTH, fixed(0), x)))
        terms += [MemoryTerm(f"mean-{name}", operation(op.SMOOTH, constant(r), x)) for r in RATES]
    for name, x, values in seen:
        for word, code, extreme in ("high", op.GREATER, max), ("low", op.LESS, min):
            # A latch, which is 1 from the first step at which its test holds.
            level = constant((np.median(values) + extreme(values)) / 2)
            event = operation(op.SELECT, operation(code, x, level), fixed(1), fixed(0))
            terms.append(MemoryTerm(f"{name}-was-{word}", operation(op.INTEGRAL, event, fixed(1))))
    return [term for term in terms if constraints.allows(term.tree)][:MAX_TERMS]
