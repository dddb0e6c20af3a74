"""How often, how fast and how small the searches solve mazes, with each part left out in turn.

python benchmarks/routes.py [--ablations]

Times are CPU seconds on one core, with the finals and without start-up.
"""

import argparse
import math
import time
from contextlib import nullcontext
from functools import partial
from statistics import median
from unittest.mock import patch

import numpy as np
from mazes import generate, world_of

from sexp_rgp.engine.executor import Executor
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.search.routes import search as route_search
from sexp_rgp.syntax.forms import size
from sexp_rgp.worlds.catalog import open_world

SEEDS = range(20)


def no_archive():
    """Children come from the fittest trees alone."""
    nothing_due = partial(np.zeros, 0, np.int64)
    return patch.object(route_search.RouteSearch, "_due", staticmethod(nothing_due))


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ablations", action="store_true")
    names = list(VARIANTS) if parser.parse_args().ablations else ["default"]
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
