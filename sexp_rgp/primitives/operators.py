"""The operators that trees are built from. Each constant is the operator's code in a genome.

Checkpoints store these codes, so a new operator goes at the end.
"""

import math
from enum import IntEnum
from typing import NamedTuple


class Type(IntEnum):
    """What a subtree stands for. Variation swaps a subtree only for one of the same type."""

    ACTION = 0
    TEST = 1
    COORDINATE = 2
    NUMBER = 3
    MOVE = 4  # a bare action, as the option of a choice at a leaf
    READING = 5  # an observation, where no other number would make sense


class Primitive(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    arguments: tuple[Type, ...]
    result: Type
    help: str
    # For a range test: it holds when each (low, value, high) here is in order. A name that is
    # not a parameter is an observation.
    ranges: tuple[tuple[str, str, str], ...] = ()

    @property
    def observes(self) -> tuple[str, ...]:
        """The observations that it reads without being given them."""
        return tuple(value for _, value, _ in self.ranges if value not in self.parameters)


PRIMITIVES: list[Primitive] = []


def between(low: float, value: float, high: float) -> bool:
    """The meaning of every range test. Ranges are closed, so a reversed one is empty."""
    return (low <= value) & (value <= high)


def _declare(
    name: str, result: Type, help: str, *ranges: tuple[str, str, str], **parameters: Type
) -> int:
    PRIMITIVES.append(
        Primitive(name, tuple(parameters), tuple(parameters.values()), result, help, ranges)
    )
    return len(PRIMITIVES) - 1


_A, _T, _C, _N = Type.ACTION, Type.TEST, Type.COORDINATE, Type.NUMBER

# fmt: off
IF = _declare("if", _A, "Do one thing or the other.", test=_T, then=_A, otherwise=_A)
AND = _declare("and", _T, "Both tests hold.", a=_T, b=_T)
OR = _declare("or", _T, "Either test holds.", a=_T, b=_T)
NOT = _declare("not", _T, "The test fails.", test=_T)

IN_REGION = _declare("in-region", _T, "True when x1 <= x <= x2 and y1 <= y <= y2.",
                     ("x1", "x", "x2"), ("y1", "y", "y2"), x1=_C, x2=_C, y1=_C, y2=_C)
BETWEEN = _declare("between", _T, "True when low <= value <= high.",
                   ("low", "value", "high"), low=_N, value=_N, high=_N)
LESS = _declare("<", _T, "a is less than b.", a=_N, b=_N)
AT_MOST = _declare("<=", _T, "a is at most b.", a=_N, b=_N)
GREATER = _declare(">", _T, "a is greater than b.", a=_N, b=_N)
AT_LEAST = _declare(">=", _T, "a is at least b.", a=_N, b=_N)
EQUAL = _declare("=", _T, "a equals b.", a=_N, b=_N)

CHOICE = _declare("choice", _A, "Evaluate one option, and learn which is best.")
CHOICE_1 = _declare("choice-1", _A, "Monitor one option, so that rewards pass through it.", a=_A)
CHOICE_2 = _declare("choice-2", _A, "Learn which of two options is best.", a=_A, b=_A)
CHOICE_4 = _declare("choice-4", _A, "Learn which of four options is best.", a=_A, b=_A, c=_A, d=_A)
PICKNUM2 = _declare("picknum2", _C, "Learn which of two numbers is best.", a=_C, b=_C)
PICKNUM4 = _declare("picknum4", _C, "Learn which of four numbers is best.", a=_C, b=_C, c=_C, d=_C)

PICKMOVE = _declare("pickmove", _A, "A choice among all of the world's actions.")
RANDMOVE = _declare("randmove", _A, "A random action, from which nothing is learned.")

# Leaves that the world names. A genome keeps the action, observation or number beside the code.
MONITORED = _declare("<monitored action>", _A, "A one-way choice, such as (mvn).")
ACT = _declare("<action>", _A, "An unmonitored action, such as (move-north).")
COORDINATE = _declare("<coordinate>", _C, "A whole number within the map.")
CONSTANT = _declare("<constant>", _N, "A number.")
OBSERVATION = _declare("<observation>", _N, "A variable of the world, such as x.")

# These take any count of numbers. One with several folds them from the left, as Lisp does.
CONTROL = _declare("act", _A, "Act with one number for each continuous control.")
ADD = _declare("+", _N, "The sum.")
SUBTRACT = _declare("-", _N, "The first less the rest; alone, its negative.")
MULTIPLY = _declare("*", _N, "The product.")
DIVIDE = _declare("/", _N, "The first divided by the rest; alone, its reciprocal.")
MIN = _declare("min", _N, "The least.")
MAX = _declare("max", _N, "The greatest.")
ATAN = _declare("atan", _N, "The angle of a slope, or of the point with this y and x.")

ABS = _declare("abs", _N, "The magnitude.", a=_N)
SIN = _declare("sin", _N, "The sine.", a=_N)
COS = _declare("cos", _N, "The cosine.", a=_N)
TANH = _declare("tanh", _N, "The hyperbolic tangent.", a=_N)
EXP = _declare("exp", _N, "e to this power.", a=_N)
SQRT = _declare("sqrt", _N, "The square root.", a=_N)
SELECT = _declare("if", _N, "One number or the other.", test=_T, then=_N, otherwise=_N)
# fmt: on


def combine(code: int, a: float, b: float) -> float:
    """One step in the fold of an operator with several arguments. True is 1, and false is 0."""
    if LESS <= code <= EQUAL:
        is_order = a < b if code <= AT_MOST else a > b if code <= AT_LEAST else False
        return 1.0 * (is_order or (a == b and code != LESS and code != GREATER))
    if code == ADD:
        return a + b
    if code == MULTIPLY:
        return a * b
    if code == SUBTRACT:
        return a - b
    if code == DIVIDE:
        return a / b
    if code == ATAN:
        return math.atan2(a, b)
    return min(a, b) if code in (MIN, AND) else max(a, b)


def transform(code: int, a: float) -> float:
    """An operator applied to a single number."""
    if code in (SUBTRACT, DIVIDE):
        return -a if code == SUBTRACT else 1.0 / a
    if code in (SIN, COS):
        return math.sin(a) if code == SIN else math.cos(a)
    if code in (ATAN, TANH):
        return math.atan(a) if code == ATAN else math.tanh(a)
    if code in (EXP, SQRT):
        return math.exp(a) if code == EXP else math.sqrt(a)
    return abs(a) if code == ABS else 1.0 - a if code == NOT else a


def takes(code: int, count: int) -> tuple[Type, ...] | None:
    """The types of this many arguments to an operator that is no choice; None if it refuses."""
    if CONTROL <= code <= ATAN:
        return (_N,) * count if 0 < count <= (2 if code == ATAN else count) else None
    return PRIMITIVES[code].arguments if count == len(PRIMITIVES[code].arguments) else None


BY_NAME = {primitive.name: primitive for primitive in reversed(PRIMITIVES)}
RANGE_TESTS = [primitive for primitive in PRIMITIVES if primitive.ranges]
FIXED_CHOICES = PRIMITIVES[CHOICE_1 : PICKNUM4 + 1]
