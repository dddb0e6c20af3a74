"""One pass over a tree: regions flow down, and rules are applied on the way back up."""

from collections.abc import Sequence
from enum import Enum
from functools import reduce
from operator import or_
from typing import NamedTuple

from sexp_rgp.trees.boxes import EVERYWHERE, Region, Space
from sexp_rgp.trees.meanings import (
    ARITHMETIC,
    BINDERS,
    CHOICES,
    FUNCTION,
    OPAQUE,
    PREDICATES,
    SETTERS,
    Meanings,
    bound_by,
    is_angle,
)
from sexp_rgp.trees.rewriting.arithmetic import Arithmetic
from sexp_rgp.trees.rewriting.context import SMALL_TEST, Context
from sexp_rgp.trees.rewriting.log import Rewrite, RewriteLog
from sexp_rgp.trees.rewriting.logic import Logic, simplify_choice
from sexp_rgp.trees.terms import NIL, TRUE, Recursion, Term, apply, finish, listed, subterms

MAX_BOXES = 48
COMPARISON_SIZE = 3


class Use(Enum):
    """What a term's parent wants of it."""

    VALUE = "its value"
    TRUTH = "only whether it is nil"
    BOTH = "its value, and where that is nil"


class Walked(NamedTuple):
    """A simplified term, with where it may be true and where nil, unless used for its VALUE."""

    term: Term
    holds: Region
    fails: Region


def rewrite(
    terms: Sequence[Term], meanings: Meanings, log: RewriteLog, merge_freely: bool = False
) -> list[Term]:
    context = Context(Space(meanings, terms, MAX_BOXES))
    walk = _Walk(Logic(context, log, merge_freely))
    return [finish(walk.visit(term, [EVERYWHERE], Use.VALUE)).term for term in terms]


class _Walk:
    def __init__(self, logic: Logic) -> None:
        self.logic, self.context, self.log = logic, logic.context, logic.log
        self.meanings, self.space = logic.meanings, logic.context.space
        self.arithmetic = Arithmetic(self.meanings, self.log)
        # Whether anything may notice the sign of a zero that the term being visited gives.
        self.signed = self.meanings.sees_signed_zeros
        self._bits = {variable: 1 << at for at, variable in enumerate(self.meanings.unstable)}
        self._mentioned: dict[Term, int] = {}

    def visit(self, term: Term, region: Region, use: Use) -> Recursion[Walked]:
        kind = self.meanings.operator(term)
        if kind == "if":
            return self._if(term, region, use)
        if kind in ("and", "or"):
            return self._junction(term, region, use)
        if kind in ("not", "null"):
            return self._not(term, region, use)
        return self._other(term, kind, region, use)

    def _other(self, term: Term, kind: str | None, region: Region, use: Use) -> Recursion[Walked]:
        if kind in ("when", "unless"):
            term = yield self._when(term, region)
        elif kind == "cond":
            term = yield self._cond(term, region)
        elif kind in BINDERS or kind in SETTERS:
            term = yield self._binder(term, region)
        elif term.args and kind != OPAQUE:
            if term.size > len(term.items):
                signed, self.signed = self.signed, self._signs_matter_to(term, kind)
                term = listed((term.items[0], *(yield self._arguments(term, kind, region))))
                self.signed = signed
            term = self._call(term, kind)
        if use is Use.VALUE and kind not in PREDICATES:
            return Walked(term, [], [])
        return self._decide(Walked(term, *self.context.split_simple(term, region)), use)

    def _signs_matter_to(self, term: Term, kind: str | None) -> bool:
        if kind in PREDICATES or kind == "act":
            return False
        passes_on = (kind in ARITHMETIC and not is_angle(term)) or kind == "progn"
        return self.signed if passes_on else self.meanings.sees_signed_zeros

    def _call(self, term: Term, kind: str | None) -> Term:
        if kind in CHOICES:
            return simplify_choice(term, self.meanings, self.log)
        if kind != "progn":
            return self.arithmetic.simplify(term, self.signed)
        needed = [*filter(self.meanings.effects, term.args[:-1]), term.args[-1]]
        return self.log.replace(Rewrite.SHORTER_FORM, term, _in_turn(needed))

    def _arguments(self, term: Term, kind: str | None, region: Region) -> Recursion[list[Term]]:
        if kind == FUNCTION and self.meanings.assigned:
            # It may be a macro for a loop, so that an assignment in one argument precedes all.
            region = self.space.after_writing(region)
        return self._each(term.args, region)

    def _each(self, terms: Sequence[Term], region: Region) -> Recursion[list[Term]]:
        done = []
        for term in terms:
            if term.args:
                term = (yield self.visit(term, region, Use.VALUE)).term
            region = self.context.after(term, region)
            done.append(term)
        return done

    def _decide(self, walked: Walked, use: Use) -> Walked:
        """A test as a constant where its region decides it, or else as a simpler test."""
        term, holds, fails = walked
        if term is NIL or term is TRUE or self.meanings.effects(term):
            return walked
        if holds and fails and not COMPARISON_SIZE < term.size <= SMALL_TEST:
            return walked
        if holds and not self.logic.can_stand_for_truth(term, use is Use.TRUTH):
            return walked
        if holds and fails:
            simpler = self.context.simpler_tests(term, holds, fails)
            shortest = min(simpler, key=lambda test: test.size, default=term)
            return Walked(self.log.replace(Rewrite.SIMPLER_TEST, term, shortest), holds, fails)
        self.log.save(self._why_decided(term), term.size - 1)
        return Walked(TRUE if holds else NIL, holds, fails)

    def _why_decided(self, test: Term) -> Rewrite:
        chains = self.meanings.comparisons(test)
        if not chains and not {TRUE, NIL}.isdisjoint(test.args):
            return Rewrite.BOOLEAN_IDENTITY
        if chains and all(part.is_number for _, chain in chains for part in chain):
            return Rewrite.CONSTANT_FOLDING
        if self.context.is_empty(test):
            return Rewrite.EMPTY_REGION
        if not chains or all(self.context.split(test, [EVERYWHERE])):
            return Rewrite.DECIDED_BY_CONTEXT
        return Rewrite.DECIDED_BY_BOUNDS

    def _not(self, term: Term, region: Region, use: Use) -> Recursion[Walked]:
        inner, holds, fails = yield self.visit(term.args[0], region, Use.TRUTH)
        term = listed((term.items[0], inner))
        if holds and fails:
            term = self.logic.negation(term, use is Use.TRUTH)
            return Walked(term, fails, holds)
        return self._decide(Walked(term, fails, holds), use)

    def _junction(self, term: Term, region: Region, use: Use) -> Recursion[Walked]:
        kind, truth = str(term.head), use is Use.TRUTH
        reached: list[tuple[Term, Region]] = []
        settled: Region = []
        waiting = list(reversed(term.args))
        while waiting:
            part = waiting.pop()
            if self.meanings.operator(part) == kind and part.args:
                self.log.save(Rewrite.BOOLEAN_IDENTITY, 1)
                waiting += reversed(part.args)
                continue
            part_use = Use.TRUTH if truth or (kind == "and" and waiting) else Use.BOTH
            part, holds, fails = yield self.visit(part, region, part_use)
            reached.append((part, region))
            region, done = (holds, fails) if kind == "and" else (fails, holds)
            settled = self.space.limited(settled + done)
            if not region:
                self.log.save(
                    Rewrite.BOOLEAN_IDENTITY, sum(unreached.size for unreached in waiting)
                )
                break
        term = self.logic.junction(kind, reached, truth)
        holds, fails = (region, settled) if kind == "and" else (settled, region)
        return self._decide(Walked(term, holds, fails), use)

    def _if(self, term: Term, region: Region, use: Use) -> Recursion[Walked]:
        test, holds, fails = yield self.visit(term.args[0], region, Use.TRUTH)
        branches = [*term.args[1:], NIL]
        if not (holds and fails) and not self.meanings.effects(test):
            live = branches[0 if holds else 1]
            whole = term.size - term.args[0].size + test.size
            self.log.save(Rewrite.DEAD_BRANCH, whole - live.size)
            walked: Walked = yield self.visit(live, holds or fails, use)
            return walked
        then = yield self.visit(branches[0], holds, use)
        otherwise = yield self.visit(branches[1], fails, use)
        term = listed((term.items[0], test, then.term, otherwise.term)[: len(term.items)])
        term = self.logic.conditional(term, holds, fails, use is Use.TRUTH)
        if use is Use.VALUE:
            return Walked(term, [], [])
        holds = self.space.limited(then.holds + otherwise.holds)
        return self._decide(
            Walked(term, holds, self.space.limited(then.fails + otherwise.fails)), use
        )

    def _when(self, term: Term, region: Region) -> Recursion[Term]:
        test, holds, fails = yield self.visit(term.args[0], region, Use.TRUTH)
        runs, skips = (holds, fails) if term.head == "when" else (fails, holds)
        body = yield self._each(term.args[1:], runs)
        term = listed((term.items[0], test, *body))
        if (
            not (runs and skips)
            and not self.meanings.effects(test)
            and self.meanings.means("progn")
        ):
            return self.log.replace(Rewrite.DEAD_BRANCH, term, _in_turn(body if runs else []))
        other = "unless" if term.head == "when" else "when"
        if self.meanings.operator(test) == "not" and self.meanings.means(other):
            return self.log.replace(Rewrite.FLIPPED_BRANCHES, term, apply(other, *test.args, *body))
        return term

    def _cond(self, term: Term, region: Region) -> Recursion[Term]:
        clauses: list[Term] = []
        for clause in term.args:
            if not region:
                self.log.save(Rewrite.DEAD_BRANCH, clause.size)
                continue
            use = Use.TRUTH if clause.args else Use.BOTH
            test, holds, region = yield self.visit(clause.items[0], region, use)
            if test is NIL:
                self.log.save(Rewrite.DEAD_BRANCH, clause.size - clause.items[0].size + 1)
            else:
                clauses.append(listed((test, *(yield self._each(clause.args, holds)))))
        if not clauses:
            return NIL
        term, last = listed((term.items[0], *clauses)), clauses[-1]
        if last.items[0] is TRUE and all(len(clause.args) == 1 for clause in clauses):
            if len(clauses) == 1:
                return self.log.replace(Rewrite.SHORTER_FORM, term, last.args[0])
            if len(clauses) == 2 and self.meanings.means("if"):
                shorter = apply("if", *clauses[0].items, last.args[0])
                return self.log.replace(Rewrite.SHORTER_FORM, term, shorter)
        return term

    def _binder(self, term: Term, region: Region) -> Recursion[Term]:
        start = 3 if term.head == "defun" else 2
        heading, body = list(term.items[:start]), term.items[start:]
        signed, self.signed = self.signed, self.meanings.sees_signed_zeros
        if term.head in ("lambda", "defun"):
            region = [EVERYWHERE]  # it may be called in any other state
        elif term.head in SETTERS:
            region = self.space.after_writing(region)
        else:
            region, pairs = self.space.within_binding(region), []
            for pair in heading[1].items:
                if pair.args:
                    pair = listed((pair.items[0], *(yield self._each(pair.args, region))))
                    region = self.context.after(pair.args[0], region)
                pairs.append(pair)
            heading[1], self.signed = listed(pairs), signed
        term = listed((*heading, *(yield self._each(body, region))))
        self.signed = signed
        return self._without_unused(term) if term.head in ("let", "let*") else term

    def _without_unused(self, let: Term) -> Term:
        meanings, pairs = self.meanings, let.args[0].items
        used, unused, needed = self._mentions(let.args[1:]), set(), set()
        for pair in reversed(pairs):
            variable = bound_by(pair)
            is_read = used & self._bits.get(variable, -1) or not meanings.is_lexical(variable)
            if is_read or not all(map(meanings.is_idle, pair.args)):
                needed.add(pair)
                used |= self._mentions(pair.args) if let.head == "let*" else 0
            else:
                unused.add(pair)
        if unused <= needed:
            return let
        shorter = meanings.without_bindings(let, unused - needed)
        return self.log.replace(Rewrite.UNUSED_BINDING, let, shorter)

    def _mentions(self, terms: Sequence[Term]) -> int:
        """A bit for each bound variable that is named within the terms."""
        known = self._mentioned
        for part in subterms(*terms, skip=known.__contains__):
            known[part] = reduce(or_, map(known.__getitem__, part.items), self._bits.get(part, 0))
        return reduce(or_, map(known.__getitem__, terms), 0)


def _in_turn(terms: Sequence[Term]) -> Term:
    return apply("progn", *terms) if terms[1:] else terms[0] if terms else NIL
