"""A run folder's curves and front, for the terminal. `run_plots` draws the same as a picture."""

from pathlib import Path

from rich.console import Group, RenderableType

from sexp_rgp.runs.folders import Damaged, read_record
from sexp_rgp.runs.history import HISTORY, read_history
from sexp_rgp.runs.results import read_front
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.views.terminal.charts import Chart, Line
from sexp_rgp.views.terminal.runs import front_view

MOST_POINTS = 2000
# Each chart's title, then its columns with their labels. A run gets the charts that it can fill.
CHARTS = {
    "Fitness": {"best_fitness": "best", "mean_fitness": "mean"},
    "Cost": {"best_cost": "best", "cost": "current"},
    "Learning effort": {"learning_effort": "mean"},
    "Size in nodes": {"mean_nodes": "mean"},
}


def run_charts(folder: Path) -> list[Chart]:
    """The history so far, even of a run that is still going."""
    if read_record(folder).command == "study":
        if not (folder / "summary.txt").exists():
            raise RgpError(f"{folder} is a study that has not ended; see `rgp resume --help`")
        raise RgpError(f"{folder} is a study; see its summary.txt and its .png files")
    history = read_history(folder / HISTORY, MOST_POINTS)
    x_label = next(iter(history), "")
    if not history.get(x_label):
        raise RgpError(f"the run in {folder} has not finished a generation yet")
    charts = []
    for title, labels in CHARTS.items():
        names = [name for name in labels if name in history]
        if any(isinstance(history[name][0], str) for name in (x_label, *names)):
            raise Damaged(folder / HISTORY, "it has words where numbers belong")
        if lines := [Line(labels[name], history[x_label], history[name]) for name in names]:
            charts.append(Chart(title, x_label, lines))
    return charts


def curves_view(folder: Path) -> RenderableType:
    parts: list[RenderableType] = [*run_charts(folder)]
    if front := read_front(folder):
        parts.append(front_view(front))
    return Group(*[piece for part in parts for piece in ("", part)][1:])
