"""The Lisp that a world is written in: the usual one, with draws, and with doubles for numbers.

The engine has only doubles. So here a division gives a float, and a whole number past 2**53 is
rounded, by the very rules that the engine compiles.
"""

import sys
from collections.abc import Callable
from functools import cache, reduce
from importlib.resources import files
from math import isfinite

from sexp_rgp import operators as op
from sexp_rgp.lisp.errors import LispError
from sexp_rgp.lisp.expander import without_spans
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.lisp.values import Function, Values
from sexp_rgp.operators import OPERATORS, Exactness, Family, Operator
from sexp_rgp.syntax.forms import Form, symbol
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.source import Source

Call = Callable[[list[Form]], Form]
_NUMBERS = {int, float}


@cache
def prelude() -> list[Form]:
    """It has no places, so that an error within it is shown at the user's call."""
    text = files("sexp_rgp.worlds.lisp").joinpath("prelude.lisp").read_text(encoding="utf-8")
    return [without_spans(form) for form, _ in read_all(Source("<prelude>", text))]


def new_lisp(draw: Callable[[], float]) -> Interpreter:
    """One that has yet to evaluate the prelude."""
    lisp = Interpreter(sys.stderr)
    lisp.define_function("%draw", draw, parameters="", help="A random number from 0 to below 1.")

    def replace(name: str, call: Call) -> None:
        operator = lisp.operator(symbol(name))
        assert operator.function is not None
        operator.define(Function(operator.function.header, call))

    def usual(name: str) -> Call:
        return lisp.operator(symbol(name)).call

    for code in op.codes_in(Family.ARITHMETIC):
        entry = OPERATORS[code]
        replace(entry.name, _in_doubles(entry, usual(entry.name)))
    add, subtract, atan, elt = map(usual, ["+", "-", "atan", "elt"])
    replace("1+", lambda numbers: add([*numbers, 1]))
    replace("1-", lambda numbers: subtract([*numbers, 1]))
    # A whole zero has no sign, as it has in the engine, so no zero's sign may count here.
    replace(
        "atan", lambda given: atan([add([each, 0.0]) for each in given] if given[1:] else given)
    )
    replace("nth", lambda given: elt(given[::-1]))  # past the end it fails, and does not give nil
    replace("load", _refuse_to_load)
    return lisp


def _refuse_to_load(arguments: list[Form]) -> Form:
    advice = "programs carry its text, so put the definitions in this one"
    raise LispError(f"a world cannot load another file; {advice}")


def _in_doubles(entry: Operator, usual: Call) -> Call:
    """Whatever is not plain arithmetic goes to the `usual` function, which words the errors."""
    keeps_whole = entry.exactness in (Exactness.KEEPS, Exactness.PICKS)

    def apply(*numbers: Form) -> Form:
        try:
            result = entry.rules[len(numbers)].meaning(*map(float, numbers))
        except (ArithmeticError, ValueError):
            result = float("nan")
        if not isfinite(result):
            usual([float(each) if abs(each) <= sys.float_info.max else each for each in numbers])
            message = f"the result of `{entry.name}` is too large"
            raise LispError(message, kind="floating-point-overflow")
        if entry.exactness is Exactness.WHOLE:
            return Values([int(result), numbers[0] - int(result) * (*numbers, 1)[1]])
        return int(result) if keeps_whole and float not in map(type, numbers) else result

    def call(numbers: list[Form]) -> Form:
        if _NUMBERS.issuperset(map(type, numbers)):
            if len(numbers) in entry.rules:
                return apply(*numbers)
            if numbers and entry.most == float("inf"):
                return reduce(apply, numbers)
        return usual(numbers)

    return call
