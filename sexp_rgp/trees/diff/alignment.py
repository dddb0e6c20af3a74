"""Which part of one tree became which part of the other.

The trees are walked together from the top. Each step is the one that leaves the least to be
shown as changed: worked out exactly for small subtrees, and guessed from anchors for large ones.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from heapq import nlargest
from itertools import zip_longest
from typing import NamedTuple

from sexp_rgp.trees.diff.anchors import Anchors
from sexp_rgp.trees.diff.nodes import NumberedTree
from sexp_rgp.trees.diff.sequences import (
    ABSENT,
    Lineup,
    cheapest_lineup,
    equal_positions,
    equal_run,
)

# An edit costs this, plus one for each node that it touches. So a lone operator or leaf that two
# unrelated subtrees happen to share is not worth splitting an edit for.
EDIT = 2
# Subtrees this small are compared exactly, which recurses no deeper than their two sizes.
SMALL = 48
# Pairs to weigh before guesses stand in for exact costs too: about a third of a second.
EXACT_WORK = 150_000
# Pairs to weigh for each node, after which what is left counts as changed. It keeps time linear.
WORK_PER_NODE = 12
# The most pairs of children to weigh in one table, and the children to try as the wrapped one.
TABLE_CELLS, WRAP_CANDIDATES = 400, 4


class EditKind(StrEnum):
    SAME = "same"
    OPENED = "opened"  # the list stays, with edits to its operator or within it
    CHANGED = "changed"
    INSERTED = "inserted"
    DELETED = "deleted"
    WRAPPED = "wrapped"
    UNWRAPPED = "unwrapped"
    MOVED = "moved"


@dataclass(slots=True, eq=False, repr=False)
class Pair:
    """A node of A and what it became in B. Either may be ABSENT."""

    a: int
    b: int
    kind: EditKind = EditKind.SAME
    parts: list["Pair"] = field(default_factory=list)
    cost: int = 0


class _Step(NamedTuple):
    kind: EditKind
    cost: int  # its own, without that of its parts
    parts: Lineup


def align(a: NumberedTree, b: NumberedTree, anchors: Anchors) -> Pair:
    """The pair of the two files, with every other pair beneath it."""
    aligner = _Aligner(a, b, anchors)
    pairs = [Pair(0, 0)]
    for pair in pairs:
        step = aligner.step(pair.a, pair.b) if pair.a else aligner.opened(0, 0)
        pair.kind, pair.cost = step.kind, step.cost
        pair.parts = [Pair(*nodes) for nodes in step.parts]
        pairs.extend(pair.parts)
    # Now that true costs are known, undo the steps that found too little in common.
    for pair in reversed(pairs[1:]):
        pair.cost += sum(part.cost for part in pair.parts)
        if pair.parts:
            whole = aligner.replacement(pair.a, pair.b)
            keeps_nothing = (
                pair.kind is not EditKind.OPENED and pair.parts[0].kind is EditKind.CHANGED
            )
            if keeps_nothing or whole <= pair.cost:
                pair.kind, pair.cost, pair.parts = EditKind.CHANGED, whole, []
    return pairs[0]


class _Aligner:
    def __init__(self, a: NumberedTree, b: NumberedTree, anchors: Anchors) -> None:
        self.a, self.b, self.anchors = a, b, anchors
        self.exact: dict[tuple[int, int], int] = {}
        self.work = 0
        self.most_work = EXACT_WORK + WORK_PER_NODE * (a.sizes[0] + b.sizes[0])

    def step(self, a: int, b: int) -> _Step:
        if a == ABSENT or b == ABSENT:
            return _Step(
                EditKind.INSERTED if a == ABSENT else EditKind.DELETED, self.replacement(a, b), []
            )
        if self.a.identities[a] == self.b.identities[b]:
            return _Step(EditKind.SAME, 0, [])
        if self.work > self.most_work or not (self.a.children[a] or self.b.children[b]):
            return _Step(EditKind.CHANGED, self.replacement(a, b), [])
        steps = []
        same_label = self.a.labels[a] == self.b.labels[b]
        if same_label or (self.a.is_call(a) and self.b.is_call(b)):
            steps.append(self.opened(a, b))
            if same_label and self._differs_in_one_child(steps[0].parts):
                return steps[0]
        for child in _largest_children(self.b, b):
            context = self.b.sizes[b] - self.b.sizes[child]
            steps.append(_Step(EditKind.WRAPPED, EDIT + context, [(a, child)]))
        for child in _largest_children(self.a, a):
            context = self.a.sizes[a] - self.a.sizes[child]
            steps.append(_Step(EditKind.UNWRAPPED, EDIT + context, [(child, b)]))
        return min(steps, key=self._total)

    def opened(self, a: int, b: int) -> _Step:
        """The step that keeps the list and lines up its children."""
        left, right = self.a.children[a], self.b.children[b]
        self.work += len(left) + len(right)
        old = [self.a.identities[node] for node in left]
        new = [self.b.identities[node] for node in right]
        first = equal_run(old, new)
        shared_end = equal_run(old[first:][::-1], new[first:][::-1])
        end_a, end_b = len(old) - shared_end, len(new) - shared_end
        parts = list(zip(left[:first], right[:first], strict=True))
        parts += self._lineup(left[first:end_a], right[first:end_b])
        parts += zip(left[end_a:], right[end_b:], strict=True)
        return _Step(
            EditKind.OPENED, 0 if self.a.labels[a] == self.b.labels[b] else EDIT + 2, parts
        )

    def replacement(self, a: int, b: int) -> int:
        """The cost of taking out the whole of one subtree, and putting in the other."""
        return EDIT + self._bulk(self.a, a) + self._bulk(self.b, b)

    def _bulk(self, tree: NumberedTree, node: int) -> int:
        if node == ABSENT:
            return 0
        # A subtree that turns up whole in the other tree will be shown as one move.
        return EDIT if self.anchors.is_distinctive(tree, node) else tree.sizes[node]

    def _differs_in_one_child(self, parts: Lineup) -> bool:
        old, new = self.a.identities, self.b.identities
        complete = all(ABSENT not in part for part in parts)
        return complete and sum(old[a] != new[b] for a, b in parts) == 1

    def _lineup(self, left: list[int], right: list[int]) -> Lineup:
        if len(left) * len(right) <= TABLE_CELLS:
            return self._gap(left, right)
        old = [self.a.identities[node] for node in left]
        new = [self.b.identities[node] for node in right]
        parts: Lineup = []
        next_i = next_j = 0
        for i, j in equal_positions(old, new):
            parts += self._gap(left[next_i:i], right[next_j:j])
            parts.append((left[i], right[j]))
            next_i, next_j = i + 1, j + 1
        return parts + self._gap(left[next_i:], right[next_j:])

    def _gap(self, left: list[int], right: list[int]) -> Lineup:
        if 1 < len(left) * len(right) <= TABLE_CELLS and self.work <= self.most_work:
            return cheapest_lineup(left, right, self._cost)
        return list(zip_longest(left, right, fillvalue=ABSENT))

    def _total(self, step: _Step) -> int:
        return step.cost + sum(self._cost(a, b) for a, b in step.parts)

    def _cost(self, a: int, b: int) -> int:
        if a == ABSENT or b == ABSENT:
            return self.replacement(a, b)
        self.work += 1
        key = self.a.identities[a], self.b.identities[b]
        if key[0] == key[1]:
            return 0
        if key in self.exact:
            return self.exact[key]
        larger = max(self.a.sizes[a], self.b.sizes[b])
        if larger == 1:
            return EDIT + 2
        if larger > SMALL or self.work > EXACT_WORK:
            return min(EDIT + self.anchors.unshared(a, b), self.replacement(a, b))
        self.exact[key] = min(self._total(self.step(a, b)), self.replacement(a, b))
        return self.exact[key]


def _largest_children(tree: NumberedTree, node: int) -> list[int]:
    children = tree.children[node]
    if len(children) <= WRAP_CANDIDATES:
        return children
    return nlargest(WRAP_CANDIDATES, children, key=tree.sizes.__getitem__)
