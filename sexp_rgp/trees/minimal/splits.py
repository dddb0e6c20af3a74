"""The tests that can divide a table of states, with sets of rows as the bits of an integer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.trees.boxes import Interval
from sexp_rgp.trees.terms import Term

Rows: TypeAlias = int
# Nodes in `(< x 3)`, `(between 1 x 2)`, `(in-region 1 2 3 4)` and `(and (>= v 1) (< v 2))`.
COMPARISON, BETWEEN, REGION, OPEN = 3, 4, 5, 7


class Column(NamedTuple):
    """A variable with the values of each rank, or a test whose ranks are false and true."""

    subject: Term
    values: Sequence[Interval] = ()


class Problem(NamedTuple):
    columns: Sequence[Column]
    plane: tuple[int, ...]  # the two columns that `in-region` reads, if it may be used
    leaves: Sequence[Term]
    # For each row and column, the first and last rank that the row stands for.
    lows: NDArray[np.int64]
    highs: NDArray[np.int64]
    accepts: NDArray[np.bool_]  # for each row and leaf
    # Count every range as closed. It could be, with a constant such as 0.49999999999999994.
    all_closed: bool = False

    def is_closed(self) -> bool:
        return all(v.has_low and v.has_high for column in self.columns for v in column.values)

    def part(self, rows: NDArray[np.bool_]) -> Problem:
        return self._replace(
            lows=self.lows[rows], highs=self.highs[rows], accepts=self.accepts[rows]
        )


class RankRange(NamedTuple):
    """A column's ranks from `low` to `high`. None is no limit."""

    column: int
    low: int | None
    high: int | None


class Test(NamedTuple):
    size: int
    spans: tuple[RankRange, ...]

    def opposite(self) -> Test | None:
        """The test of the same size with the other truth, if there is one."""
        column, low, high = self.spans[0]
        if low is None and high is not None:
            return Test(self.size, (RankRange(column, high + 1, None),))
        if high is None and low is not None:
            return Test(self.size, (RankRange(column, None, low - 1),))
        return None


class DecisionTree(NamedTuple):
    """A leaf, or `(if (or test ...) then otherwise)`, with no `or` for a single test."""

    size: int
    leaf: int | None = None
    tests: tuple[Test, ...] = ()
    branches: tuple[DecisionTree, ...] = ()


def join(test: Test, then: DecisionTree, otherwise: DecisionTree) -> DecisionTree:
    """An `if`. Where the next `if` down leads to the same leaf, the two share it through `or`."""
    if then.leaf is None and otherwise.leaf is not None and (opposite := test.opposite()):
        test, then, otherwise = opposite, otherwise, then
    if then.leaf is not None and otherwise.leaf is None:
        tests, branches = otherwise.tests, otherwise.branches
        if len(tests) == 1 and branches[1].leaf == then.leaf and (opposite := tests[0].opposite()):
            tests, branches = (opposite,), branches[::-1]
        if branches[0].leaf == then.leaf:
            size = otherwise.size + test.size + (len(tests) == 1)
            return DecisionTree(size, None, (test, *tests), branches)
    return DecisionTree(
        1 + test.size + then.size + otherwise.size, None, (test,), (then, otherwise)
    )


class Slice(NamedTuple):
    """The rows that have one value in a column."""

    low: int
    high: int
    rows: Rows


# A test with the rows for which it holds.
Split: TypeAlias = tuple[Test, Rows]


def _bits(flags: NDArray[np.bool_]) -> Rows:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class Splitter:
    """Lists the tests that can divide a set of rows. `work` counts what that has cost."""

    def __init__(self, problem: Problem) -> None:
        self.columns, self.plane = problem.columns, problem.plane
        self.everything: Rows = (1 << len(problem.lows)) - 1
        self._all_closed = problem.all_closed or problem.is_closed()
        self.work = 0
        used = np.flatnonzero(problem.accepts.any(axis=0)).tolist()
        used.sort(key=lambda leaf: problem.leaves[leaf].size)
        # Each leaf, smallest first, with the rows that accept it.
        self.leaves = [
            (DecisionTree(problem.leaves[leaf].size, leaf), _bits(problem.accepts[:, leaf]))
            for leaf in used
        ]
        self.without_choice = _bits(problem.accepts.sum(axis=1) == 1)
        self._slices = []
        for lows, highs in zip(problem.lows.T, problem.highs.T, strict=True):
            ends = sorted(set(zip(lows.tolist(), highs.tolist(), strict=True)))
            self._slices.append([Slice(low, high, _bits(lows == low)) for low, high in ends])

    def leaf(self, rows: Rows) -> DecisionTree | None:
        """The smallest leaf that all the rows accept."""
        for leaf, accepting in self.leaves:
            if rows & accepting == rows:
                return leaf
        return None

    def slices(self, rows: Rows) -> list[list[Slice]]:
        """For each column, the values found among the rows, in order."""
        self.work += sum(map(len, self._slices)) // 4
        return [
            [Slice(low, high, part) for low, high, whole in column if (part := whole & rows)]
            for column in self._slices
        ]

    def comparisons(self, slices: list[list[Slice]]) -> Iterator[Split]:
        """Each threshold, equality and opaque test."""
        for index, (column, values) in enumerate(zip(self.columns, slices, strict=True)):
            if not column.values:
                if len(values) == 2:
                    yield Test(column.subject.size, (RankRange(index, 1, 1),)), values[1].rows
                continue
            below = 0
            for position, (low, high, rows) in enumerate(values[:-1]):
                below |= rows
                yield Test(COMPARISON, (RankRange(index, None, high),)), below
                if position and column.values[low].low == column.values[high].high:
                    yield Test(COMPARISON, (RankRange(index, low, high),)), rows

    def range_test(self, *spans: RankRange) -> Test:
        """The test for one range, or for the two that `in-region` reads."""
        sizes = [BETWEEN if self._all_closed or self._is_closed(span) else OPEN for span in spans]
        if OPEN not in sizes:
            return Test(REGION if spans[1:] else BETWEEN, spans)
        return Test(sum(sizes) + len(spans) - 1, spans)

    def _is_closed(self, span: RankRange) -> bool:
        values = self.columns[span.column].values
        return values[span.low or 0].has_low and values[span.high or 0].has_high

    def betweens(self, slices: list[list[Slice]]) -> Iterator[Split]:
        for index, values in enumerate(slices):
            for span, rows in _runs(index, values[1:-1]):
                yield self.range_test(span), rows

    def regions(self, slices: list[list[Slice]]) -> Iterator[Split]:
        if self.plane:
            across, up = self.plane
            for x_span, strip in _runs(across, slices[across]):
                self.work += len(slices[up])
                cut = [
                    Slice(low, high, part)
                    for low, high, rows in slices[up]
                    if (part := rows & strip)
                ]
                for y_span, rows in _runs(up, cut):
                    yield self.range_test(x_span, y_span), rows


def _runs(column: int, values: Sequence[Slice]) -> Iterator[tuple[RankRange, Rows]]:
    for start, first in enumerate(values):
        rows = 0
        for last in values[start:]:
            rows |= last.rows
            yield RankRange(column, first.low, last.high), rows
