"""A two-link arm driven at its elbow (Sutton, 1996), with the numbers of Acrobot-v1.

Each link has length 1, mass 1 and moment of inertia 1, and its centre of mass halfway along.
Angle 1 is the upper link's, from straight down. Angle 2 is the lower link's, from the upper.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.randomness import Stream, new_stream, seed_episode
from sexp_rgp.worlds.control import clipped, draw, single, within
from sexp_rgp.worlds.world import RUNNING, TERMINATED, World

GRAVITY, SECONDS = 9.8, 0.2
MAX_SPIN_1, MAX_SPIN_2 = 4 * math.pi, 9 * math.pi
GOAL_HEIGHT = 1.0

Pose = tuple[float, float, float, float]  # the cosine and sine of angle 1, then of angle 2
Motion = tuple[float, float, float, float]  # the two angles and the two spins, or their rates


def pose_of(motion: Motion) -> Pose:
    return math.cos(motion[0]), math.sin(motion[0]), math.cos(motion[1]), math.sin(motion[1])


def rates(motion: Motion, pose: Pose, torque: float) -> Motion:
    """Lagrange's equations, M a = f, solved by Cramer's rule."""
    cos_1, sin_1, cos_2, sin_2 = pose
    spin_1, spin_2 = motion[2], motion[3]
    upper, coupling, lower = 3.5 + cos_2, 1.25 + 0.5 * cos_2, 1.25
    sag = 0.5 * GRAVITY * (sin_1 * cos_2 + cos_1 * sin_2)
    on_shoulder = sin_2 * spin_2 * (spin_1 + 0.5 * spin_2) - 1.5 * GRAVITY * sin_1 - sag
    on_elbow = torque - 0.5 * sin_2 * spin_1 * spin_1 - sag
    scale = 1.0 / (upper * lower - coupling * coupling)
    return (
        spin_1,
        spin_2,
        (lower * on_shoulder - coupling * on_elbow) * scale,
        (upper * on_elbow - coupling * on_shoulder) * scale,
    )


def advanced(motion: Motion, rate: Motion, seconds: float) -> Motion:
    return (
        motion[0] + seconds * rate[0],
        motion[1] + seconds * rate[1],
        motion[2] + seconds * rate[2],
        motion[3] + seconds * rate[3],
    )


def runge_kutta(start: Motion, pose: Pose, torque: float) -> Motion:
    first = rates(start, pose, torque)
    trial = advanced(start, first, SECONDS / 2)
    second = rates(trial, pose_of(trial), torque)
    trial = advanced(start, second, SECONDS / 2)
    third = rates(trial, pose_of(trial), torque)
    trial = advanced(start, third, SECONDS)
    fourth = rates(trial, pose_of(trial), torque)
    end = advanced(advanced(start, first, SECONDS / 6), second, SECONDS / 3)
    return advanced(advanced(end, third, SECONDS / 3), fourth, SECONDS / 6)


def settle(state: NDArray[np.float64], motion: Motion) -> None:
    """Store a motion with its pose, which serves the observation, the goal and the next step."""
    state[0], state[1], state[2], state[3] = pose_of(motion)
    state[4] = clipped(motion[2], -MAX_SPIN_1, MAX_SPIN_1)
    state[5] = clipped(motion[3], -MAX_SPIN_2, MAX_SPIN_2)
    state[6], state[7] = motion[0], motion[1]


def jiggle(stream: Stream) -> float:
    return single(draw(stream, -0.1, 0.1))


class AcrobotSimulator(NamedTuple):
    state: NDArray[np.float64]  # as the observations, then the two angles
    stream: Stream

    def reset(self, seed: int, episode: int) -> None:
        stream = self.stream
        seed_episode(stream, seed, episode)
        settle(self.state, (jiggle(stream), jiggle(stream), jiggle(stream), jiggle(stream)))

    def observe(self, observation: NDArray[np.float64]) -> None:
        for index in range(6):
            observation[index] = single(self.state[index])

    def step(self, action: int) -> tuple[float, int]:
        state = self.state
        pose = state[0], state[1], state[2], state[3]
        settle(state, runge_kutta((state[6], state[7], state[4], state[5]), pose, action - 1.0))
        if state[1] * state[3] - state[0] * (1.0 + state[2]) > GOAL_HEIGHT:
            return 0.0, TERMINATED
        return -1.0, RUNNING

    def state_index(self) -> int:
        return -1

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return total_reward / episodes


class Acrobot(World):
    engine_simulator = AcrobotSimulator
    mirrors = "Acrobot-v1"
    drawing = "acrobot"
    actions = ("torque-minus", "coast", "torque-plus")

    def __init__(self) -> None:
        self.defaults = {"max_steps": 500}
        self.observations = (
            *(within(name, -1, 1) for name in ("cos-1", "sin-1", "cos-2", "sin-2")),
            within("spin-1", -MAX_SPIN_1, MAX_SPIN_1),
            within("spin-2", -MAX_SPIN_2, MAX_SPIN_2),
        )

    def simulator(self) -> AcrobotSimulator:
        return AcrobotSimulator(np.zeros(8), new_stream())
