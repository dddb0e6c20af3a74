"""Burton's racetrack, from Sutton and Barto: a car that turns right by small changes of speed."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.ir.interface import Variable
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.grids import Grid, read_grid
from sexp_rgp.worlds.world import RUNNING, TERMINATED, State, World

LEGEND = {"#": "off track", ".": "track", "S": "start", "F": "finish"}
OFF_TRACK = -1
STEP_COST, CRASH_COST = 0.1, 10.0
TOP_SPEED = 4
# Each (vx, vy), by number. The first is rest.
VELOCITIES = tuple(product(range(TOP_SPEED + 1), range(TOP_SPEED + 1)))
VELOCITY_COUNT = len(VELOCITIES)
# What each action adds to (vx, vy), in Burton's order.
ACCELERATIONS = {
    "brake": (-1, -1),
    "brake-east": (-1, 0),
    "steer-north": (-1, 1),
    "brake-north": (0, -1),
    "coast": (0, 0),
    "speed-north": (0, 1),
    "steer-east": (1, -1),
    "speed-east": (1, 0),
    "speed-up": (1, 1),
}

CAR = np.dtype([("cell", np.int64), ("velocity", np.int64)])
# What becomes of a car that leaves a cell at some velocity.
MOVE = np.dtype(
    [("cell", np.int32), ("velocity", np.uint8), ("crashed", np.bool_), ("finished", np.bool_)],
    align=True,
)


class RacetrackSimulator(NamedTuple):
    car: NDArray[Any]  # a single record, and the only part that changes
    places: NDArray[np.int16]  # the (x, y) of each cell
    starts: NDArray[np.int64]
    accelerated: NDArray[np.uint8]  # the next velocity, by velocity and action
    moves: NDArray[Any]  # by cell and velocity

    def reset(self, seed: int, episode: int) -> None:
        car = self.car[0]
        car["cell"], car["velocity"] = self.starts[episode % len(self.starts)], 0

    def observe(self, observation: NDArray[np.float64]) -> None:
        car = self.car[0]
        observation[0] = self.places[car["cell"], 0]
        observation[1] = self.places[car["cell"], 1]
        observation[2] = car["velocity"] // (TOP_SPEED + 1)
        observation[3] = car["velocity"] % (TOP_SPEED + 1)

    def step(self, action: int) -> tuple[float, int]:
        car = self.car[0]
        move = self.moves[car["cell"], self.accelerated[car["velocity"], action]]
        car["cell"], car["velocity"] = move["cell"], move["velocity"]
        cost = CRASH_COST if move["crashed"] else STEP_COST
        return -cost, TERMINATED if move["finished"] else RUNNING

    def state_index(self) -> int:
        return int(self.car[0]["cell"] * VELOCITY_COUNT + self.car[0]["velocity"])

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        # Rounded to whole tenths, so that equal costs tie in whatever order they were summed.
        return float(np.rint(total_reward * 10)) / 10 / episodes


class Racetrack(World):
    """Cells are numbered in reading order, leaving out those off the track."""

    engine_simulator = RacetrackSimulator
    is_finite = True
    cycle_recipe = drawing = "track"
    grid: Grid
    actions = tuple(ACCELERATIONS)
    cost_digits = 1

    def __init__(self, source: Source) -> None:
        self.grid = grid = read_grid(source, LEGEND)
        if not grid.find("S"):
            raise grid.error("this track has no start; mark the starting line with `S`")
        if not grid.find("F"):
            raise grid.error("this track has no finish; mark the finishing line with `F`")
        self.observations = (
            Variable("x", 0, grid.width - 1, integer=True),
            Variable("y", 0, grid.height - 1, integer=True),
            Variable("vx", 0, TOP_SPEED, integer=True),
            Variable("vy", 0, TOP_SPEED, integer=True),
        )
        self._layout = layout = _TrackLayout(grid)
        self._starts = np.array([layout.numbers[cell] for cell in grid.find("S")], np.int64)
        self._moves = np.stack([layout.moves(*velocity) for velocity in VELOCITIES], axis=1)
        self._accelerated = _accelerated()
        self.state_count = self._moves.size
        # Every step takes the car north or east, so no run can last this long.
        self.defaults = {"episodes": len(self._starts), "max_steps": grid.width + grid.height}

    def simulator(self) -> RacetrackSimulator:
        return RacetrackSimulator(
            np.zeros(1, CAR), self._layout.places, self._starts, self._accelerated, self._moves
        )

    @property
    def period(self) -> int:
        return len(self._starts)

    def bumped(self, state: State, reward: float, next_state: State) -> bool:
        return reward == -CRASH_COST  # a car that crashes is pushed on

    def moving_parts(self, simulator: RacetrackSimulator) -> Sequence[object]:
        return [simulator.car]

    def full_state(self, simulator: RacetrackSimulator) -> dict[str, Any]:
        cell, velocity = simulator.car[0].item()
        state = (*self._layout.places[cell].tolist(), *VELOCITIES[velocity])
        return {each.name: value for each, value in zip(self.observations, state, strict=True)}

    def set_state(self, simulator: RacetrackSimulator, values: Mapping[str, Any]) -> None:
        x, y, vx, vy = {**self.full_state(simulator), **values}.values()
        self.grid.require(x, y, ".S")
        if (vx, vy) not in VELOCITIES:
            raise RgpError(f"a car's speeds are whole numbers from 0 to {TOP_SPEED}")
        simulator.car[0] = self._layout.numbers[x, y], VELOCITIES.index((vx, vy))

    def states(self) -> list[State]:
        return [(*cell, *velocity) for cell in self.grid.find(".S") for velocity in VELOCITIES]

    def starts(self) -> list[State]:
        return [(*cell, 0, 0) for cell in self.grid.find("S")]

    def least_costs(self) -> list[float]:
        """The least possible cost of a run from each start, by dynamic programming.

        Every step takes the car north or east, so one sweep from the far corner is exact.
        """
        diagonals = self._layout.x + self._layout.y
        to_go = np.zeros(self._moves.shape)
        for diagonal in np.unique(diagonals)[::-1]:
            cells = np.flatnonzero((diagonals == diagonal) & ~self._layout.is_finish)
            moves = self._moves[cells]
            costs = np.where(moves["crashed"], CRASH_COST, STEP_COST)
            costs += to_go[moves["cell"], moves["velocity"]]
            to_go[cells] = costs[:, self._accelerated].min(axis=2)
        return [self.rounded(cost) for cost in to_go[self._starts, 0].tolist()]

    def successors(self, state: State, action: int) -> set[State]:
        following = self.outcome(state, action)[1]
        return set() if self.is_finish(following) else {following}

    def outcome(self, state: State, action: int) -> tuple[float, State]:
        """What the action costs, and where it leaves the car."""
        x, y, vx, vy = map(int, state)
        velocity = self._accelerated[VELOCITIES.index((vx, vy)), action]
        cell, velocity, crashed, _ = self._moves[self._layout.numbers[x, y], velocity].item()
        following = (*self._layout.places[cell].tolist(), *VELOCITIES[velocity])
        return CRASH_COST if crashed else STEP_COST, following

    def is_finish(self, state: State) -> bool:
        return self.grid.rows[int(state[1])][int(state[0])] == "F"


class _TrackLayout:
    """The map as arrays, and the rules of motion for all its cells at once."""

    def __init__(self, grid: Grid) -> None:
        cells = grid.find(".SF")
        self.places = np.array(cells, np.int16)
        self.x, self.y = self.places.T
        # The margin holds everywhere past the edge that a car can aim for.
        self.numbers = np.full((grid.width + TOP_SPEED, grid.height + TOP_SPEED), OFF_TRACK)
        self.numbers[self.x, self.y] = np.arange(len(cells))
        self.is_finish = np.array([grid.rows[y][x] == "F" for x, y in cells])
        north, east = self.numbers[self.x, self.y + 1], self.numbers[self.x + 1, self.y]
        self.pushed = np.where(self.is_finish, np.arange(len(cells)), north)
        self.pushed = np.where(self.pushed == OFF_TRACK, east, self.pushed)
        if (self.pushed == OFF_TRACK).any():
            x, y = cells[int(np.argmax(self.pushed == OFF_TRACK))]
            raise grid.error(
                f"a dead end: a car stopped at ({x}, {y}) can be pushed neither north nor east;"
                " every cell but the finish needs track on one of those sides",
                (x, y),
            )

    def moves(self, vx: int, vy: int) -> NDArray[Any]:
        """Where a car at this velocity gets to from each cell."""
        speed = max(vx, vy)
        reached = np.arange(len(self.places))
        crashed = np.zeros(len(self.places), np.bool_)
        for i in range(1, speed + 1):
            east, north = (2 * i * vx + speed) // (2 * speed), (2 * i * vy + speed) // (2 * speed)
            passed = self.numbers[self.x + east, self.y + north]
            driving = ~crashed & ~self.is_finish[reached]
            crashed |= driving & (passed == OFF_TRACK)
            reached = np.where(driving & ~crashed, passed, reached)
        stopped = crashed | (speed == 0)
        moves = np.zeros(len(self.places), MOVE)
        moves["cell"] = np.where(stopped, self.pushed, reached)
        moves["velocity"] = np.where(stopped, 0, VELOCITIES.index((vx, vy)))
        moves["crashed"], moves["finished"] = crashed, self.is_finish[moves["cell"]]
        return moves


def _accelerated() -> NDArray[np.uint8]:
    sums = np.array(VELOCITIES)[:, np.newaxis] + np.array(list(ACCELERATIONS.values()))
    vx, vy = np.moveaxis(sums.clip(0, TOP_SPEED), -1, 0)
    return np.array(vx * (TOP_SPEED + 1) + vy, np.uint8)
