"""Line charts in the terminal, in Braille dots, or in plain characters where it has none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

BRAILLE = 0x2800
DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # by row, then column
STYLES = ("green", "cyan", "magenta", "yellow", "blue", "red", "default")
PLAIN_MARKS = "*.+xo#-"
NEUTRAL_PEN = len(STYLES) - 1
MAX_WIDTH, MARGIN, MOST_LEVELS = 78, 9, 10


class Line(NamedTuple):
    label: str
    x: Sequence[float]  # rising
    y: Sequence[float]
    pen: int | None = None  # which colour or mark; by default, its place in the chart


@dataclass
class Chart:
    """The first line is drawn on top."""

    title: str
    x_label: str
    lines: Sequence[Line]
    height: int = 6
    max_width: int = MAX_WIDTH
    levels: Mapping[int, str] = field(default_factory=dict)  # names for the values of y
    x_range: tuple[float, float] | None = None  # by default, that of the lines
    is_held: bool = False  # whether each value lasts until the next
    has_ruler: bool = True
    margin: int = MARGIN  # the least room for the labels of y

    @property
    def pens(self) -> list[int]:
        own = (place if line.pen is None else line.pen for place, line in enumerate(self.lines))
        return [pen % len(STYLES) for pen in own]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        points = [np.array([x, y], float) for _, x, y, _ in self.lines]
        points = [pairs[:, np.isfinite(pairs).all(axis=0)] for pairs in points]
        everything = np.concatenate(points, axis=1)
        # Without colour, lines of dots could not be told apart.
        has_colour = console.color_system is not None and not console.no_color
        plain = options.ascii_only or (len(self.lines) > 1 and not has_colour)
        yield self._heading(plain)
        if not everything.size:
            return
        (left, bottom), (right, top) = everything.min(axis=1), everything.max(axis=1)
        left, right = self.x_range or (left, right)
        height = self.height if top > bottom else 1
        labels = {height - 1: f"{bottom:.4g}", 0: f"{top:.4g}"}
        if self.levels:
            height = min(int(top - bottom) + 1, MOST_LEVELS)
            rows = (round((top - y) / ((top - bottom) or 1) * (height - 1)) for y in self.levels)
            labels = dict(zip(rows, self.levels.values(), strict=True))
        margin = max(self.margin, *map(len, labels.values()))
        width = max(8, min(options.max_width, self.max_width) - margin - 2)
        cells: dict[tuple[int, int], tuple[int, int]] = {}  # the dots and the pen
        for pen, (x, y) in reversed(list(zip(self.pens, points, strict=True))):
            if self.is_held:
                x, y = x.repeat(2)[1:], y.repeat(2)[:-1]
            across = (x - left) / ((right - left) or 1) * (2 * width - 1)
            down = (top / 2 - y / 2) / ((top / 2 - bottom / 2) or 1)  # halves cannot overflow
            down = 1 + down * 4 * (height - 1) if self.levels else down * (4 * height - 1)
            for column, row in _trace(across, down):
                dots, _ = cells.get((row // 4, column // 2), (0, 0))
                cells[row // 4, column // 2] = dots | DOTS[row % 4][column % 2], pen
        for row in range(height):
            line = axis_row(labels.get(row, ""), margin)
            for column in range(width):
                dots, pen = cells.get((row, column), (0, 0))
                mark = PLAIN_MARKS[pen] if plain else chr(BRAILLE + dots)
                line.append(mark if dots else " ", STYLES[pen])
            line.rstrip()
            yield line
        if self.has_ruler:
            first, last = f"{left:,.10g}", f"{right:,.10g}"
            ruler = first + self.x_label.center(width - len(first) - len(last)) + last
            yield Text(" " * (margin + 2) + ruler, "dim", no_wrap=True, overflow="crop")

    def _heading(self, plain: bool) -> Text:
        heading = Text().append(self.title, "bold")
        for line, pen in zip(self.lines, self.pens, strict=True):
            if line.label:
                mark = PLAIN_MARKS[pen] if plain else chr(BRAILLE + 0x24)
                heading.append(f"  {mark} {line.label}", STYLES[pen])
        return heading


def axis_row(label: str, margin: int = MARGIN) -> Text:
    """The start of one row of a chart."""
    return Text(no_wrap=True, overflow="crop").append(f"{label:>{margin}} |", "dim")


def _trace(across: np.ndarray, down: np.ndarray) -> set[tuple[int, int]]:
    """The dots on the path through these points."""
    if not len(across):
        return set()
    lengths = np.maximum(np.abs(np.diff(across)), np.abs(np.diff(down)))
    along = np.concatenate([[0], np.cumsum(lengths)])
    steps = np.linspace(0, along[-1], int(along[-1]) + 2)
    x, y = (np.interp(steps, along, axis).round().astype(int).tolist() for axis in (across, down))
    return set(zip(x, y, strict=True))
