"""A program that stands alone, put together from a file and what was typed at the prompt.

The debugger runs the very text that `save` writes, so the two cannot disagree.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

from sexp_rgp.agent.program import Program, parse_program
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.repl.debugger.variables import Variables, is_users
from sexp_rgp.repl.names import (
    definition_of,
    is_script_command,
    names_bound_in,
    setter_of,
)
from sexp_rgp.syntax.forms import Form, Symbol, defined_name, lists_in, names_in, operator_of
from sexp_rgp.syntax.printer import pretty, write
from sexp_rgp.syntax.reader import read, read_all
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.source import Source, Span

NAME = "<controller>"
VARIABLE_DEFINERS = ("defvar", "defparameter", "defconstant", "defstate")
# A definition inside one of these closes over it, and cannot be taken out.
ENCLOSURES = ("let", "let*", "flet", "labels", "macrolet")


class Definitions:
    """Where each of the prompt's definitions came from."""

    def __init__(self, lisp: Interpreter) -> None:
        self.lisp = lisp
        self.variables = Variables(lisp)
        self._enclosures: dict[int, list[tuple[Span, Form]]] = {}

    def note(self, form: Form, span: Span) -> None:
        """Hear of a top-level form that has been evaluated."""
        if operator_of(form) in VARIABLE_DEFINERS:
            self.variables.settle([form.cdr.car])
        elif operator_of(form) in ENCLOSURES and "(def" in span.text.lower():
            self._enclosures.setdefault(id(span.source), []).append((span, form))

    def of(self, name: Symbol) -> tuple[Form, Form, Form]:
        """The forms that defined the name as an operator, a place and a variable, or nil."""
        lisp, variable = self.lisp, self.lisp.variables.get(name)
        source = variable.source if variable else None
        return definition_of(lisp, name), definition_of(lisp, setter_of(name)), source

    def all(self) -> set[Form]:
        found = {definition_of(self.lisp, name) for name in self.lisp.operators}
        return found | {variable.source for variable in self.lisp.variables.values()}

    def enclosure(self, definition: Form) -> Form:
        """The top-level form that a definition needs around it, or else the definition."""
        if (span := definition.span) is None:
            return definition
        known = self._enclosures.get(id(span.source), [])
        index = bisect_right(known, span.start, key=lambda each: each[0].start)
        return known[index - 1][1] if index and span.end <= known[index - 1][0].end else definition


class Composition(NamedTuple):
    program: Program
    # What each name that the program mentions stood for. If that changes, so does the program.
    meanings: dict[Symbol, tuple[Form, Form, Form]]


def compose(base: Program, own: set[Form], definitions: Definitions) -> Composition:
    """`base`, with all else that it needs. `own` are the definitions that it makes itself."""
    composer = _Composer(base, own, definitions)
    with deep_recursion():
        text = composer.text()
    if text != base.source.text:
        base = parse_program(Source(NAME, text), base.folder)
    return Composition(base, composer.meanings)


def with_definitions(source: Source, definitions: Definitions) -> tuple[str, list[Symbol]]:
    """A form's text after all the definitions that it needs, and the names that those mention."""
    [(form, span)] = read_all(source)
    composer = _Composer(Program(source, (), None, form, span, Path()), set(), definitions)
    with deep_recursion():
        return composer.text(), list(composer.meanings)


class _Composer:
    def __init__(self, base: Program, own: set[Form], definitions: Definitions) -> None:
        self.base, self.definitions, self.lisp = base, definitions, definitions.lisp
        self.meanings: dict[Symbol, tuple[Form, Form, Form]] = {}
        self.own = own
        self.included: set[Form] = set()
        self.needed: list[str] = []  # goes before the form in hand
        self.late: list[str] = []  # goes before the controller
        self.own_names = {defined_name(form) for form in own} - {None}

    def text(self) -> str:
        text, pieces, done = self.base.source.text, [], 0
        forms = [*self.base.located_definitions, (self.base.controller, self.base.span)]
        for form, span in forms:
            new = self._replacement(form, span)
            self.needed += self.late if span is self.base.span else []
            outer = self.base.outer_span if span is self.base.span else span
            start = max(start_with_comments(outer), done) if self.needed else span.start
            pieces += [text[done:start], *(each + "\n\n" for each in self.needed)]
            pieces += [text[start : span.start], new]
            done, self.needed = span.end, []
        return "".join(pieces) + text[done:]

    def _replacement(self, form: Form, span: Span) -> str:
        """The text for one of the base's forms: as it is, unless it has been superseded."""
        operator = operator_of(form)
        if operator == "load" and span is not self.base.span:
            return ""  # what it defined is brought in by name
        name = defined_name(form) if form in self.own else None
        if name is not None:
            latest = self.definitions.of(name)[2 if operator in VARIABLE_DEFINERS else 0]
            if latest is not None and latest not in self.own and latest not in self.included:
                self.included.add(latest)
                if operator in VARIABLE_DEFINERS:
                    self.meanings[name] = self.definitions.of(name)
                    return self._variable(name)
                return self._definition(latest)
        self._gather(form)
        return span.text

    def _gather(self, form: Form) -> None:
        local = set(filter(self._is_only_local, names_bound_in(form)))
        for name in names_in(form):
            if name not in self.meanings and name not in local:
                self.meanings[name] = operator, place, variable = self.definitions.of(name)
                self._gather_operator(name, operator)
                self._gather_operator(setter_of(name), place)
                self._gather_variable(name, variable)

    def _is_only_local(self, name: Symbol) -> bool:
        """Whether a local's name has no global meaning, or one like (defvar n (step)) gives it."""
        operator, _, variable = self.definitions.of(name)
        if variable is None:
            return operator is None and not is_users(self.lisp.variable(name))
        calls = {operator_of(part) or "" for part in lists_in(variable)}
        return operator is None and any(is_script_command(self.lisp, call) for call in calls)

    def _gather_operator(self, name: Symbol, definition: Form) -> None:
        if definition is None or definition in self.own or definition in self.included:
            return
        if operator_of(definition) == "lambda":
            self.needed.append(f"(setf (fdefinition '{name}) {self._definition(definition)})")
        elif not self._replaces_a_form(name, definition):
            whole = self.definitions.enclosure(definition)
            if whole not in self.included:
                self.included.add(whole)
                text = self._definition(whole, comments=True)
                (self.late if name in self.own_names else self.needed).append(text)

    def _gather_variable(self, name: Symbol, definition: Form) -> None:
        if definition in self.included:
            return
        if definition in self.own:
            value = self.definitions.variables.assigned(name)
            if value is not None and operator_of(definition) != "defstate":
                self.late.append(self._assignment("setq", name, value))
        elif not self._replaces_a_form(name, definition) and (text := self._variable(name)):
            self.needed.append(text)

    def _replaces_a_form(self, name: Symbol, definition: Form) -> bool:
        """Whether a definition will take the place of one that stands at the base's top level."""
        is_variable = operator_of(definition) in VARIABLE_DEFINERS
        return (
            definition is not None
            and name in self.own_names
            and any(
                defined_name(form) is name
                and (operator_of(form) in VARIABLE_DEFINERS) == is_variable
                for form in self.base.definitions
            )
        )

    def _definition(self, form: Form, comments: bool = False) -> str:
        form = self.definitions.enclosure(form)
        self._gather(form)
        if form.span is None:
            return pretty(form)
        start = start_with_comments(form.span) if comments else form.span.start
        return str(form.span._replace(start=start).text)

    def _variable(self, name: Symbol) -> str:
        """A variable's definition, or its value where that depends on more than the definition."""
        variable = self.lisp.variable(name)
        value = self.definitions.variables.assigned(name)
        source = variable.source
        if operator_of(source) == "defstate":  # no value that it has since had outlasts an episode
            return self._definition(source, comments=name not in self.own_names)
        if value is None and source is not None:
            if not is_users(variable) or not any(map(self._varies, names_in(source.cdr.cdr))):
                return self._definition(source, comments=name not in self.own_names)
            value = self.definitions.variables.as_defined(name)
        if value is None:
            return ""
        definer = "defparameter" if variable.is_special else "setq"
        return self._assignment("defconstant" if variable.is_constant else definer, name, value)

    def _varies(self, name: Symbol) -> bool:
        """Whether the name is a variable, or a command that only the prompt has."""
        return any(
            each.origin == "host" or (each.kind == "variable" and each.origin == "user")
            for each in self.lisp.look_up(name.name)
        )

    def _assignment(self, operator: str, name: Symbol, value: str) -> str:
        form = read(f"({operator} {write(name)} {value})")
        if operator_of(form.cdr.cdr.car) != "quote":
            self._gather(form.cdr.cdr)
        return pretty(form)


_COMMENT_LINE = re.compile(r"[ \t]*;")


def start_with_comments(span: Span) -> int:
    """Where the comment lines that stand directly above a form begin."""
    text, start = span.source.text, span.start
    while start > 0 and text[start - 1] == "\n":
        above = text.rfind("\n", 0, start - 1) + 1
        if not _COMMENT_LINE.match(text, above):
            break
        start = above
    return start
