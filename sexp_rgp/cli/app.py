"""The table of commands. A command's module is imported only when it is needed."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from sexp_rgp.cli.options import is_map

# Each is the function `command` in the module of this name, in the order that help lists them.
COMMANDS = {
    "repl": "repl",
    "run": "run",
    "evaluate": "evaluate",
    "evolve": "evolve",
    "cycle": "cycle",
    "resume": "resume",
    "study": "study",
    "simplify": "simplify",
    "diff": "diff",
    "show": "show",
    "export": "export",
    "fmt": "fmt",
    "list": "listing",
}
REPL_OPTIONS = ("--world", "-w", "--seed", "--set")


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
        module = import_module(f"sexp_rgp.cli.{COMMANDS[name]}")
        summary = module.command.__doc__.partition("\n")[0]
        example = f"\b\nExample: {module.EXAMPLE}"  # the mark keeps it on one line, for pasting
        commands.command(name, short_help=summary, epilog=example)(module.command)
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
