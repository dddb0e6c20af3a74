"""Telling a program's controller from the last form of a library or a script."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sexp_rgp.lisp import toplevel
from sexp_rgp.repl.commands import is_script_command
from sexp_rgp.repl.composing import ENCLOSURES, VARIABLE_DEFINERS
from sexp_rgp.repl.names import definition_of, names_reached
from sexp_rgp.repl.world_words import COMMON_ACTIONS
from sexp_rgp.syntax.forms import Form, operator_of, symbol
from sexp_rgp.syntax.source import Span

if TYPE_CHECKING:
    from sexp_rgp.repl.session import Session

_DEFINERS = ("defun", "defmacro", "defcontroller", *VARIABLE_DEFINERS)
_CHORES = ("load", "print", "princ", "prin1", "pprint", "format", "write", "write-line", "terpri")
_MAX_WRAPPINGS = 16


def is_controller(session: Session, form: Form, span: Span, has_world: bool) -> bool:
    """Whether a file's last form is meant to act, and leads to no command of the debugger."""
    lisp, operator = session.lisp, operator_of(form)
    if operator is None:
        return False
    names = names_reached(lisp, [form])
    names = {name for name in names if definition_of(lisp, symbol(name)) is None}
    own = session.world.actions if session.world else ()
    actions = {*COMMON_ACTIONS, *own, *(f"act-{index}" for index in range(len(own)))}
    if names.isdisjoint(actions) and (not has_world or operator in _CHORES):
        return False
    if _is_definition(session, form):
        return False
    return not any(map(is_script_command, names)) or not _calls_commands(session, form, span)


def _is_definition(session: Session, form: Form) -> bool:
    """Whether the form ends in a definition, perhaps within a `let` or by way of a macro."""
    for _ in range(_MAX_WRAPPINGS):
        operator = operator_of(form)
        if operator is None or operator in _DEFINERS:
            break
        if operator in ("progn", *ENCLOSURES):
            *_, form = form
        elif definition_of(session.lisp, form.car) is not None:
            form = session.lisp.macroexpand_1(form)[0]
    return operator in _DEFINERS


def _calls_commands(session: Session, form: Form, span: Span) -> bool:
    """As the compiler sees it, since `state` or `step` may well be a local variable."""
    lisp = session.lisp
    waiting, seen = list(toplevel.compile_form(lisp, form, span).references), set()
    while waiting:
        reference = waiting.pop()
        if reference.use == "call" and reference.header is None and reference.name not in seen:
            seen.add(reference.name)
            if function := lisp.operator(reference.name).function:
                if function.header.origin == "host" and is_script_command(reference.name.name):
                    return True
                waiting += function.header.references
    return False
