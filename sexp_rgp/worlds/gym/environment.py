"""The other way round: one of our worlds as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from sexp_rgp.settings import MAX_SEED, choose_seed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import TERMINATED, TRUNCATED, Simulator, World


class WorldEnv(gymnasium.Env[NDArray[Any], Any]):
    """Its episodes come in lifetimes, each of the world's count of `episodes`.

    `reset(seed=n)` begins the lifetime that `rgp run --seed n` has. A bare `reset()` begins the
    next episode or, after the last, another lifetime.
    """

    def __init__(self, world: World) -> None:
        self.world = world
        lows, highs = np.array([(each.low, each.high) for each in world.observations], float).T
        self.observation_space = Box(lows, highs, dtype=np.float64)
        if world.controls:
            lows, highs = np.array([(each.low, each.high) for each in world.controls]).T
            self.action_space = Box(lows, highs, dtype=np.float64)
        else:
            self.action_space = Discrete(len(world.actions))
        self.spec = EnvSpec(
            "sexp-rgp/World-v0",
            entry_point=f"{__name__}:WorldEnv",
            max_episode_steps=world.settings.max_steps,
            kwargs={"world": world},
        )
        self._simulator: Simulator | None = None
        self._seed = self._episode = self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        super().reset(seed=seed)
        self._episode, self._steps = self._episode + 1, 0
        is_over = self._episode >= self.world.settings.episodes
        if seed is not None or is_over or self._simulator is None:
            drawn = int(self.np_random.integers(MAX_SEED)) if seed is None else seed
            self._simulator = self.world.simulator()
            self._seed, self._episode = choose_seed(drawn), 0
        self._simulator.reset(self._seed, self._episode)
        return self._observe(self._simulator), {"seed": self._seed, "episode": self._episode}

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        if self._simulator is None:
            raise ResetNeeded("call `reset` before `step`")
        reward, status = self._simulator.step(self._checked(action))
        self._steps += 1
        truncated = status == TRUNCATED or self._steps >= self.world.settings.max_steps
        observation = self._observe(self._simulator)
        return observation, float(reward), bool(status == TERMINATED), bool(truncated), {}

    def _checked(self, action: Any) -> Any:
        """Controls beyond their bounds are no mistake, since the world clips them."""
        numbers = np.asarray(action)
        if not self.world.controls:
            if numbers.shape == () and self.action_space.contains(numbers):
                return int(numbers)
        elif (
            numbers.dtype.kind in "iuf"
            and numbers.shape == self.action_space.shape
            and not np.isnan(numbers).any()
        ):
            return numbers.tolist()
        raise RgpError(f"the action {action!r} is not in {self.action_space}")

    def _observe(self, simulator: Simulator) -> NDArray[Any]:
        observation = np.zeros(len(self.world.observations))
        simulator.observe(observation)
        return observation
