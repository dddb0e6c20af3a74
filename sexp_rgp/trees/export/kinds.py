"""What an expression's value can be. Lisp keeps integers, ratios and floats apart, and C cannot."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from sexp_rgp.agent.lowering import REAL_FUNCTIONS, ROUNDINGS
from sexp_rgp.syntax.forms import Form, T
from sexp_rgp.worlds.world import Variable

# Far past what a double holds exactly. Bounds stop here, so that they stay cheap to work out.
_HUGE = 2**64


class Kind(NamedTuple):
    nil: bool = False
    real: bool = False  # it may be a float
    # Bounds on the numerator and denominator, never reduced, if it may be exact; else zeros.
    top: int = 0
    bottom: int = 0

    @property
    def exact(self) -> bool:
        return self.bottom > 0

    @property
    def is_number(self) -> bool:
        """Whether it is held as a number. If not, it is t or nil, and is held as a Boolean."""
        return self.real or self.exact

    @property
    def is_whole(self) -> bool:
        return self.bottom == 1 and not self.real


TRUTH, REAL = Kind(nil=True), Kind(real=True)
# An integer of which no bound is known, such as a float's floor. It is taken to be a small one.
WHOLE = Kind(top=1, bottom=1)


def of_constant(value: Form) -> Kind:
    if value is None or value is T:
        return TRUTH
    if isinstance(value, float):
        return REAL
    return _exact(False, abs(value.numerator), value.denominator)


def of_observation(variable: Variable) -> Kind:
    largest = max(abs(variable.low), abs(variable.high))
    if not variable.integer:
        return REAL
    return _exact(False, math.ceil(largest), 1) if math.isfinite(largest) else WHOLE


def either(kinds: Sequence[Kind]) -> Kind:
    def join(a: Kind, b: Kind) -> Kind:
        return Kind(a.nil or b.nil, a.real or b.real, max(a.top, b.top), max(a.bottom, b.bottom))

    return reduce(join, kinds)


def of_result(operator: str, arguments: Sequence[Kind]) -> Kind:
    """The kind that an arithmetic operator gives, for one argument or two."""
    a, b = arguments[0], arguments[-1]
    real = a.real or b.real
    if operator in REAL_FUNCTIONS or operator == "float":
        return REAL
    if operator in ROUNDINGS:
        quotient = of_result("/", arguments) if len(arguments) == 2 else a
        return _exact(False, max(quotient.top, 1), 1)
    if len(arguments) == 1 or operator in ("min", "max"):
        return either(arguments)._replace(nil=False)
    if not (a.exact and b.exact):
        return REAL
    if operator == "*":
        return _exact(real, a.top * b.top, a.bottom * b.bottom)
    if operator == "/":
        return _exact(real, a.top * b.bottom, max(a.bottom * b.top, 1))
    if operator == "power":  # to a whole constant that is not negative
        return _exact(real, a.top ** min(b.top, 64), a.bottom ** min(b.top, 64))
    if operator == "expt":
        largest = max(a.top, a.bottom) ** min(b.top, 64)
        return _exact(real or b.bottom > 1, largest, largest)
    return _exact(real, a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom)


def _exact(real: bool, top: int, bottom: int) -> Kind:
    return Kind(False, real, min(top, _HUGE), min(bottom, _HUGE))
