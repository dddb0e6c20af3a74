"""A run's curves and front, as a picture. Importing this imports matplotlib."""

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from sexp_rgp.runs.results import FrontEntry
from sexp_rgp.views.terminal.charts import Chart
from sexp_rgp.views.terminal.runs import Curves

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000")


def draw_run(figure: FigureBase, curves: Curves) -> None:
    """Fill a figure or a subfigure, which suits about 9 by 6 inches and a constrained layout."""
    charts, front = curves.charts, [entry for entry in curves.front if entry.fitness is not None]
    count = len(charts) + bool(front)
    panels = [figure.add_subplot(-(-count // 2), min(2, count), n + 1) for n in range(count)]
    for axes, chart in zip(panels, charts, strict=False):
        draw_chart(axes, chart)
    if front:
        _draw_front(panels[-1], front)


def dress(axes: Axes, title: str, x_label: str) -> None:
    """The look that all our charts share, for an x that counts something."""
    axes.set_title(title, loc="left", fontsize="medium", parse_math=False)
    axes.set_xlabel(x_label, parse_math=False)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def draw_chart(axes: Axes, chart: Chart) -> None:
    style = "steps-post" if chart.is_held else "default"
    for (_, x, y, _), pen in zip(chart.lines, chart.pens, strict=True):
        marker = "o" if len(x) == 1 else ""
        axes.plot(x, y, color=COLOURS[pen], linewidth=1.2, marker=marker, drawstyle=style)
    dress(axes, chart.title, chart.x_label)
    if chart.levels:
        axes.set_yticks(list(chart.levels), list(chart.levels.values()))
    if chart.x_range and chart.x_range[0] < chart.x_range[1]:
        axes.set_xlim(chart.x_range)
    if any(labels := [line.label for line in chart.lines]):
        legend = axes.legend(axes.lines, [""] * len(labels), frameon=False, fontsize="small")
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)  # matplotlib would drop a label that starts with _


def _draw_front(axes: Axes, front: list[FrontEntry]) -> None:
    nodes, fitness = [entry.nodes for entry in front], [entry.fitness or 0.0 for entry in front]
    errors = [entry.standard_error or 0.0 for entry in front]
    axes.step(nodes, fitness, where="post", color=COLOURS[0], alpha=0.4)
    axes.errorbar(nodes, fitness, errors, fmt="o", color=COLOURS[0], markersize=4, capsize=2)
    dress(axes, "Best fitness at each size, on fresh lifetimes", "nodes")
