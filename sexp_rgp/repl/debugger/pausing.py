"""A job that can stop half way and be taken up again, as a move does between expressions."""

from collections.abc import Callable
from threading import Semaphore, Thread
from typing import Generic, TypeVar

Result = TypeVar("Result")


class _Abandoned(BaseException):
    pass


class Pausable(Generic[Result]):
    """The job has a thread only to keep its stack: it and its caller never run at once."""

    def __init__(self, job: Callable[[], Result]) -> None:
        self.pauses = 0
        self._job = job
        self._job_turn, self._caller_turn = Semaphore(0), Semaphore(0)
        self._stop_at: float = 0
        self._abandoned = False
        self._result: Result | None = None
        self._error: BaseException | None = None
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def resume(self, pauses: float) -> Result | None:
        """Go on for this many pauses. Gives the job's result, if it ends before the last."""
        self._stop_at = self.pauses + pauses
        self._job_turn.release()
        try:
            self._caller_turn.acquire()
        except KeyboardInterrupt:  # the job must not run on beside its caller
            self.abandon()
            raise
        if self._error is not None:
            raise self._error
        return self._result

    def pause(self) -> None:
        """The job calls this wherever it may be stopped."""
        self.pauses += 1
        if self.pauses == self._stop_at and not self._abandoned:
            self._caller_turn.release()
            self._job_turn.acquire()
        if self._abandoned:
            raise _Abandoned

    def abandon(self) -> None:
        """Unwind the job, from its present or its next pause."""
        self._abandoned = True
        self._job_turn.release()
        self._thread.join()

    def _run(self) -> None:
        self._job_turn.acquire()
        try:
            self._result = self._job()
        except BaseException as error:
            self._error = error
        finally:
            self._caller_turn.release()
