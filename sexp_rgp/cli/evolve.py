"""`rgp evolve`: one search."""

from typing import Annotated

import typer

from sexp_rgp.cli import completion, options, searching


def command(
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
    out: options.OutOption = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Evolve a controller, show it, and write a run folder."""
    from sexp_rgp.agent.program import load_program
    from sexp_rgp.runs.evolving import evolve
    from sexp_rgp.runs.folders import fresh_folder
    from sexp_rgp.runs.loop import check_time_limit
    from sexp_rgp.search.catalog import search_name
    from sexp_rgp.search.job import new_job
    from sexp_rgp.settings import choose_seed
    from sexp_rgp.views.terminal.progress import RunMeter
    from sexp_rgp.worlds.catalog import open_world

    check_time_limit(time_limit)
    changes = options.setting_changes(
        assignments, algorithm=algorithm, population=population, generations=generations
    )
    programs = tuple(load_program(name) for name in starters or ())
    words = None if vocabulary is None else load_program(vocabulary)
    search = search_name(search, paper)
    job = new_job(open_world(world, changes), choose_seed(seed), search, programs, words, changes)
    folder = out or fresh_folder(world)
    with RunMeter() as meter:
        meter.say(f"Evolving in {world} with seed {job.seed}, into {folder}")
        run = evolve(job, folder, time_limit, searching.controls(meter, workers, scheduler))
    searching.report(run, json)
