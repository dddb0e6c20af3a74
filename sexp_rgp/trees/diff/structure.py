"""The structural difference between two files of forms: their alignment, read as edits."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.source import Span
from sexp_rgp.trees.diff.alignment import EditKind, Pair, align
from sexp_rgp.trees.diff.anchors import LEAST_DISTINCTIVE, Anchors
from sexp_rgp.trees.diff.nodes import Identities, Located, NumberedTree
from sexp_rgp.trees.diff.sequences import ABSENT

# A subtree this many times the least size of a move is distinctive even if it has copies.
UNMISTAKABLE = 3


class Hole:
    """Stands in an edit's form for a subtree that comes from elsewhere in the old program."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<{self.name}>"


KEPT, MOVED = Hole("kept"), Hole("moved")


class EditSide(NamedTuple):
    """What an edit finds in the old program, or leaves in the new one."""

    form: Form
    node: int  # its number in reading order, from 1
    parent: int  # 0 at the top level
    position: int  # among the parent's arguments
    span: Span | None


@dataclass(frozen=True)
class Edit:
    """One difference. An insertion has no `old`, and a deletion no `new`.

    The form around a wrapped or unwrapped subtree has KEPT in its place.
    """

    kind: EditKind
    old: EditSide | None
    new: EditSide | None
    operator: bool = False  # whether only the operator changed, and not the list's arguments
    kept: int = 0  # the node that an unwrapping leaves


class Structure:
    """Two trees, their aligned pairs, the subtrees that moved, and the edits from A to B."""

    def __init__(self, old: Sequence[Located], new: Sequence[Located]) -> None:
        with collector_paused():
            identities: Identities = {}
            self.a, self.b = NumberedTree(old, identities), NumberedTree(new, identities)
            self._anchors = Anchors(self.a, self.b)
            self.root = align(self.a, self.b, self._anchors)
            pairs = list(self._edited_pairs())
            self.moves = self._find_moves(pairs)  # from a node of A to a node of B
            self._departures, self._arrivals = sorted(self.moves), sorted(self.moves.values())
            self.edits = [edit for pair in pairs for edit in self._edits(pair)]

    def _edited_pairs(self) -> Iterator[Pair]:
        """The pairs that are edits, in reading order."""
        waiting = [self.root]
        while waiting:
            pair = waiting.pop()
            # Several levels of wrapping, or of unwrapping, are one edit.
            while (
                pair.kind in (EditKind.WRAPPED, EditKind.UNWRAPPED)
                and pair.parts[0].kind is pair.kind
            ):
                pair.parts = pair.parts[0].parts
            if pair.kind is EditKind.OPENED:
                if self.a.labels[pair.a] != self.b.labels[pair.b]:
                    yield pair
            elif pair.kind is not EditKind.SAME:
                yield pair
            waiting.extend(reversed(pair.parts))

    def _find_moves(self, pairs: list[Pair]) -> dict[int, int]:
        """Distinctive subtrees that one edit takes out and another puts in."""
        removed = [node for pair in pairs for node in _whole(self.a, self.removed(pair))]
        added = [node for pair in pairs for node in _whole(self.b, self.added(pair))]
        # The more that is replaced, the larger the subtrees that will recur by chance.
        least = max(LEAST_DISTINCTIVE, min(len(removed), len(added)).bit_length() - 2)
        targets = defaultdict(list)
        for node in reversed(added):
            size = self.b.sizes[node]
            unique = self._anchors.is_distinctive(self.b, node)
            if size >= (least if unique else UNMISTAKABLE * least):
                targets[self.b.identities[node]].append(node)
        moves: dict[int, int] = {}
        taken_a, taken_b = bytearray(self.a.sizes[0]), bytearray(self.b.sizes[0])
        for node in sorted(removed, key=self.a.sizes.__getitem__, reverse=True):
            candidates = targets.get(self.a.identities[node], [])
            while candidates and not taken_a[node]:
                if not taken_b[target := candidates.pop()]:
                    moves[node], taken = target, b"\1" * self.a.sizes[node]
                    taken_a[node : self.a.end(node)] = taken_b[target : self.b.end(target)] = taken
        return moves

    def removed(self, pair: Pair) -> list[range]:
        """The nodes of A that this pair takes out."""
        if pair.kind is EditKind.UNWRAPPED:
            return _around(self.a, pair.a, pair.parts[0].a)
        whole = pair.kind in (EditKind.CHANGED, EditKind.DELETED)
        return [range(pair.a, self.a.end(pair.a))] if whole else []

    def added(self, pair: Pair) -> list[range]:
        """The nodes of B that this pair puts in."""
        if pair.kind is EditKind.WRAPPED:
            return _around(self.b, pair.b, pair.parts[0].b)
        whole = pair.kind in (EditKind.CHANGED, EditKind.INSERTED)
        return [range(pair.b, self.b.end(pair.b))] if whole else []

    def sides(self, pair: Pair) -> tuple[EditSide | None, EditSide | None]:
        """What an edited pair takes out and puts in, with holes for what stays or moves."""
        old_holes: dict[int, object] = dict.fromkeys(
            _within(self._departures, self.removed(pair)), MOVED
        )
        new_holes: dict[int, object] = dict.fromkeys(
            _within(self._arrivals, self.added(pair)), MOVED
        )
        if pair.kind is EditKind.WRAPPED:
            old_holes[pair.a] = new_holes[pair.parts[0].b] = KEPT
        if pair.kind is EditKind.UNWRAPPED:
            old_holes[pair.parts[0].a] = new_holes[pair.b] = KEPT
        old = None if pair.a == ABSENT else _side(self.a, pair.a, old_holes)
        new = None if pair.b == ABSENT else _side(self.b, pair.b, new_holes)
        return old, new

    def _edits(self, pair: Pair) -> Iterator[Edit]:
        if pair.kind is EditKind.OPENED:
            yield Edit(EditKind.CHANGED, _operator(self.a, pair.a), _operator(self.b, pair.b), True)
            return
        old, new = (side if side and side.form is not MOVED else None for side in self.sides(pair))
        if old and new:
            kept = pair.parts[0].a if pair.kind is EditKind.UNWRAPPED else 0
            yield Edit(pair.kind, old, new, kept=kept)
        elif old or new:
            yield Edit(EditKind.DELETED if old else EditKind.INSERTED, old, new)
        for node in _within(self._departures, self.removed(pair)):
            yield Edit(EditKind.MOVED, _side(self.a, node, {}), _side(self.b, self.moves[node], {}))


def _around(tree: NumberedTree, outer: int, inner: int) -> list[range]:
    return [range(outer, inner), range(tree.end(inner), tree.end(outer))]


def _whole(tree: NumberedTree, ranges: list[range]) -> Iterator[int]:
    """The nodes whose whole subtrees lie within one of the ranges."""
    return (node for nodes in ranges for node in nodes if tree.end(node) <= nodes.stop)


def _within(ordered: list[int], ranges: list[range]) -> Iterator[int]:
    for nodes in ranges:
        yield from ordered[bisect_left(ordered, nodes.start) : bisect_left(ordered, nodes.stop)]


def _side(tree: NumberedTree, node: int, holes: dict[int, object]) -> EditSide:
    form = tree.with_holes(node, holes)
    return EditSide(form, node, tree.parents[node], tree.positions[node], tree.spans[node])


def _operator(tree: NumberedTree, node: int) -> EditSide:
    form = tree.forms[node]
    return _side(tree, node, {})._replace(form=form.car, span=form.car_span)
