"""The racetrack as planners are tested on it, after Barto, Bradtke and Singh (1995).

The car drives in any direction and may slip, so a policy's cost is an expectation.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.worlds.grids import Grid, reached
from sexp_rgp.worlds.racetrack import ACCELERATIONS, COAST, Racetrack, RacetrackSimulator
from sexp_rgp.worlds.world import State

Numbers: TypeAlias = NDArray[np.intp]

FEWEST_MAX_STEPS = 500
TOLERANCE = 1e-11  # a change at which an iteration has converged
DIGITS = 4
CRASHED = -2  # the last two nodes of a graph of states stand for a crash and for the finish


class BenchmarkTrack(Racetrack):
    speeds = (0, 1, 2, 3, 4, 5, -5, -4, -3, -2, -1)
    step_cost = crash_cost = 1.0
    restarts = has_expected_cost = True
    cycle_recipe = "benchmark track"
    cost_digits = None

    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        slowest = [self.velocities.index(change) for change in ACCELERATIONS.values()]
        in_reach = reached(self._moves["cell"][:, slowest], self._starts.tolist())
        if not (in_reach & self._layout.is_finish).any():
            message = "the finish is unreachable: no track leads to it from a start"
            raise grid.error(message, grid.find("F")[0])
        self.defaults = {**self.defaults, "max_steps": max(FEWEST_MAX_STEPS, len(in_reach))}

    def simulator(self) -> RacetrackSimulator:
        return super().simulator()._replace(slip=self.settings.slip)

    @property
    def period(self) -> int:
        return 0

    def bumped(self, state: State, reward: float, next_state: State) -> bool:
        has_stopped = next_state[2:] == (0, 0)
        return has_stopped and (state[:2] != next_state[:2] or max(map(abs, state[2:])) > 1)

    def successors(self, state: State, action: int) -> set[State]:
        found = set()
        for taken in {action, COAST} if self.settings.slip else {action}:
            is_crash = self.crashes(state, taken)
            found |= set(self.starts()) if is_crash else super().successors(state, taken)
        return found

    def actions_like(self, state: State, action: int) -> list[int]:
        """Those with the same result in this state, such as all that crash."""
        following = self._following[self.number_of(state)].tolist()
        return [other for other, after in enumerate(following) if after == following[action]]

    def expected_cost(self, actions: Mapping[State, int]) -> float:
        policy = np.zeros(self.state_count, np.uint8)
        policy[[self.number_of(state) for state in actions]] = list(actions.values())
        return self.cost_of(policy)

    def cost_of(self, policy: NDArray[np.uint8]) -> float:
        """The expected cost of a table with an action for each state, by policy evaluation."""
        return self._iterated(policy[: self.state_count, np.newaxis])

    def expected_visits(self, policy: NDArray[np.uint8]) -> NDArray[np.float64]:
        """How often an episode is in each state, on average."""
        live, (chosen, slipped), starts = self._graph(policy[: self.state_count, np.newaxis])
        visits, slip, size = np.zeros(self.state_count), self.settings.slip, len(live) + 2
        chances = np.zeros(size)
        chances[CRASHED] = 1.0  # which spreads it over the starts
        for _ in range(self.settings.max_steps):
            chances[starts] += chances[CRASHED] / len(starts)
            if (here := chances[:CRASHED]).sum() < TOLERANCE:
                break
            visits[live] += here
            chances = np.bincount(chosen, here * (1 - slip), size).astype(float)
            chances += np.bincount(slipped, here * slip, size)
        return visits

    def state_at(self, number: int) -> State:
        cell, velocity = divmod(number, len(self.velocities))
        return (*self._layout.places[cell].tolist(), *self.velocities[velocity])

    def least_cost(self) -> float:
        """The least expected cost, by value iteration."""
        return self._iterated(np.arange(len(self.actions))[np.newaxis])

    def _iterated(self, options: NDArray[np.integer]) -> float:
        """The mean over the starts of the least expected cost, given each state's options.

        Sweep n gives the cost of the first n steps, so the last is exact for `max_steps`.
        """
        (live, following, starts), slip = self._graph(options), self.settings.slip
        costs, rise = np.zeros(len(live) + 2), np.zeros(len(live))
        for steps_left in reversed(range(self.settings.max_steps)):
            after = costs[following]
            updated = self.step_cost + (1 - slip) * after[:-1].min(axis=0) + slip * after[-1]
            last_rise, rise = rise, updated - costs[:CRASHED]
            costs[:CRASHED], costs[CRASHED] = updated, updated[starts].mean()
            # Each further step then adds the same: nothing, unless the car can get stuck.
            if np.abs(rise - last_rise).max() < TOLERANCE:
                costs[CRASHED] += steps_left * rise[starts].mean()
                break
        return round(float(costs[CRASHED]), DIGITS)

    def _graph(self, options: NDArray[np.integer]) -> tuple[Numbers, Numbers, Numbers]:
        """The states that these options can reach, the next states, and the starts.

        The last two count among the first. There is a row of next states for each option, and
        then one for a slip.
        """
        count, starts = self.state_count, self._starts * len(self.velocities)
        following = np.take_along_axis(self._following, options, axis=1)
        following = np.column_stack([following, self._following[:, COAST]])
        ends = np.full((2, following.shape[1]), count, np.int32)
        live = np.flatnonzero(reached(np.vstack([following, ends]), starts.tolist())[:count])
        numbers = np.zeros(count + 2, np.intp)
        numbers[live], numbers[count:] = np.arange(len(live)), (len(live), len(live) + 1)
        return live, numbers[following[live].T.copy()], numbers[starts]

    @cached_property
    def _following(self) -> NDArray[np.int32]:
        """The next state by state and action. A crash and the finish are two states more."""
        moves = self._moves
        numbers = moves["cell"] * len(self.velocities) + moves["velocity"]
        numbers[moves["crashed"]] = self.state_count
        numbers[moves["finished"]] = self.state_count + 1
        return np.asarray(numbers[:, self._accelerated].reshape(self.state_count, -1))
