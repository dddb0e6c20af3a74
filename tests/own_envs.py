"""Gymnasium environments such as users write, well and badly. Tests copy this file as a module."""

import ctypes
import os
import sys
import time
import warnings
from pathlib import Path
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
    "text": spaces.Text(5),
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


class Line(gym.Env):
    """Keep a point near 0, which earns about -3. Each of its `habits` is one way to be awkward."""

    observation_space = spaces.Box(-10, 10, (1,), np.float32)
    action_space = spaces.Discrete(2)
    metadata: ClassVar = {"render_modes": ["rgb_array"]}

    def __init__(self, habits="", log=None, render_mode=None):
        self.habits, self.log, self.render_mode = habits.split(), log, render_mode
        self.gain, self.name = 0.1, os.urandom(8).hex()
        self.resets = self.wear = self.prizes = 0
        self.note("open")
        if "slow" in self.habits:
            time.sleep(0.003)
        if "drawn-when-made" in self.habits:
            self.gain *= np.random.default_rng().uniform(1, 2)

    def note(self, event):
        if self.log:
            with Path(self.log).open("a") as file:
                file.write(f"{event} {self.name}\n")
        if "native" in self.habits:
            ctypes.CDLL(None).puts(b"buffered banner")
            os.write(1, b"direct banner\n")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, luck = self.np_random.uniform(-1, 1), self.np_random.random()
        if "global-seed" in self.habits:
            np.random.seed(seed)
        if "wired-once" in self.habits and not hasattr(self, "is_wired"):
            self.is_wired, self.gain = True, -0.1 if luck < 0.2 else 0.1
        if {"counts", "periodic", "breaks"} & set(self.habits):
            self.resets += 1
        if "breaks" in self.habits and self.resets > 100:
            raise OSError("worn out")
        if "periodic" in self.habits and self.resets % 97 == 0:
            self.x += 5
        self.streak = 0
        return np.array([self.x], np.float32), {}

    def push(self, action):
        return self.gain if action else -self.gain

    def step(self, action):
        assert self.action_space.contains(action), action
        self.wear += "wears" in self.habits
        self.x += self.push(action) * (0.5 if self.wear > 5000 else 1)
        if "noisy" in self.habits:
            self.x += np.random.normal(0, 0.01)
        if "warns" in self.habits:
            warnings.warn("the motor is hot", stacklevel=1)
        reward = -abs(self.x)
        self.streak = self.streak + 1 if abs(self.x) < 0.11 else 0
        if "prize" in self.habits and self.streak == 15 and self.prizes < 3:
            self.prizes, reward = self.prizes + 1, 10
        if "doom" in self.habits and abs(self.x) > 2:
            reward = -sys.float_info.max
        self.last_action = action  # which no reset clears, and nothing reads
        return np.array([self.x], np.float32), reward, False, False, {}

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)

    def close(self):
        self.note("close")


class Grid(Line):
    action_space = spaces.Box(-1, 1, (2, 2), np.float32)

    def push(self, action):
        return 0.1 * float(action[1, 0])


class Notches(Line):
    """It does not check its action. No whole number earns more than -15."""

    action_space = spaces.Box(0, 5, (1,), np.int64)

    def step(self, action):
        return np.zeros(1, np.float32), -abs(float(action[0]) - 2.5), False, False, {}


class Arrays(Line):
    """Arithmetic on the action makes its reward and its flag arrays too."""

    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def step(self, action):
        self.x = self.x + 0.1 * action
        return self.x.astype(np.float32), -np.abs(self.x), np.abs(self.x) > 5, False, {}


class Pump(Line):
    action_space = spaces.Dict(valve=spaces.Box(-1, 1, (1,)), on=spaces.Discrete(2))

    def push(self, action):
        return 0.1 * float(action["valve"][0]) * action["on"]


class Masked(Line):
    """Its actions are left, far left, and right. Only the middle one is ever forbidden."""

    action_space = spaces.Discrete(3, start=4)

    def info(self):
        return {"action_mask": np.array([1, self.x > 0.5, 1], np.int8)}

    def reset(self, **options):
        return super().reset(**options)[0], self.info()

    def push(self, action):
        return {4: -0.1, 5: -0.3, 6: 0.1}[action]

    def step(self, action):
        assert self.info()["action_mask"][action - 4], "an illegal action"
        return *super().step(action)[:4], self.info()


class OldReset(Line):
    def reset(self):
        return super().reset()[0]


class OldStep(Line):
    def step(self, action):
        return *super().step(action)[:3], {}


def wrapped(inner="MountainCar-v0"):
    return gym.wrappers.FlattenObservation(gym.make(inner))


for kind in (Line, Grid, Notches, Arrays, Pump, Masked, OldReset, OldStep):
    gym.register(f"own/{kind.__name__}-v0", entry_point=kind, max_episode_steps=30)
gym.register("own/Wrapped-v0", entry_point=wrapped)
gym.register("Corridor-v0", entry_point=Corridor)
gym.register("own/Spaces-v0", entry_point=f"{__name__}:Spaces", max_episode_steps=20)
