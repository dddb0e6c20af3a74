"""What a notebook shows beside a result's text: mathematics and a picture."""

from base64 import b64encode

from rich.console import Group, RenderableType

from sexp_rgp.agent.program import Program
from sexp_rgp.trees.export.equations import as_mathematics
from sexp_rgp.trees.export.notation import Latex
from sexp_rgp.views.terminal.console import as_html, as_text
from sexp_rgp.views.terminal.signal_charts import SignalCharts
from sexp_rgp.worlds.world import World

MOST_LINES = 80  # of mathematics; a browser takes seconds to set more


def latex_of(program: Program, world: World | None) -> str | None:
    text = as_mathematics(program, world, Latex())
    return text if text.count("\n") <= MOST_LINES else None


def display(view: RenderableType, latex: str | None = None, png: bytes | None = None) -> None:
    """Each is an output of its own, since a notebook shows only one form of an output."""
    from IPython.display import publish_display_data

    if png and isinstance(view, Group):  # the picture has its signals
        view = Group(*(part for part in view.renderables if not isinstance(part, SignalCharts)))
    publish_display_data({"text/plain": as_text(view), "text/html": as_html(view)})
    if latex:
        publish_display_data({"text/latex": latex})
    if png:
        publish_display_data({"image/png": b64encode(png).decode()})
