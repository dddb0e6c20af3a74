"""Maps drawn as text, one character a cell."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source, Span

MAX_SIDE = 2048

Cell: TypeAlias = tuple[int, int]


class Grid(NamedTuple):
    """A rectangle of characters. x grows east, y grows north, and (0, 0) is the bottom left."""

    source: Source
    rows: tuple[str, ...]  # by y
    offsets: tuple[int, ...]  # where each row begins in the source
    pitch: int = 1  # characters from one cell to the next there
    # Pairs of cells with a wall between them, the western or southern cell first.
    thin_walls: frozenset[tuple[Cell, Cell]] = frozenset()

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def height(self) -> int:
        return len(self.rows)

    def find(self, characters: str) -> list[Cell]:
        """The (x, y) of each cell that holds one of these, in reading order."""
        rows = [(y, row) for y, row in enumerate(self.rows) if any(c in row for c in characters)]
        return [(x, y) for y, row in rows[::-1] for x, cell in enumerate(row) if cell in characters]

    def holds(self, x: object, y: object, characters: str) -> bool:
        is_cell = type(x) is type(y) is int and x in range(self.width) and y in range(self.height)
        return is_cell and self.rows[cast(int, y)][cast(int, x)] in characters

    def require(self, x: object, y: object, characters: str) -> None:
        """Refuse a place that is not a cell with one of these."""
        if not self.holds(x, y, characters):
            raise RgpError(f"({x}, {y}) is not a cell from which the agent can move")

    def has_wall_between(self, one: Cell, other: Cell) -> bool:
        return (min(one, other), max(one, other)) in self.thin_walls

    def translated(self, old: str, new: str) -> "Grid":
        """With each character of `old` replaced by its counterpart in `new`."""
        table = str.maketrans(old, new)
        return self._replace(rows=tuple(row.translate(table) for row in self.rows))

    def marked(self, cells: Iterable[Cell], character: str) -> "Grid":
        rows = list(self.rows)
        for x, y in cells:
            rows[y] = rows[y][:x] + character + rows[y][x + 1 :]
        return self._replace(rows=tuple(rows))

    def error(self, message: str, cell: Cell | None = None) -> RgpError:
        """An error that points at a cell, or else at the map's top left corner."""
        x, y = cell or (0, self.height - 1)
        start = self.offsets[y] + x * self.pitch
        return RgpError(message, Span(self.source, start, start + 1))


def lines_in(source: Source) -> list[Span]:
    """Every line, blank or not, without its comment."""
    lines, start = [], 0
    for line in source.text.split("\n"):
        lines.append(Span(source, start, start + len(line.partition(";")[0])))
        start += len(line) + 1
    return lines


def stripped(lines: Iterable[Span]) -> list[Span]:
    """The lines that are not blank, without the spaces around them."""
    return [
        line._replace(start=line.end - len(text.lstrip()), end=line.start + len(text.rstrip()))
        for line in lines
        if (text := line.text).strip()
    ]


def read_grid(source: Source, lines: Sequence[Span], legend: Mapping[str, str]) -> Grid:
    """The map with these rows, which must be equally long."""
    grid = ragged_grid(source, lines, legend)
    usual = Counter(map(len, reversed(grid.rows))).most_common(1)[0][0]
    check_width(grid, usual, "others have")
    return grid


def ragged_grid(source: Source, lines: Sequence[Span], legend: Mapping[str, str]) -> Grid:
    """`legend` gives the name of each character that may appear."""
    if not lines:
        raise RgpError("this map has no rows", Span(source, 0, 1))
    allowed = {*legend, *map(str.lower, legend)}
    for count, line in enumerate(lines, 1):
        check_side(max(len(line.text), count), line)
        if unknown := set(line.text) - allowed:
            start = line.start + min(map(line.text.index, unknown))
            place = Span(source, start, start + 1)
            known = ", ".join(f"`{character}` {name}" for character, name in legend.items())
            raise RgpError(f"{place.text!r} is not a cell; a map is made of {known}", place)
    rows = tuple(line.text.upper() for line in reversed(lines))
    return Grid(source, rows, tuple(line.start for line in reversed(lines)))


def check_side(cells: int, place: Span) -> None:
    if cells > MAX_SIDE:
        raise RgpError(f"this map is over the limit of {MAX_SIDE:,} cells a side", place)


def check_width(grid: Grid, width: int, authority: str) -> None:
    for y in reversed(range(grid.height)):
        if (length := len(grid.rows[y])) != width:
            message = f"ragged rows: this row has {length} cells, where {authority} {width}"
            raise grid.error(message, (min(length, width), y))


def reached(successors: NDArray[np.integer], sources: Iterable[int]) -> NDArray[np.bool_]:
    """Which nodes of a graph the sources lead to. A row of `successors` lists one node's."""
    count, width = successors.shape
    following, seen = np.ascontiguousarray(successors).ravel().data, bytearray(count)
    waiting = list(sources)
    while waiting:
        if not seen[node := waiting.pop()]:
            seen[node] = True
            waiting += following[node * width : (node + 1) * width]
    return np.frombuffer(seen, np.bool_)
