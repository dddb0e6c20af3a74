"""The operator table: each operator's name, types, meaning, algebraic facts and spellings.

The interpreter, the lowering, the engine, the simplifier, its checker and the exports all read it.
Each constant here is an operator's code. Checkpoints store codes, so a new entry goes at the end.
"""

import math
import operator
from collections.abc import Callable, Mapping
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

LARGEST_EXACT = 2**53  # whole numbers past this do not survive as doubles


class Type(IntEnum):
    """What a subtree stands for. Variation swaps a subtree only for one of the same type."""

    ACTION = 0
    TEST = 1
    COORDINATE = 2
    NUMBER = 3
    MOVE = 4  # a bare action, as the option of a choice at a leaf
    READING = 5  # an observation, where no other number would make sense
    FROZEN = 6  # part of a test within a number, where variation must not put a choice


class Family(Enum):
    BRANCH = auto()
    LOGIC = auto()
    RANGE = auto()
    COMPARISON = auto()  # holds if it does between each number and the next
    ARITHMETIC = auto()  # folds its numbers from the left, unless it has a rule for their count
    CHOICE = auto()
    ACTION = auto()
    LEAF = auto()
    EFFECT = auto()  # assignments, loops, tables and draws, which only a world may have
    STRUCTURE = auto()  # names and sequences, which inlining removes
    MEMORY = auto()  # it has a cell of its own, which changes whenever it is evaluated
    STATE = auto()  # it reads or sets a variable that lasts from step to step


class Exactness(Enum):
    """What an operator makes of Lisp's three kinds of number: integers, ratios and floats."""

    KEEPS = auto()  # integers give an integer, and a float among them gives a float
    PICKS = auto()  # it gives one of its arguments
    DIVIDES = auto()  # integers can give a ratio
    WHOLE = auto()
    REAL = auto()


# How tightly a piece of exported code binds.
ANY, CONDITIONAL, LOGIC, NEGATION, COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(9)


class Template(NamedTuple):
    """A format string, how tightly it binds, and how tightly each argument must."""

    text: str
    precedence: int = ATOM
    needs: tuple[int, ...] = (ANY, ANY, ANY)


class Rule(NamedTuple):
    """What an operator does with a certain count of numbers, and how each export spells that.

    The engine compiles `meaning` for doubles. It fails where that raises or is not finite.
    """

    meaning: Callable[..., Any]
    python: Template | str = ""
    c: Template | str = ""
    c_ratios: str = ""  # for C with exact ratios, where `c` does not serve


class Operator(NamedTuple):
    name: str
    family: Family
    help: str
    parameters: str = ""  # a lambda list
    arguments: tuple[Type, ...] = ()  # the last stands for any further ones
    result: Type = Type.NUMBER
    rules: Mapping[int, Rule] = {}  # by the count of numbers
    exactness: Exactness = Exactness.KEEPS
    is_total: bool = True  # given numbers, it can fail only by overflow
    is_standard: bool = True  # Common Lisp has it; any other name a program may define for itself
    identity: int | None = None  # the value of no numbers at all
    neutral: float | None = None  # as the second number, it leaves every bit of a float as it is
    converse: str = ""  # the comparison that holds with the sides swapped
    negation: str = ""  # the order that holds between two numbers just where this one fails
    shorthands: Mapping[str, int] = {}  # Lisp's names for it with a constant second number
    rounding: Callable[[Any], int] | None = None  # of its quotient
    # A range test holds when each (low, value, high) is in order. A name that is not a parameter
    # is an observation.
    ranges: tuple[tuple[str, str, str], ...] = ()

    @property
    def least(self) -> int:
        """The fewest arguments that it takes."""
        return len(self.parameters.partition("&")[0].split())

    @property
    def most(self) -> float:
        if "&rest" in self.parameters:
            return math.inf
        return self.least + ("&optional" in self.parameters)

    @property
    def observes(self) -> tuple[str, ...]:
        """The observations that it reads without being given them."""
        return tuple(value for _, value, _ in self.ranges if value not in self.parameters.split())


OPERATORS: list[Operator] = []
_A, _T, _C, _N = Type.ACTION, Type.TEST, Type.COORDINATE, Type.NUMBER
_MANY, _DIVISION = "number &rest numbers", "number &optional (divisor 1)"


def _declare(*fields: Any, **facts: Any) -> int:
    OPERATORS.append(Operator(*fields, **facts))
    return len(OPERATORS) - 1


def _logic(name: str, help: str, parameters: str, rules: Mapping[int, Rule]) -> int:
    return _declare(name, Family.LOGIC, help, parameters, (_T,), _T, rules)


def _comparison(name: str, order: str, holds: Any, spelling: str, **facts: Any) -> int:
    help, rules = f"Whether the numbers are {order}.", {2: Rule(holds, spelling, spelling)}
    return _declare(name, Family.COMPARISON, help, _MANY, (_N,), _T, rules, **facts)


def _choice(name: str, help: str, parameters: str, type_: Type = _A) -> int:
    return _declare(name, Family.CHOICE, help, parameters, (type_,), type_, is_standard=False)


def _action(name: str, help: str, parameters: str = "") -> int:
    return _declare(name, Family.ACTION, help, parameters, (_N,), _A, is_standard=False)


def _memory(name: str, help: str, parameters: str = "") -> int:
    return _declare(name, Family.MEMORY, help, parameters, (_N,), _N, is_standard=False)


def _arithmetic(name: str, help: str, parameters: str, rules: Any, **facts: Any) -> int:
    return _declare(name, Family.ARITHMETIC, help, parameters, (_N,), _N, rules, **facts)


def _infix(sign: str, meaning: Any, precedence: int, helper: str) -> Rule:
    """The right side binds more tightly, since floating point would notice a regrouping."""
    template = Template(f"{{0}} {sign} {{1}}", precedence, (precedence, precedence + 1))
    return Rule(meaning, template, template, f"lisp_{helper}({{0}}, {{1}})")


def _from_math(name: str) -> Rule:
    return Rule(getattr(math, name), f"math.{name}({{0}})", f"{name}({{0}})")


def _real(name: str, help: str, is_total: bool = False) -> int:
    rules = {1: _from_math(name)}
    return _arithmetic(name, help, "number", rules, exactness=Exactness.REAL, is_total=is_total)


def _extreme(name: str, help: str, pick: Any) -> int:
    rules = {2: Rule(pick, f"{name}({{0}}, {{1}})", f"lisp_{name}({{0}}, {{1}})")}
    return _arithmetic(name, help, _MANY, rules, exactness=Exactness.PICKS)


def _quotient(name: str, way: str, rounding: Any, python: str, c: str) -> int:
    def meaning(number: float, divisor: float = 1.0) -> float:
        ratio = number / divisor
        return float(rounding(ratio)) if abs(ratio) < LARGEST_EXACT else math.nan

    rules = {
        1: Rule(meaning, f"{python}({{0}})", f"{c}({{0}})"),
        2: Rule(
            meaning,
            f"{python}(_divide({{0}}, {{1}}))",
            Template(f"{c}({{0}} / {{1}})", ATOM, (SIGN, SIGN)),
            f"lisp_whole({c}(lisp_real(lisp_divide({{0}}, {{1}}))))",
        ),
    }
    help = f"The quotient rounded {way}, and the remainder."
    facts = {"exactness": Exactness.WHOLE, "is_total": False, "rounding": rounding}
    return _arithmetic(name, help, _DIVISION, rules, **facts)


def _remainder(name: str, help: str, rounding: Any) -> int:
    def meaning(number: float, divisor: float) -> float:
        """Truncating first, and then adjusting, leaves the float remainder that SBCL does."""
        ratio = number / divisor
        if not abs(ratio) < LARGEST_EXACT:
            return math.nan
        truncated, rounded = math.trunc(ratio), int(rounding(ratio))
        return number - truncated * divisor - (rounded - truncated) * divisor

    rules = {2: Rule(meaning, f"_{name}({{0}}, {{1}})", f"lisp_{name}({{0}}, {{1}})")}
    return _arithmetic(name, help, "number divisor", rules, is_total=False, rounding=rounding)


def _logarithm(number: float, base: float) -> float:
    if base == 2:
        return math.log2(number)
    if base == 10:
        return math.log10(number)
    return math.log(number) / math.log(base) if base > 0 else math.nan


def between(low: float, value: float, high: float) -> bool:
    """The meaning of every range test. Ranges are closed, so a reversed one is empty."""
    return (low <= value) & (value <= high)


_NEGATIVE = Template("-{0}", SIGN, (ATOM,))

# fmt: off
IF = _declare("if", Family.BRANCH, "Do one thing or the other.", "test then &optional otherwise",
              (_T, _A), _A)
# In the engine true is 1 and false is 0. These ignore a failure in an argument that Lisp skips.
AND = _logic("and", "Every test holds.", "&rest tests", {2: Rule(lambda a, b: b if a else a)})
OR = _logic("or", "Some test holds.", "&rest tests", {2: Rule(lambda a, b: a if a else b)})
NOT = _logic("not", "The test fails.", "test", {1: Rule(lambda a: 1.0 - a)})

IN_REGION = _declare("in-region", Family.RANGE, "True when x1 <= x <= x2 and y1 <= y <= y2.",
                     "x1 x2 y1 y2", (_C,), _T, is_standard=False,
                     ranges=(("x1", "x", "x2"), ("y1", "y", "y2")))
BETWEEN = _declare("between", Family.RANGE, "True when low <= value <= high.", "low value high",
                   (_N,), _T, {3: Rule(between)}, is_standard=False,
                   ranges=(("low", "value", "high"),))
LESS = _comparison("<", "increasing", operator.lt, "<", converse=">", negation=">=",
                   shorthands={"minusp": 0})
AT_MOST = _comparison("<=", "increasing or equal", operator.le, "<=", converse=">=", negation=">")
GREATER = _comparison(">", "decreasing", operator.gt, ">", converse="<", negation="<=",
                      shorthands={"plusp": 0})
AT_LEAST = _comparison(">=", "decreasing or equal", operator.ge, ">=", converse="<=", negation="<")
EQUAL = _comparison("=", "equal", operator.eq, "==", converse="=", shorthands={"zerop": 0})

CHOICE = _choice("choice", "Evaluate one option, and learn which is best.", "option &rest options")
CHOICE_1 = _choice("choice-1", "Monitor one option, so that rewards pass through it.", "a")
CHOICE_2 = _choice("choice-2", "Learn which of two options is best.", "a b")
CHOICE_4 = _choice("choice-4", "Learn which of four options is best.", "a b c d")
PICKNUM2 = _choice("picknum2", "Learn which of two numbers is best.", "a b", _C)
PICKNUM4 = _choice("picknum4", "Learn which of four numbers is best.", "a b c d", _C)

PICKMOVE = _action("pickmove", "A choice among all of the world's actions.")
RANDMOVE = _action("randmove", "A random action, from which nothing is learned.")
# A node keeps its action, observation or number beside the code.
MONITORED = _action("<monitored action>", "A one-way choice, such as (mvn).")
ACT = _action("<action>", "An unmonitored action, such as (move-north).")
COORDINATE = _declare("<coordinate>", Family.LEAF, "A number that is not tuned.", result=_C)
CONSTANT = _declare("<constant>", Family.LEAF, "A number.")
OBSERVATION = _declare("<observation>", Family.LEAF, "A variable of the world, such as x.")
CONTROL = _action("act", "Act with one number for each continuous control.", "&rest numbers")

ADD = _arithmetic("+", "The sum.", "&rest numbers",
                  {2: _infix("+", operator.add, SUM, "add")}, identity=0, neutral=-0.0,
                  shorthands={"1+": 1})
SUBTRACT = _arithmetic("-", "The first less the others; or, of one, its negation.", _MANY,
                       {1: Rule(operator.neg, _NEGATIVE, _NEGATIVE, "lisp_negate({0})"),
                        2: _infix("-", operator.sub, SUM, "subtract")},
                       neutral=0.0, shorthands={"1-": 1})
MULTIPLY = _arithmetic("*", "The product.", "&rest numbers",
                       {2: _infix("*", operator.mul, PRODUCT, "multiply")}, identity=1, neutral=1.0)
DIVIDE = _arithmetic("/", "The first over the others; or, of one, its reciprocal.", _MANY,
                     {1: Rule(lambda a: 1 / a),
                      2: _infix("/", operator.truediv, PRODUCT, "divide")},
                     exactness=Exactness.DIVIDES, is_total=False, neutral=1.0)
MIN = _extreme("min", "The least.", min)
MAX = _extreme("max", "The greatest.", max)
ATAN = _arithmetic("atan", "The arc tangent of the first, or of their ratio.",
                   "number1 &optional number2",
                   {1: _from_math("atan"),
                    2: Rule(math.atan2, "math.atan2({0}, {1})", "atan2({0}, {1})")},
                   exactness=Exactness.REAL)
ABS = _arithmetic("abs", "The absolute value.", "number",
                  {1: Rule(abs, "abs({0})", "fabs({0})", "lisp_abs({0})")})
SIN = _real("sin", "The sine of an angle in radians.", is_total=True)
COS = _real("cos", "The cosine of an angle in radians.", is_total=True)
TANH = _real("tanh", "The hyperbolic tangent.", is_total=True)
EXP = _real("exp", "e raised to this power.")
SQRT = _real("sqrt", "The square root.")
SELECT = _declare("if", Family.BRANCH, "One number or test, or the other.", "test then otherwise",
                  (_T, _N), _N, {3: Rule(lambda test, a, b: a if test else b)},
                  Exactness.PICKS)

TRUTH = _declare("<truth>", Family.LEAF, "t or nil.", result=_T)
ACT_BY_NUMBER = _action("act", "Perform the action whose number is computed.", "index")
VARIABLE = _declare("<variable>", Family.STRUCTURE, "A local variable.")
LET = _declare("<let>", Family.STRUCTURE, "Name a value within a body.", "value body")
CALL = _declare("<call>", Family.STRUCTURE, "A user's function.", "&rest arguments")
PROGN = _declare("progn", Family.STRUCTURE, "Steps in turn, up to an action.", "&rest steps",
                 rules={2: Rule(lambda first, last: last)}, exactness=Exactness.PICKS)
UNEQUAL = _comparison("/=", "all different", operator.ne, "!=", converse="/=")
EQL = _comparison("eql", "the same whole number", operator.eq, "==", converse="eql")

TAN = _real("tan", "The tangent of an angle in radians.")
ASIN = _real("asin", "The arc sine, in radians.")
ACOS = _real("acos", "The arc cosine, in radians.")
SINH = _real("sinh", "The hyperbolic sine.")
COSH = _real("cosh", "The hyperbolic cosine.")
ASINH = _real("asinh", "The inverse hyperbolic sine.", is_total=True)
ACOSH = _real("acosh", "The inverse hyperbolic cosine.")
ATANH = _real("atanh", "The inverse hyperbolic tangent.")
LOG = _arithmetic("log", "The logarithm; natural, unless a base is given.", "number &optional base",
                  {1: _from_math("log"),
                   2: Rule(_logarithm, "_log({0}, {1})", "lisp_log({0}, {1})")},
                  exactness=Exactness.REAL, is_total=False)
FLOAT = _arithmetic("float", "The number as a float.", "number &optional prototype",
                    {1: Rule(float, "float({0})", Template("{0}", ATOM, (ATOM,)))},
                    exactness=Exactness.REAL)
EXPT = _arithmetic("expt", "The base raised to the power.", "base power",
                   {2: Rule(math.pow, "_power({0}, {1})", "pow({0}, {1})", "lisp_expt({0}, {1})")},
                   exactness=Exactness.DIVIDES, is_total=False)
SIGNUM = _arithmetic("signum", "-1, 0 or 1, by the number's sign.", "number",
                     {1: Rule(lambda a: a / abs(a) if a else a, "_sign({0})", "lisp_signum({0})")})
FLOOR = _quotient("floor", "down", math.floor, "math.floor", "floor")
CEILING = _quotient("ceiling", "up", math.ceil, "math.ceil", "ceil")
TRUNCATE = _quotient("truncate", "toward zero", math.trunc, "math.trunc", "trunc")
ROUND = _quotient("round", "to the nearest, or to even", round, "round", "rint")
MOD = _remainder("mod", "The remainder of floor.", math.floor)
REM = _remainder("rem", "The remainder of truncate.", math.trunc)
CLIP = _arithmetic("clip", "The number, held between low and high.", "number low high",
                   {3: Rule(lambda number, low, high: min(max(number, low), high),
                            "min(max({0}, {1}), {2})", "lisp_min(lisp_max({0}, {1}), {2})")},
                   exactness=Exactness.PICKS, is_standard=False)

ASSIGN = _declare("<assign>", Family.EFFECT, "Set a variable.", "variable value")
WHILE = _declare("<while>", Family.EFFECT, "A loop whose count is constant.", "test body")
LOOK_UP = _declare("<look up>", Family.EFFECT, "An entry of a constant table.", "table index")
DRAW = _declare("<draw>", Family.EFFECT, "A random number from 0 to below 1.")
SEQUENCE = _declare("<sequence>", Family.EFFECT, "A function of lists or vectors.", "&rest values")

# A cell belongs to one node under one chain of calls, and is cleared as each episode starts.
PREVIOUS = _memory("previous", "The value as it last was here; itself the first time.", "value")
DELTA = _memory("delta", "The number less what it last was here; zero the first time.", "number")
INTEGRAL = _memory("integral", "The running sum, held between -limit and limit.",
                   "number &optional limit")
SMOOTH = _memory("smooth", "A mean that starts at the number, and moves toward it at this rate.",
                 "rate number")
CLOCK = _memory("clock", "The count of steps taken in this episode.")
STATE = _declare("<state>", Family.STATE, "A variable that lasts from step to step.")
SET_STATE = _declare("<set state>", Family.STATE, "Set such a variable, and give the value.",
                     "value", (_N,))
DECLARE_STATE = _declare("<declare state>", Family.STRUCTURE,
                         "At the root of a genome: a state variable, with its first value.",
                         "value body")
# fmt: on


def codes_in(*families: Family) -> tuple[int, ...]:
    """A tuple, since compiled code can look in one too."""
    return tuple(code for code, entry in enumerate(OPERATORS) if entry.family in families)


def names_in(*families: Family) -> frozenset[str]:
    return frozenset(OPERATORS[code].name for code in codes_in(*families))


CHOICES = codes_in(Family.CHOICE)
CHOOSERS = (*CHOICES, PICKMOVE, MONITORED)  # each has a qstate
WITH_CELL = (PREVIOUS, DELTA, INTEGRAL, SMOOTH)
COMPARISONS = codes_in(Family.COMPARISON)
TESTS = codes_in(Family.COMPARISON, Family.RANGE)
# Where two entries share a name, this has the first.
CODES = {entry.name: code for code, entry in reversed(list(enumerate(OPERATORS)))}
BY_NAME = {name: OPERATORS[code] for name, code in CODES.items()}
