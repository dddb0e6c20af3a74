"""A policy over two observations in the terminal: a character a cell, which colour only adds to."""

import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.views.planes import FAILS, SEVERAL, Plane, PlaneAxis, policy_plane
from sexp_rgp.views.terminal.charts import MARGIN, axis_row
from sexp_rgp.views.terminal.maps import Mark
from sexp_rgp.worlds.world import State

MAX_WIDTH, HEIGHT, MOST_CONTROLS = 76, 17, 4
MARKS = string.digits + string.ascii_letters
STYLES = ("blue", "yellow", "green", "magenta", "cyan", "red")
ODD_MARKS = {SEVERAL: ("?", "dim"), FAILS: ("!", "bold red")}
ON_TRAIL = ("*", "bold reverse")


@dataclass
class PlaneView:
    phenotype: Phenotype
    trail: Sequence[State]
    axes: Sequence[str] = ()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = max(8, min(options.max_width, MAX_WIDTH) - MARGIN - 2)
        plane = policy_plane(self.phenotype, self.trail, self.axes, (width, HEIGHT))
        legend = [Text.assemble(_mark(code), f" {name}") for code, name in plane.legend().items()]
        if self.trail:
            legend.append(Text.assemble(ON_TRAIL, " the route"))
        if plane.world.actions:
            marks = [[_mark(code) for code in row] for row in plane.codes.tolist()]
            yield from _chart(plane, marks, width)
        for index, control in enumerate(plane.world.controls[:MOST_CONTROLS]):
            marks, scale = _levels(plane, index)
            yield from _chart(plane, marks, width)
            yield Text(f"{control.name}: {scale}")
        yield Text("   ").join(legend)
        if plane.held:
            yield Text(f"The policy is drawn at {plane.held}.")


def _mark(code: int) -> Mark:
    return ODD_MARKS.get(code) or (MARKS[min(code, len(MARKS) - 1)], STYLES[code % len(STYLES)])


def _levels(plane: Plane, control: int) -> tuple[list[list[Mark]], str]:
    """A control as digits, and what they stand for."""
    values = plane.controls[:, :, control]
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (0.0, 0.0)
    digits = np.nan_to_num((values - low) / ((high - low) or 1) * 9).round().clip(0, 9).astype(int)
    marks = [
        [
            ODD_MARKS.get(code) or (str(digit), STYLES[digit // 5])
            for code, digit in zip(*rows, strict=True)
        ]
        for rows in zip(plane.codes.tolist(), digits.tolist(), strict=True)
    ]
    return marks, f"0 is {low:.3g}, 9 is {high:.3g}" if high > low else f"0 is {low:.3g}"


def _chart(plane: Plane, marks: list[list[Mark]], width: int) -> Iterator[Text]:
    across, up = plane.across, plane.up
    stretch = min(4, width // len(across.values))
    route = set(zip(_cells(up), _cells(across), strict=True))
    is_strip = len(plane.world.observations) == 1
    if not is_strip:
        yield Text(f"{up.name:>{MARGIN}}", "bold")
    for row in reversed(range(len(marks))):
        is_labelled = row in (0, len(marks) // 2, len(marks) - 1) and not is_strip
        label = f"{up.values[row]:.3g}" if is_labelled else ""
        line = axis_row(label)
        for column, (mark, style) in enumerate(marks[row]):
            if (row, column) in route and stretch == 1:
                line.append(*ON_TRAIL)
            else:
                line.append(mark, style)
                if stretch > 1:
                    line.append(*ON_TRAIL if (row, column) in route else (" ", ""))
            line.append(" " * (stretch - 2))
        yield line
    first, last = f"{across.values[0]:.3g}", f"{across.values[-1]:.3g}"
    room = max(stretch * (len(across.values) - 1) + 1 - len(first + last), len(across.name) + 2)
    ruler = (" " * (MARGIN + 2) + first, "dim"), (across.name.center(room), "bold"), (last, "dim")
    yield Text.assemble(*ruler, no_wrap=True, overflow="crop")


def _cells(axis: PlaneAxis) -> list[int]:
    nearest = np.interp(axis.trail, axis.values, range(len(axis.values)))
    return [round(place) for place in nearest.tolist()]
