"""Maps a function over tasks in other processes: local ones, or those of a Dask scheduler."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.streams import divert_native_output, reserve_standard_output
from sexp_rgp.worlds import loaded_code
from sexp_rgp.worlds.gym.reuse import close_idle
from sexp_rgp.worlds.gym.simulator import close_all

Task = TypeVar("Task")
Result = TypeVar("Result")

POLL_SECONDS = 0.05  # how soon a request to stop is noticed
MAX_RESTARTS = 3  # with no task done in between
CONNECT_SECONDS = 3
CLOSING_SECONDS = 3  # for a worker to close its environments
NO_WORKER_SECONDS = 20  # for a cluster's first worker to join, or its last to be replaced
CENSUS_SECONDS = 1  # between counts of a cluster's workers
TASKS_AHEAD = 2  # sent for each worker and not yet done: as many as joblib's own queue holds
TASKS_FOR_LATECOMERS = 128  # more, for workers that join a cluster in the middle of a call

# Its `stop` is the pool's own or, in a local worker, one that is set when the pool is done with it.
_inline = threading.local()


class Stopped(Exception):
    """Work was abandoned on request. A search is as it was before that generation."""


def stop_event() -> threading.Event:
    """For a long task to watch. It is the pool's own when the task runs in this process."""
    return getattr(_inline, "stop", None) or threading.Event()


def collect_seldom() -> None:
    """For a process of our own. Looking for cycles would take a fifth of numba's start-up."""
    gc.set_threshold(50_000)


class _Reply(NamedTuple, Generic[Result]):
    versions: dict[str, str]  # of the modules that the worker has imported
    outcome: Result | RgpError


def _perform(function: Callable[[Task], Result], task: Task) -> _Reply[Result]:
    """An error goes back with the versions too, since it may be one that has been mended."""
    outcome: Result | RgpError
    try:
        outcome = function(task)
    except RgpError as error:
        outcome = error
    return _Reply(loaded_code.loaded_versions(), outcome)


class Pool:
    """Workers start at the first call and stay warm until `close`. One worker means inline.

    Setting `stop` makes the call in hand raise `Stopped`. A task may run twice, if its worker
    dies, so it must be a pure function of its argument. A result is refused if its worker runs
    other code than this process does.
    """

    def __init__(self, workers: int, stop: threading.Event, scheduler: str | None = None) -> None:
        self.stop, self._workers = stop, workers
        self._client = _connect(scheduler) if scheduler is not None else None
        self._executor: Any = self._client and self._client.get_executor(pure=False)
        self._latest: Future[Any]
        self._agreed: dict[str, str] = {}  # the versions that workers have been found to share
        self._counted_at = time.monotonic()
        self._deserted_at: float | None = None  # since when the cluster has had no workers

    @property
    def workers(self) -> int:
        """How many tasks can run at once."""
        with self._dask_errors():
            return max(1, sum(self._client.nthreads().values())) if self._client else self._workers

    @property
    def inline(self) -> bool:
        return self._workers == 1 and not self._client

    def warm_up(self, *modules: str) -> None:
        """Have local workers start, and import these, while the caller does something else."""
        if not self.inline and not self._client and self._executor is None:
            self._start_workers(modules)

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        """The results, in order. The function must be at the top level of a module."""
        results = dict(self.completed(function, tasks))
        return [results[index] for index in range(len(results))]

    def completed(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[int, Result]]:
        """Each task's index and result, as they come."""
        if not self.inline:
            yield from self._sent_away(function, enumerate(tasks))
            return
        for index, task in enumerate(tasks):
            if self.stop.is_set():
                raise Stopped
            _inline.stop = self.stop
            yield index, function(task)

    def close(self) -> None:
        if self._client:
            _close_environments(self._client)
            self._client.close(timeout=CONNECT_SECONDS)
        else:
            self._kill_workers()
        close_idle(forget=True)

    def _sent_away(
        self, function: Callable[[Task], Result], tasks: Iterator[tuple[int, Task]]
    ) -> Iterator[tuple[int, Result]]:
        if not self._agreed:  # ours are noted before a worker's import can rewrite a .pyc file
            self._agreed = loaded_code.loaded_versions()
        running: dict[Future[_Reply[Result]], tuple[int, Task]] = {}
        ahead = TASKS_AHEAD * self.workers + (TASKS_FOR_LATECOMERS if self._client else 0)
        unsent, restarts = deque(islice(tasks, ahead)), 0
        try:
            while running or unsent:
                if self.stop.is_set():
                    raise Stopped
                try:
                    while unsent:
                        running[self._submit(function, unsent[0][1])] = unsent[0]
                        unsent.popleft()
                    for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                        result, restarts = self._result(future), 0
                        unsent.extend(islice(tasks, 1))
                        yield running.pop(future)[0], result
                    self._check_scheduler()
                    self._check_workers()
                except BrokenExecutor:
                    if (restarts := restarts + 1) > MAX_RESTARTS:
                        raise RgpError(_KEEPS_DYING) from None
                    self._kill_workers()
                    unsent, running = deque([*running.values(), *unsent]), {}
        finally:
            if running and not self._client:
                self._kill_workers()
            for future in running if self._client else ():
                future.cancel()

    def _submit(self, function: Callable[[Task], Result], task: Task) -> Future[_Reply[Result]]:
        if self._executor is None:
            self._start_workers(())
        with self._dask_errors():
            future: Future[_Reply[Result]] = self._executor.submit(_perform, function, task)
        self._latest = future
        return future

    def _start_workers(self, modules: tuple[str, ...]) -> None:
        """Fresh interpreters, never forks, which do not run the caller's `__main__` again."""
        from multiprocessing import Pipe

        from joblib.externals.loky import ProcessPoolExecutor

        # Closing our end tells every worker to stop. Unlike an Event, it survives a kill.
        theirs, self._dismissal = Pipe(duplex=False)
        arguments = (os.getpid(), theirs, modules)
        with _trackers_quiet():
            executor = ProcessPoolExecutor(self._workers, initializer=_serve, initargs=arguments)
            with _interrupts_held():
                self._latest = executor.submit(int)  # the first task starts them all
                self._executor = executor

    def _result(self, future: Future[_Reply[Result]]) -> Result:
        with self._dask_errors():
            versions, outcome = future.result()
        if unchecked := dict(versions.items() - self._agreed.items()):
            if names := loaded_code.differing(unchecked):
                raise RgpError(self._other_code(names))
            self._agreed |= unchecked
        if isinstance(outcome, RgpError):
            raise outcome
        return outcome

    def _other_code(self, names: list[str]) -> str:
        listed = ", ".join(f"`{name}`" for name in names[:3])
        listed += f" and {len(names) - 3} more" if len(names) > 3 else ""
        if not self._client or any(map(loaded_code.edited, names[:3])):
            cause = f"the code of {listed} has changed since this process imported it"
            return f"{cause}, so workers would run other code; {loaded_code.START_AGAIN}"
        cause = f"a Dask worker runs another version of {listed} than this process does"
        return f"{cause}; give every worker the same files, and restart the workers"

    @contextmanager
    def _dask_errors(self) -> Iterator[None]:
        """Put in words what can go wrong on a cluster, where a traceback would not help."""
        try:
            yield
        except Exception as error:
            if not self._client or isinstance(error, RgpError):
                raise
            from distributed import KilledWorker

            self._check_scheduler()
            if isinstance(error, CancelledError | OSError):
                raise RgpError(_SCHEDULER_LOST) from error
            if isinstance(error, KilledWorker):
                raise RgpError(_KEEPS_DYING) from error
            advice = "the scheduler and its workers need this same version of sexp-rgp"
            raise RgpError(f"a task failed on the cluster: {error!r}; {advice}") from error

    def _check_scheduler(self) -> None:
        if self._client and self._client.status != "running":
            raise RgpError(_SCHEDULER_LOST)

    def _check_workers(self) -> None:
        """Dask itself would wait for ever for a worker."""
        now = time.monotonic()
        if self._client and now >= self._counted_at + CENSUS_SECONDS:
            with self._dask_errors():
                is_staffed = bool(self._client.nthreads())
            self._counted_at = now
            self._deserted_at = None if is_staffed else self._deserted_at or now
            if self._deserted_at and now >= self._deserted_at + NO_WORKER_SECONDS:
                cause = f"the Dask scheduler has had no workers for {NO_WORKER_SECONDS} seconds"
                raise RgpError(f"{cause}; start one, or go on without the scheduler")

    def _kill_workers(self) -> None:
        if self._executor is not None:
            executor, self._executor = self._executor, None
            # joblib trips over a task that it has been given and has not yet put in its queue.
            for _ in range(200):
                if self._latest.running() or self._latest.done():
                    break
                time.sleep(0.001)
            self._dismissal.close()
            if "gymnasium" in sys.modules:  # or else they have nothing to close
                _let_end(executor)
            else:
                executor.shutdown(kill_workers=True)


def _close_environments(client: Any) -> None:
    """A cluster's workers outlive the search, so each is asked."""
    with suppress(Exception):  # the results are in, whatever has become of the cluster
        if client.status == "running":
            close = partial(client.submit, close_idle, forget=True, pure=False)
            for future in [close(workers=[worker]) for worker in client.nthreads()]:
                future.result(CLOSING_SECONDS)


def _let_end(executor: Any) -> None:
    """Have workers end by themselves, which closes their environments. Kill any that do not."""
    from joblib.externals.loky.backend.utils import kill_process_tree

    processes = list(executor._processes.values())
    ending = threading.Thread(target=executor.shutdown, daemon=True)
    ending.start()
    try:
        ending.join(CLOSING_SECONDS)
    finally:
        for process in processes if ending.is_alive() else ():
            kill_process_tree(process)


_KEEPS_DYING = "worker processes keep dying; the world may be crashing, or memory running out"
_SCHEDULER_LOST = "the Dask scheduler has gone away, or has cancelled the work"


@contextmanager
def _trackers_quiet() -> Iterator[None]:
    """joblib starts a process that tidies up if we are killed. It need not warn that it has."""
    sys.warnoptions.append("ignore:resource_tracker")
    try:
        yield
    finally:
        sys.warnoptions.pop()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C goes to the whole process group. A worker born in here never receives it."""
    if os.name != "posix":
        yield
        return
    from multiprocessing.resource_tracker import ensure_running

    ensure_running()  # starting the tracker would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(parent: int, dismissal: Any, modules: tuple[str, ...]) -> None:
    """Make this worker leave Ctrl-C to its parent, and end when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    reserve_standard_output()
    divert_native_output()
    atexit.register(gc.freeze)  # or Python would search for cycles as it ends
    _inline.stop = stop = threading.Event()
    import psutil

    def heed() -> None:
        with suppress(EOFError, OSError):
            dismissal.recv_bytes()
        stop.set()

    def watch() -> None:
        # On Windows `os.getppid` goes on giving a dead parent's id.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        closing = threading.Thread(target=close_all, daemon=True)
        closing.start()
        closing.join(CLOSING_SECONDS)
        os._exit(1)

    threading.Thread(target=heed, daemon=True).start()
    threading.Thread(target=watch, daemon=True).start()
    collect_seldom()
    for module in modules:
        import_module(module)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        advice = 'in a clone of sexp-rgp, run: pip install ".[cluster]"'
        raise RgpError(f"a scheduler needs Dask, which is not installed; {advice}") from None
    advice = "give the address that `dask scheduler` prints, such as tcp://HOST:8786"
    if not address.strip():  # Dask would start a cluster of its own
        raise RgpError(f"the scheduler's address is empty; {advice}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError):
        raise RgpError(f"no Dask scheduler answers at {address}; {advice}") from None
    try:
        client.wait_for_workers(1, timeout=NO_WORKER_SECONDS)
    except TimeoutError:
        client.close()
        advice = f"start one with `dask worker {address}`"
        raise RgpError(f"the scheduler at {address} has no workers; {advice}") from None
    return client
