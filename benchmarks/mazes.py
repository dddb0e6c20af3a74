"""Generated mazes with no subgoals, and their shortest routes, for judging the searches."""

import random

from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world

STEPS = ((1, 0), (-1, 0), (0, 1), (0, -1))


def corridors(side, rng):
    """A depth-first maze, with a few walls knocked through so that there is more than one way."""
    cells, stack = {(0, 0)}, [(0, 0)]
    while stack:
        x, y = stack[-1]
        ways = [(dx, dy) for dx, dy in STEPS if 0 <= x + 2 * dx < side and 0 <= y + 2 * dy < side]
        if ways := [(dx, dy) for dx, dy in ways if (x + 2 * dx, y + 2 * dy) not in cells]:
            dx, dy = rng.choice(ways)
            cells |= {(x + dx, y + dy), (x + 2 * dx, y + 2 * dy)}
            stack.append((x + 2 * dx, y + 2 * dy))
        else:
            stack.pop()
    return cells | {(rng.randrange(side), rng.randrange(side)) for _ in range(side // 2)}


def rooms(side, rng):
    """Rooms from dividing the floor again and again, with one doorway in each wall."""
    cells = {(x, y) for x in range(side) for y in range(side)}
    waiting = [((0, side), (0, side))]
    while waiting:
        box = waiting.pop()
        axis = int(box[1][1] - box[1][0] > box[0][1] - box[0][0])
        (low, high), (first, end) = box[axis], box[1 - axis]
        if high - low >= 7:
            wall, door = rng.randrange(low + 3, high - 2, 2), rng.randrange(first, end, 2)
            order = -1 if axis else 1
            cells -= {(wall, along)[::order] for along in range(first, end) if along != door}
            waiting += [(part, (first, end))[::order] for part in ((low, wall), (wall + 1, high))]
    return cells


def generate(side, seed, longest=100, kind=None):
    """A maze whose goal is its farthest cell within `longest` moves, and that count of moves."""
    cells = (kind or (rooms if seed % 2 else corridors))(side, random.Random(seed))
    distances, queue = {(0, 0): 0}, [(0, 0)]
    for x, y in queue:
        for cell in [(x + dx, y + dy) for dx, dy in STEPS]:
            if cell in cells and cell not in distances and distances[x, y] < longest:
                distances[cell] = distances[x, y] + 1
                queue.append(cell)
    marks = {**dict.fromkeys(cells, "."), (0, 0): "S", queue[-1]: "G"}
    rows = ["".join(marks.get((x, y), "#") for x in range(side)) for y in reversed(range(side))]
    return "\n".join(rows) + "\n", distances[queue[-1]]


def world_of(text, **settings):
    return open_world("generated.maze", settings, map=Source("generated.maze", text))


def room(side, rng):
    return {(x, y) for x in range(side) for y in range(side)}


def scattered(side, rng):
    """A room with obstacles on a quarter of its floor, away from the start."""
    return {(x, y) for x in range(side) for y in range(side) if x + y < 6 or rng.random() > 0.25}


def spiral(side, rng):
    cells, (x, y), (dx, dy) = {(0, 0)}, (0, 0), (1, 0)
    for length in [side - 1, *(each for each in range(side - 1, 0, -2) for _ in range(2))]:
        cells |= {(x + dx * step, y + dy * step) for step in range(length + 1)}
        x, y, dx, dy = x + dx * length, y + dy * length, -dy, dx
    return cells
