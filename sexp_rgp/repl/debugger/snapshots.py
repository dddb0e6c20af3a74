"""Snapshots of a lifetime, from which going back has only a short way to replay."""

import sys
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from sexp_rgp.agent.choices import Learner
from sexp_rgp.agent.lifetime import Episode, Lifetime
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.lisp.memory import Memory
from sexp_rgp.lisp.recording import Recorder
from sexp_rgp.lisp.runtime import FunctionCell, ValueCell
from sexp_rgp.lisp.values import Function, HashTable, Stream
from sexp_rgp.repl.debugger.playback import Playback
from sexp_rgp.syntax.forms import Cons, Symbol

MAX_BYTES = 32 * 2**20
NEAREST = 4  # on each side of the present, which thinning spares
_BYTES_A_PART = 40

# The attributes that a move may change, or that lead to something that it may.
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    Cons: ("car", "cdr"),
    HashTable: ("entries",),
    Stream: ("pieces", "column", "length"),
    ValueCell: ("value",),
    FunctionCell: ("function", "call"),
    Memory: ("cells", "steps"),
    Interpreter: (
        *("variables", "operators", "traced", "properties"),
        *("literals", "memory", "gensym_count", "site_count"),
    ),
    Learner: ("table", "by_qstate"),
    Phenotype: ("interpreter", "learner", "stream"),
    Recorder: ("hits",),
    Playback: ("cursor",),
}
_ATOMS = {int, float, str, Symbol, type(None)}


class Contents:
    """What is now in everything that the roots lead to.

    It is put back into the same objects, so closures, shared structure and `eq` are as they were.
    """

    def __init__(self, roots: Iterable[object]) -> None:
        # Three lists of one length take much less room than one of triples.
        self._owners: list[Any] = []
        self._names: list[str] = []
        self._values: list[Any] = []
        self._containers: list[tuple[Any, Any]] = []
        self._sparse: list[tuple[Any, Any, Any]] = []  # arrays, where they are not 0, and what is
        waiting, seen = list(roots), set()
        while waiting:
            part = waiting.pop()
            if type(part) not in _ATOMS and id(part) not in seen:
                seen.add(id(part))
                waiting += self._save(part)
        copies = [copy for _, *copies in (*self._containers, *self._sparse) for copy in copies]
        self.bytes = sum(map(sys.getsizeof, copies))
        self.bytes += _BYTES_A_PART * (len(self._owners) + len(copies))

    def _save(self, part: Any) -> Iterable[object]:
        """Gives what the part leads to."""
        if names := _ATTRIBUTES.get(type(part)):
            values = [getattr(part, name) for name in names]
            self._owners += [part] * len(names)
            self._names += names
            self._values += values
            return values
        if isinstance(part, np.ndarray) and part.dtype.kind == "i":  # a large map is mostly unseen
            places = np.flatnonzero(part).copy()
            self._sparse.append((part, places, part[places]))
        elif isinstance(part, (list, dict, np.ndarray)):
            self._containers.append((part, part.copy()))
        if isinstance(part, dict):
            return part.values()
        if type(part) is Function:  # one of these is the frame that it closes over
            return [cell.cell_contents for cell in getattr(part.call, "__closure__", None) or ()]
        return part if isinstance(part, (list, tuple)) else ()

    def restore(self) -> None:
        for owner, name, value in zip(self._owners, self._names, self._values, strict=True):
            setattr(owner, name, value)
        for container, copy in self._containers:
            if isinstance(container, dict):
                container.clear()
                container.update(copy)
            else:
                container[:] = copy
        for array, places, values in self._sparse:
            array[:] = 0
            array[places] = values


class Snapshot(NamedTuple):
    position: int
    contents: Contents
    episodes: int
    last: Episode


_position = attrgetter("position")


class Snapshots:
    """Of one lifetime, in order. The first is of its start, and is always kept."""

    def __init__(self, lifetime: Lifetime, recorder: Recorder) -> None:
        self._lifetime = lifetime
        moving = lifetime.world.moving_parts(lifetime.simulator) or [lifetime.simulator]
        self._roots = [lifetime.phenotype, recorder, *moving]
        self._all: list[Snapshot] = []
        self._ended: list[Episode] = []  # these never change, so the snapshots share them
        self._bytes = 0
        self.take(0)

    def has(self, position: int) -> bool:
        return self.before(position + 1).position == position

    def before(self, position: int) -> Snapshot:
        """The latest from before this position, or else the first."""
        return self._all[max(bisect_left(self._all, position, key=_position) - 1, 0)]

    def take(self, position: int) -> None:
        episodes = self._lifetime.episodes
        self._ended += episodes[len(self._ended) : -1]
        last = Episode(**vars(episodes[-1]))
        snapshot = Snapshot(position, Contents(self._roots), len(episodes), last)
        insort(self._all, snapshot, key=_position)
        self._bytes += snapshot.contents.bytes
        if self._bytes > MAX_BYTES:
            self.thin(position, len(self._all) // 2 or 1)

    def restore(self, snapshot: Snapshot) -> None:
        snapshot.contents.restore()
        last = Episode(**vars(snapshot.last))
        self._lifetime.episodes[:] = [*self._ended[: snapshot.episodes - 1], last]

    def forget_after(self, position: int) -> None:
        """The lifetime is at this position, and is to go another way from here."""
        del self._ended[len(self._lifetime.episodes) - 1 :]
        if self._all[-1].position > position:
            self._keep(self._all[: bisect_right(self._all, position, key=_position)])

    def thin(self, position: int, count: int) -> None:
        """Keep those near this position, and about `count` more at even spaces."""
        here = bisect_left(self._all, position, key=_position)
        space = self._all[-1].position // count + 1
        spread = {each.position // space: each for each in reversed(self._all)}
        kept = [*spread.values(), *self._all[max(here - NEAREST, 0) : here + NEAREST]]
        self._keep(sorted({each.position: each for each in kept}.values(), key=_position))

    def _keep(self, snapshots: list[Snapshot]) -> None:
        self._all, self._bytes = snapshots, sum(each.contents.bytes for each in snapshots)
