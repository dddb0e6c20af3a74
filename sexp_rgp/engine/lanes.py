"""A Lisp world stepped in many lanes at once. Compiled by the engine."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine.tape import DRAW, LOOK_UP, Tape, apply
from sexp_rgp.randomness import GOLDEN_GAMMA, Stream, episode_state, fraction_of, mix
from sexp_rgp.worlds.lisp.definition import LIFETIME_EPISODE
from sexp_rgp.worlds.world import RUNNING, TERMINATED

LANES = 128


class Lanes(NamedTuple):
    """As a `Simulator`, it is its first lane."""

    rows: NDArray[np.float64]  # by register and lane
    streams: Stream  # one for each lane
    tables: NDArray[np.float64]
    lifetime_tape: Tape
    reset_tape: Tape
    step_tape: Tape
    # Registers. The first `variables` of them make up a lane's state.
    variables: int
    observations: NDArray[np.int64]
    inputs: NDArray[np.int64]  # the controls, or else the action
    reward: int
    done: int
    failure: int

    def reset(self, seed: int, episode: int) -> None:
        reset_lane(self, 0, seed, episode)

    def observe(self, observation: NDArray[np.float64]) -> None:
        observe_lane(self, 0, observation)

    def step(self, action: int) -> tuple[float, int]:
        self.rows[self.inputs[0], 0] = action
        play(self, self.step_tape, 0, 1)
        return self.rows[self.reward, 0], TERMINATED if self.rows[self.done, 0] else RUNNING

    def state_index(self) -> int:
        return -1

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return total_reward / episodes


def reset_lane(lanes: Lanes, lane: int, seed: int, episode: int) -> None:
    lanes.streams[lane] = episode_state(seed, LIFETIME_EPISODE)
    play(lanes, lanes.lifetime_tape, lane, lane + 1)
    lanes.streams[lane] = episode_state(seed, episode)
    play(lanes, lanes.reset_tape, lane, lane + 1)


def observe_lane(lanes: Lanes, lane: int, observation: NDArray[np.float64]) -> None:
    for index in range(len(observation)):
        observation[index] = lanes.rows[lanes.observations[index], lane]


def play(lanes: Lanes, tape: Tape, first: int, end: int) -> None:
    run_tape(tape, lanes.rows, lanes.streams, lanes.tables, first, end)


def run_tape(
    tape: Tape,
    rows: NDArray[np.float64],
    streams: Stream,
    tables: NDArray[np.float64],
    first: int,
    end: int,
) -> None:
    for place in range(len(tape)):
        opcode, out = tape[place, 0], tape[place, 1]
        a, b, c = tape[place, 2], tape[place, 3], tape[place, 4]
        if opcode == DRAW:
            # A stream moves on only in the lanes that have taken the branch with this draw.
            for lane in range(first, end):
                moved = np.add(streams[lane], GOLDEN_GAMMA)
                streams[lane] = moved if rows[a, lane] else streams[lane]
                rows[out, lane] = fraction_of(mix(moved))  # last, since `out` may be `a`
        elif opcode == LOOK_UP:
            for lane in range(first, end):
                index = rows[a, lane]
                rows[out, lane] = tables[b + int(index)] if 0 <= index < c else math.nan
        else:
            apply(opcode, rows, rows, out, a, b, c, first, end)
