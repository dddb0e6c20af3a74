"""The search for a small tree: greedy first, then ever wider look-ahead, then branch and bound.

The exact part is a dynamic program over subsets of rows, after Vidal and Schiffer's over boxes
("Born-Again Tree Ensembles", 2020). Subsets let a test cut a box out of the middle of another.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from heapq import nsmallest
from itertools import chain

from sexp_rgp.trees.minimal.splits import (
    BETWEEN,
    COMPARISON,
    REGION,
    DecisionTree,
    Problem,
    RankRange,
    Rows,
    Slice,
    Split,
    Splitter,
    Test,
    join,
)

# While looking ahead, a subtree of up to this size (three leaves or so) is solved exactly.
EXACT_SIZE = 13
# A proof is tried for a tree of up to this size. Past it, the work is better spent improving.
PROVABLE_SIZE = 64
# The work of listing a test, and of weighing two subtrees, beside 1 for counting some rows.
LISTING_WORK, JOINING_WORK = 4, 12


class OutOfWork(Exception):
    """The budget is spent. What has been found so far stands."""


@cache
def _information(rows: int) -> list[float]:
    return [count * math.log(count or 1) for count in range(rows + 1)]


class TreeSearch:
    def __init__(self, problem: Problem) -> None:
        self.splitter = splitter = Splitter(problem)
        self._limit = math.inf
        self._information = _information(len(problem.lows))
        self._best: dict[Rows, DecisionTree] = {}
        self._splits: dict[Rows, Split] = {}  # the first test of each best tree
        self._floors: dict[Rows, int] = {}  # no tree of single tests is smaller
        self._widths: dict[Rows, int] = {}
        sizes = [
            COMPARISON if column.values else column.subject.size for column in splitter.columns
        ]
        self._least_if = 1 + min(sizes, default=COMPARISON)

    def run(self, budget: int) -> tuple[DecisionTree, bool]:
        """The best tree found, and whether no tree of single tests is smaller."""
        rows = self.splitter.everything
        self._greedy(rows)
        width = 2
        with suppress(OutOfWork):
            self._limit = budget
            while not self._is_settled(rows):
                # Past this width there are no more tests to look ahead through.
                widest = width > 4 * sum(map(len, self.splitter.slices(rows)))
                if widest or (width > 16 and self._best[rows].size <= PROVABLE_SIZE):
                    self._solve(rows, self._best[rows].size)
                else:
                    self._improve(rows, width)
                width *= 2
        return self._best[rows], self._is_settled(rows)

    def _spend(self, work: int) -> None:
        self.splitter.work += work
        if self.splitter.work > self._limit:
            raise OutOfWork

    def _offer(self, rows: Rows, split: Split) -> None:
        """Keep this test, over the best trees for its sides, if that beats what is known."""
        test, holding = split
        tree = join(test, self._best[holding], self._best[rows ^ holding])
        if rows not in self._best or tree.size < self._best[rows].size:
            self._best[rows], self._splits[rows] = tree, split

    def _greedy(self, rows: Rows) -> None:
        if rows in self._best:
            return
        if leaf := self.splitter.leaf(rows):
            self._best[rows] = leaf
        else:
            self._follow(rows, self._ranked(rows, self.splitter.slices(rows), 1)[0])

    def _follow(self, rows: Rows, split: Split) -> None:
        self._greedy(split[1])
        self._greedy(rows ^ split[1])
        self._offer(rows, split)
        self._spend(JOINING_WORK)

    def _improve(self, rows: Rows, width: int) -> None:
        """Try the likeliest tests with greedy trees below them, and then improve those trees."""
        if self._widths.get(rows, 0) >= width or self._is_settled(rows):
            return
        self._widths[rows] = width
        if self._best[rows].size <= EXACT_SIZE or self.splitter.leaf(rows):
            self._solve(rows, self._best[rows].size)
            return
        slices = self.splitter.slices(rows)
        for split in chain(self._ranked(rows, slices, width), self._peels(rows, slices, width)):
            self._follow(rows, split)
        split = self._splits[rows]
        try:
            self._improve(split[1], width)
            self._improve(rows ^ split[1], width)
        finally:
            self._offer(rows, split)

    def _classes(self, rows: Rows) -> list[Rows]:
        """The rows shared out among leaves, the most widely accepted leaf first."""
        classes, accepting = (
            [],
            [part for _, whole in self.splitter.leaves if (part := whole & rows)],
        )
        if rows & self.splitter.without_choice == rows:
            return accepting
        while rows:
            classes.append(max((part & rows for part in accepting), key=int.bit_count))
            rows ^= classes[-1]
        return classes

    def _ranked(self, rows: Rows, slices: list[list[Slice]], count: int) -> list[Split]:
        """The comparisons that leave the least entropy."""
        information, total = self._information, rows.bit_count()
        classes = [(part, part.bit_count()) for part in self._classes(rows)]

        def entropy(split: Split) -> float:
            holding = split[1]
            inside = holding.bit_count()
            left = information[inside] + information[total - inside]
            for part, size in classes:
                inside = (part & holding).bit_count()
                left -= information[inside] + information[size - inside]
            return left

        splits = list(self.splitter.comparisons(slices))
        self._spend(JOINING_WORK + len(splits) * (LISTING_WORK + len(classes)))
        return nsmallest(count, splits, key=entropy)

    def _peels(self, rows: Rows, slices: list[list[Slice]], count: int) -> list[Split]:
        """The ranges and regions that take the most rows straight to one leaf."""
        found: dict[Rows, Test] = {}
        for _, accepting in self.splitter.leaves:
            if not rows & accepting:
                continue
            others = rows & ~accepting
            for index, values in enumerate(slices):
                for span, held in _clear_runs(index, values[1:-1], rows, others):
                    found.setdefault(held, self.splitter.range_test(span))
            for test, held in self._clear_regions(slices, others):
                found.setdefault(held, test)
        for test, held in self.splitter.comparisons(slices):
            if self.splitter.leaf(held) or self.splitter.leaf(rows ^ held):
                found.pop(rows ^ held, None)
                found[held] = test
        self._spend(LISTING_WORK * len(found))
        best = nsmallest(
            count, found, key=lambda held: -self._peeled(rows, held) / found[held].size
        )
        return [(found[held], held) for held in best]

    def _peeled(self, rows: Rows, held: Rows) -> int:
        return (held if self.splitter.leaf(held) else rows ^ held).bit_count()

    def _clear_regions(self, slices: list[list[Slice]], others: Rows) -> Iterator[Split]:
        """The regions that hold none of `others`, and cannot be made any taller."""
        if not self.splitter.plane:
            return
        across, up = self.splitter.plane
        for start, first in enumerate(slices[across]):
            strip = 0
            for last in slices[across][start:] if first.rows & ~others else ():
                strip |= last.rows
                self._spend(len(slices[up]))
                runs = list(_clear_runs(up, slices[up], strip, others))
                for span, held in runs:
                    if held & first.rows and held & last.rows:
                        yield (
                            self.splitter.range_test(RankRange(across, first.low, last.high), span),
                            held,
                        )
                if not any(held & first.rows for _, held in runs):
                    break

    def _is_settled(self, rows: Rows) -> bool:
        floor = self._floor(rows)
        return rows in self._best and self._best[rows].size <= floor

    def _floor(self, rows: Rows) -> int:
        """A size below which no tree of single tests serves these rows."""
        floor = self._floors.get(rows)
        if floor is None:
            splitter = self.splitter
            splitter.work += len(splitter.leaves) + LISTING_WORK
            forced = rows & splitter.without_choice
            sizes = [leaf.size for leaf, accepting in splitter.leaves if accepting & forced]
            leaf = splitter.leaf(rows) if len(sizes) < 2 else None
            if leaf or len(sizes) < 2:
                sizes += [splitter.leaves[0][0].size] * (2 - len(sizes))
            floor = sum(sizes) + self._least_if * (len(sizes) - 1)
            if leaf:
                self._best.setdefault(rows, leaf)
                floor = min(floor, leaf.size)
            self._floors[rows] = floor
        return floor

    def _solve(self, rows: Rows, bound: int) -> bool:
        """Settle the rows, if a tree of single tests smaller than `bound` serves them."""
        floor = self._floor(rows)
        if floor < bound and not self._is_settled(rows):
            best = min(bound, self._best[rows].size) if rows in self._best else bound
            for split in self._all_splits(rows, best - floor):
                (test, holding), failing = split, rows ^ split[1]
                room = best - 1 - test.size
                if (
                    self._floor(holding) + self._floor(failing) < room
                    and self._solve(holding, room - self._floor(failing))
                    and self._solve(failing, room - self._floor(holding))
                ):
                    self._offer(rows, split)
                    best = self._best[rows].size
                    if best <= floor:
                        break
            floor = self._floors[rows] = max(floor, best)
        return floor < bound

    def _all_splits(self, rows: Rows, slack: int) -> Iterator[Split]:
        """Each way to divide the rows, by its smallest test, that the slack can pay for."""
        splitter, slices = self.splitter, self.splitter.slices(rows)
        kinds = (
            (0, splitter.comparisons),
            (BETWEEN + 1 - self._least_if, splitter.betweens),
            (REGION + 1 - self._least_if, splitter.regions),
        )
        least: dict[Rows, int] = {}
        for extra, kind in kinds:
            for test, holding in kind(slices) if extra < slack else ():
                self._spend(LISTING_WORK)
                key = min(holding, rows ^ holding)
                if key and test.size < least.get(key, math.inf):
                    least[key] = test.size
                    yield test, holding


def _clear_runs(
    column: int, values: Sequence[Slice], within: Rows, others: Rows
) -> Iterator[tuple[RankRange, Rows]]:
    """The longest runs of values whose rows, of those `within`, include none of `others`."""
    held = first = last = 0
    for low, high, rows in values:
        rows &= within
        if rows & others:
            if held:
                yield RankRange(column, first, last), held
            held = 0
        elif rows:
            first, last, held = first if held else low, high, held | rows
    if held:
        yield RankRange(column, first, last), held
