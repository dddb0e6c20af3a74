"""How a run ended: the champion's code, what it does, and the front to pick from."""

import io
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.evolution.runs.folders import resume_command
from sexp_rgp.evolution.runs.plans import Run
from sexp_rgp.evolution.runs.results import BEST, FrontEntry, front_entries
from sexp_rgp.syntax.printer import pretty
from sexp_rgp.views.maps import policy_view
from sexp_rgp.views.progress import duration
from sexp_rgp.worlds.maze import Maze

SHOWN_LINES = 60  # of the champion's code
SHOWN_STEPS = 20_000  # of its lifetime, which is lived by the slower interpreter


def run_view(run: Run) -> RenderableType:
    """Print it with `crop=False`, so that code and paths stay whole on a narrow terminal."""
    parts = [code_view(run), *_policy(run)]
    if len(run.verdict.front) > 1:
        parts.append(front_view(front_entries(run.verdict.front, run.folder)))
    return Group(*(piece for part in parts for piece in (part, "")), *_closing(run))


def code_view(run: Run) -> RenderableType:
    lines = pretty(run.verdict.champion.program.controller).splitlines()
    if (hidden := len(lines) - SHOWN_LINES) > 1:
        lines[SHOWN_LINES:] = [f"; ... and {hidden:,} more lines"]
    return _unwrapped("\n".join(lines))


def front_view(front: Sequence[FrontEntry]) -> RenderableType:
    """The best at each size, smallest first."""
    table = Table(box=None, pad_edge=False)
    for heading in ("nodes", "fitness", "std. error"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("program" if any(entry.program for entry in front) else "", overflow="fold")
    for entry in front:
        scores = _number(entry.fitness, ".4f"), _number(entry.standard_error, ".4f")
        table.add_row(str(entry.nodes), *scores, Text(entry.program or ""))
    return table


def _policy(run: Run) -> list[RenderableType]:
    """On a maze, the champion's arrows at the end of a lifetime, with its last route lit."""
    world = run.verdict.world
    if not isinstance(world, Maze):
        return []
    lifetime = Lifetime(run.verdict.champion.program, world, run.plan.seed, output=io.StringIO())
    route: list[tuple[int, int]] = []
    for _ in range(SHOWN_STEPS):
        move = lifetime.step()
        route[0 if move.step == 1 else len(route) :] = [(int(move.state[0]), int(move.state[1]))]
        if lifetime.over:
            break
    episode = lifetime.episodes[move.episode]
    outcome = "reaches the goal" if episode.terminated else "does not reach the goal"
    caption = f"Its route {outcome} in {episode.steps:,} steps, for a return of {episode.total:g}."
    return [Group(policy_view(lifetime.phenotype, world, route), caption)]


def _closing(run: Run) -> list[RenderableType]:
    champion = run.verdict.champion
    error = f" (standard error {champion.standard_error:.4f})" if champion.standard_error else ""
    score = f"Fitness {champion.fitness:.4f}{error} on fresh lifetimes, {champion.nodes} nodes."
    lifetimes = f", {run.totals['lifetimes']:,} lifetimes" if run.totals["lifetimes"] else ""
    work = f"{run.generations:,} generation{'s' * (run.generations != 1)}{lifetimes}"
    lines = [Text(score, "bold"), Text(f"{work}, {duration(run.seconds)}, seed {run.plan.seed}.")]
    return [*lines, *map(_unwrapped, ending_notes(run))]


def ending_notes(run: Run) -> list[str]:
    """Where the champion is, and what to do about a run that was cut short."""
    notes = []
    if run.ending == "time limit":
        notes.append("The time limit ended it. That seed and that count give the same result.")
    if run.folder:
        notes.append(f"Saved as {run.folder / BEST}")
    if run.ending == "interrupted":
        advice = f" To go on: {resume_command(run.folder)}" if run.folder else ""
        notes.append(f"Interrupted: this is the best so far.{advice}")
    return notes


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _unwrapped(text: str) -> Text:
    return Text(text, no_wrap=True, overflow="ignore")
