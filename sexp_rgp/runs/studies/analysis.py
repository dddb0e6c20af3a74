"""What a study of evolution measured, case by case."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.runs.studies.design import Case
from sexp_rgp.runs.studies.runner import Findings, Result
from sexp_rgp.runs.studies.statistics import Band, Comparison, abreast, band, compare

CURVES = ("best_fitness", "mean_fitness", "learning_effort", "mean_nodes")
MEASURES = {
    "champion_fitness": "the champion's fitness on fresh lifetimes",
    "mean_best": "best fitness, averaged over generations",
    "final_best": "best fitness in the last generation",
}


@dataclass(frozen=True)
class ArmAnalysis:
    results: list[Result]
    curves: dict[str, Band]  # by generation
    samples: dict[str, NDArray[Any]]  # for each measure, a value a run


@dataclass(frozen=True)
class CaseAnalysis:
    case: Case
    arms: dict[str, ArmAnalysis]
    comparisons: dict[str, list[Comparison]]  # by measure, the chief one first


def analyse(findings: Findings) -> list[CaseAnalysis]:
    return [_analyse_case(findings, case) for case in findings.study.cases]


def _analyse_case(findings: Findings, case: Case) -> CaseAnalysis:
    groups = {arm.label: results for arm, results in findings.arms(case)}
    length = max(len(one.outcome.history["seconds"]) for runs in groups.values() for one in runs)
    arms = {label: _analyse_arm(results, length) for label, results in groups.items()}
    comparisons = {
        measure: compare({label: arm.samples[measure] for label, arm in arms.items()})
        for measure in next(iter(arms.values())).samples
    }
    return CaseAnalysis(case, arms, comparisons)


def _analyse_arm(results: list[Result], length: int) -> ArmAnalysis:
    outcomes = [result.outcome for result in results]
    tables = {name: abreast([one.history[name] for one in outcomes], length) for name in CURVES}
    best = tables["best_fitness"]
    samples = {"mean_best": best.mean(axis=1), "final_best": best[:, -1]}
    if champions := [one.champion.fitness for one in outcomes if one.champion]:
        samples = {"champion_fitness": np.array(champions), **samples}
    return ArmAnalysis(results, {name: band(table) for name, table in tables.items()}, samples)


def summary(findings: Findings, analyses: list[CaseAnalysis]) -> dict[str, Any]:
    """The study as plain JSON values. With several cases, a name begins with its case's."""
    algorithms, comparisons = {}, []
    for analysis in analyses:
        case = analysis.case.name
        for label, arm in analysis.arms.items():
            entry: dict[str, Any] = {"case": case, "algorithm": label, "runs": len(arm.results)}
            entry["best_by_generation"] = arm.curves["best_fitness"].mean.tolist()
            entry["learning_effort_by_generation"] = arm.curves["learning_effort"].mean.tolist()
            for measure, values in arm.samples.items():
                entry[measure] = {k: float(v) for k, v in band(values)._asdict().items()}
            algorithms[f"{case}/{label}" if len(analyses) > 1 else label] = entry
        for measure, pairs in analysis.comparisons.items():
            comparisons += [{"case": case, "measure": measure, **pair._asdict()} for pair in pairs]
    totals = {"runs": len(findings.results), "seed": findings.seed, "folder": str(findings.folder)}
    return {"algorithms": algorithms, "comparisons": comparisons, **totals}
