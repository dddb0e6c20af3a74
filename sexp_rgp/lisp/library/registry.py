"""Declaring a builtin, once: its name, lambda list, help and Python function.

The function takes the Lisp, each positional parameter, a Python list for &rest and a dict of
the keywords given. `arguments.CHECKS` has already checked them.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from sexp_rgp.lisp.errors import LispError, WrongType
from sexp_rgp.lisp.library.arguments import CHECKS, Check
from sexp_rgp.lisp.runtime import Builtin, Runtime
from sexp_rgp.lisp.signature import MISSING
from sexp_rgp.lisp.values import Function, Header, Kind
from sexp_rgp.syntax.forms import Form, Symbol, symbol

Code: TypeAlias = Callable[..., Form]
Declared = TypeVar("Declared", bound=Code)

BUILTINS: dict[Symbol, Builtin] = {}

_CALL_WORK = 10
_KEYWORD_WORK = 8

# `code(lisp, *slots)` would take C stack on each level of a recursion through mapcar or funcall.
_SPREAD: list[Callable[[Code, Runtime, list[Form]], Form]] = [
    lambda code, lisp, a: code(lisp),
    lambda code, lisp, a: code(lisp, a[0]),
    lambda code, lisp, a: code(lisp, a[0], a[1]),
    lambda code, lisp, a: code(lisp, a[0], a[1], a[2]),
    lambda code, lisp, a: code(lisp, a[0], a[1], a[2], a[3]),
]


def define(names: str, parameters: str, help: str, code: Code, kind: Kind = "function") -> None:
    """Declare a builtin under each of the names, which are separated by commas."""
    for name in names.split(", "):
        BUILTINS[symbol(name)] = _PythonBuiltin(Header(name, parameters, help, kind), code)


def builtin(
    names: str, parameters: str, help: str, kind: Kind = "function"
) -> Callable[[Declared], Declared]:
    def register(code: Declared) -> Declared:
        define(names, parameters, help, code, kind)
        return code

    return register


def macro(names: str, parameters: str, help: str) -> Callable[[Declared], Declared]:
    """Declare a macro. Its parameters are forms, so their names imply no checks."""
    return builtin(names, parameters, help, "macro")


class _PythonBuiltin:
    def __init__(self, header: Header, code: Code) -> None:
        self.header = header
        self._code = code

    def _check_for(self, name: str) -> Check | None:
        return None if self.header.kind == "macro" else CHECKS.get(name.rstrip("0123456789"))

    @cached_property
    def _checks(self) -> list[tuple[int, Form, Check | None]]:
        """For each positional parameter that needs them: its slot, its default and its check."""
        signature = self.header.signature
        return [
            (slot, parameter.default, check)
            for slot, parameter in enumerate(signature.required + signature.optional)
            if (check := self._check_for(parameter.target.name)) or slot >= signature.least
        ]

    def _arrange(self, lisp: Runtime, arguments: list[Form]) -> list[Form]:
        signature = self.header.signature
        slots = signature.match(self.header.name, arguments)
        if signature.rest and (check := self._rest_check):
            slots[signature.positional] = [
                check(lisp, each) for each in slots[signature.positional]
            ]
        if signature.keys:
            lisp.work_left -= _KEYWORD_WORK * len(signature.keys)
            options = {}
            for key, value in zip(signature.keys, slots[-len(signature.keys) :], strict=True):
                if value is not MISSING:
                    name = key.target.name
                    check = self._check_for("key-function" if name == "key" else name)
                    options[name] = check(lisp, value) if check else value
            slots[-len(signature.keys) :] = [options]
        return slots

    @cached_property
    def _rest_check(self) -> Check | None:
        return self._check_for(self.header.signature.rest[0].target.name.removesuffix("s"))

    def instantiate(self, lisp: Runtime) -> Function:
        name, signature = self.header.name, self.header.signature
        code, checks = self._code, self._checks
        plain_count = signature.least if signature.is_simple else -1
        takes_anything = signature.rest and len(signature.slots) == 1 and not self._rest_check

        def call(slots: list[Any]) -> Form:
            lisp.work_left -= _CALL_WORK
            try:
                if takes_anything:
                    return code(lisp, slots)
                if len(slots) != plain_count:
                    lisp.work_left -= _CALL_WORK
                    slots = self._arrange(lisp, slots)
                for slot, default, check in checks:
                    if slots[slot] is MISSING:
                        slots[slot] = default
                    elif check:
                        slots[slot] = check(lisp, slots[slot])
                return _SPREAD[len(slots)](code, lisp, slots)
            except WrongType as error:
                subject = "this" if name[0] == "%" else f"`{name}`"
                raise LispError(f"{subject} needs {error.complaint}", kind=error.kind) from None
            except ZeroDivisionError:
                raise LispError(f"division by zero in `{name}`", kind="division-by-zero") from None
            except OverflowError:
                message = f"the result of `{name}` is too large for a float"
                raise LispError(message, kind="floating-point-overflow") from None

        if self.header.kind == "macro":
            return Function(self.header, lambda arguments: call(lisp.items(arguments[0].cdr)))
        return Function(self.header, call)
