"""Short cuts for the commonest builtins on their commonest arguments.

Users cannot redefine builtins, so a call to one can be compiled to the operation itself. Any
case that a short cut does not cover, each error included, goes to the builtin proper.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from sexp_rgp.lisp.errors import FAILURES, located
from sexp_rgp.lisp.runtime import Operator
from sexp_rgp.lisp.scope import Frame, Node
from sexp_rgp.syntax.forms import Cons, Form, T
from sexp_rgp.syntax.source import Span

# Arithmetic on numbers within this range takes constant time, and cannot overflow.
_HIGH = 2**30 - 1
_LOW = -_HIGH

Operation: TypeAlias = Callable[[Any, Any], Any]

ARITHMETIC: dict[str, Operation] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
COMPARISONS: dict[str, Operation] = {
    "=": operator.eq,
    "/=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
NAMES = frozenset([*ARITHMETIC, *COMPARISONS, "1+", "1-", "not", "null", "car", "cdr", "cons"])


def _fall_back(builtin: Operator, arguments: list[Form], span: Span | None) -> Form:
    try:
        return builtin.call(arguments)
    except FAILURES as error:
        raise located(error, span) from None


def short_cut(builtin: Operator, arguments: list[Node], span: Span | None) -> Node | None:
    """A quicker node for this call, if there is one."""
    name = builtin.name.name
    if len(arguments) == 1:
        return _unary(builtin, arguments[0], span)
    if len(arguments) != 2:
        return None
    left, right = arguments
    if name == "cons":
        return lambda frame: Cons(left(frame), right(frame))
    return (
        _binary(builtin, left, right, span) if name in ARITHMETIC or name in COMPARISONS else None
    )


def _unary(builtin: Operator, argument: Node, span: Span | None) -> Node | None:
    name = builtin.name.name
    if name in ("not", "null"):
        return lambda frame: T if argument(frame) is None else None
    if name in ("car", "cdr"):
        wants_car = name == "car"

        def part(frame: Frame) -> Form:
            if type(value := argument(frame)) is Cons:
                return value.car if wants_car else value.cdr
            return _fall_back(builtin, [value], span)

        return part
    change = 1 if name == "1+" else -1

    def step(frame: Frame) -> Form:
        if type(value := argument(frame)) is int and _LOW < value < _HIGH:
            return value + change
        return _fall_back(builtin, [value], span)

    return step if name in ("1+", "1-") else None


def _binary(builtin: Operator, left: Node, right: Node, span: Span | None) -> Node:
    is_test = builtin.name.name in COMPARISONS
    operation = (COMPARISONS if is_test else ARITHMETIC)[builtin.name.name]

    def run(frame: Frame) -> Form:
        a, b = left(frame), right(frame)
        is_plain = (type(a) is int or type(a) is float) and (type(b) is int or type(b) is float)
        if is_plain and _LOW < a < _HIGH and _LOW < b < _HIGH:
            return (T if operation(a, b) else None) if is_test else operation(a, b)
        return _fall_back(builtin, [a, b], span)

    return run


def local_with_integer(builtin: Operator, slot: int, number: int, span: Span | None) -> Node | None:
    """The quickest node, for a call such as (- n 1) on a variable in the innermost frame."""
    name = builtin.name.name
    operation = COMPARISONS.get(name) or ARITHMETIC.get(name)
    if operation is None or not _LOW < number < _HIGH:
        return None

    def compare(frame: Frame) -> Form:
        if type(value := frame[slot]) is int:
            return T if operation(value, number) else None
        return _fall_back(builtin, [value, number], span)

    def compute(frame: Frame) -> Form:
        if type(value := frame[slot]) is int and _LOW < value < _HIGH:
            return operation(value, number)
        return _fall_back(builtin, [value, number], span)

    return compare if name in COMPARISONS else compute
