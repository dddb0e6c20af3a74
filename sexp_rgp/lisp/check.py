"""Finding unknown names and wrong argument counts in code, without running it."""

from sexp_rgp.lisp.errors import FAILURES, located
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.signature import is_keyword
from sexp_rgp.lisp.values import Header, Reference
from sexp_rgp.syntax.forms import Cons, Symbol


def check_references(lisp: Runtime, references: list[Reference]) -> None:
    """Raise the first error that these uses, or those in any function they reach, would meet."""
    checker = _Checker(lisp)
    waiting = references[::-1]
    while waiting:
        reference = waiting.pop()
        try:
            waiting += checker.follow(reference)[::-1]
        except FAILURES as error:
            raise located(error, reference.span) from None


class _Checker:
    def __init__(self, lisp: Runtime) -> None:
        self.lisp = lisp
        self.assigned: set[Symbol] = set()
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
