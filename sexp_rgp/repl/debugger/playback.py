"""An outside environment that can go back, because all that it answered was recorded."""

from array import array
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import RUNNING, World

STEP = -1.0  # in place of the episode that a reset names


class Playback:
    """A simulator that goes back when its `cursor` does. The environment stays where it got to.

    Only a call that differs from the recorded one needs a new one, replayed from the seed.
    """

    def __init__(self, world: World, seed: int) -> None:
        self._world, self._seed = world, seed
        # A row for each call: what it was given, then its reward, status and observations.
        self._rows = array("d")
        self._masks: list[Any] = []  # of the legal actions, after each call
        self._given = 1 + max(len(world.controls), 1)
        self._width = self._given + 2 + len(world.observations)
        self._observation = np.zeros(len(world.observations))
        self._simulator: Any = world.simulator()
        self._reached: int | None = 0  # the calls that it has had; None if it cannot go on
        self.cursor = 0

    @property
    def mask(self) -> Any:
        return self._masks[self.cursor - 1]

    def legal(self, action: Any) -> Any:
        return self._world.legal_action(action, self.mask)

    def reset(self, seed: int, episode: int) -> None:
        self._call([episode, *[0.0] * (self._given - 1)])

    def step(self, action: Any) -> tuple[float, int]:
        row = self._call([STEP, *action] if self._world.controls else [STEP, action])
        return row[self._given], int(row[self._given + 1])

    def observe(self, observation: NDArray[np.float64]) -> None:
        observation[:] = self._row(self.cursor - 1)[self._given + 2 :]

    def state_index(self) -> int:
        return -1

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return float(self._simulator.fitness(total_reward, steps, episodes))

    def close(self) -> None:
        self._reached = None
        self._world.close(self._simulator)

    def _row(self, index: int) -> list[float]:
        return self._rows[index * self._width : (index + 1) * self._width].tolist()

    def _call(self, given: list[float]) -> list[float]:
        row = self._row(self.cursor)
        if row[: self._given] != given:
            if self._reached != self.cursor:
                self._catch_up()
            self._reached = None  # until the call has returned
            row = self._ask(given)
            del self._rows[self.cursor * self._width :]
            self._rows.extend(row)
            self._masks[self.cursor :] = [deepcopy(self._simulator.mask)]
            self._reached = self.cursor + 1
        self.cursor += 1
        return row

    def _ask(self, given: list[float]) -> list[float]:
        simulator, (episode, *action) = self._simulator, given
        reward, status = 0.0, RUNNING
        if episode != STEP:
            simulator.reset(self._seed, int(episode))
        else:
            reward, status = simulator.step(
                tuple(action) if self._world.controls else int(action[0])
            )
        simulator.observe(self._observation)
        return [*given, reward, status, *self._observation.tolist()]

    def _catch_up(self) -> None:
        self.close()
        self._simulator, steps = self._world.simulator(), 0
        for row in map(self._row, range(self.cursor)):
            steps += row[0] == STEP
            if (again := self._ask(row[: self._given])) != row:
                raise RgpError(
                    f"the replay diverged at step {steps:,}; this world does not repeat from its"
                    " seed, so its past cannot be changed, and (restart) begins a new lifetime"
                    f"\n  before: {self._describe(row)}\n  now:    {self._describe(again)}"
                )

    def _describe(self, row: list[float]) -> str:
        reward, _, *state = row[self._given :]
        return f"reward {reward!r}, and then {tuple(state)}"
