"""A program as the expansion pass left it, with each choice shown by its index."""

from collections import Counter, defaultdict

from sexp_rgp.agent.back_coding import UNEXPANDED
from sexp_rgp.agent.choices import Choice
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.syntax.forms import Cons, Form, call, operator_of
from sexp_rgp.syntax.recursion import deep_recursion


def indexed_forms(phenotype: Phenotype) -> list[Form]:
    """The definitions, then the controller. Standard macros, such as `cond`, stay as written."""
    choices: dict[int, list[Choice]] = defaultdict(list)
    for choice in phenotype.learner.by_qstate:
        choices[id(choice.form)].append(choice)
    met: Counter[int] = Counter()  # since a macro may place one form twice

    def indexed(form: Form) -> Form:
        if type(form) is not Cons or operator_of(form) in UNEXPANDED:
            return form
        turn = met[id(form)]
        met[id(form)] += 1
        uses = phenotype.expansions.get(id(form), [])
        if turn < len(uses) and form.car not in phenotype.interpreter.builtins:
            return indexed(uses[turn][1])
        for choice in choices.get(id(form), [])[turn : turn + 1]:
            return call("indexed-choice", choice.index, *[indexed(part) for part in form.cdr])
        return each_indexed(form)

    def each_indexed(cell: Form) -> Form:
        return Cons(indexed(cell.car), each_indexed(cell.cdr)) if type(cell) is Cons else cell

    program = phenotype.program
    with deep_recursion():
        return [indexed(form) for form in (*program.definitions, program.controller)]
