"""What the commands that search have in common: options, progress, and the ending."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from sexp_rgp.cli.options import print_json

if TYPE_CHECKING:
    from rich.console import RenderableType

    from sexp_rgp.runs.plans import Run, RunOptions
    from sexp_rgp.views.terminal.progress import Meter


def controls(meter: Meter, workers: int | None, scheduler: str | None) -> RunOptions:
    from sexp_rgp.api.launching import Launch

    return Launch(workers, scheduler, is_command=True).options(meter)


def report(run: Run, json: bool, view: Callable[[Run], RenderableType] | None = None) -> None:
    """Print the result. After Ctrl-C that is the best so far, and the exit status says so."""
    from sexp_rgp.runs.results import summary
    from sexp_rgp.views.terminal.console import results
    from sexp_rgp.views.terminal.runs import ending_notes, run_view

    if json:
        print_json(summary(run))
        print(*ending_notes(run), sep="\n", file=sys.stderr)
    else:
        results().print((view or run_view)(run), crop=False)
    if run.ending == "interrupted":
        raise KeyboardInterrupt
