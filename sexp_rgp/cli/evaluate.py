"""`rgp evaluate`: many lifetimes, for a mean with its interval."""

import shlex
from typing import Annotated

import typer

from sexp_rgp.cli import completion, options, searching
from sexp_rgp.syntax.errors import RgpError

EXAMPLE = "rgp evaluate mountain-car-champion --episodes 10000 --seed 1"
SCHEDULER_UNUSED = (
    "The scheduler is not used: the engine is quicker on local threads. "
    "It serves gym: worlds, and programs that need the interpreter."
)


def command(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="PROGRAM...",
            help="Each a .sexp file, a run folder, a name from `rgp list`, or -.",
            autocompletion=completion.programs,
        ),
    ],
    world: options.WorldOption = None,
    episodes: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Episodes in all, rounded up to whole lifetimes. By default 1,000."
        ),
    ] = None,
    seed: options.SeedOption = None,
    workers: options.WorkersOption = None,
    scheduler: searching.SchedulerOption = None,
    assignments: options.SetOption = None,
    json: options.JsonOption = False,
) -> None:
    """Score programs on the same fresh episodes, and compare each with the first."""
    from sexp_rgp.agent.program import load_program
    from sexp_rgp.engine.executor import Executor
    from sexp_rgp.runs import evaluation
    from sexp_rgp.settings import choose_seed
    from sexp_rgp.views.terminal.console import results
    from sexp_rgp.views.terminal.evaluations import EvaluationMeter, evaluation_view

    if names.count("-") > 1:
        raise RgpError("only one of the programs can come from standard input")
    changes, chosen = options.setting_changes(assignments), choose_seed(seed)
    programs = [(name, load_program(name)) for name in names]
    worlds = [program.open_world(world, changes) for _, program in programs]
    candidates = evaluation.candidates_of(programs, worlds)
    lifetimes = evaluation.lifetimes_for(episodes, candidates[0].world)
    searching.prepare_process(scheduler)
    with EvaluationMeter() as meter, Executor(workers, scheduler=scheduler) as executor:
        if scheduler is not None and not any(map(evaluation.needs_python, candidates)):
            meter.say(SCHEDULER_UNUSED)
        observer = evaluation.Observer(lambda: searching.announce_compile(meter), meter.evaluated)
        try:
            found = evaluation.evaluate(candidates, lifetimes, chosen, executor, observer)
        except evaluation.LifetimeFailed as error:
            name, program, own = error.candidate
            named = world or (own.name if program.in_world is None else None)
            error.message += f"\nTo repeat it: {_run_command(name, named, assignments, error.seed)}"
            raise
    if json:
        options.print_json(found.summary())
    else:
        results(least_width=80).print(evaluation_view(found))


def _run_command(name: str, world: str | None, assignments: list[str] | None, seed: int) -> str:
    words = ["rgp", "run", name, *(["--world", world] if world else [])]
    for assignment in assignments or ():
        words += ["--set", assignment]
    return shlex.join([*words, "--seed", str(seed)])
