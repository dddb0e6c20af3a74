"""`rgp diff`: what changed between two programs."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from sexp_rgp.cli import completion, options

if TYPE_CHECKING:
    from sexp_rgp.trees.diff.difference import Difference

EXAMPLE = "rgp diff figure-8-evolved figure-8-simplified --world small-maze"
_HELP = "file of s-expressions, a run folder, a name from `rgp list`, or -."


def command(
    a: Annotated[
        str,
        typer.Argument(metavar="A", help=f"The old {_HELP}", autocompletion=completion.programs),
    ],
    b: Annotated[
        str, typer.Argument(metavar="B", help="The new one.", autocompletion=completion.programs)
    ],
    world: options.WorldOption = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the two lifetimes.")] = 0,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Compare two programs' structure and, in a world, their behaviour. Exits 1 if they differ."""
    from sexp_rgp.agent.program import program_path
    from sexp_rgp.settings import choose_seed
    from sexp_rgp.syntax.errors import RgpError
    from sexp_rgp.syntax.files import read_source
    from sexp_rgp.trees.diff.difference import diff, with_behaviour

    if a == b == "-":
        raise RgpError("only one of the two programs can come from standard input")
    changes, seed = options.setting_changes(assignments), choose_seed(seed)
    old, new = (read_source(program_path(name)) for name in (a, b))
    difference = diff(old, new)
    if world is None:
        difference = _in_their_own_world(difference, changes, seed)
    else:
        first, second = programs = difference.programs()
        # An in-world form may hold the arguments that a custom environment needs.
        host = second if first.in_world is None else first
        opened = host.require_world(world, changes)
        difference = with_behaviour(difference, programs, opened, seed, world, changes)
    if json:
        options.print_json(difference.summary())
    else:
        from sexp_rgp.views.terminal.console import results
        from sexp_rgp.views.terminal.diff import DiffView

        results().print(DiffView(difference))
    raise typer.Exit(1 if difference else 0)


def _in_their_own_world(
    difference: "Difference", changes: dict[str, Any], seed: int
) -> "Difference":
    """With behaviour in A's `in-world`, or else B's. Files that cannot run still get edits."""
    from sexp_rgp.syntax.errors import RgpError
    from sexp_rgp.syntax.forms import operator_of
    from sexp_rgp.trees.diff.difference import with_behaviour
    from sexp_rgp.views.terminal.console import messages

    for file, forms in enumerate(difference.forms):
        if all(difference.forms) and any(operator_of(form) == "in-world" for form, _ in forms):
            try:
                programs = difference.programs()
                world = programs[file].require_world(None, changes)
                return with_behaviour(difference, programs, world, seed, changes=changes)
            except RgpError as error:
                if changes:
                    raise
                place = f"{error.span}: " if error.span else ""
                messages().print(f"Behaviour is not compared: {place}{error.message}")
                break
    return difference
