"""The table of commands, and those that are no job: the REPL and the list."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from sexp_rgp.cli import completion, options, programs, searches
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds import is_map

REPL_OPTIONS = ("--world", "-w", "--seed", "--set")


def repl(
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
    # Alone, a .world file is loaded, so that its definitions can be changed at the prompt.
    is_loaded = len(files) == 1 and files[0].lower().endswith(".world")
    if world is None and not is_loaded and (world := next(filter(is_map, files), None)):
        files.remove(world)
    if not start(files, world, seed, options.setting_changes(assignments)):
        raise typer.Exit(2)


def list_(
    world: Annotated[
        str | None,
        typer.Argument(
            metavar="[WORLD]",
            help="Show the search and the settings that this world gets.",
            autocompletion=completion.worlds,
        ),
    ] = None,
    search: options.SearchOption = None,
    json: options.JsonOption = False,
) -> None:
    """List the bundled worlds, controllers and studies, the searches and the settings."""
    from sexp_rgp.views.terminal import catalog
    from sexp_rgp.views.terminal.console import results

    if world is not None:
        from sexp_rgp.worlds.catalog import open_world

        found = catalog.world_catalog(open_world(world), search)
    elif search is None:
        found = catalog.catalog()
    else:
        raise RgpError(f"a search's defaults depend on the world: rgp list WORLD --search {search}")
    if json:
        options.print_json(found)
    else:
        view = catalog.catalog_view if world is None else catalog.world_catalog_view
        results().print(view(found))


# Each command with an example of its arguments, in the order that help lists them.
COMMANDS: dict[str, tuple[Callable[..., None], str]] = {
    "repl": (repl, "section-3 --seed 1"),
    "run": (programs.run, "figure-8-simplified --world small-maze --episodes 5 --seed 1"),
    "evaluate": (programs.evaluate, "mountain-car-champion --episodes 10000 --seed 1"),
    "evolve": (searches.evolve, "small-maze --seed 1 --out runs/first"),
    "tune": (searches.tune, "motor-pid --only kp,ki --seed 1"),
    "cycle": (searches.cycle, "racetrack --seed 1 --out runs/race"),
    "resume": (searches.resume, "runs/small-maze-1"),
    "study": (searches.study, "figure-11 --runs 20 --seed 1"),
    "simplify": (programs.simplify, "figure-8-evolved --minimal --explain"),
    "diff": (programs.diff, "figure-8-evolved figure-8-simplified --world small-maze"),
    "show": (programs.show, "figure-8-simplified --world small-maze --out route.png"),
    "export": (programs.export, "figure-8-simplified --world small-maze --to c > controller.c"),
    "import": (programs.import_, "best.txt --world pendulum > best.sexp"),
    "fmt": (programs.fmt, "mine.sexp"),
    "list": (list_, ""),
}


def app(prog_name: str) -> None:
    commands = typer.Typer(
        help="Evolve small, readable Lisp controllers that learn. With no command, the REPL.",
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
        # rich's panels lose words in a narrow terminal, and would read [brackets] as markup.
        rich_markup_mode=None,
    )
    commands.callback(invoke_without_command=True)(_options)
    arguments = sys.argv[1:]
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    elif arguments and _is_for_the_repl(arguments[0]):
        arguments = ["repl", *arguments]
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        function, example = COMMANDS[name]
        summary = (function.__doc__ or "").partition("\n")[0]
        epilog = f"\b\nExample: rgp {name} {example}"  # the mark keeps it on one line, for pasting
        commands.command(name, short_help=summary, epilog=epilog.rstrip())(function)
    commands(arguments, prog_name=prog_name)


def _is_for_the_repl(first: str) -> bool:
    option = first.partition("=")[0]
    return first.lower().endswith(".sexp") or is_map(first) or option in REPL_OPTIONS


def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        from importlib.metadata import version as version_of

        print(f"sexp-rgp {version_of('sexp-rgp')}")
        raise typer.Exit
