"""A worker's part in a study: some whole runs, or the next stretch of a long one."""

import pickle
from time import perf_counter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.workers import Stopped, stop_event
from sexp_rgp.runs.plans import Plan
from sexp_rgp.search.protocol import Snapshot

# A run comes back after this long to be checkpointed, which is the most that a stop can lose.
STRETCH_SECONDS = 20.0


class Champion(msgspec.Struct, frozen=True):
    program: str
    nodes: int
    fitness: float
    standard_error: float


class Outcome(NamedTuple):
    """A run, or as much of it as has been done."""

    history: dict[str, NDArray[Any]]  # the plan's columns, and `seconds` at each row's end
    champion: Champion | None = None
    snapshot: Snapshot | None = None  # until it is over


class Task(NamedTuple):
    plan: bytes  # pickled, so that a world that will not open is the task's error, not the pool's
    champions: bool
    runs: list[tuple[int, Outcome | None]]  # each one's seed, and where it had got to
    stretch_seconds: float


def perform(task: Task) -> list[Outcome]:
    plan: Plan = pickle.loads(task.plan)
    with Executor(1, stop_event()) as executor:
        return [
            _stretch(plan.with_seed(seed), executor, before, task) for seed, before in task.runs
        ]


def _stretch(plan: Plan, executor: Executor, before: Outcome | None, task: Task) -> Outcome:
    search = plan.open(executor, lambda: None)
    if before and before.snapshot is not None:
        search.restore(before.snapshot)
    rows: list[tuple[Any, ...]] = []
    spent = float(before.history["seconds"][-1]) if before else 0.0
    began = now = perf_counter()
    while not search.finished and (not rows or now - began < task.stretch_seconds):
        if executor.stop.is_set():
            raise Stopped
        rows.append((*search.advance(), spent + (now := perf_counter()) - began))
    columns = zip((*plan.columns, "seconds"), zip(*rows, strict=True), strict=True)
    history = {name: np.array(values) for name, values in columns}
    if before:
        history = {name: np.concatenate([before.history[name], history[name]]) for name in history}
    if not search.finished:
        return Outcome(history, snapshot=search.snapshot())
    if not task.champions:
        return Outcome(history)
    best = search.result().champion
    scores = int(best.nodes), float(best.fitness), float(best.standard_error)
    return Outcome(history, Champion(best.program.text(), *scores))
