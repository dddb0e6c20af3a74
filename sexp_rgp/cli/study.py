"""`rgp study`: many runs of several algorithms, with statistics and plots."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from sexp_rgp.cli import completion, options, searching
from sexp_rgp.syntax.errors import RgpError

if TYPE_CHECKING:
    from sexp_rgp.runs.plans import RunOptions
    from sexp_rgp.runs.studies.runner import Findings


class Kind(NamedTuple):
    """The modules that make up studies of one command's runs. They are imported late."""

    reader: str  # has `read_cases(source, overrides)` and `read_plan`, a PlanReader
    view: str  # has `report(findings)`, which writes the files and gives the JSON and the text


KINDS = {
    "evolve": Kind("sexp_rgp.runs.studies.reading", "sexp_rgp.views.terminal.studies"),
    "cycle": Kind("sexp_rgp.runs.studies.cycle_reading", "sexp_rgp.views.terminal.cycle_studies"),
}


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
    from sexp_rgp.runs.folders import fresh_folder
    from sexp_rgp.runs.studies import runner
    from sexp_rgp.runs.studies.design import Overrides, new_study
    from sexp_rgp.runs.studies.reading import imported_worlds
    from sexp_rgp.runs.studies.sources import command_of, study_source
    from sexp_rgp.settings import choose_seed

    chosen, overrides = choose_seed(seed), Overrides(runs, options.setting_changes(assignments))
    sources = [study_source(name) for name in names]
    maker = command_of(sources, KINDS)
    reader = import_module(KINDS[maker].reader)
    study = new_study(
        maker, [c for source in sources for c in reader.read_cases(source, overrides)]
    )
    folder = out or fresh_folder(names[0])
    files = [name for name in names if Path(name).is_file()]
    again = files if imported_worlds(study.cases) else []
    _conduct(
        lambda controls: runner.started(study, chosen, folder, reader.read_plan, controls, again),
        KINDS[maker],
        f"Studying {study.runs:,} runs with seed {chosen}, into {folder}",
        searching.Resumption(folder, again, workers, scheduler, False, json),
    )


def resume(request: searching.Resumption) -> None:
    from sexp_rgp.runs.studies import runner

    study = runner.saved_study(request.folder)
    if study.command not in KINDS:
        raise RgpError(f"{request.folder} is a study of `{study.command}`, which is not a command")
    kind, folder = KINDS[study.command], request.folder
    read_plan = import_module(kind.reader).read_plan
    _conduct(
        lambda controls: runner.resumed(
            folder, request.worlds, read_plan, controls, request.recover
        ),
        kind,
        f"Resuming {folder}",
        request,
    )


def _conduct(
    work: Callable[[RunOptions], AbstractContextManager[Findings]],
    kind: Kind,
    opening: str,
    request: searching.Resumption,
) -> None:
    from sexp_rgp.runs.folders import resume_command
    from sexp_rgp.views.terminal.progress import StudyMeter

    # Statistics and plots take a second to import, which can pass while the workers work.
    importer = threading.Thread(target=_import_views, args=(kind,))
    with StudyMeter(on_start=None if request.workers == 1 else importer.start) as meter:
        meter.say(opening)
        try:
            with work(searching.controls(meter, request.workers, request.scheduler)) as findings:
                if importer.is_alive():
                    importer.join()
                values, text = import_module(kind.view).report(findings)
        except KeyboardInterrupt:
            meter.finish()
            meter.say(f"Interrupted. To go on: {resume_command(request.folder, request.worlds)}")
            if importer.is_alive():  # all is saved, and Python would wait for the import to end
                os._exit(128 + signal.SIGINT)
            raise
    _print(values, text, request.folder, request.json)


def _import_views(kind: Kind) -> None:
    from sexp_rgp.views.plots.drawing import import_matplotlib

    import_module(kind.view)
    with suppress(Exception):  # it is reported when a picture is due
        import_matplotlib()
        import_module("matplotlib.figure")


def _print(values: dict[str, Any], text: str, folder: Path, json: bool) -> None:
    if json:
        options.print_json(values)
    else:
        print(f"{text}Tables and plots are in {folder}")
