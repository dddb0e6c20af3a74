"""What a study of Burton's methods found: its summary, and the files in its folder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sexp_rgp.runs.folders import FORMAT, write_json
from sexp_rgp.runs.studies.cycle_analysis import FigureAnalysis, analyse
from sexp_rgp.runs.studies.runner import Findings
from sexp_rgp.runs.studies.statistics import Band, band
from sexp_rgp.runs.studies.tables import write_csv
from sexp_rgp.search.burton.rounds import Round
from sexp_rgp.syntax.files import write_atomically
from sexp_rgp.views.terminal.studies import KEY, decimals, pair_row, plain_table, write_picture


def report(findings: Findings) -> tuple[dict[str, Any], str]:
    """The result as JSON and as text. Writes the folder's files, unless that has been done."""
    figures, folder = analyse(findings), findings.folder
    values = _summary(findings, figures)
    text = "".join(f"{_text(figure)}\n" for figure in figures) + f"{KEY}Seed {findings.seed}.\n"
    if not (folder / "result.json").exists():
        _write_tables(findings, figures)
        write_atomically(folder / "summary.txt", text)
        write_json(folder / "result.json", {"format": FORMAT, **values, "folder": str(Path())})
    for figure in figures:
        write_picture(folder / f"{figure.case.name}.png", partial(_picture, figure))
    return values, text


def _picture(figure: FigureAnalysis) -> bytes:
    from sexp_rgp.views.plots.cycles import figure_picture

    return figure_picture(figure)


def _summary(findings: Findings, figures: Sequence[FigureAnalysis]) -> dict[str, Any]:
    algorithms, comparisons = {}, []
    for case, arms, optimal_cost, horizon, pairs in figures:
        for label, curves in arms.items():
            algorithms[f"{case.name}/{label}" if len(figures) > 1 else label] = {
                "case": case.name,
                "algorithm": label,
                "runs": case.runs,
                "best_by_generation": curves.best_by_round().mean(axis=0).tolist(),
                "optimal_cost": optimal_cost,
                "seconds": curves.seconds,
                "switches": [phase.ended for phase in curves.phases[:-1]],
            }
        comparisons += [{"case": case.name, "seconds": horizon, **p._asdict()} for p in pairs]
    totals = {"runs": len(findings.results), "seed": findings.seed, "folder": str(findings.folder)}
    return {"algorithms": algorithms, "comparisons": comparisons, **totals}


def _text(figure: FigureAnalysis) -> str:
    case, arms, optimal_cost, horizon, pairs = figure
    heading = f"{case.name}: {case.about}" if case.about else case.name
    heading += f"\nBest cost, in {case.runs:,} run{'s' * (case.runs > 1)}"
    heading += ":" if optimal_cost is None else f" (the least possible is {optimal_cost:g}):"
    rows = []
    for label, curves in arms.items():
        then, last = band(curves.best_at(horizon)), curves.best_by_round()[:, -1].mean()
        rows.append([label, *map(decimals, (*then[:2], last, curves.seconds))])
    names = ["method", f"after {horizon:.3f} s", "std. error", "at the end", "seconds"]
    tables = [plain_table(names, rows)]
    if pairs:
        tables.append(
            plain_table(["pair", "difference", "A12", "p", ""], list(map(pair_row, pairs)))
        )
    return "\n".join([heading, *tables])


def _write_tables(findings: Findings, figures: Sequence[FigureAnalysis]) -> None:
    history = (
        (trial.case.name, trial.arm.label, trial.run, trial.seed, *row)
        for trial, outcome in findings.results
        for row in zip(*(outcome.history[name].tolist() for name in Round._fields), strict=True)
    )
    names = ("case", "algorithm", "run", "seed", *Round._fields)
    write_csv(findings.folder / "history.csv", names, history)
    curves = (
        (figure.case.name, label, measure, *row)
        for figure in figures
        for label, arm in figure.arms.items()
        for measure, curve in (("cost", arm.cost), ("best_cost", arm.best_cost))
        for row in zip(*(column.tolist() for column in (arm.times, *curve)), strict=True)
    )
    columns = ("case", "algorithm", "measure", "cpu_seconds", *Band._fields)
    write_csv(findings.folder / "curves.csv", columns, curves)
