"""Small environments of whole numbers, written as users write them."""

import random

import gymnasium
import numpy as np
from gymnasium import spaces


class Seeded(gymnasium.Env):
    def reset(self, *, seed=None, options=None):
        self.chance, self.time = random.Random(seed), 0
        self.begin()
        return self.observation(), self.info()

    def step(self, action):
        self.time += 1
        reward, terminated = self.act(action)
        return self.observation(), reward, terminated, False, self.info()

    def info(self):
        return {}


class Shop(Seeded):
    """It has a clock of its own, and forbids an order that the shelf has no room for."""

    def __init__(self, shelf=6, days=20):
        self.shelf, self.days = shelf, days
        self.observation_space = self.action_space = spaces.Discrete(shelf + 1)

    def begin(self):
        self.stock = 0

    def observation(self):
        return self.stock

    def info(self):
        return {"action_mask": np.arange(self.shelf + 1) <= self.shelf - self.stock}

    def act(self, order):
        assert self.stock + order <= self.shelf
        sold = min(self.stock + order, self.chance.randrange(self.shelf // 2 + 1))
        self.stock += order - sold
        return 3 * sold - order - 2 * (order > 0) - 0.2 * self.stock, self.time == self.days


class Deadline(Seeded):
    """Each of five hops is slow and safe, or quick with a risk. Only the arrival pays."""

    observation_space, action_space = spaces.Box(0, 5, (1,), np.int64), spaces.Discrete(2)

    def begin(self):
        self.place = 0

    def observation(self):
        return np.array([self.place])

    def act(self, hurries):
        if hurries and self.chance.random() < 0.25:
            return 0.0, True
        self.place += hurries or self.chance.random() < 0.25
        return float(self.place == 5), self.place == 5


class Door(Seeded):
    """The door at the east end pays only if the key, which is not observed, came from the west."""

    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(3)

    def begin(self):
        self.place, self.has_key = 1, False

    def observation(self):
        return self.place

    def act(self, action):
        self.place = min(max(self.place + (-1, 1, 2)[action], 0), 4)
        self.has_key |= self.place == 0
        return (10.0 * self.has_key, True) if self.place == 4 else (-0.1, False)
