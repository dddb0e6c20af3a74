"""What the terminal would show, as plain text or as HTML with everything escaped."""

import io

from rich.console import Console, RenderableType
from rich.syntax import Syntax

WIDTH = 100
FRAME = '<pre style="line-height: 1.3; font-family: monospace">{code}</pre>'


def code_view(text: str) -> RenderableType:
    return Syntax(text, "common-lisp", theme="ansi_light").highlight(text.rstrip())


def as_text(view: RenderableType) -> str:
    return "\n".join(line.rstrip() for line in _recorded(view).export_text().rstrip().splitlines())


def as_html(view: RenderableType) -> str:
    return _recorded(view).export_html(code_format=FRAME, inline_styles=True)


def _recorded(view: RenderableType) -> Console:
    console = Console(
        file=io.StringIO(),
        width=WIDTH,
        record=True,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    )
    console.print(view)
    return console
