"""Does a study's runs on a pool, and saves them as they come in."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import msgspec

from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.workers import Stopped
from sexp_rgp.runs import folders
from sexp_rgp.runs.interrupts import on_interrupt
from sexp_rgp.runs.loop import CHECKPOINT_SECONDS, TICK_SECONDS
from sexp_rgp.runs.plans import PlanReader, Progress, RunOptions
from sexp_rgp.runs.studies import tasks
from sexp_rgp.runs.studies.checkpoints import CHECKPOINTS, Ledger
from sexp_rgp.runs.studies.design import Arm, Case, Study, Trial, check_size
from sexp_rgp.runs.studies.reading import worlds_named
from sexp_rgp.runs.studies.tasks import Outcome, Task
from sexp_rgp.syntax.errors import RgpError

COMMAND = "study"
FILES = (CHECKPOINTS, "champions", "*.csv", "summary.txt", "result.json")


class Result(NamedTuple):
    trial: Trial
    outcome: Outcome


@dataclass(frozen=True)
class Findings:
    """Every run of a study, in the order of its cases, arms and runs."""

    study: Study
    seed: int
    folder: Path
    results: list[Result]

    def arms(self, case: Case) -> Iterator[tuple[Arm, list[Result]]]:
        mine = (result for result in self.results if result.trial.case is case)
        for arm, results in groupby(mine, key=lambda result: result.trial.arm):
            yield arm, list(results)


@contextmanager
def started(
    study: Study,
    seed: int,
    folder: Path,
    read_plan: PlanReader,
    controls: RunOptions,
    named: Sequence[str] = (),
) -> Iterator[Findings]:
    """Do every run. The folder stays locked while the caller writes its files.

    `named` is what `rgp resume` would have to be given as `--world`.
    In progress reports, `generation` and `planned` count runs, and `row` is the latest `Trial`.
    """
    record = folders.new_record(COMMAND, seed, msgspec.to_builtins(study))
    with folders.claimed(folder, record, [*FILES, *(f"{case.name}*.png" for case in study.cases)]):
        with folders.abandoned_on_error(folder):
            conductor = _StudyRunner(study, folder, record, read_plan, controls)
            executor = conductor.prepare()
        with executor:
            conductor.finish(executor, named)
        yield conductor.findings()


@contextmanager
def resumed(
    folder: Path, named: Sequence[str], read_plan: PlanReader, controls: RunOptions, recover: bool
) -> Iterator[Findings]:
    """As `started`, doing only the runs that are missing."""
    with folders.reopened(folder, [*FILES, "*.png"]) as record:
        study, worlds = saved_study(folder), worlds_named(named)
        conductor = _StudyRunner(study, folder, record, read_plan, controls, worlds)
        conductor.ledger.load(recover)
        if conductor.waiting():
            with conductor.prepare() as executor:
                conductor.finish(executor, named)
        yield conductor.findings()


def saved_study(folder: Path) -> Study:
    record = folders.read_record(folder)
    with folders.blaming(folder / folders.SETTINGS):
        try:
            study = msgspec.convert(record.job, Study)
        except msgspec.ValidationError as error:
            raise RgpError(str(error)) from None
        check_size(study)
    return study


class _StudyRunner:
    def __init__(
        self,
        study: Study,
        folder: Path,
        record: folders.Record,
        read_plan: PlanReader,
        controls: RunOptions,
        named: Sequence[str] | None = None,  # None for a study that the user has just given
    ) -> None:
        self.study, self.folder, self.seed = study, folder, record.seed
        self.controls = controls
        self.trials = list(study.trials(record.seed))
        arms = [arm for case in study.cases for arm in case.arms]
        self.plans = [read_plan(arm.job, trusted=named is None, named=named or ()) for arm in arms]
        self._pickled = dict(zip(map(id, arms), map(pickle.dumps, self.plans), strict=True))
        self.ledger = Ledger(folder, record, self.trials, self.plans[0].columns)

    def waiting(self) -> list[int]:
        return [index for index in range(len(self.trials)) if index not in self.ledger.finished]

    def prepare(self) -> Executor:
        """Open each search here first: any error shows early, and no worker has to compile."""
        controls = self.controls
        executor = Executor(controls.workers, controls.stop, controls.scheduler)
        try:
            executor.pool.warm_up("numba", type(self.plans[0]).__module__, tasks.__name__)
            with Executor(1) as alone:
                for plan in self.plans:
                    plan.open(alone, controls.on_compile)
        except BaseException:
            executor.pool.close()
            raise
        return executor

    def finish(self, executor: Executor, named: Sequence[str]) -> None:
        try:
            with on_interrupt(executor.interrupt):
                try:
                    self._collect(executor)
                finally:
                    self.ledger.save()
            if executor.hurried:
                raise Stopped
        except Stopped:
            raise KeyboardInterrupt from None
        except RgpError as error:
            command = folders.resume_command(self.folder, named)
            error.message += f"\nThe runs so far are kept; `{command}` goes on from there"
            raise

    def findings(self) -> Findings:
        finished = self.ledger.finished
        results = [Result(trial, finished[index]) for index, trial in enumerate(self.trials)]
        return Findings(self.study, self.seed, self.folder, results)

    def _collect(self, executor: Executor) -> None:
        report, next_checkpoint = self._reporter(), 0.0
        while batches := self._batches(self.waiting()):
            report(self.trials[batches[0][0]])
            for place, outcomes in executor.pool.completed(tasks.perform, map(self._task, batches)):
                for index, outcome in zip(batches[place], outcomes, strict=True):
                    self.ledger.add(index, outcome)
                # Nothing may come in for a long while after a long run, so that is saved at once.
                slow = outcome.history["seconds"][-1] > TICK_SECONDS
                if slow or perf_counter() >= next_checkpoint:
                    self.ledger.save()
                    next_checkpoint = perf_counter() + CHECKPOINT_SECONDS
                report(self.trials[index])

    def _reporter(self) -> Callable[[Trial], None]:
        began, already, due = perf_counter(), len(self.ledger.finished), 0.0

        def report(latest: Trial) -> None:
            nonlocal due
            done, total, now = len(self.ledger.finished), len(self.trials), perf_counter()
            if now >= due or done == total:
                due, seconds = now + TICK_SECONDS, now - began
                left = seconds * (total - done) / (done - already) if done > already else None
                self.controls.on_progress(Progress(done, latest, total, seconds, left))

        return report

    def _batches(self, indices: Sequence[int]) -> list[list[int]]:
        """Tasks' worths of runs, with all arms abreast so that the time left can be judged."""
        batches = []
        for _, group in groupby(indices, key=lambda index: id(self.trials[index].arm)):
            members = list(group)
            size = self.trials[members[0]].arm.batch
            batches += [members[first : first + size] for first in range(0, len(members), size)]
        return sorted(batches, key=lambda batch: self._share_before(batch[0]))

    def _share_before(self, index: int) -> float:
        return (self.trials[index].run - 1) / self.trials[index].case.runs

    def _task(self, batch: list[int]) -> Task:
        case, arm, *_ = self.trials[batch[0]]
        runs = [(self.trials[index].seed, self.ledger.under_way(index)) for index in batch]
        return Task(self._pickled[id(arm)], case.champions, runs, tasks.STRETCH_SECONDS)
