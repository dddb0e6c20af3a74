"""Arithmetic on samples: sums that agree in every bit at each sample are given one spelling.

After that, two trees that differ only in how they write their sums can be paired over boxes.
"""

from random import Random
from typing import Any

from sexp_rgp.ir.interface import Variable
from sexp_rgp.trees.boxes import Interval
from sexp_rgp.trees.checking.sampling import Ended, Unusable, sample, sampled_value, sampled_values
from sexp_rgp.trees.meanings import ARITHMETIC, COMPARISONS, Meanings
from sexp_rgp.trees.terms import Term, atom, listed, subterms

SAMPLES = 16
_ANY_NUMBER = Variable("", float("-inf"), float("inf"))


def respelled(left: Term, right: Term, meanings: Meanings) -> tuple[Term, Term, bool]:
    """The two trees, with each sum replaced by the first in `right` that has its values.

    Also whether that rests on samples, as it does unless only constants were worked out.
    """
    spellings = _Spellings(meanings)
    done: dict[Term, Term] = {}
    terms = subterms(right, left)
    if not any(term.head in ARITHMETIC for term in terms):
        return left, right, False
    for term in terms:
        if term.is_number:
            spellings.values(term)
    for term in terms:
        items = tuple(done[item] for item in term.items)
        rebuilt = term if items == term.items else listed(items)
        if term.head in ARITHMETIC:
            rebuilt = spellings.first_like(rebuilt)
        elif term.head in COMPARISONS or term.head == "act":
            rebuilt = spellings.by_value(rebuilt)
        done[term] = rebuilt
    return done[left], done[right], spellings.guessed


class _Spellings:
    def __init__(self, meanings: Meanings) -> None:
        self.meanings = meanings
        self.guessed = False
        self._random = Random(0)
        self._values: dict[Term, list[Any]] = {}
        self._first: dict[object, Term] = {}
        self._first_equal: dict[object, Term] = {}

    def first_like(self, term: Term) -> Term:
        operator = str(self.meanings.operator(term))
        if operator not in ARITHMETIC or not term.args or not self.meanings.is_steady(term):
            return term
        operands = list(map(self.values, term.args))
        try:
            if all(part.is_number for part in term.args):
                return atom(sampled_value(operator, [part.value for part in term.args]))
            values = sampled_values(operator, operands) or [
                sampled_value(operator, numbers) for numbers in zip(*operands, strict=True)
            ]
        except (Unusable, Ended):
            return term
        first = self._note(term, values)
        self.guessed |= first is not term
        return first

    def by_value(self, call: Term) -> Term:
        """A comparison or a control, with one spelling for sums that are equal as numbers."""
        kind, world = self.meanings.operator(call), self.meanings.world
        if kind not in COMPARISONS and not (kind == "act" and world and world.controls):
            return call
        args = tuple(map(self._equal_to, call.args))
        self.guessed |= args != call.args
        return call if args == call.args else listed((call.items[0], *args))

    def _equal_to(self, term: Term) -> Term:
        if term.is_number or not (term.name or term in self._values):
            return term
        values = self.values(term)
        if term.items and values.count(values[0]) == SAMPLES and not values[0]:
            return atom(0)
        first = self._first_equal.setdefault(tuple(values), term)
        return first if term.items else term

    def values(self, term: Term) -> list[Any]:
        """A term's value at each sample. One that is no sum may have any."""
        if term not in self._values:
            self._note(term, [term.value] * SAMPLES if term.is_number else self._arbitrary(term))
        return self._values[term]

    def _note(self, term: Term, values: list[Any]) -> Term:
        self._values[term] = values
        # The key tells 1 from 1.0, and 0.0 from -0.0 if the program can.
        zeros = [repr(v) for v in values if not v] if self.meanings.sees_signed_zeros else ()
        key = (*values, *map(type, values), *zeros)
        return self._first.setdefault(key, term)

    def _arbitrary(self, term: Term) -> list[Any]:
        variable = self.meanings.observation(term) or _ANY_NUMBER
        bounds = Interval(variable.low, variable.high)
        values = [sample(bounds, variable.integer, False, self._random) for _ in range(SAMPLES)]
        if not variable.integer and variable.low <= 0 <= variable.high:
            values[0] = -0.0
        if variable is _ANY_NUMBER:
            values[1:4] = [0, *map(round, values[2:4])]
        return values
