"""Runs a tree with its variables unknown, and gives straight-line code that does the same.

Branches become selects, loops are unrolled, calls are written out, constants are folded, and what
is computed twice is computed once. An error in Lisp shows as NaN in `failure`.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from itertools import pairwise
from typing import Any, TypeAlias

from sexp_rgp import operators as op
from sexp_rgp.ir.inlining import ONLY_WHOLE
from sexp_rgp.ir.tree import Binding, Node
from sexp_rgp.operators import LARGEST_EXACT, OPERATORS, Exactness, Family
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Span

MAX_SIGNALS, MAX_WORK = 20_000, 500_000
MAX_MULTIPLIED_POWER = 8
# Whatever is not finite stays so through these. Any other operator may hide it.
_SPREADING = (op.ADD, op.SUBTRACT, op.MULTIPLY)


class Sort(IntEnum):
    WHOLE = 0
    REAL = 1
    TEST = 2
    MIXED = 3  # a test on some paths and a number on others, which nothing may use


@dataclass(eq=False, slots=True)
class Signal:
    """A value that is known only as the code runs."""

    code: int  # an operator's; VARIABLE for an input
    args: tuple["Operand", ...]
    sort: Sort
    data: Any = None  # an input's key, or the numbers of a LOOK_UP
    may_be_nil: bool = False  # a number that is NaN where Lisp has nil


Operand: TypeAlias = Signal | float
Value: TypeAlias = Operand | tuple["Value", ...]  # a bool is t or nil, and a tuple is a table
Key: TypeAlias = Binding | int  # a variable, or an observation by its index


def sort_of(value: Value) -> Sort:
    if isinstance(value, Signal):
        return value.sort
    by_type = {bool: Sort.TEST, int: Sort.WHOLE, tuple: Sort.MIXED}
    return by_type.get(type(value), Sort.REAL)


def joined(a: Sort, b: Sort) -> Sort:
    return a if a == b else Sort.REAL if max(a, b) == Sort.REAL else Sort.MIXED


class Dataflow:
    """A `quick` one may round differently, and looks for errors only where they are likely."""

    def __init__(self, quick: bool = False) -> None:
        self.quick = quick
        self.signals: list[Signal] = []  # each after its arguments
        self.values: dict[Key, Value] = {}
        self.read_only: set[Binding] = set()
        self.failure: Operand = 0.0
        self._reached: Operand = True  # the test that leads to the code in hand
        self._known: dict[Any, Signal] = {}
        self._checked: set[tuple[Signal, Operand]] = set()
        self._work = 0
        self._span: Span | None = None

    def input(self, key: Any, sort: Sort = Sort.REAL) -> Signal:
        return self._signal(op.VARIABLE, (), sort, key)

    def run(self, node: Node) -> Value:
        self._work += 1
        self._span = span = node.span or self._span
        if self._work > MAX_WORK or len(self.signals) > MAX_SIGNALS:
            limit = f"the limit of {MAX_SIGNALS:,} operations"
            raise RgpError(f"with its loops and calls written out, this is over {limit}", span)
        code, args, family = node.code, node.args, node.operator.family
        if code in (op.VARIABLE, op.OBSERVATION):
            return self._read(node)
        if family is Family.LEAF:
            return bool(node.value) if code == op.TRUTH else node.value
        if code == op.ACT:
            return int(node.value)
        if code == op.CONTROL:
            return tuple([self.number(arg) for arg in args])
        if family is Family.BRANCH:
            return self._branch(self._test(args[0]), args[1], args[2])
        if family is Family.LOGIC:
            return self._logic(node)
        if family is Family.STRUCTURE:
            return self._structure(node)
        if family is Family.EFFECT:
            return self._effect(node)
        numbers = [self.number(arg) for arg in args]
        self._span = span
        return self._arithmetic(node, numbers)

    def number(self, node: Node) -> Operand:
        value = self.run(node)
        if isinstance(value, tuple) or sort_of(value) > Sort.REAL:
            raise RgpError("a number is wanted here, but this may give something else", node.span)
        if isinstance(value, Signal) and value.may_be_nil:
            self.check(value)
        return value

    def apply(self, code: int, *numbers: Operand) -> Operand:
        """One of an operator's rules."""
        entry, sorts = OPERATORS[code], [sort_of(number) for number in numbers]
        sort = Sort.WHOLE if entry.exactness is Exactness.WHOLE else Sort.REAL
        if entry.family is not Family.ARITHMETIC:
            sort = Sort.TEST
        elif entry.exactness in (Exactness.KEEPS, Exactness.PICKS):
            sort = max(sorts)
        if (folded := _folded(code, numbers, sort)) is not None:
            return folded
        if self.quick and (cheaper := self._cheaper(code, numbers)) is not None:
            return cheaper
        for number in numbers if code not in _SPREADING and not self.quick else ():
            self.check(number)
        result = self._signal(code, numbers, sort)
        divisor = numbers[-1] if code == op.DIVIDE or entry.rounding else None
        is_safe = divisor is not None and not isinstance(divisor, Signal) and divisor != 0
        if not entry.is_total and not is_safe:
            self.check(result)
        return result

    def check(self, value: Operand) -> None:
        """Fail if the code in hand is reached with this not finite."""
        if not isinstance(value, Signal) or value.sort == Sort.TEST:
            return
        if {(value, True), (value, self._reached)}.isdisjoint(self._checked):
            self._checked.add((value, self._reached))
            # Zero times a number is zero, unless that is infinite or NaN.
            zero = self._signal(op.MULTIPLY, (self._select(self._reached, value, 0), 0), Sort.REAL)
            self.failure = self._signal(op.ADD, (self.failure, zero), Sort.REAL)

    def _signal(
        self, code: int, args: Iterable[Any], sort: Sort, data: Any = None, may_be_nil: bool = False
    ) -> Signal:
        args = tuple(args)
        key = code, tuple(arg if isinstance(arg, Signal) else repr(arg) for arg in args), data, sort
        if key not in self._known or code == op.DRAW:
            self._known[key] = Signal(code, args, sort, data, may_be_nil)
            self.signals.append(self._known[key])
        return self._known[key]

    def _cheaper(self, code: int, numbers: Sequence[Operand]) -> Operand | None:
        last = numbers[-1]
        if isinstance(last, Signal) or len(numbers) != 2:
            return None
        if code == op.DIVIDE and abs(last) > 1e-300:
            return self.apply(op.MULTIPLY, numbers[0], 1.0 / last)
        if code == op.EXPT and last in range(2, MAX_MULTIPLIED_POWER + 1):
            base = self.apply(op.FLOAT, numbers[0]) if sort_of(numbers[0]) == 0 else numbers[0]
            return reduce(lambda a, b: self.apply(op.MULTIPLY, a, b), [base] * int(last))
        return None

    def _read(self, node: Node) -> Value:
        key = node.value if node.code == op.VARIABLE else int(node.value)
        if key not in self.values:
            raise RgpError(f"`{node.value.name}` has no value yet at this point", node.span)
        return self.values[key]

    def _test(self, node: Node) -> Operand:
        value = self.run(node)
        if not isinstance(value, Signal):
            return value is not False
        if value.sort == Sort.MIXED:
            raise RgpError("a test is wanted here, but this may give a number", node.span)
        if value.may_be_nil:
            return self._signal(op.EQUAL, (value, value), Sort.TEST)
        return value if value.sort == Sort.TEST else True

    def _branch(self, test: Operand, then: Node, otherwise: Node) -> Value:
        if not isinstance(test, Signal):
            return self.run(then if test else otherwise)
        before, reached, outcomes = self.values, self._reached, []
        for branch, (holds, fails) in (then, (reached, False)), (otherwise, (False, reached)):
            self.values, self._reached = dict(before), self._select(test, holds, fails)
            outcomes.append((self.run(branch), self.values))
        (a, after_a), (b, after_b) = outcomes
        self._reached = reached
        self.values = {
            key: self._select(test, value, after_b[key])
            for key, value in after_a.items()
            if key in after_b
        }
        return self._select(test, a, b)  # type: ignore[no-any-return]

    def _select(self, test: Operand, a: Any, b: Any) -> Any:
        if not isinstance(test, Signal):
            return a if test else b
        if a is b or (a is True and b is False):
            return a if a is b else test
        if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
            return tuple([self._select(test, *pair) for pair in zip(a, b, strict=True)])
        sort, number = joined(sort_of(a), sort_of(b)), b if a is False else a
        may_be_nil = any(isinstance(one, Signal) and one.may_be_nil for one in (a, b))
        if (a is False or b is False) and sort_of(number) <= Sort.REAL:
            a, b = (math.nan if one is False else one for one in (a, b))
            sort, may_be_nil = sort_of(number), True
        arguments = (test, a, b) if sort != Sort.MIXED else (test, 0, 0)
        return self._signal(op.SELECT, arguments, sort, may_be_nil=may_be_nil)

    def _logic(self, node: Node) -> Value:
        first, *others = node.args
        if node.code == op.NOT:
            return self._select(self._test(first), False, True)  # type: ignore[no-any-return]
        rest = others[0] if len(others) == 1 else node.with_args(others)
        if node.code == op.AND:
            return self._branch(self._test(first), rest, Node(op.TRUTH, 0))
        held = Binding("held")
        self.values[held], kept = self.run(first), Node(op.VARIABLE, held, span=first.span)
        test = self._test(kept)
        return self._branch(test, Node(op.TRUTH, 1) if test is self.values[held] else kept, rest)

    def _structure(self, node: Node) -> Value:
        if node.code == op.PROGN:
            return [self.run(arg) for arg in node.args][-1]
        if node.code == op.LET:
            bindings, given, body = [node.value], node.args[:1], node.args[1]
        else:
            bindings, given, body = node.value.parameters, node.args, node.value.body
        arguments = [self.run(arg) for arg in given]
        self.values.update(zip(bindings, arguments, strict=True))
        value = self.run(body)
        for binding in bindings:
            del self.values[binding]
        return value

    def _effect(self, node: Node) -> Value:
        if node.code == op.DRAW:
            return self._signal(op.DRAW, [self._reached], Sort.REAL)
        if node.code == op.LOOK_UP:
            return self._look_up(node)
        if node.code == op.ASSIGN:
            binding = node.args[0].value
            if binding in self.read_only:
                raise RgpError(f"`{binding.name}` cannot be assigned here", node.span)
            value = self.run(node.args[1])
            self.values[binding] = value
            return value
        while (test := self._test(node.args[0])) is True:
            self.run(node.args[1])
        if test is not False:
            raise RgpError("a world's loop must have a constant count", node.span)
        return False

    def _look_up(self, node: Node) -> Value:
        table = self.run(node.args[0])
        if not isinstance(table, tuple):
            raise RgpError("a constant list or vector is wanted here", node.args[0].span)
        if len(node.args) == 1:
            return len(table)
        index = self.number(node.args[1])
        if sort_of(index) != Sort.WHOLE:
            raise RgpError("an index must be a whole number; use `floor`", node.args[1].span)
        if not isinstance(index, Signal) and 0 <= index < len(table):
            return table[int(index)]
        self.check(self._signal(op.LOOK_UP, [index], Sort.REAL, (0.0,) * len(table)))
        return self._entry(table, index) if table else math.nan

    def _entry(self, table: tuple[Any, ...], index: Operand) -> Any:
        if all(type(item) in (int, float) for item in table):
            return self._signal(op.LOOK_UP, [index], max(map(sort_of, table)), table)
        if all(isinstance(item, tuple) and len(item) == len(table[0]) for item in table):
            return tuple([self._entry(column, index) for column in zip(*table, strict=True)])
        found = table[0]
        for position, item in enumerate(table[1:], 1):
            found = self._select(self.apply(op.EQUAL, index, position), item, found)
        return found

    def _arithmetic(self, node: Node, numbers: list[Operand]) -> Operand:
        code, entry = node.code, node.operator
        if code == op.EQL and any(sort_of(number) != Sort.WHOLE for number in numbers):
            raise RgpError(ONLY_WHOLE, node.span)
        if len(numbers) in entry.rules:
            return self.apply(code, *numbers)
        if entry.family is Family.ARITHMETIC:
            return reduce(lambda a, b: self.apply(code, a, b), numbers)
        tests = [self.apply(code, a, b) for a, b in pairwise(numbers)]
        return reduce(lambda a, b: self._select(a, b, False), tests)


def _folded(code: int, numbers: Sequence[Operand], sort: Sort) -> float | None:
    """None unless the numbers are all known, and Lisp would have a result."""
    if any(isinstance(number, Signal) for number in numbers):
        return None
    try:
        result = OPERATORS[code].rules[len(numbers)].meaning(*map(float, numbers))  # type: ignore[arg-type]
    except (ArithmeticError, ValueError):
        return None
    if not abs(result) < (LARGEST_EXACT if sort == Sort.WHOLE else math.inf):
        return None
    return {Sort.WHOLE: int, Sort.TEST: bool}.get(sort, float)(result)  # type: ignore[no-any-return]
