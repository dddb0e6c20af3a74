"""What is said about a simplified program."""

import textwrap

from sexp_rgp.syntax.wording import counted
from sexp_rgp.trees.rewriting.log import Rewrite
from sexp_rgp.trees.simplify import SimplifiedForm

WIDTH = 80


def explanation(result: SimplifiedForm) -> list[str]:
    """A line for each rule applied, in order, with the program's size before and after."""
    if not result.steps:
        return ["no rule applies"]
    names, digits = max(len(step.rule) for step in result.steps), len(str(result.before))
    return [
        f"{rule:<{names}}  {before:>{digits}} -> {after:>{digits}}"
        for rule, before, after in result.steps
    ]


def summary(result: SimplifiedForm) -> str:
    """The sizes, how the result was checked, and anything that is no longer promised."""
    if result.after == result.before:
        first = f"{counted(result.before, 'node')}, unchanged."
    elif result.check.verdict == "proven" and result.steps[-1].rule == Rewrite.MINIMAL_TREE:
        first = f"{result.before:,} nodes to {result.after:,}."  # a note says where it is the same
    elif result.check.verdict == "proven":
        first = f"{result.before:,} nodes to {result.after:,}, proven over boxes."
    else:
        means = "exact rules" if result.exact else "algebra"
        checked = f"by {means}, and checked on {result.check.samples:,} samples"
        first = f"{result.before:,} nodes to {result.after:,}, {checked}."
    return "\n".join(textwrap.fill(sentence, WIDTH) for sentence in (first, *result.notes))
