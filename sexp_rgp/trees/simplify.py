"""Simplifying a program or a form: rewrite, rebuild if asked, and check before returning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sexp_rgp.agent.program import Program, parse_program
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import pretty
from sexp_rgp.syntax.reader import collector_paused, tokens
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.trees.equivalence import Comparison, compare_terms
from sexp_rgp.trees.meanings import LEARNS, Meanings
from sexp_rgp.trees.minimal import DEFAULT_BUDGET
from sexp_rgp.trees.rewriting.ledger import Ledger, Rule, Step
from sexp_rgp.trees.rewriting.passes import rewrite_program
from sexp_rgp.trees.terms import Term, from_form, to_form
from sexp_rgp.worlds.world import World

# The checker's work: so much for any tree, and so much more for each node.
CHECK_WORK, CHECK_WORK_PER_NODE = 100_000, 60


@dataclass(frozen=True)
class SimplifiedForm:
    """Sizes count the controller, and in a program its definitions too."""

    form: Form
    before: int
    after: int
    steps: tuple[Step, ...]
    check: Comparison  # of the rules' result with the original
    merged: bool = False  # rebuilt with other qstates, so that it may learn differently
    proven_least: bool | None = None  # None unless `minimal` was asked for
    notes: tuple[str, ...] = ()  # sentences that a user must be shown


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
            "merged": self.merged,
            "proven_least": self.proven_least,
            "notes": self.notes,
        }


def simplify(
    program: Program, world: World | None, *, minimal: bool = False, budget: int = DEFAULT_BUDGET
) -> Simplified:
    """A program that is no larger and has the same lifetime under the same seed.

    With `minimal`, the smallest found that has the same options wherever it can get to.
    """
    with collector_paused():
        old = [from_form(form) for form in (*program.definitions, program.controller)]
        result, new = _simplify(old, world, program if minimal else None, budget, True)
        spans = [*(span for _, span in program.located_definitions), program.span]
        kept: list[Term | None] = [*[None] * (len(old) - len(new)), *new]
        edits = [(span, b) for span, a, b in zip(spans, old, kept, strict=True) if a is not b]
        return Simplified(**vars(result), program=_edited(program, edits) if edits else program)


def simplify_form(
    form: Form,
    world: World | None = None,
    definitions: Iterable[Form] = (),
    *,
    minimal: bool = False,
    budget: int = DEFAULT_BUDGET,
) -> SimplifiedForm:
    """The same for any one form. `definitions` say what its names mean, and are not changed."""
    definitions = list(definitions)
    program = Program.of(form, definitions) if minimal else None
    with collector_paused():
        terms = [from_form(each) for each in (*definitions, form)]
        return _simplify(terms, world, program, budget, False)[0]


def _simplify(
    old: Sequence[Term],
    world: World | None,
    to_rebuild: Program | None,
    budget: int,
    with_definitions: bool,
) -> tuple[SimplifiedForm, Sequence[Term]]:
    """The result, and its terms: the definitions that are still needed, and the controller."""

    def size(terms: Sequence[Term]) -> int:
        return sum(term.size for term in (terms if with_definitions else terms[-1:]))

    ledger = Ledger(size(old))
    definitions, controller = rewrite_program(
        old[:-1], old[-1], world, ledger, with_definitions=with_definitions
    )
    new: Sequence[Term] = [*definitions, controller]
    check, notes = _check(old, new, world), []
    if not check.same:
        where = check.differences[0].where()
        notes.append(f"Not simplified: the checker found that the result would differ ({where}).")
        new, ledger = old, Ledger(size(old))
    merged, proven_least = False, None
    if to_rebuild is not None:
        from sexp_rgp.trees.minimal.rebuilding import rebuild

        smallest = rebuild(to_rebuild, new, world, budget, with_definitions)
        if size(smallest.terms) < size(new):
            ledger.save(Rule.MINIMAL_TREE, size(new) - size(smallest.terms))
            merged = bool(Meanings(world, new[:-1], new[-1]).program_effects & LEARNS)
            new = smallest.terms
            notes.append(smallest.scope)
            notes.append(_MERGED if merged else _NOT_MERGED)
        proven_least = smallest.least is not None and size(new) <= smallest.least
        notes += [*smallest.remarks, _LEAST if proven_least else _NOT_LEAST]
    result = SimplifiedForm(to_form(new[-1]), size(old), size(new), tuple(ledger.steps), check)
    return replace(result, merged=merged, proven_least=proven_least, notes=tuple(notes)), new


_MERGED = "Its qstates may be merged or split, so it may learn differently from the original."
_NOT_MERGED = "Its qstates may be merged, but it has no multi-way choice to learn differently."
_LEAST = (
    "Its size is proven least: no tree of `if`s, each with one comparison of a variable with a"
    " constant, `between`, `in-region` or other test of the original's, is smaller."
)
_NOT_LEAST = "Its size is not proven least."


def _check(old: Sequence[Term], new: Sequence[Term], world: World | None) -> Comparison:
    """Compare each form with what it became. The verdict is that of the weakest."""
    comparisons = []
    changed = [(a, b) for a, b in zip(old[:-1], new[:-1], strict=True) if a is not b]
    groups = [(Meanings(world, old, *old[:-1]), changed)] if changed else []
    if old[-1] is not new[-1]:
        groups.append((Meanings(world, new[:-1], old[-1], new[-1]), [(old[-1], new[-1])]))
    for meanings, pairs in groups:
        for a, b in pairs:
            work = CHECK_WORK // len(pairs) + CHECK_WORK_PER_NODE * a.size
            comparisons.append(compare_terms(a, b, meanings, work))
    order = ("different", "sampled", "proven")
    return min(comparisons, key=lambda c: order.index(c.verdict), default=Comparison("proven"))


def _edited(program: Program, edits: Sequence[tuple[Span, Term | None]]) -> Program:
    """The program with these forms replaced or removed. Comments from within go above them."""
    text, pieces, done = program.source.text, [], 0
    for span, term in edits:
        inner = text[span.start : span.end]
        pieces.append(text[done : span.start])
        if ";" in inner or "#|" in inner:
            found = tokens(Source(program.source.name, inner))
            pieces += [f"{token.form}\n" for token in found if token.type.endswith("COMMENT")]
        done = span.end
        if term is None:
            done += len(text[done:]) - len(text[done:].lstrip())
        else:
            pieces.append(pretty(to_form(term)))
    return parse_program(Source(program.source.name, "".join(pieces) + text[done:]), program.folder)
