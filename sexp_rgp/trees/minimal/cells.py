"""Rebuilding a tree where states cannot be listed: over the cells that its own tests make."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.trees.boxes import CutAxis, Slab, Space
from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.minimal.building import build, rows_by_leaf
from sexp_rgp.trees.minimal.splits import Column, Problem
from sexp_rgp.trees.rewriting.context import Context
from sexp_rgp.trees.spelling import PLANE, has_regions
from sexp_rgp.trees.terms import Term, apply, name, subterms

# A tree with more cells or nodes than this is rebuilt a branch at a time.
MAX_CELLS, MAX_NODES = 4096, 600


def rebuild(term: Term, meanings: Meanings, budget: int) -> tuple[Term, int | None]:
    """A tree that is no larger, and the size that no plain tree is below if that is proven."""
    if meanings.redefines:
        return term, None
    with deep_recursion():
        return _rebuild(term, meanings, budget)


def _rebuild(term: Term, meanings: Meanings, budget: int) -> tuple[Term, int | None]:
    if meanings.operator(term) != "if" or len(term.args) != 3:
        return term, 1 if term.size == 1 else None
    if term.size <= MAX_NODES and not meanings.effects(term.args[0]):
        cells = _Cells(term, meanings)
        if cells.count <= MAX_CELLS:
            built, least = build(cells.problem(), meanings, budget)
            return min(term, built, key=lambda tree: tree.size), least
    test, then, otherwise = term.args
    then = _rebuild(then, meanings, budget * then.size // term.size)[0]
    otherwise = _rebuild(otherwise, meanings, budget * otherwise.size // term.size)[0]
    return apply("if", test, then, otherwise), None


class _Cells:
    """Each combination of a range of each variable and a truth of each other test."""

    def __init__(self, tree: Term, meanings: Meanings) -> None:
        self.tree, self.meanings = tree, meanings
        self.context = Context(Space(meanings, [tree], max_boxes=1))
        self._axes = {axis.field: axis for axis in self.context.space.axes.values() if axis.ordered}
        self._slabs: dict[Term, Sequence[Slab]] = {}
        self._opaque: dict[Term, None] = {}
        self._starts: dict[CutAxis, set[int]] = {}  # the first cell of each range
        self._collect(tree, is_test=False)
        self._shape = [*map(len, self._starts.values()), *[2] * len(self._opaque)]
        self.count = math.prod(self._shape)

    def _branches(self, term: Term) -> bool:
        is_if = self.meanings.operator(term) == "if" and len(term.args) == 3
        return is_if and not self.meanings.effects(term.args[0])

    def _collect(self, term: Term, is_test: bool) -> None:
        if not is_test:
            for position, part in enumerate(term.args if self._branches(term) else ()):
                self._collect(part, position == 0)
        elif self.meanings.operator(term) in ("and", "or", "not"):
            for part in term.args:
                self._collect(part, True)
        elif (slabs := self.context.slabs(term)) and all(s.field in self._axes for s in slabs):
            self._slabs[term] = slabs
            for left_out, field in slabs:
                axis = self._axes[field]
                kept = axis.kept(left_out)
                changes = (
                    cell for cell in range(1, axis.cells) if (kept >> cell - 1) & 3 in (1, 2)
                )
                self._starts.setdefault(axis, {0}).update(changes)
        else:
            self._opaque[term] = None

    def problem(self) -> Problem:
        written = {self.context.space.axis(term): term for term in subterms(self.tree) if term.name}
        ranks = np.indices(self._shape).reshape(len(self._shape), -1)
        truths: dict[Term, Any] = dict(
            zip(self._opaque, ranks[len(self._starts) :] == 1, strict=True)
        )
        columns, firsts = [], {}
        for (axis, cells), rank in zip(self._starts.items(), ranks, strict=False):
            starts = sorted(cells)
            stops = [*starts[1:], axis.cells]
            subject = written.get(axis, name(axis.variable.name))
            columns.append(Column(subject, list(map(axis.interval, starts, stops))))
            firsts[axis.field] = starts, rank
        for test, slabs in self._slabs.items():
            truths[test] = np.ones(self.count, bool)
            for left_out, field in slabs:
                (starts, rank), kept = firsts[field], self._axes[field].kept(left_out)
                truths[test] &= np.array([kept >> start & 1 for start in starts], bool)[rank]
        accepting: dict[Term, NDArray[np.bool_]] = {}
        for leaf, rows in rows_by_leaf(
            self.tree, self.count, self._branches, lambda test, rows: truths[test][rows]
        ):
            accepting.setdefault(leaf, np.zeros(self.count, bool))[rows] = True
        subjects = [column.subject for column in columns]
        has_plane = has_regions(self.meanings) and set(PLANE) <= set(subjects)
        plane = tuple(map(subjects.index, PLANE)) if has_plane else ()
        columns += map(Column, self._opaque)
        accepts = np.stack(list(accepting.values()), axis=1)
        return Problem(columns, plane, list(accepting), ranks.T, ranks.T, accepts)
