"""Line charts in the terminal, in Braille dots, or in plain characters where it has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

BRAILLE = 0x2800
DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # by row, then column
STYLES, PLAIN_MARKS = ("green", "cyan", "magenta", "yellow"), "*.+x"
MAX_WIDTH, MARGIN = 78, 9


class Line(NamedTuple):
    label: str
    x: Sequence[float]  # rising
    y: Sequence[float]


@dataclass
class Chart:
    """The first line is drawn on top."""

    title: str
    x_label: str
    lines: Sequence[Line]
    height: int = 6

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        points = [np.array([x, y], float) for _, x, y in self.lines]
        points = [pairs[:, np.isfinite(pairs).all(axis=0)] for pairs in points]
        everything = np.concatenate(points, axis=1)
        yield self._heading(options.ascii_only)
        if not everything.size:
            return
        (left, bottom), (right, top) = everything.min(axis=1), everything.max(axis=1)
        labels = {self.height - 1: f"{bottom:.4g}", 0: f"{top:.4g}"}
        margin = max(MARGIN, *map(len, labels.values()))
        width = max(8, min(options.max_width, MAX_WIDTH) - margin - 2)
        cells: dict[tuple[int, int], tuple[int, int]] = {}  # the dots and the line's number
        for number, (x, y) in reversed(list(enumerate(points))):
            across = (x - left) / ((right - left) or 1) * (2 * width - 1)
            down = (top - y) / ((top - bottom) or 1) * (4 * self.height - 1)
            for column, row in _trace(across, down):
                dots, _ = cells.get((row // 4, column // 2), (0, 0))
                cells[row // 4, column // 2] = dots | DOTS[row % 4][column % 2], number
        for row in range(self.height if top > bottom else 1):
            line = axis_row(labels.get(row, ""), margin)
            for column in range(width):
                dots, number = cells.get((row, column), (0, 0))
                mark = PLAIN_MARKS[number] if options.ascii_only else chr(BRAILLE + dots)
                line.append(mark if dots else " ", STYLES[number])
            line.rstrip()
            yield line
        first, last = f"{left:,.10g}", f"{right:,.10g}"
        ruler = first + self.x_label.center(width - len(first) - len(last)) + last
        yield Text(" " * (margin + 2) + ruler, "dim", no_wrap=True, overflow="crop")

    def _heading(self, plain: bool) -> Text:
        heading = Text().append(self.title, "bold")
        for line, style, mark in zip(self.lines, STYLES, PLAIN_MARKS, strict=False):
            if len(self.lines) > 1:
                heading.append(f"  {mark if plain else chr(BRAILLE + 0x24)} {line.label}", style)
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
