"""`rgp resume`: go on with a run or a study."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from sexp_rgp.cli import options, searching
from sexp_rgp.syntax.errors import RgpError

# The commands that make folders. Each one's module has a function `resume`.
MAKERS = ("evolve", "cycle", "study")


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
    from sexp_rgp.runs.folders import SETTINGS, read_record

    maker = read_record(folder).command
    if maker not in MAKERS:
        raise RgpError(f"{folder / SETTINGS} is damaged: `{maker}` makes no folders")
    request = searching.Resumption(folder, worlds or [], workers, scheduler, recover, json)
    import_module(f"sexp_rgp.cli.{maker}").resume(request)
