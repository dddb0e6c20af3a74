"""A case's curves with their confidence bands, beside its mazes. This imports matplotlib."""

import textwrap
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from sexp_rgp.estimates import CONFIDENCE
from sexp_rgp.runs.studies.analysis import CaseAnalysis
from sexp_rgp.search.job import job_from_table
from sexp_rgp.views.plots.drawing import saved
from sexp_rgp.views.plots.maps import draw_map
from sexp_rgp.views.plots.runs import COLOURS, dress

MOST_MAZES, MOST_POINTS, MOST_LABELS = 3, 1000, 28
CURVES = {"best_fitness": "Best fitness", "learning_effort": "Learning effort"}


def case_picture(analysis: CaseAnalysis) -> bytes:
    """A PNG."""
    case = analysis.case
    job = job_from_table(case.arms[0].job, trusted=True)  # its runs have just been done
    maps = {w.base: w.grid for _, w in job.stages if w.grid and w.drawing == "maze"}
    mazes = list(maps.values())[:MOST_MAZES]
    figure = Figure((11 if mazes else 9, 4), dpi=90, layout="constrained")
    widths = [2.0] * bool(mazes) + [5, 3.5]
    grid = figure.add_gridspec(max(1, len(mazes)), len(widths), width_ratios=widths)
    for row, maze in enumerate(mazes):
        draw_map(figure.add_subplot(grid[row, 0]), maze)
    for column, (curve, title) in enumerate(CURVES.items(), bool(mazes)):
        axes = figure.add_subplot(grid[:, column])
        _draw_curves(axes, analysis, curve)
        dress(axes, title, "generation")
        for start, _ in job.stages[1:]:
            axes.axvline(start, color="grey", linewidth=0.8, linestyle=":")
    labels = list(analysis.arms)[:MOST_LABELS]
    legend = figure.legend(axes.lines[: len(labels)], labels, loc="outside lower center", ncols=4)
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    title = textwrap.shorten(f"{case.name}: {case.about}" if case.about else case.name, 130)
    bands = f", with {CONFIDENCE:.0%} confidence bands" if case.runs > 1 else ""
    note = f"Means of {case.runs:,} run{'s' * (case.runs > 1)}{bands}"
    figure.suptitle(f"{title}\n{note}", fontsize="medium", parse_math=False)
    # Left to `savefig`, the layout would cost a whole drawing more.
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)
    return saved(figure)


def _draw_curves(axes: Axes, analysis: CaseAnalysis, name: str) -> None:
    looks = cycle(product(("-", "--", ":", "-."), COLOURS))
    for arm, (dashes, colour) in zip(analysis.arms.values(), looks, strict=False):
        curve = arm.curves[name]
        at = np.unique(np.linspace(0, len(curve.mean) - 1, MOST_POINTS).round().astype(int))
        axes.plot(at + 1, curve.mean[at], dashes, color=colour, marker="o" * (len(at) == 1))
        axes.fill_between(at + 1, curve.low[at], curve.high[at], color=colour, alpha=0.18, lw=0)
