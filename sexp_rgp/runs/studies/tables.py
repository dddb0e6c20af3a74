"""A study's results as tidy CSV: one observation a row, one variable a column."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sexp_rgp.runs.studies.analysis import MEASURES, CaseAnalysis
from sexp_rgp.runs.studies.design import file_name
from sexp_rgp.runs.studies.runner import Result
from sexp_rgp.runs.studies.statistics import Band, Comparison
from sexp_rgp.search.protocol import Generation
from sexp_rgp.syntax.files import file_errors, write_atomically

Rows = Iterator[Sequence[Any]]


def write_tables(folder: Path, analyses: Sequence[CaseAnalysis]) -> None:
    history = ("case", "algorithm", "run", *Generation._fields)
    write_csv(folder / "history.csv", history, _history_rows(analyses))
    curves = ("case", "algorithm", "measure", "generation", *Band._fields)
    write_csv(folder / "curves.csv", curves, _curve_rows(analyses))
    runs = ("case", "algorithm", "run", "seed", "generations", "lifetimes", "steps", *MEASURES)
    write_csv(folder / "runs.csv", (*runs, "champion_nodes", "champion"), _run_rows(analyses))
    comparisons = (
        (analysis.case.name, measure, *pair)
        for analysis in analyses
        for measure, pairs in analysis.comparisons.items()
        for pair in pairs
    )
    write_csv(folder / "comparisons.csv", ("case", "measure", *Comparison._fields), comparisons)


def write_champions(folder: Path, results: Iterable[Result]) -> None:
    for result in results:
        if champion := result.outcome.champion:
            path = folder / _champion_file(result)
            with file_errors("write in", path.parent):
                path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, champion.program)


def write_csv(path: Path, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    def blocks(lines: Rows) -> Iterator[bytes]:
        while block := list(islice(lines, 4096)):
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(block)
            yield text.getvalue().encode()

    write_atomically(path, blocks(chain([names], rows)))


def _history_rows(analyses: Sequence[CaseAnalysis]) -> Rows:
    for analysis in analyses:
        for label, arm in analysis.arms.items():
            for trial, outcome in arm.results:
                columns = (outcome.history[name].tolist() for name in Generation._fields)
                for row in zip(*columns, strict=True):
                    yield analysis.case.name, label, trial.run, *row


def _curve_rows(analyses: Sequence[CaseAnalysis]) -> Rows:
    for analysis in analyses:
        for label, arm in analysis.arms.items():
            for measure, curve in arm.curves.items():
                for number, row in enumerate(zip(*(c.tolist() for c in curve), strict=True), 1):
                    yield analysis.case.name, label, measure, number, *row


def _run_rows(analyses: Sequence[CaseAnalysis]) -> Rows:
    for analysis in analyses:
        for label, arm in analysis.arms.items():
            for index, result in enumerate(arm.results):
                trial, (history, champion, _) = result
                work = len(history["steps"]), history["lifetimes"].sum(), history["steps"].sum()
                measures = [arm.samples[m][index] if m in arm.samples else "" for m in MEASURES]
                kept = (champion.nodes, _champion_file(result)) if champion else ("", "")
                yield analysis.case.name, label, trial.run, trial.seed, *work, *measures, *kept


def _champion_file(result: Result) -> str:
    """Arms are numbered as well as named, since two labels can make the same file name."""
    case, arm, run, _ = result.trial
    number = [other.label for other in case.arms].index(arm.label) + 1
    return f"champions/{case.name}/{number}-{file_name([arm.label])}-run-{run}.sexp"
