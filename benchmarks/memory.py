"""`evolve --memory` beside a tuned PID on four plants, and on the standard tests of two poles.

python benchmarks/memory.py [motor oven tanks cruise two-poles] [--seeds 5]
"""

import argparse
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import sexp_rgp as rgp

EPISODES = 6000
PID = """
(defparameter *kp* 0.5) (defparameter *ki* 0.02) (defparameter *kd* 0.1)
(defparameter *windup* 200.0) (defparameter *filter* 0.5) (defparameter *bias* 0.1)
(let ((err (- setpoint measured)))
  (act (+ *bias* (* *kp* err) (* *ki* (integral err *windup*))
          (* -1 *kd* (delta (smooth *filter* measured))))))"""
PLANTS = {
    "oven": """
(defworld oven
  "A heater warms a wall, which warms the air, which a slow probe measures."
  (:state (room (uniform 10.0 30.0)) (leak (uniform 0.02 0.05)) (target (uniform 60.0 160.0))
          (wall room) (air room) (probe room))
  (:observations (setpoint target) (measured (+ probe (normal 0.0 0.3))))
  (:controls (power 0.0 10.0))
  (:step (when (= steps 150) (setf leak (uniform 0.02 0.05))))
  (:rates 1.0
          (wall (- power (* 0.15 (- wall air))))
          (air (- (* 0.15 (- wall air)) (* leak (- air room))))
          (probe (* 0.25 (- air probe))))
  (:reward (- (abs (- target air))))
  (:settings :max-steps 300))""",
    "tanks": """
(defworld tanks
  "A pump fills one tank, which drains into a second. The second's level is to be held."
  (:state (outlet (uniform 0.3 0.5)) (target (uniform 2.0 12.0)) (upper 5.0) (lower 5.0))
  (:observations (setpoint target) (measured (+ lower (normal 0.0 0.05))))
  (:controls (pump 0.0 3.0))
  (:step (when (= steps 125) (setf target (uniform 2.0 12.0))))
  (:rates 1.0
          (upper (- pump (* 0.4 (sqrt (max upper 0.0)))))
          (lower (- (* 0.4 (sqrt (max upper 0.0))) (* outlet (sqrt (max lower 0.0))))))
  (:reward (- (abs (- target lower))))
  (:settings :max-steps 250))""",
    "cruise": """
(defworld cruise
  "A car of unknown mass with a slow engine holds a speed over hills."
  (:state (mass (uniform 1.0 2.0)) (target (uniform 10.0 30.0)) (slope (uniform -0.3 0.6))
          (speed (uniform 10.0 30.0)) (thrust 0.0))
  (:observations (setpoint target) (measured (+ speed (normal 0.0 0.1))))
  (:controls (throttle -3.0 4.0))
  (:step (when (= steps 120) (setf slope (uniform -0.3 0.6))))
  (:rates 0.2
          (thrust (/ (- throttle thrust) 0.8))
          (speed (- (/ (- thrust (* 0.002 speed speed)) mass) slope)))
  (:reward (- (abs (- target speed))))
  (:settings :max-steps 240))""",
}


def evolved(world, seed):
    began = time.perf_counter()
    best = rgp.evolve(world, memory=True, seed=seed).best
    return best, time.perf_counter() - began


def mean_return(controller, world, episodes, **settings):
    found = rgp.evaluate(
        controller, world=world, episodes=episodes, seed=10**6, workers=1, **settings
    )
    return found.summary()["programs"][0]["mean_return"]


def beside_pid(name, seed):
    with TemporaryDirectory() as folder:
        world, pid = name, rgp.load("motor-pid")
        if name in PLANTS:
            world, pid = Path(folder, f"{name}.world"), rgp.parse(PID)
            world.write_text(PLANTS[name])
        tuned, (best, seconds) = rgp.tune(pid, world, seed=seed).best, evolved(world, seed)
        scores = [mean_return(controller, world, EPISODES) for controller in (tuned, best)]
    return {"PID": scores[0], "evolved": scores[1], "nodes": best.nodes, "seconds": seconds}


def two_poles(name, seed):
    best, seconds = evolved(name, seed)

    def steps(start, most):
        return mean_return(best, name, 1, globals={"*start*": start}, max_steps=most)

    starts = sum(steps(start, 1000) == 1000 for start in range(1, 626))
    return {"steps": steps(0, 100_000), "of 625": starts, "nodes": best.nodes, "seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=["motor", *PLANTS, "two-poles"])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for name in arguments.worlds:
        measure = two_poles if name == "two-poles" else beside_pid
        runs = [measure(name, seed) for seed in range(1, arguments.seeds + 1)]
        for key in runs[0]:
            each = ", ".join(f"{run[key]:.6g}" for run in runs)
            print(f"{name}, {key}: {median(run[key] for run in runs):.6g} ({each})", flush=True)


if __name__ == "__main__":
    main()
