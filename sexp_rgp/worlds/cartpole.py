"""Broom balancing (Barto, Sutton and Anderson, 1983), with the numbers of CartPole-v1."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.randomness import Stream, new_stream, seed_episode
from sexp_rgp.worlds.control import draw, single, within
from sexp_rgp.worlds.world import RUNNING, TERMINATED, World

GRAVITY, FORCE, SECONDS = 9.8, 10.0, 0.02
MASS, POLE_MASS, HALF_POLE = 1.1, 0.1, 0.5
POLE_SHARE = POLE_MASS / MASS
MAX_POSITION, MAX_ANGLE = 2.4, math.radians(12)


class CartPoleSimulator(NamedTuple):
    state: NDArray[np.float64]  # as the observations
    stream: Stream

    def reset(self, seed: int, episode: int) -> None:
        seed_episode(self.stream, seed, episode)
        for index in range(4):
            self.state[index] = draw(self.stream, -0.05, 0.05)

    def observe(self, observation: NDArray[np.float64]) -> None:
        for index in range(4):
            observation[index] = single(self.state[index])

    def step(self, action: int) -> tuple[float, int]:
        state = self.state
        position, velocity, angle, spin = state[0], state[1], state[2], state[3]
        sin = math.sin(angle)
        cos = math.sqrt(1.0 - sin * sin)  # the pole is never below the horizontal
        thrust = (2 * action - 1) * (FORCE / MASS) + POLE_SHARE * HALF_POLE * spin * spin * sin
        # The reciprocal does not wait for the action, so the processor can work it out early.
        give = 1.0 / (HALF_POLE * (4.0 / 3.0 - POLE_SHARE * cos * cos))
        tipping = (GRAVITY * sin - cos * thrust) * give
        state[0] = position = position + SECONDS * velocity
        state[1] = velocity + SECONDS * (thrust - POLE_SHARE * HALF_POLE * cos * tipping)
        state[2] = angle = angle + SECONDS * spin
        state[3] = spin + SECONDS * tipping
        fell = (abs(position) > MAX_POSITION) | (abs(angle) > MAX_ANGLE)
        return 1.0, TERMINATED if fell else RUNNING

    def state_index(self) -> int:
        return -1

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return total_reward / episodes


class CartPole(World):
    engine_simulator = CartPoleSimulator
    mirrors = "CartPole-v1"
    drawing = "cartpole"
    actions = ("push-left", "push-right")

    def __init__(self) -> None:
        self.defaults = {"max_steps": 500}
        self.observations = (
            within("pos", -2 * MAX_POSITION, 2 * MAX_POSITION),
            within("vel", -math.inf, math.inf),
            within("angle", -2 * MAX_ANGLE, 2 * MAX_ANGLE),
            within("spin", -math.inf, math.inf),
        )

    def simulator(self) -> CartPoleSimulator:
        return CartPoleSimulator(np.zeros(4), new_stream())
