"""What a builtin's parameter accepts, which follows from its name.

A parameter called `number`, `number2` or (after &rest) `numbers` takes only numbers, and so on.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias

from sexp_rgp.lisp.errors import LispError, WrongType
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import HashTable, Stream
from sexp_rgp.syntax.atoms import swap_case
from sexp_rgp.syntax.forms import Character, Cons, Form, Symbol, T

Check: TypeAlias = Callable[[Runtime, Form], Form]
# The keyword arguments that were given, by name.
Options: TypeAlias = dict[str, Form]

NUMBER_TYPES = (int, float, Fraction)


def words(number: Form) -> int:
    """The size of a number in 64-bit words, beyond its first."""
    if type(number) is Fraction:
        return 8 + words(number.numerator) + words(number.denominator)
    return number.bit_length() >> 6 if type(number) is int else 0


def as_number(lisp: Runtime, value: Form) -> Form:
    if type(value) not in NUMBER_TYPES:
        raise WrongType(value, "a number")
    lisp.work_left -= 1 + words(value)
    return value


def as_integer(lisp: Runtime, value: Form) -> Form:
    if type(value) is not int:
        raise WrongType(value, "an integer")
    return as_number(lisp, value)


def as_index(lisp: Runtime, value: Form) -> Form:
    if type(value) is not int or not 0 <= value < 2**62:
        raise WrongType(value, "an integer that is not negative")
    return value


def as_string(lisp: Runtime, value: Form) -> str:
    """A string, or the one that a symbol or character stands for."""
    if type(value) is Character:
        return value.text
    if value is None or type(value) is Symbol:
        value = swap_case(value.name.removeprefix(":")) if value else "NIL"
    if type(value) is not str:
        raise WrongType(value, "a string")
    lisp.spend(len(value))
    return value


def as_stream(lisp: Runtime, value: Form) -> Stream:
    stream = lisp.standard_output.value if value is None or value is T else value
    if type(stream) is not Stream:
        raise WrongType(stream, "t, nil or a stream")
    return stream


def bounds(options: Options, length: int, suffix: str = "") -> range:
    """The indices that :start and :end select."""
    start, end = options.get("start" + suffix, 0), options.get("end" + suffix)
    end = length if end is None else end
    if not start <= end <= length:
        message = f"the bounds {start} and {end} do not fit a sequence of length {length}"
        raise LispError(message, kind="type-error")
    return range(start, end)


def _of_type(wanted: str, *types: type) -> Check:
    def check(lisp: Runtime, value: Form) -> Form:
        if type(value) not in types:
            raise WrongType(value, wanted)
        return value

    return check


def _or_nil(check: Check) -> Check:
    return lambda lisp, value: None if value is None else check(lisp, value)


CHECKS: dict[str, Check] = {
    **dict.fromkeys(["number", "divisor", "base", "power", "limit"], as_number),
    "integer": as_integer,
    **dict.fromkeys(["index", "start", "size", "radix"], as_index),
    "end": _or_nil(as_index),
    "count": _or_nil(as_integer),
    **dict.fromkeys(["function", "predicate", "test", "test-not"], Runtime.function),
    "key-function": _or_nil(Runtime.function),
    "string": as_string,
    "stream": as_stream,
    "character": _of_type("a character", Character),
    "cons": _of_type("a cons", Cons),
    "symbol": _of_type("a symbol", Symbol, type(None)),
    "table": _of_type("a hash table", HashTable),
    "vector": _of_type("a vector or a string", list, str),
    **dict.fromkeys(["list", "alist", "plist"], _of_type("a list", Cons, type(None))),
    "sequence": _of_type("a list, a string or a vector", Cons, type(None), str, list),
}
