"""`rgp repl`, and `rgp` alone: the REPL."""

from typing import Annotated

import typer

from sexp_rgp.cli import completion, options

EXAMPLE = "rgp repl section-3 --seed 1"


def command(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE...",
            help="Programs or scripts to load, or a map to enter.",
            autocompletion=completion.programs,
        ),
    ] = None,
    world: options.WorldOption = None,
    seed: options.SeedOption = None,
    assignments: options.SetOption = None,
) -> None:
    """Write, step and rewind controllers in Lisp. Piped, print each form's value on a line."""
    from sexp_rgp.repl.starting import start

    files = files or []
    if world is None and (world := next(filter(options.is_map, files), None)):
        files.remove(world)
    if not start(files, world, seed, options.setting_changes(assignments)):
        raise typer.Exit(2)
