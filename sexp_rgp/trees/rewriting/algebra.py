"""The algebra of real numbers, from the leaves up. The checker must allow each step."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from sexp_rgp.operators import Exactness
from sexp_rgp.trees.checking.closeness import Closeness, inlined
from sexp_rgp.trees.meanings import (
    ARITHMETIC,
    BINDERS,
    COMPARISONS,
    ENTRIES,
    OPAQUE,
    Meanings,
    in_order,
    is_constant,
)
from sexp_rgp.trees.rewriting.arithmetic import folded
from sexp_rgp.trees.rewriting.log import Rewrite, RewriteLog
from sexp_rgp.trees.rewriting.polynomials import Polynomial, Polynomials, combined, ratio
from sexp_rgp.trees.terms import NIL, TRUE, Recursion, Term, apply, atom, finish, listed

# A test is divided by each of this many of its coefficients in turn.
MAX_SCALES = 4
# The arguments that are tried one by one, once the checker has refused them all together.
MAX_RETRIES = 16
ROUNDINGS = {"<": math.ceil, ">=": math.ceil, "<=": math.floor, ">": math.floor}
EVEN = ("abs", "cos", "cosh")
# The outer function gives back the argument of the inner one, wherever that is defined.
INVERSES = {("log", "exp"), ("exp", "log"), ("sin", "asin"), ("cos", "acos"), ("tan", "atan")}


class _Result(NamedTuple):
    term: Term
    saved: Counter[Rewrite]  # nodes, by rule


class Algebra:
    def __init__(self, meanings: Meanings) -> None:
        self.meanings = meanings
        self.polynomials, self.checker = Polynomials(meanings), Closeness(meanings)
        self._done: dict[Term, _Result] = {}

    def rewrite(self, terms: Sequence[Term], log: RewriteLog) -> list[Term]:
        results = [finish(self._visit(term)) for term in terms]
        for result in results:
            for rule, nodes in result.saved.items():
                log.save(rule, nodes)
        return [result.term for result in results]

    def _visit(self, term: Term) -> Recursion[_Result]:
        if term in self._done:
            return self._done[term]
        saved: Counter[Rewrite] = Counter()
        kind = self.meanings.operator(term)
        if not term.args or kind == OPAQUE:
            return _Result(term, saved)
        if kind in BINDERS:
            new = yield self._binder(term, saved)
            self.checker.identify(term, new)
        elif kind == "cond":
            new = yield self._lists(term, 1, 0, saved)
            self.checker.identify(term, new)
        else:
            new = yield self._arguments(term, saved)
        rule, others = yield self._equals(new)
        for other in sorted(others, key=lambda other: other.size):
            if other.size < new.size and self.checker.allows(new, other):
                saved[rule] += new.size - other.size
                new = other
        self._done.setdefault(new, _Result(new, Counter()))
        self._done[term] = _Result(new, saved)
        return self._done[term]

    def _binder(self, term: Term, saved: Counter[Rewrite]) -> Recursion[Term]:
        heading = term.args[0]
        if term.head in ("let", "let*"):
            heading = yield self._lists(heading, 0, 1, saved)
        term = listed((term.items[0], heading, *term.args[1:]))
        new: Term = yield self._forms(term, 3 if term.head == "defun" else 2, saved)
        return new

    def _arguments(self, call: Term, saved: Counter[Rewrite]) -> Recursion[Term]:
        """All simplified; or if the call magnifies a change in one of them, as many as may be."""
        changes: dict[int, _Result] = {}
        for at, item in enumerate(call.items):
            if item.args and (result := (yield self._visit(item))).term is not item:
                changes[at] = result

        def changed(places: Container[int]) -> Term:
            items = enumerate(call.items)
            return listed(changes[at].term if at in places else item for at, item in items)

        if not changes:
            return call
        kept = set(changes)
        if not self.checker.still_close(call, changed(kept)):
            kept = set()
            for at in list(changes)[:MAX_RETRIES]:
                if self.checker.still_close(call, changed({*kept, at})):
                    kept.add(at)
        for at in sorted(kept):
            saved.update(changes[at].saved)
        return changed(kept)

    def _lists(
        self, term: Term, first: int, start: int, saved: Counter[Rewrite]
    ) -> Recursion[Term]:
        lists = list(term.items[:first])
        for item in term.items[first:]:
            lists.append((yield self._forms(item, start, saved)) if item.items else item)
        return listed(lists)

    def _forms(self, term: Term, start: int, saved: Counter[Rewrite]) -> Recursion[Term]:
        items = list(term.items[:start])
        for item in term.items[start:]:
            if item.args:
                item, within = yield self._visit(item)
                saved.update(within)
            items.append(item)
        return listed(items)

    def _equals(self, term: Term) -> Recursion[tuple[Rewrite, Iterable[Term]]]:
        """Terms with this one's real value, and the rule that gives them."""
        kind = self.meanings.operator(term)
        if formula := inlined(term, self.meanings):
            formula = (yield self._visit(formula)).term
            if self.polynomials.is_polynomial(formula):
                self.polynomials.formulas[term] = formula
            return Rewrite.INLINED_CALL, [formula]
        if kind in COMPARISONS and len(term.args) == 2:
            return Rewrite.LINEAR_TEST, dict.fromkeys(self._tests(term))
        if kind in ARITHMETIC:
            return Rewrite.COLLECTED_TERMS, self._numbers(term)
        return Rewrite.DEAD_BRANCH, self._branches(term)

    def _numbers(self, term: Term) -> Iterator[Term]:
        kind, args = term.head, term.args
        if all(part.is_number for part in args) and ENTRIES[kind].exactness is not Exactness.WHOLE:
            yield folded(term)
        if self.polynomials.is_polynomial(term):
            yield self.polynomials.shortest(term)
        elif len(args) == 1:
            inner = self.meanings.operator(args[0])
            if (kind, inner) in INVERSES and len(args[0].args) == 1:
                yield args[0].args[0]
            if kind in EVEN and inner in ("+", "-", "*") and self.polynomials.may_write:
                yield apply(str(kind), self.polynomials.shortest(apply("-", args[0])))

    def _branches(self, term: Term) -> Iterator[Term]:
        """Enough logic to see what a protected operator does with these arguments."""
        kind, args = self.meanings.operator(term), term.args
        if kind == "if" and len(args) == 3 and self.meanings.is_steady(term):
            test, then, otherwise = args
            if is_constant(test):
                yield otherwise if test is NIL else then
            elif then is otherwise or (then.is_number and then.value == otherwise.value):
                yield then
        elif kind in ("and", "or", "not") and args and set(args) <= {TRUE, NIL}:
            holds = {"and": NIL not in args, "or": TRUE in args, "not": NIL in args}[kind]
            yield TRUE if holds else NIL

    def _tests(self, test: Term) -> Iterator[Term]:
        """A comparison with its terms gathered, and divided by one of their coefficients."""
        polynomials, relation = self.polynomials, str(test.head)
        converse = ENTRIES[relation].converse
        if not polynomials.may_write or not self.meanings.means(converse):
            return
        if all(part.is_number for part in test.args):
            yield TRUE if in_order(relation, [part.value for part in test.args]) else NIL
        elif any(polynomials.is_polynomial(s) or s in polynomials.formulas for s in test.args):
            difference = apply("-", *test.args)
            for gap in polynomials.readings(difference):
                if not any(gap):
                    yield TRUE if in_order(relation, [gap.get((), 0), 0]) else NIL
                scales = dict.fromkeys(c for monomial, c in gap.items() if monomial)
                for scale in [*[*scales][:MAX_SCALES], 1] if scales else ():
                    for sides in _sides(combined((ratio(1, scale), gap))):
                        left, right = (polynomials.written(side, difference) for side in sides)
                        if left and right:
                            order = relation if scale > 0 else converse
                            yield from self._with_whole_threshold(order, left, right)
                            yield apply(order, left, right)

    def _with_whole_threshold(self, relation: str, left: Term, right: Term) -> Iterator[Term]:
        observation = self.meanings.observation(left)
        if observation and observation.integer and right.is_number and relation in ROUNDINGS:
            yield apply(relation, left, atom(ROUNDINGS[relation](right.value)))


def _sides(gap: Polynomial) -> Iterator[tuple[Polynomial, Polynomial]]:
    """Ways to write it as one side less another: against a constant, or with no negative term."""
    for goes_left in (bool, lambda monomial: bool(monomial) and gap[monomial] > 0):
        left = {m: c for m, c in gap.items() if goes_left(m)}
        yield left, {m: -c for m, c in gap.items() if m not in left}
