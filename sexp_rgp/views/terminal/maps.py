"""Maps in the terminal, with anything at all written in their cells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby, repeat
from operator import itemgetter

from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.text import Text

from sexp_rgp.agent.alike import once_where_alike
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.views.terminal.console import Lines
from sexp_rgp.worlds.grids import Grid
from sexp_rgp.worlds.maze import Maze
from sexp_rgp.worlds.world import Action, State

Cell = tuple[int, int]
Mark = tuple[str, str]  # a character and its style

ARROWS = "\u2192\u2190\u2191\u2193"  # in the order of a maze's actions
LANDMARKS = {"S": "bold cyan", "G": "bold green", "F": "bold green", "*": "yellow", "D": "magenta"}


def cell_of(state: State) -> Cell:
    return int(state[0]), int(state[1])


@dataclass
class MapView:
    """A cell is two characters: its landmark, if any, then its mark."""

    grid: Grid
    marks: Mapping[Cell, Mark] = field(default_factory=dict)
    window: tuple[range, range] | None = None  # the x and y to show, if not all

    def around(self, cell: Cell, columns: int, lines: int) -> "MapView":
        """As much of the map as fits in this room, with the cell in view."""
        room = (columns - self._margin - 2) // self._cell_width, (lines - 1) // self._cell_height
        xs, ys = map(_stretch, cell, room, (self.grid.width, self.grid.height))
        return replace(self, window=(xs, ys))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Lines(self._lines())

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        width = self._margin + 1 + self._cell_width * self.grid.width
        return Measurement(width, width)

    @property
    def _margin(self) -> int:
        return len(str(self.grid.height - 1))

    @property
    def _cell_width(self) -> int:
        return 3 if self.grid.width <= 12 or self.grid.thin_walls else 2

    @property
    def _cell_height(self) -> int:
        return 2 if self.grid.thin_walls else 1

    def _lines(self) -> list[Text]:
        lines, width, grid = [], self._cell_width, self.grid
        xs, ys = self.window or (range(grid.width), range(grid.height))
        for y in reversed(ys):
            parts = [(f"{y:>{self._margin}} ", "dim")]
            marks = map(self.marks.get, zip(xs, repeat(y)))
            walls = (grid.has_wall_between((x, y), (x + 1, y)) for x in xs)
            kinds = grid.rows[y][xs.start : xs.stop]
            for cell in zip(
                kinds, marks, walls if grid.thin_walls else repeat(False), strict=False
            ):
                parts += _cell_parts(width, *cell)
            # rich takes its time by the run of one style, and a large map has thousands of cells.
            runs = groupby(parts, itemgetter(1))
            merged = (("".join(text for text, _ in run), style) for style, run in runs)
            lines.append(Text.assemble(*merged, no_wrap=True, overflow="crop"))
            if self.grid.thin_walls and y > ys.start:
                lines.append(self._walls_below(xs, y))
        step = 1 if self.grid.width <= 12 else 5
        ruler = "".join(f"{x:<{width * step}}" for x in xs[::step])
        ruler = " " * (self._margin + 2) + ruler.rstrip()
        return [*lines, Text(ruler, "dim", no_wrap=True, overflow="crop")]

    def _walls_below(self, xs: range, y: int) -> Text:
        walls = ("--+" if self.grid.has_wall_between((x, y - 1), (x, y)) else "  +" for x in xs)
        line = " " * self._margin + "+" + "".join(walls)
        return Text(line, "bright_black", no_wrap=True, overflow="crop")


@lru_cache
def _cell_parts(width: int, kind: str, mark: Mark | None, has_wall_east: bool) -> list[Mark]:
    if kind == "#" and mark is None:
        return [("\u2588" * width, "bright_black")]
    text, style = mark or (" " if kind in LANDMARKS else "\u00b7", "dim")
    landmark = (kind, LANDMARKS[kind]) if kind in LANDMARKS else (" ", style)
    if has_wall_east:
        return [landmark, (text[:1], style), ("|", "bright_black")]
    return [landmark, (text[: width - 1].ljust(width - 1), style)]


def _stretch(middle: int, length: int, whole: int) -> range:
    """Part of range(whole) around `middle`. It moves in jumps, so that a map mostly holds still."""
    length = min(max(length, 3), whole)
    jump = max(length // 3, 1)
    start = middle // jump * jump - (length - jump) // 2
    start = max(0, min(start, whole - length))
    return range(start, start + length)


def arrow(options: Iterable[Action]) -> str:
    """The move's arrow, or `?` where there is more than one that the controller may take."""
    first, *others = options
    return "?" if others or not isinstance(first, int) else ARROWS[first]


def policy_view(phenotype: Phenotype, maze: Maze, route: Iterable[Cell] = ()) -> MapView:
    """What a controller would do in each cell, by what it has learned. `!` marks an error."""
    on_route, marks = set(route), {}
    options_at = once_where_alike(phenotype.greedy_options_at, phenotype)
    for cell in maze.grid.find(".S*D"):
        try:
            mark = arrow(options_at(cell))
        except RgpError:
            mark = "!"
        marks[cell] = (mark, "bold green" if cell in on_route else "dim" if on_route else "")
    return MapView(maze.grid, marks)
