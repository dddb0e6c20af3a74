"""Signals in rows: each one's latest values, beside bars of its history on a labelled scale."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from rich.text import Text

from sexp_rgp.agent.binding import Clipped
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.wording import counted
from sexp_rgp.views.terminal.code_marks import FOLDED, value_text
from sexp_rgp.views.terminal.learning import number
from sexp_rgp.worlds.world import Action, World

Scale: TypeAlias = tuple[float, float]

BARS = " \u2581\u2582\u2583\u2584\u2585\u2586\u2587\u2588"
VALUE_WIDTH, END_WIDTH, LEAST_BARS = 11, 6, 8
MOST_NAMED = 4  # of the controls, in a line that tells of an action
_LARGEST = 1e300


class SignalRow(NamedTuple):
    label: str
    style: str
    first: str
    second: str
    values: Sequence[float | None]  # oldest first
    scale: Scale | None
    note: str = ""  # shown in place of the bars


def clipped(world: World, action: Action) -> dict[str, Form]:
    """Each control that was clipped, with what was asked for."""
    pairs = zip(world.controls, action.wanted, strict=True) if isinstance(action, Clipped) else ()
    return {each.name: value for each, value in pairs if not each.low <= value <= each.high}


def action_text(world: World, action: Action) -> str:
    if isinstance(action, int):
        return world.actions[action]
    asked = clipped(world, action)
    if len(action) > MOST_NAMED:
        return f"{len(action)} controls, {len(asked) or 'none'} clipped"
    return ", ".join(
        f"{name} {number(value)}"
        + (f" (clipped from {value_text(asked[name])})" if name in asked else "")
        for (name, *_), value in zip(world.controls, action, strict=True)
    )


def widened(scale: Scale | None, values: Iterable[float], symmetric: bool = False) -> Scale | None:
    """The scale if it holds the values, or else a round one that does. Zeros alone need none."""
    numbers = [float(min(max(value, -_LARGEST), _LARGEST)) for value in values]
    if scale is None and symmetric:  # too little has been seen to say more
        numbers += [-each for each in numbers]
    low, high = (
        min([*numbers, *(scale or ())], default=0),
        max([*numbers, *(scale or ())], default=0),
    )
    if (low, high) == scale or max(-low, high) < 1 / _LARGEST:
        return scale
    if scale is not None:  # with room to spare, so that it need not widen again soon
        spare = (high - low) / 3
        low, high = low - spare * (low < scale[0]), high + spare * (high > scale[1])
    size = max(-low, high)
    if not size / 1000 < high - low < size / 4:  # or else it is a small swing, far from zero
        low, high = min(low, 0), max(high, 0)
    third = (high - low) / 3
    decade = 10.0 ** math.floor(math.log10(third))
    step = next(decade * each for each in (1, 2, 5, 10) if decade * each >= third)
    return min(math.floor(low / step) * step, low), max(math.ceil(high / step) * step, high)


def history_lines(
    rows: Sequence[SignalRow], titles: tuple[str, str], width: int, most: int, height: int = 1
) -> list[Text]:
    """A heading, then `height` lines for each signal, with at most `most` steps of history."""
    fixed = 2 * VALUE_WIDTH + 2 * END_WIDTH + 4
    margin = min(max(len(row.label) for row in rows), max((width - fixed) * 3 // 5, 8))
    steps = min(width - fixed - margin, most)
    shown = min(max(len(row.values) for row in rows), steps)
    heading = " " * margin + _pair(*titles)
    if steps >= LEAST_BARS and shown:
        heading += f"last {counted(shown, 'step')}".rjust(END_WIDTH + 3 + steps)
    lines = [Text(heading, "dim")]
    for row in rows:
        label = _within(row.label, margin)
        start = Text.assemble((label.ljust(margin), row.style), _pair(row.first, row.second))
        if row.note:
            lines.append(Text.assemble(start, "  ", (row.note, "red")))
        elif steps < LEAST_BARS or not any(value is not None for value in row.values):
            lines.append(start)
        else:
            lines += _with_bars(start, row, steps, max(height - 1, 1))
        if height > 1 and row is not rows[-1]:  # or the bars of two signals would run together
            lines.append(Text())
    for line in lines:
        line.no_wrap, line.overflow = True, "ellipsis"
    return lines


def _pair(first: str, second: str) -> str:
    """A long name may take the other's room, where that is free."""
    room = 2 * VALUE_WIDTH - 1
    if not first:
        return f" {_within(second, room):>{room}}"
    return "".join(_within(each, VALUE_WIDTH - 1).rjust(VALUE_WIDTH) for each in (first, second))


def _within(text: str, width: int) -> str:
    """Cut in the middle, since the names of one list's elements differ only at the end."""
    end = width // 3
    return text if len(text) <= width else text[: width - end - 1] + FOLDED + text[-end:]


def _with_bars(start: Text, row: SignalRow, steps: int, height: int) -> list[Text]:
    low, high = row.scale or (0, 0)
    levels, lines = (len(BARS) - 1) * height, list[Text]()
    shares = [
        None if value is None else (min(max(value, low), high) - low) / ((high - low) or 1)
        for value in row.values[-steps:]
    ]
    heights = [0 if share is None else min(1 + int(share * levels), levels) for share in shares]
    for floor in reversed(range(0, levels, len(BARS) - 1)):
        bars = "".join(BARS[min(max(each - floor, 0), len(BARS) - 1)] for each in heights)
        line = Text(" " * start.cell_len) if floor else start.copy()
        line.append(f"  {'' if floor else _end(low):>{END_WIDTH}} ", "dim")
        line.append(bars.rjust(steps), row.style)
        lines.append(line if lines else line.append(f" {_end(high)}", "dim"))
    return lines


def _end(value: float) -> str:
    spellings = (number(value, digits).replace("e-0", "e-") for digits in (4, 3, 2, 1))
    short = f"{value:.0e}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    return next((each for each in spellings if len(each) <= END_WIDTH), short)
