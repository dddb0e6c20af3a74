"""A study's results as files: champions, and tidy CSV with one observation a row."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from sexp_rgp.runs.folders import FORMAT, write_json
from sexp_rgp.runs.results import RESULT
from sexp_rgp.runs.studies.analysis import MEASURES, ArmAnalysis, StudyResult
from sexp_rgp.runs.studies.design import Trial, file_name
from sexp_rgp.runs.studies.statistics import Band, Comparison
from sexp_rgp.syntax.files import file_errors, write_atomically

Rows = Iterator[Sequence[Any]]  # the first is the header


def write_results(result: StudyResult, columns: Sequence[str]) -> None:
    """`columns` are those of a run's history. The last file written says that all are there."""
    folder = result.folder
    _write_csv(folder / "history.csv", _history_rows(result, columns))
    _write_csv(folder / "curves.csv", _curve_rows(result))
    _write_csv(folder / "comparisons.csv", _comparison_rows(result))
    if result.study.command == "evolve":
        _write_csv(folder / "runs.csv", _run_rows(result))
    for _, _, arm in _arms(result):
        for trial, run in arm.runs:
            if run.champion:
                path = folder / _champion_file(trial)
                with file_errors("write in", path.parent):
                    path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, run.champion.program)
    write_json(folder / RESULT, {"format": FORMAT, **result.summary(), "folder": str(Path())})


def _write_csv(path: Path, rows: Rows) -> None:
    def blocks() -> Iterator[bytes]:
        while block := list(islice(rows, 4096)):
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(block)
            yield text.getvalue().encode()

    write_atomically(path, blocks())


def _arms(result: StudyResult) -> Iterator[tuple[str, str, ArmAnalysis]]:
    """Each after its case's name and its own label."""
    for analysis in result.cases:
        for label, arm in analysis.arms.items():
            yield analysis.case.name, label, arm


def _history_rows(result: StudyResult, columns: Sequence[str]) -> Rows:
    # Evolution's seeds are in runs.csv.
    keys = ("run", "seed") if result.study.command == "cycle" else ("run",)
    yield "case", "algorithm", *keys, *columns
    for case, label, arm in _arms(result):
        for trial, run in arm.runs:
            names = case, label, *(getattr(trial, key) for key in keys)
            for row in zip(*(run.history[name].tolist() for name in columns), strict=True):
                yield *names, *row


def _curve_rows(result: StudyResult) -> Rows:
    axis = "cpu_seconds" if result.study.command == "cycle" else "generation"
    yield "case", "algorithm", "measure", axis, *Band._fields
    for case, label, arm in _arms(result):
        for measure, curve in arm.curves.items():
            for row in zip(*(column.tolist() for column in (arm.x, *curve)), strict=True):
                yield case, label, measure, *row


def _comparison_rows(result: StudyResult) -> Rows:
    yield "case", "measure", *Comparison._fields
    for analysis in result.cases:
        for measure, pairs in analysis.comparisons.items():
            yield from ((analysis.case.name, measure, *pair) for pair in pairs)


def _run_rows(result: StudyResult) -> Rows:
    names = "case", "algorithm", "run", "seed", "generations", "lifetimes", "steps"
    yield *names, *MEASURES, "champion_nodes", "champion"
    for case, label, arm in _arms(result):
        for index, (trial, run) in enumerate(arm.runs):
            work = run.generations, run.history["lifetimes"].sum(), run.history["steps"].sum()
            measures = [arm.samples[m][index] if m in arm.samples else "" for m in MEASURES]
            kept = (run.champion.nodes, _champion_file(trial)) if run.champion else ("", "")
            yield case, label, trial.run, trial.seed, *work, *measures, *kept


def _champion_file(trial: Trial) -> str:
    """Arms are numbered as well as named, since two labels can make the same file name."""
    case, arm, run, _ = trial
    number = [other.label for other in case.arms].index(arm.label) + 1
    return f"champions/{case.name}/{number}-{file_name([arm.label])}-run-{run}.sexp"
