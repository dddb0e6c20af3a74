"""Recognising a name that a PDF's line break has cut in two."""

import re

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import symbol

_AROUND_A_LINE_END = re.compile(r"(?<![^\s()])(?=([^\s()]++)[ \t]*+\n\s*+([^\s()]++))")
_REACH = 200


def explain_split_name(lisp: Runtime, error: RgpError) -> None:
    """If an unknown name is one half of a known one, make the error say so."""
    is_unknown = isinstance(error, LispError) and error.kind in (
        "unbound-variable",
        "undefined-function",
    )
    if not is_unknown or error.span is None:
        return
    source, start, _ = error.span
    start += source.text.startswith("(", start)
    for match in _AROUND_A_LINE_END.finditer(source.text, max(0, start - _REACH), start + _REACH):
        first, second = match[1].lower(), match[2].lower()
        for whole in (first + second, first.removesuffix("-") + second):
            is_known = (
                lisp.operator(symbol(whole)).function or lisp.variable(symbol(whole)).is_bound
            )
            if is_known and start in (match.start(1), match.start(2)):
                error.message = f"the name `{whole}` is split across two lines; join its halves"
