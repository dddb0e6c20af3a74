"""Going on with whatever a folder holds: a run of any kind, or a study."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sexp_rgp.runs import cycling, evolving, loop, tuning
from sexp_rgp.runs.folders import read_record
from sexp_rgp.runs.plans import Run, RunOptions
from sexp_rgp.runs.studies.analysis import StudyResult
from sexp_rgp.runs.studies.runner import resume_study


def resume(
    folder: Path,
    worlds: Sequence[str] = (),
    options: RunOptions | None = None,
    recover: bool = False,
) -> Run | StudyResult:
    """Reach the result of unbroken work. Work that is over is only read.

    A world that imports a module must be among `worlds`, which the user has named.
    `recover` sets damaged checkpoints aside, and does their work again.
    """
    command, options = read_record(folder).command, options or RunOptions()
    if command == "study":
        return resume_study(folder, worlds, options, recover)
    if command == "cycle":
        return loop.resume(cycling.read_plan, folder, options, recover)
    read_plan = tuning.read_plan if command == "tune" else evolving.read_plan
    return loop.resume(partial(read_plan, named=worlds), folder, options, recover)
