"""A phenotype written into its program: what it learned (back-coding), or its choices' indices."""

from collections import Counter, defaultdict
from itertools import count
from typing import NamedTuple

from sexp_rgp.agent.choices import Choice
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, from_items, operator_of, symbol
from sexp_rgp.syntax.recursion import deep_recursion

UNEXPANDED = ("quote", "quasiquote", "defmacro")


class _Replacement(NamedTuple):
    old: Cons
    new: Form


def back_code(phenotype: Phenotype) -> Program:
    """The program with each visited multi-way choice cut down to its best option."""
    coder = _BackCoder(phenotype)
    program = phenotype.program
    forms = (*program.definitions, program.controller)
    with deep_recursion():
        edits = [edit for form in forms for edit in coder.rewrite(form)[1]]
        return program.edited([(old.span, coder.readable(new)) for old, new in edits if old.span])


def indexed_forms(phenotype: Phenotype) -> list[Form]:
    """The definitions and the controller as expanded, with each choice shown by its index.

    Standard macros, such as `cond`, stay as written.
    """
    retracer = _Retracer(phenotype)

    def indexed(form: Form) -> Form:
        if type(form) is not Cons or operator_of(form) in UNEXPANDED:
            return form
        macro_use, choice = retracer.meet(form)
        if macro_use and form.car not in phenotype.interpreter.builtins:
            return indexed(macro_use[1])
        if choice:
            return call("indexed-choice", choice.index, *[indexed(part) for part in form.cdr])
        return each_indexed(form)

    def each_indexed(cell: Form) -> Form:
        return Cons(indexed(cell.car), each_indexed(cell.cdr)) if type(cell) is Cons else cell

    program = phenotype.program
    with deep_recursion():
        return [indexed(form) for form in (*program.definitions, program.controller)]


class _Retracer:
    """Retraces the expansion pass, in its order, since one form may have been expanded twice."""

    def __init__(self, phenotype: Phenotype) -> None:
        self.expansions = phenotype.expansions
        self.choices: dict[int, list[Choice]] = defaultdict(list)
        for choice in phenotype.learner.by_qstate:
            self.choices[id(choice.form)].append(choice)
        self.met: Counter[int] = Counter()

    def meet(self, form: Cons) -> tuple[tuple[Cons, Form] | None, Choice | None]:
        """What the form was this time: a macro's use with its expansion, a choice, or neither."""
        turn = self.met[id(form)]
        self.met[id(form)] += 1
        uses, choices = self.expansions.get(id(form), []), self.choices.get(id(form), [])
        macro_use = uses[turn] if turn < len(uses) else None
        return macro_use, choices[turn] if turn < len(choices) else None


class _BackCoder:
    def __init__(self, phenotype: Phenotype) -> None:
        self.phenotype, self.retracer = phenotype, _Retracer(phenotype)
        self.names: dict[Symbol, Symbol] = {}

    def rewrite(self, form: Form) -> tuple[Form, list[_Replacement]]:
        """The form back-coded, and the same change as edits to the smallest parts possible."""
        if type(form) is not Cons or operator_of(form) in UNEXPANDED:
            return form, []
        macro_use, choice = self.retracer.meet(form)
        if macro_use:
            return self._rewrite_macro_use(*macro_use)
        parts = [self.rewrite(part) for part in form]
        if choice and len(choice.options) > 1 and (best := choice.best_option) is not None:
            name = "choice" if operator_of(form) == "choice" else "choice-1"
            return _replaced(form, call(name, parts[1 + best][0]))
        edits = [edit for _, edits in parts for edit in edits]
        return (from_items(new for new, _ in parts) if edits else form), edits

    def _rewrite_macro_use(self, use: Cons, expansion: Form) -> tuple[Form, list[_Replacement]]:
        """The use stays if each edit falls on one of its arguments that it places just once."""
        new, edits = self.rewrite(expansion)
        if not edits:
            return use, []
        given, placed = _count_lists(use), _count_lists(expansion)
        if all(given[id(old)] == placed[id(old)] == 1 for old, _ in edits):
            return _substituted(use, {id(old): new for old, new in edits}), edits
        if operator_of(use) == "pickmove" and operator_of(new) == "choice":
            world = self.phenotype.world
            names = {world.actions[action]: name for name, action in world.monitored.items()}
            new = call(names[move]) if (move := operator_of(new.cdr.car)) in names else new
        return _replaced(use, new)

    def readable(self, form: Form) -> Form:
        """The form with a fresh ordinary name for each gensym, which would not read back."""
        if type(form) is Cons:
            return Cons(self.readable(form.car), self.readable(form.cdr))
        if type(form) is not Symbol or symbol(form.name) is form:
            return form
        if form not in self.names:
            text = self.phenotype.program.source.text.lower()
            names = (f"temporary-{len(self.names) + 1}-{attempt}" for attempt in count(1))
            self.names[form] = symbol(next(name for name in names if name not in text))
        return self.names[form]


def _replaced(old: Cons, new: Form) -> tuple[Form, list[_Replacement]]:
    return new, [_Replacement(old, new)]


def _count_lists(form: Form) -> Counter[int]:
    """How often each list stands within the form, by id."""
    counts: Counter[int] = Counter()
    waiting = [form]
    while waiting:
        if type(form := waiting.pop()) is Cons:
            counts[id(form)] += 1
            waiting.extend(form if counts[id(form)] <= 2 else ())
    return counts


def _substituted(form: Form, replacements: dict[int, Form]) -> Form:
    if type(form) is not Cons:
        return form
    if id(form) in replacements:
        return replacements[id(form)]
    return Cons(_substituted(form.car, replacements), _substituted(form.cdr, replacements))
