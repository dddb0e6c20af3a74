"""Arguments and options that several commands share, and what `--json` prints."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sexp_rgp.cli import completion

if TYPE_CHECKING:
    from sexp_rgp.api.launching import Launch
    from sexp_rgp.api.results import Report

WORLD_HELP = "A name from `rgp list`, a map, a .world or .toml file, or gym:ID."

ProgramArgument = Annotated[
    str,
    typer.Argument(
        metavar="PROGRAM",
        help="A .sexp file, a run folder, a name from `rgp list`, or -.",
        autocompletion=completion.programs,
    ),
]
ProgramsArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="PROGRAM...",
        help="Each a .sexp file, a run folder, a name from `rgp list`, or -.",
        autocompletion=completion.programs,
    ),
]
WorldArgument = Annotated[
    str, typer.Argument(metavar="WORLD", help=WORLD_HELP, autocompletion=completion.worlds)
]
WorldOption = Annotated[
    str | None,
    typer.Option(
        "--world",
        "-w",
        metavar="WORLD",
        help=f"{WORLD_HELP} Overrides in-world.",
        autocompletion=completion.worlds,
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a setting. `rgp list` shows them.",
        autocompletion=completion.settings,
    ),
]
SearchOption = Annotated[
    str | None,
    typer.Option(
        "--search",
        metavar="NAME",
        help="One from `rgp list`. By default, the first that can take the world.",
        autocompletion=completion.searches,
    ),
]
SeedOption = Annotated[
    int | None, typer.Option("--seed", metavar="N", help="By default a fresh one, which is shown.")
]
WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", min=1, max=1024, help="Cores to use. By default all."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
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


def setting_changes(assignments: list[str] | None, **options: object) -> dict[str, Any]:
    """The settings from `--set`, and from those of a command's own options that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    if not assignments:
        return given
    from sexp_rgp.settings import parse_assignments

    return {**parse_assignments(assignments), **given}


def launch(workers: int | None, scheduler: str | None) -> "Launch":
    from sexp_rgp.api.launching import Launch

    return Launch(workers, scheduler, is_command=True)


def print_report(report: "Report", json: bool, least_width: int = 60, crop: bool = True) -> None:
    if json:
        print_json(report.summary())
    else:
        from sexp_rgp.views.terminal.console import results

        results(least_width).print(report, crop=crop)


def print_json(result: dict[str, Any]) -> None:
    """One object on one line. A number that JSON cannot hold becomes null."""
    import json

    import msgspec

    # In ASCII, so that the output's encoding cannot change a name or a path.
    print(json.dumps(json.loads(json.dumps(msgspec.to_builtins(result)), parse_constant=_null)))


def _null(_constant: str) -> None:
    return None
