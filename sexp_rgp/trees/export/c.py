"""C99. Numbers are doubles, nil among numbers is NaN, and a program with ratios gets a struct."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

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
from sexp_rgp.trees.export import c_library
from sexp_rgp.trees.export.dialect import (
    INDENT,
    Dialect,
    Expression,
    FunctionCode,
    arithmetic_templates,
)
from sexp_rgp.trees.export.names import comment
from sexp_rgp.worlds.world import World

_LOGIC = {
    "or": Template("lisp_or({0}, {1})"),
    "if": Template("{0} ? {1} : {2}", CONDITIONAL, (COMPARISON, COMPARISON, CONDITIONAL)),
    "not": Template("!{0}", SIGN, (ATOM,)),
}


class NeedsRatios(Exception):
    """Plain doubles would give other answers, as where the program divides whole numbers."""


class Inexact(RgpError):
    """Whole numbers may grow past what a double holds."""


class C(Dialect):
    """With a `limit`, the code takes no action where a whole observation is larger than that."""

    templates: ClassVar[Mapping[str, Template]] = {
        **arithmetic_templates(lambda _, rule: rule.c),
        **_LOGIC,
        "power": Template("pow({0}, {1})"),
        "is-true": Template("!isnan({0})", SIGN),
        "as-number": Template("{0} ? 1.0 : NAN", CONDITIONAL, (COMPARISON,)),
    }
    helpers: ClassVar[Mapping[str, str]] = c_library.FOR_DOUBLES
    reserved = c_library.RESERVED
    prefix = "rgp_"
    truths = "0", "1"
    connectives: ClassVar = {"and": "&&", "or": "||"}
    block: ClassVar = "if ({0}) {{", "} else {", ["}"]
    nothing = "/* no action */"
    give = "return {0};"
    number_type = "double"
    makes_integers = takes_angles = False

    def __init__(self, world: World, limit: int | None = None) -> None:
        super().__init__(world)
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

    def number(self, value: Form, name: str | None = None) -> Expression:
        text = name or repr(float(value))
        return Expression(text, SIGN if text[0] == "-" else ATOM, kinds.of_number(value))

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

    def control(self, values: Sequence[Expression]) -> list[str]:
        lines = []
        for index, (value, control) in enumerate(zip(values, self.world.controls, strict=True)):
            bounds = f"{_bound(control.low)}, {_bound(control.high)}"
            clipped = f"lisp_clip({{0}}, {bounds})"
            number = f"rint({clipped})" if control.integer else clipped
            template = Template(f"action[{index}] = {number};")
            lines.append(
                self.fill(template, [Expression(self.as_double(value), ANY, REAL)], REAL).text
            )
        return [*lines, "return 0;"]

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
        return f"static const double {name} = {float(value)!r};"

    def function(self, name: str, function: FunctionCode) -> str:
        parameters = [f"{self._type(each.kind)} {each.text}" for each in function.parameters]
        output = self._output(function.result is None, "double action[]")
        declared = ", ".join(parameters + output) or "void"
        head = f"static {self._type(function.result)} {name}({declared})"
        return self._definition(function.help, head, function.lines, bool(output))

    def _definition(self, help: str, head: str, lines: list[str], has_output: bool) -> str:
        if has_output and not any("action[" in line or "action)" in line for line in lines):
            lines = self.ignore("action") + lines
        body = [INDENT + line for line in lines]
        text = "\n".join([head, "{", *body, "}"])
        return f"/* {help} */\n{text}" if help else text

    def observation(self, index: int) -> str:
        return f"observation[{index}]"

    def file(
        self,
        about: list[str],
        definitions: list[str],
        observed: Mapping[int, str],
        lines: list[str],
        may_return: bool,
    ) -> str:
        unpacking = [
            f"const {self.number_type} {name} = {self.observation(index)};"
            for index, name in observed.items()
        ]
        if guards := self._guards(observed):
            about = [*about, f"There is no action if a whole observation is past +/-{self._limit}."]
        unpacking = guards + unpacking
        lines = (unpacking or self.ignore("observation")) + lines
        if may_return:
            lines.append(self.no_action)
        parameters = ["const double observation[]", *self._output(True, "double action[]")]
        head, is_box = f"int act({', '.join(parameters)})", bool(self.world.controls)
        help = "Fills in `action` and gives 0" if is_box else "The action's number"
        help += f", or {self._none} if there is no action."
        act = self._definition(help, head, lines, is_box)
        helpers = self.used_helpers()
        header = "\n".join([f"/* {about[0]}", " *", *(f" * {line}" for line in about[1:]), " */"])
        includes = ["#include <math.h>"] if self.words & c_library.FROM_MATH else []
        parts = [header, *includes, c_library.NO_CONTRACTION, *helpers, *definitions, act]
        return "\n\n".join(parts) + "\n"


def _bound(bound: float) -> str:
    return repr(float(bound)).replace("inf", "INFINITY")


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
        **_LOGIC,
        "power": Template("lisp_expt({0}, {1})"),
        "is-true": Template("!isnan(lisp_real({0}))", SIGN),
        "as-number": Template("lisp_float({0} ? 1.0 : NAN)", ATOM, (COMPARISON,)),
    }
    helpers: ClassVar[Mapping[str, str]] = c_library.FOR_RATIOS
    number_type = "lisp_number"

    def number(self, value: Form, name: str | None = None) -> Expression:
        kind = kinds.of_number(value)
        if kind.bottom > 1:
            text = f"lisp_ratio({value.numerator}.0, {value.denominator}.0)"
        else:
            text = f"lisp_{'float' if kind.real else 'whole'}({name or float(value)})"
        return self.fill(Template(text), [], kind)

    def as_double(self, code: Expression) -> str:
        return self.fill(Template("lisp_real({0})"), [code], REAL).text

    def compare(self, relation: str, a: Expression, b: Expression) -> str:
        return self.fill(Template(f"lisp_compare({{0}}, {{1}}) {relation} 0"), [a, b], TRUTH).text

    def observation(self, index: int) -> str:
        maker = "lisp_whole" if self.world.observations[index].integer else "lisp_float"
        return self.fill(Template(f"{maker}(observation[{index}])"), [], REAL).text
