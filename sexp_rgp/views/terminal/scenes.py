"""Any world in the terminal: where the agent is, and what its controller would do elsewhere.

A world's `drawing` picks its look.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_letters, digits
from typing import cast

import numpy as np
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.text import Text

from sexp_rgp.agent.choices import Choice
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.syntax.wording import counted
from sexp_rgp.views.sketches import SKETCHES, Sketch, paint
from sexp_rgp.views.terminal.charts import BRAILLE, DOTS
from sexp_rgp.views.terminal.console import GAP, Lines, beside, lines_of, width_of
from sexp_rgp.views.terminal.learning import option_name
from sexp_rgp.views.terminal.maps import Cell, MapView, cell_of, policy_view
from sexp_rgp.views.terminal.planes import PlaneView
from sexp_rgp.views.terminal.tracks import car_view, drives_view
from sexp_rgp.worlds.maze import Maze
from sexp_rgp.worlds.racetrack import Racetrack
from sexp_rgp.worlds.world import State, World

AGENT, TRAIL = ("@", "bold green"), ("o", "green")
SCENE_WIDTH, SKETCH_HEIGHT = 34, 8
_COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "red")


def scene_view(world: World, state: State, trail: Sequence[State] = ()) -> RenderableType:
    """The agent in `state`. `trail` is the episode's earlier states. A world may have no look."""
    if world.drawing == "track":
        return car_view(cast(Racetrack, world), state, trail)
    if grid := world.grid:
        return MapView(grid, {**dict.fromkeys(map(cell_of, trail), TRAIL), cell_of(state): AGENT})
    if world.drawing in SKETCHES:
        return SketchView(SKETCHES[world.drawing](world, state))
    return Group()


def world_policy_view(
    phenotype: Phenotype, trail: Sequence[State] = (), axes: Sequence[str] = ()
) -> RenderableType:
    """What a controller would do by what it has learned, with a route through it."""
    world = phenotype.world
    if world.drawing == "maze" and not axes:
        return policy_view(phenotype, cast(Maze, world), map(cell_of, trail))
    if world.drawing == "track" and not axes:
        return drives_view(phenotype, cast(Racetrack, world), trail)
    return PlaneView(phenotype, trail, axes)


@dataclass
class SketchView:
    """In Braille dots, or in plain characters where the terminal has none."""

    sketch: Sketch

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        from PIL import Image

        width, (across, up) = min(options.max_width, SCENE_WIDTH), self.sketch.size
        height = max(1, min(SKETCH_HEIGHT, round(width / 2 * up / across)))
        image = Image.new("RGB", (2 * width, 4 * height))
        paint(self.sketch, image)
        inked = np.asarray(image).any(axis=2).reshape(height, 4, width, 2)
        for row in np.einsum("rdca,da->rc", inked, np.array(DOTS)).tolist():
            marks = ("#" if options.ascii_only else chr(BRAILLE + dots) for dots in row)
            line = "".join(mark if dots else " " for mark, dots in zip(marks, row, strict=True))
            yield Text(line, "cyan", no_wrap=True, overflow="crop")


@dataclass
class RegionsView:
    """A maze's arrows, beside the regions that its choices govern, over a line for each."""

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
    return f"  choice {choice.index}, {counted(cells, 'cell')}: {picks}"
