"""The least cost that any table can have. It is for reports: no method looks at it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import cast

from sexp_rgp.worlds.benchmark_track import BenchmarkTrack
from sexp_rgp.worlds.grids import Cell
from sexp_rgp.worlds.maze import GOAL_REWARD, MOVES, PENALTY, SUBGOAL_REWARD, Maze
from sexp_rgp.worlds.racetrack import Racetrack
from sexp_rgp.worlds.world import World

GOAL = (-1, -1)  # all the goals as one
BUDGET = 500_000  # cells looked at: a second or two


def optimal_cost(world: World) -> float | None:
    """None where it is not known."""
    if world.has_expected_cost:
        return cast(BenchmarkTrack, world).least_cost()
    if world.cycle_recipe == "track":
        return world.rounded(sum(cast(Racetrack, world).least_costs()))
    return _RouteSearch(cast(Maze, world)).least_cost() if world.cycle_recipe == "maze" else None


class _RouteSearch:
    """Branch and bound over the paths that never cross themselves.

    A table has one move for a cell, so it follows such a path until it reaches the goal, runs
    out of steps, or repeats itself for ever. Rewards depend on the path so far, which rules
    out dynamic programming over cells. With many subgoals the problem is NP-hard.
    """

    def __init__(self, maze: Maze) -> None:
        self.settings, grid = maze.settings, maze.grid
        cells = {cell: cell for cell in grid.find(".S*")} | dict.fromkeys(grid.find("G"), GOAL)
        self.neighbours: dict[Cell, list[Cell]] = {cell: [] for cell in cells.values()}
        for (x, y), cell in cells.items():
            beside = [(x + east, y + north) for east, north in MOVES.values()]
            around = (cells.get(c) for c in beside if not grid.has_wall_between((x, y), c))
            self.neighbours[cell] += [other for other in around if other and other != cell]
        self.start, self.subgoals = grid.find("S")[0], set(grid.find("*"))
        self.path: dict[Cell, int] = {}  # the step at which each of its cells was entered
        self.best, self.work = -math.inf, 0

    def least_cost(self) -> float | None:
        forks = [(iter([self.start]), 0.0)]
        while forks:
            onward, gain = forks[-1]
            if (cell := next(onward, None)) is None:
                forks.pop()
                if self.path:
                    self.path.popitem()
            elif self.work > BUDGET:
                return None
            else:
                self.path[cell] = len(self.path)
                gain += SUBGOAL_REWARD * (cell in self.subgoals)
                forks.append((self._enter(cell, gain), gain))
        return 0.0 - self.best

    def _enter(self, here: Cell, gain: float) -> Iterator[Cell]:
        """Note what stopping here would earn. Yields each next cell while it could earn more."""
        left = self.settings.max_steps - self.path[here]
        self.best = max(self.best, gain + self._for_repeating(here, left))
        from_here, from_goal = self._distances([here]), self._distances([GOAL])
        near = [cell for cell in self.subgoals if from_here.get(cell, math.inf) <= left]
        bound = gain + SUBGOAL_REWARD * min(len(near), left)
        if from_here.get(GOAL, math.inf) <= left:
            self.best = max(self.best, gain + GOAL_REWARD)
            between = self._between(here) if near else set()
            on_the_way = [c for c in near if c in between and from_here[c] + from_goal[c] <= left]
            arriving = gain + GOAL_REWARD + SUBGOAL_REWARD * min(len(on_the_way), left - 1)
            bound, near = max((bound, near), (arriving, on_the_way), key=lambda pair: pair[0])
        if left and bound > self.best:
            from_near = self._distances(near)
            onward = [c for c in self.neighbours[here] if c not in self.path and c != GOAL]
            # Among equals, keeping away from the goal is least likely to cut off the way to it.
            onward.sort(key=lambda cell: (from_near.get(cell, math.inf), -from_goal.get(cell, 0)))
            yield from (cell for cell in onward if bound > self.best)

    def _for_repeating(self, here: Cell, left: int) -> float:
        """The most that the steps left can earn, by bumping into a wall or going round a loop."""
        entered = [self.path[cell] for cell in self.neighbours[here] if cell in self.path]
        if not left or any(len(self.path) - step >= self.settings.min_loop for step in entered):
            return 0.0
        return PENALTY * left if entered or len(self.neighbours[here]) < len(MOVES) else -math.inf

    def _distances(self, sources: Iterable[Cell]) -> dict[Cell, int]:
        """Steps to each cell, without crossing the path or passing through a goal."""
        distances = dict.fromkeys(sources, 0)
        waiting = deque(distances)
        while waiting:
            cell = waiting.popleft()
            for other in self.neighbours[cell]:
                if other not in distances and other not in self.path:
                    distances[other] = distances[cell] + 1
                    if other != GOAL:
                        waiting.append(other)
        self.work += len(distances)
        return distances

    def _between(self, here: Cell) -> set[Cell]:
        """The cells on some way from here to the goal that does not cross itself.

        They are the biconnected component (Hopcroft and Tarjan, 1973) of an added edge that
        joins the two.
        """
        order, lowest = {here: 0, GOAL: 1}, {GOAL: 1}
        parents: dict[Cell, Cell] = {}
        stack = [(GOAL, iter(self.neighbours[GOAL]))]
        while stack:
            cell, others = stack[-1]
            if (other := next(others, None)) is None:
                stack.pop()
                if stack:
                    lowest[parents[cell]] = min(lowest[parents[cell]], lowest[cell])
            elif other in order:
                lowest[cell] = min(lowest[cell], order[other])
            elif other not in self.path:
                order[other] = lowest[other] = len(order)
                parents[other] = cell
                stack.append((other, iter(self.neighbours[other])))
        between = {GOAL}
        for cell, parent in parents.items():
            if parent in between and lowest[cell] < order[parent]:
                between.add(cell)
        return between
