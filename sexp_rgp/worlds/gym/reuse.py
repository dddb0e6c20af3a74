"""One instance of an environment for many lifetimes, for as long as it behaves like a new one.

A batch of lifetimes is checked after it is lived, and lived again on new instances if the check
fails. So its results are those of `rgp run`, whichever instance was at hand and however worn.
"""

import io
import math
import pickle
import random
import threading
import time
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.episodes import random_action, transitions
from sexp_rgp.worlds.gym.simulator import GymSimulator, layers_of
from sexp_rgp.worlds.world import Simulator, World

# An environment that is made in less time than this is not given the benefit of any doubt.
QUICK_SECONDS = 0.002
# Episodes tried at the start. What is drawn at the first reset can agree in a few by chance.
LEAST_PROBES, MOST_PROBES = 10, 40
PROBING_SECONDS = 0.5  # spent on making instances for more than the least
PROBE_STEPS, SHORT_PROBE_STEPS = 100, 12
AUDIT_GROWTH = 4  # of the count of lifetimes, from one audit to the next
MAX_ATTRIBUTE_BYTES = 2**16  # a larger attribute takes too long to compare after every batch

# Each attribute of an environment or its wrappers, pickled, by its depth and name.
Attributes = dict[tuple[int, str], bytes | None]
Result = TypeVar("Result")


class Play(NamedTuple):
    run: Callable[[Simulator, int], object]  # acts from this seed, and gives what came of it
    seed: int


class Playback(NamedTuple):
    """How a play went, and the attributes that were then no longer as they were made."""

    play: Play
    result: object
    changes: Attributes


class Reuse:
    """It has at most one instance open, since a simulator may hold a port or a licence."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.carries_over = False  # once it is known to, this stays set
        self._simulator: GymSimulator | None = None
        self._as_made: Attributes = {}
        self._seconds_to_make = math.inf
        self._references: list[Playback] = []  # from new instances; the first is short
        self._lifetimes = self._next_audit = 0

    def simulator(self) -> Simulator | None:
        """The instance to use, or None if each lifetime needs its own."""
        if not self._references and not self.carries_over:
            self._probe()
        if self.carries_over:
            self.close()
        elif self._simulator is None:
            self._replay(self._references[0])  # so that every instance begins alike
        return self._simulator

    def check(self, lifetimes: int, play: Play) -> None:
        """After a batch, find out whether it left a mark. `play` goes where the batch went."""
        self._lifetimes += lifetimes
        if not self._replay(self._references[0]):
            # A counter may be for a log, or may change the task at its thousandth reset.
            self._replay(self._references[-1])
        if self._lifetimes >= self._next_audit and not self.carries_over:
            self._next_audit = self._lifetimes * AUDIT_GROWTH
            used = self._on_used(play)
            self._references.append(self._on_new(play))
            self._compare(used, self._references[-1])

    def close(self) -> None:
        if self._simulator is not None:
            simulator, self._simulator = self._simulator, None
            simulator.close()

    def _probe(self) -> None:
        """Random episodes, each on a new instance, and then all again on one."""
        references = [self._on_new(_random_play(self.world, SHORT_PROBE_STEPS, 0))]
        for seed in range(1, MOST_PROBES):
            if seed >= LEAST_PROBES and seed * self._seconds_to_make >= PROBING_SECONDS:
                break
            references.append(self._on_new(_random_play(self.world, PROBE_STEPS, seed)))
        for reference in references:
            self._replay(reference)
        self._references = references

    def _replay(self, reference: Playback) -> bool:
        return self._compare(self._on_used(reference.play), reference)

    def _compare(self, used: Playback, new: Playback) -> bool:
        """Note any sign of carrying over. Gives whether the two were left in the same state."""
        is_same = used.changes == new.changes
        is_quick = self._seconds_to_make < QUICK_SECONDS
        self.carries_over |= used.result != new.result or (is_quick and not is_same)
        return is_same

    def _on_new(self, play: Play) -> Playback:
        self.close()
        playback = self._on_used(play)
        self.close()
        return playback

    def _on_used(self, play: Play) -> Playback:
        """Play on the instance that is open, making one only if there is none."""
        if self._simulator is None:
            began = time.perf_counter()
            self._simulator = cast(GymSimulator, self.world.simulator())
            self._seconds_to_make = min(self._seconds_to_make, time.perf_counter() - began)
            self._as_made = _attributes(self._simulator.env)
        with _global_generators_seeded(play.seed):
            result = play.run(self._simulator, play.seed)
        unpicklable = {key for key, value in self._as_made.items() if value is None}
        now = _attributes(self._simulator.env, skipped=unpicklable)
        changes = {key: value for key, value in now.items() if value != self._as_made.get(key, b"")}
        # A draw that only the first reset makes shows in the generator, whatever was drawn.
        generator = getattr(self._simulator.env.unwrapped, "_np_random", None)
        return Playback(play, (result, _pickled(generator)), changes)


# What is kept between batches, each with its key. A thread takes one out while it uses it.
_idle: list[tuple[bytes, Reuse]] = []
_idle_lock = threading.Lock()


@contextmanager
def kept(key: bytes, world: World) -> Iterator[Reuse]:
    """What an earlier batch left, if that had the same key."""
    with _idle_lock:
        old_key, reuse = _idle.pop() if _idle else (key, Reuse(world))
    if old_key != key:
        reuse.close()
        reuse = Reuse(world)
    try:
        yield reuse
    except BaseException:
        reuse.close()
        raise
    finally:
        with _idle_lock:
            _idle.append((key, reuse))


def reusing(
    key: bytes, world: World, live: Callable[[Simulator | None], tuple[Result, int, Play]]
) -> Result:
    """The result of a batch, lived in one instance or else, given None, in new ones.

    `live` also gives its count of lifetimes, and a play that goes where they went.
    """
    with kept(key, world) as reuse:
        try:
            if (simulator := reuse.simulator()) is not None:
                result, lifetimes, play = live(simulator)
                reuse.check(lifetimes, play)
                if not reuse.carries_over:
                    return result
        except RgpError:  # it may come of wear; if not, it will come again
            reuse.carries_over = True
        reuse.close()
        return live(None)[0]


def close_idle(forget: bool = False) -> None:
    """Close the instances that no batch is using, and perhaps `forget` what was found of them."""
    with _idle_lock:
        for _, reuse in _idle:
            reuse.close()
        if forget:
            _idle.clear()


def _random_play(world: World, steps: int, seed: int) -> Play:
    """The first steps of an episode of random actions. It gives a hash of each."""

    def run(simulator: Simulator, seed: int) -> object:
        chance = random.Random(seed)
        episode = transitions(world, simulator, lambda _: random_action(world, chance), seed, 0)
        return [hash(pickle.dumps(transition)) for transition in islice(episode, steps)]

    return Play(run, seed)


@contextmanager
def _global_generators_seeded(seed: int) -> Iterator[None]:
    """Noise from these belongs to no instance, so it must not pass for something carried over."""
    python, numpy = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _attributes(env: Any, skipped: Container[tuple[int, str]] = ()) -> Attributes:
    return {
        (depth, name): _pickled(value)
        for depth, layer in enumerate(layers_of(env))
        for name, value in list(vars(layer).items())
        if (name != "env" or layer is layer.unwrapped) and (depth, name) not in skipped
    }


class _SmallFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_ATTRIBUTE_BYTES:
            raise OverflowError
        return super().write(data)


def _pickled(value: object) -> bytes | None:
    """None for what cannot be compared, such as a handle on a native simulator."""
    try:
        pickle.dump(value, file := _SmallFile(), protocol=5)
    except Exception:
        return None
    return file.getvalue()
