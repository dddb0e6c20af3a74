"""Burton's cycle: how soon it finds the optimum, how fast TD steps, and how its memory grows.

Run it as `python benchmarks/burton.py`. Given tracks with a size header, as in
`python benchmarks/burton.py L-track.txt barto-big.track`, it compares the cycle with value
iteration on those instead. Times are CPU seconds on one core.
"""

import argparse
import random
import statistics
import time
import tracemalloc

from sexp_rgp.engine.executor import Executor
from sexp_rgp.runs.cycling import new_cycle
from sexp_rgp.runs.loop import start
from sexp_rgp.runs.plans import RunOptions
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world

SEEDS, GENERATED = range(20), 12


def generated_track(seed, cells):
    """A right turn with ragged edges and an obstacle or two, of about this many cells."""
    draw = random.Random(seed)
    lane = round(cells**0.5 * draw.uniform(0.25, 0.55))
    height = round(cells / lane * draw.uniform(0.45, 0.7)) + lane // 2
    width = cells // lane - height + lane + height // 4
    rows, west = [], 0
    for y in range(height):
        west += draw.random() < (0.5 if y >= height - lane else 0.2)
        east = width if y >= height - lane else min(width - 1, west + lane)
        rows.append(["#" if not min(west, width - 3) <= x < east else "." for x in range(width)])
    for _ in range(cells // 200):
        rows[draw.randrange(2, height - 2)][draw.randrange(width - 2)] = "#"
    for y in reversed(range(height)):  # wall off the dead ends, from the far corner back
        for x in reversed(range(width)):
            onward = [rows[y + 1][x]] if y + 1 < height else []
            if x == width - 1 and rows[y][x] == ".":
                rows[y][x] = "F"
            elif set(onward + rows[y][x + 1 : x + 2]) <= {"#"}:
                rows[y][x] = "#"
    rows[0] = ["S" if cell == "." else cell for cell in rows[0]]
    text = "\n".join("".join(row) for row in reversed(rows))
    return open_world("generated.track", map=Source("generated.track", text))


def search(world, seed, method="hybrid", paper=False):
    """The plan, and its rounds until it stops by itself."""
    plan, rounds = new_cycle(world, method, seed, paper), []
    with Executor(1) as executor:
        searching = plan.open(executor, lambda: None)
        while not searching.finished:
            rounds.append(searching.advance())
    return plan, rounds


def report_optimum(label, runs):
    results = [search(world, seed) for world, seed in runs]
    hits = sum(rounds[-1].best_cost == plan.optimal_cost for plan, rounds in results)
    seconds = [rounds[-1].cpu_seconds for _, rounds in results]
    cells = sorted(len(plan.world.grid.find(".SF")) for plan, _ in results)
    print(
        f"{label} ({cells[0]} to {cells[-1]} cells): the optimum in {hits} of {len(results)} runs;"
        f" median {statistics.median(seconds):.3f} s, longest {max(seconds):.3f} s"
    )


def report_speed(name, paper):
    """Whole rounds, with reading out and scoring the policy."""
    rates = []
    for seed in range(3 if paper else 9):
        rounds = search(open_world(name, {"generations": 200}), seed, "td", paper)[1]
        rates.append(sum(row.steps for row in rounds) / rounds[-1].cpu_seconds / 1e6)
    settings = "Burton's settings" if paper else "ours"
    print(f"TD on {name}, {settings}: {statistics.median(rates):.1f} million steps a second")


def peak_memory(cells):
    """Bytes for each cell, from reading the track to the end of the search."""
    tracemalloc.start()
    world = generated_track(0, cells)
    search(world, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return len(world.grid.find(".SF")), peak


def report_gap(name, seeds):
    """The saved program's expected cost, and the time to search, shrink and check it."""
    world, gaps, seconds, nodes = open_world(name), [], [], []
    search(open_world(name, {"generations": 1}), 0)  # loads the kernels
    for seed in range(seeds):
        began, plan = time.process_time(), new_cycle(world, "hybrid", seed)
        run = start(plan, options=RunOptions(workers=1))
        gaps.append(100 * (plan.figures(run)["best_cost"] / plan.optimal_cost - 1))
        seconds.append(time.process_time() - began)
        nodes.append(run.search_result.champion.nodes)
    print(
        f"{name} ({len(world.grid.find('.SF'))} cells): least {plan.optimal_cost:.2f};"
        f" median {statistics.median(gaps):.2f}% over, worst {max(gaps):.2f}%;"
        f" longest {max(seconds):.1f} s; median {statistics.median(nodes):,.0f} nodes"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", nargs="*")
    parser.add_argument("--seeds", type=int, default=5, help="for each of those tracks")
    arguments = parser.parse_args()
    for name in arguments.tracks:
        report_gap(name, arguments.seeds)
    if not arguments.tracks:
        report_bundled()


def report_bundled():
    began = time.process_time()
    for name in ("racetrack", "racetrack-narrow"):
        report_optimum(name, [(open_world(name), seed) for seed in SEEDS])
    report_optimum("generated", [(generated_track(seed, 500), seed) for seed in range(GENERATED)])
    report_optimum("ten times larger", [(generated_track(0, 5000), 0)])
    for name in ("racetrack", "racetrack-narrow"):
        for paper in (False, True):
            report_speed(name, paper)
    (few, small), (many, large) = peak_memory(500), peak_memory(5000)
    print(f"{many / few:.1f} times the cells: {large / small:.1f} times the memory", end=" ")
    print(f"({small / 1e6:.1f} MB and {large / 1e6:.1f} MB)")
    print(f"All in {time.process_time() - began:.0f} s")


if __name__ == "__main__":
    main()
