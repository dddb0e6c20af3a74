"""The one place that decides whether a command may write a file, start an editor or import.

Code from a file can reach any command: by name, by `eval`, by redefining what the user calls, or
by leaving a value for the user's own code to call. So permission does not follow code at all.
It belongs to a call, name and arguments, that the user spelled out in the form just typed.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.lisp.signature import is_keyword
from sexp_rgp.repl.names import PREFIX, definition_of
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import (
    Cons,
    Form,
    Symbol,
    T,
    call,
    from_items,
    lists_in,
    names_in,
    operator_of,
)
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.source import Span

# The commands that ask. `load` does so because it decides which file a bare (save) replaces.
GUARDED = frozenset(
    [
        "save",
        "edit",
        "export",
        "plot",
        "evolve",
        "tune",
        "in-world",
        "world",
        "settings",
        "run",
        "load",
    ]
)


class Trust:
    def __init__(self, lisp: Interpreter) -> None:
        self._lisp = lisp
        self._has_read_files = False
        self._permits: set[str] = set()
        self._of_typed_functions: dict[Form, set[str]] = {}

    def admit(self, form: Form, span: Span | None) -> Form:
        """Permit the calls that a typed form spells out. Gives the form to evaluate."""
        self._permits = set(_spelled_calls(form))
        for name in names_in(form) if self._of_typed_functions else ():
            self._permits |= self._of_typed_functions.get(definition_of(self._lisp, name), set())
        if operator_of(form) == "defun":
            if self._permits:
                self._of_typed_functions[form] = self._permits
            self._permits = set()
        elif _guarded_name(form) and definition_of(self._lisp, form.car) is None:
            # The whole form is the call, so whatever its arguments come to is what was meant.
            values = self._lisp.evaluate(Cons(call("list").car, form.cdr, form.span), span)
            form = Cons(form.car, from_items(call("quote", v) for v in values or ()), form.span)
            self._permits.add(_spelling(_guarded_name(form), list(values or ())))
        return form

    def notice_file(self) -> None:
        """Until this is called, all the code and data in the session are the user's own."""
        self._has_read_files = True

    @contextmanager
    def withheld(self) -> Iterator[None]:
        """Permit nothing while a file loads, or a breakpoint's test runs."""
        permits, self._permits = self._permits, set()
        try:
            yield
        finally:
            self._permits = permits

    def permits(self, name: str, arguments: list[Form]) -> bool:
        return not self._has_read_files or _spelling(name, arguments) in self._permits


def refusal(act: str) -> RgpError:
    return RgpError(
        f"code from a file cannot {act}; if you want this, type the call at the prompt,"
        " by itself or with constant arguments"
    )


def _guarded_name(form: Form) -> str:
    name = (operator_of(form) or "").removeprefix(PREFIX)
    return name if name in GUARDED else ""


def _spelled_calls(form: Form) -> Iterator[str]:
    for part in lists_in(form):
        if name := _guarded_name(part):
            arguments = list(part)[1:]
            if all(map(_is_constant, arguments)):
                yield _spelling(name, [_value_of(each) for each in arguments])


def _is_constant(form: Form) -> bool:
    if type(form) is Cons:
        return operator_of(form) == "quote" and type(form.cdr) is Cons
    return type(form) is not Symbol or form is T or is_keyword(form)


def _value_of(constant: Form) -> Form:
    return constant.cdr.car if type(constant) is Cons else constant


def _spelling(name: str, arguments: list[Form]) -> str:
    """A call as text, which no code can alter afterwards as it could a list."""
    return write(call(name, *arguments))
