"""The route search's selection: an archive of the best ways to each state. Compiled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine.population import Population, genome_of
from sexp_rgp.learning.qtable import NONE
from sexp_rgp.search.routes.mutation import RouteBuffers, follow_route

# One good way to a state: which tree takes it, what it costs and earns, and how often it has
# been built on. A state keeps several, none of them both shorter and richer than another.
ARRIVAL = np.dtype(
    [("tree", "i8"), ("steps", "i8"), ("reward", "f8"), ("turns", "i8"), ("tries", "i8")]
)
ARRIVALS_A_STATE = 6


def record(route: RouteBuffers, children: Population, first_id: int, arrivals: NDArray[Any]) -> int:
    """Offer every state on every child's route to the archive. Gives the steps that it took."""
    steps = 0
    for index in range(len(children.starts)):
        length = follow_route(route, genome_of(children, index))
        for step in range(length):
            footprint = route.trail[step]
            offer(
                arrivals[footprint["state"] * ARRIVALS_A_STATE :], footprint, step, first_id + index
            )
        steps += length
    return steps


def offer(arrivals: NDArray[Any], footprint: Any, steps: int, tree: int) -> None:
    reward = footprint["reward"]
    for slot in range(ARRIVALS_A_STATE):
        old = arrivals[slot]
        if old["tree"] != NONE and old["steps"] <= steps and old["reward"] >= reward:
            # Of two equal routes, the straighter needs the smaller tree.
            if (
                old["steps"] == steps
                and old["reward"] == reward
                and footprint["turns"] < old["turns"]
            ):
                old["tree"], old["turns"] = tree, footprint["turns"]
            return
    worst, lowest = NONE, reward / max(steps, 1)
    for slot in range(ARRIVALS_A_STATE):
        old = arrivals[slot]
        if old["steps"] >= steps and old["reward"] <= reward:
            old["tree"] = NONE
        rate = -np.inf if old["tree"] == NONE else old["reward"] / max(old["steps"], 1)
        if rate < lowest:
            worst, lowest = slot, rate
    if worst != NONE:
        new = arrivals[worst]
        new["tree"], new["steps"], new["reward"] = tree, steps, reward
        new["turns"], new["tries"] = footprint["turns"], 0
