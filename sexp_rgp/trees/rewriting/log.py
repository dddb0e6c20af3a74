"""The names of the rules, and the record of each use of one."""

from enum import StrEnum
from typing import NamedTuple

from sexp_rgp.trees.terms import Term


class Rewrite(StrEnum):
    CONSTANT_FOLDING = "constant folding"
    EXACT_ARITHMETIC = "exact arithmetic"
    IDLE_ARITHMETIC = "idle arithmetic"
    SHIFTED_THRESHOLD = "shifted threshold"
    BOOLEAN_IDENTITY = "Boolean identity"
    DOUBLE_NEGATION = "double negation"
    NEGATED_COMPARISON = "negated comparison"
    DE_MORGAN = "De Morgan"
    EMPTY_REGION = "empty region"
    DECIDED_BY_BOUNDS = "decided by bounds"
    DECIDED_BY_CONTEXT = "decided by context"
    REDUNDANT_CONJUNCT = "redundant conjunct"
    REDUNDANT_DISJUNCT = "redundant disjunct"
    SIMPLER_TEST = "simpler test"
    DEAD_BRANCH = "dead branch"
    FLIPPED_BRANCHES = "flipped branches"
    EQUAL_BRANCHES = "equal branches"
    SHARED_BRANCH = "shared branch"
    COVERED_BRANCH = "covered branch"
    REPEATED_OPTIONS = "repeated options"
    ONE_WAY_CHOICE = "one-way choice"
    NAMED_CHOICE = "named choice"
    SHORTER_FORM = "shorter form"
    UNUSED_BINDING = "unused binding"
    COLLECTED_TERMS = "collected terms"
    LINEAR_TEST = "linear test"
    INLINED_CALL = "inlined call"
    MINIMAL_TREE = "minimal tree"


class Step(NamedTuple):
    """One use of a rule, with the size of the whole program before and after."""

    rule: str
    before: int
    after: int


class RewriteLog:
    def __init__(self, size: int) -> None:
        self.size = size
        self.steps: list[Step] = []

    def save(self, rule: Rewrite, nodes: int) -> None:
        if nodes:
            self.steps.append(Step(rule.value, self.size, self.size - nodes))
            self.size -= nodes

    def replace(self, rule: Rewrite, old: Term, new: Term) -> Term:
        """`new` if it is smaller, else `old`. Since every rule shrinks, rewriting ends."""
        if new.size >= old.size:
            return old
        self.save(rule, old.size - new.size)
        return new
