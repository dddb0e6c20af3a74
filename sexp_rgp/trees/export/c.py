"""C99. Numbers are doubles, nil among numbers is NaN, and a program with ratios gets a struct."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

import numpy as np

from sexp_rgp.ir import kinds
from sexp_rgp.ir.kinds import REAL, TRUTH, Kind
from sexp_rgp.operators import (
    ANY,
    ATOM,
    COMPARISON,
    CONDITIONAL,
    LARGEST_EXACT,
    LOGIC,
    SIGN,
    SUM,
    Exactness,
    Operator,
    Rule,
    Template,
)
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.source import Span
from sexp_rgp.trees.export import Options, c_learning, c_library, masks
from sexp_rgp.trees.export.c_interface import Interface, definition
from sexp_rgp.trees.export.clipping import Range
from sexp_rgp.trees.export.dialect import (
    INDENT,
    ControllerCode,
    Dialect,
    Expression,
    FunctionCode,
    arithmetic_templates,
)
from sexp_rgp.trees.export.names import comment
from sexp_rgp.worlds.world import World

_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_SHARED = {
    "previous": Template("lisp_previous({0}, {1})"),
    "delta": Template("lisp_delta({0}, {1})"),
    "set": Template("{0} = {1};"),
    "discard": Template("(void) {0};", ATOM, (ATOM,)),
    "or": Template("lisp_or({0}, {1})"),
    "if": Template("{0} ? {1} : {2}", CONDITIONAL, (COMPARISON, COMPARISON, CONDITIONAL)),
    "not": Template("!{0}", SIGN, (ATOM,)),
}
# These work on doubles, even in a program with ratios.
_OF_DOUBLES = {
    "nil": "(double) NAN",
    "integral/2": "lisp_integral({0}, {1})",
    "integral/3": "lisp_integral_within({0}, {1}, {2})",
    "smooth": "lisp_smooth({0}, {1}, {2})",
}
_COUNTS = {
    "clock": "(double) {0}->clock",
    "decide": "q_decide(&{0}->qtable, {1})",
    "randmove": "q_below(&{0}->qtable, {1})",
}


class NeedsRatios(Exception):
    """Plain doubles would give other answers, as where the program divides whole numbers."""


class Inexact(RgpError):
    """Whole numbers may grow past what a double holds."""


class C(Dialect):
    """With a `limit`, the code takes no action where a whole observation is larger than that."""

    templates: ClassVar[Mapping[str, Template]] = {
        **arithmetic_templates(lambda _, rule: rule.c),
        **_SHARED,
        **{name: Template(text) for name, text in (_OF_DOUBLES | _COUNTS).items()},
        "previous-test": Template("lisp_previous({0}, {1}) != 0", COMPARISON),
        "power": Template("pow({0}, {1})"),
        "is-true": Template("!isnan({0})", SIGN),
        "as-number": Template("{0} ? 1.0 : (double) NAN", CONDITIONAL, (COMPARISON,)),
    }
    helpers: Mapping[str, str] = c_library.FOR_DOUBLES
    prefix = "rgp_"
    truths = "0", "1"
    connectives: ClassVar = {"and": "&&", "or": "||"}
    block: ClassVar = "if ({0}) {{", "} else {", ["}"]
    nothing = "/* no action */"
    give = "return {0};"
    own, member, reference = "state", "{0}->{1}", "&{0}"
    number_type = real = "double"
    makes_integers = takes_angles = False

    def __init__(self, world: World, options: Options, limit: int | None = None) -> None:
        super().__init__(world, options.learning)
        self._is_named = options.name is not None
        self._interface = Interface(options, self.real, self.number_type)
        self.reserved = c_library.RESERVED | c_learning.NAMES | self._interface.names
        self._limit = limit
        self._none = min(0, world.first_action) - 1  # below every action
        self.no_action = f"return {self._none};"

    def kind_of(self, observation: int) -> Kind:
        kind = super().kind_of(observation)
        return kind if self._limit is None else kind._replace(top=min(kind.top, self._limit))

    def _guards(self, observed: Iterable[int]) -> list[str]:
        lines = []
        for index in observed:
            if self.kind_of(index) != super().kind_of(index):
                self.words.add("fabs")
                lines += [
                    f"if (fabs(observation[{index}]) > {self._limit}.0) {{",
                    f"{INDENT}{self.no_action} /* too large for exact arithmetic */",
                    "}",
                ]
        return lines

    def check(self, kind: Kind, span: Span | None) -> None:
        if max(kind.top, kind.bottom) > LARGEST_EXACT:
            message = "whole numbers here may pass 2^53, where C would round them and Lisp not"
            raise Inexact(f"{message}; write a float, such as 2.0 for 2", span)
        if kind.bottom > 1 and self.number_type == "double":
            raise NeedsRatios

    def apply(self, operator: str, arguments: Sequence[Expression], kind: Kind) -> Expression:
        # An integer held in a double can come out as -0.0, which `atan2` tells from 0.
        self.makes_integers |= kind.exact
        self.takes_angles |= operator == "atan" and len(arguments) == 2
        if self.makes_integers and self.takes_angles and self.number_type == "double":
            raise NeedsRatios
        return super().apply(operator, arguments, kind)

    def number(self, value: Form) -> Expression:
        text = self.literal(float(value))
        return Expression(text, SIGN if text[0] == "-" else ATOM, kinds.of_number(value))

    def literal(self, number: float) -> str:
        return repr(number)

    def own_text(self, text: str) -> str:
        """Some of our own C, which is written for doubles, in this precision."""
        return text

    def as_double(self, code: Expression) -> str:
        return code.text

    def compare(self, relation: str, a: Expression, b: Expression) -> str:
        return f"{a.within(SUM)} {relation} {b.within(SUM)}"

    def chain(self, relation: Rule, numbers: Sequence[Expression]) -> Expression:
        tests = [self.compare(str(relation.c), a, b) for a, b in pairwise(numbers)]
        return Expression(" && ".join(tests), LOGIC if tests[1:] else COMPARISON, TRUTH)

    def call(self, name: str, arguments: Sequence[str], acts: bool) -> str:
        return f"{name}({', '.join([*arguments, *self._output(acts, 'action')])})"

    def _output(self, acts: bool, text: str) -> list[str]:
        return [text] if acts and self.world.controls else []

    def _type(self, kind: Kind | None) -> str:
        return self.number_type if kind and kind.is_number else "int"

    def bind(self, name: str, value: Expression, is_used: bool) -> list[str]:
        line = f"const {self._type(value.kind)} {name} = {value.text};"
        return [line] if is_used else [line, *self.ignore(name)]

    def perform(self, index: int | Expression) -> str:
        first = self.world.first_action
        if isinstance(index, Expression):
            offset = f"{first} + " if first else ""
            return f"return {offset}(int) ({self.as_double(index)});"
        return f"return {first + index}; /* {comment(self.world.actions[index])} */"

    def control(self, values: Sequence[Expression], ranges: Sequence[Range]) -> list[str]:
        lines = []
        for index, (value, control) in enumerate(zip(values, self.world.controls, strict=True)):
            number = "{0}"
            if ranges[index].low < control.low or ranges[index].high > control.high:
                number = "lisp_clip({0}, {1}, {2})"
                parts = [self.as_double(value), self._bound(control.low), self._bound(control.high)]
            else:
                parts = [self.as_double(value)]
            number = f"rint({number})" if control.integer else number
            codes = [Expression(part, ANY, REAL) for part in parts]
            lines.append(self.fill(Template(f"action[{index}] = {number};"), codes, REAL).text)
        return [*lines, "return 0;"]

    def _bound(self, bound: float) -> str:
        if abs(bound) <= (_LARGEST_FLOAT if self.real == "float" else sys.float_info.max):
            return self.literal(float(bound))
        self.words.add("INFINITY")
        return self.own_text("(double) INFINITY" if bound > 0 else "(double) -INFINITY")

    def attempt(self, call: str, name: str) -> list[str]:
        return [
            f"const int {name} = {call};",
            f"if ({name} != {self._none}) {{",
            f"{INDENT}return {name};",
            "}",
        ]

    def ignore(self, name: str) -> list[str]:
        return [f"(void) {name};"]

    def constant(self, name: str, value: Form) -> str:
        if isinstance(value, bool):
            return f"static const int {name} = {value:d};"
        return f"static const {self.number_type} {name} = {self.initialiser(value)};"

    def initialiser(self, value: Form) -> str:
        return self.literal(float(value))

    def _real_constant(self, name: str, value: float) -> str:
        return f"static const {self.real} {name} = {self.literal(float(value))};"

    def function(self, name: str, function: FunctionCode) -> str:
        types = {"state": self._interface.state, "cells": self._interface.cells_type(name)}
        parameters = [f"{types[each]} *{each}" for each in function.memory]
        parameters += [f"{self._type(each.kind)} {each.text}" for each in function.parameters]
        output = self._output(function.result is None, f"{self.real} action[]")
        declared = ", ".join(parameters + output) or "void"
        head = f"static {self._type(function.result)} {name}({declared})"
        return definition(function.help, head, self._using_action(function.lines, bool(output)))

    def _using_action(self, lines: list[str], has_output: bool) -> list[str]:
        if has_output and not any("action[" in line or "action)" in line for line in lines):
            return self.ignore("action") + lines
        return lines

    def observation(self, index: int) -> str:
        return f"observation[{index}]"

    def file(self, about: list[str], code: ControllerCode) -> str:
        unpacking = [
            f"const {self.number_type} {name} = {self.observation(index)};"
            for index, name in code.observed.items()
        ]
        if guards := self._guards(code.observed):
            about = [*about, f"There is no action if a whole observation is past +/-{self._limit}."]
        lines = (guards + unpacking or self.ignore("observation")) + code.lines
        if code.may_return:
            lines.append(self.no_action)
        is_box = bool(self.world.controls)
        lines = self._using_action(lines, is_box)
        parameters = [f"const {self.real} observation[]"]
        parameters += self._output(True, f"{self.real} action[]")
        help = "Fills in `action` and gives 0" if is_box else "The action's number"
        help += f", or {self._none} if there is no action."
        if self._is_named or self.learning or code.remembers:
            declarations, entries = self._with_state(code, help, parameters, lines)
        else:
            declarations = []
            entries = [definition(help, f"int act({', '.join(parameters)})", lines)]
            if self.world.gives_masks:
                entries.append(definition(*masks.c_entry(self.world, "legal", self.real)))
        helpers = self.used_helpers()
        head = "\n".join([f"/* {about[0]}", " *", *(f" * {line}" for line in about[1:]), " */"])
        parts = [head, *declarations, *self._preamble(), *helpers, *code.definitions, *entries]
        return "\n\n".join(parts) + "\n"

    def _with_state(
        self, code: ControllerCode, help: str, parameters: list[str], acting: list[str]
    ) -> tuple[list[str], list[str]]:
        """What goes in a header, and the functions that it declares."""
        interface = self._interface
        code = code._replace(options=code.options or [1])  # C has no empty arrays
        self.helpers = helpers = dict(self.helpers)
        helpers["lisp_last"] = f"typedef {interface.last} lisp_last;"
        if self.number_type != self.real:
            helpers["lisp_number"] = f"typedef {interface.number} lisp_number;"
        if self.learning:
            settings, define = self.world.settings, self._real_constant
            helpers |= c_learning.constants(interface.qtable, code.options, settings, define)
            helpers |= {name: self.own_text(text) for name, text in c_learning.FUNCTIONS.items()}
        entries = interface.entries(code, help, parameters, acting)
        if self.world.gives_masks:
            entries.append(masks.c_entry(self.world, f"{interface.name}_legal", self.real))
        self.words |= interface.words
        return [interface.header(code, entries)], [
            definition("", entry.head, entry.lines) for entry in entries
        ]

    def _preamble(self) -> list[str]:
        needs = {"float.h": {"DBL_MAX_10_EXP"}, "math.h": c_library.FROM_MATH}
        includes = [f"#include <{name}>" for name, words in needs.items() if self.words & words]
        parts = ["\n".join(includes), c_library.NO_CONTRACTION]
        is_single = self.real == "float"
        return [*filter(None, parts), *c_library.for_avr(self.words, is_single)]


class SingleC(C):
    """Every number is a float, even a ratio or a large whole number."""

    number_type = real = "float"
    helpers = {name: c_library.in_single(text) for name, text in C.helpers.items()}  # noqa: RUF012

    def check(self, kind: Kind, span: Span | None) -> None:
        pass

    def check_constant(self, value: Form, span: Span | None) -> None:
        if abs(value) > _LARGEST_FLOAT:
            raise RgpError("this number is too large for single precision", span)

    def literal(self, number: float) -> str:
        return f"{np.float32(number)!s}f"

    def own_text(self, text: str) -> str:
        return c_library.in_single(text)

    def fill(self, template: Template, arguments: Sequence[Expression], kind: Kind) -> Expression:
        return super().fill(template._replace(text=self.own_text(template.text)), arguments, kind)


def _on_ratios(text: str) -> str:
    return f"lisp_float({text.format('{0}', 'lisp_real({1})', 'lisp_real({2})')})"


def _with_ratios(entry: Operator, rule: Rule) -> Template | str:
    """A rule that gives only floats, or only integers, can work on the nearest doubles."""
    maker = {Exactness.REAL: "lisp_float", Exactness.WHOLE: "lisp_whole"}.get(entry.exactness)
    if rule.c_ratios or maker is None:
        return rule.c_ratios or rule.c
    text = rule.c if isinstance(rule.c, str) else rule.c.text
    return f"{maker}({text.format('lisp_real({0})', 'lisp_real({1})', 'lisp_real({2})')})"


class CWithRatios(C):
    """Every number is a `lisp_number`: a float, or else an exact numerator and denominator."""

    templates: ClassVar[Mapping[str, Template]] = {
        **arithmetic_templates(_with_ratios),
        **_SHARED,
        **{name: Template(_on_ratios(text)) for name, text in _OF_DOUBLES.items()},
        **{name: Template(f"lisp_whole({text})") for name, text in _COUNTS.items()},
        "previous-test": Template("lisp_previous({0}, lisp_whole({1})).top != 0", COMPARISON),
        "power": Template("lisp_expt({0}, {1})"),
        "is-true": Template("!isnan(lisp_real({0}))", SIGN),
        "as-number": Template("lisp_float({0} ? 1.0 : (double) NAN)", ATOM, (COMPARISON,)),
    }
    helpers = c_library.FOR_RATIOS
    number_type = "lisp_number"

    def number(self, value: Form) -> Expression:
        kind = kinds.of_number(value)
        if kind.bottom > 1:
            text = f"lisp_ratio({value.numerator}.0, {value.denominator}.0)"
        else:
            text = f"lisp_{'float' if kind.real else 'whole'}({float(value)})"
        return self.fill(Template(text), [], kind)

    def initialiser(self, value: Form) -> str:
        top, bottom = (value, 0) if isinstance(value, float) else value.as_integer_ratio()
        return f"{{{float(top)!r}, {float(bottom)!r}}}"

    def as_double(self, code: Expression) -> str:
        return self.fill(Template("lisp_real({0})"), [code], REAL).text

    def compare(self, relation: str, a: Expression, b: Expression) -> str:
        return self.fill(Template(f"lisp_compare({{0}}, {{1}}) {relation} 0"), [a, b], TRUTH).text

    def observation(self, index: int) -> str:
        maker = "lisp_whole" if self.world.observations[index].integer else "lisp_float"
        return self.fill(Template(f"{maker}(observation[{index}])"), [], REAL).text
