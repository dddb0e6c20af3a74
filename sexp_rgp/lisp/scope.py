"""Lexical scope: where the compiler puts each name, and the closures that reach it.

At run time a scope is a frame: a Python list of its values, with the enclosing frame last.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from sexp_rgp.syntax.forms import Form

Frame: TypeAlias = Any
# A compiled expression.
Closure: TypeAlias = Callable[[Frame], Form]


class Address(NamedTuple):
    """How many frames out a value lives, and where in that frame."""

    hops: int
    slot: int


class Scope:
    """The names in view. A variable's key is its symbol; other namespaces use tuples."""

    def __init__(self) -> None:
        self._places: defaultdict[Hashable, list[tuple[int, int] | None]] = defaultdict(list)
        self._frames: list[list[Hashable]] = []

    def open(self) -> None:
        self._frames.append([])

    def add(self, key: Hashable, slot: int | None) -> None:
        """Put a name in the innermost frame or, with no slot, make it global again."""
        self._frames[-1].append(key)
        self._places[key].append(None if slot is None else (len(self._frames), slot))

    def close(self) -> None:
        for key in self._frames.pop():
            self._places[key].pop()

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
