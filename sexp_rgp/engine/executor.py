"""Shares a generation's individuals among threads, in blocks short enough to stop between."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from types import TracebackType
from typing import TypeVar

from sexp_rgp.engine.workers import Pool, Stopped

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK_SECONDS = 0.05
# Waking a thread costs about a tenth of this, so shorter jobs stay on the calling thread.
SHARING_SECONDS = 0.0004

# Does individuals `first` to `end` with the tools of one worker: (worker, first, end).
Task = Callable[[int, int, int], None]


def available_cores() -> int:
    """Those that this process may use, given its affinity and any container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


class Executor:
    """Setting `stop` makes the job in hand, and any later one, raise `Stopped`."""

    def __init__(
        self,
        workers: int | None = None,
        stop: threading.Event | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.workers = workers or available_cores()
        self.stop = stop or threading.Event()
        self.hurried = False  # the user is waiting to leave, so a result must be quick
        self.is_out_of_time = False  # a time limit has passed, so a result must be cheap
        self.pool = Pool(self.workers, self.stop, scheduler)  # for work that holds the GIL
        self.threads = min(self.workers, available_cores()) if self.workers > 1 else 1
        self._threads = ThreadPoolExecutor(max(1, self.threads - 1))
        self._mappers = ThreadPoolExecutor(self.threads)  # kept, as each has buffers of its own
        self._seconds_each: dict[str, float] = {}

    def __enter__(self) -> "Executor":
        return self

    def __exit__(self, _type: object, _error: object, _traceback: TracebackType | None) -> None:
        self._mappers.shutdown()
        self._threads.shutdown()
        self.pool.close()

    def interrupt(self) -> None:
        self.hurried = True
        self.stop.set()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Side by side, so that one's Python runs while another is in compiled code."""
        if self.threads == 1:
            return list(map(function, items))
        results = [self._mappers.submit(function, item) for item in items]
        wait(results)
        return [result.result() for result in results]

    def run(self, task: Task, count: int, least: int = 1) -> None:
        """Do all `count` individuals. How they are split must not affect the result.

        A block has at `least` so many, unless that would leave a thread idle or take too long.
        """
        each = self._seconds_each.get(task.__name__, BLOCK_SECONDS / 4)
        workers = min(self.threads, count) if each * count > SHARING_SECONDS else 1
        most = max(int(BLOCK_SECONDS / each), min(least, int(4 * BLOCK_SECONDS / each)))
        block = max(1, min(most, -(-count // workers)))
        firsts = iter(range(0, count, block))

        def work(worker: int) -> float:
            began = time.perf_counter()
            for first in firsts:
                if self.stop.is_set():
                    raise Stopped
                task(worker, first, min(first + block, count))
            return time.perf_counter() - began

        others = [self._threads.submit(work, worker) for worker in range(1, workers)]
        try:
            # A thread that is still busy elsewhere has nothing left to do here.
            seconds = work(0) + sum(other.result() for other in others if not other.cancel())
        except BaseException:
            list(firsts)  # leave the others nothing more to take
            wait(others)
            raise
        self._seconds_each[task.__name__] = max(seconds / max(count, 1), 1e-9)
