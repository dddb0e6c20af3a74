"""Tests of type and of sameness."""

from collections.abc import Callable
from fractions import Fraction

from sexp_rgp.lisp.errors import LispError, WrongType
from sexp_rgp.lisp.library.arguments import NUMBER_TYPES
from sexp_rgp.lisp.library.equality import eql, equal
from sexp_rgp.lisp.library.registry import Code, builtin, define
from sexp_rgp.lisp.library.sequences import elements, of_type
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.signature import is_keyword
from sexp_rgp.lisp.values import Condition, Function, HashTable, Stream, truth
from sexp_rgp.syntax.errors import did_you_mean
from sexp_rgp.syntax.forms import Character, Cons, Form, Symbol, T, operator_of, symbol
from sexp_rgp.syntax.printer import brief


def _is_a(*types: type) -> Callable[[Form], bool]:
    return lambda value: type(value) in types


def _is_condition(*kinds: str) -> Callable[[Form], bool]:
    return lambda value: type(value) is Condition and value.kind in kinds


_NULL = type(None)
_ARITHMETIC_ERRORS = ["arithmetic-error", "division-by-zero", "floating-point-overflow"]
_OTHER_ERRORS = ["simple-error", "type-error", "program-error", "control-error", "parse-error"]

# From the most particular to the most general, since `type-of` takes the first that fits.
_TYPES: dict[str, Callable[[Form], bool]] = {
    "null": _is_a(_NULL),
    "boolean": lambda value: value is None or value is T,
    "keyword": is_keyword,
    "symbol": _is_a(Symbol, _NULL),
    "cons": _is_a(Cons),
    "integer": _is_a(int),
    "ratio": _is_a(Fraction),
    **dict.fromkeys(["double-float", "single-float", "float"], _is_a(float)),
    **dict.fromkeys(["string", "simple-string"], _is_a(str)),
    **dict.fromkeys(["vector", "array"], _is_a(list, str)),
    "character": _is_a(Character),
    "function": _is_a(Function),
    "hash-table": _is_a(HashTable),
    "stream": _is_a(Stream),
    **{kind: _is_condition(kind) for kind in _OTHER_ERRORS + _ARITHMETIC_ERRORS[1:]},
    **{kind: _is_condition(kind) for kind in ["unbound-variable", "undefined-function"]},
    "arithmetic-error": _is_condition(*_ARITHMETIC_ERRORS),
    **dict.fromkeys(["error", "serious-condition", "condition"], _is_a(Condition)),
    "t": lambda value: True,
    "nil": lambda value: False,
    "warning": lambda value: False,
    "atom": lambda value: type(value) is not Cons,
    "list": _is_a(Cons, _NULL),
    "sequence": _is_a(Cons, _NULL, list, str),
    "simple-vector": _is_a(list),
    "bit": lambda value: type(value) is int and value in (0, 1),
    "fixnum": lambda value: type(value) is int and -(2**62) <= value < 2**62,
    "bignum": lambda value: type(value) is int and not -(2**62) <= value < 2**62,
    "rational": _is_a(int, Fraction),
    **dict.fromkeys(["number", "real"], _is_a(*NUMBER_TYPES)),
}


def _predicate(type_name: str) -> Code:
    test = _TYPES[type_name]
    return lambda lisp, value: T if test(value) else None


_TESTED = "symbol keyword cons list number real rational integer float string character vector"
for _name in [*_TESTED.split(), "array", "function", "stream"]:
    define(f"{_name}p", "value", f"Whether its type is {_name}.", _predicate(_name))
define("hash-table-p", "value", "Whether it is a hash table.", _predicate("hash-table"))
define("atom", "value", "Whether it is anything but a cons.", _predicate("atom"))
define("not, null", "value", "Whether it is nil.", _predicate("null"))


@builtin("eq, eql", "a b", "Whether they are the same object, number or character.")
def _eql(lisp: Runtime, a: Form, b: Form) -> Form:
    return T if eql(lisp, a, b) else None


@builtin("equal", "a b", "Whether they are eql, or are lists or strings with equal parts.")
def _equal(lisp: Runtime, a: Form, b: Form) -> Form:
    return truth(equal(lisp, a, b))


@builtin("equalp", "a b", "As equal, but blind to letter case and to the types of numbers.")
def _equalp(lisp: Runtime, a: Form, b: Form) -> Form:
    return truth(equal(lisp, a, b, loosely=True))


def has_type(lisp: Runtime, value: Form, specifier: Form) -> bool:
    lisp.spend(10)
    if type(specifier) is not Cons:
        name = brief(specifier)
        if name not in _TYPES:
            lisp.spend(10_000)
            raise LispError(f"unknown type `{name}`{did_you_mean(name, _TYPES)}")
        return _TYPES[name](value)
    head, parts = operator_of(specifier), lisp.items(specifier.cdr)
    if head in ("and", "or", "not"):
        results = [has_type(lisp, value, part) for part in parts]
        return all(results) if head == "and" else any(results) == (head == "or")
    if head in ("member", "eql"):
        return any(eql(lisp, value, part) for part in parts)
    if head == "satisfies" and len(parts) == 1:
        return lisp.invoke(lisp.function(parts[0]), [value]) is not None
    if head in ("integer", "rational", "real", "float", "double-float", "single-float"):
        return _TYPES[head](value) and _within(value, parts)
    raise LispError(f"the type {brief(specifier)} is not supported")


def _within(number: Form, limits: list[Form]) -> bool:
    for limit, sign in zip(limits, [1, -1], strict=False):
        edge = limit.car if type(limit) is Cons else limit
        if type(edge) not in NUMBER_TYPES:
            continue
        if sign * number < sign * edge or (number == edge and type(limit) is Cons):
            return False
    return True


@builtin("typep", "value type", "Whether the value is of the type, such as 'integer.")
def _typep(lisp: Runtime, value: Form, specifier: Form) -> Form:
    return truth(has_type(lisp, value, specifier))


@builtin("type-of", "value", "The name of the value's type.")
def _type_of(lisp: Runtime, value: Form) -> Form:
    lisp.spend(20)
    return symbol(next(name for name, test in _TYPES.items() if test(value)))


@builtin("coerce", "value type", "The value as a list, vector, string, float or the like.")
def _coerce(lisp: Runtime, value: Form, specifier: Form) -> Form:
    name = brief(specifier)
    if has_type(lisp, value, specifier):
        return value
    if name.endswith("float") and type(value) in NUMBER_TYPES:
        return float(value)
    if name == "character" and type(value) is str and len(value) == 1:
        return Character(value)
    if name == "function":
        return lisp.function(value)
    if name in ("list", "vector", "simple-vector", "string", "simple-string"):
        return of_type(lisp, specifier, elements(lisp, value))
    raise WrongType(value, f"something that can become a {name}")
