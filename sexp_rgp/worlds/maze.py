"""Downing's mazes (sections 4.1 and 4.4): walls, subgoals, doors, and a penalty for loops."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.ir.interface import Variable
from sexp_rgp.randomness import Stream, below, new_stream, seed_episode, uniform
from sexp_rgp.worlds.grids import Grid, reached
from sexp_rgp.worlds.world import RUNNING, TERMINATED, State, World

FLOOR, BLOCKED, GOAL, SUBGOAL = range(4)
PENALTY, GOAL_REWARD, SUBGOAL_REWARD = -1, 10, 2
# A row for each kind of cell, and a column for each of: new to this episode, left long enough ago,
# and closing a loop. A table costs less than branches, which a learner makes random.
REWARDS = np.array(
    [
        (0, 0, PENALTY),
        (PENALTY, PENALTY, PENALTY),
        (GOAL_REWARD, GOAL_REWARD, GOAL_REWARD + PENALTY),
        (SUBGOAL_REWARD, 0, PENALTY),
    ],
    np.float64,
)
MOVES = {"move-east": (1, 0), "move-west": (-1, 0), "move-north": (0, 1), "move-south": (0, -1)}
OFFSETS = tuple(MOVES.values())

CELL = np.dtype(
    [
        ("kind", np.int32),
        ("x", np.int16),
        ("y", np.int16),
        ("occupied_at", np.int64),
        ("neighbours", np.int32, len(MOVES)),
    ],
    align=True,
)
WALKER = np.dtype([("cell", np.int64), ("clock", np.int64), ("episode_began", np.int64)])


class MazeSimulator(NamedTuple):
    cells: NDArray[Any]  # row by row, then one more that stands for everything past the edge
    walker: NDArray[Any]  # a single record
    doors: NDArray[np.int64]
    starts: NDArray[np.int64]
    stream: Stream
    min_loop: int
    p_o: float
    t_u: int

    def reset(self, seed: int, episode: int) -> None:
        start = 0
        if len(self.starts) > 1 or len(self.doors) > 0:
            seed_episode(self.stream, seed, episode)
            start = below(self.stream, len(self.starts))
            self.set_doors()
        self.place(self.starts[start])

    def place(self, cell: int) -> None:
        walker = self.walker[0]
        # The clock jumps, so that earlier episodes are forgotten without clearing every cell.
        walker["clock"] += self.min_loop + 1
        walker["episode_began"] = walker["clock"]
        walker["cell"] = cell

    def set_doors(self) -> None:
        for door in self.doors:
            self.cells[door]["kind"] = FLOOR if uniform(self.stream) < self.p_o else BLOCKED

    def observe(self, observation: NDArray[np.float64]) -> None:
        cell = self.cells[self.walker[0]["cell"]]
        observation[0] = cell["x"]
        observation[1] = cell["y"]

    def step(self, action: int) -> tuple[float, int]:
        walker = self.walker[0]
        clock = walker["clock"] + 1
        here = walker["cell"]
        # Noted on leaving. On arrival, later reads would wait to learn where the walker had got to.
        self.cells[here]["occupied_at"] = walker["clock"]
        there = self.cells[here]["neighbours"][action]
        kind, occupied_at = self.cells[there]["kind"], self.cells[there]["occupied_at"]
        is_known = occupied_at >= walker["episode_began"]
        closes_loop = occupied_at > clock - self.min_loop
        reward = REWARDS[kind, int(is_known) + int(closes_loop)]
        here += (there - here) * (kind != BLOCKED)
        walker["cell"], walker["clock"] = here, clock
        if len(self.doors) > 0 and (clock - walker["episode_began"]) % self.t_u == 0:
            self.set_doors()
        return float(reward), TERMINATED if kind == GOAL else RUNNING

    def state_index(self) -> int:
        return int(self.walker[0]["cell"])

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return math.exp(total_reward / steps)


class Maze(World):
    engine_simulator = MazeSimulator
    is_finite = states_are_cells = True
    fitness_is_return = False
    cycle_recipe = drawing = "maze"
    grid: Grid
    actions = tuple(MOVES)
    monitored: ClassVar = {"mve": 0, "mvw": 1, "mvn": 2, "mvs": 3}

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.observations = (
            Variable("x", 0, grid.width - 1, integer=True),
            Variable("y", 0, grid.height - 1, integer=True),
        )
        self.state_count = grid.width * grid.height
        walls = sum(row.count("#") for row in grid.rows)
        self.defaults = {"max_steps": max(50, self.state_count - walls)}
        self._cells = self._lay_out()
        starts = grid.find("S")
        if not starts:
            raise grid.error("this maze has no start; mark one cell `S`")
        if len(starts) > 1:
            raise grid.error("this is a second start; a maze has one `S`", starts[1])
        if not grid.find("G"):
            raise grid.error("this maze has no goal; mark a cell `G`")
        self._connected = self._connected_to_goal()
        if not self._connected[self._index(starts[0])]:
            message = "the goal is unreachable: walls cut it off from the start"
            raise grid.error(message, grid.find("G")[0])

    @property
    def period(self) -> int:
        doors_move = len(self._doors) > 0 and 0 < self.settings.p_o < 1
        return int(len(self._start_cells) == 1 and not doors_move)

    def moving_parts(self, simulator: MazeSimulator) -> Sequence[object]:
        doors = [simulator.cells["kind"]] if len(self._doors) else []
        return simulator.cells["occupied_at"], *doors, simulator.walker, simulator.stream

    def full_state(self, simulator: MazeSimulator) -> dict[str, Any]:
        y, x = divmod(simulator.state_index(), self.grid.width)
        return {each.name: value for each, value in zip(self.observations, (x, y), strict=True)}

    def set_state(self, simulator: MazeSimulator, values: Mapping[str, Any]) -> None:
        x, y = {**self.full_state(simulator), **values}.values()
        self.grid.require(x, y, ".S*D")
        simulator.walker[0]["cell"] = self._index((x, y))

    def shut_doors(self, simulator: MazeSimulator) -> list[tuple[int, int]]:
        doors = simulator.cells[simulator.doors]
        return list(doors[doors["kind"] == BLOCKED][["x", "y"]].tolist())

    def states(self) -> list[State]:
        return list(self.grid.find(".S*D"))

    def starts(self) -> list[State]:
        cells = self.grid.find(".S" if self.settings.random_start else "S")
        return [cell for cell in cells if self._connected[self._index(cell)]]

    def successors(self, state: State, action: int) -> set[State]:
        grid, (east, north) = self.grid, OFFSETS[action]
        here = int(state[0]), int(state[1])
        there = x, y = here[0] + east, here[1] + north
        is_inside = 0 <= y < len(grid.rows) and 0 <= x < len(grid.rows[0])
        if not is_inside or (grid.thin_walls and grid.has_wall_between(here, there)):
            return {here}
        if (cell := grid.rows[y][x]) == "D":
            p_o = self.settings.p_o
            return {there if is_open else here for is_open in (p_o > 0, p_o == 1)}
        return set() if cell == "G" else {here if cell == "#" else there}

    @cached_property
    def _doors(self) -> NDArray[np.int64]:
        return np.array([self._index(cell) for cell in self.grid.find("D")], np.int64)

    @cached_property
    def _start_cells(self) -> NDArray[np.int64]:
        return np.array([self._index(cell) for cell in self.starts()], np.int64)

    def simulator(self) -> MazeSimulator:
        return MazeSimulator(
            cells=self._cells.copy(),
            walker=np.zeros(1, WALKER),
            doors=self._doors,
            starts=self._start_cells,
            stream=new_stream(),
            min_loop=self.settings.min_loop,
            p_o=self.settings.p_o,
            t_u=self.settings.t_u,
        )

    def _index(self, cell: State) -> int:
        return int(cell[1] * self.grid.width + cell[0])

    def _lay_out(self) -> NDArray[Any]:
        width, height, outside = self.grid.width, self.grid.height, self.state_count
        characters = np.frombuffer(("".join(self.grid.rows) + "#").encode(), np.uint8)
        cells = np.zeros(outside + 1, CELL)
        for character, kind in ("#", BLOCKED), ("G", GOAL), ("*", SUBGOAL):
            cells["kind"][characters == ord(character)] = kind
        cells["y"], cells["x"] = np.divmod(np.arange(outside + 1), width)
        for action, (east, north) in enumerate(MOVES.values()):
            xs, ys = cells["x"].astype(int) + east, cells["y"].astype(int) + north
            inside = (xs >= 0) & (xs < width) & (ys >= 0) & (ys < height)
            cells["neighbours"][:, action] = np.where(inside, ys * width + xs, outside)
        for pair in self.grid.thin_walls:
            for (x, y), (to_x, to_y) in pair, pair[::-1]:
                cells["neighbours"][y * width + x, OFFSETS.index((to_x - x, to_y - y))] = outside
        return cells

    def _connected_to_goal(self) -> NDArray[np.bool_]:
        neighbours, is_blocked = self._cells["neighbours"], self._cells["kind"] == BLOCKED
        onward = np.where(is_blocked[:, np.newaxis], self.state_count, neighbours)
        goals = map(self._index, self.grid.find("G"))
        return np.asarray(reached(onward, goals) & ~is_blocked)
