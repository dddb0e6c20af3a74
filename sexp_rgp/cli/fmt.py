"""`rgp fmt`: indent programs, keeping their comments."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sexp_rgp.syntax.errors import RgpError

EXAMPLE = "rgp fmt mine.sexp"


def command(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files to rewrite, or - to filter.")
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and exit 1 if a file would change.")
    ] = False,
) -> None:
    """Indent programs in place. Only white space changes, so comments are kept."""
    status = 0
    for name in files:
        try:
            status = max(status, int(_format(name, check) and check))
        except RgpError as error:
            print(error, file=sys.stderr)
            status = 2
    raise typer.Exit(status)


def _format(name: str, check: bool) -> bool:
    """Format one file. Says whether it needed that."""
    from sexp_rgp.agent.program import WORLD_SUFFIXES
    from sexp_rgp.syntax.files import read_source, write_source
    from sexp_rgp.syntax.fmt import format_source, require_lisp

    if name.lower().endswith(WORLD_SUFFIXES):
        raise RgpError(f"{name} is a world, not a program, so it is left as it is")
    source = read_source(name)
    require_lisp(source)
    text = format_source(source)
    differs = text != source.text
    if check:
        if differs:
            print(f"{source.name} would be reformatted", file=sys.stderr)
    elif name == "-" or not Path(name).is_file():
        sys.stdout.buffer.write(text.encode())
    elif differs:
        write_source(Path(name), source._replace(text=text))
        print(f"reformatted {name}", file=sys.stderr)
    return differs
