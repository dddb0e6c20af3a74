"""A study's runs as curves of cost against computing time, averaged over the runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.runs.cycling import read_plan
from sexp_rgp.runs.studies.design import Case
from sexp_rgp.runs.studies.runner import Findings, Result
from sexp_rgp.runs.studies.statistics import Band, Comparison, abreast, band, compare

POINTS = 400  # along a curve


class Phase(NamedTuple):
    name: str
    ended: float  # on average, among the runs that got so far


class Curves(NamedTuple):
    """One arm's runs. They are read off at the same times, so that they can be averaged."""

    results: list[Result]
    seconds: float  # that a run takes on average
    times: NDArray[np.float64]  # until the last run ends
    cost: Band
    best_cost: Band
    phases: list[Phase]

    def best_at(self, seconds: float) -> NDArray[Any]:
        """Each run's best cost by then."""
        return _read_off(self.results, "best_cost", np.array([seconds]))[:, 0]

    def best_by_round(self) -> NDArray[Any]:
        """A row a run."""
        bests = [result.outcome.history["best_cost"] for result in self.results]
        return abreast(bests, max(map(len, bests)))


class FigureAnalysis(NamedTuple):
    case: Case
    arms: dict[str, Curves]
    optimal_cost: float | None
    horizon: float  # the time that every arm was given, and so where they are compared
    comparisons: list[Comparison]


def analyse(findings: Findings) -> list[FigureAnalysis]:
    figures = []
    for case in findings.study.cases:
        arms = {arm.label: _curves(results) for arm, results in findings.arms(case)}
        horizon = min(curves.seconds for curves in arms.values())
        pairs = compare({label: curves.best_at(horizon) for label, curves in arms.items()})
        pairs = [pair._replace(a12=1 - pair.a12) for pair in pairs]  # the lower cost wins
        optima = {read_plan(arm.job).optimal_cost for arm in case.arms}
        optimum = optima.pop() if len(optima) == 1 else None
        figures.append(FigureAnalysis(case, arms, optimum, horizon, pairs))
    return figures


def _curves(results: list[Result]) -> Curves:
    clocks = [result.outcome.history["cpu_seconds"] for result in results]
    firsts, lasts = np.transpose([clock[[0, -1]] for clock in clocks])
    times = np.linspace(firsts.mean(), lasts.max(), POINTS)
    cost, best_cost = (band(_read_off(results, name, times)) for name in ("cost", "best_cost"))
    return Curves(results, float(lasts.mean()), times, cost, best_cost, _phases(results))


def _read_off(results: Sequence[Result], column: str, times: NDArray[np.float64]) -> NDArray[Any]:
    """A row a run: its latest value at each time. One that has ended keeps its last."""
    rows = []
    for _, (history, *_) in results:
        latest = np.searchsorted(history["cpu_seconds"], times, "right") - 1
        rows.append(history[column][latest.clip(0)])
    return np.array(rows)


def _phases(results: Sequence[Result]) -> list[Phase]:
    endings: dict[tuple[int, str], list[float]] = {}
    for _, (history, *_) in results:
        turns = zip(history["cycle"].tolist(), history["phase"].tolist(), strict=True)
        for turn, ended in dict(zip(turns, history["cpu_seconds"].tolist(), strict=True)).items():
            endings.setdefault(turn, []).append(ended)
    return [Phase(name, float(np.mean(times))) for (_, name), times in endings.items()]
