"""Breakpoints: tests of a move that has just been made."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form

if TYPE_CHECKING:
    from sexp_rgp.agent.timeline import Timeline


class Breakpoint(NamedTuple):
    form: Form  # the call that would set it
    holds: Callable[[Timeline], bool]


class Breakpoints:
    def __init__(self) -> None:
        self.by_number: dict[int, Breakpoint] = {}
        self._numbers = count(1)

    def add(self, form: Form, holds: Callable[[Timeline], bool]) -> int:
        number = next(self._numbers)
        self.by_number[number] = Breakpoint(form, holds)
        return number

    def remove(self, number: int) -> None:
        if self.by_number.pop(number, None) is None:
            raise RgpError(f"there is no breakpoint {number}; (breakpoints) lists them")

    def hit(self, timeline: Timeline) -> int | None:
        """The number of the first breakpoint that holds after the last move."""
        if timeline.move is None:
            return None
        return next((n for n, each in list(self.by_number.items()) if each.holds(timeline)), None)
