"""`rgp tune` from bad first guesses, beside pycma on as many steps of the same engine.

python benchmarks/tuning.py [WORLD ...] [--seeds 5] [--pycma]
"""

import argparse
import statistics
import time

import numpy as np

import sexp_rgp as rgp
from sexp_rgp.engine.executor import Executor
from sexp_rgp.runs.tuning import Tuning
from sexp_rgp.search.tuning.job import new_tuning_job

# Each world's controller, and gains that work in it.
CASES = {
    "motor": (
        """(let ((err (- setpoint tacho)))
             (act (+ (* *a* err) (* *b* (integral err))
                     (* *c* (delta tacho)) (* *d* setpoint))))""",
        [0.3, 0.03, -0.1, 0.1],
    ),
    "pendulum": (
        """(if (> cos-angle *a*)
               (act (+ (* *b* spin) (* *c* sin-angle)))
               (act (+ (* *d* spin) (* *e* sin-angle))))""",
        [-0.1, -4.4, -21, 2.1, 3.5],
    ),
    "quadrotor": (
        """(let ((climb (+ (* *a* y) (* *b* vel-y)))
                 (turn (+ (* *c* x) (* *d* vel-x) (* *e* tilt) (* *f* spin))))
             (act (- climb turn) (+ climb turn)))""",
        [-1.2, -0.6, 0.6, 0.35, -1.2, -0.2],
    ),
    "mountain-car": (
        """(if (or (and (> (+ vel (* *a* pos vel) (* *b* (abs pos))) *c*) (> vel *d*))
                   (< (+ pos (* *e* vel)) *f*))
               (push-right)
               (push-left))""",
        [1.75, 0.06, 0.03, -0.004, -3.4, -0.9],
    ),
    "two-poles": (
        """(act (+ (* *a* pos) (* *b* (delta pos)) (* *c* long-angle) (* *d* (delta long-angle))
                   (* *e* short-angle) (* *f* (delta short-angle))))""",
        [-1, -100, -200, -3000, 250, 1300],
    ),
}
FACTORS = {"as given": 1, "zero": 0, "x100": 100, "/100": 0.01, "negated": -1}


def controller(world, factor):
    body, gains = CASES[world]
    lines = [f"(defparameter *{n}* {factor * g:g})" for n, g in zip("abcdef", gains, strict=False)]
    return rgp.parse("\n".join([*lines, body]), world)


def with_pycma(start, seed, steps):
    """IPOP-CMA-ES with its defaults, each number scaled by its first guess, on common starts."""
    import cma

    job = new_tuning_job(start.program, start.world, seed)
    with Executor(1) as executor:
        search = Tuning(job).open(executor, lambda: None)
        scorer, scales = search.scorer, np.abs(search.start) + (search.start == 0)
        ends, size, generation = [], 4 + int(3 * np.log(len(scales))), 0
        while scorer.steps < steps:
            options = {"seed": seed + size, "popsize": size, "verbose": -9}
            strategy = cma.CMAEvolutionStrategy(search.start / scales, 1.0, options)
            while scorer.steps < steps and not strategy.stop():
                points, generation = strategy.ask(), generation + 1
                fitness = scorer.scores(np.array(points) * scales, 16, seed * 10**6 + generation)
                strategy.tell(points, np.minimum(-fitness.mean(axis=1), 1e30).tolist())
            ends.append(strategy.result.xfavorite * scales)
            size *= 2
        best = ends[scorer.scores(np.array(ends), 100, seed).mean(axis=1).argmax()]
    return rgp.Controller(scorer.text(best), start.world)


def score(found):
    return rgp.evaluate(found, episodes=3000, seed=0, workers=1).programs[0].fitness.mean


def spread(scores):
    return f"{statistics.median(scores):.1f} ({min(scores):.1f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--pycma", action="store_true")
    options = parser.parse_args()
    print("world, first guess, its score, tuned: median (worst), CPU seconds, pycma")
    for world in options.worlds:
        for label, factor in FACTORS.items():
            start, ours, theirs, seconds = controller(world, factor), [], [], []
            for seed in range(1, options.seeds + 1):
                began = time.process_time()
                found = rgp.tune(start, seed=seed, workers=1)
                seconds.append(time.process_time() - began)
                ours.append(score(found.best))
                if options.pycma:
                    theirs.append(score(with_pycma(start, seed, found.summary()["steps"])))
            cells = [f"{score(start):.1f}", spread(ours), f"{statistics.median(seconds):.1f}"]
            print(world, label, *cells, spread(theirs) if theirs else "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
