"""Lining up two sequences: by cost when they are short, and by equal items when they are long."""

from collections.abc import Callable, Sequence
from math import isqrt
from typing import TypeAlias

ABSENT = -1

# Pairs of items that stand opposite each other. One of a pair may be ABSENT.
Lineup: TypeAlias = list[tuple[int, int]]


def cheapest_lineup(
    left: Sequence[int], right: Sequence[int], cost: Callable[[int, int], int]
) -> Lineup:
    """The lineup of least total cost, by Wagner and Fischer's table."""
    insertions = [cost(ABSENT, item) for item in right]
    above: list[tuple[int, Lineup]] = [(0, [])]
    for item, insertion in zip(right, insertions, strict=True):
        above.append((above[-1][0] + insertion, [*above[-1][1], (ABSENT, item)]))
    for old in left:
        deletion = cost(old, ABSENT)
        row = [(above[0][0] + deletion, [*above[0][1], (old, ABSENT)])]
        for column, new in enumerate(right):
            total, lineup, pair = above[column][0] + cost(old, new), above[column][1], (old, new)
            if (other := row[column][0] + insertions[column]) < total:
                total, lineup, pair = other, row[column][1], (ABSENT, new)
            if (other := above[column + 1][0] + deletion) < total:
                total, lineup, pair = other, above[column + 1][1], (old, ABSENT)
            row.append((total, [*lineup, pair]))
        above = row
    return above[-1][1]


def equal_run(left: Sequence[int], right: Sequence[int], i: int = 0, j: int = 0) -> int:
    """How many items are equal, from left[i] and right[j] on."""
    length, most = 0, min(len(left) - i, len(right) - j)
    while length < most and left[i + length] == right[j + length]:
        length += 1
    return length


def equal_positions(left: Sequence[int], right: Sequence[int]) -> Lineup:
    """The positions that a shortest list of edits leaves alone, by Ukkonen's diagonals.

    The search takes the square of the count of edits, so it gives up, with no positions, where
    that would be more than a fixed multiple of the sequences' length.
    """
    last = len(right) - len(left)
    # For each count of edits and each diagonal j - i: how far i gets, from where, and the
    # diagonal that it came from.
    fronts = [{0: (equal_run(left, right), 0, 0)}]
    while fronts[-1].get(last, (ABSENT,))[0] < len(left):
        if max(len(fronts), abs(last)) > 2 * isqrt(len(left) + len(right)) + 16:
            return []
        fronts.append(_advance(fronts[-1], left, right))
    positions: Lineup = []
    for front in reversed(fronts):
        end, start, before = front[last]
        positions.extend((i, i + last) for i in reversed(range(start, end)))
        last = before
    return positions[::-1]


def _advance(
    front: dict[int, tuple[int, int, int]], left: Sequence[int], right: Sequence[int]
) -> dict[int, tuple[int, int, int]]:
    starts: dict[int, tuple[int, int]] = {}
    for before, (end, _, _) in front.items():
        for diagonal, i in (before, end + 1), (before - 1, end + 1), (before + 1, end):
            inside = i <= len(left) and i + diagonal <= len(right)
            if inside and (diagonal not in starts or i > starts[diagonal][0]):
                starts[diagonal] = i, before
    return {
        diagonal: (i + equal_run(left, right, i, i + diagonal), i, before)
        for diagonal, (i, before) in starts.items()
    }
