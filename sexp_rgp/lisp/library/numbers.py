"""Arithmetic on integers, ratios and floats."""

import functools
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

from sexp_rgp import operators as op
from sexp_rgp.lisp.errors import LimitError, LispError, WrongType
from sexp_rgp.lisp.inline import Operation
from sexp_rgp.lisp.library.arguments import as_number, words
from sexp_rgp.lisp.library.registry import Code, builtin, define
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import Values, truth
from sexp_rgp.operators import OPERATORS, Exactness, Family, Operator
from sexp_rgp.syntax.atoms import MAX_DIGITS
from sexp_rgp.syntax.forms import Form

_MAX_BITS = int(MAX_DIGITS * math.log2(10))
# Multiplying or dividing takes about one unit of work for this many pairs of words.
_WORD_PAIRS = 12


def _check_size(bits: float) -> None:
    if bits > _MAX_BITS:
        raise LimitError(f"a number has grown over the limit of {MAX_DIGITS:,} digits")


def _result(number: Form) -> Form:
    """The number in its simplest type, if it is within range."""
    if type(number) is int:
        _check_size(number.bit_length())
    elif type(number) is Fraction:
        _check_size(max(number.numerator.bit_length(), number.denominator.bit_length()))
        return number.numerator if number.denominator == 1 else number
    elif not math.isfinite(number):
        raise OverflowError
    return number


def combine(lisp: Runtime, operation: Operation, a: Form, b: Form) -> Form:
    if type(a) is not float and type(b) is not float:
        is_linear = operation in (operator.add, operator.sub) and type(a) is type(b) is int
        lisp.spend(words(a) + words(b) + (0 if is_linear else words(a) * words(b) // _WORD_PAIRS))
    return _result(operation(a, b))


def _divide(a: Form, b: Form) -> Form:
    return Fraction(a, b) if type(a) is int and type(b) is int else a / b


def _fold(operation: Operation, identity: int) -> Code:
    def fold(lisp: Runtime, numbers: list[Form]) -> Form:
        total = numbers[0] if numbers else identity
        for number in numbers[1:]:
            total = combine(lisp, operation, total, number)
        return total

    return fold


define("1+", "number", "One more.", lambda lisp, number: _result(number + 1))
define("1-", "number", "One less.", lambda lisp, number: _result(number - 1))
define("logand", "&rest integers", "Bitwise and.", _fold(operator.and_, -1))
define("logior", "&rest integers", "Bitwise or.", _fold(operator.or_, 0))
define("logxor", "&rest integers", "Bitwise exclusive or.", _fold(operator.xor, 0))
define("lognot", "integer", "Bitwise not.", lambda lisp, integer: ~integer)
define(
    "logcount", "integer", "The count of bits unlike the sign.", lambda _, n: max(n, ~n).bit_count()
)
define(
    "integer-length",
    "integer",
    "The count of bits, without a sign.",
    lambda _, n: max(n, ~n).bit_length(),
)


def _reducing(operation: Operation, alone: Callable[[Form], Form]) -> Code:
    def reduce(lisp: Runtime, number: Form, numbers: list[Form]) -> Form:
        return _fold(operation, 0)(lisp, [number, *numbers]) if numbers else alone(number)

    return reduce


@builtin("gcd", "&rest integers", "The greatest common divisor.")
def _gcd(lisp: Runtime, integers: list[Form]) -> Form:
    return _fold(math.gcd, 0)(lisp, [0, *integers])


@builtin("lcm", "&rest integers", "The least common multiple.")
def _lcm(lisp: Runtime, integers: list[Form]) -> Form:
    return _fold(math.lcm, 1)(lisp, [1, *integers])


def _pay_for_comparing(lisp: Runtime, numbers: list[Form]) -> None:
    for number in numbers:
        if type(number) is Fraction:
            lisp.spend(20 + words(number) * max(map(words, numbers)) // _WORD_PAIRS + len(numbers))


def _ordering(holds: Operation) -> Code:
    def compare(lisp: Runtime, number: Form, numbers: list[Form]) -> Form:
        _pay_for_comparing(lisp, [number, *numbers])
        return truth(all(holds(a, b) for a, b in pairwise([number, *numbers])))

    return compare


def _extreme(pick: Operation) -> Code:
    def extreme(lisp: Runtime, number: Form, numbers: list[Form]) -> Form:
        _pay_for_comparing(lisp, [number, *numbers])
        return functools.reduce(pick, numbers, number)

    return extreme


def _different(lisp: Runtime, number: Form, numbers: list[Form]) -> Form:
    _pay_for_comparing(lisp, [number, *numbers])
    return truth(all(a != b for a, b in pairwise(sorted([number, *numbers]))))


define("zerop", "number", "Whether it is zero.", lambda lisp, number: truth(number == 0))
define("plusp", "number", "Whether it is above zero.", lambda lisp, number: truth(number > 0))
define("minusp", "number", "Whether it is below zero.", lambda lisp, number: truth(number < 0))
define("evenp", "integer", "Whether it is even.", lambda lisp, integer: truth(not integer & 1))
define("oddp", "integer", "Whether it is odd.", lambda lisp, integer: truth(integer & 1))


def _signum(lisp: Runtime, number: Form) -> Form:
    sign = (number > 0) - (number < 0)
    return (float(sign) or number) if type(number) is float else sign


def _division(rounding: Callable[[Form], int]) -> Code:
    def divide(lisp: Runtime, number: Form, divisor: Form) -> Values:
        if type(number) is int and type(divisor) is int and rounding is math.floor:
            lisp.spend(words(number) * words(divisor) // _WORD_PAIRS)
            return Values(list(divmod(number, divisor)))
        # Truncating first, and then adjusting, leaves the float remainder that SBCL does.
        ratio = combine(lisp, _divide, number, divisor)
        quotient = math.trunc(ratio)
        if type(number) is float:
            divisor = float(divisor)
        remainder = combine(lisp, operator.sub, number, quotient * divisor)
        if step := rounding(ratio) - quotient:
            quotient, remainder = quotient + step, _result(remainder - step * divisor)
        return Values([quotient, remainder])

    return divide


def _float_division(divide: Code) -> Code:
    def float_divide(lisp: Runtime, number: Form, divisor: Form) -> Values:
        quotient, remainder = divide(lisp, number, divisor).all
        return Values([float(quotient), remainder])

    return float_divide


def _remainder(divide: Code) -> Code:
    return lambda lisp, number, divisor: divide(lisp, number, divisor).all[1]


def _expt(lisp: Runtime, base: Form, power: Form) -> Form:
    if type(power) is not int or type(base) is float:
        return _real(float(base) ** (power if type(power) is int else float(power)), "expt")
    exact = Fraction(base)
    largest = max(abs(exact.numerator), exact.denominator)
    if largest == 1:
        return _result(exact ** (power and (2 - power % 2) * (1 if power > 0 else -1)))
    _check_size(abs(power))
    _check_size(bits := abs(power) * math.log2(largest))
    lisp.spend(30 + (bits / 64) ** 1.5)
    return _result(exact**power)


def _real(number: float | complex, name: str) -> Form:
    if isinstance(number, complex) or number != number:
        raise _not_real(name)
    return _result(number)


def _not_real(name: str) -> LispError:
    message = f"`{name}` has no real result here, and complex numbers are not supported"
    return LispError(message, kind="arithmetic-error")


def _by_rules(entry: Operator) -> Code:
    """A function of a fixed count of numbers, which the table's own meaning serves."""

    def apply(lisp: Runtime, *numbers: Form) -> Form:
        count = entry.least if numbers[-1] is None else len(numbers)
        given = [as_number(lisp, number) for number in numbers[:count]]
        try:
            return _real(entry.rules[len(given)].meaning(*given), entry.name)
        except ValueError:
            raise _not_real(entry.name) from None

    return apply


def _log(lisp: Runtime, number: Form, base: Form) -> Form:
    if number == 0:
        raise ZeroDivisionError
    return _by_rules(OPERATORS[op.LOG])(lisp, number, base)


@builtin("isqrt", "integer", "The square root, rounded down.")
def _isqrt(lisp: Runtime, integer: int) -> Form:
    lisp.spend(words(integer) ** 2 // _WORD_PAIRS)
    if integer < 0:
        raise _not_real("isqrt")
    return math.isqrt(integer)


@builtin("ash", "integer1 integer2", "The first shifted left by the second, in bits.")
def _ash(lisp: Runtime, integer: int, shift: int) -> Form:
    if shift <= 0 or integer == 0:
        return integer >> min(abs(shift), _MAX_BITS)
    _check_size(integer.bit_length() + shift)
    lisp.spend(shift >> 6)
    return integer << shift


@builtin("rational", "number", "The number as an exact integer or ratio.")
def _rational(lisp: Runtime, number: Form) -> Form:
    return _result(Fraction(_result(number)))


@builtin("rationalize", "number", "The simplest ratio that is the same float.")
def _rationalize(lisp: Runtime, number: Form) -> Form:
    if type(number) is not float or _result(number).is_integer():
        return _rational(lisp, number)
    lisp.spend(5000)
    slack = Fraction(math.ulp(number)) / 2
    return _result(_simplest_between(Fraction(number) - slack, Fraction(number) + slack))


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    whole = math.floor(low)
    if whole == low or whole + 1 < high:
        return Fraction(math.ceil(low))
    return whole + 1 / _simplest_between(1 / (high - whole), 1 / (low - whole))


def _exact(number: Form) -> Form:
    if type(number) is float:
        raise WrongType(number, "an integer or a ratio")
    return number


define("numerator", "number", "The top of a ratio.", lambda _, n: _exact(n).numerator)
define("denominator", "number", "The bottom of a ratio.", lambda _, n: _exact(n).denominator)


@builtin("random", "limit", "A random number from zero to below the limit, of the same type.")
def _random(lisp: Runtime, limit: Form) -> Form:
    if limit <= 0 or type(limit) is Fraction:
        raise WrongType(limit, "a positive integer or float")
    if type(limit) is float:
        return lisp.random() * limit
    # Each draw gives 53 bits, and a long limit takes as many draws as it needs.
    draws = 1 + limit.bit_length() // 40
    lisp.spend(draws * (5 + words(limit)))
    fraction = 0
    for _ in range(draws):
        fraction = fraction << 53 | int(lisp.random() * 2**53)
    return fraction * limit >> 53 * draws


# Where exact numbers need more than the table's meaning for doubles.
_OWN: dict[int, Code] = {
    op.DIVIDE: _reducing(_divide, lambda number: _result(_divide(1, number))),
    op.UNEQUAL: _different,
    op.SIGNUM: _signum,
    op.EXPT: _expt,
    op.LOG: _log,
    op.FLOAT: lambda lisp, number, prototype: float(number),
}


def _from_table(entry: Operator) -> Code:
    if entry.rounding:
        division = _division(entry.rounding)
        return division if entry.exactness is Exactness.WHOLE else _remainder(division)
    if entry.most < math.inf:
        return _by_rules(entry)
    meaning = entry.rules[2].meaning
    if entry.family is Family.COMPARISON:
        return _ordering(meaning)
    if entry.exactness is Exactness.PICKS:
        return _extreme(meaning)
    if entry.identity is not None:
        return _fold(meaning, entry.identity)
    return _reducing(meaning, entry.rules[1].meaning)


for _code in op.codes_in(Family.ARITHMETIC, Family.COMPARISON):
    _entry = OPERATORS[_code]
    if _code != op.EQL:  # which Lisp has for any two values
        _meaning = _OWN.get(_code) or _from_table(_entry)
        define(_entry.name, _entry.parameters, _entry.help, _meaning)
    if _entry.exactness is Exactness.WHOLE:
        _help = f"As {_entry.name}, with a float quotient."
        define(f"f{_entry.name}", _entry.parameters, _help, _float_division(_meaning))
