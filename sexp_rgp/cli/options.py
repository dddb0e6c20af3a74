"""Arguments and options that several commands share."""

from typing import Annotated, Any

import typer

WORLD_HELP = "A name from `rgp list`, a .maze, .track or .toml file, or gym:ID."

ProgramArgument = Annotated[
    str,
    typer.Argument(
        metavar="PROGRAM", help="A .sexp file, a run folder, a name from `rgp list`, or -."
    ),
]
WorldArgument = Annotated[str, typer.Argument(metavar="WORLD", help=WORLD_HELP)]
WorldOption = Annotated[
    str | None,
    typer.Option("--world", "-w", metavar="WORLD", help=f"{WORLD_HELP} Overrides in-world."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. `rgp list` shows them."),
]
SeedOption = Annotated[
    int | None, typer.Option("--seed", metavar="N", help="By default a fresh one, which is shown.")
]
WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", min=1, max=1024, help="Cores to use. By default all."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def setting_changes(assignments: list[str] | None, **options: object) -> dict[str, Any]:
    """The settings from `--set`, and from those of a command's own options that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    if not assignments:
        return given
    from sexp_rgp.settings import parse_assignments

    return {**parse_assignments(assignments), **given}


def print_json(result: dict[str, Any]) -> None:
    """One object on one line. A number that JSON cannot hold becomes null."""
    import msgspec

    print(msgspec.json.format(msgspec.json.encode(result), indent=0).decode())
