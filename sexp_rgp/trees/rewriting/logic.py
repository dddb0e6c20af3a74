"""Rules for `not`, `and`, `or`, `if` and choices, applied once their parts are simplified.

Where only a term's truth matters, `truth` is set. Elsewhere its value must be kept: in Lisp
`(not (not v))` is t or nil, and v may be anything.
"""

from collections.abc import Iterator, Sequence

from sexp_rgp.trees.boxes import Region
from sexp_rgp.trees.meanings import DRAWS, ENTRIES, LEARNS, ORDERS, OWNS, WRITES, Meanings
from sexp_rgp.trees.rewriting.context import Context
from sexp_rgp.trees.rewriting.log import Rewrite, RewriteLog
from sexp_rgp.trees.terms import NIL, TRUE, Term, apply

DUAL = {"and": "or", "or": "and"}
# How many later parts of an `and`, or nested `if`s, are looked at for one rewrite.
LOOK_AHEAD = 6


class Logic:
    def __init__(self, context: Context, log: RewriteLog, merge_freely: bool) -> None:
        self.context, self.meanings, self.log = context, context.meanings, log
        self._keeps_qstates = not merge_freely and self.meanings.program_effects & LEARNS
        self._may_write = all(map(self.meanings.means, ("and", "or", "not", "if", "progn")))

    def can_stand_for_truth(self, term: Term, truth: bool) -> bool:
        return truth or self.meanings.is_boolean(term)

    def can_merge(self, term: Term) -> bool:
        """Whether two copies of the term may become one, with nothing left to notice."""
        learns = self._keeps_qstates and self.meanings.effects(term) & OWNS
        return not (learns or self.meanings.may_remember(term))

    def negation(self, term: Term, truth: bool) -> Term:
        """Simplify `(not ...)`."""
        inner = term.args[0]
        if not self._may_write:
            return term
        opposite = self.opposite(inner)
        if not self.can_stand_for_truth(opposite, truth):
            return term
        rules = {"not": Rewrite.DOUBLE_NEGATION, "and": Rewrite.DE_MORGAN, "or": Rewrite.DE_MORGAN}
        return self.log.replace(
            rules.get(inner.head or "", Rewrite.NEGATED_COMPARISON), term, opposite
        )

    def opposite(self, test: Term) -> Term:
        """The shortest test with the other truth."""
        kind = self.meanings.operator(test)
        if kind in DUAL and self._cost_of_negating(test) < 1:
            return apply(DUAL[kind], *map(self._negated, test.args))
        return self._negated(test)

    def _cost_of_negating(self, test: Term) -> int:
        parts = test.args if self.meanings.operator(test) in DUAL else (test,)
        costs = (-1 if self.meanings.operator(p) == "not" else not self._turns(p) for p in parts)
        return min(1, sum(costs))

    def _negated(self, test: Term) -> Term:
        if self.meanings.operator(test) == "not":
            return test.args[0]
        if self._turns(test):
            return apply(ENTRIES[test.head].negation, *test.args)
        return apply("not", test)

    def _turns(self, test: Term) -> bool:
        """Whether another comparison is this one's opposite. A computed NaN would fail both."""
        meanings = self.meanings
        return (
            meanings.operator(test) in ORDERS
            and bool(negation := ENTRIES[test.head].negation)
            and len(test.args) == 2
            and all(part.is_number or meanings.variable(part) for part in test.args)
            and meanings.means(negation)
        )

    def junction(self, kind: str, reached: Sequence[tuple[Term, Region]], truth: bool) -> Term:
        """Simplify `and` or `or`, given each part with the region in which it is reached."""
        parts = self._needed_parts(kind, reached, truth)
        if len(parts) < 2:
            self.log.save(Rewrite.BOOLEAN_IDENTITY, len(parts))
            return parts[0] if parts else TRUE if kind == "and" else NIL
        term = apply(kind, *parts)
        if (
            self._may_write
            and self._cost_of_negating(term) < -1
            and self.can_stand_for_truth(term, truth)
        ):
            return self.log.replace(Rewrite.DE_MORGAN, term, apply("not", self.opposite(term)))
        return term

    def _needed_parts(
        self, kind: str, reached: Sequence[tuple[Term, Region]], truth: bool
    ) -> list[Term]:
        later: list[Term] = []
        movable = True  # the later parts may be evaluated where they were not
        for position in reversed(range(len(reached))):
            part, region = reached[position]
            pure = not self.meanings.effects(part)
            if part is (TRUE if kind == "and" else NIL):
                gives_value = kind == "and" and not later
                previous = reached[position - 1][0] if position else TRUE
                if not gives_value or self.can_stand_for_truth(previous, truth):
                    self.log.save(Rewrite.BOOLEAN_IDENTITY, 1)
                    continue
            elif pure and later and movable and self._is_implied(kind, part, region, later, truth):
                rule = Rewrite.REDUNDANT_CONJUNCT if kind == "and" else Rewrite.REDUNDANT_DISJUNCT
                self.log.save(rule, part.size)
                continue
            later.append(part)
            movable &= pure
        return later[::-1]

    def _is_implied(
        self, kind: str, part: Term, region: Region, later: list[Term], truth: bool
    ) -> bool:
        """Whether the later parts settle the matter wherever this one would have."""
        goes_on = int(kind == "or")
        rest = later[: -LOOK_AHEAD - 1 : -1]
        if goes_on and not all(self.can_stand_for_truth(term, truth) for term in (part, *rest)):
            return False
        region = self.context.split(part, region)[1 - goes_on]
        for other in rest:
            region = self.context.split(other, region)[goes_on]
        return not region

    def conditional(self, term: Term, holds: Region, fails: Region, truth: bool) -> Term:
        """Simplify an `if` whose test may go either way."""
        if len(term.args) == 3 and self._may_write:
            for rule, shorter in self._equal_conditionals(term, holds, fails, truth):
                if shorter.size < term.size:
                    return self.log.replace(rule, term, shorter)
        return term

    def _equal_conditionals(
        self, term: Term, holds: Region, fails: Region, truth: bool
    ) -> Iterator[tuple[Rewrite, Term]]:
        test, then, otherwise = term.args
        effects = self.meanings.effects(test)
        if then is otherwise and self.can_merge(then):
            if not effects:
                yield Rewrite.EQUAL_BRANCHES, then
            elif effects & WRITES:  # else it holds a choice, and a genome has no `progn`
                yield Rewrite.EQUAL_BRANCHES, apply("progn", test, then)
        if otherwise is NIL:
            yield Rewrite.BOOLEAN_IDENTITY, apply("and", test, then)
        if then is TRUE and self.can_stand_for_truth(test, truth):
            yield Rewrite.BOOLEAN_IDENTITY, apply("or", test, otherwise)
        if then is test and not effects:
            yield Rewrite.BOOLEAN_IDENTITY, apply("or", test, otherwise)
        if then is NIL and otherwise is TRUE:
            yield Rewrite.BOOLEAN_IDENTITY, apply("not", test)
        if then is NIL:
            yield Rewrite.BOOLEAN_IDENTITY, apply("and", self.opposite(test), otherwise)
        for shared, nested, region in ((then, otherwise, holds), (otherwise, then, fails)):
            if self._is_if(nested) and self.can_merge(shared):
                if not effects and self._leads_to(nested, region, shared):
                    yield Rewrite.COVERED_BRANCH, nested
                if shared in nested.args[1:]:
                    yield Rewrite.SHARED_BRANCH, self._joined(test, shared is then, shared, nested)
        if self._cost_of_negating(test) < 0:
            yield Rewrite.FLIPPED_BRANCHES, apply("if", self.opposite(test), otherwise, then)

    def _is_if(self, term: Term) -> bool:
        return self.meanings.operator(term) == "if" and len(term.args) == 3

    def _leads_to(self, term: Term, region: Region, branch: Term) -> bool:
        """Whether, throughout the region, the term's first few tests all lead to the branch."""
        for _ in range(LOOK_AHEAD):
            if (
                term.size <= branch.size
                or not self._is_if(term)
                or self.meanings.effects(term.args[0])
            ):
                break
            holds, fails = self.context.split(term.args[0], region)
            if holds and fails:
                break
            term = term.args[1 if holds else 2]
        return term is branch

    def _joined(self, test: Term, shared_first: bool, shared: Term, nested: Term) -> Term:
        """One `if` for two that have a branch in common."""
        inner, then, otherwise = nested.args
        other = otherwise if then is shared else then
        if (then is shared) != shared_first:
            if self._cost_of_negating(test) < self._cost_of_negating(inner):
                test, shared_first = self.opposite(test), not shared_first
            else:
                inner = self.opposite(inner)
        if shared_first:
            return apply("if", apply("or", test, inner), shared, other)
        return apply("if", apply("and", test, inner), other, shared)


def simplify_choice(term: Term, meanings: Meanings, log: RewriteLog) -> Term:
    """Each rule keeps every random draw and every qstate that a lifetime can feel."""
    options, world = term.args, meanings.world
    # Even a choice among equal options draws numbers, which moves every later draw, and it makes
    # an optional episode happen.
    optional = world is not None and world.settings.multiple_episodes == "optional"
    if len(options) > 1 and not (optional or meanings.program_effects & DRAWS):
        return log.replace(Rewrite.REPEATED_OPTIONS, term, _one_way(options[0], meanings))
    if len(options) == 1 and not meanings.program_effects & LEARNS:
        return log.replace(Rewrite.ONE_WAY_CHOICE, term, _one_way(options[0], meanings))
    return log.replace(Rewrite.NAMED_CHOICE, term, _named(options, meanings) or term)


def _one_way(option: Term, meanings: Meanings) -> Term:
    """The option alone; still monitored if that costs no more."""
    return _named((option,), meanings) or option


def _named(options: tuple[Term, ...], meanings: Meanings) -> Term | None:
    """The macro, such as `mvn` or `pickmove`, that expands to a choice of just these options."""
    actions = list(map(meanings.action_index, options))
    names = {name: [action] for name, action in meanings.monitored.items()}
    names["pickmove"] = list(range(len(meanings.actions)))
    if not meanings.has_moves():
        return None
    found = [name for name in names if names[name] == actions and meanings.means(name)]
    return apply(found[0]) if found else None
