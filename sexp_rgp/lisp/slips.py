"""Recognising the slip behind an unknown name, from the text around it."""

import re

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.lisp.inline import ARITHMETIC, COMPARISONS
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import symbol
from sexp_rgp.syntax.source import Span

_AROUND_A_LINE_END = re.compile(r"(?<![^\s()])(?=([^\s()]++)[ \t]*+\n\s*+([^\s()]++))")
_THREE_ATOMS = re.compile(r"\(\s*+([^\s()]++)\s++([^\s()]++)\s++([^\s()]++)\s*+\)")
_INFIX = {name: name for name in [*ARITHMETIC, *COMPARISONS, "/", "and", "or"]}
_INFIX |= {"==": "=", "!=": "/="}
_REACH = 200


def explain_slip(lisp: Runtime, error: RgpError) -> None:
    """If an unknown name comes of a known slip, make the error say so."""
    kinds = ("unbound-variable", "undefined-function")
    if isinstance(error, LispError) and error.kind in kinds and error.span is not None:
        error.message = _split_name(lisp, error.span) or _infix(lisp, error.span) or error.message


def _split_name(lisp: Runtime, span: Span) -> str | None:
    """A PDF's line break has cut a name in two."""
    source, start, _ = span
    start += source.text.startswith("(", start)
    for match in _AROUND_A_LINE_END.finditer(source.text, max(0, start - _REACH), start + _REACH):
        first, second = match[1].lower(), match[2].lower()
        for whole in (first + second, first.removesuffix("-") + second):
            is_known = (
                lisp.operator(symbol(whole)).function or lisp.variable(symbol(whole)).is_bound
            )
            if is_known and start in (match.start(1), match.start(2)):
                return f"the name `{whole}` is split across two lines; join its halves"
    return None


def _infix(lisp: Runtime, span: Span) -> str | None:
    """An operator stands between its arguments, as in (x < 2)."""
    source, start, _ = span
    for match in _THREE_ATOMS.finditer(source.text, max(0, start - _REACH), start + _REACH):
        left, operator, right = match[1], _INFIX.get(match[2].lower()), match[3]
        is_here = match.start() <= start < match.end()
        if is_here and operator and lisp.operator(symbol(left.lower())).function is None:
            return f"the operator comes first: write ({operator} {left} {right})"
    return None
