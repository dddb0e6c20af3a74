"""Which choice governs each cell of a maze."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from string import ascii_letters, digits

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from sexp_rgp.agent.choices import Choice
from sexp_rgp.views.terminal.learning import option_name
from sexp_rgp.views.terminal.maps import Cell, MapView
from sexp_rgp.views.terminal.panes import GAP, Lines, beside, lines_of, width_of
from sexp_rgp.worlds.maze import Maze

_COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "red")


@dataclass
class RegionsView:
    """The policy's arrows beside a map of the regions, over a line for each region's choice."""

    maze: Maze
    arrows: RenderableType
    owners: Mapping[Cell, Choice]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        regions: dict[Choice, list[Cell]] = defaultdict(list)
        for cell, choice in sorted(self.owners.items(), key=lambda owner: owner[1].index):
            regions[choice].append(cell)
        marks, legend, letters = {}, [], iter(ascii_letters)
        for rank, (choice, cells) in enumerate(regions.items()):
            label = digits[choice.index] if choice.index < len(digits) else next(letters, "+")
            colour = _COLOURS[rank % len(_COLOURS)]
            marks.update(dict.fromkeys(cells, (label, colour)))
            legend.append(Text.assemble((label, colour), _describe(choice, len(cells))))
        arrows = lines_of(console, self.arrows, options.max_width)
        labels = lines_of(console, MapView(self.maze.grid, marks), options.max_width)
        fits = width_of(arrows) + GAP + width_of(labels) <= options.max_width
        maps = arrows if not marks else beside(arrows, labels) if fits else arrows + labels
        yield Lines(maps + legend)


def _describe(choice: Choice, cells: int) -> str:
    best = 0 if len(choice.options) == 1 else choice.best_option
    picks = "not yet visited" if best is None else option_name(choice.options[best])
    return f"  choice {choice.index}, {cells:,} cell{'s' * (cells != 1)}: {picks}"
