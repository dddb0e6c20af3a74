"""Does a study's runs on a pool, saves them as they come in, and writes the tables."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from time import perf_counter
from typing import Any

import msgspec

from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.workers import Stopped
from sexp_rgp.runs import cycling, folders
from sexp_rgp.runs.interrupts import on_interrupt
from sexp_rgp.runs.loop import CHECKPOINT_SECONDS, TICK_SECONDS
from sexp_rgp.runs.plans import Plan, Progress, RunOptions
from sexp_rgp.runs.results import RESULT
from sexp_rgp.runs.studies import baselines, tables, tasks
from sexp_rgp.runs.studies.analysis import StudyResult, analyse
from sexp_rgp.runs.studies.checkpoints import CHECKPOINTS, StudyCheckpoints
from sexp_rgp.runs.studies.design import Study, Trial, check_size
from sexp_rgp.runs.studies.reading import imported_worlds, read_study, worlds_named
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.wording import counted

SUMMARY = "summary.txt"  # which the views write, as they do the pictures
FILES = (CHECKPOINTS, "champions", "*.csv", SUMMARY, RESULT)


def start_study(
    names: Sequence[str],
    seed: int,
    folder: Path | None = None,
    options: RunOptions | None = None,
    runs: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> StudyResult:
    """Do every run of these files or bundled studies, by default in a fresh folder.

    `runs` and `settings` apply to every case. In progress reports, `generation` and `planned`
    count runs, and `row` is the latest `Trial`. A KeyboardInterrupt says how to go on.
    """
    study, options = read_study(names, runs, settings or {}), options or RunOptions()
    folder = folder or folders.fresh_folder(names[0])
    options.on_note(f"Studying {counted(study.runs, 'run')} with seed {seed}, into {folder}")
    files = [name for name in names if Path(name).is_file()]
    command = folders.resume_command(folder, files if imported_worlds(study.cases) else [])
    record = folders.new_record("study", seed, msgspec.to_builtins(study))
    pictures = [f"{case.name}*.png" for case in study.cases]
    with _advising(command), folders.claimed(folder, record, [*FILES, *pictures]):
        with folders.abandoned_on_error(folder):
            runner = _StudyRunner(study, folder, record, options, None)
            executor = runner.prepare()
        runner.finish(executor, command)
        return runner.result()


def resume_study(
    folder: Path, named: Sequence[str], options: RunOptions, recover: bool
) -> StudyResult:
    """As `start_study`, doing only the runs that are missing."""
    options.on_note(f"Resuming {folder}")
    command = folders.resume_command(folder, named)
    with _advising(command), folders.reopened(folder, [*FILES, "*.png"]) as record:
        with folders.blaming(folder / folders.SETTINGS):
            study = folders.converted(record.job, Study)
            check_size(study)
        runner = _StudyRunner(study, folder, record, options, worlds_named(named))
        runner.saved.load(recover)
        if runner.waiting():
            runner.finish(runner.prepare(), command)
        return runner.result()


@contextmanager
def _advising(command: str) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, Stopped):
        raise KeyboardInterrupt(f"Interrupted. To go on: {command}") from None


class _StudyRunner:
    def __init__(
        self,
        study: Study,
        folder: Path,
        record: folders.Record,
        options: RunOptions,
        named: Sequence[str] | None,  # None for a study that the user has just given
    ) -> None:
        self.study, self.folder, self.seed, self.options = study, folder, record.seed, options
        self.trials = list(study.trials(record.seed))
        arms = [arm for case in study.cases for arm in case.arms]
        self.plans: list[Plan] = [
            cycling.read_plan(arm.job)
            if study.command == "cycle"
            else baselines.read_plan(arm.job, trusted=named is None, named=named or ())
            for arm in arms
        ]
        self._pickled = dict(zip(map(id, arms), map(pickle.dumps, self.plans), strict=True))
        self.saved = StudyCheckpoints(folder, record, self.trials, self.plans[0].columns)

    def waiting(self) -> list[int]:
        return [index for index in range(len(self.trials)) if index not in self.saved.finished]

    def prepare(self) -> Executor:
        """Open each search here first: any error shows early, and no worker has to compile."""
        options = self.options
        with ExitStack() as stack:
            executor = Executor(options.workers, options.stop, options.scheduler)
            stack.enter_context(executor)
            executor.pool.warm_up("numba", type(self.plans[0]).__module__, tasks.__name__)
            with Executor(1) as alone:
                for plan in self.plans:
                    plan.open(alone, options.on_compile)
            stack.pop_all()
        return executor

    def finish(self, executor: Executor, resume_command: str) -> None:
        """Do the runs that are waiting, and close the executor."""
        try:
            with executor, on_interrupt(executor.interrupt):
                try:
                    self._collect(executor)
                finally:
                    self.saved.save()
        except RgpError as error:
            error.message += f"\nThe runs so far are kept; `{resume_command}` goes on from there"
            raise
        if executor.hurried:
            raise Stopped

    def result(self) -> StudyResult:
        runs = [(trial, self.saved.finished[index]) for index, trial in enumerate(self.trials)]
        result = StudyResult(self.study, self.seed, self.folder, analyse(self.study, runs))
        if not (self.folder / RESULT).exists():
            tables.write_results(result, self.plans[0].columns)
        return result

    def _collect(self, executor: Executor) -> None:
        report, next_checkpoint = self._reporter(), 0.0
        while batches := self._batches(self.waiting()):
            report(self.trials[batches[0][0]])
            for place, runs in executor.pool.completed(tasks.perform, map(self._task, batches)):
                for index, run in zip(batches[place], runs, strict=True):
                    self.saved.add(index, run)
                # Nothing may come in for a long while after a long run, so that is saved at once.
                slow = run.history["seconds"][-1] > TICK_SECONDS
                if slow or perf_counter() >= next_checkpoint:
                    self.saved.save()
                    next_checkpoint = perf_counter() + CHECKPOINT_SECONDS
                report(self.trials[index])

    def _reporter(self) -> Callable[[Trial], None]:
        began, already, due = perf_counter(), len(self.saved.finished), 0.0

        def report(latest: Trial) -> None:
            nonlocal due
            done, total, now = len(self.saved.finished), len(self.trials), perf_counter()
            if now >= due or done == total:
                due, seconds = now + TICK_SECONDS, now - began
                left = seconds * (total - done) / (done - already) if done > already else None
                self.options.on_progress(Progress(done, latest, total, seconds, left))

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

    def _task(self, batch: list[int]) -> tasks.StudyTask:
        case, arm, *_ = self.trials[batch[0]]
        runs = [(self.trials[index].seed, self.saved.under_way(index)) for index in batch]
        return tasks.StudyTask(self._pickled[id(arm)], case.champions, runs, tasks.STRETCH_SECONDS)
