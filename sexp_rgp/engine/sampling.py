"""A uniform sample of the states that an agent has been in, kept in fixed room."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine.genome import Genome, after
from sexp_rgp.engine.walking import Agent
from sexp_rgp.randomness import derive


class Sample(NamedTuple):
    # A row each: the observations, and then any values of the `let`s that the tree begins with.
    states: NDArray[np.float64]  # with no rows, nothing is sampled
    seen: NDArray[np.int64]  # a single count


def new_sample(size: int, observations: int, lets: int = 0) -> Sample:
    return Sample(np.zeros((size, observations + lets)), np.zeros(1, np.int64))


def remember(sample: Sample, genome: Genome, agent: Agent) -> None:
    """Reservoir sampling, once the agent has acted. It cannot disturb a lifetime."""
    if len(sample.states) > 0:
        seen = sample.seen[0]
        row = seen if seen < len(sample.states) else derive(seen, 0) % (seen + 1)
        if row < len(sample.states):
            for index in range(len(agent.observation)):
                sample.states[row, index] = agent.observation[index]
            node = 0
            while genome[node]["op"] == op.DECLARE_STATE:
                node += 2
            for index in range(len(agent.observation), sample.states.shape[1]):
                sample.states[row, index] = agent.links[node + 1]["value"]
                node = after(genome, node + 1)
        sample.seen[0] = seen + 1


def drain(sample: Sample) -> NDArray[np.float64]:
    """The states sampled so far. The sample starts again."""
    states = sample.states[: sample.seen[0]].copy()
    sample.seen[0] = 0
    return states
