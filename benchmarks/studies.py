"""The cost of studies and of the run loop, and the figures in docs/paper.md.

python benchmarks/studies.py            times Figures 11 to 13, the loop, and the four algorithms
python benchmarks/studies.py --paper    also times `rgp study paper`
python benchmarks/studies.py DIR        reads what docs/paper.md quotes from that study's folder
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from sexp_rgp.engine.executor import Executor
from sexp_rgp.runs.evolving import evolve
from sexp_rgp.runs.plans import RunOptions
from sexp_rgp.runs.studies.statistics import compare
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.worlds.catalog import open_world

OPTIMA = {"figure-7": np.exp(14 / 11), "figure-9": np.exp(18 / 20)}
STAGES = {"easy": (1, 19), "medium": (20, 39), "hard": (40, 59)}  # generations of Figure 19


def time_command(*arguments):
    """Wall seconds, CPU seconds over all its processes, and the largest one's peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "sexp_rgp", *map(str, arguments), "--seed=1"]
        began = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        child = subprocess.Popen(command, cwd=folder, **quiet)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert child.returncode == 0, command
        wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"rgp {' '.join(map(str, arguments))}")
    print(f"  {wall:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB")


def bare_seconds(world, settings, seeds):
    """CPU seconds for these searches with no loop, folder or pool around them."""
    opened = open_world(world, settings)
    with Executor(1) as executor:
        searches = [open_search(new_job(opened, seed, "paper"), executor) for seed in seeds]
        began = time.process_time()
        for search in searches:
            while not search.finished:
                search.advance()
        return time.process_time() - began


def time_loop(generations=50_000):
    settings = {"population": 2, "generations": generations}
    job, bare, whole = new_job(open_world("easy-maze", settings), 1, "paper"), [], []
    for _ in range(3):
        bare.append(bare_seconds("easy-maze", settings, [1]))
        with tempfile.TemporaryDirectory() as folder:
            began = time.process_time()
            evolve(job, Path(folder), options=RunOptions(workers=1))
            whole.append(time.process_time() - began)
    each = (min(whole) - min(bare)) / generations * 1e6
    print(f"The loop, history and checkpoints: {each:.1f} microseconds a generation")


def time_algorithms(seeds=range(40)):
    variants = {name: {"algorithm": name} for name in ("gp", "gp-random", "rgp", "lamarck")}
    variants["rgp-picknum"] = {"functions": ["picknum2", "picknum4"]}
    seconds = {name: bare_seconds("hard-maze", own, seeds) for name, own in variants.items()}
    ratios = ", ".join(f"{name} {each / seconds['rgp']:.2f}" for name, each in seconds.items())
    print(f"CPU time on hard-maze, as a share of rgp's: {ratios}")


def read_curves(folder, column):
    """For each case and algorithm, an array with a row for each run."""
    runs = defaultdict(lambda: defaultdict(list))
    with (folder / "history.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            runs[row["case"], row["algorithm"]][row["run"]].append(float(row[column]))
    return {key: np.array(list(curves.values())) for key, curves in runs.items()}


def describe_baldwin(name, best, effort):
    reached = best >= OPTIMA[name] - 1e-9
    first = reached.argmax(axis=1)[reached.any(axis=1)] + 1
    quartiles = np.percentile(first, [0, 50, 100]).tolist() if len(first) else None
    print(f"{name}: {len(first)} of {len(best)} reach the optimum; first, median, last {quartiles}")
    mean = effort.mean(axis=0)
    print(f"  effort {mean[0]:.2f}, {mean.max():.2f} at {mean.argmax() + 1}, then {mean[-1]:.2f}")
    print(f"  best at 1, 100, 200, 400: {best.mean(axis=0)[[0, 99, 199, -1]].round(2).tolist()}")
    tied = [
        np.corrcoef(b[e.argmax() :], e[e.argmax() :])[0, 1]
        for b, e in zip(best, effort, strict=True)
        if np.ptp(b[e.argmax() :])
    ]
    print(f"  median correlation of effort and best, after the peak: {np.median(tied):.2f}")


def describe_changes(best):
    for stage, (first, last) in STAGES.items():
        means = {name: curves[:, first - 1 : last].mean(axis=1) for name, curves in best.items()}
        print(
            f"figure-19, {stage}:", {name: round(float(m.mean()), 2) for name, m in means.items()}
        )
        for pair in compare(means):
            print(f"  {pair.first} vs {pair.second}: A12 {pair.a12:.2f}, p {pair.p_holm:.3f}")
    for name, curves in best.items():
        around = curves.mean(axis=0)[[18, 19, 38, 39, 58, 59]].round(2).tolist()
        print(f"  {name} at 19, 20, 39, 40, 59, 60: {around}")


def describe(folder):
    best, effort = read_curves(folder, "best_fitness"), read_curves(folder, "learning_effort")
    for name in OPTIMA:
        describe_baldwin(name, best[name, "rgp"], effort[name, "rgp"])
    describe_changes({name: one for (case, name), one in best.items() if case == "figure-19"})
    for case in ("figure-11", "figure-12", "figure-13"):
        arms = {name: one for (where, name), one in best.items() if where == case}
        top = max(curves.max() for curves in arms.values())
        counts = {name: int((one.max(axis=1) >= top - 1e-9).sum()) for name, one in arms.items()}
        print(f"{case}: runs that reach {top:.2f}: {counts}")


if __name__ == "__main__":
    if folders := [word for word in sys.argv[1:] if word != "--paper"]:
        describe(Path(folders[0]))
    else:
        time_algorithms()  # first, so that any compiling is done before a command is timed
        time_loop()
        time_command("study", "figure-11", "figure-12", "figure-13")
        for count in (1000, 100_000):
            time_command("evolve", "easy-maze", "--paper", "--generations", count)
        if "--paper" in sys.argv:
            time_command("study", "paper")
