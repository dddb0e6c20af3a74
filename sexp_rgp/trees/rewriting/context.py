"""Reasoning from context: where in a region a test holds, and the simplest test that agrees."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from sexp_rgp.operators import BY_NAME
from sexp_rgp.trees.boxes import ABOVE, BELOW, CutAxis, Interval, Region, Slab, Space, hull
from sexp_rgp.trees.meanings import WRITES, in_order, is_constant
from sexp_rgp.trees.spelling import spell_box
from sexp_rgp.trees.terms import NIL, Term, apply, subterms

# Compound tests up to this size are split again or rebuilt. Past it, a walk would not be linear.
SMALL_TEST = 64

# Where a test may hold, and where it may fail.
Sides = tuple[Region, Region]


class Context:
    def __init__(self, space: Space) -> None:
        self.space, self.meanings = space, space.meanings
        self._slabs: dict[Term, list[Slab] | None] = {}

    def after(self, term: Term, region: Region) -> Region:
        """What is still known once the term has been evaluated."""
        if term.items and self.meanings.effects(term) & WRITES:
            return self.space.after_writing(region)
        return region

    def split_simple(self, test: Term, region: Region) -> Sides:
        """The sides of a test, without looking inside `and`, `or` or `not`."""
        if is_constant(test):
            return ([], region) if test is NIL else (region, [])
        if not self.meanings.is_steady(test):
            region = self.after(test, region)
            return region, region
        slabs = self.slabs(test)
        return ([], region) if slabs is None else self.space.split(region, slabs)

    def slabs(self, test: Term) -> list[Slab] | None:
        """The slabs within which a simple test holds; None if it holds nowhere."""
        if test not in self._slabs:
            self._slabs[test] = self._read(test)
        return self._slabs[test]

    def split(self, test: Term, region: Region) -> Sides:
        """The sides of a test that has been simplified already."""
        kind = self.meanings.operator(test)
        if test.size > SMALL_TEST:
            return region, region
        if kind == "not":
            return self.split(test.args[0], region)[::-1]
        if kind not in ("and", "or"):
            return self.split_simple(test, region)
        settled: Region = []
        for part in test.args:
            holds, fails = self.split(part, region)
            region, done = (holds, fails) if kind == "and" else (fails, holds)
            settled = self.space.limited(settled + done)
        return (region, settled) if kind == "and" else (settled, region)

    def is_empty(self, test: Term) -> bool:
        """Whether a range test is reversed, or compares constants that are out of order."""
        return not all(
            in_order(relation, [part.value for part in chain if part.is_number])
            for relation, chain in self.meanings.comparisons(test)
        )

    def _read(self, test: Term) -> list[Slab] | None:
        chains = self.meanings.comparisons(test)
        if not chains:
            return [self.space.holds(test)]
        if self.is_empty(test):
            return None
        slabs = []
        for relation, chain in chains:
            for a, b in pairwise(chain):
                if a is b and self.meanings.variable(a):
                    if not in_order(relation, [0, 0]):
                        return None
                elif not (a.is_number and b.is_number):
                    slabs.append(self._slab(relation, a, b))
        return slabs

    def _slab(self, relation: str, a: Term, b: Term) -> Slab:
        """A comparison has one spelling here: a constant comes last, or else the lesser side."""
        if a.is_number or (not b.is_number and _orderings(relation)[::2] == (False, True)):
            relation, a, b = BY_NAME[relation].converse, b, a
        if_less, if_equal, if_greater = _orderings(relation)
        axis = self.space.axis(a) if b.is_number else None
        if axis and axis.is_cut_at(b.value):
            below, through = axis.cells_below(b.value, BELOW), axis.cells_below(b.value, ABOVE)
            if if_less and if_greater:
                return axis.span(below, through).complement()
            start = 0 if if_less else below if if_equal else through
            stop = axis.cells if if_greater else through if if_equal else below
            return axis.span(start, stop)
        if if_less and if_equal and self.meanings.variable(a) and self.meanings.variable(b):
            return self._slab(BY_NAME[relation].negation, a, b).complement()
        return self.space.holds(apply(relation, a, b))

    def simpler_tests(self, test: Term, holds: Region, fails: Region) -> Iterator[Term]:
        """Tests for one box that tell the two sides apart as well as `test` does."""
        subjects = self._subjects(test) if self.space.axes else {}
        for inside, outside in ((holds, fails), (fails, holds)) if subjects else ():
            simpler = self._separator(subjects, hull(inside), outside)
            if simpler and inside is holds:
                yield simpler
            elif simpler and self.meanings.means("not"):
                yield apply("not", simpler)

    def _subjects(self, test: Term) -> dict[CutAxis, Term]:
        found = {}
        for term in subterms(test, skip=lambda term: not term.items):
            for _, chain in self.meanings.comparisons(term):
                for part in chain:
                    axis = self.space.axis(part) if part.name else None
                    if axis and axis.ordered:
                        found[axis] = part
        return found

    def _separator(self, subjects: dict[CutAxis, Term], box: int, outside: Region) -> Term | None:
        """The test for `box`, with every side left open that `outside` does not need shut."""
        spans = {}
        for axis in subjects:
            kept = axis.kept(box)
            spans[axis] = ((kept & -kept).bit_length() - 1, kept.bit_length())
        if self._meets(outside, spans):
            return None
        tight = dict(spans)
        for axis, (start, stop) in tight.items():
            for wider in ((0, axis.cells), (0, stop), (start, axis.cells)):
                if not self._meets(outside, spans | {axis: wider}):
                    spans[axis] = wider
                    break
        needed = {
            subjects[a]: _opened(a, *span) for a, span in spans.items() if span != (0, a.cells)
        }
        bounds = {subjects[axis]: axis.interval(*span) for axis, span in spans.items()}
        return spell_box(needed, bounds, self.meanings) if needed else None

    def _meets(self, region: Region, spans: dict[CutAxis, tuple[int, int]]) -> bool:
        return self.space.meets(region, [axis.span(*span) for axis, span in spans.items()])


@cache
def _orderings(relation: str) -> tuple[bool, ...]:
    """Whether it holds where its first number is the less, where they are equal, and otherwise."""
    return tuple(in_order(relation, [first, 0]) for first in (-1, 0, 1))


def _opened(axis: CutAxis, start: int, stop: int) -> Interval:
    """The interval, with no end where it reaches the variable's own bound."""
    interval = axis.interval(start, stop)
    if start == 0:
        interval = interval._replace(low=-math.inf)
    return interval._replace(high=math.inf) if stop == axis.cells else interval
