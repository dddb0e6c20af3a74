"""How a run ended: the champion's code, what it does, and the front to pick from."""

import math
from collections.abc import Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from sexp_rgp.runs.folders import resume_command
from sexp_rgp.runs.plans import Run, names_to_repeat
from sexp_rgp.runs.results import BEST, FrontEntry, front_entries
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.printer import pretty
from sexp_rgp.views.rollouts import watch
from sexp_rgp.views.terminal.evaluations import comparison_view
from sexp_rgp.views.terminal.progress import duration
from sexp_rgp.views.terminal.scenes import world_policy_view

SHOWN_LINES = 60  # of the champion's code
SHOWN_STEPS, HURRIED_STEPS = 100_000, 2000  # in a lifetime, which the slower interpreter lives


def run_view(run: Run) -> RenderableType:
    """Print it with `crop=False`, so that code and paths stay whole on a narrow terminal."""
    return champion_view(run, *_closing(run))


def champion_view(run: Run, *closing: Text) -> RenderableType:
    """The champion's code and policy, the front, these lines, and where it all was saved."""
    parts = [code_view(run), *_policy(run)]
    if len(run.search_result.front) > 1:
        parts.append(front_view(front_entries(run.search_result.front, run.folder)))
    if isinstance(compared := run.search_result.comparison, str):
        parts.append(Text(f"The champion cannot be compared with its starter: {compared}"))
    elif compared is not None:
        parts.append(comparison_view(compared))
    notes = map(_unwrapped, ending_notes(run))
    return Group(*(piece for part in parts for piece in (part, "")), *closing, *notes)


def code_view(run: Run) -> RenderableType:
    lines = pretty(run.search_result.champion.program.controller).splitlines()
    if (hidden := len(lines) - SHOWN_LINES) > 1:
        lines[SHOWN_LINES:] = [f"; ... and {hidden:,} more lines"]
    return _unwrapped("\n".join(lines))


def front_view(front: Sequence[FrontEntry]) -> RenderableType:
    """The best at each size, smallest first."""
    table = Table(box=None, pad_edge=False)
    for heading in ("nodes", "fitness", "std. error"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column(
        "in the run's folder" if any(entry.program for entry in front) else "", overflow="fold"
    )
    for entry in front:
        scores = _number(entry.fitness, ".4f"), _number(entry.standard_error, ".4f")
        table.add_row(
            str(entry.nodes), *scores, Text("/".join(Path(entry.program or "").parts[-2:]))
        )
    return table


def _policy(run: Run) -> list[RenderableType]:
    """What the champion does at the end of a lifetime, with its last route, if that is quick."""
    world, hurried = run.search_result.world, run.ending == "interrupted"
    steps = world.settings.episodes * world.settings.max_steps
    if steps > (HURRIED_STEPS if hurried else SHOWN_STEPS) or (hurried and not world.grid):
        return []
    try:
        rollout = watch(run.search_result.champion.program, world, run.plan.seed)
        return [
            Group(world_policy_view(rollout.lifetime.phenotype, rollout.states), rollout.caption())
        ]
    except RgpError as error:  # a world that fails now must not hide the result
        return [Text(f"Its policy cannot be shown: {error.message}")]


def _closing(run: Run) -> list[Text]:
    _, _, nodes, fitness, error, *_ = run.search_result.champion
    basis = f" (standard error {error:.4f})" if error > 0 else ""
    basis += " by a hurried estimate" if run.ending == "interrupted" else " on fresh lifetimes"
    score = f"Fitness {fitness:.4f}{basis}, {nodes} node{'s' * (nodes != 1)}."
    lifetimes = f", {run.totals['lifetimes']:,} lifetimes" if run.totals["lifetimes"] else ""
    work = f"{run.generations:,} generation{'s' * (run.generations != 1)}{lifetimes}"
    return [Text(score, "bold"), Text(f"{work}, {duration(run.seconds)}, seed {run.plan.seed}.")]


def ending_notes(run: Run) -> list[str]:
    """Where the champion is, and what to do about a run that was cut short."""
    notes = []
    if run.ending == "time limit":
        notes.append("The time limit ended it. That seed and that count give the same result.")
    if run.folder:
        notes.append(f"Saved as {run.folder / BEST}")
    if run.ending == "interrupted":
        named = names_to_repeat(run.plan)
        advice = f" To go on: {resume_command(run.folder, named)}" if run.folder else ""
        notes.append(f"Interrupted: this is the best so far.{advice}")
    return notes


def _number(value: float | None, style: str) -> str:
    return "-" if value is None or math.isnan(value) else format(value, style)


def _unwrapped(text: str) -> Text:
    return Text(text, no_wrap=True, overflow="ignore")
