"""Trees that give a value, as code in whichever language a dialect spells."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.ir import kinds
from sexp_rgp.ir.building import function_call
from sexp_rgp.ir.inlining import ONLY_WHOLE
from sexp_rgp.ir.kinds import TRUTH, Kind
from sexp_rgp.ir.tree import Binding, Function, Node
from sexp_rgp.operators import ATOM, LOGIC, NEGATION, OPERATORS, Family
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.trees.export.dialect import Code, Dialect
from sexp_rgp.trees.export.names import Names, identifier

# C99 promises 63 levels of parentheses, and Python allows 100 of indentation.
MAX_NESTING = 50
# C names the middle of a range test twice, so one that is taller than this becomes a function.
MAX_REPEATED_HEIGHT = 3


class Let(NamedTuple):
    binding: Binding
    value: Code


@dataclass
class Body:
    """A function being written. A line that is Code returns it, once the result's kind is known."""

    variables: dict[Binding | int, Code] = field(default_factory=dict)
    used: set[Binding | int] = field(default_factory=set)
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
    def _call(self, function: Function, arguments: list[Code], body: Body) -> Code:
        """A call of the function, which is defined if it has not been."""

    def _apart(self, expression: Node, body: Body) -> Code:
        return self._call(_part(expression), [], body)

    def _test(self, form: Node, body: Body, depth: int) -> Code:
        return self._as_truth(self._value(form, body, depth))

    def _as_truth(self, code: Code) -> Code:
        """Every number is true in Lisp, 0 too."""
        if not code.kind.is_number:
            return code
        # Python warns of `is` on a literal. Any other code is kept, so that its names stay in use.
        if not re.search(r"\b[A-Za-z_]", code.text):
            return Code(self.dialect.truths[1], ATOM, TRUTH)
        return self.dialect.apply("is-true", [code], TRUTH)

    def _number(self, form: Node, body: Body, depth: int) -> Code:
        code = self._value(form, body, depth)
        if not code.kind.is_number:
            raise RgpError("a number is wanted here, but this gives t or nil", form.span)
        return code

    def _held_as(self, code: Code, kind: Kind) -> Code:
        if kind.is_number and not code.kind.is_number:
            return self.dialect.apply("as-number", [code], kind)
        return code

    def _value(self, form: Node, body: Body, depth: int) -> Code:
        code, parts = form.code, form.args
        if code == op.TRUTH:
            return Code(self.dialect.truths[int(form.value)], ATOM, TRUTH)
        if code == op.CONSTANT:
            return self._constant(form)
        if code in (op.VARIABLE, op.OBSERVATION):
            body.used.add(form.value)
            return body.variables[form.value]
        if code in op.CHOICES:
            return self._value(parts[0], body, depth)
        if code == op.LET or depth >= MAX_NESTING:
            return self._apart(form, body)
        depth += 1
        if code == op.CALL:
            return self._call(form.value, [self._value(part, body, depth) for part in parts], body)
        if code == op.IF:
            branches = [self._value(part, body, depth) for part in parts[1:]]
            return self._conditional(self._test(parts[0], body, depth), *branches)
        if code == op.NOT:
            return self.dialect.apply("not", [self._test(parts[0], body, depth)], TRUTH)
        if code in (op.AND, op.OR):
            return self._connective(form, body, depth)
        if code in op.TESTS:
            return self._comparison(form, body, depth)
        return self._arithmetic(form, body, depth)

    def _constant(self, form: Node) -> Code:
        value, dialect = form.value, self.dialect
        dialect.check(kinds.of_number(value), form.span)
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

    def _connective(self, form: Node, body: Body, depth: int) -> Code:
        codes = [self._value(part, body, depth + 1) for part in form.args]
        if form.code == op.AND and codes[-1].kind.is_number:
            nil = Code(self.dialect.truths[0], ATOM, TRUTH)
            return self._conditional(self._joined("and", codes[:-1]), codes[-1], nil)
        if form.code == op.OR and any(code.kind.is_number for code in codes):
            kind = kinds.either([code.kind for code in codes])
            made = self._held_as(codes[-1], kind)
            for code in reversed(codes[:-1]):
                made = self.dialect.apply("or", [self._held_as(code, kind), made], kind)
            return made
        return self._joined(form.operator.name, codes)

    def _joined(self, operator: str, codes: list[Code]) -> Code:
        tests = [self._as_truth(code) for code in codes]
        word = self.dialect.connectives[operator]
        text = f" {word} ".join(test.within(NEGATION) for test in tests)
        return tests[0] if len(tests) == 1 else Code(text, LOGIC, TRUTH)

    def _comparison(self, form: Node, body: Body, depth: int) -> Code:
        test, parts = form.operator, list(form.args)
        for index in range(1, len(parts) - 1):
            if parts[index].effects.height > MAX_REPEATED_HEIGHT:
                parts[index] = function_call(_part(parts[index]), [], parts[index].span)
        codes = [self._number(part, body, depth) for part in parts]
        if form.code == op.EQL and not all(code.kind.is_whole for code in codes):
            raise RgpError(ONLY_WHOLE, form.span)
        # Ratios are compared by multiplying across.
        both = kinds.either([code.kind for code in codes])
        self.dialect.check(both._replace(top=both.top * both.bottom), form.span)
        if test.family is Family.COMPARISON:
            return self.dialect.chain(self.dialect.relation(test.rules[2]), codes)
        given = dict(zip((*test.parameters.split(), *test.observes), codes, strict=True))
        at_most = self.dialect.relation(OPERATORS[op.AT_MOST].rules[2])
        ranges = [[given[name] for name in names] for names in test.ranges]
        return self._joined("and", [self.dialect.chain(at_most, ends) for ends in ranges])

    def _arithmetic(self, form: Node, body: Body, depth: int) -> Code:
        parts = list(form.args)
        if form.code == op.DIVIDE and len(parts) == 1:
            parts.insert(0, Node(op.CONSTANT, 1, span=form.span))
        # Each further operand nests the earlier ones a level deeper.
        if len(parts) > (most := MAX_NESTING // 2) + 1:
            parts[:-most] = [form.with_args(parts[:-most])]
        codes = [self._number(part, body, depth + max(len(parts) - 2, 0)) for part in parts]
        if len(codes) in form.operator.rules:
            return self._applied(codes, form)
        return reduce(lambda total, code: self._applied([total, code], form), codes)

    def _applied(self, codes: list[Code], form: Node) -> Code:
        name, kind = form.operator.name, kinds.of_result(form.code, [code.kind for code in codes])
        last = form.args[-1]
        is_count = last.code == op.CONSTANT and type(last.value) is int and last.value >= 0
        if form.code == op.EXPT and is_count:
            name, kind = "power", kinds.of_power(codes[0].kind, last.value)
        self.dialect.check(kind, form.span)
        return self.dialect.apply(name, codes, kind)


def _part(tree: Node) -> Function:
    return Function("part", "", [], tree)
