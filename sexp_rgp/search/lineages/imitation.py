"""Trees of a new shape, fitted to act as an old tree does in the states that it meets.

Small changes cannot reorder a tree's tests, or move a switch from a test into a leaf, without
passing through far worse trees. A copy that starts from the behaviour can, and costs no episodes.
"""

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Node, constant, operation
from sexp_rgp.search.lineages.mutation import MAX_TERMS, Mutator
from sexp_rgp.search.lineages.probing import FEW_STATES, States
from sexp_rgp.search.lineages.sums import ONE, WeightedTerm, sum_of
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.regression import Scaling, logistic

Rows = NDArray[np.intp]  # some of the states

SPLITS = (1, 1, 2)  # of the states into regions, each with its own continuous action
NEWTON_STEPS = 6


class Imitator:
    def __init__(self, mutator: Mutator, model: Node, states: States) -> None:
        self.mutator, self.probe, self.states = mutator, mutator.probe, states
        self.random, self.controls = mutator.random, mutator.world.controls
        self.all_rows = np.arange(len(states))
        self.leaves = self._leaves_taken(self.probe.primitives.expanded(model), self.all_rows)

    @property
    def can_differ(self) -> bool:
        """Two leaves have only one order, and one test could only say less than the model does."""
        return bool(self.controls) or len(self.leaves) > 2

    def new_tree(self) -> Node:
        if not self.controls:
            return self._decision_list()
        splits = min(self.mutator.pick(SPLITS), self.mutator.max_tests)
        return self._regions(self.all_rows, splits)

    def _leaves_taken(self, node: Node, rows: Rows) -> dict[Node, Rows]:
        if not len(rows):
            return {}
        if node.code != op.IF:
            return {node: rows}
        then, otherwise = self._parted(node.args[0], rows)
        taken = self._leaves_taken(node.args[1], then)
        for leaf, own in self._leaves_taken(node.args[2], otherwise).items():
            taken[leaf] = np.concatenate([taken.get(leaf, own[:0]), own])
        return taken

    def _parted(self, test: Node, rows: Rows) -> tuple[Rows, Rows]:
        holds = self.probe.values(test, self.states[rows]) != 0
        return rows[holds], rows[~holds]

    def _decision_list(self) -> Node:
        """The model's leaves in a new order, each with one test that tells it from the rest."""
        leaves = list(self.leaves)
        order = self.random.permutation(len(leaves))[: self.mutator.max_tests + 1]
        *firsts, tree = (leaves[int(index)] for index in order)
        rows = self.leaves[tree]
        for leaf in firsts:
            targets = np.repeat([0.0, 1.0], [len(rows), len(self.leaves[leaf])])
            rows = np.concatenate([rows, self.leaves[leaf]])
            terms, bias = self._fitted(rows, targets, 1.0)
            tree = operation(
                op.IF, operation(op.GREATER, sum_of(terms), constant(-bias)), leaf, tree
            )
        return tree

    def _regions(self, rows: Rows, splits: int) -> Node:
        """Random tests, with the model's action fitted afresh on each side of them."""
        if splits and len(rows) > FEW_STATES:
            test = self.mutator.new_test(self.states[rows])
            then, otherwise = self._parted(test, rows)
            if len(then) and len(otherwise):
                first = int(self.random.integers(splits))
                sides = self._regions(then, first), self._regions(otherwise, splits - 1 - first)
                return operation(op.IF, test, *sides)
        return operation(op.CONTROL, *(self._control(i, rows) for i in range(len(self.controls))))

    def _control(self, index: int, rows: Rows) -> Node:
        low, high = self.mutator.bounds[index]
        wanted = np.full(len(self.states), (low + high) / 2)
        for leaf, own in self.leaves.items():
            if leaf.code == op.CONTROL:
                wanted[own] = self.probe.values(leaf.args[index], self.states[own])
        targets = np.interp(wanted[rows], [low, high], [0, 1])
        # A logistic curve's slope is a quarter. Clipping hides how much steeper the model was.
        gain = (high - low) / 4 * 2 ** self.random.uniform(0, 2)
        terms, bias = self._fitted(rows, targets, gain)
        return sum_of([*terms, WeightedTerm(constant(bias + (low + high) / 2), ONE)])

    def _fitted(self, rows: Rows, targets: Floats, gain: float) -> tuple[list[WeightedTerm], float]:
        """The terms and the bias of a logistic regression, each multiplied by `gain`."""
        known = self.mutator.features
        features = [known[index] for index in self.random.permutation(len(known))[:MAX_TERMS]]
        columns = np.column_stack([self.probe.values(f, self.states[rows]) for f in features])
        scaling, ridge = Scaling.of(columns), 10 ** self.random.uniform(-2, 0)
        weights, _ = logistic(scaling.inputs(columns), targets, ridge, NEWTON_STEPS)
        slopes, bias = scaling.folded(gain * weights)
        terms = [
            WeightedTerm(constant(slope), f) for slope, f in zip(slopes, features, strict=True)
        ]
        return terms, bias
