"""Straight-line code: each value is a signal, worked out from earlier ones by one operator.

Constants are folded, and what is computed twice is computed once. Where Lisp would stop with an
error, the code goes on and its `failure` becomes NaN.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

from sexp_rgp import operators as op
from sexp_rgp.operators import OPERATORS, Exactness, Family

MAX_MULTIPLIED_POWER = 8
# Whatever is not finite stays so through these. Any other operator may hide it.
_SPREADING = (op.ADD, op.SUBTRACT, op.MULTIPLY)


class Sort(IntEnum):
    WHOLE = 0
    REAL = 1
    TEST = 2
    MIXED = 3  # of different kinds on different paths, so that nothing may use it


@dataclass(eq=False, slots=True)
class Signal:
    """A value that is known only as the code runs."""

    code: int  # an operator's; VARIABLE for an input
    args: tuple["Operand", ...]
    sort: Sort
    data: Any = None  # an input's key, or the numbers of a LOOK_UP
    may_be_nil: bool = False  # a number that is NaN where Lisp has nil


Operand: TypeAlias = Signal | float  # a bool is t or nil
_SORTS = {int: Sort.WHOLE, float: Sort.REAL, bool: Sort.TEST}


def sort_of(value: object) -> Sort:
    return value.sort if isinstance(value, Signal) else _SORTS.get(type(value), Sort.MIXED)


def joined(a: Sort, b: Sort) -> Sort:
    """The sort of what may be either."""
    if a == b:
        return a
    return Sort.REAL if {a, b} == {Sort.WHOLE, Sort.REAL} else Sort.MIXED


def may_be_nil(value: object) -> bool:
    return isinstance(value, Signal) and value.may_be_nil


class SignalBuilder:
    """A `quick` one may round differently, and does not look for overflow."""

    def __init__(self, quick: bool = False) -> None:
        self.quick = quick
        self.signals: list[Signal] = []  # each after its arguments
        self.failure: Operand = 0.0
        self.reached: Operand = True  # the test that leads to the code in hand
        self._known: dict[Any, Signal] = {}
        # Each value with the test that leads to it. The second is a set that keeps its order.
        self._checked: set[tuple[Operand, Operand]] = set()
        self._may_overflow: dict[tuple[Operand, Operand], None] = {}

    def input(self, key: Any, sort: Sort = Sort.REAL) -> Signal:
        return self.signal(op.VARIABLE, (), sort, key)

    def signal(
        self, code: int, args: Iterable[Any], sort: Sort, data: Any = None, may_be_nil: bool = False
    ) -> Signal:
        args = tuple(args)
        # `repr` tells 0 from 0.0 and -0.0.
        key = code, tuple(arg if isinstance(arg, Signal) else repr(arg) for arg in args), data, sort
        if key not in self._known or code == op.DRAW:
            self._known[key] = Signal(code, args, sort, data, may_be_nil)
            self.signals.append(self._known[key])
        return self._known[key]

    def apply(self, code: int, *numbers: Operand) -> Operand:
        """One of an operator's rules."""
        sort = _result_sort(code, numbers)
        if (folded := _folded(code, numbers, sort)) is not None:
            return folded
        if self.quick and (cheaper := self._cheaper(code, numbers)) is not None:
            return cheaper
        result = self.signal(code, numbers, sort)
        if code in _SPREADING and not self.quick:
            # In a chain of sums and products, only the last need be looked at.
            for number in numbers:
                self._may_overflow.pop((number, self.reached), None)
            self._may_overflow[result, self.reached] = None
        elif not OPERATORS[code].is_total and not (self.quick and _is_safe(code, numbers)):
            self.check(result)
        return result

    def select(self, test: Operand, a: Any, b: Any) -> Operand:
        """`a` where the test holds, and else `b`."""
        if not isinstance(test, Signal) or a is b:
            return a if test else b  # type: ignore[no-any-return]
        if a is True and b is False:
            return test
        if a is False and sort_of(b) <= Sort.REAL:
            return self.signal(op.SELECT, (test, math.nan, b), sort_of(b), may_be_nil=True)
        if b is False and sort_of(a) <= Sort.REAL:
            return self.signal(op.SELECT, (test, a, math.nan), sort_of(a), may_be_nil=True)
        sort = joined(sort_of(a), sort_of(b))
        if sort == Sort.MIXED:
            return self.signal(op.SELECT, (test, 0, 0), sort)
        return self.signal(op.SELECT, (test, a, b), sort, may_be_nil=may_be_nil(a) or may_be_nil(b))

    def check(self, value: Operand) -> None:
        """Fail if the code in hand is reached with this not finite."""
        self._check(value, self.reached)

    def check_overflow(self) -> None:
        """To be called after the last operation."""
        for value, reached in self._may_overflow:
            self._check(value, reached)

    def _check(self, value: Operand, reached: Operand) -> None:
        if (value, True) not in self._checked and (value, reached) not in self._checked:
            self._checked.add((value, reached))
            # Zero times a number is zero, unless that is infinite or NaN.
            zero = self.signal(op.MULTIPLY, (self.select(reached, value, 0), 0), Sort.REAL)
            self.failure = self.signal(op.ADD, (self.failure, zero), Sort.REAL)

    def _cheaper(self, code: int, numbers: Sequence[Operand]) -> Operand | None:
        if code == op.CLIP and _is_within(*numbers):
            return numbers[0]
        if len(numbers) != 2 or isinstance(last := numbers[1], Signal):
            return None
        first = numbers[0]
        if code == op.DIVIDE and abs(last) > 1e-300:
            return self.apply(op.MULTIPLY, first, 1.0 / last)
        if code == op.MIN and isinstance(first, Signal) and first.code == op.MAX:
            return self.apply(op.CLIP, *first.args, last)
        if code == op.EXPT and last in range(2, MAX_MULTIPLIED_POWER + 1):
            power = first
            for _ in range(int(last) - 1):
                power = self.signal(op.MULTIPLY, (power, first), Sort.REAL)
            return power
        return None


def _result_sort(code: int, numbers: Sequence[Operand]) -> Sort:
    entry = OPERATORS[code]
    if entry.family is not Family.ARITHMETIC:
        return Sort.TEST
    if entry.exactness in (Exactness.KEEPS, Exactness.PICKS):
        return max(map(sort_of, numbers))
    return Sort.WHOLE if entry.exactness is Exactness.WHOLE else Sort.REAL


def _is_within(number: Operand, low: Operand, high: Operand) -> bool:
    """Whether this is a sine, a cosine or a clipped number that cannot leave these bounds."""
    if not isinstance(number, Signal) or number.code not in (op.SIN, op.COS, op.CLIP):
        return False
    least, most = number.args[1:] or (-1.0, 1.0)
    bounds = [bound for bound in (low, least, most, high) if not isinstance(bound, Signal)]
    return len(bounds) == 4 and bounds == sorted(bounds)


def _is_safe(code: int, numbers: Sequence[Operand]) -> bool:
    """Whether this rounds a quotient whose divisor cannot be zero."""
    divisor = numbers[1] if len(numbers) == 2 else 1
    return bool(OPERATORS[code].rounding) and not isinstance(divisor, Signal) and divisor != 0


def _folded(code: int, numbers: Sequence[Any], sort: Sort) -> float | None:
    """None unless the numbers are all known, and Lisp would have a result."""
    if any(isinstance(number, Signal) for number in numbers):
        return None
    try:
        result: float = OPERATORS[code].rules[len(numbers)].meaning(*map(float, numbers))
    except (ArithmeticError, ValueError):
        return None
    if not math.isfinite(result):
        return None
    return int(result) if sort == Sort.WHOLE else result
