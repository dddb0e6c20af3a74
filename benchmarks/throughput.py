"""Lifetimes a second of `rgp evolve --paper`, beside the SBCL and DEAP baselines in one run.

python benchmarks/throughput.py [--seeds 5] [--deap-seeds 1] [--deap-generations 150]
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from mazes import generate

from sexp_rgp.engine import kernels  # noqa: F401  (it lets compiled code step a maze)
from sexp_rgp.engine.compiler import kernel
from sexp_rgp.worlds.catalog import open_world

HERE = Path(__file__).parent
POPULATION, GENERATIONS = 500, 400


def result_of(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=True)
    return json.loads(done.stdout)


def ours(maze, min_loop, seed, workers):
    with tempfile.TemporaryDirectory() as folder:
        options = ["--set", f"min_loop={min_loop}", "--set", "max_steps=50", "--out", folder]
        command = ["evolve", maze, "--paper", "--json", "--seed", seed, "--workers", workers]
        result = result_of(sys.executable, "-m", "sexp_rgp", *command, *options)
    return {**result, "lifetimes_per_second": result["lifetimes"] / result["seconds"]}


def sbcl(maze, min_loop, seed):
    script = HERE / "peers/rgp.lisp"
    return result_of("sbcl", "--script", script, maze, POPULATION, GENERATIONS, min_loop, seed)


def deap(maze, min_loop, seed, generations):
    options = ["--min-loop", min_loop, "--seed", seed, "--generations", generations]
    return result_of(sys.executable, HERE / "peers/deap_rgp.py", maze, *options)


def step_only(simulator, actions):
    total = 0.0
    for step in range(len(actions)):
        if step % 50 == 0:
            simulator.reset(0, 0)
        total += simulator.step(actions[step])[0]
    return total


def bare_step_nanoseconds(maze):
    """A compiled loop that only steps the world, with actions drawn beforehand."""
    simulator = open_world(str(maze)).simulator()
    actions = np.random.default_rng(0).integers(4, size=5_000_000)
    loop = kernel(step_only, __file__)
    loop(simulator, actions[:1])
    began = time.perf_counter()
    loop(simulator, actions)
    return (time.perf_counter() - began) / len(actions) * 1e9


def report(maze, min_loop, arguments):
    runs = {"ours, 1 core": [], "ours, 2 cores": [], "SBCL": [], "DEAP": []}
    for seed in range(1, arguments.seeds + 1):
        runs["ours, 1 core"].append(ours(maze, min_loop, seed, 1))
        runs["ours, 2 cores"].append(ours(maze, min_loop, seed, 2))
        if shutil.which("sbcl"):
            runs["SBCL"].append(sbcl(maze, min_loop, seed))
        if seed <= arguments.deap_seeds:
            runs["DEAP"].append(deap(maze, min_loop, seed, arguments.deap_generations))

    def middle(name, key):
        return median(run[key] for run in runs[name])

    rates = {name: middle(name, "lifetimes_per_second") for name in runs if runs[name]}
    print(maze.stem)
    for name, rate in rates.items():
        nodes = middle(name, "final_mean_nodes" if name == "SBCL" else "mean_nodes")
        ratios = [
            f"{rate / rates[peer]:.1f} x {peer}" for peer in ("SBCL", "DEAP") if peer in rates
        ]
        ending = ", ".join(ratios) if name.startswith("ours") else ""
        print(f"  {name:14}{rate:>10,.0f} lifetimes/s {nodes:5.0f} nodes  {ending}")
    steps = middle("ours, 1 core", "steps") / (POPULATION * GENERATIONS)
    each = 1e9 / rates["ours, 1 core"] / steps
    bare = bare_step_nanoseconds(maze)
    print(f"  {steps:.0f} steps a lifetime, {each:.0f} ns a step in all, {bare:.1f} ns bare")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    # A whole DEAP run takes minutes. It slows as its trees grow, so a short one flatters it.
    parser.add_argument("--deap-seeds", type=int, default=1)
    parser.add_argument("--deap-generations", type=int, default=150)
    arguments = parser.parse_args()
    if not shutil.which("sbcl"):
        print("sbcl is not installed, so that baseline is left out")
    worlds = HERE.parent / "programs/worlds"
    with tempfile.TemporaryDirectory() as folder:
        generated = Path(folder) / "rooms-15x15.maze"
        generated.write_text(generate(15, seed=1, longest=40)[0])
        mazes = {worlds / "small-maze.maze": 11, worlds / "large-maze.maze": 21, generated: 21}
        for maze, min_loop in mazes.items():
            report(maze, min_loop, arguments)


if __name__ == "__main__":
    main()
