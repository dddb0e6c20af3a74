"""Gymnasium environments such as users write, well and badly. Tests copy this file as a module."""

import sys
from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Corridor(gym.Env):
    """Walk right to the end. Actions are -1, 0 and 1, and there is no time limit."""

    metadata: ClassVar = {"render_modes": []}

    def __init__(self, Length=5, fault=None, chatty=False):
        self.length, self.fault, self.chatty = Length, fault, chatty
        self.observation_space = spaces.Box(0, 1, (2,), np.float32)  # which it oversteps
        self.action_space = spaces.Discrete(3, start=-1)
        self.say("made")

    def say(self, words):
        if self.chatty:
            print(words)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.say("reset")
        self.place = self.steps = 0
        if self.fault == "reset":
            raise OSError("no sensor")
        return self.look() if self.fault == "old-api" else (self.look(), {})

    def look(self):
        return np.array([self.place, self.length - self.place], np.float32)

    def step(self, action):
        assert self.action_space.contains(action)
        self.say("step")
        self.place, self.steps = self.place + action, self.steps + 1
        fault = self.fault if self.steps == 2 else None
        if fault == "step":
            raise ZeroDivisionError("gearbox")
        if fault == "exit":
            sys.exit(3)
        wrong = {"nan": np.array([0, np.nan]), "inf": [np.inf, 0], "short": np.zeros(1)}
        reward = {"nan-reward": np.nan, "no-reward": None}.get(fault, -1)
        ending = self.place >= self.length, fault == "truncate"
        return wrong.get(fault, self.look()), reward, *ending, {}


OBSERVATIONS = {
    "discrete": spaces.Discrete(4, start=-2),
    "scalar": spaces.Box(-1, 1, ()),
    "matrix": spaces.Box(-1, 1, (2, 3), np.float64),
    "bytes": spaces.Box(0, 255, (2,), np.uint8),
    "multi-discrete": spaces.MultiDiscrete([[3, 4], [2, 5]], start=[[1, 0], [-1, 7]]),
    "multi-binary": spaces.MultiBinary(3),
    "nested": spaces.Dict(
        [
            ("Zone_ID", spaces.Discrete(3, start=10)),
            ("arm", spaces.Tuple([spaces.Box(-1, 1, (2,)), spaces.Dict(on=spaces.MultiBinary(1))])),
        ]
    ),
    "awkward-keys": spaces.Dict({"t": spaces.Discrete(9), "a b": spaces.Discrete(9)}),
    "text": spaces.Text(5),
    "sequence": spaces.Tuple([spaces.Sequence(spaces.Discrete(2))]),
    "image": spaces.Box(0, 255, (2000, 2000, 3), np.uint8),
}
ACTIONS = {
    "discrete": spaces.Discrete(2, start=5),
    "vector": spaces.Box(-1, 1, (2,)),
    "scalar": spaces.Box(-1, 1, ()),
    "matrix": spaces.Box(-1, 1, (2, 2), np.float64),
    "whole": spaces.Box(-3, 3, (2,), np.int64),
    "multi-discrete": spaces.MultiDiscrete([2, 2]),
}


class Spaces(gym.Env):
    """Random observations from any space. The reward is the sum of the action."""

    def __init__(self, observation="discrete", action="discrete"):
        self.observation_space, self.action_space = OBSERVATIONS[observation], ACTIONS[action]

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observation_space.sample(), np.sum(action), False, False, {}


gym.register("Corridor-v0", entry_point=Corridor)
gym.register("own/Spaces-v0", entry_point=f"{__name__}:Spaces", max_episode_steps=20)
