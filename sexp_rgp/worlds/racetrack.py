"""Burton's racetrack, from Sutton and Barto: a car that turns right by small changes of speed."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.ir.interface import Variable
from sexp_rgp.randomness import Stream, below, new_stream, seed_episode, uniform
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.grids import Grid
from sexp_rgp.worlds.world import RUNNING, TERMINATED, State, World

OFF_TRACK = -1
MAX_CELLS = 250_000  # a cell takes 8 bytes for each velocity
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
COAST = list(ACCELERATIONS).index("coast")

CAR = np.dtype([("cell", np.int64), ("velocity", np.int64)])
# What becomes of a car that leaves a cell at some velocity.
MOVE = np.dtype(
    [("cell", np.int32), ("velocity", np.uint8), ("crashed", np.bool_), ("finished", np.bool_)],
    align=True,
)


class RacetrackSimulator(NamedTuple):
    car: NDArray[Any]  # a single record
    stream: Stream
    places: NDArray[np.int16]  # the (x, y) of each cell
    velocities: NDArray[np.int16]  # the (vx, vy) of each number
    starts: NDArray[np.int64]
    accelerated: NDArray[np.uint8]  # the next velocity, by velocity and action
    moves: NDArray[Any]  # by cell and velocity
    step_cost: float
    crash_cost: float
    restarts: bool  # whether a crash puts the car on a random start
    slip: float = 0.0

    def reset(self, seed: int, episode: int) -> None:
        if self.restarts:
            seed_episode(self.stream, seed, episode)
        car = self.car[0]
        car["cell"], car["velocity"] = self.starts[episode % len(self.starts)], 0

    def observe(self, observation: NDArray[np.float64]) -> None:
        car = self.car[0]
        observation[0] = self.places[car["cell"], 0]
        observation[1] = self.places[car["cell"], 1]
        observation[2] = self.velocities[car["velocity"], 0]
        observation[3] = self.velocities[car["velocity"], 1]

    def step(self, action: int) -> tuple[float, int]:
        car = self.car[0]
        if self.slip > 0.0 and uniform(self.stream) < self.slip:
            action = COAST
        move = self.moves[car["cell"], self.accelerated[car["velocity"], action]]
        car["cell"], car["velocity"] = move["cell"], move["velocity"]
        if self.restarts and move["crashed"]:
            car["cell"] = self.starts[below(self.stream, len(self.starts))]
        cost = self.crash_cost if move["crashed"] else self.step_cost
        return -cost, TERMINATED if move["finished"] else RUNNING

    def state_index(self) -> int:
        return int(self.car[0]["cell"] * len(self.velocities) + self.car[0]["velocity"])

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
    cost_digits: ClassVar[int | None] = 1
    speeds: tuple[int, ...] = (0, 1, 2, 3, 4)  # along each axis, with rest first
    step_cost, crash_cost = 0.1, 10.0
    restarts = False  # whether a crash puts the car on a random start; else it is pushed on

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        if not grid.find("S"):
            raise grid.error("this track has no start; mark the starting line with `S`")
        if not grid.find("F"):
            raise grid.error("this track has no finish; mark the finishing line with `F`")
        self.observations = (
            Variable("x", 0, grid.width - 1, integer=True),
            Variable("y", 0, grid.height - 1, integer=True),
            Variable("vx", min(self.speeds), max(self.speeds), integer=True),
            Variable("vy", min(self.speeds), max(self.speeds), integer=True),
        )
        self.velocities = tuple(product(self.speeds, self.speeds))
        self._layout = layout = _TrackLayout(grid, max(self.speeds))
        self._starts = np.array([layout.numbers[cell] for cell in grid.find("S")], np.int64)
        stops = np.arange(len(layout.places)) if self.restarts else layout.pushed()
        moves = [layout.moves(*each, number, stops) for number, each in enumerate(self.velocities)]
        self._moves = np.stack(moves, axis=1)
        self._accelerated = _accelerated(self.speeds)
        self.state_count = self._moves.size
        # Every step takes the car north or east, so no run can last this long.
        self.defaults = {"episodes": len(self._starts), "max_steps": grid.width + grid.height}

    def simulator(self) -> RacetrackSimulator:
        return RacetrackSimulator(
            car=np.zeros(1, CAR),
            stream=new_stream(),
            places=self._layout.places,
            velocities=np.array(self.velocities, np.int16),
            starts=self._starts,
            accelerated=self._accelerated,
            moves=self._moves,
            step_cost=self.step_cost,
            crash_cost=self.crash_cost,
            restarts=self.restarts,
        )

    @property
    def period(self) -> int:
        return len(self._starts)

    def bumped(self, state: State, reward: float, next_state: State) -> bool:
        return reward == -self.crash_cost  # a car that crashes is pushed on

    def moving_parts(self, simulator: RacetrackSimulator) -> Sequence[object]:
        return [simulator.car, simulator.stream]

    def full_state(self, simulator: RacetrackSimulator) -> dict[str, Any]:
        cell, velocity = simulator.car[0].item()
        state = (*self._layout.places[cell].tolist(), *self.velocities[velocity])
        return {each.name: value for each, value in zip(self.observations, state, strict=True)}

    def set_state(self, simulator: RacetrackSimulator, values: Mapping[str, Any]) -> None:
        x, y, vx, vy = {**self.full_state(simulator), **values}.values()
        self.grid.require(x, y, ".S")
        if (vx, vy) not in self.velocities:
            limits = f"from {min(self.speeds)} to {max(self.speeds)}"
            raise RgpError(f"a car's speeds are whole numbers {limits}")
        simulator.car[0] = divmod(self.number_of((x, y, vx, vy)), len(self.velocities))

    def states(self) -> list[State]:
        return [(*cell, *velocity) for cell in self.grid.find(".S") for velocity in self.velocities]

    def number_of(self, state: State) -> int:
        """The simulator's `state_index` in this state."""
        x, y, vx, vy = map(int, state)
        count = len(self.speeds)  # a negative speed counts from the end
        return int((self._layout.numbers[x, y] * count + vx % count) * count + vy % count)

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
            costs = np.where(moves["crashed"], self.crash_cost, self.step_cost)
            costs += to_go[moves["cell"], moves["velocity"]]
            to_go[cells] = costs[:, self._accelerated].min(axis=2)
        return [self.rounded(cost) for cost in to_go[self._starts, 0].tolist()]

    def successors(self, state: State, action: int) -> set[State]:
        following = self.outcome(state, action)[1]
        return set() if self.is_finish(following) else {following}

    def outcome(self, state: State, action: int) -> tuple[float, State]:
        """What the action costs, and where it leaves the car, before any slip or restart."""
        cell, velocity, crashed, _ = self._move(state, action).item()
        following = (*self._layout.places[cell].tolist(), *self.velocities[velocity])
        return self.crash_cost if crashed else self.step_cost, following

    def crashes(self, state: State, action: int) -> bool:
        return bool(self._move(state, action)["crashed"])

    def _move(self, state: State, action: int) -> Any:
        cell, velocity = divmod(self.number_of(state), len(self.velocities))
        return self._moves[cell, self._accelerated[velocity, action]]

    def is_finish(self, state: State) -> bool:
        return self.grid.rows[int(state[1])][int(state[0])] == "F"


class _TrackLayout:
    """The map as arrays, and the rules of motion for all its cells at once."""

    def __init__(self, grid: Grid, top_speed: int) -> None:
        self.grid, cells = grid, grid.find(".SF")
        if len(cells) > MAX_CELLS:
            raise grid.error(f"this track has {len(cells):,} cells; the limit is {MAX_CELLS:,}")
        self.places = np.array(cells, np.int16)
        self.x, self.y = self.places.T
        # The margin holds everywhere past an edge that a car can aim for: negative places wrap.
        self.numbers = np.full((grid.width + top_speed, grid.height + top_speed), OFF_TRACK)
        self.numbers[self.x, self.y] = np.arange(len(cells))
        self.is_finish = np.array([grid.rows[y][x] == "F" for x, y in cells])

    def pushed(self) -> NDArray[np.int64]:
        """Where a car that has stopped in each cell is pushed to."""
        north, east = self.numbers[self.x, self.y + 1], self.numbers[self.x + 1, self.y]
        pushed = np.where(self.is_finish, np.arange(len(self.places)), north)
        pushed = np.where(pushed == OFF_TRACK, east, pushed)
        if (pushed == OFF_TRACK).any():
            x, y = self.places[np.argmax(pushed == OFF_TRACK)].tolist()
            raise self.grid.error(
                f"a dead end: a car stopped at ({x}, {y}) can be pushed neither north nor east;"
                " every cell but the finish needs track on one of those sides",
                (x, y),
            )
        return pushed

    def moves(self, vx: int, vy: int, velocity: int, stops: NDArray[np.int64]) -> NDArray[Any]:
        """Where a car at this velocity gets to from each cell. `stops` is for one that stops."""
        speed = max(abs(vx), abs(vy))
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
        moves["cell"] = np.where(stopped, stops, reached)
        moves["velocity"] = np.where(stopped, 0, velocity)
        moves["crashed"], moves["finished"] = crashed, self.is_finish[moves["cell"]]
        return moves


def _accelerated(speeds: Sequence[int]) -> NDArray[np.uint8]:
    sums = np.array([*product(speeds, speeds)])[:, np.newaxis] + [*ACCELERATIONS.values()]
    vx, vy = np.moveaxis(sums.clip(min(speeds), max(speeds)) % len(speeds), -1, 0)
    return np.array(vx * len(speeds) + vy, np.uint8)
