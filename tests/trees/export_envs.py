"""Gymnasium environments with the spaces that an export must suit. Tests copy this file."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

SEEN = {
    "vector": spaces.Box(-1, 1, (2,), np.float32),
    "numbered": spaces.Dict({0: spaces.Discrete(5), 1: spaces.Discrete(3, start=-1)}),
    "nested": spaces.Dict({0: spaces.Box(-1, 1, (1,)), 7: spaces.Discrete(3)}),
    "bytes": spaces.Box(0, 255, (2,), np.uint8),
    "int32": spaces.Box(-(2**31), 2**31 - 1, (2,), np.int32),
    "small-int32": spaces.Box(-1000, 1000, (2,), np.int32),
    "small-int64": spaces.Box(-1000, 1000, (2,), np.int64),
    "int64": spaces.Box(-np.inf, np.inf, (2,), np.int64),
}
DONE = {
    "discrete": spaces.Discrete(2),
    "vector": spaces.Box(-1, 1, (1,), np.float32),
    "scalar": spaces.Box(-1, 1, (), np.float64),
    "grid": spaces.Box(-1, 1, (2, 2), np.float32),
    "notches": spaces.Box(0, 5, (1,), np.int64),
}


class Echo(gym.Env):
    """Shows one random run of observations, and pays a sum that feels every bit of the action."""

    def __init__(self, seen="vector", done="discrete"):
        self.observation_space, self.action_space = SEEN[seen], DONE[done]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(0)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        parts = np.ravel(0.1 * action)
        reward = float(parts @ np.arange(1, parts.size + 1))
        return self.observation_space.sample(), reward, False, False, {}


gym.register("Echo-v0", entry_point=Echo, max_episode_steps=20)
