"""A policy and its route, signals or a run's curves, as a picture. This imports matplotlib."""

import textwrap
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure, FigureBase
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from sexp_rgp.syntax.wording import printable
from sexp_rgp.views.planes import FAILS, SEVERAL, Plane, policy_plane
from sexp_rgp.views.plots.drawing import saved
from sexp_rgp.views.plots.maps import draw_arrows, draw_drives, draw_map, draw_route
from sexp_rgp.views.plots.runs import COLOURS, draw_run
from sexp_rgp.views.plots.signals import draw_signals, inches_for
from sexp_rgp.views.rollouts import Rollout
from sexp_rgp.views.terminal.runs import Curves
from sexp_rgp.views.terminal.signal_charts import SignalCharts
from sexp_rgp.worlds.grids import Grid
from sexp_rgp.worlds.maze import Maze
from sexp_rgp.worlds.racetrack import Racetrack

POLICY_INCHES, RUN_INCHES, DOTS_AN_INCH = (7, 6), 9, 110
CELLS = (200, 150)
MOST_CONTROLS, MOST_DOTS, MOST_LABELS = 4, 1000, 24
ODD_COLOURS = {SEVERAL: "#bbbbbb", FAILS: "#ff0000"}
ACTION_COLOURS = (*COLOURS[:6], "#f0e442", "#882255", "#332288", "#999933")
WASH = 0.35  # of an action's colour, where the policy lies under the route


def picture(
    subject: Rollout | SignalCharts | None,
    title: str,
    axes: Sequence[str],
    curves: Curves | None,
    format: str,
) -> bytes:
    """A rollout's policy, or signals, beside the run that made them. Either may be missing."""
    width, height = inches_for(subject) if isinstance(subject, SignalCharts) else POLICY_INCHES
    widths = [w for w, shown in [(width, subject), (RUN_INCHES, curves)] if shown]
    height = max(height, POLICY_INCHES[1]) if curves else height
    figure = Figure((sum(widths), height), dpi=DOTS_AN_INCH, layout="constrained")
    panels = figure.subfigures(1, len(widths), width_ratios=widths, squeeze=False)[0]
    if isinstance(subject, SignalCharts):
        draw_signals(panels[0], subject)
        _entitle(panels[0], [title, *subject.notes])
    elif subject:
        _draw_rollout(panels[0], subject, title, axes)
    if curves:
        draw_run(panels[-1], curves)
    return saved(figure, format)


def map_picture(grid: Grid, format: str) -> bytes:
    figure = Figure(POLICY_INCHES, dpi=DOTS_AN_INCH, layout="constrained")
    draw_map(figure.add_subplot(), grid)
    return saved(figure, format)


def _draw_rollout(figure: FigureBase, rollout: Rollout, title: str, axes: Sequence[str]) -> None:
    world, phenotype = rollout.world, rollout.lifetime.phenotype
    lines = [title, rollout.policy_caption()]
    if (grid := world.grid) and not axes:
        panel = figure.add_subplot()
        draw_map(panel, grid)
        draw_route(panel, rollout.states)
        if world.drawing == "maze":
            draw_arrows(panel, phenotype, cast(Maze, world))
        elif world.drawing == "track":
            draw_drives(panel, phenotype, cast(Racetrack, world))
        handles = panel.get_legend_handles_labels()[0]
    else:
        plane = policy_plane(phenotype, rollout.states, axes, CELLS)
        (_draw_controls if world.controls else _draw_actions)(figure, plane, rollout)
        handles = [*_swatches(plane, rollout), *figure.gca().get_legend_handles_labels()[0]]
        if plane.held:
            lines.append(f"The policy is drawn at {plane.held}.")
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
    _entitle(figure, lines)


def _entitle(figure: FigureBase, lines: Sequence[str]) -> None:
    figure.suptitle(
        "\n".join(textwrap.fill(printable(line), 90, max_lines=2) for line in lines), fontsize=10
    )


def _colour(code: int) -> str:
    return ODD_COLOURS.get(code) or ACTION_COLOURS[code % len(ACTION_COLOURS)]


def _swatches(plane: Plane, rollout: Rollout) -> list[Patch]:
    taken = {a: plane.world.actions[a] for a in rollout.actions if isinstance(a, int)}
    names = sorted((plane.legend() | taken).items(), key=lambda pair: (pair[0] < 0, pair[0]))
    return [Patch(color=_colour(code), alpha=0.7, label=name) for code, name in names[:MOST_LABELS]]


def _draw_actions(figure: FigureBase, plane: Plane, rollout: Rollout) -> None:
    """Each dot has the colour of the action taken there, whatever the other observations were."""
    axes = figure.add_subplot()
    _wash(axes, plane, np.ones_like(plane.codes, bool))
    _draw_trail(axes, plane, [_colour(a) for a in rollout.actions if isinstance(a, int)])


def _draw_controls(figure: FigureBase, plane: Plane, rollout: Rollout) -> None:
    controls = plane.world.controls[:MOST_CONTROLS]
    taken, columns = np.array(rollout.actions), min(2, len(controls))
    for index, control in enumerate(controls):
        axes = figure.add_subplot(-(-len(controls) // columns), columns, index + 1)
        values = plane.controls[:, :, index]
        every = np.append(values[np.isfinite(values)], taken[:, index])
        low, high = every.min(), every.max()
        low, high = (low, high) if low < high else (low - 1, high + 1)
        image = axes.imshow(
            values, "coolwarm", alpha=0.55, vmin=low, vmax=high, **_placement(plane)
        )
        _wash(axes, plane, plane.codes < 0)
        _draw_trail(axes, plane, image.to_rgba(taken[:, index]).tolist())
        figure.colorbar(image, ax=axes, label=control.name)


def _wash(axes: Axes, plane: Plane, where: np.ndarray) -> None:
    pixels = np.zeros((*plane.codes.shape, 4))
    for code in np.unique(plane.codes[where]).tolist():
        pixels[where & (plane.codes == code)] = *to_rgb(_colour(code)), WASH
    axes.imshow(pixels, **_placement(plane))


def _placement(plane: Plane) -> dict[str, Any]:
    is_strip = len(plane.world.observations) == 1
    up = (-0.5, len(plane.up.trail) - 0.5) if is_strip else plane.up.ends
    extent = *plane.across.ends, *up
    return {"extent": extent, "origin": "lower", "aspect": "auto", "interpolation": "nearest"}


def _draw_trail(axes: Axes, plane: Plane, colours: Sequence[Any]) -> None:
    x, y = plane.across.trail, plane.up.trail
    stride = -(-len(colours) // MOST_DOTS) | 1  # odd, so that actions that alternate both show
    axes.plot(x, y, color="#333333", linewidth=0.6, alpha=0.6, zorder=2)
    dots = x[:-1:stride], y[:-1:stride]
    axes.scatter(*dots, s=14, c=colours[::stride], edgecolors="#333333", linewidths=0.3, zorder=3)
    axes.plot(x[0], y[0], "o", color="black", fillstyle="none", markersize=11, label="start")
    axes.plot(x[-1], y[-1], "X", color="black", markersize=8, label="end", zorder=4)
    axes.set(xlabel=plane.across.name, ylabel=plane.up.name)
    for axis, shown in (axes.xaxis, plane.across), (axes.yaxis, plane.up):
        if shown.integer:
            axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
