"""Global variables, which the prompt and a living controller each have their own copies of."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from sexp_rgp.lisp.runtime import Runtime, ValueCell
from sexp_rgp.lisp.signature import MISSING, is_keyword
from sexp_rgp.lisp.values import Function, HashTable, Stream
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, operator_of
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.recursion import deep_recursion


def is_users(variable: ValueCell) -> bool:
    """Whether it holds a value that Lisp code gave it."""
    is_builtin = variable.is_constant and variable.source is None
    return variable.value is not MISSING and not is_builtin and type(variable.value) is not Stream


def expression_for(value: Form) -> str:
    """The text of a form that makes a fresh copy of the value."""
    with deep_recursion():
        return _expression(value, set())


def _expression(value: Form, within: set[int]) -> str:
    if type(value) is Function:
        is_lambda = operator_of(value.header.source) == "lambda"
        return write(value.header.source) if is_lambda else f"#'{value.header.name}"
    if type(value) is HashTable and id(value) not in within:
        within = within | {id(value)}
        entries = "".join(
            f" (setf (gethash {_expression(key, within)} table) {_expression(item, within)})"
            for key, item in value.entries.values()
        )
        return f"(let ((table (make-hash-table :test '{value.test}))){entries} table)"
    text = write(value)
    if type(value) in (Cons, list) and "#<" in text:
        parts = " ".join(_expression(part, within) for part in value)
        return f"({'vector' if type(value) is list else 'list'} {parts})"
    is_name = type(value) is Symbol and value is not T and not is_keyword(value)
    return f"'{text}" if is_name or type(value) is Cons else text


class _Sighting(NamedTuple):
    definition: Form
    value: str
    defined: str | None = None  # the value that its definition gave it
    assigned: str | None = None  # the last value that the user gave it after defining it


class Variables:
    """Tells what the user did to the prompt's variables from what a controller did."""

    def __init__(self, lisp: Runtime) -> None:
        self._lisp = lisp
        self._seen: dict[Symbol, _Sighting] = {}

    def settle(self, names: Iterable[Symbol]) -> None:
        """Take it that these variables are as their definitions make them."""
        for name in names:
            variable = self._lisp.variable(name)
            if is_users(variable) and (text := _try_expression(variable)) is not None:
                self._seen[name] = _Sighting(variable.source, text, defined=text)

    def changed(self, name: Symbol) -> str | None:
        """The variable's value, if the user has changed it since it was last looked at."""
        variable, seen = self._lisp.variable(name), self._seen.get(name)
        if not is_users(variable) or (text := _try_expression(variable)) is None:
            return None
        if seen and seen.definition is variable.source and seen.value == text:
            return None
        self._seen[name] = _Sighting(variable.source, text, assigned=text)
        return text

    def has_new_code(self, name: Symbol) -> bool:
        """Whether the user has put another function in the variable. That is a redefinition."""
        return type(self._lisp.variable(name).value) is Function and bool(self.changed(name))

    def assigned(self, name: Symbol) -> str | None:
        """The value that a new lifetime should start with, if not its definition's."""
        self.changed(name)
        seen = self._seen.get(name)
        return seen.assigned if seen else None

    def as_defined(self, name: Symbol) -> str | None:
        seen = self._seen.get(name)
        return seen.defined if seen else None

    def mirror(self, controller: Runtime) -> None:
        """Let the prompt see the controller's variables as they now stand."""
        for name, theirs in controller.variables.items():
            if not is_users(theirs) or theirs.is_constant or type(theirs.value) is Function:
                continue
            ours, seen = self._lisp.variable(name), self._seen.get(name)
            if ours.read is None and (text := _try_expression(theirs)) is not None:
                ours.value = theirs.value
                self._seen[name] = (seen or _Sighting(ours.source, text))._replace(value=text)


def _try_expression(variable: ValueCell) -> str | None:
    try:
        return expression_for(variable.value)
    except (RgpError, RecursionError):  # it is circular
        return None


@contextmanager
def overlaid(lisp: Runtime, values: Mapping[Symbol, Form]) -> Iterator[None]:
    """Within this, these names are read-only variables, whatever they were."""
    before = [(each, each.value, each.read) for each in map(lisp.variable, values)]
    for variable, _, _ in before:
        variable.value, variable.read = MISSING, partial(values.get, variable.name)
    try:
        yield
    finally:
        for variable, value, reader in before:
            variable.value, variable.read = value, reader
