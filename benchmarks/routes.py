"""How often, how fast and how small the searches solve mazes, with each part left out in turn.

python benchmarks/routes.py [--ablations | --large]

Times are CPU seconds on one core, with validation and without start-up. `--large` times whole
commands on large maps, so run it once first to compile.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from unittest.mock import patch

from mazes import corridors, generate, room, rooms, scattered, spiral, world_of

from sexp_rgp.engine.executor import Executor
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.search.routes import search as route_search
from sexp_rgp.syntax.forms import size
from sexp_rgp.worlds.catalog import open_world

SEEDS = range(20)


def no_archive():
    """All children are mutants of the front."""
    return patch.object(route_search.RouteSearch, "_endings", lambda *_: [])


VARIANTS = {
    "default": ({}, False, nullcontext),
    "--algorithm gp": ({"algorithm": "gp"}, False, nullcontext),
    "--algorithm lamarck": ({"algorithm": "lamarck"}, False, nullcontext),
    "no archive of states": ({"generations": 400}, False, no_archive),
    "--paper": ({}, True, nullcontext),
}


def solve(world, optimum, seed, paper):
    with Executor(1) as executor:
        search = open_search(new_job(world, seed, "paper" if paper else None), executor)
        began = time.process_time()
        while not search.finished:
            search.advance()
        champion = search.result().champion
    seconds, solved = time.process_time() - began, math.isclose(champion.fitness, optimum)
    return solved, seconds, size(champion.evolved.controller), champion.nodes


def cases(kind, settings):
    for seed in SEEDS:
        if kind == "large-maze":
            yield open_world(kind, settings), math.exp(18 / 20), seed
        else:
            text, moves = generate(15 + seed // 2 % 4 * 2, seed)
            yield world_of(text, **settings), math.exp(10 / moves), seed


LARGE = [(room, 200), (room, 500), (scattered, 500), (rooms, 499), (corridors, 101), (spiral, 499)]
TREES = {
    "east.sexp": "(if (< x 499) (mve) (mvn))",
    "north.sexp": "(if (< y 499) (mvn) (mve))",
    "stuck.sexp": "(if (< x y) (mve) (mvn))",
    "learner.sexp": "(if (< x y) (mve) (pickmove))",
}
COMMANDS = [
    *(f"diff east.sexp {other}" for other in list(TREES)[1:]),
    *(f"{job} east.sexp" for job in ("run", "show", "simplify --minimal", "export --to c")),
    "run stuck.sexp",
]


def timed(command, folder):
    """The CPU seconds and the peak MB of an `rgp` command. The peak is never below our own."""
    words = [sys.executable, "-m", "sexp_rgp", *command.split()]
    child = subprocess.Popen(
        words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == command.startswith("diff"), command
    return f"{used.ru_utime + used.ru_stime:.1f}", used.ru_maxrss // 1024


def large(folder):
    print("| Map | Shortest route | Found | Nodes | Steps | Seconds | MB |")
    for kind, side in LARGE:
        name, (text, moves) = f"{kind.__name__}-{side}", generate(side, 0, math.inf, kind)
        (folder / f"{name}.maze").write_text(text)
        seconds, memory = timed(f"evolve {name}.maze --seed 1 --workers 1 --out {name}", folder)
        found = json.loads((folder / name / "result.json").read_text())
        taken = round(10 / math.log(found["best_fitness"]))
        figures = " | ".join(f"{n:,}" for n in (moves, taken, found["nodes"], found["steps"]))
        print(f"| {name} | {figures} | {seconds} | {memory} |", flush=True)
    for name, text in TREES.items():
        (folder / name).write_text(text)
    print("\n| Command in room-500 | Seconds |")
    for command in COMMANDS:
        print(f"| {command} | {timed(f'{command} --world room-500.maze', folder)[0]} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ablations", action="store_true")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    if options.large:
        with tempfile.TemporaryDirectory() as folder:
            large(Path(folder))
        return
    names = list(VARIANTS) if options.ablations else ["default"]
    print("| Search | Mazes | Optimum | Median s | Slowest s | Nodes as evolved | Nodes saved |")
    for name in names:
        settings, paper, context = VARIANTS[name]
        for kind in ("large-maze", "generated"):
            with context():
                results = [solve(*case, paper) for case in cases(kind, settings)]
            seconds = [result[1] for result in results]
            solved = [result for result in results if result[0]]
            sizes = [f"{median(r[i] for r in solved):.0f}" if solved else "" for i in (2, 3)]
            times = f"{median(seconds):.1f}", f"{max(seconds):.1f}"
            row = (name, kind, f"{len(solved)} of {len(results)}", *times, *sizes)
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
