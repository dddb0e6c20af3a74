"""The check of algebra: two terms have the same effects, and nearly the same value on samples.

It computes as the interpreter does, through the program's own functions, so it sees where a
protected operator turns a difference in the last bits into a large one.
"""

import math
from collections.abc import Sequence
from itertools import product
from random import Random
from typing import Any

from sexp_rgp.trees.checking.sampling import Ended, Unusable, as_if, sampled_value, sampled_values
from sexp_rgp.trees.meanings import (
    ARITHMETIC,
    COMPARISONS,
    ENTRIES,
    ORDERS,
    PREDICATES,
    WRITES,
    Meanings,
    bound_by,
    in_order,
    is_constant,
)
from sexp_rgp.trees.terms import NIL, NUMBERS, TRUE, Recursion, Term, apply, finish, subterms

SAMPLES = 32
TOLERANCE = 1e-9  # relative, and for numbers below 1 absolute
REACH = 4.0  # of samples of a variable that has no bounds
MAX_INLINED_SIZE = 200
WORK = 400_000  # the nodes that one pass may evaluate, to try tests in every state

FAILED = object()
_CALLS = ARITHMETIC | PREDICATES
_CONTROL = ("if", "and", "or")


class _NoFormula(Exception):
    pass


def inlined(call: Term, meanings: Meanings) -> Term | None:
    """What a call of the program's own function computes, if it is all arithmetic and tests."""
    budget = MAX_INLINED_SIZE

    def body(forms: Sequence[Term], scope: dict[Term, Term]) -> Term:
        forms = [form for form in forms if type(form.value) is not str]
        if len(forms) != 1:
            raise _NoFormula
        return substituted(forms[0], scope)

    def called(head: str | None, args: Sequence[Term]) -> Term:
        _, parameters, *forms = meanings.functions[head].args
        if len(parameters.items) != len(args):
            raise _NoFormula
        return body(forms, bind({}, dict(zip(parameters.items, args, strict=True))))

    def bind(scope: dict[Term, Term], values: dict[Term, Term]) -> dict[Term, Term]:
        if any(name in meanings.globals or str(name.name)[0] == "&" for name in values):
            raise _NoFormula
        return scope | values

    def substituted(term: Term, scope: dict[Term, Term]) -> Term:
        nonlocal budget
        budget -= 1
        term = as_if(term, meanings)
        kind = meanings.operator(term)
        if budget < 0:
            raise _NoFormula
        if term in scope or is_constant(term) or meanings.variable(term):
            return scope.get(term, term)
        if kind == "progn":
            return body(term.args, scope)
        if kind in ("let", "let*"):
            inner = scope
            for pair in term.args[0].items:
                value = body(pair.args, inner if kind == "let*" else scope)
                inner = bind(inner, {bound_by(pair): value})
            return body(term.args[1:], inner)
        args = [substituted(part, scope) for part in term.args]
        if term.head in meanings.functions:
            return called(term.head, args)
        if kind not in _CALLS and kind not in _CONTROL:
            raise _NoFormula
        return apply(str(kind), *args)

    if call.head not in meanings.functions or not meanings.is_steady(call):
        return None
    try:
        return called(call.head, call.args) if all(map(meanings.means, _CONTROL)) else None
    except _NoFormula:
        return None


class Closeness:
    """A part that cannot be computed, such as a variable or a memory form, is an input."""

    def __init__(self, meanings: Meanings) -> None:
        self.meanings = meanings
        self._random = Random(0)
        self._values: dict[Term, list[Any]] = {}
        self._inputs: set[Term] = set()
        self._count, self._work = SAMPLES, float(WORK)

    def allows(self, old: Term, new: Term) -> bool:
        """Whether `new` may stand for `old`, a sum, a call or a comparison."""
        if not self._keeps_effects(old, new):
            return False
        if self.meanings.operator(old) in COMPARISONS:
            same = self._same_in_whole_states(old, new)
            return self._same_boundary(old, new) if same is None else same
        return self._agree(self.values(old), self.values(new))

    def still_close(self, old: Term, new: Term) -> bool:
        """The same, where each part of `old` was replaced by one that is close to it."""
        if self.meanings.operator(old) in COMPARISONS:
            return self._same_in_whole_states(old, new) is not False
        values = self.values(new)
        if new in self._inputs:
            self.identify(old, new)
        return self._agree(self.values(old), values)

    def identify(self, old: Term, new: Term) -> None:
        """Take an input whose own parts were rewritten for the same input."""
        self._values[old] = self.values(new)

    def _agree(self, old: Sequence[Any], new: Sequence[Any]) -> bool:
        return old == new or all(map(_is_close, old, new))

    def _keeps_effects(self, old: Term, new: Term) -> bool:
        meanings = self.meanings
        if meanings.is_steady(old):
            return meanings.is_steady(new)
        writes = bool(meanings.effects(old) & WRITES)
        before, after = self._in_order(old, writes), self._in_order(new, writes)
        if len(set(before)) < len(before):
            return False  # they look alike, but each has a value of its own
        if all(map(meanings.is_idle, before)):  # a cell is seen only through its own form's value
            return len(set(after)) == len(after) and set(after) <= set(before)
        return before == after

    def _in_order(self, term: Term, writes: bool) -> list[Term]:
        """The operands with effects, in order, and with `writes` all that may change."""
        meanings, found, waiting = self.meanings, [], [term]
        while waiting:
            term = waiting.pop()
            if is_constant(term) or meanings.observation(term):
                continue
            if writes or not meanings.is_steady(term):
                if meanings.operator(term) in _CALLS:
                    waiting += reversed(term.args)
                else:
                    found.append(term)
        return found

    def _same_boundary(self, old: Term, new: Term) -> bool:
        """Whether the gap between one test's sides is a fixed multiple of the other's."""
        if not new.items:
            gaps = [gap for gap in self._gaps(old) if gap is not FAILED]
            gap = 0 if not gaps or abs(gaps[0]) <= TOLERANCE else gaps[0]
            is_constant_gap = all(_is_close(each, gap) for each in gaps)
            return is_constant_gap and in_order(str(old.head), [gap, 0]) == (new is TRUE)
        before, after = self._gaps(old), self._gaps(new)
        pairs = [(a, b) for a, b in zip(before, after, strict=True) if FAILED not in (a, b) and b]
        if not pairs:
            return False
        a, b = max(pairs, key=lambda pair: abs(pair[1]))
        turned = -1 if a * b < 0 else 1
        same_sense = all(
            in_order(str(old.head), [turned * gap, 0]) == in_order(str(new.head), [gap, 0])
            for gap in (-1, 0, 1)
        )
        scaled = [gap if gap is FAILED else gap * (a / b) for gap in after]
        return bool(a) and same_sense and self._agree(before, scaled)

    def _gaps(self, test: Term) -> list[Any]:
        """How far the first side is above the second, as a float."""
        first, second = map(self.values, test.args)
        return _at_each("-", [_at_each("float", [first]), second])

    def _same_in_whole_states(self, old: Term, new: Term) -> bool | None:
        """Whether two tests agree in every state; None unless they read whole observations alone.

        These land right on a threshold, where even the last bit tells.
        """
        if not self.meanings.world or old.size > MAX_INLINED_SIZE:
            return None
        found = {term: self.meanings.observation(term) for term in subterms(*old.args)}
        observed = {term: variable for term, variable in found.items() if variable}
        if not observed or not all(variable.integer for variable in observed.values()):
            return None
        work = old.size * math.prod(v.high - v.low + 1 for v in observed.values())
        if work > self._work:
            return None
        self._work -= work
        states = list(product(*(range(int(v.low), int(v.high) + 1) for v in observed.values())))
        judge = Closeness(self.meanings)
        judge._count = len(states)
        judge._values.update(zip(observed, map(list, zip(*states, strict=True)), strict=True))
        same = self._agree(judge.values(old), judge.values(new))
        return None if judge._inputs else same

    def values(self, term: Term) -> list[Any]:
        """The term's value at each sample, or FAILED."""
        return self._values.get(term) or finish(self._evaluate(term))

    def _evaluate(self, term: Term) -> Recursion[list[Any]]:
        if term in self._values:
            return self._values[term]
        kind, values = self.meanings.operator(term), []
        if is_constant(term):
            values = [term.value] * self._count
        elif (kind in _CALLS or kind in _CONTROL) and term.args and kind != "in-region":
            columns = []
            for part in term.args:
                columns.append(self._values.get(part) or (yield self._evaluate(part)))
            values = _at_each(str(kind), columns)
        elif formula := inlined(term, self.meanings):
            values = yield self._evaluate(formula)
        if all(value is FAILED for value in values):
            values = self._arbitrary(term)
        self._values[term] = values
        return values

    def _arbitrary(self, term: Term) -> list[Any]:
        self._inputs.add(term)
        variable = self.meanings.observation(term)
        low, high = (variable.low, variable.high) if variable else (-math.inf, math.inf)
        centre, whole = min(max(0, low), high), bool(variable and variable.integer)
        reach = 100 * REACH if whole else REACH
        low, high, random = max(low, centre - reach), min(high, centre + reach), self._random
        draw = (
            (lambda: random.randint(int(low), int(high)))
            if whole
            else (lambda: random.uniform(low, high))
        )
        # Plants start at rest, and protected operators take another course there.
        rest = int(centre) if whole else float(centre)
        return [rest if random.random() < 1 / 8 else draw() for _ in range(self._count)]


def _at_each(kind: str, columns: Sequence[Sequence[Any]]) -> list[Any]:
    at_once = sampled_values(kind, columns) if kind in ARITHMETIC else None
    is_pair = kind in ORDERS and len(columns) == 2
    if is_pair and all(type(value) in NUMBERS for column in columns for value in column):
        holds = ENTRIES[kind].rules[2].meaning
        at_once = [TRUE.value if truth else None for truth in map(holds, *columns)]
    return at_once or [_called(kind, row) for row in zip(*columns, strict=True)]


def _called(kind: str, values: Sequence[Any]) -> Any:
    if kind == "if":
        test, then, otherwise = (*values, NIL.value)[:3]
        return FAILED if test is FAILED else otherwise if test is None else then
    if kind in ("and", "or"):
        ends = (value for value in values if value is FAILED or (value is None) == (kind == "and"))
        return next(ends, values[-1])
    if kind in ("not", "null"):
        return _called("if", [values[0], None, TRUE.value])
    try:
        if kind == "/" and len(values) == 2 and type(values[0]) is float:  # as protected ones do
            return (sampled_values(kind, [values[:1], values[1:]]) or [FAILED])[0]
        if kind in COMPARISONS and kind != "/=" and all(type(v) in NUMBERS for v in values):
            return TRUE.value if in_order("<=" if kind == "between" else kind, values) else None
        return sampled_value(kind, values)
    except (Unusable, Ended):
        return FAILED


def _is_close(old: Any, new: Any) -> bool:
    """Where the original fails, anything will do."""
    if old is FAILED or old == new:
        return True
    if type(old) not in NUMBERS or type(new) not in NUMBERS:
        return False
    try:
        return math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    except OverflowError:
        return False
