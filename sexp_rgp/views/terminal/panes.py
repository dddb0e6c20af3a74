"""Lines of text placed on a terminal of any size."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

from sexp_rgp.views.terminal.maps import TO_ASCII

GAP = 3
_TO_ASCII = TO_ASCII | str.maketrans("\u00bb\u00d7\u2026\u22ee", ">!~:")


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
