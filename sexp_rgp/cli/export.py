"""`rgp export`: a controller as Python, C or a graph."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from sexp_rgp.cli import options

EXAMPLE = "rgp export figure-8-simplified --world small-maze --to c > controller.c"


class Target(StrEnum):
    PYTHON = "python"
    C = "c"
    DOT = "dot"


def command(
    program: options.ProgramArgument,
    world: options.WorldOption = None,
    to: Annotated[
        Target, typer.Option(case_sensitive=False, help="The language. DOT needs no world.")
    ] = Target.PYTHON,
    seed: Annotated[int, typer.Option(metavar="N", help="For learning the choices.")] = 0,
    assignments: options.SetOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Export even if fixing the choices costs score.")
    ] = False,
) -> None:
    """Print a controller as a file with no dependencies. Its choices are learned first."""
    from sexp_rgp.agent.program import load_program
    from sexp_rgp.settings import choose_seed
    from sexp_rgp.trees.export.exporting import export

    loaded, changes = load_program(program), options.setting_changes(assignments)
    needs_world = to is not Target.DOT or world is not None
    opened = loaded.require_world(world, changes) if needs_world else None
    exported = export(loaded, opened, to.value, choose_seed(seed), force)
    for line in exported.report():
        print(line, file=sys.stderr)
    # As UTF-8 in any locale, since that is what Graphviz reads.
    sys.stdout.buffer.write(exported.text.encode())
