"""A genome run on states that Python supplies. Compiled by the engine."""

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine.genome import Genome
from sexp_rgp.engine.walking import (
    Agent,
    clear_memory,
    clock_of,
    descend,
    number,
    open_leaf,
    take,
    take_up,
)
from sexp_rgp.learning.q_lambda import begin_episode, end_episode, reinforce
from sexp_rgp.worlds.world import HUGE, RUNNING, TERMINATED

STARTING = -1  # the status before an episode's first step


def respond(genome: Genome, agent: Agent, reward: float, status: int) -> int:
    """All that an agent does between two steps of a world: learn, and give its next action."""
    if status == STARTING:
        take_up(agent)
        clear_memory(agent)
        begin_episode(agent.qtable)
    else:
        reinforce(agent.qtable, min(max(reward, -HUGE), HUGE))
        if status != RUNNING:
            end_episode(agent.qtable, status == TERMINATED)
            return 0
        clock_of(agent)["value"] += 1.0
    qstate, action = open_leaf(genome, agent, descend(genome, agent))
    return take(agent, qstate, action)


def evaluate(
    genome: Genome, agent: Agent, states: NDArray[np.float64], values: NDArray[np.float64]
) -> None:
    """The value of a pure number or test in each of these states. Any other gives 0."""
    for row in range(len(states)):
        for index in range(len(agent.observation)):
            agent.observation[index] = states[row, index]
        value = number(genome, agent, 0)
        values[row] = value if abs(value) < HUGE else 0.0
