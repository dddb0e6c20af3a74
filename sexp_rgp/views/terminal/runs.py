"""A run: its champion's code and policy, the front to pick from, and its curves."""

from collections.abc import Sequence
from operator import lt
from pathlib import Path
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from sexp_rgp.runs.folders import Damaged, read_record, resume_command
from sexp_rgp.runs.history import HISTORY, Columns, read_history
from sexp_rgp.runs.plans import Run, names_to_repeat
from sexp_rgp.runs.results import BEST, FrontEntry, front_entries, read_front
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.printer import pretty
from sexp_rgp.syntax.wording import counted, decimals
from sexp_rgp.views.rollouts import watch
from sexp_rgp.views.terminal.charts import Chart, Line
from sexp_rgp.views.terminal.console import spaced, table
from sexp_rgp.views.terminal.evaluations import comparison_view
from sexp_rgp.views.terminal.progress import duration
from sexp_rgp.views.terminal.scenes import world_policy_view
from sexp_rgp.views.terminal.signal_charts import signal_charts
from sexp_rgp.worlds.world import World

SHOWN_LINES = 60  # of the champion's code
SHOWN_STEPS, HURRIED_STEPS = 100_000, 2000  # in a lifetime, which the slower interpreter lives
MOST_POINTS = 2000
# Each chart's title, then its columns with their labels. A run gets the charts that it can fill.
CHARTS = {
    "Fitness": {"best_fitness": "best", "mean_fitness": "mean"},
    "Cost": {"best_cost": "best", "cost": "current"},
    "Learning effort": {"learning_effort": ""},
    "Size in nodes": {"mean_nodes": ""},
}
FITNESS_APART = (
    "Fitness of the best, on validation episodes",
    "Mean fitness, on training episodes",
)


def run_view(run: Run) -> RenderableType:
    """Print it with `crop=False`, so that code and paths stay whole on a narrow terminal."""
    return champion_view(run, *closing_lines(run))


def champion_view(run: Run, *closing: Text) -> RenderableType:
    """The champion's code and policy, the front, these lines, and where it all was saved."""
    parts = [_code_view(run), *_policy(run)]
    if len(run.search_result.front) > 1:
        parts.append(front_view(front_entries(run.search_result.front, run.folder)))
    if isinstance(compared := run.search_result.comparison, str):
        parts.append(Text(f"The champion cannot be compared: {compared}"))
    elif compared is not None:
        parts.append(comparison_view(compared))
    notes = map(unwrapped, ending_notes(run))
    return spaced([*parts, Group(*closing, *notes)])


def _code_view(run: Run) -> RenderableType:
    lines = pretty(run.search_result.champion.program.controller).splitlines()
    if (hidden := len(lines) - SHOWN_LINES) > 1:
        lines[SHOWN_LINES:] = [f"; ... and {hidden:,} more lines"]
    return unwrapped("\n".join(lines))


def front_view(front: Sequence[FrontEntry]) -> RenderableType:
    """The best at each size, smallest first."""
    files = ["/".join(Path(entry.program or "").parts[-2:]) for entry in front]
    rows = (
        (str(entry.nodes), decimals(entry.fitness), decimals(entry.standard_error), file)
        for entry, file in zip(front, files, strict=True)
    )
    where = "in the run's folder" if any(files) else ""
    return table(["nodes", "fitness", "std. error", where], rows, words=3)


def is_quick(world: World, most_steps: int = SHOWN_STEPS) -> bool:
    """Whether a lifetime is short enough to be lived just to show it."""
    return world.settings.episodes * world.settings.max_steps <= most_steps


def _policy(run: Run) -> list[RenderableType]:
    """The champion's last episode, if that is quick: on its map, or else as signals."""
    world, hurried = run.search_result.world, run.ending == "interrupted"
    if not is_quick(world, HURRIED_STEPS if hurried else SHOWN_STEPS) or (
        hurried and not world.grid
    ):
        return []
    try:
        rollout = watch(run.search_result.champion.program, world, run.plan.seed)
        if not world.grid:
            return [signal_charts({"champion": rollout}, brief=True)]
        policy = world_policy_view(rollout.lifetime.phenotype, rollout.states)
        return [Group(policy, rollout.policy_caption())]
    except RgpError as error:  # a world that fails now must not hide the result
        return [Text(f"Its policy cannot be shown: {error.message}")]


def closing_lines(run: Run) -> list[Text]:
    _, _, nodes, fitness, error, *_ = run.search_result.champion
    basis = f" (standard error {decimals(error)})" if error > 0 else ""
    basis += " by a hurried estimate" if run.ending == "interrupted" else " on fresh lifetimes"
    score = f"Fitness {decimals(fitness)}{basis}, {counted(nodes, 'node')}."
    lifetimes = f", {run.totals['lifetimes']:,} lifetimes" if run.totals["lifetimes"] else ""
    work = counted(run.generations, "generation") + lifetimes
    return [Text(score, "bold"), Text(f"{work}, {duration(run.seconds)}, seed {run.plan.seed}.")]


def ending_notes(run: Run) -> list[str]:
    """Where the champion is, and what to do about a run that was cut short."""
    notes = []
    if run.ending == "time limit":
        notes.append("The time limit ended it.")
    if run.folder:
        notes.append(f"Saved as {run.folder / BEST}")
    if run.ending == "interrupted":
        named = names_to_repeat(run.plan)
        advice = f" To go on: {resume_command(run.folder, named)}" if run.folder else ""
        notes.append(f"Interrupted: this is the best so far.{advice}")
    return notes


def unwrapped(text: str) -> Text:
    return Text(text, no_wrap=True, overflow="ignore")


class Curves(NamedTuple):
    """How a run went."""

    charts: list[Chart]
    front: list[FrontEntry]

    def __rich__(self) -> RenderableType:
        return spaced([*self.charts, *([front_view(self.front)] if self.front else [])])


def curves_of(run: Run) -> Curves:
    front = front_entries(run.search_result.front, run.folder)
    return Curves(_charts(run.history(MOST_POINTS), Path(HISTORY)), front)


def curves_in(folder: Path) -> Curves:
    """The history so far, even of a run that is still going."""
    if read_record(folder).command == "study":
        if not (folder / "summary.txt").exists():
            raise RgpError(f"{folder} is a study that has not ended; see `rgp resume --help`")
        raise RgpError(f"{folder} is a study; see its summary.txt and its .png files")
    history = read_history(folder / HISTORY, MOST_POINTS)
    if not next(iter(history.values()), None):
        raise RgpError(f"the run in {folder} has not finished a generation yet")
    return Curves(_charts(history, folder / HISTORY), read_front(folder))


def _charts(history: Columns, path: Path) -> list[Chart]:
    x_label, charts = next(iter(history)), []
    for title, labels in CHARTS.items():
        names = [name for name in labels if name in history]
        if any(isinstance(history[name][0], str) for name in (x_label, *names)):
            raise Damaged(path, "it has words where numbers belong")
        lines = [Line(labels[name], history[x_label], history[name]) for name in names]
        if title == "Learning effort" and not any(any(line.y) for line in lines):
            continue
        if title == "Fitness" and len(lines) == 2 and any(map(lt, lines[0].y, lines[1].y)):
            # The lineage search validates its best on other episodes than its population meets.
            for own_title, line in zip(FITNESS_APART, lines, strict=True):
                charts.append(Chart(own_title, x_label, [line._replace(label="")]))
        elif lines:
            charts.append(Chart(title, x_label, lines))
    return charts
