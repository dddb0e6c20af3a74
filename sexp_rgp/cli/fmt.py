"""`rgp fmt`: indent programs, keeping their comments."""

import sys
from pathlib import Path
from typing import Annotated

import typer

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
    from sexp_rgp.syntax.errors import RgpError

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
    from sexp_rgp.syntax.files import read_source, write_atomically
    from sexp_rgp.syntax.fmt import format_source

    source = read_source(name)
    text = format_source(source)
    differs = text != source.text
    if check:
        if differs:
            print(f"{source.name} would be reformatted", file=sys.stderr)
    elif name == "-" or not Path(name).is_file():
        sys.stdout.buffer.write(text.encode())
    elif differs:
        write_atomically(Path(name), text)
        print(f"reformatted {name}", file=sys.stderr)
    return differs
