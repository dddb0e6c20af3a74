"""Where a long job runs, and what it shows meanwhile."""

from __future__ import annotations

import logging
import signal
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sexp_rgp.syntax.errors import RgpError

if TYPE_CHECKING:
    from sexp_rgp.runs.plans import RunOptions
    from sexp_rgp.views.terminal.progress import Meter

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Launch:
    """None of this changes the result."""

    workers: int | None = None
    scheduler: str | None = None
    progress: bool = True
    # A command has its process to itself, says what it begins, and always writes a folder.
    is_command: bool = False

    def __post_init__(self) -> None:
        count = self.workers
        if count is not None and not (type(count) is int and 1 <= count <= MAX_WORKERS):
            raise RgpError(f"`workers` is a whole number from 1 to {MAX_WORKERS:,}, not {count!r}")

    def options(self, meter: Meter) -> RunOptions:
        """For work that reports to this meter, if progress is wanted."""
        from sexp_rgp.engine.workers import collect_seldom
        from sexp_rgp.runs.plans import RunOptions

        if not self.progress:
            return RunOptions(workers=self.workers, scheduler=self.scheduler)
        options = meter.controls(self.workers, self.scheduler)
        if not self.is_command:
            return options
        collect_seldom()
        if self.scheduler is not None:
            logging.disable()  # Dask logs a traceback for each lost connection that we put in words

        def announce_compile() -> None:
            # Python would hear Ctrl-C only when LLVM next returned, and nothing is yet to be saved.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            meter.compiling()

        return replace(options, on_compile=announce_compile)
