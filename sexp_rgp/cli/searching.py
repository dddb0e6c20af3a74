"""What the commands that search have in common: options, progress, and the ending."""

from __future__ import annotations

import logging
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from sexp_rgp.cli.options import print_json

if TYPE_CHECKING:
    from rich.console import RenderableType

    from sexp_rgp.runs.plans import Run, RunOptions
    from sexp_rgp.views.terminal.progress import Meter

OutOption = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help="The folder to write. By default a new one in runs/."
    ),
]
TimeLimitOption = Annotated[
    float | None,
    typer.Option("--time-limit", metavar="S", help="Seconds of search, apart from compiling."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler."),
]


class Resumption(NamedTuple):
    """What `rgp resume` passes to the function `resume` of the command that made the folder."""

    folder: Path
    worlds: list[str]
    workers: int | None
    scheduler: str | None
    recover: bool
    json: bool


def announce_compile(meter: Meter) -> None:
    # Python would hear Ctrl-C only when LLVM next returned, and there is nothing yet to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    meter.compiling()


def prepare_process(scheduler: str | None) -> None:
    """Settings that a command may change for its whole process, as the API may not."""
    from sexp_rgp.engine.workers import collect_seldom

    collect_seldom()
    if scheduler is not None:
        logging.disable()  # Dask logs a traceback for each lost connection that we put in words


def controls(meter: Meter, workers: int | None, scheduler: str | None) -> RunOptions:
    prepare_process(scheduler)
    return replace(meter.controls(workers, scheduler), on_compile=lambda: announce_compile(meter))


def report(run: Run, json: bool, view: Callable[[Run], RenderableType] | None = None) -> None:
    """Print the result. After Ctrl-C that is the best so far, and the exit status says so."""
    from sexp_rgp.runs.results import summary
    from sexp_rgp.views.terminal.console import results
    from sexp_rgp.views.terminal.runs import ending_notes, run_view

    if json:
        print_json(summary(run))
        print(*ending_notes(run), sep="\n", file=sys.stderr)
    else:
        results().print((view or run_view)(run), crop=False)
    if run.ending == "interrupted":
        raise KeyboardInterrupt
