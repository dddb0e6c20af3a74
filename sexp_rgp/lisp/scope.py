"""Lexical scope: where the compiler puts each name, and the closures that reach it.

At run time a scope is a frame: a Python list of its values, with the enclosing frame last.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from sexp_rgp.syntax.forms import Form, Symbol, symbol

Frame: TypeAlias = Any
# A compiled expression.
Closure: TypeAlias = Callable[[Frame], Form]


class Address(NamedTuple):
    """How many frames out a value lives, and where in that frame."""

    hops: int
    slot: int


class Visible(NamedTuple):
    """One name in view, linked to those from before it, so that a debugger can keep them all."""

    key: Hashable
    place: tuple[int, int] | None
    earlier: "Visible | None"


class Locals(NamedTuple):
    """The local variables that one expression can see."""

    latest: Visible | None
    depth: int  # of its frame

    def values_in(self, frame: Frame) -> dict[Symbol, Form]:
        """Outermost first."""
        places: dict[Symbol, tuple[int, int] | None] = {}
        visible = self.latest
        while visible is not None:
            key, place, visible = visible
            if type(key) is Symbol and key is symbol(key.name):  # and not a macro's gensym
                places.setdefault(key, place)
        return {
            name: outer_frame(frame, self.depth - place[0])[place[1]]
            for name, place in reversed(places.items())
            if place
        }


class Scope:
    """The names in view. A variable's key is its symbol; other namespaces use tuples."""

    def __init__(self) -> None:
        self._places: defaultdict[Hashable, list[tuple[int, int] | None]] = defaultdict(list)
        self._frames: list[list[Hashable]] = []
        self._latest: Visible | None = None

    @property
    def locals(self) -> Locals:
        return Locals(self._latest, len(self._frames))

    def open(self) -> None:
        self._frames.append([])

    def add(self, key: Hashable, slot: int | None) -> None:
        """Put a name in the innermost frame or, with no slot, make it global again."""
        self._frames[-1].append(key)
        place = None if slot is None else (len(self._frames), slot)
        self._places[key].append(place)
        self._latest = Visible(key, place, self._latest)

    def close(self) -> None:
        for key in self._frames.pop():
            self._places[key].pop()
            self._latest = self._latest.earlier if self._latest else None

    def find(self, key: Hashable) -> Address | None:
        places = self._places.get(key)
        place = places[-1] if places else None
        return Address(len(self._frames) - place[0], place[1]) if place else None


def outer_frame(frame: Frame, hops: int) -> Frame:
    while hops:
        frame = frame[-1]
        hops -= 1
    return frame


@lru_cache(maxsize=256)
def reader(address: Address) -> Closure:
    hops, slot = address
    if hops == 0:
        return lambda frame: frame[slot]
    if hops == 1:
        return lambda frame: frame[-1][slot]
    if hops == 2:
        return lambda frame: frame[-1][-1][slot]
    return lambda frame: outer_frame(frame, hops)[slot]


def writer(address: Address, value: Closure) -> Closure:
    hops, slot = address

    def assign(frame: Frame) -> Form:
        result = (outer_frame(frame, hops) if hops else frame)[slot] = value(frame)
        return result

    return assign
