"""A case's curves with their bands: fitness by generation, or Burton's cost against time.

Importing this imports matplotlib.
"""

import textwrap
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter, ScalarFormatter

from sexp_rgp.estimates import CONFIDENCE
from sexp_rgp.runs.studies.analysis import ArmAnalysis, CaseAnalysis
from sexp_rgp.search.burton.recipes import GA, TD
from sexp_rgp.search.job import job_from_table
from sexp_rgp.syntax.wording import counted
from sexp_rgp.views.plots.drawing import saved
from sexp_rgp.views.plots.maps import draw_map
from sexp_rgp.views.plots.runs import COLOURS, dress

MOST_MAZES, MOST_POINTS, MOST_LABELS = 3, 1000, 28
FITNESS_PANELS = {"best_fitness": "Best fitness", "learning_effort": "Learning effort"}
COST_PANELS = {"cost": "Cost of the current policy", "best_cost": "Best cost so far"}
SWITCH: dict[str, Any] = {"marker": "o", "markersize": 4.5, "mfc": "white", "linestyle": "none"}
DASHES: dict[str, Any] = {GA: "--", TD: "-"}
GREY = "#555555"


def case_picture(analysis: CaseAnalysis) -> bytes:
    """A PNG."""
    figure, case = Figure((11, 4.6), dpi=90, layout="constrained"), analysis.case
    if analysis.horizon is None:
        key, bands = _draw_fitness(figure, analysis), f"{CONFIDENCE:.0%} confidence bands"
    else:
        key, bands = _draw_costs(figure, analysis), "their standard errors"
    legend = figure.legend(key.values(), key, loc="outside lower center", ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    runs = counted(case.runs, "run")
    note = f"Means of {runs}, with {bands}" if case.runs > 1 else runs
    title = textwrap.shorten(case.title, 130)
    figure.suptitle(f"{title}\n{note}", fontsize="medium", parse_math=False)
    # Left to `savefig`, the layout would cost a whole drawing more.
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)
    return saved(figure)


def _draw_fitness(figure: Figure, analysis: CaseAnalysis) -> dict[str, Line2D]:
    """With any mazes beside it. Gives the key."""
    job = job_from_table(analysis.case.arms[0].job, trusted=True)  # its runs have just been done
    maps = {w.base: w.grid for _, w in job.stages if w.grid and w.drawing == "maze"}
    mazes = list(maps.values())[:MOST_MAZES]
    figure.set_size_inches(11 if mazes else 9, 4)
    learns = any(arm.curves["learning_effort"].mean.any() for arm in analysis.arms.values())
    panels = list(FITNESS_PANELS.items())[: 2 if learns else 1]
    widths = [*([2] if mazes else []), *(5, 3.5)[: len(panels)]]
    grid = figure.add_gridspec(max(1, len(mazes)), len(widths), width_ratios=widths)
    for row, maze in enumerate(mazes):
        draw_map(figure.add_subplot(grid[row, 0]), maze)
    for column, (name, title) in enumerate(panels, 1 if mazes else 0):
        axes = figure.add_subplot(grid[:, column])
        looks = cycle(product(("-", "--", ":", "-."), COLOURS))
        for arm, (dashes, colour) in zip(analysis.arms.values(), looks, strict=False):
            at = np.unique(np.linspace(0, len(arm.x) - 1, MOST_POINTS).round().astype(int))
            x, (mean, _, low, high) = arm.x[at], (part[at] for part in arm.curves[name])
            axes.plot(x, mean, dashes, color=colour, marker="o" if len(x) == 1 else "")
            axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        dress(axes, title, "generation")
        for start, _ in job.stages[1:]:
            axes.axvline(start, color="grey", linewidth=0.8, linestyle=":")
    return dict(zip(list(analysis.arms)[:MOST_LABELS], axes.lines, strict=False))


def _draw_costs(figure: Figure, analysis: CaseAnalysis) -> dict[str, Line2D]:
    """Gives the key."""
    arms, optimum = analysis.arms.values(), analysis.optimal_cost
    colours = dict(zip(analysis.arms, cycle(COLOURS)))
    key = {label: Line2D([], [], color=colour, linewidth=5) for label, colour in colours.items()}
    for name in sorted({phase.name for arm in arms for phase in arm.phases}):
        key[f"{name.upper()} phase"] = Line2D([], [], color=GREY, linestyle=DASHES[name])
    if any(len(arm.phases) > 1 for arm in arms):
        key["a switch"] = Line2D([], [], color=GREY, **SWITCH)
    panels = figure.subplots(1, len(COST_PANELS), sharey=True)
    for axes, (name, title) in zip(panels, COST_PANELS.items(), strict=True):
        for arm, colour in zip(arms, colours.values(), strict=True):
            _draw_phases(axes, arm, name, colour)
        if optimum is not None:
            line = axes.axhline(optimum, color=GREY, linewidth=0.8, linestyle=":")
            key[f"the optimum, {optimum:g}"] = line
        dress(axes, title, "seconds of computing")
        axes.xaxis.set_major_locator(AutoLocator())
    # A random policy costs dozens of times the best, so costs that allow it get a log scale.
    if min(arm.curves["best_cost"].mean.min() for arm in arms) > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(ScalarFormatter())
        axes.yaxis.set_minor_formatter(NullFormatter())
    return key


def _draw_phases(axes: Axes, arm: ArmAnalysis, name: str, colour: str) -> None:
    """The GA's phases are dashed, and a ring marks each switch."""
    times, (mean, error, _, _) = arm.x, arm.curves[name]
    axes.fill_between(times, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)
    switches = np.maximum.accumulate([0.0, *(phase.ended for phase in arm.phases[:-1])])
    ends = np.append(switches, np.inf).clip(times[0], times[-1])
    for phase, began, ended in zip(arm.phases, ends, ends[1:], strict=False):
        at = np.concatenate([[began], times[(began < times) & (times < ended)], [ended]])
        axes.plot(at, np.interp(at, times, mean), DASHES[phase.name], color=colour, linewidth=1.3)
    axes.plot(ends[1:-1], np.interp(ends[1:-1], times, mean), color=colour, **SWITCH)
