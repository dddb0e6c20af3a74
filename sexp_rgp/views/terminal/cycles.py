"""A run of Burton's cycle: its progress, and how it ended."""

from typing import Any

from rich.console import RenderableType
from rich.text import Text

from sexp_rgp.runs.plans import Run
from sexp_rgp.search.burton.recipes import CycleRound
from sexp_rgp.syntax.wording import counted, decimals
from sexp_rgp.views.terminal.progress import RunMeter, duration
from sexp_rgp.views.terminal.runs import champion_view


def cycle_meter() -> RunMeter:
    return RunMeter(_describe, unit="round")


def _describe(row: CycleRound) -> str:
    return f"cycle {row.cycle}, {row.phase.upper()}, cost {row.cost:g}, best {row.best_cost:g}"


def cycle_view(run: Run) -> RenderableType:
    """Print it with `crop=False`."""
    figures, champion = run.plan.figures(run), run.search_result.champion
    measure = "Expected cost" if run.search_result.world.has_expected_cost else "Cost"
    score = f"{measure} {figures['best_cost']:g}{_yardstick(figures, champion.standard_error)}"
    work = f"{counted(run.generations, 'round')}, {counted(figures['steps'], 'step')}"
    return champion_view(
        run,
        Text(f"{score}, {counted(champion.nodes, 'node')}.", "bold"),
        Text(f"{work}, {duration(run.seconds)}, seed {run.plan.seed}."),
    )


def _yardstick(figures: dict[str, Any], standard_error: float) -> str:
    if "fresh_episodes" in figures:
        episodes = f"{figures['fresh_episodes']} fresh episodes"
        return f" (standard error {decimals(standard_error, 2)}) on average over {episodes}"
    if (optimum := figures["optimal_cost"]) is None:
        return " (the least possible is not known)"
    is_least = optimum == figures["best_cost"]
    return ", the least possible" if is_least else f" (the least possible is {optimum:g})"
