"""Expressions that give a value, as code in whichever language a dialect spells."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from sexp_rgp.agent import expressions as ex
from sexp_rgp.agent.expressions import CHOICES, Binding, Expression, Routine
from sexp_rgp.agent.lowering import TESTS
from sexp_rgp.primitives.operators import BY_NAME
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import T
from sexp_rgp.trees.export import kinds
from sexp_rgp.trees.export.dialect import ATOM, LOGIC, NEGATION, RELATIONS, Code, Dialect
from sexp_rgp.trees.export.kinds import TRUTH, Kind
from sexp_rgp.trees.export.names import Names, identifier

# C99 promises 63 levels of parentheses, and Python allows 100 of indentation.
MAX_NESTING = 50
# C names the middle of a range test twice, so one that is taller than this becomes a function.
MAX_REPEATED_HEIGHT = 3
# The operators that take any count of numbers, and give a lone one back.
_FOLDS = frozenset(["+", "*", "min", "max"])


class Let(NamedTuple):
    binding: Binding
    value: Code


@dataclass
class Body:
    """A function being written. A line that is Code returns it, once the result's kind is known."""

    variables: dict[Binding, Code] = field(default_factory=dict)
    used: set[Binding] = field(default_factory=set)
    names: dict[str, int] = field(default_factory=dict)
    lines: list[tuple[int, str | Code | Let]] = field(default_factory=list)

    def add(self, indent: int, lines: Sequence[str | Code | Let]) -> None:
        self.lines += [(indent, line) for line in lines]


class ValueWriter(ABC):
    """`depth` is how deeply the code being written is nested in its statement."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.world = dialect, dialect.world
        self.names = Names(dialect.reserved)
        self.constants: dict[str, tuple[str, str]] = {}

    @abstractmethod
    def _call(self, routine: Routine, arguments: list[Code], body: Body) -> Code:
        """A call of the function, which is defined if it has not been."""

    def _apart(self, expression: Expression, body: Body) -> Code:
        return self._call(_part(expression), [], body)

    def _test(self, form: Expression, body: Body, depth: int) -> Code:
        return self._as_truth(self._value(form, body, depth))

    def _as_truth(self, code: Code) -> Code:
        """Every number is true in Lisp, 0 too."""
        if not code.kind.is_number:
            return code
        # Python warns of `is` on a literal. Any other code is kept, so that its names stay in use.
        if not re.search(r"\b[A-Za-z_]", code.text):
            return Code(self.dialect.truths[1], ATOM, TRUTH)
        return self.dialect.apply("is-true", [code], TRUTH)

    def _number(self, form: Expression, body: Body, depth: int) -> Code:
        code = self._value(form, body, depth)
        if not code.kind.is_number:
            raise RgpError("a number is wanted here, but this gives t or nil", form.span)
        return code

    def _held_as(self, code: Code, kind: Kind) -> Code:
        if kind.is_number and not code.kind.is_number:
            return self.dialect.apply("as-number", [code], kind)
        return code

    def _value(self, form: Expression, body: Body, depth: int) -> Code:
        operator, parts = form.operator, form.arguments
        if operator == "constant":
            return self._constant(form)
        if operator == "variable":
            body.used.add(form.value)
            return body.variables[form.value]
        if operator in CHOICES:
            return self._value(parts[0], body, depth)
        if operator == "let" or depth >= MAX_NESTING:
            return self._apart(form, body)
        depth += 1
        if operator == "call":
            return self._call(form.value, [self._value(part, body, depth) for part in parts], body)
        if operator == "if":
            branches = [self._value(part, body, depth) for part in parts[1:]]
            return self._conditional(self._test(parts[0], body, depth), *branches)
        if operator == "not":
            return self.dialect.apply("not", [self._test(parts[0], body, depth)], TRUTH)
        if operator in ("and", "or"):
            return self._connective(form, body, depth)
        if operator in TESTS:
            return self._comparison(form, body, depth)
        return self._arithmetic(form, body, depth)

    def _constant(self, form: Expression) -> Code:
        value, dialect = form.value, self.dialect
        if value is None or value is T:
            return Code(dialect.truths[value is T], ATOM, TRUTH)
        dialect.check(kinds.of_constant(value), form.span)
        if not form.name or isinstance(value, Fraction):
            return dialect.number(value)
        if form.name not in self.constants:
            name = self.names.new_global((dialect.prefix + identifier(form.name)).upper())
            self.constants[form.name] = name, dialect.constant(name, value)
        return dialect.number(value, self.constants[form.name][0])

    def _conditional(self, test: Code, then: Code, otherwise: Code) -> Code:
        kind = kinds.either([then.kind, otherwise.kind])
        branches = [self._held_as(then, kind), self._held_as(otherwise, kind)]
        return self.dialect.apply("if", [test, *branches], kind)

    def _connective(self, form: Expression, body: Body, depth: int) -> Code:
        codes = [self._value(part, body, depth + 1) for part in form.arguments]
        if form.operator == "and" and codes[-1].kind.is_number:
            nil = Code(self.dialect.truths[0], ATOM, TRUTH)
            return self._conditional(self._joined("and", codes[:-1]), codes[-1], nil)
        if form.operator == "or" and any(code.kind.is_number for code in codes):
            kind = kinds.either([code.kind for code in codes])
            made = self._held_as(codes[-1], kind)
            for code in reversed(codes[:-1]):
                made = self.dialect.apply("or", [self._held_as(code, kind), made], kind)
            return made
        return self._joined(form.operator, codes)

    def _joined(self, operator: str, codes: list[Code]) -> Code:
        tests = [self._as_truth(code) for code in codes]
        word = self.dialect.connectives[operator]
        text = f" {word} ".join(test.within(NEGATION) for test in tests)
        return tests[0] if len(tests) == 1 else Code(text, LOGIC, TRUTH)

    def _comparison(self, form: Expression, body: Body, depth: int) -> Code:
        operator = form.operator
        parts = list(form.arguments)
        for index in range(1, len(parts) - 1):
            if parts[index].height > MAX_REPEATED_HEIGHT:
                parts[index] = ex.routine_call(_part(parts[index]), [], parts[index].span)
        codes = [self._number(part, body, depth) for part in parts]
        if operator == "eql" and not all(code.kind.is_whole for code in codes):
            message = "`case` and `eql` can be exported only for whole numbers; use `=`"
            raise RgpError(message, form.span)
        # Ratios are compared by multiplying across.
        both = kinds.either([code.kind for code in codes])
        self.dialect.check(both._replace(top=both.top * both.bottom), form.span)
        if operator in RELATIONS:
            relation = RELATIONS[operator] if codes[1:] else "=="  # a lone number is in any order
            return self.dialect.chain(relation, codes if codes[1:] else codes * 2)
        test = BY_NAME[operator]
        given = dict(zip((*test.parameters, *test.observes), codes, strict=True))
        chains = [
            self.dialect.chain("<=", [given[name] for name in names]) for names in test.ranges
        ]
        return self._joined("and", chains)

    def _arithmetic(self, form: Expression, body: Body, depth: int) -> Code:
        operator, parts = form.operator, list(form.arguments)
        if not parts or (operator == "/" and len(parts) == 1):
            parts.insert(0, ex.constant(0 if operator == "+" else 1, form.span))
        # Each further operand nests the earlier ones a level deeper.
        if len(parts) > (most := MAX_NESTING // 2) + 1:
            parts[:-most] = [ex.operation(operator, parts[:-most], form.span)]
        codes = [self._number(part, body, depth + max(len(parts) - 2, 0)) for part in parts]
        if operator == "expt" and type(parts[1].value) is int and parts[1].value >= 0:
            operator = "power"
        if operator in _FOLDS and len(codes) == 1:
            return codes[0]
        made = self._applied(operator, codes[: 1 if operator == "float" else 2], form)
        for code in codes[2:]:
            made = self._applied(operator, [made, code], form)
        return made

    def _applied(self, operator: str, codes: list[Code], form: Expression) -> Code:
        given = [code.kind for code in codes]
        kind = kinds.of_result(operator, given)
        self.dialect.check(kind, form.span)
        return self.dialect.apply(operator, codes, kind)


def _part(expression: Expression) -> Routine:
    return Routine("part", "", [], expression)
