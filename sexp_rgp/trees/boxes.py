"""Sets of states, as lists of boxes over the cells that a tree's thresholds make.

Each axis has a field of bits in one long integer, a bit for each cell, and a box is the integer
whose set bits are the cells that it leaves out. So `a | b` is an intersection, and one addition
finds whether any field is full, which makes a box empty. An opaque test is an axis of two cells.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import and_, or_
from typing import NamedTuple, TypeAlias

from sexp_rgp.ir.interface import Variable
from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.terms import Term, apply, atom, name, subterms

# A place between numbers: (3, BELOW) is just below 3, and (3, ABOVE) just above it.
Cut: TypeAlias = tuple[float, int]
BELOW, ABOVE = 0, 1
Box: TypeAlias = int
Region: TypeAlias = list[Box]
EVERYWHERE: Box = 0
# Boxes are joined exactly along this many axes; more would cost more than it saves.
MERGED_AXES = 4
# A tree whose regions keep outgrowing their limit gains little from many boxes, and pays much.
MAX_BLURS, FEW_BOXES = 12, 4


class Interval(NamedTuple):
    low: float
    high: float
    has_low: bool = True
    has_high: bool = True

    def __str__(self) -> str:
        opening, closing = "[" if self.has_low else "(", "]" if self.has_high else ")"
        return f"{opening}{self.low}, {self.high}{closing}"

    def holds(self, value: float) -> bool:
        at_an_end = (self.has_low and value == self.low) or (self.has_high and value == self.high)
        return at_an_end or self.low < value < self.high

    def tests(self, subject: Term) -> list[Term]:
        """A comparison for each end that is finite."""
        tests = []
        if self.low > -math.inf:
            tests.append(apply(">=" if self.has_low else ">", subject, atom(self.low)))
        if self.high < math.inf:
            tests.append(apply("<=" if self.has_high else "<", subject, atom(self.high)))
        return tests

    def describe(self, variable: str) -> str:
        if self.low == self.high:
            return f"{variable} = {self.low}"
        above = f"{self.low} {'<=' if self.has_low else '<'} " if self.low > -math.inf else ""
        below = f" {'<=' if self.has_high else '<'} {self.high}" if self.high < math.inf else ""
        return f"{above}{variable}{below}"


class Slab(NamedTuple):
    """A condition on one axis."""

    left_out: Box
    field: Box

    def complement(self) -> "Slab":
        return Slab(self.field ^ self.left_out, self.field)


class CutAxis:
    """A number's range, cut into cells. One that is not `ordered` has a last cell for NaN."""

    def __init__(
        self, variable: Variable, constants: set[float], offset: int, ordered: bool
    ) -> None:
        self.variable, self.offset, self.ordered = variable, offset, ordered
        first = self._snap((variable.low, ABOVE if variable.low == -math.inf else BELOW))
        last = self._snap((variable.high, BELOW if variable.high == math.inf else ABOVE))
        cuts = {self._snap((value, side)) for value in constants for side in (BELOW, ABOVE)}
        self.edges = [first, *sorted(cut for cut in cuts if first < cut < last), last]
        self.cells = len(self.edges) - 1
        self.width = self.cells if ordered else self.cells + 1
        self.field = ((1 << self.width) - 1) << offset
        self._constants = constants
        self._positions = {cut: index for index, cut in enumerate(self.edges)}

    def _snap(self, cut: Cut) -> Cut:
        value, side = cut
        if not self.variable.integer or abs(value) == math.inf:
            return cut
        return (math.ceil(value) if side == BELOW else math.floor(value) + 1), BELOW

    def is_cut_at(self, value: float) -> bool:
        return value in self._constants

    def cells_below(self, value: float, side: int) -> int:
        """How many cells lie below this cut, which is beside one of the axis's constants."""
        cut = self._snap((value, side))
        return self._positions[min(max(cut, self.edges[0]), self.edges[-1])]

    def span(self, start: int, stop: int) -> Slab:
        """The cells from `start` up to but not including `stop`."""
        kept = (1 << stop) - (1 << start) if start < stop else 0
        return Slab(self.field ^ (kept << self.offset), self.field)

    def kept(self, box: Box) -> int:
        """A bit for each cell of this axis that the box keeps."""
        return (self.field & ~box) >> self.offset

    def interval(self, start: int, stop: int) -> Interval:
        (low, low_side), (high, high_side) = self.edges[start], self.edges[stop]
        if self.variable.integer and high < math.inf:
            high, high_side = high - 1, ABOVE
        return Interval(low, high, low_side == BELOW, high_side == ABOVE)

    def intervals(self, box: Box) -> Iterator[Interval]:
        kept = self.kept(box) & ((1 << self.cells) - 1)
        while kept:
            lowest = kept & -kept
            beyond = (kept + lowest) & ~kept
            yield self.interval(lowest.bit_length() - 1, beyond.bit_length() - 1)
            kept &= kept + lowest


class Space:
    """The axes that some terms' tests cut, and the algebra of regions over them.

    A region of more than `max_boxes` boxes is replaced by a larger and simpler one, and the
    space is then `blurred`: an empty region is still a proof, but a non-empty one is not.
    """

    def __init__(self, meanings: Meanings, roots: Iterable[Term], max_boxes: int) -> None:
        self.meanings, self.max_boxes = meanings, max_boxes
        self.axes: dict[Term, CutAxis] = {}
        self.opaque: dict[Term, Slab] = {}
        self.blurred = 0  # how many times
        self.work = 0
        self._ones = self._carries = self._width = 0
        for subject, constants in self._thresholds(roots).items():
            variable = meanings.variable(subject)
            bounds = variable or Variable("", -math.inf, math.inf)
            axis = self.axes[subject] = CutAxis(
                bounds, constants, self._width, variable is not None
            )
            self._add_field(axis.width)
        self._merged = [axis.field for axis in self.axes.values()][:MERGED_AXES]
        ordered = {subject: axis.field for subject, axis in self.axes.items() if axis.ordered}
        self._never_bound = sum(ordered.values())
        self._observed = sum(
            ordered[subject] for subject in ordered if meanings.observation(subject)
        )

    def _thresholds(self, roots: Iterable[Term]) -> dict[Term, set[float]]:
        found: dict[Term, set[float]] = {}
        for term in subterms(*roots):
            for _, chain in self.meanings.comparisons(term) if term.head else ():
                constants = [part.value for part in chain if part.is_number]
                for part in chain if constants else ():
                    if not part.is_number:
                        found.setdefault(self._canonical(part), set()).update(constants)
        return found

    def _canonical(self, subject: Term) -> Term:
        observation = self.meanings.observation(subject)
        if observation is None or observation.name == subject.name:
            return subject
        return name(observation.name)

    def _add_field(self, width: int) -> None:
        self._ones |= 1 << self._width
        self._carries |= 1 << (self._width + width)
        self._width += width + 1

    def axis(self, subject: Term) -> CutAxis | None:
        return self.axes.get(subject) or self.axes.get(self._canonical(subject))

    def holds(self, test: Term) -> Slab:
        """Where an opaque test is true."""
        if test not in self.opaque:
            self.opaque[test] = Slab(1 << self._width, 3 << self._width)
            self._add_field(2)
        return self.opaque[test]

    def split(self, region: Region, slabs: Sequence[Slab]) -> tuple[Region, Region]:
        """The part of a region that is within all the slabs, and the rest."""
        within, ones, carries = EVERYWHERE, self._ones, self._carries
        for left_out, _ in slabs:
            within |= left_out
        inside, outside = [], []
        self.work += len(region) + 8
        for box in region:
            common = box | within
            if common == box:
                inside.append(box)
            elif (common + ones) & carries:
                outside.append(box)
            else:
                inside.append(common)
                for left_out, field in slabs:
                    if box | left_out != box:
                        outside.append(box | (field ^ left_out))
                        box |= left_out
        return inside, self.limited(outside)

    def meets(self, region: Region, slabs: Iterable[Slab]) -> bool:
        """Whether any of the region is within all the slabs."""
        within = reduce(or_, (slab.left_out for slab in slabs), EVERYWHERE)
        return any(not ((box | within) + self._ones) & self._carries for box in region)

    def after_writing(self, region: Region) -> Region:
        """What is still known once any variable may have changed. Observations cannot."""
        return list(dict.fromkeys(box & self._observed for box in region))

    def within_binding(self, region: Region) -> Region:
        """What is still known inside a `let`."""
        return list(dict.fromkeys(box & self._never_bound for box in region))

    def merged(self, region: Region) -> Region:
        """The same region, with boxes joined where they differ along one axis alone."""
        for field in self._merged:
            self.work += len(region)
            groups: dict[Box, Box] = {}
            for box in region:
                key = box | field
                groups[key] = groups.get(key, key) & box
            region = list(groups.values())
        return region

    def limited(self, region: Region) -> Region:
        if len(region) > self.max_boxes:
            region = self.merged(region)
            if len(region) > self.max_boxes * 3 // 4:
                self.blurred += 1
                if self.blurred > MAX_BLURS:
                    self.max_boxes, self._merged = FEW_BOXES, []
                return [hull(region[at : at + 8]) for at in range(0, len(region), 8)]
        return region


def hull(region: Region) -> Box:
    """The least box that holds a non-empty region."""
    return reduce(and_, region)
