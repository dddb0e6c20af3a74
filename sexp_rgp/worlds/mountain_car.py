"""A weak car that must rock out of a valley (Moore, 1990), with the numbers of MountainCar-v0."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.randomness import Stream, new_stream, seed_episode
from sexp_rgp.worlds.control import clipped, draw, single, within
from sexp_rgp.worlds.world import RUNNING, TERMINATED, World

LEFT_END, FLAG, RIGHT_END = -1.2, 0.5, 0.6
FORCE, GRAVITY, MAX_SPEED = 0.001, 0.0025, 0.07


class MountainCarSimulator(NamedTuple):
    state: NDArray[np.float64]  # as the observations
    stream: Stream

    def reset(self, seed: int, episode: int) -> None:
        seed_episode(self.stream, seed, episode)
        self.state[0], self.state[1] = draw(self.stream, -0.6, -0.4), 0.0

    def observe(self, observation: NDArray[np.float64]) -> None:
        observation[0], observation[1] = single(self.state[0]), single(self.state[1])

    def step(self, action: int) -> tuple[float, int]:
        position, velocity = self.state[0], self.state[1]
        velocity += (action - 1) * FORCE - GRAVITY * math.cos(3.0 * position)
        velocity = clipped(velocity, -MAX_SPEED, MAX_SPEED)
        position = clipped(position + velocity, LEFT_END, RIGHT_END)
        if position == LEFT_END and velocity < 0.0:
            velocity = 0.0
        self.state[0], self.state[1] = position, velocity
        return -1.0, TERMINATED if position >= FLAG and velocity >= 0.0 else RUNNING

    def state_index(self) -> int:
        return -1

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return total_reward / episodes


class MountainCar(World):
    engine_simulator = MountainCarSimulator
    mirrors = "MountainCar-v0"
    cycle_recipe = "grid"
    drawing = "mountain-car"
    actions = ("push-left", "coast", "push-right")

    def __init__(self) -> None:
        self.defaults = {"max_steps": 200}
        self.observations = (
            within("pos", LEFT_END, RIGHT_END),
            within("vel", -MAX_SPEED, MAX_SPEED),
        )

    def simulator(self) -> MountainCarSimulator:
        return MountainCarSimulator(np.zeros(2), new_stream())
