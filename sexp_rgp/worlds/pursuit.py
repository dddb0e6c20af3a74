"""A fast pursuer that turns slowly, and a slow prey that dodges, on an open plane.

This is Isaacs's (1965) homicidal chauffeur. Steering straight at the prey is not enough: it
sidesteps into the pursuer's turning circle, and the pursuer must draw off and come again.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.randomness import Stream, new_stream, seed_episode
from sexp_rgp.worlds.control import draw, single, within
from sexp_rgp.worlds.world import RUNNING, TERMINATED, World

# The pursuer's speed is the unit of length.
PREY_SPEED, REACH, DODGING_DISTANCE = 0.4, 1.0, 5.0
NEAREST_START, FARTHEST_START = 4.0, 16.0
TURN = math.radians(15)
COS_TURN, SIN_TURN = math.cos(TURN), math.sin(TURN)
TURNING_RADIUS = 1 / TURN


def dodged(ahead: float, left: float) -> tuple[float, float]:
    """The prey runs for the centre of the nearer turning circle, where it cannot be reached."""
    across = math.copysign(TURNING_RADIUS, left) - left
    share = PREY_SPEED / max(math.sqrt(ahead * ahead + across * across), PREY_SPEED)
    return ahead - share * ahead, left + share * across


def turned(ahead: float, left: float, action: int) -> tuple[float, float]:
    """Where a point lies for the pursuer once it has steered."""
    cos, sin = 1.0 if action == 1 else COS_TURN, (1 - action) * SIN_TURN
    return cos * ahead + sin * left, cos * left - sin * ahead


class PursuitSimulator(NamedTuple):
    state: NDArray[np.float64]  # as the observations
    stream: Stream

    def reset(self, seed: int, episode: int) -> None:
        seed_episode(self.stream, seed, episode)
        distance = draw(self.stream, NEAREST_START, FARTHEST_START)
        bearing = draw(self.stream, -math.pi, math.pi)
        self.state[0], self.state[1] = distance * math.cos(bearing), distance * math.sin(bearing)
        self.state[2] = distance

    def observe(self, observation: NDArray[np.float64]) -> None:
        for index in range(3):
            observation[index] = single(self.state[index])

    def step(self, action: int) -> tuple[float, int]:
        ahead, left, distance = self.state[0], self.state[1], self.state[2]
        if distance < DODGING_DISTANCE:
            ahead, left = dodged(ahead, left)
        else:
            stretch = 1.0 + PREY_SPEED / distance
            ahead, left = ahead * stretch, left * stretch
        ahead, left = turned(ahead, left, action)
        ahead -= 1.0
        distance = math.sqrt(ahead * ahead + left * left)
        self.state[0], self.state[1], self.state[2] = ahead, left, distance
        return -1.0, TERMINATED if distance <= REACH else RUNNING

    def state_index(self) -> int:
        return -1

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return total_reward / episodes


class Pursuit(World):
    engine_simulator = PursuitSimulator
    drawing = "pursuit"
    actions = ("turn-left", "go-straight", "turn-right")

    def __init__(self) -> None:
        self.defaults = {"max_steps": 200}
        self.observations = (
            within("ahead", -math.inf, math.inf),
            within("left", -math.inf, math.inf),
            within("distance", 0, math.inf),
        )

    def simulator(self) -> PursuitSimulator:
        return PursuitSimulator(np.zeros(3), new_stream())
