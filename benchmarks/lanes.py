"""Steps a second in Lisp worlds on one core, beside gymnax in the same run.

python benchmarks/lanes.py [PYTHON]

PYTHON is an interpreter that has gymnax, if this one does not. Times are CPU times.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sexp_rgp
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.translation import engine_genome
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world

COPIES = 4096
# The controllers of peers/gymnax_rollouts.py.
TASKS = {
    "MountainCar-v0": (
        "mountain-car",
        """(if (or (and (> (+ vel (* 1.75 pos vel) (* 0.0635 (abs pos))) 0.0298) (> vel -0.0041))
                   (< (+ pos (* -3.4 vel)) -0.875))
               (push-right) (push-left))""",
    ),
    "Pendulum-v1": (
        "pendulum",
        """(if (> cos-angle -0.101) (act (+ (* -4.4 spin) (* -20.9 sin-angle)))
               (act (+ (* 2.084 spin) (* 3.46 sin-angle))))""",
    ),
    "CartPole-v1": ("cartpole", "(if (> (+ spin (* 4.3 angle)) 0.003) (push-right) (push-left))"),
    "Acrobot-v1": (
        "acrobot",
        """(if (< (+ spin-2 (* 2.16 sin-1) (* 0.45 cos-2 spin-2)) 0.01)
               (torque-minus) (torque-plus))""",
    ),
}
BALL_AND_BEAM = """
(defworld ball-and-beam
  (:state (ball (uniform -0.8 0.8)) (roll 0.0) (tilt 0.0) (turn 0.0))
  (:controls (torque -5.0 5.0))
  (:rates 0.02
          (ball roll)
          (roll (* 5/7 (- (* ball turn turn) (* 9.81 (sin tilt)))))
          (tilt turn)
          (turn (/ (- torque (* 0.2 ball roll turn) (* 0.981 ball (cos tilt)))
                   (+ 0.1 (* 0.1 ball ball)))))
  (:reward (- 1.0 (abs ball)))
  (:done (> (abs ball) 1.0))
  (:settings :max-steps 300))"""
BALANCER = "(act (+ (* 4.0 ball) (* 3.0 roll) (* -12.0 tilt) (* -2.0 turn)))"


def rollouts(world, text):
    """Steps a second and the mean return, at best of five rounds."""
    genome = engine_genome(sexp_rgp.parse(text).program, world)
    evaluator, rates = open_evaluator(world, Executor(1), len(genome)), []
    for seed in range(5):
        began = time.process_time()
        [outcomes] = evaluator.compare([genome], [COPIES], seed)
        rates.append(outcomes["steps_taken"].sum() / (time.process_time() - began))
    return max(rates), outcomes["fitness"].mean()


def search(name, workers):
    """Steps for each second of the clock, validation included."""
    began = time.perf_counter()
    steps = sexp_rgp.evolve(name, seed=1, workers=workers).summary()["steps"]
    return steps / (time.perf_counter() - began)


def gymnax(python):
    def on_one_core():
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

    script = Path(__file__).with_name("peers") / "gymnax_rollouts.py"
    done = subprocess.run([python, script], capture_output=True, check=True, preexec_fn=on_one_core)
    return json.loads(done.stdout.splitlines()[-1])


def main(python=sys.executable):
    theirs, ratios = gymnax(python), []
    print("| Rollouts | Million steps/s | gymnax | Ratio | Return | gymnax |")
    for task, (name, text) in TASKS.items():
        rate, mean = rollouts(open_world(name, {"episodes": 1}), text)
        peer, peer_mean = theirs[task]["steps_per_second"], theirs[task]["mean_return"]
        ratios.append(rate / peer)
        figures = rate / 1e6, peer / 1e6, ratios[-1], mean, peer_mean
        print("|", name, *(f"| {figure:.4g}" for figure in figures), "|", flush=True)
    print(f"Geometric mean: {geometric_mean(ratios):.1f}")

    began = time.process_time()
    plant = open_world("beam.world", {"episodes": 1}, map=Source("beam.world", BALL_AND_BEAM))
    open_evaluator(plant, Executor(1), 100)
    ready = time.process_time() - began
    print(
        f"Ball and beam: {rollouts(plant, BALANCER)[0] / 1e6:.0f} million, ready in {ready:.2f} s"
    )

    print("| Whole search | Million steps/s | Over gymnax's rollouts | Two cores over one |")
    for task in "MountainCar-v0", "Pendulum-v1":
        one, two = (search(TASKS[task][0], workers) for workers in (1, 2))
        ratio = one / theirs[task]["steps_per_second"]
        print(f"| {TASKS[task][0]} | {one / 1e6:.0f} | {ratio:.1f} | {two / one:.2f} |", flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
