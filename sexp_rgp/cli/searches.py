"""The commands that search. Each imports its job late, so that help is quick."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sexp_rgp.cli import completion, options

if TYPE_CHECKING:
    from sexp_rgp.api.results import Evolved, Studied


def evolve(
    world: options.WorldArgument,
    search: options.SearchOption = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="Short for --search paper: Downing's method exactly.")
    ] = False,
    algorithm: Annotated[
        str | None, typer.Option(metavar="NAME", help="gp, gp-random, rgp or lamarck.")
    ] = None,
    population: Annotated[
        int | None, typer.Option(metavar="N", help="Individuals in a generation.")
    ] = None,
    generations: Annotated[
        int | None,
        typer.Option(metavar="N", help="Generations to run. By default, until it stalls."),
    ] = None,
    memory: Annotated[
        bool, typer.Option("--memory", help="Let trees have memory, such as integrals and latches.")
    ] = False,
    time_limit: options.TimeLimitOption = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    starters: Annotated[
        list[str] | None,
        typer.Option(
            "--from",
            metavar="PROGRAM",
            help="Put this in the first generation.",
            autocompletion=completion.programs,
        ),
    ] = None,
    vocabulary: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Lisp functions to use as features, tests and actions."),
    ] = None,
    teacher: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE", help="Imitate first: FILE.onnx, FILE.csv or python:MODULE:NAME."
        ),
    ] = None,
    out: options.OutOption = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Evolve a controller, show it, and write a run folder."""
    from sexp_rgp.agent.program import load_program
    from sexp_rgp.api import searches
    from sexp_rgp.worlds.catalog import open_world

    changes = options.setting_changes(
        assignments,
        algorithm=algorithm,
        population=population,
        generations=generations,
        memory=memory or None,
    )
    found = searches.evolve(
        open_world(world, changes),
        changes,
        seed=seed,
        search=search,
        paper=paper,
        starters=[load_program(name) for name in starters or ()],
        vocabulary=None if vocabulary is None else load_program(vocabulary),
        teacher=teacher,
        out=out,
        time_limit=time_limit,
        launch=options.launch(workers, scheduler),
    )
    _print(found, json)


def tune(
    program: options.ProgramArgument,
    world: options.WorldOption = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,NAME", help="Tune the numbers in just these definitions."),
    ] = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Also write the new numbers into PROGRAM's own file.")
    ] = False,
    population: Annotated[
        int | None, typer.Option(metavar="N", help="Sets of numbers in a generation.")
    ] = None,
    generations: Annotated[
        int | None,
        typer.Option(metavar="N", help="Generations to run. By default, until it stalls."),
    ] = None,
    time_limit: options.TimeLimitOption = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    out: options.OutOption = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Tune a program's numbers, and keep the rest of its text."""
    from sexp_rgp.agent.program import load_program
    from sexp_rgp.api import searches
    from sexp_rgp.syntax.errors import RgpError
    from sexp_rgp.syntax.files import check_writable, read_source, write_source

    loaded = load_program(program)
    path = Path(loaded.source.name)
    if in_place:
        if not Path(program).exists():
            raise RgpError(f"--in-place needs a file of your own, and `{program}` is not one")
        check_writable(path)
    changes = options.setting_changes(assignments, population=population, generations=generations)
    found = searches.tune(
        loaded,
        loaded.require_world(world, changes),
        changes,
        only=only or (),
        seed=seed,
        out=out,
        time_limit=time_limit,
        launch=options.launch(workers, scheduler),
    )
    _print(found, json)
    if in_place and not found.kept_original:
        if read_source(path).stored != loaded.source.stored:
            raise RgpError(f"{path} was edited meanwhile, and so is left as it is")
        write_source(path, found.best.program.source)
        print(f"Written to {path}", file=sys.stderr)


def cycle(
    world: Annotated[
        str,
        typer.Argument(
            metavar="WORLD", help="A track, a maze without doors, or mountain-car: name or file."
        ),
    ],
    method: Annotated[str, typer.Option(metavar="NAME", help="sga, td or hybrid.")] = "hybrid",
    paper: Annotated[
        bool, typer.Option("--paper", help="Burton's rates of mutation, learning and exploring.")
    ] = False,
    population: Annotated[
        int | None, typer.Option(metavar="N", help="Policies in a generation.")
    ] = None,
    generations: Annotated[
        int | None,
        typer.Option(metavar="N", help="Rounds to run, at most. By default, until it converges."),
    ] = None,
    time_limit: options.TimeLimitOption = None,
    seed: options.SeedOption = None,
    out: options.OutOption = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Find a tabular policy by Burton's methods, and save it as a small controller."""
    from sexp_rgp.api import searches
    from sexp_rgp.worlds.catalog import open_world

    changes = options.setting_changes(assignments, population=population, generations=generations)
    found = searches.cycle(
        open_world(world, changes),
        changes,
        seed=seed,
        method=method,
        paper=paper,
        out=out,
        time_limit=time_limit,
        launch=options.launch(1, None),
    )
    _print(found, json)


def study(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME|FILE...",
            help="A study from `rgp list`, or a .toml file.",
            autocompletion=completion.studies,
        ),
    ],
    runs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Runs of each algorithm.")
    ] = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    out: options.OutOption = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Run several algorithms many times each, and compare them."""
    from sexp_rgp.api import searches

    changes, launch = options.setting_changes(assignments), options.launch(workers, scheduler)
    _print(searches.study(names, changes, seed=seed, runs=runs, out=out, launch=launch), json)


def resume(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's or a study's folder.")],
    worlds: Annotated[
        list[str] | None,
        typer.Option(
            "--world",
            "-w",
            metavar="WORLD",
            help="Name again a world that imports a module, or its study's file.",
        ),
    ] = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
    recover: Annotated[
        bool, typer.Option("--recover", help="Set damaged checkpoints aside and redo their work.")
    ] = False,
    json: options.JsonOption = False,
) -> None:
    """Go on with a run or a study, to the result that it would have had unbroken."""
    from sexp_rgp.api import searches

    launch = options.launch(workers, scheduler)
    _print(searches.resume(folder, worlds or [], recover=recover, launch=launch), json)


def _print(found: "Evolved | Studied", json: bool) -> None:
    """After Ctrl-C the result is the best so far, and the exit status says so."""
    from sexp_rgp.api.results import Studied
    from sexp_rgp.views.terminal.runs import ending_notes

    if isinstance(found, Studied):
        if json:
            options.print_json(found.result.summary())
        else:
            print(f"{found.text}Tables and plots are in {found.result.folder}")
        return
    options.print_report(found, json, crop=False)
    if json:
        print(*ending_notes(found.run), sep="\n", file=sys.stderr)
    if found.ending == "interrupted":
        raise KeyboardInterrupt
