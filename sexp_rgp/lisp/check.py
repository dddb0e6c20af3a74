"""Finding unknown names and wrong argument counts before code runs, and their causes."""

import re

from sexp_rgp.lisp.errors import FAILURES, LispError, located
from sexp_rgp.lisp.inline import ARITHMETIC, COMPARISONS
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.signature import is_keyword
from sexp_rgp.lisp.values import Header, Reference
from sexp_rgp.operators import Family, names_in
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Symbol, symbol
from sexp_rgp.syntax.source import Span

_AROUND_A_LINE_END = re.compile(r"(?<![^\s()])(?=([^\s()]++)[ \t]*+\n\s*+([^\s()]++))")
_THREE_ATOMS = re.compile(r"\(\s*+([^\s()]++)\s++([^\s()]++)\s++([^\s()]++)\s*+\)")
_INFIX = {name: name for name in [*ARITHMETIC, *COMPARISONS, "/", "and", "or"]}
_INFIX |= {"==": "=", "!=": "/="}
_REACH = 200
_MEMORY = names_in(Family.MEMORY)


def check_references(lisp: Runtime, references: list[Reference]) -> tuple[set[Symbol], bool]:
    """Raise the first error that these uses, or those in any function they reach, would meet.

    Gives the global variables that they assign to, and whether they call a memory operator.
    """
    checker = _Checker(lisp)
    waiting = references[::-1]
    while waiting:
        reference = waiting.pop()
        try:
            waiting += checker.follow(reference)[::-1]
        except FAILURES as error:
            raise located(error, reference.span) from None
    return checker.assigned, checker.remembers


class _Checker:
    def __init__(self, lisp: Runtime) -> None:
        self.lisp = lisp
        self.assigned: set[Symbol] = set()
        self.remembers = False
        self.defined: dict[Symbol, Header | None] = {}
        self.reached: set[Header] = set()

    def follow(self, reference: Reference) -> list[Reference]:
        """Check one use, and return the further uses that it leads to."""
        name = reference.name
        if reference.use == "call":
            return self._call(reference)
        if reference.use == "define":
            self.defined[name] = reference.header
        elif reference.use == "assign":
            self.lisp.variable(name).check_assignable()
            self.assigned.add(name)
        elif name not in self.assigned:
            variable = self.lisp.variable(name)
            # A special variable with no global value may be bound by a caller.
            if not variable.is_bound and not variable.is_special:
                self.lisp.value_of(variable)
        return []

    def _call(self, reference: Reference) -> list[Reference]:
        name = reference.name
        header = reference.header or self.defined.get(name) or self.lisp.function(name).header
        if reference.call is not None:
            _check_arguments(header, reference.call)
        self.remembers |= header.origin == "builtin" and header.name in _MEMORY
        if header in self.reached or header.origin != "user":
            return []
        self.reached.add(header)
        return header.references


def _check_arguments(header: Header, call: Cons) -> None:
    signature, arguments = header.signature, list(call)[1:]
    signature.check_count(header.name, len(arguments))
    if signature.takes_keys:
        pairs = arguments[signature.positional :]
        if len(pairs) % 2 or all(is_keyword(form) for form in pairs[::2]):
            signature.match_keys(header.name, pairs)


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
