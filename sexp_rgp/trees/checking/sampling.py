"""The checker's own small evaluator: what a term may do in one state, with no user code run.

A function that it does not know gives nil or an arbitrary number, in a way that depends on its
arguments and on the effects so far. Such calls are recorded, so that one that is dropped,
repeated or reordered shows.
"""

import math
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from functools import reduce
from random import Random
from typing import Any, NamedTuple
from zlib import crc32

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.operators import OPERATORS, Exactness, Family
from sexp_rgp.syntax.printer import brief
from sexp_rgp.trees.boxes import Interval
from sexp_rgp.trees.meanings import (
    ACTS,
    ARITHMETIC,
    CHOICES,
    OPAQUE,
    PREDICATES,
    SETTERS,
    Meanings,
    bound_by,
    calculate,
    in_order,
    is_constant,
)
from sexp_rgp.trees.terms import (
    NIL,
    NUMBERS,
    TRUE,
    Recursion,
    Term,
    apply,
    atom,
    finish,
    listed,
)

# A state in which the choices can fall in more ways than this is not used as a sample.
MAX_RUNS = 64
MAX_BITS = 10_000
_NUMBER_TYPES = frozenset(NUMBERS)
# For these the table's meaning serves exact numbers too, and is quicker than the interpreter.
_FOLDS = {
    entry.name: entry.rules[2].meaning
    for entry in OPERATORS
    if entry.family is Family.ARITHMETIC and entry.most == math.inf and entry.is_total
}
# And for these it serves where the first number is a float.
_ON_FLOATS = {
    (entry.name, count): rule.meaning
    for entry in OPERATORS
    for count, rule in entry.rules.items()
    if entry.name in ("-", "/", "abs") or (count == 1 and entry.exactness is Exactness.REAL)
}


class Unusable(Exception):
    """The sample says nothing: a number was wanted and missing, or there was too much to try."""


class Ended(Exception):
    """An action or an error ends the run."""


class Outcomes(NamedTuple):
    options: frozenset[str]
    certain: bool  # nothing unknown was called


def _truth(holds: bool) -> Any:
    return TRUE.value if holds else None


def as_if(term: Term, meanings: Meanings) -> Term:
    """`when`, `unless` and `cond`, spelled with `if`."""
    kind, args = meanings.operator(term), term.args
    if kind in ("when", "unless"):
        branches = [apply("progn", *args[1:]), NIL]
        return apply("if", args[0], *(branches if kind == "when" else branches[::-1]))
    if kind != "cond":
        return term
    term = NIL
    for test, *body in (clause.items for clause in reversed(args)):
        term = apply("if", test, apply("progn", *body), term) if body else apply("or", test, term)
    return term


class SampleRunner:
    """Runs terms in one state, which `look_up` reads. `numeric` functions never give nil.

    A memory form that is bound to one of the `unpaired` names shows only where its value is used.
    """

    def __init__(
        self,
        meanings: Meanings,
        look_up: Callable[[Term], Any],
        numeric: Container[str | None],
        seed: int,
        unpaired: Container[Term] = (),
    ) -> None:
        self.meanings, self.look_up, self.numeric, self.seed = meanings, look_up, numeric, seed
        self.unpaired, self._is_muted = unpaired, False
        self.work = 0
        self._certain = True
        self._picks: list[list[int]] = []  # for each choice met: the option taken, and the count
        self._met = 0
        self._trace: list[str] = []
        self._locals: dict[Term, Any] = {}

    def outcomes(self, term: Term) -> Outcomes:
        """What the term does, for every way that its choices can fall."""
        found = set()
        self._picks, self._certain = [], True
        for _ in range(MAX_RUNS):
            found.add(self._run(term))
            while self._picks and self._picks[-1][0] + 1 == self._picks[-1][1]:
                self._picks.pop()
            if not self._picks:
                return Outcomes(frozenset(found), self._certain)
            self._picks[-1][0] += 1
        raise Unusable

    def holds(self, test: Term) -> bool:
        return self.outcomes(apply("if", test, TRUE, NIL)).options == {"t"}

    def _run(self, term: Term) -> str:
        self._met, self._trace, self._locals, self._is_muted = 0, [], {}, False
        try:
            ending = self._show(finish(self._evaluate(term)))
        except Ended as ended:
            ending = str(ended)
        return " ".join([*self._trace, ending])

    def _show(self, value: Any) -> str:
        return brief(value if self.meanings.sees_signed_zeros else _unsigned(value), 4000)

    def _pick(self, count: int) -> int:
        if self._met == len(self._picks):
            self._picks.append([0, count])
        self._met += 1
        return self._picks[self._met - 1][0]

    def _atom(self, term: Term) -> Any:
        if term in self._locals:
            return self._locals[term]
        return term.value if is_constant(term) else self.look_up(term)

    def _evaluate(self, term: Term) -> Recursion[Any]:
        self.work += 1
        if not term.items:
            return self._atom(term)
        kind, args = self.meanings.operator(term), term.args
        if kind == "if":
            branch = args[2:] if (yield self._evaluate(args[0])) is None else args[1:2]
            return (yield self._evaluate(branch[0])) if branch else None
        if kind in ("and", "or", "progn"):
            value = _truth(kind == "and")
            for argument in args:
                value = yield self._evaluate(argument)
                if kind != "progn" and (value is None) == (kind == "and"):
                    break
            return value
        if kind in CHOICES:
            return (yield self._evaluate(args[self._pick(len(args))]))
        if kind in ("when", "unless", "cond"):
            self.work += 4 * len(args)
            return (yield self._evaluate(as_if(term, self.meanings)))
        if kind in ("let", "let*", "lambda", "defun"):
            return (yield self._bind(term))
        if kind in SETTERS:
            return (yield self._assign(term))
        if kind == OPAQUE:
            return self._unknown(term, f"{term!r}#{id(term)}" if term.size > 20 else repr(term))
        values = []
        for argument in args:
            values.append(
                (yield self._evaluate(argument)) if argument.items else self._atom(argument)
            )
        return self._call(term, kind, values)

    def _bind(self, term: Term) -> Recursion[Any]:
        """A function is tried once, on sampled arguments, and stands for what it then gives."""
        start = 2 if term.head == "defun" else 1
        bound = {}
        outer = dict(self._locals)
        for pair in term.args[0].items if term.head in ("let", "let*") else ():
            variable, was_muted = bound_by(pair), self._is_muted
            self._is_muted |= variable in self.unpaired
            bound[variable] = (yield self._evaluate(pair.args[0])) if pair.args else None
            self._is_muted = was_muted
            self._locals.update(bound if term.head == "let*" else {})
        self._locals.update(bound)
        body = [form for form in term.args[start:] if form.head != "declare"]
        value = yield self._evaluate(apply("progn", *body))
        self._locals = {k: v for k, v in self._locals.items() if k not in bound} | {
            variable: outer[variable] for variable in bound if variable in outer
        }
        return value if term.head in ("let", "let*") else f"{term.head} {self._show(value)}"

    def _assign(self, term: Term) -> Recursion[Any]:
        value = None
        for variable, form in zip(term.args[::2], term.args[1::2], strict=False):
            value = self._locals[variable] = yield self._evaluate(form)
            self._trace.append(f"({term.head} {variable!r} {self._show(value)})")
        return value

    def _call(self, term: Term, kind: str | None, values: list[Any]) -> Any:
        meanings = self.meanings
        if kind in ("not", "null"):
            return _truth(values[0] is None)
        if chains := meanings.comparisons(term):
            return self._compare(chains, values)
        if kind in ARITHMETIC or kind in PREDICATES:
            return sampled_value(str(kind), values)
        if kind in ("pickmove", "randmove") and meanings.actions:
            raise Ended(repr(meanings.action(self._pick(len(meanings.actions)))))
        if kind in meanings.monitored:
            raise Ended(repr(meanings.action(meanings.monitored[kind])))
        if kind == "act" or kind in meanings.action_numbers:
            raise Ended(self._act(term, values))
        return self._unknown(term, f"({' '.join([str(term.head), *map(self._show, values)])})")

    def _compare(self, chains: list[tuple[str, tuple[Term, ...]]], values: list[Any]) -> Any:
        # Arguments are matched by position, since two equal ones may have chosen differently.
        given = iter(_numbers(values))
        if len(chains) == 1:
            return _truth(in_order(chains[0][0], given))
        ranges = [(next(given), self._atom(chain[1]), next(given)) for _, chain in chains]
        return _truth(all(in_order("<=", _numbers(numbers)) for numbers in ranges))

    def _act(self, term: Term, values: list[Any]) -> str:
        world = self.meanings.world
        if term.args and world and len(world.controls) == len(values):
            pairs = zip(_numbers(values), world.controls, strict=True)
            values = [float(min(max(value, c.low), c.high)) for value, c in pairs]
        values = list(map(_unsigned, values))
        call = listed([term.items[0], *map(atom, values)])
        index = self.meanings.action_index(call)
        return repr(call if index is None else self.meanings.action(index))

    def _unknown(self, term: Term, call: str) -> Any:
        if term.head == "quote" and len(term.args) == 1:
            return None if term.args[0] is NIL else call
        self._certain = False
        is_muted = self._is_muted and self.meanings.is_memory(term)
        if self.meanings.call_effects(term) & ACTS and not is_muted:
            self._trace.append(call)
        luck = crc32(f"{self.seed} {len(self._trace)} {call}".encode(errors="replace"))
        is_nil = luck & 256 and term.head not in self.numeric
        return None if is_nil else (luck >> 9) % 4001 / 200 - 10


def _unsigned(value: Any) -> Any:
    """The value, with 0.0 for -0.0."""
    return value + 0.0 if type(value) is float else value


def _numbers(values: Sequence[Any]) -> Sequence[Any]:
    if not _NUMBER_TYPES.issuperset(map(type, values)):
        raise Unusable
    return values


def sampled_value(operator: str, values: Sequence[Any]) -> Any:
    """The value of arithmetic or of a test of numbers. No rule promises to keep an overflow."""
    numbers, meaning = _numbers(values), _FOLDS.get(operator)
    try:
        value = reduce(meaning, numbers) if meaning and values[1:] else calculate(operator, numbers)
    except OverflowError:
        raise Unusable from None
    except LispError as error:
        if error.kind in ("division-by-zero", "arithmetic-error"):
            raise Ended("an error") from None
        raise Unusable from None
    if type(value) is float:
        if not math.isfinite(value):
            raise Unusable
    elif type(value) in NUMBERS:
        if max(value.numerator.bit_length(), value.denominator.bit_length()) > MAX_BITS:
            raise Unusable
        return value.numerator if value.denominator == 1 else value
    return value


def sampled_values(operator: str, columns: Sequence[Sequence[Any]]) -> list[Any] | None:
    """The same at many samples at once, given each operand's values; None if that takes care."""
    meaning = _FOLDS.get(operator) if columns[1:] else None
    with suppress(ArithmeticError, ValueError, TypeError):
        if meaning:
            values = list(columns[0])
            for column in columns[1:]:
                values = list(map(meaning, values, column))
        elif (operator, len(columns)) in _ON_FLOATS and set(map(type, columns[0])) == {float}:
            values = list(map(_ON_FLOATS[operator, len(columns)], *columns))
        else:
            return None
        if {int, float}.issuperset(map(type, values)) and math.isfinite(math.fsum(values)):
            return values
    return None


def sample(interval: Interval, integer: bool, central: bool, random: Random) -> float:
    """A number in the interval, often at an end or at zero, where mistakes gather."""
    low, high = float(interval.low), float(interval.high)
    reach = 1.0 if central else 10.0 ** random.randint(-1, 2)
    if low == -math.inf:
        low = min(0.0, high) - reach * max(1.0, abs(high) if high < math.inf else 0.0)
    elif not interval.has_low or low < interval.low:
        low = math.nextafter(low, math.inf)
    if high == math.inf:
        high = max(0.0, low) + reach * max(1.0, abs(low))
    elif not interval.has_high or high > interval.high:
        high = math.nextafter(high, -math.inf)
    if low > high:
        raise Unusable
    share = 0.5 if central else random.random()
    inside = min(max(low * (1 - share) + high * share, low), high)
    if integer:
        return min(max(round(inside), math.ceil(low)), math.floor(high))
    wanted = [round(inside, 6)]
    if not central:
        wanted += [inside, low, high, 0.0, -0.0, float(round(inside)), inside, inside]
    return random.choice([value for value in wanted if low <= value <= high] or [inside])
