"""A run of `rgp tune`: the numbers that changed, and what that gained."""

from rich.console import Group, RenderableType
from rich.text import Text

from sexp_rgp.runs.plans import Run
from sexp_rgp.runs.tuning import Tuning
from sexp_rgp.syntax.reader import tokens
from sexp_rgp.views.terminal.console import spaced, table
from sexp_rgp.views.terminal.evaluations import comparison_view
from sexp_rgp.views.terminal.runs import closing_lines, ending_notes, unwrapped

SHOWN_NUMBERS = 40


def tuning_view(run: Run) -> RenderableType:
    plan, comparison = run.plan, run.search_result.comparison
    assert isinstance(plan, Tuning)
    parts: list[RenderableType] = []
    if not plan.is_kept(run):
        parts.append(_changes(plan, run))
    if comparison is not None:
        parts.append(
            Text(comparison) if isinstance(comparison, str) else comparison_view(comparison)
        )
    kept = [Text("Nothing clearly better was found, so the original is kept.")]
    lines = [*(kept if plan.is_kept(run) else ()), *closing_lines(run)]
    return spaced([*parts, Group(*lines, *map(unwrapped, ending_notes(run)))])


def _changes(plan: Tuning, run: Run) -> RenderableType:
    """The two texts have the same tokens, but for these."""
    texts = plan.job.program.source, run.search_result.champion.program.source
    now = {old.span.start: new.form for old, new in zip(*map(tokens, texts), strict=True)}
    rows = [
        (name, f"{span.line}:{span.column}", span.text, now[span.start])
        for span, _, _, name in plan.job.parameters
    ]
    if (hidden := len(rows) - SHOWN_NUMBERS) > 1:
        rows[SHOWN_NUMBERS:] = [(f"and {hidden:,} more", "", "", "")]
    return table(["", "at", "was", "now"], rows)
