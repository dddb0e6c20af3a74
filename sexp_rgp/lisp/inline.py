"""Short cuts for the commonest builtins on their commonest arguments.

Users cannot redefine builtins, so a call to one can be compiled to the operation itself. Any
case that a short cut does not cover, each error included, goes to the builtin proper. So does any
whole number that a double cannot hold, since a world's builtins round those.
"""

from collections.abc import Callable
from math import isfinite
from typing import Any, TypeAlias

from sexp_rgp.lisp.closures import constant
from sexp_rgp.lisp.errors import FAILURES, located
from sexp_rgp.lisp.runtime import FunctionCell
from sexp_rgp.lisp.scope import Address, Closure, Frame, reader
from sexp_rgp.lisp.values import Parts, primary
from sexp_rgp.operators import BY_NAME, LARGEST_EXACT, Family, names_in
from sexp_rgp.syntax.forms import Cons, Form, T, from_items
from sexp_rgp.syntax.source import Span

# Arithmetic on numbers within this range takes constant time, and cannot overflow.
SMALL = 2**30 - 1
_LOW = -SMALL
_PLAIN = (int, float)

Operation: TypeAlias = Callable[[Any, Any], Any]

ARITHMETIC = {name: BY_NAME[name].rules[2].meaning for name in ("+", "-", "*")}
COMPARISONS = {
    name: BY_NAME[name].rules[2].meaning for name in names_in(Family.COMPARISON) - {"eql"}
}
_UNARY = ("1+", "1-", "not", "null", "consp", "car", "cdr")
# Given a float first, these are as the table's rules have them.
_OF_ONE_FLOAT = (
    "-",
    "/",
    "abs",
    "sqrt",
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "atan",
    "tanh",
    "float",
)
_OF_TWO_FLOATS = ("/", "min", "max", "expt")
_FOLDING = ("+", "-", "*", "/", "min", "max")
_MOST_FOLDED = 8
NAMES = frozenset(
    [
        *ARITHMETIC,
        *COMPARISONS,
        *_OF_ONE_FLOAT,
        *_OF_TWO_FLOATS,
        *_UNARY,
        "clip",
        "cons",
        "list",
        "%part",
    ]
)


def _fall_back(builtin: FunctionCell, arguments: list[Form], span: Span | None) -> Form:
    try:
        return builtin.call(arguments)
    except FAILURES as error:
        raise located(error, span) from None


def short_cut(builtin: FunctionCell, arguments: list[Closure], span: Span | None) -> Closure | None:
    """A quicker closure for this call, if there is one."""
    name = builtin.name.name
    if name == "list":
        return lambda frame: from_items([argument(frame) for argument in arguments])
    if len(arguments) == 1 and name in _UNARY:
        return _unary(builtin, arguments[0], span)
    if len(arguments) == 1 and name in _OF_ONE_FLOAT:
        return _of_one_float(builtin, arguments[0], span)
    if 2 < len(arguments) <= _MOST_FOLDED and name in _FOLDING:
        leading = short_cut(builtin, arguments[:-1], span)
        return leading and short_cut(builtin, [leading, arguments[-1]], span)
    if len(arguments) == 3 and name == "clip":
        return _clip(builtin, arguments, span)
    if len(arguments) != 2:
        return None
    left, right = arguments
    if name == "cons":
        return lambda frame: Cons(left(frame), right(frame))
    if name in _OF_TWO_FLOATS:
        return _of_two_floats(builtin, left, right, span)
    is_numeric = name in ARITHMETIC or name in COMPARISONS
    return _binary(builtin, left, right, span) if is_numeric else None


def _unary(builtin: FunctionCell, argument: Closure, span: Span | None) -> Closure:
    name = builtin.name.name
    if name in ("not", "null"):
        return lambda frame: T if argument(frame) is None else None
    if name == "consp":
        return lambda frame: T if type(argument(frame)) is Cons else None
    if name in ("car", "cdr"):
        wants_car = name == "car"

        def part(frame: Frame) -> Form:
            if type(value := argument(frame)) is Cons:
                return value.car if wants_car else value.cdr
            return _fall_back(builtin, [value], span)

        return part
    change = 1 if name == "1+" else -1

    def step(frame: Frame) -> Form:
        if type(value := argument(frame)) is int and _LOW < value < SMALL:
            return value + change
        return _fall_back(builtin, [value], span)

    return step


def _of_one_float(builtin: FunctionCell, argument: Closure, span: Span | None) -> Closure:
    operation = BY_NAME[builtin.name.name].rules[1].meaning

    def compute(frame: Frame) -> Form:
        value = argument(frame)
        try:
            if type(value) is float and isfinite(result := operation(value)):
                return result
        except (ArithmeticError, ValueError):
            pass
        return _fall_back(builtin, [value], span)

    return compute


def _of_two_floats(
    builtin: FunctionCell, left: Closure, right: Closure, span: Span | None
) -> Closure:
    operation = BY_NAME[builtin.name.name].rules[2].meaning

    def compute(frame: Frame) -> Form:
        a, b = left(frame), right(frame)
        is_plain = type(b) is float or (type(b) is int and _LOW < b < SMALL)
        try:
            if type(a) is float and is_plain and isfinite(result := operation(a, b)):
                return result
        except (ArithmeticError, ValueError):
            pass
        return _fall_back(builtin, [a, b], span)

    return compute


def _binary(builtin: FunctionCell, left: Closure, right: Closure, span: Span | None) -> Closure:
    is_test = builtin.name.name in COMPARISONS
    operation = (COMPARISONS if is_test else ARITHMETIC)[builtin.name.name]

    def compare(frame: Frame) -> Form:
        a, b = left(frame), right(frame)
        if type(a) in _PLAIN and type(b) in _PLAIN and _LOW < a < SMALL:
            return T if operation(a, b) else None
        return _fall_back(builtin, [a, b], span)

    def compute(frame: Frame) -> Form:
        a, b = left(frame), right(frame)
        if type(a) is float and type(b) is float:
            if isfinite(result := operation(a, b)):
                return result
        elif (
            (type(a) is int or type(a) is float)
            and (type(b) is int or type(b) is float)
            and _LOW < a < SMALL
            and _LOW < b < SMALL
            and abs(result := operation(a, b)) < LARGEST_EXACT
        ):
            return result
        return _fall_back(builtin, [a, b], span)

    return compare if is_test else compute


def with_float(
    builtin: FunctionCell, other: Closure, number: float, is_first: bool, span: Span | None
) -> Closure | None:
    """A quicker closure for a call such as (< x 0.5) or, if the float `is_first`, (* 0.5 x)."""
    name = builtin.name.name
    if name not in (*ARITHMETIC, *COMPARISONS, "min", "max"):
        return None
    operation = BY_NAME[name].rules[2].meaning

    def compare(frame: Frame) -> Form:
        if type(value := other(frame)) is float:
            return T if operation(value, number) else None
        return in_general([value])

    def compute(frame: Frame) -> Form:
        if type(value := other(frame)) is float and isfinite(result := operation(value, number)):
            return result
        return in_general([value])

    def compute_reversed(frame: Frame) -> Form:
        if type(value := other(frame)) is float and isfinite(result := operation(number, value)):
            return result
        return in_general([value])

    operands = [reader(Address(0, 0)), constant(number)]
    in_general: Any = short_cut(builtin, operands[::-1] if is_first else operands, span)
    if name in COMPARISONS:
        return None if is_first else compare
    return compute_reversed if is_first else compute


def _clip(builtin: FunctionCell, arguments: list[Closure], span: Span | None) -> Closure:
    """A program may define its own `clip`, even after this call has been compiled."""
    (value, low, high), usual = arguments, builtin.function

    def clip(frame: Frame) -> Form:
        x, a, b = value(frame), low(frame), high(frame)
        if type(x) is type(a) is type(b) is float and a <= b and builtin.function is usual:
            return a if x < a else b if x > b else x
        return primary(_fall_back(builtin, [x, a, b], span))

    return clip


def local_with_integer(
    builtin: FunctionCell, slot: int, number: int, span: Span | None
) -> Closure | None:
    """The quickest closure, for a call such as (- n 1) on a variable in the innermost frame."""
    name = builtin.name.name
    if name == "%part":
        return lambda frame: (
            parts[number]
            if type(parts := frame[slot]) is Parts and number < len(parts)
            else _fall_back(builtin, [parts, number], span)
        )
    operation = COMPARISONS.get(name) or ARITHMETIC.get(name)
    if operation is None:
        return None

    is_test = name in COMPARISONS

    def compute(frame: Frame) -> Form:
        if type(value := frame[slot]) in _PLAIN and _LOW < value < SMALL:
            result = operation(value, number)
            if is_test:
                return T if result else None
            if abs(result) < LARGEST_EXACT:
                return result
        return _fall_back(builtin, [value, number], span)

    change = number if name == "+" else -number

    def shift(frame: Frame) -> Form:
        if type(value := frame[slot]) is int and _LOW < value < SMALL:
            return value + change
        return compute(frame)

    return shift if name in ("+", "-") else compute


def branch_on_integer(
    sign: str, slot: int, number: int, test: Closure, then: Closure, otherwise: Closure
) -> Closure:
    """An `if` whose test, such as (< n 2), it can nearly always make for itself."""
    holds = COMPARISONS[sign]

    def run(frame: Frame) -> Form:
        value = frame[slot]
        if holds(value, number) if type(value) is int else test(frame):
            return then(frame)
        return otherwise(frame)

    return run
