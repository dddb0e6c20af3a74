"""The loop that runs any search, from its seed or from a checkpoint."""

import math
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from pathlib import Path
from time import perf_counter
from typing import Any

from threadpoolctl import threadpool_limits

from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.workers import Stopped
from sexp_rgp.runs import checkpoints, folders, results
from sexp_rgp.runs.history import HISTORY, check_history
from sexp_rgp.runs.interrupts import on_interrupt
from sexp_rgp.runs.journal import Journal, RunState
from sexp_rgp.runs.plans import (
    Ending,
    Plan,
    Progress,
    Run,
    RunFailed,
    RunOptions,
    names_to_repeat,
)
from sexp_rgp.search.protocol import Paced, SearchOf, Snapshot
from sexp_rgp.syntax.errors import InternalError, RgpError
from sexp_rgp.worlds.gym import module_of
from sexp_rgp.worlds.loaded_code import running_unedited

TICK_SECONDS = 0.1  # between reports of progress; a generation in between costs next to nothing
CHECKPOINT_SECONDS = 1.0
CHECKPOINT_SHARE = 0.02  # of the time, at most, which spaces out large checkpoints
MAX_TIME_LIMIT = 10**8
# Of a time limit: the part kept for choosing the champion, and the least that the search gets.
CHOOSING_SHARE, LEAST_SHARE = 0.05, 0.25
FILES = (HISTORY, checkpoints.LATEST, checkpoints.PREVIOUS, *results.FILES)
SCHEDULER_UNUSED = (
    "The scheduler is not used: one run in a compiled world is quicker on local threads. "
    "It serves studies and gym: worlds."
)


def start(
    plan: Plan,
    folder: Path | None = None,
    time_limit: float | None = None,
    options: RunOptions | None = None,
    seconds: float = 0.0,
    start_up: float = 0.0,
) -> Run:
    """Run a search, and write its folder if it has one. So many `seconds` are already spent.

    The time limit also covers so many seconds of `start_up`, though not any compiling.
    Ctrl-C gives the best so far, with `ending` "interrupted", or raises if there is none yet.
    """
    check_time_limit(time_limit)
    record = folders.new_record(plan.command, plan.seed, plan.to_table(), time_limit)
    options, began, compiling = options or RunOptions(), perf_counter(), threading.Event()

    def on_compile() -> None:
        compiling.set()
        options.on_compile()

    with _current_code(plan), ExitStack() as stack:
        if folder:
            stack.enter_context(folders.claimed(folder, record, FILES))
        with folders.abandoned_on_error(folder):
            executor = stack.enter_context(Executor(options.workers, scheduler=options.scheduler))
            search = plan.open(executor, on_compile)
        start_up += 0.0 if compiling.is_set() else perf_counter() - began
        state = RunState(job=checkpoints.job_digest(record), seconds=seconds)
        journal = Journal(plan, record, folder, state)
        return _Runner(search, executor, journal, options, start_up).run()


def resume(
    read_plan: Callable[[dict[str, Any]], Plan], folder: Path, options: RunOptions, recover: bool
) -> Run:
    """Go on with a run, to the result of an unbroken one. One that is over is only read."""
    with (
        folders.reopened(folder, FILES) as record,
        Executor(options.workers, scheduler=options.scheduler) as executor,
        ExitStack() as stack,
    ):
        plan = read_plan(record.job)
        stack.enter_context(_current_code(plan))

        def take_up(path: Path | None) -> "Run | _Runner":
            state, snapshot = RunState(job=checkpoints.job_digest(record)), Snapshot()
            if path:
                state, snapshot = checkpoints.read_archive(path, RunState, state.job)
            journal = Journal(plan, record, folder, state)
            if path and state.finalists is not None:
                with folders.blaming(path):
                    return journal.saved_run()
            check_history(folder / HISTORY, state.history)
            search = plan.open(executor, options.on_compile)
            if path:
                with folders.blaming(path):
                    restore(search, snapshot, state.generation)
            return _Runner(search, executor, journal, options)

        found = checkpoints.load_checkpoint(folder, take_up, recover) or take_up(None)
        return found if isinstance(found, Run) else found.run()


def check_time_limit(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds <= MAX_TIME_LIMIT:
        limits = f"more than 0 and at most {MAX_TIME_LIMIT:,} seconds"
        raise RgpError(f"a time limit is {limits}, not {seconds}")


def _current_code(plan: Plan) -> AbstractContextManager[None]:
    world = plan.world_at(1)
    return running_unedited(module_of(world.base)) if world.is_external else nullcontext()


def restore(search: SearchOf[Any], snapshot: Snapshot, generation: int) -> None:
    search.restore(snapshot)
    if not search.generation == generation > 0:
        raise RgpError("its counts of generations disagree")


def advance(
    search: SearchOf[Any],
    stop: threading.Event,
    on_row: Callable[[Any], None],
    deadline: float,
    last_generation: float = math.inf,
) -> Exception | None:
    """Run generations until there is a reason to stop. Gives the search's error, if any."""
    while not (search.finished or stop.is_set() or search.generation >= last_generation):
        try:
            row = search.advance()
        except Stopped:
            break
        except Exception as error:
            return error
        on_row(row)
        if perf_counter() >= deadline:
            break
    return None


class _Runner:
    """One stretch of a run, from a start or a resume to the next stop."""

    def __init__(
        self,
        search: SearchOf[Any],
        executor: Executor,
        journal: Journal,
        options: RunOptions,
        start_up: float = 0.0,
    ) -> None:
        self.search, self.executor = search, executor
        self.journal, self.options = journal, options
        record = journal.record
        self.last_generation = record.stopped_at or math.inf
        limit = math.inf if record.stopped_at else record.time_limit or math.inf
        self.time_limit = max(limit * (1 - CHOOSING_SHARE) - start_up, limit * LEAST_SHARE)
        self.origin = perf_counter() - journal.state.seconds
        self.deadline = self.origin + self.time_limit
        self.next_tick, self.next_checkpoint = 0.0, perf_counter() + CHECKPOINT_SECONDS
        self.rows: list[Any] = []  # since the last tick
        self.latest: Any = None
        self.paced = search if record.time_limit and isinstance(search, Paced) else None

    def run(self) -> Run:
        if self.options.scheduler and self.journal.plan.world_at(1).is_compiled:
            self.options.on_note(SCHEDULER_UNUSED)
        with on_interrupt(self.executor.interrupt), self.journal.opened():
            self.options.on_begin(self.journal.state.seconds)
            self._keep_pace()
            failure = self._advance()
            ending = "failed" if failure else self._ending()
            self._tick()
            if ending == "time limit":
                self.journal.note_time_up()
            self.journal.checkpoint(self.search)
            if failure:
                raise self._kept(failure)
            if not self.search.generation:
                self.options.on_note(
                    "Interrupted in the first generation, so there is no best yet."
                )
                raise KeyboardInterrupt
            try:
                return self._conclude(ending)
            except InternalError as error:
                raise RunFailed(error, self._where_kept(), None) from None

    def _advance(self) -> Exception | None:
        over = threading.Event()
        watchdog = threading.Thread(target=self._watch, args=(over,), daemon=True)
        watchdog.start()
        try:
            stop = self.executor.stop
            with threadpool_limits(1, "blas"):  # the matrices are small, and the cores are taken
                return advance(self.search, stop, self._add, self.deadline, self.last_generation)
        finally:
            over.set()
            watchdog.join()

    def _keep_pace(self) -> None:
        if self.paced:
            self.paced.keep_pace((perf_counter() - self.origin) / self.time_limit)

    def _add(self, row: Any) -> None:
        self.rows.append(row)
        self._keep_pace()
        if perf_counter() >= self.next_tick and not self.search.finished:
            self._tick()
            self._checkpoint_if_due()
            self.next_tick = perf_counter() + TICK_SECONDS

    def _watch(self, over: threading.Event) -> None:
        """Cut a long generation short when the time is up, or when the caller asks."""
        while not over.wait(TICK_SECONDS):
            if self.options.stop and self.options.stop.is_set():
                self.executor.interrupt()
            elif perf_counter() >= self.deadline and self.search.generation:
                self.executor.stop.set()

    def _ending(self) -> Ending:
        if self.search.finished:
            return "finished"
        timed_out = self.search.generation and perf_counter() >= self.deadline
        counted_out = self.search.generation >= self.last_generation
        return "time limit" if timed_out or counted_out else "interrupted"

    def _tick(self) -> None:
        seconds = perf_counter() - self.origin
        self.latest = self.rows[-1] if self.rows else self.latest
        self.journal.add(self.rows, seconds)
        if self.latest is not None:
            done, planned = self.search.generation, self.search.planned
            left = min(planned or math.inf, self.last_generation) / done * seconds - seconds
            left = max(0.0, min(left, self.time_limit - seconds))
            estimate = None if math.isinf(left) else left
            self.options.on_progress(Progress(done, self.latest, planned, seconds, estimate))

    def _checkpoint_if_due(self) -> None:
        if (began := perf_counter()) >= self.next_checkpoint:
            self.journal.checkpoint(self.search)
            cost = perf_counter() - began
            self.next_checkpoint = began + max(CHECKPOINT_SECONDS, cost / CHECKPOINT_SHARE)

    def _conclude(self, ending: Ending) -> Run:
        """Validate the champion. If Ctrl-C comes first, that is hurried and does not count."""
        self.executor.stop.clear()
        self.executor.is_out_of_time = ending == "time limit"
        if not self.executor.hurried:
            with suppress(Stopped):
                result = self.journal.plan.compared(self.search.result(), self.executor)
                if not self.executor.hurried:
                    return self.journal.conclude(self.search, result, ending)
            self.executor.stop.clear()
        return self.journal.conclude(self.search, self.search.result(), "interrupted")

    def _kept(self, failure: Exception) -> Exception:
        """The search's error, once all that can be saved of the run has been."""
        run = None
        if self.search.generation:
            self.executor.hurried = True
            with suppress(Exception):  # the world may well fail again
                run = self.journal.conclude(self.search, self.search.result(), "failed")
        if not isinstance(failure, RgpError):
            return failure
        return RunFailed(failure, self._where_kept(), run)

    def _where_kept(self) -> str:
        folder, done = self.journal.folder, self.search.generation
        if not folder:
            return ""
        kept = f"up to generation {done:,}" if done else "at its start"
        command = folders.resume_command(folder, names_to_repeat(self.journal.plan))
        return f"\nThe run is kept {kept}; `{command}` goes on from there"
