"""How `simplify` grows with a tree, and what `--minimal` finds, in CPU time.

Run: python benchmarks/simplify.py [rules|tables]
"""

import sys
import time
from itertools import product
from random import Random

from sexp_rgp.agent.program import parse_program
from sexp_rgp.syntax.forms import call, size
from sexp_rgp.syntax.source import Source
from sexp_rgp.trees.minimal.states import tree_from_table
from sexp_rgp.trees.simplify import simplify
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.maze import MOVES
from sexp_rgp.worlds.world import Variable, World

LEAVES = ["(mve)", "(mvw)", "(mvn)", "(mvs)", "(pickmove)"]


def region(random):
    (x1, x2), (y1, y2) = (sorted(random.choices(range(100), k=2)) for _ in "xy")
    return f"(in-region {x1} {x2} {y1} {y2})"


def cell(random):
    x, y = random.choices(range(100), k=2)
    return f"(in-region {x} {x} {y} {y + 1})"


def threshold(random):
    return f"(< v{random.randrange(40)} {random.random():.3f})"


def weighted_sum(random):
    return f"(< (+ (* {random.random():.2f} a) (* 1 b)) {random.random():.2f})"


def compound(random):
    return f"(or (and {threshold(random)} p{random.randrange(500)}) (not {threshold(random)}))"


def bushy(test, nodes, random):
    if nodes < 6:
        return random.choice(LEAVES)
    text = test(random)
    nodes -= len(text.split()) + 1
    share = round(nodes * random.uniform(0.3, 0.7))
    return f"(if {text} {bushy(test, share, random)} {bushy(test, nodes - share, random)})"


def chain(test, nodes, random):
    depth = nodes // (len(test(random).split()) + 2)
    links = (f"(if {test(random)} {random.choice(LEAVES)}" for _ in range(depth))
    return f"{' '.join(links)} (mve){')' * depth}"


def timed(action):
    start = time.process_time()
    return action(), time.process_time() - start


def time_rules():
    field = ["." * 99 + "G", *["." * 100] * 98, "S" + "." * 99]
    world = open_world("field.maze", map=Source("field.maze", "\n".join(field)))
    print(f"{'tree':<20}{'nodes':>7}{'after':>7}{'seconds':>9}{'x a tenth':>11}  check")
    for shape, test in product((bushy, chain), (region, cell, threshold, weighted_sum, compound)):
        seconds = []
        for nodes in (1000, 10_000):
            program = parse_program(Source("tree", shape(test, nodes, Random(nodes))))
            within = world if test in (region, cell) else None
            result, taken = timed(lambda: simplify(program, within))  # noqa: B023
            seconds.append(taken)
        sizes = f"{result.before:>7}{result.after:>7}{taken:>9.2f}{taken / seconds[0]:>11.1f}"
        print(f"{shape.__name__ + ' ' + test.__name__:<20}{sizes}  {result.check.verdict}")


def corridors(side, random):
    """For each open cell of a maze without loops, the move towards (0, 0), and where it leads."""
    towards, waiting = {(0, 0): None}, [(0, 0)]
    while waiting:
        x, y = waiting[-1]
        ahead = {name: (x - 2 * dx, y - 2 * dy) for name, (dx, dy) in MOVES.items()}
        free = [n for n, c in ahead.items() if c not in towards and 0 <= min(c) <= max(c) < side]
        if not free:
            waiting.pop()
            continue
        move = random.choice(free)
        far = ahead[move]
        near = ((x + far[0]) // 2, (y + far[1]) // 2)
        towards[far], towards[near] = (move, near), (move, (x, y))
        waiting.append(far)
    del towards[0, 0]
    return towards


class Grid(World):
    def __init__(self, **sides):
        self.observations = tuple(Variable(n, 0, side - 1, True) for n, side in sides.items())

    def simulator(self):
        raise NotImplementedError


def tables():
    random = Random(1)
    towards = corridors(21, random)
    routes = []
    for state in towards:
        routes.append([])
        while state in towards:
            routes[-1].append(state)
            state = towards[state][1]
    route = min(routes, key=lambda route: abs(len(route) - 100))
    maze, track = Grid(x=21, y=21), Grid(x=24, y=20, vx=5, vy=5)
    yield "route", {state: call(towards[state][0]) for state in route}, maze
    yield "whole maze", {state: call(move) for state, (move, _) in towards.items()}, maze
    pushes = [call(f"push-{index}") for index in range(9)]
    states = list(product(range(24), range(20), range(5), range(5)))

    def steer(x, y, vx, vy):
        return pushes[3 * min(2, max(0, y // 4 - vx)) + min(2, max(0, 4 - (x + y) // 9 - vy))]

    yield "track, visited", {state: steer(*state) for state in random.sample(states, 200)}, track
    yield "track, regular", {state: steer(*state) for state in states}, track
    yield "track, noise", {state: random.choice(pushes) for state in states}, track


def time_tables():
    print(f"{'table':<20}{'states':>7}{'greedy':>8}{'nodes':>7}{'seconds':>9}  proven least")
    for name, table, world in tables():
        greedy = size(tree_from_table(table, world, budget=0).tree)
        (tree, proven), taken = timed(lambda: tree_from_table(table, world))  # noqa: B023
        print(f"{name:<20}{len(table):>7}{greedy:>8}{size(tree):>7}{taken:>9.2f}  {proven}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("rules", "tables"):
        {"rules": time_rules, "tables": time_tables}[part]()
