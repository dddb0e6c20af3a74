"""What a study measured, case by case: curves averaged over runs, and tests between the arms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sexp_rgp.runs import cycling
from sexp_rgp.runs.studies.design import Case, Study, Trial
from sexp_rgp.runs.studies.statistics import Band, Comparison, band, compare
from sexp_rgp.runs.studies.tasks import StudyRun

FITNESS_CURVES = ("best_fitness", "mean_fitness", "learning_effort", "mean_nodes")
COST_CURVES = ("cost", "best_cost")
MEASURES = {
    "champion_fitness": "the champion's fitness on fresh lifetimes",
    "mean_best": "best fitness, averaged over generations",
    "final_best": "best fitness in the last generation",
}
TIMES = 400  # along a curve of cost

Runs = list[tuple[Trial, StudyRun]]


class Phase(NamedTuple):
    name: str
    ended: float  # on average, among the runs that got so far


class ArmAnalysis(NamedTuple):
    runs: Runs
    x: NDArray[Any]  # where the curves are read off: generations, or the cycle's CPU seconds
    curves: dict[str, Band]
    samples: dict[str, NDArray[Any]]  # a value a run, for each measure
    best_by_generation: NDArray[Any]
    phases: Sequence[Phase] = ()  # of a cycle


class CaseAnalysis(NamedTuple):
    case: Case
    arms: dict[str, ArmAnalysis]
    comparisons: dict[str, list[Comparison]]  # by measure, the chief one first
    # Cycles are compared at the time that every arm was given. Evolution has no horizon.
    horizon: float | None = None
    optimal_cost: float | None = None


class StudyResult(NamedTuple):
    study: Study
    seed: int
    folder: Path
    cases: list[CaseAnalysis]

    def summary(self) -> dict[str, Any]:
        """The study as plain JSON values. With several cases, a name begins with its case's."""
        algorithms, comparisons = {}, []
        for analysis in self.cases:
            case = analysis.case.name
            for label, arm in analysis.arms.items():
                names = {"case": case, "algorithm": label, "runs": len(arm.runs)}
                key = f"{case}/{label}" if len(self.cases) > 1 else label
                algorithms[key] = names | _figures(analysis, arm)
            when = {} if analysis.horizon is None else {"seconds": analysis.horizon}
            for measure, pairs in analysis.comparisons.items():
                comparisons += [
                    {"case": case, "measure": measure, **when, **pair._asdict()} for pair in pairs
                ]
        totals = {"runs": self.study.runs, "seed": self.seed, "folder": str(self.folder)}
        return {"algorithms": algorithms, "comparisons": comparisons, **totals}


def _figures(analysis: CaseAnalysis, arm: ArmAnalysis) -> dict[str, Any]:
    figures = {"best_by_generation": arm.best_by_generation.tolist()}
    if arm.phases:
        return figures | {
            "optimal_cost": analysis.optimal_cost,
            "seconds": mean_seconds(arm.runs),
            "switches": [phase.ended for phase in arm.phases[:-1]],
        }
    figures["learning_effort_by_generation"] = arm.curves["learning_effort"].mean.tolist()
    return figures | {measure: band(values)._asdict() for measure, values in arm.samples.items()}


def analyse(study: Study, runs: Runs) -> list[CaseAnalysis]:
    groups: dict[str, dict[str, Runs]] = {case.name: {} for case in study.cases}
    for trial, run in runs:
        groups[trial.case.name].setdefault(trial.arm.label, []).append((trial, run))
    analyse_case = _by_time if study.command == "cycle" else _by_generation
    return [analyse_case(case, groups[case.name]) for case in study.cases]


def _by_generation(case: Case, groups: dict[str, Runs]) -> CaseAnalysis:
    generations = max(map(_generations, groups.values()), key=len)
    arms = {}
    for label, runs in groups.items():
        tables = {name: _read_off(runs, name, "generation", generations) for name in FITNESS_CURVES}
        best = tables["best_fitness"]
        samples = {"mean_best": best.mean(axis=1), "final_best": best[:, -1]}
        if champions := [run.champion.fitness for _, run in runs if run.champion]:
            samples = {"champion_fitness": np.array(champions), **samples}
        curves = {name: band(table) for name, table in tables.items()}
        arms[label] = ArmAnalysis(runs, generations, curves, samples, curves["best_fitness"].mean)
    return CaseAnalysis(case, arms, _comparisons(arms, lower_wins=False))


def _by_time(case: Case, groups: dict[str, Runs]) -> CaseAnalysis:
    horizon = min(map(mean_seconds, groups.values()))
    arms = {}
    for label, runs in groups.items():
        firsts, lasts = np.transpose([run.history["cpu_seconds"][[0, -1]] for _, run in runs])
        times = np.linspace(firsts.mean(), lasts.max(), TIMES)
        curves = {name: band(_read_off(runs, name, "cpu_seconds", times)) for name in COST_CURVES}
        samples = {"best_cost": _read_off(runs, "best_cost", "cpu_seconds", [horizon])[:, 0]}
        best = _read_off(runs, "best_cost", "round", _generations(runs)).mean(axis=0)
        arms[label] = ArmAnalysis(runs, times, curves, samples, best, _phases(runs))
    optima = {cycling.read_plan(arm.job).optimal_cost for arm in case.arms}
    optimum = optima.pop() if len(optima) == 1 else None
    return CaseAnalysis(case, arms, _comparisons(arms, lower_wins=True), horizon, optimum)


def _comparisons(arms: dict[str, ArmAnalysis], lower_wins: bool) -> dict[str, list[Comparison]]:
    return {
        measure: compare({label: arm.samples[measure] for label, arm in arms.items()}, lower_wins)
        for measure in next(iter(arms.values())).samples
    }


def _generations(runs: Runs) -> NDArray[Any]:
    return np.arange(max(run.generations for _, run in runs)) + 1


def mean_seconds(runs: Runs) -> float:
    """Of CPU time, in a run of the cycle."""
    return float(np.mean([run.history["cpu_seconds"][-1] for _, run in runs]))


def _read_off(runs: Runs, column: str, axis: str, points: ArrayLike) -> NDArray[np.float64]:
    """A row a run: its latest value at each point. One that has ended keeps its last."""
    rows = []
    for _, run in runs:
        latest = run.history[axis].searchsorted(points, "right") - 1
        rows.append(run.history[column][np.maximum(latest, 0)])
    return np.array(rows, np.float64)


def _phases(runs: Runs) -> list[Phase]:
    endings: dict[tuple[int, str], list[float]] = {}
    for _, (history, _, _) in runs:
        turns = zip(history["cycle"].tolist(), history["phase"].tolist(), strict=True)
        for turn, ended in dict(zip(turns, history["cpu_seconds"].tolist(), strict=True)).items():
            endings.setdefault(turn, []).append(ended)
    return [Phase(name, float(np.mean(times))) for (_, name), times in endings.items()]
