"""Consoles, and the tables and panes that every view is made of.

No console reads markup, so users' text stays text; style with `Text`.
"""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

GAP, NOTEBOOK_WIDTH = 3, 100
FRAME = '<pre style="line-height: 1.3; font-family: monospace">{code}</pre>'
_LITERAL: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
_TO_ASCII = str.maketrans(
    "\u2192\u2190\u2191\u2193\u2588\u00b7\u00bb\u00d7\u2026\u22ee"
    "\u2581\u2582\u2583\u2584\u2585\u2586\u2587",
    "><^v#.>!~:_.,-=+*",
)


class _Console(Console):
    def print(self, *objects: Any, **options: Any) -> None:
        """rich pads tables with spaces, which a file or a pipe is better without."""
        if self.is_terminal:
            super().print(*objects, **options)
            return
        with self.capture() as capture:
            super().print(*objects, **options)
        lines = [line.rstrip(" ") for line in capture.get().split("\n")]
        print("\n".join(lines), end="", file=self.file, flush=True)


def results(least_width: int = 60) -> Console:
    """Standard output. A very narrow terminal wraps the lines, where rich would cut numbers off."""
    console = _Console(**_LITERAL)
    if console.width < least_width:
        console.width = least_width
    return console


def messages() -> Console:
    """Standard error, for progress and notes."""
    return _Console(stderr=True, **_LITERAL)


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]], words: int = 0) -> Table:
    """Columns of numbers, set to the right, and one of `words`. Nothing is ever cut off."""
    built = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        built.add_column(heading, justify="left" if index == words else "right", overflow="fold")
    for row in rows:
        built.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return built


@dataclass
class FittedTable:
    """A table whose first column names its rows. Columns that do not fit go in another below."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        names, *columns = zip(self.headings, *self.rows, strict=True)
        groups, room = [[names]], options.max_width - max(map(cell_len, names))
        left = room
        for column in columns:
            width = 2 + max(map(cell_len, column))
            if width > left and groups[-1][1:]:
                groups.append([names])
                left = room
            groups[-1].append(column)
            left -= width
        tables = (list(zip(*group, strict=True)) for group in groups)
        yield spaced(table(headings, rows) for headings, *rows in tables)


def spaced(parts: Iterable[RenderableType]) -> Group:
    """The parts, with a blank line between each and the next."""
    return Group(*[piece for part in parts for piece in ("", part)][1:])


@dataclass
class Lines:
    """Lines that also show where the terminal has only ASCII."""

    lines: Iterable[Text]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.lines:
            if options.ascii_only:
                line.plain = line.plain.translate(_TO_ASCII)
                line.overflow = "crop" if line.no_wrap else None
            line.rstrip()
            yield line


def lines_of(console: Console, view: RenderableType, width: int) -> list[Text]:
    rows = console.render_lines(view, console.options.update(width=width, height=None), pad=False)
    lines = [Text.assemble(*((part.text, part.style or "") for part in row)) for row in rows]
    for line in lines:
        line.rstrip()
    return lines


def width_of(lines: list[Text]) -> int:
    return max((line.cell_len for line in lines), default=0)


def beside(left: list[Text], right: list[Text]) -> list[Text]:
    width = width_of(left) + GAP
    return [
        Text.assemble(a, " " * (width - a.cell_len), b, no_wrap=True, overflow="ellipsis")
        for a, b in zip_longest(left, right, fillvalue=Text())
    ]


def code_view(text: str) -> RenderableType:
    from rich.syntax import Syntax

    return Syntax(text, "common-lisp", theme="ansi_light").highlight(text.rstrip())


def as_text(view: RenderableType) -> str:
    return "\n".join(line.rstrip() for line in _recorded(view).export_text().rstrip().splitlines())


def as_html(view: RenderableType) -> str:
    """What the terminal would show, with everything escaped."""
    return _recorded(view).export_html(code_format=FRAME, inline_styles=True)


def _recorded(view: RenderableType) -> Console:
    console = Console(
        file=io.StringIO(), width=NOTEBOOK_WIDTH, record=True, force_jupyter=False, **_LITERAL
    )
    console.print(view)
    return console
