"""Burton's figures: cost against computing time. This imports matplotlib."""

import textwrap
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter, ScalarFormatter

from sexp_rgp.runs.studies.cycle_analysis import Curves, FigureAnalysis
from sexp_rgp.runs.studies.statistics import Band
from sexp_rgp.search.burton.rounds import GA, TD
from sexp_rgp.views.plots.drawing import saved
from sexp_rgp.views.plots.runs import COLOURS, dress

PANELS = {"cost": "Cost of the current policy", "best_cost": "Best cost so far"}
SWITCH: dict[str, Any] = {"marker": "o", "markersize": 4.5, "mfc": "white", "linestyle": "none"}
DASHES: dict[str, Any] = {GA: "--", TD: "-"}
GREY = "#555555"


def figure_picture(analysis: FigureAnalysis) -> bytes:
    """A PNG."""
    figure = Figure((11, 4.6), dpi=90, layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharey=True)
    for axes, (measure, title) in zip(panels, PANELS.items(), strict=True):
        for curves, colour in zip(analysis.arms.values(), cycle(COLOURS)):
            _draw_curve(axes, curves, getattr(curves, measure), colour)
        if analysis.optimal_cost is not None:
            axes.axhline(analysis.optimal_cost, color=GREY, linewidth=0.8, linestyle=":")
        dress(axes, title, "seconds of computing")
        axes.xaxis.set_major_locator(AutoLocator())
    _scale(panels[0], analysis)
    key = _key(analysis)
    figure.legend(key.values(), key, loc="outside lower center", ncols=4, frameon=False)
    case = analysis.case
    title = textwrap.shorten(f"{case.name}: {case.about}" if case.about else case.name, 130)
    note = f"Means of {case.runs:,} runs, with their standard errors" if case.runs > 1 else "1 run"
    figure.suptitle(f"{title}\n{note}", fontsize="medium")
    return saved(figure)


def _draw_curve(axes: Axes, curves: Curves, cost: Band, colour: str) -> None:
    """The GA's phases are dashed, and a ring marks each switch."""
    times, mean = curves.times, cost.mean
    low, high = mean - cost.standard_error, mean + cost.standard_error
    axes.fill_between(times, low, high, color=colour, alpha=0.15, linewidth=0)
    switches = np.maximum.accumulate([0.0, *(phase.ended for phase in curves.phases[:-1])])
    ends = np.append(switches, np.inf).clip(times[0], times[-1])
    for phase, began, ended in zip(curves.phases, ends, ends[1:], strict=False):
        at = np.concatenate([[began], times[(began < times) & (times < ended)], [ended]])
        axes.plot(at, np.interp(at, times, mean), DASHES[phase.name], color=colour, linewidth=1.3)
    axes.plot(ends[1:-1], np.interp(ends[1:-1], times, mean), color=colour, **SWITCH)


def _scale(axes: Axes, analysis: FigureAnalysis) -> None:
    """A random policy costs dozens of times the best, so costs that allow it get a log scale."""
    if min(curves.best_cost.mean.min() for curves in analysis.arms.values()) > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(ScalarFormatter())
        axes.yaxis.set_minor_formatter(NullFormatter())


def _key(analysis: FigureAnalysis) -> dict[str, Line2D]:
    arms = zip(analysis.arms, cycle(COLOURS))
    key = {label: Line2D([], [], color=colour, linewidth=5) for label, colour in arms}
    phases = [curves.phases for curves in analysis.arms.values()]
    for name in sorted({phase.name for arm in phases for phase in arm}):
        key[f"{name.upper()} phase"] = Line2D([], [], color=GREY, linestyle=DASHES[name])
    if any(len(arm) > 1 for arm in phases):
        key["a switch"] = Line2D([], [], color=GREY, **SWITCH)
    if analysis.optimal_cost is not None:
        key[f"the optimum, {analysis.optimal_cost:g}"] = Line2D([], [], color=GREY, linestyle=":")
    return key
