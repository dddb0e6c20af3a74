"""The route search's episodes: go to a state with an untried move, and explore from it. Compiled.

Every episode begins at the start and keeps to `max_steps`. All that is known of the world here is
where each step led, and what it earned.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.learning.qtable import NONE
from sexp_rgp.search.routes.archive import Archive, grow_routes, untried_move
from sexp_rgp.worlds.world import RUNNING, Simulator


class Explorer(NamedTuple):
    simulator: Simulator
    max_steps: int
    nearby: Archive  # of the ways on from where the agent stands
    # The last route that was followed: each move, and what was observed before it.
    moves: NDArray[np.int64]
    observations: NDArray[np.float64]


def explore(explorer: Explorer, seen: NDArray[Any], archive: Archive, budget: int) -> int:
    """Play an episode by way of each arrival that has a move left to try. Gives the steps."""
    steps = 0
    for index in range(archive.filled[0]):
        arrival = archive.arrivals[index]
        is_due = untried_move(seen[arrival["state"]]) != NONE
        if is_due and arrival["steps"] < explorer.max_steps and steps < budget:
            steps += play_episode(explorer, seen, archive, index)
    return steps


def play_episode(explorer: Explorer, seen: NDArray[Any], archive: Archive, arrival: int) -> int:
    """Follow a route. Then try each new move, walking to the nearest where there is none."""
    simulator, nearby = explorer.simulator, explorer.nearby
    simulator.reset(0, 0)
    steps = follow_arrival(explorer, seen, archive, arrival)
    while steps < explorer.max_steps and not seen[simulator.state_index()]["ends"]:
        state = simulator.state_index()
        move = untried_move(seen[state])
        if move != NONE:
            take_step(simulator, seen, move)
            steps += 1
            continue
        way = grow_routes(nearby, seen, state, explorer.max_steps - steps, True)
        if way == NONE:
            break
        steps += follow_arrival(explorer, seen, nearby, way)
    return steps


def follow_arrival(explorer: Explorer, seen: NDArray[Any], archive: Archive, arrival: int) -> int:
    """Play an arrival's moves from where the agent stands. Gives their count."""
    length = int(archive.arrivals[arrival]["steps"])
    for step in range(length - 1, -1, -1):
        explorer.moves[step] = archive.arrivals[arrival]["move"]
        arrival = archive.arrivals[arrival]["parent"]
    for step in range(length):
        explorer.simulator.observe(explorer.observations[step])
        take_step(explorer.simulator, seen, explorer.moves[step])
    return length


def take_step(simulator: Simulator, seen: NDArray[Any], move: int) -> None:
    here = seen[simulator.state_index()]
    reward, status = simulator.step(move)
    here["next"][move] = simulator.state_index()
    there = seen[simulator.state_index()]
    there["ends"] = status != RUNNING
    # A later visit may close a loop, or find a subgoal taken. No route of the archive does either.
    if not there["is_met"]:
        there["is_met"], there["reward"] = True, reward
