"""`rgp resume`: go on with a run or a study."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sexp_rgp.cli import options, searching, study


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's or a study's folder.")],
    worlds: Annotated[
        list[str] | None,
        typer.Option(
            "--world",
            "-w",
            metavar="WORLD",
            help="Name again a world that imports a module, or its study's file.",
        ),
    ] = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    recover: Annotated[
        bool, typer.Option("--recover", help="Set damaged checkpoints aside and redo their work.")
    ] = False,
    json: options.JsonOption = False,
) -> None:
    """Go on with a run or a study, to the result that it would have had unbroken."""
    from sexp_rgp.runs.folders import read_record
    from sexp_rgp.runs.plans import Run
    from sexp_rgp.runs.resuming import resume
    from sexp_rgp.views.terminal.cycles import cycle_meter, cycle_view
    from sexp_rgp.views.terminal.progress import RunMeter

    maker = read_record(folder).command
    work = partial(resume, folder, worlds or [], recover=recover)
    if maker == "study":
        study.conduct(work, workers, scheduler, json)
        return
    with cycle_meter() if maker == "cycle" else RunMeter() as meter:
        run = work(searching.controls(meter, workers, scheduler))
    assert isinstance(run, Run)
    searching.report(run, json, cycle_view if maker == "cycle" else None)
