"""Mazes and tracks on matplotlib axes. Importing this imports matplotlib."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator

from sexp_rgp.agent.alike import once_where_alike
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.views.rollouts import probe
from sexp_rgp.views.terminal.tracks import CRASH, UNDECIDED, drives
from sexp_rgp.worlds.grids import Grid
from sexp_rgp.worlds.maze import MOVES, Maze
from sexp_rgp.worlds.racetrack import Racetrack
from sexp_rgp.worlds.world import State

FILLS = {
    "#": "#4d4d4d",
    ".": "#ffffff",
    "S": "#b5ddf5",
    "G": "#9fdcc4",
    "F": "#9fdcc4",
    "*": "#fbeea0",
    "D": "#ecc9dd",
}
FIXED, LEARNED, BY_CHANCE, ROUTE, ERROR = "#333333", "#0072b2", "#aaaaaa", "#e69f00", "#d55e00"
MOST_LETTERED = 30  # cells a side


def draw_map(axes: Axes, grid: Grid) -> None:
    """The walls and landmarks. Cell (x, y) is centred on those coordinates."""
    colours = {kind: to_rgb(fill) for kind, fill in FILLS.items()}
    axes.imshow(
        [[colours[kind] for kind in row] for row in grid.rows], origin="lower", interpolation="none"
    )
    if grid.thin_walls:
        # A wall runs across the middle of the way from one of its cells to the other.
        ones, others = np.array(sorted(grid.thin_walls)).transpose(1, 0, 2)
        middles, halves = (ones + others) / 2, (others - ones)[:, ::-1] / 2
        ends = np.stack([middles - halves, middles + halves], axis=1).tolist()
        width = min(2.0, 60 / max(grid.width, grid.height))
        walls = LineCollection(ends, colors=FILLS["#"], linewidths=width, capstyle="projecting")
        axes.add_collection(walls, autolim=False)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.tick_params(length=0, labelsize="small")
    if max(grid.width, grid.height) <= MOST_LETTERED:
        right, top = grid.width - 0.5, grid.height - 0.5
        axes.hlines(np.arange(0.5, top), -0.5, right, "#888888", alpha=0.3, linewidth=0.5)
        axes.vlines(np.arange(0.5, right), -0.5, top, "#888888", alpha=0.3, linewidth=0.5)
        for x, y in grid.find("SG*D"):
            axes.text(x - 0.44, y + 0.42, grid.rows[y][x], va="top", fontsize="x-small")


def draw_route(axes: Axes, trail: Sequence[State]) -> None:
    x, y = [state[0] for state in trail], [state[1] for state in trail]
    axes.plot(
        x, y, color=ROUTE, alpha=0.55, linewidth=5, solid_capstyle="round", label="route", zorder=2
    )


def draw_arrows(axes: Axes, phenotype: Phenotype, maze: Maze) -> None:
    """What the controller would do in each cell, by what it has learned."""
    moves = list(MOVES.values())
    arrows: dict[str, list[tuple[int, ...]]] = {FIXED: [], LEARNED: [], BY_CHANCE: []}
    failures = []
    greedy_at = once_where_alike(phenotype.greedy_options_at, phenotype)
    possible_at = once_where_alike(phenotype.options_at, phenotype)
    for cell in maze.grid.find(".S*D"):
        greedy, possible = probe(greedy_at, cell), probe(possible_at, cell)
        if not (greedy and possible):
            failures.append(cell)
            continue
        colour = BY_CHANCE if len(greedy) > 1 else LEARNED if len(possible) > 1 else FIXED
        arrows[colour] += [(*cell, *moves[move]) for move in greedy if isinstance(move, int)]
    for colour, label in (FIXED, "hard-wired"), (LEARNED, "learned"), (BY_CHANCE, "left to chance"):
        if arrows[colour]:
            pivot, scale = ("tail", 2.8) if colour == BY_CHANCE else ("middle", 2.0)
            x, y, east, north = np.transpose(arrows[colour])
            axes.quiver(
                x, y, east, north, color=colour, label=label, pivot=pivot, zorder=3,
                units="x", scale=scale, width=0.045, headwidth=4.5,
            )  # fmt: skip
    if failures:
        axes.scatter(*np.transpose(failures), color=ERROR, marker="x", label="an error", zorder=3)


def draw_drives(axes: Axes, phenotype: Phenotype, track: Racetrack) -> None:
    """The run from each start, with a dot for each step."""
    runs = drives(phenotype, track)
    breaks = [(np.nan, np.nan)]
    x, y = np.transpose([state[:2] for run in runs for state in [*run.states, *breaks]])
    axes.plot(x, y, ".-", color=LEARNED, linewidth=0.7, markersize=4, label="from each start")
    looks = {CRASH: ("a crash", "X", ERROR), UNDECIDED: ("left to chance", "o", BY_CHANCE)}
    mishaps = {cell: mark for run in runs for cell, mark in run.mishaps.items()}
    for mark in sorted(set(mishaps.values())):
        label, marker, colour = looks.get(mark, ("an error", "s", ERROR))
        cells = [cell for cell in mishaps if mishaps[cell] == mark]
        axes.scatter(*np.transpose(cells), color=colour, marker=marker, label=label, zorder=3)
