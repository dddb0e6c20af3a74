"""The commands that are given programs. Each imports its job late, so that help is quick."""

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from sexp_rgp.cli import completion, options
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.trees.export import Language, Options, language_for
from sexp_rgp.trees.importing import Tool
from sexp_rgp.trees.minimal import DEFAULT_BUDGET

if TYPE_CHECKING:
    from sexp_rgp.api.controller import Controller

MINIMAL_HELP = "Rebuild the smallest tree for the reachable states. It may learn differently."
ALGEBRAIC_HELP = "Also use the algebra of real numbers. The last bits may differ."
DIFF_HELP = "The old file of s-expressions, a run folder, a name from `rgp list`, or -."
MAX_BUDGET = 200_000_000
if TYPE_CHECKING:
    Target = Any
    Origin = Any
else:  # typer offers choices only from an enumeration
    Target = StrEnum("Target", {name: name for name in get_args(Language)})
    Origin = StrEnum("Origin", {name: name for name in get_args(Tool)})


def _load(name: str) -> "Controller":
    from sexp_rgp.agent.program import load_program
    from sexp_rgp.api.controller import Controller

    return Controller(load_program(name))


def _load_each(names: list[str]) -> list[tuple[str, "Controller"]]:
    if names.count("-") > 1:
        raise RgpError("only one of the programs can come from standard input")
    return [(name, _load(name)) for name in names]


def run(
    program: options.ProgramArgument,
    world: options.WorldOption = None,
    episodes: Annotated[int | None, typer.Option(metavar="N", help="Episodes to live.")] = None,
    seed: options.SeedOption = None,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write each step's signals as a row.")
    ] = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Give a controller one lifetime, and show how it did."""
    from sexp_rgp.api import jobs

    changes = options.setting_changes(assignments, episodes=episodes)
    lived = jobs.run(_load(program), world, changes, seed=seed, output=sys.stderr, trace=trace)
    for note in lived.notes:
        print(f"note: {note}", file=sys.stderr)
    options.print_report(lived, json)


def evaluate(
    names: options.ProgramsArgument,
    world: options.WorldOption = None,
    episodes: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Episodes in all, rounded up to whole lifetimes. By default 1,000."
        ),
    ] = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Score programs on the same fresh episodes, and compare each with the first."""
    from sexp_rgp.api import jobs
    from sexp_rgp.runs.evaluation import LifetimeFailed

    changes = options.setting_changes(assignments)
    named, launch = _load_each(names), options.launch(workers, scheduler)
    try:
        found = jobs.evaluate(named, world, changes, episodes=episodes, seed=seed, launch=launch)
    except LifetimeFailed as error:
        name, program, own = error.candidate
        world = world or (own.name if program.in_world is None else None)
        error.message += f"\nTo repeat it: {_run_command(name, world, assignments, error.seed)}"
        raise
    options.print_report(found, json, least_width=80)


def _run_command(name: str, world: str | None, assignments: list[str] | None, seed: int) -> str:
    words = ["rgp", "run", name, *(["--world", world] if world else [])]
    for assignment in assignments or ():
        words += ["--set", assignment]
    return shlex.join([*words, "--seed", str(seed)])


def simplify(
    program: options.ProgramArgument,
    world: options.WorldOption = None,
    minimal: Annotated[bool, typer.Option("--minimal", help=MINIMAL_HELP)] = False,
    algebraic: Annotated[bool, typer.Option("--algebraic", help=ALGEBRAIC_HELP)] = False,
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
    from sexp_rgp.api import jobs
    from sexp_rgp.views.terminal.simplifying import explanation, summary

    changes = options.setting_changes(assignments)
    result = jobs.simplify(
        _load(program), world, changes, minimal=minimal, algebraic=algebraic, budget=budget
    )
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


def diff(
    a: Annotated[
        str,
        typer.Argument(metavar="A", help=DIFF_HELP, autocompletion=completion.programs),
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
    from sexp_rgp.agent.program import lisp_path
    from sexp_rgp.api import jobs
    from sexp_rgp.syntax.files import read_source

    def explain(error: RgpError) -> None:
        place = f"{error.span}: " if error.span else ""
        print(f"Behaviour is not compared: {place}{error.message}", file=sys.stderr)

    if a == b == "-":
        raise RgpError("only one of the two programs can come from standard input")
    changes = options.setting_changes(assignments)
    texts = read_source(lisp_path(a)), read_source(lisp_path(b))
    found = jobs.diff(texts, None, world, changes, seed=seed, on_failure=explain)
    options.print_report(found, json)
    raise typer.Exit(1 if found else 0)


def show(
    names: options.ProgramsArgument,
    world: options.WorldOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .png, .svg or .pdf picture, or a .gif of an episode."),
    ] = None,
    signals: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A+B,C",
            help="Draw these against time, with A and B in one chart. Also: all, q-values.",
        ),
    ] = None,
    axes: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Draw the policy over these two observations."),
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="Episodes to live. The last is shown.")
    ] = None,
    seed: options.SeedOption = None,
    assignments: options.SetOption = None,
) -> None:
    """Show programs' signals on one episode, a policy, a run's curves, or a world."""
    from sexp_rgp.api import showing
    from sexp_rgp.views.terminal.console import results

    def explain(error: RgpError) -> None:
        print(f"Showing only the curves: {error.message}", file=sys.stderr)

    on_failure = None if out and showing.format_of(out) == "gif" else explain
    changes = options.setting_changes(assignments, episodes=episodes)
    drawing: dict[str, Any] = {
        "signals": showing.names_in(",".join(signals)) if signals else None,
        "axes": showing.names_in(axes or ""),
        "seed": seed,
    }
    if names[1:]:
        shown = showing.show(_load_each(names), world, changes, **drawing)
    else:
        shown = showing.show_file(names[0], world, changes, **drawing, on_failure=on_failure)
    if out:
        shown.save(out)
        caption = f"{shown.rollout.caption()} " if shown.rollout and not names[1:] else ""
        print(f"{caption}Saved as {out}", file=sys.stderr)
    else:
        results().print(shown)


def export(
    program: options.ProgramArgument,
    world: options.WorldOption = None,
    to: Annotated[
        Target | None,
        typer.Option(
            case_sensitive=False,
            help="The language. By default Python, or what the other options imply.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save it here. C gets a header beside it.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="N", help="In C, the prefix: N_state, N_act.")
    ] = None,
    single: Annotated[
        bool, typer.Option("--float", help="In C, use single precision, and report its score.")
    ] = False,
    learning: Annotated[
        bool, typer.Option("--learning", help="Keep the choices, and go on learning.")
    ] = False,
    seed: Annotated[
        int, typer.Option(metavar="N", help="For learning the choices, and for the scores.")
    ] = 0,
    assignments: options.SetOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Export even if fixing the choices costs score.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --out replace a file that is no export.")
    ] = False,
) -> None:
    """Print a controller as a file with no dependencies. Its choices are learned first."""
    from sexp_rgp.api import jobs

    changes, wanted = options.setting_changes(assignments), Options(name, single, learning)
    exported = jobs.export(
        _load(program),
        world,
        changes,
        to=to.value if to else language_for(wanted, out),
        seed=seed,
        force=force,
        options=wanted,
        out=out,
        overwrite=overwrite,
    )
    for line in exported.report():
        print(line, file=sys.stderr)
    if out is None:
        # As UTF-8 in any locale, since that is what Graphviz reads.
        sys.stdout.buffer.write(exported.text.encode())


def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="What the tool printed, or -.")],
    world: options.WorldOption = None,
    tool: Annotated[
        Origin | None,
        typer.Option(case_sensitive=False, help="Whose meanings. By default, the text tells."),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=OBSERVATION,...", help="Which observation each variable is."),
    ] = None,
    tree: Annotated[
        int | None, typer.Option(metavar="N", help="Take one of several trees, counting from 1.")
    ] = None,
    assignments: options.SetOption = None,
) -> None:
    """Print a tree from DEAP, gplearn, ECJ, lil-gp or scikit-learn, or a formula, as a program."""
    from sexp_rgp.api import jobs
    from sexp_rgp.syntax.files import read_source
    from sexp_rgp.trees.importing.programs import read_inputs
    from sexp_rgp.worlds.catalog import open_world

    changes = options.setting_changes(assignments)
    if changes and world is None:
        raise RgpError("--set changes a world's settings, so give --world too")
    imported = jobs.import_tree(
        read_source(file),
        None if world is None else open_world(world, changes),
        tool=tool.value if tool else None,
        inputs=read_inputs(",".join(inputs or ())),
        tree=tree,
    )
    sys.stdout.buffer.write(imported.text.encode())  # a program is UTF-8 in any locale
    sys.stdout.flush()
    for note in imported.notes:
        print(f"note: {note}", file=sys.stderr)


def fmt(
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
    from sexp_rgp.syntax.files import read_source, write_source
    from sexp_rgp.syntax.fmt import format_source, require_lisp
    from sexp_rgp.worlds import LISP_WORLD_SUFFIX, is_world_file

    if is_world_file(name) and not name.lower().endswith(LISP_WORLD_SUFFIX):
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
