"""What each tool means by the names in its trees."""

from typing import NamedTuple

from sexp_rgp.operators import Family, names_in
from sexp_rgp.syntax.forms import Form, operator_of
from sexp_rgp.syntax.printer import brief
from sexp_rgp.trees.importing import Tool

TITLES: dict[Tool, str] = {
    "deap": "DEAP",
    "gplearn": "gplearn",
    "ecj": "ECJ",
    "lil-gp": "lil-gp",
    "sklearn": "scikit-learn",
    "infix": "infix",
}


class Definition(NamedTuple):
    """A primitive that Lisp lacks. It has a `name` of ours only if Lisp has taken the tool's."""

    parameters: str
    help: str
    body: str
    name: str = ""
    is_assumed: bool = False  # the tool leaves it to its users, and this is the usual meaning


def _synonyms(text: str) -> dict[str, str]:
    """Each line is one of Lisp's operators, and then other names for it."""
    rows = [line.split() for line in text.strip().splitlines()]
    return {name: row[0] for row in rows for name in row[1:]}


# Python's `operator` and `math`, numpy and SymPy, in lower case.
OPERATORS = {name: name for name in names_in(Family.ARITHMETIC, Family.COMPARISON, Family.LOGIC)}
OPERATORS |= _synonyms(
    """
    + add
    - sub subtract neg negative
    * mul multiply
    / truediv divide true_divide
    expt ^ ** pow power
    log ln
    abs fabs absolute
    min minimum
    max maximum
    signum sign
    ceiling ceil
    truncate trunc
    atan arctan atan2 arctan2
    asin arcsin
    acos arccos
    < lt less
    <= le less_equal
    > gt greater
    >= ge greater_equal
    = == eq equal
    /= != ne not_equal
    and and_ logical_and
    or or_ logical_or
    not not_ logical_not
    if if if_then_else ifthenelse where
    """
)
GPLEARN = {"add", "sub", "mul", "div", "sqrt", "log", "abs", "neg", "inv", "max", "min"}
GPLEARN |= {"sin", "cos", "tan"}
# Mathematics has signs for these, so a text that calls them comes from a tool.
CALLED_BY_NAME = {"add", "sub", "mul", "div", "neg", "inv", "subtract", "multiply", "negative"}
CALLED_BY_NAME |= {
    "truediv",
    "protectedDiv",
    "protected_div",
    "if_then_else",
    "and_",
    "or_",
    "not_",
}

_DIVISION = Definition("a b", "Division, or 1 where b is 0.", "(if (= b 0) 1 (/ (float a) b))")
_LOGARITHM = Definition("a", "The log of |a|, or 0 where a is 0.", "(if (= a 0) 0.0 (log (abs a)))")
_COMMON = {
    "square": Definition("a", "The square.", "(* a a)"),
    "cube": Definition("a", "The cube.", "(* a a a)"),
    "log2": Definition("a", "The logarithm to base 2.", "(log a 2)"),
    "log10": Definition("a", "The logarithm to base 10.", "(log a 10)"),
}
_KOZA = _COMMON | {
    "%": _DIVISION,
    "rlog": _LOGARITHM,
    "log": _LOGARITHM._replace(name="rlog", is_assumed=True),
}
DEFINITIONS: dict[Tool, dict[str, Definition]] = {
    "deap": _COMMON
    | dict.fromkeys(("protecteddiv", "protected_div"), _DIVISION._replace(is_assumed=True)),
    "gplearn": {
        "div": Definition(
            "a b", "Division, or 1 where |b| <= 0.001.", "(if (> (abs b) 0.001) (/ a b) 1.0)"
        ),
        "inv": Definition(
            "a", "The reciprocal, or 0 where |a| <= 0.001.", "(if (> (abs a) 0.001) (/ 1.0 a) 0.0)"
        ),
        "log": Definition(
            "a",
            "The log of |a|, or 0 where |a| <= 0.001.",
            "(if (> (abs a) 0.001) (log (abs a)) 0.0)",
            "plog",
        ),
        "sqrt": Definition("a", "The square root of |a|.", "(sqrt (abs a))", "psqrt"),
    },
    "ecj": _KOZA | {"/": _DIVISION._replace(name="%", is_assumed=True)},
    "lil-gp": _KOZA | {"/": _DIVISION._replace(name="%")},
    "sklearn": {},
    "infix": _COMMON,
}
_BODIES = {definition.body for table in DEFINITIONS.values() for definition in table.values()}


def is_primitive(definition: Form) -> bool:
    """Whether this is one of these definitions, whose numbers belong to the tool."""
    return operator_of(definition) == "defun" and brief(list(definition)[-1]) in _BODIES
