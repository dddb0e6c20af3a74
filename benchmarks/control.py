"""Default searches on the control tasks, each champion scored in Gymnasium on fresh episodes.

python benchmarks/control.py cartpole acrobot [--algorithms gp rgp] [--seeds 5] [--set KEY=VALUE]

The time is that of the whole command. Runs are kept under runs/control/ with their figures, and
one that has finished is not run again.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median

import gymnasium

import sexp_rgp
from sexp_rgp.engine.translation import seed_tree
from sexp_rgp.search.constraints import count_constants

TASKS = {
    "cartpole": "CartPole-v1",
    "mountain-car": "MountainCar-v0",
    "mountain-car-continuous": "MountainCarContinuous-v0",
    "acrobot": "Acrobot-v1",
    "lunar-lander": "LunarLander-v3",
    "pendulum": "Pendulum-v1",
    "gym:CliffWalking-v1": "CliffWalking-v1",
    "gym:FrozenLake-v1": "FrozenLake-v1",
    "cartpole-positions": "CartPole-v1",
    "pendulum-no-velocity": "Pendulum-v1",
    "t-maze": None,  # which Gymnasium does not have
    "inverted-double-pendulum": "InvertedDoublePendulum-v5",
    "swimmer": "Swimmer-v5",
    "hopper": "Hopper-v5",
    "half-cheetah": "HalfCheetah-v5",
    "walker-2d": "Walker2d-v5",
    "lunar-lander-continuous": "LunarLanderContinuous-v3",
    "bipedal-walker": "BipedalWalker-v3",
    "taxi": "Taxi-v4",
    "blackjack": "Blackjack-v1",
    "frozen-lake-8x8": "FrozenLake8x8-v1",
}
SEEN = {"cartpole-positions": [0, 2], "pendulum-no-velocity": [0, 1]}  # of Gymnasium's observations
MAX_STEPS = 2000
FIRST_SEED = 1_000_000  # a search's seeds are spread over 31 bits, so it seldom meets one


def search(folder, task, options):
    """The run's summary, and the seconds that the command took."""
    shutil.rmtree(folder, ignore_errors=True)  # one that was cut short has no true time
    command = [sys.executable, "-m", "sexp_rgp", "evolve", task, "--out", folder, *options]
    began = time.perf_counter()
    done = subprocess.run([*map(str, command), "--json"], capture_output=True, check=True)
    return json.loads(done.stdout), time.perf_counter() - began


def score(controller, task, episodes):
    """The mean return of the exported Python, with none of our code between it and Gymnasium."""
    exported = {}
    exec(sexp_rgp.export(controller, force=True), exported)
    environment = gymnasium.make(TASKS[task]) if TASKS[task] else sexp_rgp.make_env(task)
    policy, returns = exported["Controller"](), []
    for episode in range(episodes):
        (observation, _), total = environment.reset(seed=FIRST_SEED + episode), 0.0
        policy.reset()
        for _ in range(MAX_STEPS):
            action = policy.act(observation[SEEN[task]] if task in SEEN else observation)
            observation, reward, *ends, _ = environment.step(action)
            total += float(reward)
            if any(ends):
                break
        returns.append(total)
    return mean(returns)


def searched(task, algorithm, seed, arguments):
    """The file with this run's figures."""
    options = ["--seed", seed, *(f"--set={setting}" for setting in arguments.settings)]
    options += [] if algorithm == "default" else ["--algorithm", algorithm]
    extras = {"--teacher": arguments.teacher, "--time-limit": arguments.time_limit}
    extras = [f"{option}={value}" for option, value in extras.items() if value]
    parts = [task.removeprefix("gym:"), algorithm, *arguments.settings, *extras, str(seed)]
    name = re.sub(r"[^\w=.]+", "-", "-".join(parts))
    path = arguments.out / f"{name}.json"
    if not path.exists():
        result, seconds = search(arguments.out / name, task, options + extras)
        path.write_text(json.dumps({**result, "seconds": seconds}))
    return path


def figures(path, task, episodes):
    result = json.loads(path.read_text())
    best = sexp_rgp.load(result["best_program"])
    if "score" not in result:
        result["score"] = score(best, task, episodes)
        path.write_text(json.dumps(result))
    tree = seed_tree(best.program, best.world)
    sizes = tree.count_tests(), count_constants(tree), best.nodes
    return result["score"], *sizes, result["steps"] / 1e6, result["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--algorithms", nargs="+", default=["default"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--episodes", type=int, default=3000)
    parser.add_argument("--set", action="append", default=[], dest="settings")
    parser.add_argument("--teacher")
    parser.add_argument("--time-limit")
    parser.add_argument("--out", type=Path, default=Path("runs/control"))
    arguments = parser.parse_args()
    print(
        "| Task | Algorithm | Score | Tests | Constants | Nodes | M steps | Seconds | Each seed |"
    )
    for task in arguments.tasks:
        for algorithm in arguments.algorithms:
            seeds = range(1, arguments.seeds + 1)
            paths = [searched(task, algorithm, seed, arguments) for seed in seeds]
            with ProcessPoolExecutor() as pool:
                runs = list(
                    pool.map(partial(figures, task=task, episodes=arguments.episodes), paths)
                )
            medians = [f"{median(column):.4g}" for column in zip(*runs, strict=True)]
            each = ", ".join(f"{run[0]:.5g}" for run in runs)
            print("|", " | ".join([task, algorithm, *medians, each]), "|", flush=True)


if __name__ == "__main__":
    main()
