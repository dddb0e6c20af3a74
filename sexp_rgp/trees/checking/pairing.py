"""The checker's proof: two trees walked side by side, over the boxes that reach each pair.

It shares nothing with the simplifier's rules but the algebra of boxes. It even reads a
comparison another way: by trying it at and between its constants.
"""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from sexp_rgp.trees.boxes import ABOVE, BELOW, EVERYWHERE, CutAxis, Region, Slab, Space
from sexp_rgp.trees.checking.sampling import as_if
from sexp_rgp.trees.meanings import (
    BINDERS,
    CHOICES,
    OPAQUE,
    WRITES,
    Meanings,
    in_order,
    is_constant,
)
from sexp_rgp.trees.terms import NIL, TRUE, Recursion, Term, apply, atom, finish

MAX_BOXES = 256
# An `and` or `or` of more parts than this is taken one part at a time, as a chain of `if`s.
MAX_PARTS = 16

# The terms of which a tree may go on with any one.
Alternatives: TypeAlias = tuple[Term, ...]


class Obligation(NamedTuple):
    """What is left to prove: that the two sides offer the same options throughout the region."""

    left: Alternatives
    right: Alternatives
    region: Region


class Pairing:
    """Finds the regions where two trees cannot be shown to offer the same options."""

    def __init__(self, meanings: Meanings, *roots: Term) -> None:
        self.meanings = meanings
        self.space = Space(meanings, roots, MAX_BOXES)
        self.finished = True
        self._slabs: dict[Term, list[Slab] | None] = {}
        self._options: dict[Term, Alternatives] = {}

    def doubts(self, left: Term, right: Term, work: int, most: int) -> list[Obligation]:
        """The pairs that do not match, and past `most` or the `work`, those not yet looked at."""
        doubts: list[Obligation] = []
        waiting = [Obligation((left,), (right,), [EVERYWHERE])]
        seen = set()
        while waiting and self.space.work < work and len(doubts) <= most:
            pair = waiting.pop()
            key = (pair.left, pair.right, *pair.region)
            if pair.left == pair.right or not pair.region or key in seen:
                continue
            seen.add(key)
            self.space.work += 24 + len(pair.left) + len(pair.right)
            pair = Obligation(self._spread(pair.left), self._spread(pair.right), pair.region)
            if set(pair.left) != set(pair.right):
                parts = self._across_test(pair) or list(self._in_step(pair))
                waiting += parts
                if not parts:
                    doubts.append(pair)
        self.finished = not waiting
        return doubts + waiting

    def _spread(self, terms: Alternatives) -> Alternatives:
        for term in terms:
            if term not in self._options:
                self._options[term] = tuple(self._open_up(term))
        return tuple(dict.fromkeys(option for term in terms for option in self._options[term]))

    def _open_up(self, term: Term) -> Iterator[Term]:
        """The term's options, each an action, an `if` of three parts, or something else."""
        meanings, waiting = self.meanings, [term]
        while waiting:
            term = as_if(waiting.pop(), meanings)
            kind = meanings.operator(term)
            if kind in CHOICES or (kind in ("progn", "and", "or") and len(term.args) == 1):
                waiting += term.args
            elif kind in ("pickmove", "randmove") and meanings.actions:
                yield from map(meanings.action, range(len(meanings.actions)))
            elif kind in meanings.monitored:
                yield meanings.action(meanings.monitored[kind])
            elif (index := meanings.action_index(term)) is not None:
                yield meanings.action(index)
            elif (branching := self._as_branching(term, kind)) is not term:
                waiting.append(branching)
            else:
                yield term

    def _as_branching(self, term: Term, kind: str | None) -> Term:
        """One step towards an `if` whose test has no effects, or is one call."""
        meanings, args = self.meanings, term.args
        if kind in ("progn", "and", "or") and not args:
            return TRUE if kind == "and" else NIL
        if kind in ("not", "null") or meanings.comparisons(term):
            return apply("if", term, TRUE, NIL)
        if kind == "and":
            return apply("if", args[0], apply("and", *args[1:]), NIL)
        if kind == "or" and meanings.is_boolean(args[0]):
            return apply("if", args[0], TRUE, apply("or", *args[1:]))
        if kind == "or" and meanings.is_steady(args[0]):
            return apply("if", args[0], args[0], apply("or", *args[1:]))
        if kind != "if":
            return term
        if len(args) == 2:
            return apply("if", *args, NIL)
        test, then, otherwise = args
        inner = meanings.operator(test)
        whole = meanings.is_steady(test) and len(test.args) <= MAX_PARTS
        if whole or inner not in ("not", "null", "and", "or"):
            return term
        if inner in ("not", "null"):
            return apply("if", test.args[0], otherwise, then)
        for part in reversed(test.args):
            term = apply("if", part, then, otherwise)
            then, otherwise = (term, otherwise) if inner == "and" else (then, term)
        return term

    def _across_test(self, pair: Obligation) -> list[Obligation]:
        """The pair on each side of a test: a decided one if possible, else the largest tree's."""
        meanings = self.meanings
        branching = [
            term
            for term in (*pair.left, *pair.right)
            if meanings.operator(term) == "if" and meanings.is_steady(term.args[0])
        ]
        splits = {}
        for term in sorted(branching, key=lambda term: -term.size)[:2]:
            test = term.args[0]
            if test not in splits:
                splits[test] = finish(self.split(test, pair.region))
                if not all(splits[test]):
                    splits = {test: splits[test]}
                    break
        if not splits:
            return []
        test, regions = next(iter(splits.items()))
        taken = {term for term in branching if term.args[0] is test}

        def follow(terms: Alternatives, branch: int) -> Alternatives:
            return tuple(term.args[branch] if term in taken else term for term in terms)

        return [
            Obligation(follow(pair.left, branch), follow(pair.right, branch), region)
            for branch, region in enumerate(regions, 1)
        ]

    def _in_step(self, pair: Obligation) -> Iterable[Obligation]:
        """Two calls of one operator match if their arguments do."""
        lefts = [term for term in pair.left if term not in pair.right]
        rights = [term for term in pair.right if term not in pair.left]
        if len(lefts) != len(rights) or any(
            a.head is None or a.head != b.head or len(a.args) != len(b.args)
            for a, b in zip(lefts, rights, strict=True)
        ):
            return
        meanings = self.meanings
        if any(meanings.operator(term) == OPAQUE for term in (*lefts, *rights)):
            return
        for left, right in zip(lefts, rights, strict=True):
            region = pair.region
            if left.head in BINDERS:
                now = left.head in ("let", "let*")
                region = self.space.within_binding(region) if now else [EVERYWHERE]
            for position, (a, b) in enumerate(zip(left.args, right.args, strict=True)):
                if left.head == "if" and position == 0 and a is not b:
                    yield from self._tests_in_step(a, b, region)
                elif left.head in BINDERS and position == 0 and a is not b:
                    yield from _bindings_in_step(a, b)
                else:
                    yield Obligation((a,), (b,), region)
                if meanings.effects(a) & WRITES and (left.head != "if" or position == 0):
                    region = self.space.after_writing(region)

    def _tests_in_step(self, left: Term, right: Term, region: Region) -> Iterable[Obligation]:
        pair = Obligation((left,), (right,), region)
        if self.meanings.comparisons(left):
            # Opening a comparison up would only lead back here.
            return list(self._in_step(pair)) or [Obligation((TRUE,), (NIL,), region)]
        return [pair]

    def split(self, test: Term, region: Region) -> Recursion[tuple[Region, Region]]:
        """The parts of a region where a test with no effects holds, and where it fails."""
        kind, args = self.meanings.operator(test), test.args
        if not region or is_constant(test):
            return ([], region) if test is NIL else (region, [])
        if kind in ("not", "null"):
            holds, fails = yield self.split(args[0], region)
            return fails, holds
        if kind in ("and", "or"):
            settled: Region = []
            for part in args:
                sides = yield self.split(part, region)
                region, done = sides if kind == "and" else sides[::-1]
                settled = self.space.limited(settled + done)
                if not region:
                    break
            return (region, settled) if kind == "and" else (settled, region)
        if kind == "if":
            holds, fails = yield self.split(args[0], region)
            then = yield self.split(args[1], holds)
            otherwise = yield self.split(args[2] if args[2:] else NIL, fails)
            limited = self.space.limited
            return limited(then[0] + otherwise[0]), limited(then[1] + otherwise[1])
        if test not in self._slabs:
            self._slabs[test] = self._read(test)
        slabs = self._slabs[test]
        return ([], region) if slabs is None else self.space.split(region, slabs)

    def _read(self, test: Term) -> list[Slab] | None:
        """The slabs within which a simple test holds; None if it never does."""
        slabs = []
        for relation, chain in self.meanings.comparisons(test) or [("", (test,))]:
            subjects = {part for part in chain if not part.is_number}
            if relation and not subjects:
                if not in_order(relation, [part.value for part in chain]):
                    return None
                continue
            axis = self.space.axis(subjects.pop())
            constants = sorted({part.value for part in chain if part.is_number})
            if subjects or not constants or axis is None:
                return [self.space.holds(test)]
            slabs.append(_try_out(relation, chain, constants, axis))
        return slabs


def _try_out(relation: str, chain: tuple[Term, ...], constants: list[float], axis: CutAxis) -> Slab:
    """Where a comparison holds, given that it can change only at its constants."""
    exact = [c if type(c) is int and axis.variable.integer else Fraction(c) for c in constants]
    # On whole numbers, a gap between neighbours is empty, so any probe will do for it.
    gaps = [
        a + 1 if b - a > 1 or type(a) is int is type(b) else (a + b) / 2 for a, b in pairwise(exact)
    ]
    probes: list[float | Fraction] = [constants[0] - abs(constants[0]) - 1]
    edges = [0]
    for constant, after in zip(
        constants, [*gaps, constants[-1] + abs(constants[-1]) + 1], strict=True
    ):
        probes += [constant, after]
        edges += [axis.cells_below(constant, BELOW), axis.cells_below(constant, ABOVE)]
    left_out = axis.field
    for probe, (start, stop) in zip(probes, pairwise([*edges, axis.cells]), strict=True):
        if start < stop and in_order(relation, [p.value if p.is_number else probe for p in chain]):
            left_out &= axis.span(start, stop).left_out
    if not axis.ordered and in_order(relation, [math.nan, 0]):
        left_out &= axis.span(axis.cells, axis.width).left_out
    return Slab(left_out, axis.field)


def _bindings_in_step(left: Term, right: Term) -> Iterator[Obligation]:
    names = [[pair.items[:1] or pair for pair in side.items] for side in (left, right)]
    if not left.items or names[0] != names[1]:
        yield Obligation((atom(0),), (atom(1),), [EVERYWHERE])
        return
    for a, b in zip(left.items, right.items, strict=True):
        yield Obligation(a.args[:1] or (NIL,), b.args[:1] or (NIL,), [EVERYWHERE])
