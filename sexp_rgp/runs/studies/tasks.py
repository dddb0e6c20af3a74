"""A worker's part in a study: some whole runs, or the next stretch of a long one."""

import pickle
from time import perf_counter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.workers import Stopped, stop_event
from sexp_rgp.runs import loop
from sexp_rgp.runs.plans import Plan
from sexp_rgp.search.protocol import Snapshot

# A run comes back after this long to be checkpointed, which is the most that a stop can lose.
STRETCH_SECONDS = 20.0


class Champion(msgspec.Struct, frozen=True):
    program: str
    nodes: int
    fitness: float
    standard_error: float


class StudyRun(NamedTuple):
    """A run in a study, or as much of it as has been done."""

    history: dict[str, NDArray[Any]]  # the plan's columns, and `seconds` at each row's end
    champion: Champion | None = None
    snapshot: Snapshot | None = None  # until it is over

    @property
    def generations(self) -> int:
        return len(self.history["seconds"])


class StudyTask(NamedTuple):
    plan: bytes  # pickled, so that a world that will not open is the task's error, not the pool's
    champions: bool
    runs: list[tuple[int, StudyRun | None]]  # each one's seed, and where it had got to
    stretch_seconds: float


def perform(task: StudyTask) -> list[StudyRun]:
    plan: Plan = pickle.loads(task.plan)
    with Executor(1, stop_event()) as executor:
        return [
            _stretch(plan.with_seed(seed), executor, before, task) for seed, before in task.runs
        ]


def _stretch(plan: Plan, executor: Executor, before: StudyRun | None, task: StudyTask) -> StudyRun:
    search, spent = plan.open(executor, lambda: None), 0.0
    if before:
        loop.restore(search, before.snapshot or {}, before.generations)
        spent = float(before.history["seconds"][-1])
    rows: list[tuple[Any, ...]] = []
    began = perf_counter()

    def record(row: tuple[Any, ...]) -> None:
        rows.append((*row, spent + perf_counter() - began))

    if failure := loop.advance(search, executor.stop, record, began + task.stretch_seconds):
        raise failure
    if executor.stop.is_set():
        raise Stopped
    columns = zip((*plan.columns, "seconds"), zip(*rows, strict=True), strict=True)
    history = {name: np.array(values) for name, values in columns}
    if before:
        history = {name: np.concatenate([before.history[name], history[name]]) for name in history}
    if not search.finished:
        return StudyRun(history, snapshot=search.snapshot())
    if not task.champions:
        return StudyRun(history)
    best = search.result().champion
    scores = int(best.nodes), float(best.fitness), float(best.standard_error)
    return StudyRun(history, Champion(best.program.text(), *scores))
