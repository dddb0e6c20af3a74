"""Signals and Q-values against time, as a picture. Importing this imports matplotlib."""

from matplotlib.figure import FigureBase

from sexp_rgp.views.plots.runs import draw_chart
from sexp_rgp.views.terminal.signal_charts import SignalCharts

WIDTH, CHART_HEIGHT, TITLE_HEIGHT = 8, 1.35, 1.2  # inches


def inches_for(charts: SignalCharts) -> tuple[float, float]:
    count = len(charts.signals) + len(charts.q_values)
    return WIDTH, TITLE_HEIGHT + CHART_HEIGHT * max(count, 2)


def draw_signals(figure: FigureBase, charts: SignalCharts) -> None:
    """One above another, with any legend to the right."""
    count = len(charts.signals) + len(charts.q_values)
    panels = iter(figure.subplots(count, squeeze=False)[:, 0])
    for group in charts.signals, charts.q_values:
        for chart, axes in zip(group, panels, strict=False):
            draw_chart(axes, chart)
            if chart is not group[-1]:
                axes.set_xlabel("")
                axes.tick_params(labelbottom=False)
            if legend := axes.get_legend():
                legend.set_loc("upper left")
                legend.set_bbox_to_anchor((1, 1.1))
