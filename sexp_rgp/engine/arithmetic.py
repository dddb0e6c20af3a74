"""The operator table's meanings in doubles. NaN stands for any error that Lisp would signal.

A value is always finite or NaN. True is 1, and false is 0.
"""

import math

from sexp_rgp import operators as op
from sexp_rgp.operators import LARGEST_EXACT, OPERATORS, Exactness, Family

# These may skip the arguments after their first, and with them any failure there.
LAZY = op.codes_in(Family.LOGIC, Family.BRANCH)
OF_THREE = tuple(code for code, entry in enumerate(OPERATORS) if 3 in entry.rules)
ALWAYS_REAL = tuple(c for c, entry in enumerate(OPERATORS) if entry.exactness is Exactness.REAL)


def meaning(code: int, *numbers: float) -> float:
    """Compiled, this is a switch over the table."""
    try:
        return float(OPERATORS[code].rules[len(numbers)].meaning(*map(float, numbers)))
    except (ArithmeticError, ValueError):
        return math.nan


def of_one(code: int, a: float) -> float:
    return checked(code, meaning(code, a), a, a) if a == a else math.nan


def of_two(code: int, a: float, b: float) -> float:
    has_failed = a != a or (b != b and code not in LAZY)
    return math.nan if has_failed else checked(code, meaning(code, a, b), a, b)


def of_three(code: int, a: float, b: float, c: float) -> float:
    has_failed = a != a or ((b != b or c != c) and code not in LAZY)
    return math.nan if has_failed else checked(code, meaning(code, a, b, c), a, b)


def checked(code: int, result: float, a: float, b: float) -> float:
    if abs(result) < LARGEST_EXACT:
        return result
    # Lisp may have had two integers here, and would keep every digit of their result.
    has_outgrown = is_small_whole(a) and is_small_whole(b) and code not in ALWAYS_REAL
    return result if math.isfinite(result) and not has_outgrown else math.nan


def is_small_whole(number: float) -> bool:
    return abs(number) < LARGEST_EXACT and number == math.floor(number)
