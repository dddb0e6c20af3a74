"""Graphviz DOT: the controller as a decision tree, just as it is written."""

from collections.abc import Iterator
from itertools import count

from sexp_rgp.agent.program import Program
from sexp_rgp.operators import Family, names_in
from sexp_rgp.syntax.forms import Cons, Form, T, call, operator_of
from sexp_rgp.syntax.printer import brief, pretty

LABEL_WIDTH, MOST_LABEL_LINES = 44, 24

_CHOICES = names_in(Family.CHOICE)
_BRANCHING = _CHOICES | {"if", "when", "unless", "cond"}
_STYLES = {
    "test": 'shape=box, style=filled, fillcolor="#e8f0fe"',
    "choice": 'shape=box, style="filled,rounded,dashed", fillcolor="#fff3cd"',
    "action": 'shape=box, style="filled,rounded", fillcolor="#e6f4ea"',
    "definition": "shape=note",
}


def to_dot(program: Program) -> str:
    lines = [
        "digraph controller {",
        f"  graph [label={_quoted([program.source.name[-200:]])}, labelloc=t, ordering=out];",
        '  node [fontname="Courier", fontsize=11];',
        '  edge [fontname="Helvetica", fontsize=10];',
        *_tree(program.controller),
        *(
            f"  d{index} [label={_label(form)}, {_STYLES['definition']}];"
            for index, form in enumerate(program.definitions)
        ),
        "}",
    ]
    return "\n".join(lines) + "\n"


def _tree(controller: Form) -> Iterator[str]:
    numbers = count(1)
    waiting = [(0, controller)]
    while waiting:
        number, form = waiting.pop()
        shown, style, branches = _node(form)
        yield f"  n{number} [label={_label(shown)}, {_STYLES[style]}];"
        children = [(next(numbers), branch) for _, branch in branches]
        for (child, _), (edge, _) in zip(children, branches, strict=True):
            yield f'  n{number} -> n{child} [label=" {edge}"];'
        waiting.extend(reversed(children))


def _node(form: Form) -> tuple[Form, str, list[tuple[str, Form]]]:
    """What to show in the form's box, the box's style, and the edges that leave it."""
    while (clause := _first_clause(form)) and clause.car is T:
        form = _body(list(clause.cdr))
    operator = operator_of(form)
    parts = list(form)[1:] if operator in _BRANCHING - {"cond"} else []
    if operator == "if" and len(parts) in (2, 3):
        return parts[0], "test", list(zip(("yes", "no"), parts[1:], strict=False))
    if operator in ("when", "unless") and parts[1:]:
        return parts[0], "test", [("yes" if operator == "when" else "no", _body(parts[1:]))]
    if clause:
        test, *body = clause
        rest = [("no", Cons(form.car, form.cdr.cdr))] if form.cdr.cdr else []
        return test, "test", [("yes", _body(body)), *rest]
    if operator in _CHOICES and any(operator_of(part) in _BRANCHING for part in parts):
        return form.car, "choice", [(str(index), part) for index, part in enumerate(parts)]
    is_choice = operator == "pickmove" or (operator in _CHOICES and len(parts) > 1)
    return form, "choice" if is_choice else "action", []


def _first_clause(form: Form) -> Cons | None:
    """That of a `cond`, if it has both a test and a body."""
    clause = form.cdr.car if operator_of(form) == "cond" and type(form.cdr) is Cons else None
    return clause if type(clause) is Cons and type(clause.cdr) is Cons else None


def _body(forms: list[Form]) -> Form:
    return call("progn", *forms) if forms[1:] else forms[0]


def _label(form: Form) -> str:
    text = pretty(form, LABEL_WIDTH) if type(form) is Cons else brief(form, 4 * LABEL_WIDTH)
    lines = text.split("\n")
    if len(lines) > MOST_LABEL_LINES:
        lines[MOST_LABEL_LINES - 1 :] = ["..."]
    return _quoted([line if len(line) < 200 else line[:200] + "..." for line in lines])


def _quoted(lines: list[str]) -> str:
    """A DOT string that shows these lines as they are, flush left if there are several."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    shown = ["".join(c if c.isprintable() else "?" for c in line) for line in lines]
    ending = "\\l" if lines[1:] else ""
    return '"' + "".join(line.translate(escapes) + ending for line in shown) + '"'
