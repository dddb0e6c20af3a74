"""The jobs that search: evolution, tuning, Burton's cycle, a study, and going on with one."""

import os
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

from sexp_rgp.agent.program import Program
from sexp_rgp.api.launching import Launch
from sexp_rgp.api.results import Evolved, Studied, Tuned
from sexp_rgp.runs import loop
from sexp_rgp.runs.evolving import Evolution
from sexp_rgp.runs.folders import check_holds_no_run, fresh_folder, read_record
from sexp_rgp.runs.plans import Plan, Progress, Run, RunOptions
from sexp_rgp.search.catalog import LINEAGES, search_name
from sexp_rgp.search.job import Job, new_job
from sexp_rgp.settings import choose_seed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.wording import counted
from sexp_rgp.trees.importing.fitting import as_controller
from sexp_rgp.views.terminal.cycles import cycle_meter
from sexp_rgp.views.terminal.progress import RunMeter, StudyMeter
from sexp_rgp.worlds.world import World


def evolve(
    world: World,
    given: Mapping[str, Any],
    *,
    seed: int | None,
    search: str | None,
    paper: bool,
    starters: Sequence[Program],
    vocabulary: Program | None,
    out: Path | None,
    time_limit: float | None,
    launch: Launch,
    teacher: Any = None,
) -> Evolved:
    """`given` are those of the world's settings that the user gave for this search."""
    search = search_name(search, paper)
    if teacher is not None:
        if search not in (None, LINEAGES.name):
            raise RgpError(f"a teacher is for the search `{LINEAGES.name}`, not `{search}`")
        search = LINEAGES.name
    starters = tuple(as_controller(starter, world) for starter in starters)
    job = new_job(world, choose_seed(seed), search, starters, vocabulary, given)
    seconds = 0.0
    if teacher is not None:
        job, seconds = _taught(job, teacher, out, time_limit, launch)
    return _start(Evolution(job), "Evolving", world, out, time_limit, launch, seconds)


def _taught(
    job: Job, teacher: Any, out: Path | None, time_limit: float | None, launch: Launch
) -> tuple[Job, float]:
    """The job with its students, and the seconds that they took. What can be refused is, first."""
    from threadpoolctl import threadpool_limits

    from sexp_rgp.engine.compiler import announcing
    from sexp_rgp.engine.genome import MAX_NODES
    from sexp_rgp.search.teaching.dagger import teach

    loop.check_time_limit(time_limit)
    job.seed_trees(MAX_NODES)
    if out:
        check_holds_no_run(out)
    with RunMeter() as meter:
        options = launch.options(meter)
        # On a busy machine, the threads of BLAS would make the fits ten times slower.
        with announcing(options.on_compile), threadpool_limits(1, "blas"):
            lesson, seconds = teach(job, teacher, time_limit, options.on_note)
    return replace(job, lesson=lesson), seconds


def cycle(
    world: World,
    given: Mapping[str, Any],
    *,
    seed: int | None,
    method: str,
    paper: bool,
    out: Path | None,
    time_limit: float | None,
    launch: Launch,
) -> Evolved:
    from sexp_rgp.runs.cycling import new_cycle

    plan = new_cycle(world, method, choose_seed(seed), paper, given)
    return _start(plan, f"Running {plan.method}", world, out, time_limit, launch)


def tune(
    program: Program,
    world: World,
    given: Mapping[str, Any],
    *,
    only: Sequence[str],
    seed: int | None,
    out: Path | None,
    time_limit: float | None,
    launch: Launch,
) -> Tuned:
    from sexp_rgp.runs.tuning import Tuning
    from sexp_rgp.search.tuning.job import new_tuning_job

    job = new_tuning_job(as_controller(program, world), world, choose_seed(seed), only, given)
    doing = f"Tuning {counted(len(job.parameters), 'number')}"
    return Tuned(_start(Tuning(job), doing, world, out, time_limit, launch).run)


def study(
    names: Sequence[str],
    changes: Mapping[str, Any],
    *,
    seed: int | None,
    runs: int | None,
    out: Path | None,
    launch: Launch,
) -> Studied:
    from sexp_rgp.runs.studies.runner import start_study

    work = partial(start_study, names, choose_seed(seed), out, runs=runs, settings=changes)
    return _follow_study(work, launch)


def resume(
    folder: Path, worlds: Sequence[str], *, recover: bool = False, launch: Launch
) -> Evolved | Studied:
    from sexp_rgp.runs.resuming import resume

    work, command = partial(resume, folder, worlds, recover=recover), read_record(folder).command
    if command == "study":
        return _follow_study(work, launch)
    if command == "cycle":  # whose work cannot be shared out
        launch = replace(launch, workers=1, scheduler=None)
    with _meter_for(command) as meter:
        run = work(launch.options(meter))
    assert isinstance(run, Run)
    return Tuned(run) if command == "tune" else Evolved(run)


def _meter_for(command: str) -> RunMeter:
    return cycle_meter() if command == "cycle" else RunMeter()


def _start(
    plan: Plan,
    doing: str,
    world: World,
    out: Path | None,
    time_limit: float | None,
    launch: Launch,
    seconds: float = 0.0,
) -> Evolved:
    loop.check_time_limit(time_limit)  # before a folder is made
    with _meter_for(plan.command) as meter:
        if launch.is_command:
            out = out or fresh_folder(world.name)
            meter.say(f"{doing} in {world.name} with seed {plan.seed}, into {out}")
        # A command has done nothing but start, which is nearly all computing.
        start_up = process_time() if launch.is_command and not seconds else 0.0
        options = launch.options(meter)
        return Evolved(loop.start(plan, out, time_limit, options, seconds, start_up))


def _follow_study(work: Callable[[RunOptions], Any], launch: Launch) -> Studied:
    """Show the progress of a study that is started or resumed, and write its report."""
    from sexp_rgp.views.studies import report

    def on_progress(progress: Progress) -> None:
        meter.progress(progress)
        if progress.generation == progress.planned and importer.is_alive():
            importer.join()

    # Statistics and plots take a second to import, which can pass while the workers work.
    importer = threading.Thread(target=_import_libraries)
    with StudyMeter(on_start=None if launch.workers == 1 else importer.start) as meter:
        try:
            result = work(replace(launch.options(meter), on_progress=on_progress))
        except KeyboardInterrupt as interrupt:
            meter.finish()
            meter.say(str(interrupt) or "Interrupted.")
            if launch.is_command and importer.is_alive():
                os._exit(128 + signal.SIGINT)  # all is saved, and Python would wait for the import
            raise
    return Studied(result, report(result))


def _import_libraries() -> None:
    import scipy.stats  # noqa: F401

    from sexp_rgp.views.plots.drawing import import_matplotlib

    with suppress(Exception):  # it is reported when a picture is due
        import_matplotlib()
        import matplotlib.figure  # noqa: F401
