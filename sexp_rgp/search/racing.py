"""Racing: candidates meet the same lifetimes, round by round, until few enough are in doubt."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
# Gives each of these candidates so many lifetimes, in the round with this number.
Play: TypeAlias = Callable[[Sequence[int], int, int], list[Floats]]
# From all the fitnesses so far and those who played last: who plays on, and for how many lifetimes.
Judge: TypeAlias = Callable[[list[Floats], Sequence[int]], tuple[Sequence[int], int]]


def race(candidates: int, lifetimes: int, play: Play, judge: Judge) -> list[Floats]:
    """Each candidate's fitnesses. Those who drop out have fewer, but the nth is alike for all."""
    results: list[Floats] = [np.zeros(0)] * candidates
    playing: Sequence[int] = range(candidates)
    for round_ in count():
        if not playing or lifetimes < 1:
            break
        for index, fitness in zip(playing, play(playing, lifetimes, round_), strict=True):
            results[index] = np.concatenate([results[index], fitness])
        playing, lifetimes = judge(results, playing)
    return results
