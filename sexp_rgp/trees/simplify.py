"""Simplifying a program or a form: rewrite, rebuild if asked, and check before returning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sexp_rgp.agent.program import Program
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.trees.equivalence import Equivalence, compare_terms
from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.minimal import DEFAULT_BUDGET
from sexp_rgp.trees.rewriting.editing import with_terms
from sexp_rgp.trees.rewriting.log import Rewrite, RewriteLog, Step
from sexp_rgp.trees.rewriting.passes import MAX_PASSES, rewrite_algebraically, rewrite_program
from sexp_rgp.trees.terms import Term, from_form, to_form
from sexp_rgp.worlds.world import World

# The checker's work: so much for any tree, and so much more for each node.
CHECK_WORK, CHECK_WORK_PER_NODE = 60_000, 18

_DIFFERS = "The rules were not applied: the checker found that their result would differ ({})."
_ROUNDING = (
    "It uses the algebra of real numbers, so the last bits of a number may differ, and with them a"
    " close test. Where the original fails, as by dividing by zero, it may give a value."
)
_NO_ALGEBRA = "Algebra found no more than the exact rules did, so not even the last bits differ."
_MERGED = "Its qstates may be merged or split, so it may learn differently from the original."
_NOT_MERGED = "Its qstates may be merged, but it has no multi-way choice that could notice."
_NO_SMALLER = "Rebuilding found nothing smaller than the rules did, so no qstates were merged."
_LEAST = "Its size is proven least: no tree of `if`s with one simple test each is smaller."
_NOT_LEAST = "Its size is not proven least."


@dataclass(frozen=True)
class SimplifiedForm:
    """Sizes count the controller, and in a program its definitions too."""

    form: Form
    before: int
    after: int
    steps: tuple[Step, ...]
    check: Equivalence  # with the original
    merged: bool = False  # rebuilt with other qstates, so that it may learn differently
    proven_least: bool | None = None  # None unless `minimal` was asked for
    notes: tuple[str, ...] = ()  # sentences that a user must be shown
    exact: bool = True  # False if algebra was used, so that the last bits may differ


@dataclass(frozen=True, kw_only=True)
class Simplified(SimplifiedForm):
    program: Program

    def summary(self) -> dict[str, object]:
        return {
            "program": self.program.text(),
            "before": self.before,
            "after": self.after,
            "steps": [step._asdict() for step in self.steps],
            "check": self.check.verdict,
            "samples": self.check.samples,
            "exact": self.exact,
            "merged": self.merged,
            "proven_least": self.proven_least,
            "notes": self.notes,
        }


def simplify(
    program: Program,
    world: World | None,
    *,
    minimal: bool = False,
    algebraic: bool = False,
    budget: int = DEFAULT_BUDGET,
) -> Simplified:
    """A program that is no larger and has the same lifetime under the same seed.

    With `minimal`, the smallest found that has the same options wherever it can get to.
    With `algebraic`, it is the same over the real numbers, and may round differently.
    """
    with collector_paused():
        written = program.unshared()
        old = [from_form(form) for form in (*written.definitions, written.controller)]
        job = _Job(old, world, with_definitions=True)
        if algebraic:
            job.use_algebra()
        if minimal:
            job.rebuild(program, budget)
        return Simplified(**vars(job.result()), program=with_terms(program, old, job.terms))


def simplify_form(
    form: Form,
    world: World | None = None,
    definitions: Iterable[Form] = (),
    *,
    minimal: bool = False,
    algebraic: bool = False,
    budget: int = DEFAULT_BUDGET,
) -> SimplifiedForm:
    """The same for any one form. `definitions` say what its names mean, and are not changed."""
    definitions = list(definitions)
    with collector_paused():
        job = _Job(
            [from_form(each) for each in (*definitions, form)], world, with_definitions=False
        )
        if algebraic:
            job.use_algebra()
        if minimal:
            job.rebuild(Program.of(form, definitions), budget)
        return job.result()


class _Job:
    """`terms` are the definitions and the controller, as far as they have been simplified."""

    def __init__(self, old: Sequence[Term], world: World | None, with_definitions: bool) -> None:
        self.world, self.with_definitions = world, with_definitions
        self.before = self._size(old)
        self.log = RewriteLog(self.before)
        self.terms, self.check = old, Equivalence("proven")
        self.merged, self.exact = False, True
        self.proven_least: bool | None = None
        self.notes: list[str] = []
        self._use_rules()

    def _use_rules(self) -> None:
        log = RewriteLog(self.log.size)
        stages = rewrite_program(self.terms, self.world, log, self.with_definitions)
        check = _weakest(_check(a, b, self.world) for a, b in pairwise(stages))
        self.check = _weakest([self.check, check])
        if check.same:
            self.terms, self.log.size = stages[-1], log.size
            self.log.steps += log.steps
        else:
            self.notes.append(_DIFFERS.format(check.differences[0].where()))

    def use_algebra(self) -> None:
        """Algebra and the exact rules in turn, since each makes work for the other."""
        from sexp_rgp.trees.checking.closeness import SAMPLES

        for _ in range(MAX_PASSES):
            if not self.check.same:
                break
            terms = rewrite_algebraically(self.terms, self.world, self.log, self.with_definitions)
            if list(terms) == list(self.terms):
                break
            self.terms, self.exact = terms, False
            self.check = _weakest([Equivalence("sampled", (), False, SAMPLES), self.check])
            self._use_rules()
        self.notes.append(_NO_ALGEBRA if self.exact else _ROUNDING)

    def _size(self, terms: Sequence[Term]) -> int:
        return sum(term.size for term in (terms if self.with_definitions else terms[-1:]))

    def rebuild(self, program: Program, budget: int) -> None:
        from sexp_rgp.trees.minimal.rebuilding import rebuild

        smallest = rebuild(program, self.terms, self.world, budget, self.with_definitions)
        saved = self.log.size - self._size(smallest.terms)
        if saved > 0:
            self.log.save(Rewrite.MINIMAL_TREE, saved)
            self.terms, self.merged = smallest.terms, smallest.learns
            self.check = _weakest([self.check, smallest.check])
            self.notes += [smallest.scope, _MERGED if self.merged else _NOT_MERGED]
        else:
            self.notes.append(_NO_SMALLER)
        self.proven_least = smallest.least is not None and self.log.size <= smallest.least
        self.notes += [*smallest.remarks, _LEAST if self.proven_least else _NOT_LEAST]

    def result(self) -> SimplifiedForm:
        return SimplifiedForm(
            form=to_form(self.terms[-1]),
            before=self.before,
            after=self._size(self.terms),
            steps=tuple(self.log.steps),
            check=self.check,
            merged=self.merged,
            proven_least=self.proven_least,
            notes=tuple(self.notes),
            exact=self.exact,
        )


def _check(old: Sequence[Term], new: Sequence[Term], world: World | None) -> Equivalence:
    """Compare each form with what it became."""
    comparisons = []
    changed = [(a, b) for a, b in zip(old[:-1], new[:-1], strict=True) if a is not b]
    groups = [(Meanings(world, old, *old[:-1]), changed)] if changed else []
    if old[-1] is not new[-1]:
        groups.append((Meanings(world, new[:-1], old[-1], new[-1]), [(old[-1], new[-1])]))
    for meanings, pairs in groups:
        for a, b in pairs:
            work = CHECK_WORK // len(pairs) + CHECK_WORK_PER_NODE * a.size
            comparisons.append(compare_terms(a, b, meanings, work, same_sums=True))
    return _weakest(comparisons)


def _weakest(comparisons: Iterable[Equivalence]) -> Equivalence:
    order = ("different", "sampled", "proven")
    return min(comparisons, key=lambda c: order.index(c.verdict), default=Equivalence("proven"))
