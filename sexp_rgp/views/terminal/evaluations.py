"""How programs performed, and whether they differ."""

import math
import time
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from sexp_rgp.estimates import CONFIDENCE, Estimate
from sexp_rgp.runs.plans import Progress
from sexp_rgp.search.performance import QUANTILES, Evaluation, Performance
from sexp_rgp.syntax.wording import counted, decimals
from sexp_rgp.views.terminal.console import FittedTable, table
from sexp_rgp.views.terminal.progress import Meter

QUIET_SECONDS = 1.0  # an evaluation that ends sooner shows no progress
LONGEST_LABEL = 10
INTERVAL = f"{CONFIDENCE:.0%} interval"
QUANTILE_NAMES = {0.0: "worst", 0.5: "median", 1.0: "best"}


def evaluation_view(evaluation: Evaluation) -> RenderableType:
    programs = evaluation.programs
    headings = [QUANTILE_NAMES.get(at, f"{at:.0%}") for at in QUANTILES]
    rows = [
        [label, *(f"{value:.5g}" for value in one.quantiles), _share(one.terminated)]
        for label, one in zip(_labels(programs), programs, strict=True)
    ]
    spread = FittedTable(["returns", *headings, "terminated"], rows)
    return Group(*_means(programs), spread, "", *_closing(evaluation))


def comparison_view(evaluation: Evaluation) -> RenderableType:
    """The same in brief, for the end of a search."""
    return Group(*_means(evaluation.programs), *_closing(evaluation))


def _labels(programs: Sequence[Performance]) -> list[str]:
    """Their names, or their numbers where names would crowd out the figures."""
    names = [one.name for one in programs]
    if max(map(len, names)) <= LONGEST_LABEL:
        return names
    return [f"#{number}" for number in range(1, len(names) + 1)] if names[1:] else [""]


def _means(programs: Sequence[Performance]) -> list[RenderableType]:
    labels = _labels(programs)
    measures = {"mean return": [(one.mean_return, one.difference) for one in programs]}
    if _has_own_fitness(programs):
        measures["fitness"] = [(one.fitness, one.fitness_difference) for one in programs]
    parts: list[RenderableType] = []
    for measure, estimates in measures.items():
        rows, gaps = [], []
        for label, one, (own, gap) in zip(labels, programs, estimates, strict=True):
            rows.append(
                [label if label == one.name else f"{label} {one.name}".strip(), *_cells(own)]
            )
            if gap is not None:
                gaps.append([f"{label} - {labels[0]}", *_cells(gap, "+")])
        parts += [table(["", measure, "std. error", INTERVAL], rows + gaps), ""]
    return parts


def _has_own_fitness(programs: Sequence[Performance]) -> bool:
    """In most worlds, fitness is just the mean return."""
    return not all(math.isclose(one.fitness.mean, one.mean_return.mean) for one in programs)


def _cells(found: Estimate, sign: str = "") -> list[str]:
    """To the second digit of the error, since any more would be noise."""
    error = found.standard_error

    def shown(value: float, sign: str = "") -> str:
        if 1e-8 < error < 1e8:
            return decimals(value, max(0, 1 - math.floor(math.log10(error))), sign)
        return f"{value:{sign}.6g}"

    mean, low, high = (shown(x, sign) for x in (found.mean, found.low, found.high))
    return [mean, shown(error), f"{low} to {high}"] if found.samples > 1 else [mean]


def _share(share: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def _closing(evaluation: Evaluation) -> list[Text]:
    first, *others = evaluation.programs
    by_fitness = _has_own_fitness(evaluation.programs)
    lines = [Text(_verdict(one, first.name, by_fitness), "bold") for one in others]
    least, *_, most = sorted(one.episodes for one in (first, *evaluation.programs))
    episodes = counted(most, "episode") if least == most else f"{least:,} to {most:,} episodes"
    each = " each" if others else ""
    work = f"{episodes} in {counted(evaluation.lifetimes, 'lifetime')}{each}"
    lines.append(Text(f"{work} ({evaluation.world}, seed {evaluation.seed})."))
    if evaluation.lifetimes < 2:
        lines.append(Text("An interval needs two lifetimes or more: ask for more episodes."))
    return lines


def _verdict(one: Performance, first: str, by_fitness: bool) -> str:
    gap = one.fitness_difference if by_fitness else one.difference
    measure = "fitness" if by_fitness else "mean return"
    if gap is not None and gap.mean == gap.standard_error == 0:
        return f"{one.name} and {first} have the same {measure} in every lifetime."
    if gap is None or gap.low <= 0 <= gap.high:
        return f"{one.name} and {first} show no clear difference in {measure}."
    return f"{one.name} has a {'higher' if gap.low > 0 else 'lower'} {measure} than {first}."


class EvaluationMeter(Meter):
    """The time left is that of the program in hand."""

    def __init__(self) -> None:
        super().__init__()
        self._began = time.monotonic()

    def evaluated(self, name: str, lifetimes: int, planned: int) -> None:
        if not lifetimes:
            self._began = time.monotonic()
        elif (seconds := time.monotonic() - self._began) >= QUIET_SECONDS:
            left = seconds * (planned - lifetimes) / lifetimes
            self.progress(Progress(lifetimes, name, planned, seconds, left))

    def progress(self, progress: Progress) -> None:
        heading = f"{progress.generation:,} of {progress.planned:,} lifetimes"
        self.show(heading, progress.row, progress.seconds, progress.seconds_left)
