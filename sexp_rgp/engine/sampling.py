"""A uniform sample of the states that an agent has been in, kept in fixed room."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.randomness import derive


class Sample(NamedTuple):
    states: NDArray[np.float64]  # a row each; with no rows, nothing is sampled
    seen: NDArray[np.int64]  # a single count


def new_sample(size: int, observations: int) -> Sample:
    return Sample(np.zeros((size, observations)), np.zeros(1, np.int64))


def remember(sample: Sample, observation: NDArray[np.float64]) -> None:
    """Reservoir sampling. It draws on no stream, so it cannot disturb a lifetime."""
    if len(sample.states) > 0:
        seen = sample.seen[0]
        row = seen if seen < len(sample.states) else derive(seen, 0) % (seen + 1)
        if row < len(sample.states):
            for index in range(len(observation)):
                sample.states[row, index] = observation[index]
        sample.seen[0] = seen + 1


def drain(sample: Sample) -> NDArray[np.float64]:
    """The states sampled so far. The sample starts again."""
    states = sample.states[: sample.seen[0]].copy()
    sample.seen[0] = 0
    return states
