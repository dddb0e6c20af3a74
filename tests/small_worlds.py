"""Worlds of real numbers, for testing the tools that must work in any world."""

import math
from random import Random

from sexp_rgp.ir.interface import Variable
from sexp_rgp.settings import Settings
from sexp_rgp.worlds.world import RUNNING, World


class Drift(World):
    """A point `u` on a line, to be kept near 0. `v` is noise, and `k` counts the steps."""

    name = base = "drift"
    settings = Settings(episodes=2, max_steps=8)
    observations = (
        Variable("u", -4, 4),
        Variable("v", -math.inf, math.inf),
        Variable("k", -9, 9, integer=True),
    )
    actions = ("left", "stay", "right")

    def simulator(self):
        return _DriftSimulator()


class Thrust(Drift):
    """The same, with two continuous controls."""

    actions = ()
    controls = (Variable("push", -2, 2), Variable("spin", 0, math.inf))

    @property
    def action_shape(self):
        return (len(self.controls),)


class _DriftSimulator:
    def reset(self, seed, episode):
        self.random = Random(seed + episode)
        self.u, self.k = self.random.uniform(-1, 1), 0

    def observe(self, observation):
        observation[:] = self.u, self.random.gauss(0, 1), self.k

    def step(self, action):
        push = action[0] if isinstance(action, tuple) else action - 1
        self.u, self.k = min(max(self.u + push / 4, -4), 4), self.k + 1
        return -abs(self.u), RUNNING

    def state_index(self):
        return -1

    def fitness(self, total_reward, steps, episodes):
        return total_reward / episodes
