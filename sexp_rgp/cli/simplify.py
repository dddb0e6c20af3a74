"""`rgp simplify`: a smaller program that does the same."""

import sys
from typing import Annotated

import typer

from sexp_rgp.cli import options
from sexp_rgp.trees.minimal import DEFAULT_BUDGET

EXAMPLE = "rgp simplify figure-8-evolved --minimal --explain"

MINIMAL_HELP = "Rebuild the smallest tree for the reachable states. It may learn differently."
MAX_BUDGET = 200_000_000


def command(
    program: options.ProgramArgument,
    world: options.WorldOption = None,
    minimal: Annotated[bool, typer.Option("--minimal", help=MINIMAL_HELP)] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="List the rules applied, with sizes.")
    ] = False,
    budget: Annotated[
        int, typer.Option(metavar="N", min=0, max=MAX_BUDGET, help="Work that --minimal may do.")
    ] = DEFAULT_BUDGET,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Print a smaller program that has the same lifetime under the same seed."""
    from sexp_rgp.agent.program import load_program
    from sexp_rgp.trees.simplify import simplify
    from sexp_rgp.views.terminal.simplifying import explanation, summary

    loaded = load_program(program)
    changes = options.setting_changes(assignments)
    opened = loaded.require_world(world, changes) if changes else loaded.open_world(world)
    if opened is not None and loaded.in_world is not None and (world or changes):
        # The result holds within this world's bounds, so it must not go on naming another.
        loaded = loaded.with_world(opened)
    result = simplify(loaded, opened, minimal=minimal, budget=budget)
    if json:
        options.print_json(result.summary())
        return
    text = result.program.text()
    if explain:
        # As comments, so that the output is still a program.
        text += "\n" + "".join(f"; {line}\n" for line in explanation(result))
    sys.stdout.buffer.write(text.encode())  # a program is UTF-8 in any locale
    sys.stdout.flush()
    print(summary(result), file=sys.stderr)
