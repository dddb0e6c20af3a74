"""Tabular policies, and what it costs to follow one. Compiled by `kernels`."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.worlds.world import RUNNING, Simulator

# One action for each state: Burton's chromosome.
Policy: TypeAlias = NDArray[np.uint8]

# The lower cost is better, and then the fewer steps.
SCORE = np.dtype([("cost", np.float64), ("steps", np.int64)])
PRECISION = 1e6  # costs are rounded, so that the order of a sum cannot make one better


class TabularEnvironment(NamedTuple):
    """All that the methods know of a world: a simulator, and how to number its states."""

    simulator: Simulator
    edges: NDArray[np.float64]  # the grid's inner edges by observation, where states are real
    observation: NDArray[np.float64]
    states: int
    actions: int
    runs: int  # a policy's cost is summed over this many episodes
    max_steps: int
    seed: int


def locate(environment: TabularEnvironment) -> int:
    """The current state's number. A cell of a grid includes its lower edge."""
    state = environment.simulator.state_index()
    if state >= 0:
        return state
    environment.simulator.observe(environment.observation)
    state = 0
    for axis in range(environment.edges.shape[0]):
        state *= environment.edges.shape[1] + 1
        for edge in range(environment.edges.shape[1]):
            state += environment.edges[axis, edge] <= environment.observation[axis]
    return state


def evaluate(environment: TabularEnvironment, policy: Policy) -> tuple[float, int]:
    """The cost and the steps of one run from each start."""
    total, steps = 0.0, 0
    for run in range(environment.runs):
        environment.simulator.reset(environment.seed, run)
        status, last_step = RUNNING, steps + environment.max_steps
        while status == RUNNING and steps < last_step:
            reward, status = environment.simulator.step(int(policy[locate(environment)]))
            total -= reward
            steps += 1
    return float(np.rint(total * PRECISION)) / PRECISION, steps


def survey(
    environment: TabularEnvironment,
    policy: Policy,
    visited: NDArray[np.bool_],
    costs: NDArray[np.float64],
) -> None:
    """Mark the states in which the policy acts on its runs, and add up each run's cost."""
    for run in range(environment.runs):
        environment.simulator.reset(environment.seed, run)
        for _ in range(environment.max_steps):
            state = locate(environment)
            visited[state] = True
            reward, status = environment.simulator.step(int(policy[state]))
            costs[run] -= reward
            if status != RUNNING:
                break


def is_better(cost: float, steps: int, other: Any) -> bool:
    return bool(cost < other["cost"] or (cost == other["cost"] and steps < other["steps"]))
