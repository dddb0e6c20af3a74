"""`rgp study`: many runs of several algorithms, with statistics and plots."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from sexp_rgp.cli import completion, options, searching

if TYPE_CHECKING:
    from sexp_rgp.runs.plans import Progress, Run, RunOptions
    from sexp_rgp.runs.studies.analysis import StudyResult


def command(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME|FILE...",
            help="A study from `rgp list`, or a .toml file.",
            autocompletion=completion.studies,
        ),
    ],
    runs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Runs of each algorithm.")
    ] = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    out: options.OutOption = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Run several algorithms many times each, and compare them."""
    from sexp_rgp.runs.studies.runner import start_study
    from sexp_rgp.settings import choose_seed

    settings = options.setting_changes(assignments)
    work = partial(start_study, names, choose_seed(seed), out, runs=runs, settings=settings)
    conduct(work, workers, scheduler, json)


def conduct(
    work: Callable[[RunOptions], Run | StudyResult],
    workers: int | None,
    scheduler: str | None,
    json: bool,
) -> None:
    """Show the progress of a study that is started or resumed, and then its result."""
    from sexp_rgp.runs.studies.analysis import StudyResult
    from sexp_rgp.views.terminal.progress import StudyMeter
    from sexp_rgp.views.terminal.studies import report

    def on_progress(progress: Progress) -> None:
        meter.progress(progress)
        if progress.generation == progress.planned and importer.is_alive():
            importer.join()

    # Statistics and plots take a second to import, which can pass while the workers work.
    importer = threading.Thread(target=_import_libraries)
    with StudyMeter(on_start=None if workers == 1 else importer.start) as meter:
        controls = searching.controls(meter, workers, scheduler)
        try:
            result = work(replace(controls, on_progress=on_progress))
        except KeyboardInterrupt as interrupt:
            meter.finish()
            meter.say(str(interrupt) or "Interrupted.")
            if importer.is_alive():  # all is saved, and Python would wait for the import to end
                os._exit(128 + signal.SIGINT)
            raise
    assert isinstance(result, StudyResult)
    text = report(result)
    if json:
        options.print_json(result.summary())
    else:
        print(f"{text}Tables and plots are in {result.folder}")


def _import_libraries() -> None:
    import scipy.stats  # noqa: F401

    from sexp_rgp.views.plots.drawing import import_matplotlib

    with suppress(Exception):  # it is reported when a picture is due
        import_matplotlib()
        import matplotlib.figure  # noqa: F401
