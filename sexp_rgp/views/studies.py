"""What a study found, for people to read: its summary and its pictures."""

import math
import sys
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table

from sexp_rgp.estimates import CONFIDENCE
from sexp_rgp.runs.folders import locked
from sexp_rgp.runs.studies.analysis import MEASURES, CaseAnalysis, StudyResult, mean_seconds
from sexp_rgp.runs.studies.runner import SUMMARY
from sexp_rgp.runs.studies.statistics import SIGNIFICANCE, Comparison, band
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import write_atomically
from sexp_rgp.syntax.wording import counted, decimals
from sexp_rgp.views.plots.drawing import default_style

KEY = f"""\
A12 is the chance that a run of the first beats a run of the second; 0.5 is no effect.
p is from Mann-Whitney tests, with Holm's correction over each table. * marks p < {SIGNIFICANCE}.
"""


def report(result: StudyResult) -> str:
    """The summary. It and the pictures are written in the study's folder, if they are missing."""
    key = KEY if any(len(analysis.arms) > 1 for analysis in result.cases) else ""
    text = "\n".join([*map(_case_text, result.cases), f"{key}Seed {result.seed}.\n"])
    with locked(result.folder):
        if not (result.folder / SUMMARY).exists():
            write_atomically(result.folder / SUMMARY, text)
        for analysis in result.cases:
            _write_picture(result, analysis)
    return text


def _write_picture(result: StudyResult, analysis: CaseAnalysis) -> None:
    """Whatever goes wrong, the study's other results stand."""
    path = result.folder / f"{analysis.case.name}.png"
    if path.exists():
        return
    try:
        with default_style():
            from sexp_rgp.views.plots.studies import case_picture

            write_atomically(path, case_picture(analysis))
    except Exception as error:
        cause = error.message if isinstance(error, RgpError) else repr(error)
        again = "`rgp resume` tries again"
        print(f"warning: {path} was not drawn ({cause}); {again}", file=sys.stderr)


def _case_text(analysis: CaseAnalysis) -> str:
    case, arms, comparisons, horizon, optimal_cost = analysis
    measure, pairs = next(iter(comparisons.items()))
    names = ["algorithm", "mean", "std. error", f"{CONFIDENCE:.0%} interval", "final best"]
    rows = []
    for label, arm in arms.items():
        mean, error, low, high = band(arm.samples[measure])
        interval = "-" if math.isnan(error) else f"{_decimals(low)} to {_decimals(high)}"
        last = _decimals(arm.best_by_generation[-1])
        seconds = [] if horizon is None else [_decimals(mean_seconds(arm.runs))]
        rows.append([label, _decimals(mean), _decimals(error), interval, last, *seconds])
    if horizon is None:
        subject = MEASURES[measure].capitalize()
    else:
        subject, names = f"Best cost after {horizon:.3f} s", [*names, "seconds"]
    least = "" if optimal_cost is None else f" (the least possible is {optimal_cost:g})"
    parts = [case.title, f"{subject}, in {counted(case.runs, 'run')}{least}:", _table(names, rows)]
    if pairs:
        parts.append(_table(["pair", "difference", "A12", "p", ""], list(map(_pair_row, pairs))))
    return "\n".join(parts)


def _pair_row(pair: Comparison) -> list[str]:
    p = "<0.001" if pair.p_holm < 0.001 else f"{pair.p_holm:.3f}"
    name, mark = f"{pair.first} vs {pair.second}", "*" if pair.p_holm < SIGNIFICANCE else ""
    return [name, decimals(pair.difference, 3, "+"), f"{pair.a12:.2f}", p, mark]


def _decimals(value: float) -> str:
    return decimals(value, 3)


def _table(names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Plain text, the same on any terminal and in `summary.txt`."""
    table = Table(box=None, padding=(0, 0, 0, 2))
    for index, name in enumerate(names):
        table.add_column(name, justify="right" if index else "left")
    for row in rows:
        table.add_row(*row)
    lines = Console(width=1000, markup=False, emoji=False).render_lines(table, pad=False)
    return "".join("".join(part.text for part in line).rstrip() + "\n" for line in lines)
