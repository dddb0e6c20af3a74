"""The operators that trees are built from. Each constant is the operator's code in a genome."""

from enum import IntEnum
from typing import NamedTuple


class Type(IntEnum):
    """What a subtree stands for. Variation swaps a subtree only for one of the same type."""

    ACTION = 0
    TEST = 1
    COORDINATE = 2
    NUMBER = 3
    MOVE = 4  # a bare action, as the option of a choice at a leaf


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


_A, _T, _C, _N, _ = Type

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
# fmt: on

BY_NAME = {primitive.name: primitive for primitive in PRIMITIVES}
RANGE_TESTS = [primitive for primitive in PRIMITIVES if primitive.ranges]
FIXED_CHOICES = PRIMITIVES[CHOICE_1 : PICKNUM4 + 1]
