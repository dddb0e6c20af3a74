"""What a study of evolution found: its summary, and the files in its folder."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from sexp_rgp.estimates import CONFIDENCE
from sexp_rgp.runs.folders import FORMAT, write_json
from sexp_rgp.runs.studies.analysis import MEASURES, CaseAnalysis, analyse, summary
from sexp_rgp.runs.studies.runner import Findings
from sexp_rgp.runs.studies.statistics import SIGNIFICANCE, Comparison, band
from sexp_rgp.runs.studies.tables import write_champions, write_tables
from sexp_rgp.syntax import wording
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import write_atomically
from sexp_rgp.views.plots.drawing import default_style

KEY = f"""\
A12 is the chance that a run of the first beats a run of the second; 0.5 is no effect.
p is from Mann-Whitney tests, with Holm's correction over each table. * marks p < {SIGNIFICANCE}.
"""


def report(findings: Findings) -> tuple[dict[str, Any], str]:
    """The result as JSON and as text. Writes the folder's files, unless that has been done."""
    analyses, folder = analyse(findings), findings.folder
    values, text = summary(findings, analyses), summary_text(analyses, findings.seed)
    if not (folder / "result.json").exists():
        write_tables(folder, analyses)
        write_champions(folder, findings.results)
        write_atomically(folder / "summary.txt", text)
        write_json(folder / "result.json", {"format": FORMAT, **values, "folder": str(Path())})
    for analysis in analyses:
        write_picture(folder / f"{analysis.case.name}.png", partial(_picture, analysis))
    return values, text


def write_picture(path: Path, draw: Callable[[], bytes]) -> None:
    """Draw it if it is missing. Whatever goes wrong, the study's other results stand."""
    if path.exists():
        return
    try:
        with default_style():
            write_atomically(path, draw())
    except Exception as error:
        cause = error.message if isinstance(error, RgpError) else repr(error)
        again = "`rgp resume` tries again"
        print(f"warning: {path} was not drawn ({cause}); {again}", file=sys.stderr)


def _picture(analysis: CaseAnalysis) -> bytes:
    from sexp_rgp.views.plots.studies import case_picture

    return case_picture(analysis)


def summary_text(analyses: Sequence[CaseAnalysis], seed: int) -> str:
    key = KEY if any(len(analysis.arms) > 1 for analysis in analyses) else ""
    return "".join(f"{_case_text(analysis)}\n" for analysis in analyses) + f"{key}Seed {seed}.\n"


def _case_text(analysis: CaseAnalysis) -> str:
    case = analysis.case
    measure, pairs = next(iter(analysis.comparisons.items()))
    heading = f"{case.name}: {case.about}" if case.about else case.name
    heading += f"\n{MEASURES[measure].capitalize()}, in {case.runs:,} run{'s' * (case.runs > 1)}:"
    rows = []
    for label, arm in analysis.arms.items():
        mean, error, low, high = band(arm.samples[measure])
        interval = "-" if math.isnan(error) else f"{decimals(low)} to {decimals(high)}"
        last = arm.samples["final_best"].mean()
        rows.append([label, decimals(mean), decimals(error), interval, decimals(last)])
    names = ["algorithm", "mean", "std. error", f"{CONFIDENCE:.0%} interval", "final best"]
    tables = [plain_table(names, rows)]
    if pairs:
        tables.append(
            plain_table(["pair", "difference", "A12", "p", ""], list(map(pair_row, pairs)))
        )
    return "\n".join([heading, *tables])


def pair_row(pair: Comparison) -> list[str]:
    p = "<0.001" if pair.p_holm < 0.001 else f"{pair.p_holm:.3f}"
    name = f"{pair.first} vs {pair.second}"
    return [name, decimals(pair.difference, "+"), f"{pair.a12:.2f}", p, "*" * pair.significant]


def decimals(value: float, sign: str = "") -> str:
    return wording.decimals(value, 3, sign)


def plain_table(names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Plain text, the same on any terminal and in `summary.txt`."""
    table = Table(box=None, padding=(0, 0, 0, 2))
    for index, name in enumerate(names):
        table.add_column(name, justify="right" if index else "left")
    for row in rows:
        table.add_row(*row)
    lines = Console(width=1000, markup=False, emoji=False).render_lines(table, pad=False)
    return "".join("".join(part.text for part in line).rstrip() + "\n" for line in lines)
