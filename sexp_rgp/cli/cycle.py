"""`rgp cycle`: Burton's genetic algorithm, TD control, or the two in turn."""

from typing import Annotated

import typer

from sexp_rgp.cli import options, searching


def command(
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
    from sexp_rgp.runs import loop
    from sexp_rgp.runs.cycling import new_cycle
    from sexp_rgp.runs.folders import fresh_folder
    from sexp_rgp.settings import choose_seed
    from sexp_rgp.views.terminal.cycles import cycle_meter, cycle_view
    from sexp_rgp.worlds.catalog import open_world

    loop.check_time_limit(time_limit)
    changes = options.setting_changes(assignments, population=population, generations=generations)
    plan = new_cycle(open_world(world, changes), method, choose_seed(seed), paper, changes)
    folder = out or fresh_folder(world)
    with cycle_meter() as meter:
        meter.say(f"Running {plan.method} in {world} with seed {plan.seed}, into {folder}")
        run = loop.start(plan, folder, time_limit, searching.controls(meter, 1, None))
    searching.report(run, json, cycle_view)
