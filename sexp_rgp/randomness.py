"""SplitMix64 (Steele, Lea and Flood, 2014), with the same bits in Python and compiled.

Arithmetic goes through `np.add` and `np.multiply`, which wrap around in silence; the
operators on numpy scalars would warn.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Stream: TypeAlias = NDArray[np.uint64]

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
MIX_2 = np.uint64(0x94D049BB133111EB)

# What a derived seed is for, so that no two uses share their draws.
WORLD, AGENT, LISP, BREEDING, LIFETIME, BACK_CODING, FRESH, RUN = range(8)


def new_stream(seed: int = 0) -> Stream:
    return np.array([seed], dtype=np.uint64)


def mix(bits: np.uint64) -> np.uint64:
    bits = np.multiply(bits ^ (bits >> np.uint64(30)), MIX_1)
    bits = np.multiply(bits ^ (bits >> np.uint64(27)), MIX_2)
    return np.uint64(bits ^ (bits >> np.uint64(31)))


def derive(seed: int, label: int) -> int:
    """A 63-bit seed for one part of a job, unrelated to the seeds of its other parts."""
    offset = np.multiply(np.uint64(label + 1), GOLDEN_GAMMA)
    return int(np.int64(mix(np.add(mix(np.uint64(seed)), offset)) >> np.uint64(1)))


def seed_episode(stream: Stream, seed: int, episode: int) -> None:
    """Give a world the luck of one episode of the lifetime with this seed."""
    stream[0] = episode_state(seed, episode)


def episode_state(seed: int, episode: int) -> int:
    return derive(derive(seed, WORLD), episode)


def reset_seed(seed: int, episode: int) -> int:
    """The seed for an outside environment's `reset`. It fits a C `int`, signed or not.

    A lifetime counts up from a start that Fibonacci hashing picks. So the starts for seeds that
    differ by d are over 800,000,000 / d apart, which a hash that mixes could not promise.
    """
    start = int(seed) * int(GOLDEN_GAMMA) % 2**64 >> 33
    return (start + int(episode)) % 2**31


def next_bits(stream: Stream) -> np.uint64:
    stream[0] = np.add(stream[0], GOLDEN_GAMMA)
    return mix(stream[0])


def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    return fraction_of(next_bits(stream))


def fraction_of(bits: np.uint64) -> float:
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


def below(stream: Stream, count: int) -> int:
    """One of 0 to count - 1, for a count under 2**31."""
    return int(np.int64(next_bits(stream) >> np.uint64(32))) * int(count) >> 32
