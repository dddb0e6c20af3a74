"""Maps drawn as text, one character a cell."""

from typing import NamedTuple, cast

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source, Span

MAX_SIDE = 500


class Grid(NamedTuple):
    """A rectangle of characters. x grows east, y grows north, and (0, 0) is the bottom left."""

    source: Source
    rows: tuple[str, ...]  # by y
    offsets: tuple[int, ...]  # where each row begins in the source

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def height(self) -> int:
        return len(self.rows)

    def find(self, characters: str) -> list[tuple[int, int]]:
        """The (x, y) of each cell that holds one of these, in reading order."""
        rows = reversed(list(enumerate(self.rows)))
        return [(x, y) for y, row in rows for x, cell in enumerate(row) if cell in characters]

    def require(self, x: object, y: object, characters: str) -> None:
        """Refuse a place that is not a cell with one of these."""
        is_cell = type(x) is type(y) is int and x in range(self.width) and y in range(self.height)
        if not is_cell or self.rows[cast(int, y)][cast(int, x)] not in characters:
            raise RgpError(f"({x}, {y}) is not a cell from which the agent can move")

    def error(self, message: str, cell: tuple[int, int] | None = None) -> RgpError:
        """An error that points at a cell, or else at the map's top left corner."""
        x, y = cell or (0, self.height - 1)
        return RgpError(message, Span(self.source, self.offsets[y] + x, self.offsets[y] + x + 1))


def read_grid(source: Source, legend: dict[str, str]) -> Grid:
    """The map in a file. `legend` gives the name of each character that may appear."""
    rows: list[str] = []
    offsets: list[int] = []
    line_start = 0
    for line in source.text.split("\n"):
        row = line.partition(";")[0].strip()
        if row:
            start = line_start + line.index(row)
            span = Span(source, start, start + len(row))
            _check_row(row, span, legend, len(rows))
            rows.append(row.upper())
            offsets.append(start)
        line_start += len(line) + 1
    if not rows:
        raise RgpError("this map has no rows", Span(source, 0, 1))
    grid = Grid(source, tuple(reversed(rows)), tuple(reversed(offsets)))
    _check_rectangle(grid)
    return grid


def _check_row(row: str, span: Span, legend: dict[str, str], rows_above: int) -> None:
    if max(len(row), rows_above + 1) > MAX_SIDE:
        raise RgpError(f"this map is over the limit of {MAX_SIDE} cells a side", span)
    for x, cell in enumerate(row):
        if not (cell.isascii() and cell.upper() in legend):
            known = ", ".join(f"`{character}` {name}" for character, name in legend.items())
            place = Span(span.source, span.start + x, span.start + x + 1)
            raise RgpError(f"{cell!r} is not a cell; a map is made of {known}", place)


def _check_rectangle(grid: Grid) -> None:
    lengths = [len(row) for row in reversed(grid.rows)]
    usual = max(lengths, key=lengths.count)
    for y in reversed(range(grid.height)):
        if (length := len(grid.rows[y])) != usual:
            message = f"ragged rows: this row has {length} cells, where others have {usual}"
            raise grid.error(message, (min(length, usual), y))
