"""Graphviz DOT: the controller as a decision tree, in the notation of the infix export."""

from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from sexp_rgp.agent.program import Program
from sexp_rgp.ir.interface import Interface
from sexp_rgp.operators import Family, names_in
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, T, call, operator_of
from sexp_rgp.syntax.printer import brief, pretty
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.wording import printable
from sexp_rgp.trees.export.equations import Layout
from sexp_rgp.trees.export.formulas import BRANCHES, Formula, Shape, formula_of
from sexp_rgp.trees.export.notation import Infix
from sexp_rgp.trees.export.writing import MARK

LABEL_WIDTH, MOST_LABEL_LINES = 44, 24

_CHOICES = names_in(Family.CHOICE)
_BRANCHING = _CHOICES | {"if", "when", "unless", "cond"}
_STYLES = {
    "test": 'shape=box, style=filled, fillcolor="#e8f0fe"',
    "choice": 'shape=box, style="filled,rounded,dashed", fillcolor="#fff3cd"',
    "action": 'shape=box, style="filled,rounded", fillcolor="#e6f4ea"',
    "definition": "shape=note",
}


def to_dot(program: Program, world: Interface | None) -> str:
    """A program that needs the interpreter has no formulas, and is drawn in its own Lisp."""
    try:
        with deep_recursion():
            boxes = list(_formula_boxes(formula_of(program, world), world))
    except RgpError:
        boxes = list(_lisp_boxes(program))
    lines = [
        f"digraph controller {{  // {MARK}",
        f"  graph [label={_quoted([_title(program)])}, labelloc=t, ordering=out];",
        '  node [fontname="Courier", fontsize=11];',
        '  edge [fontname="Helvetica", fontsize=10];',
        *boxes,
        "}",
    ]
    return "\n".join(lines) + "\n"


def _title(program: Program) -> str:
    """A run's champion goes by its folder's name."""
    path = Path(program.source.name)
    return (program.folder.name if path.name == "best.sexp" else path.stem.strip("<>"))[-200:]


def _box(name: str, label: str, style: str) -> str:
    return f"  {name} [label={label}, {_STYLES[style]}];"


def _edge(parent: int, child: int, label: str) -> str:
    return f'  n{parent} -> n{child} [label=" {label}"];'


def _formula_boxes(action: Formula, world: Interface | None) -> Iterator[str]:
    """A decision that several paths lead to is drawn once."""
    shown, numbers = [action], {action: 0}
    for number, formula in enumerate(shown):
        for place, part in enumerate(formula.args[1:] if _is_decision(formula) else ()):
            if part not in numbers or not _is_decision(part):
                numbers[part] = len(shown)
                shown.append(part)
            is_test = formula.shape is Shape.CASES
            yield _edge(number, numbers[part], ("yes", "no")[place] if is_test else str(place + 1))
    roots = [part for formula in dict.fromkeys(shown) for part in _said(formula)]
    layout = Layout(roots, Infix(), world)
    terms = {term.left: layout.notation.lines(term) for term in layout.equations()}
    names = [f"{control.name} = " for control in world.controls] if world else []
    for number, formula in enumerate(shown):
        prefixes = names if formula.shape is Shape.CONTROLS else [""]
        lines = []
        for prefix, part in zip(prefixes, _said(formula), strict=True):
            said = layout.use(part)
            first, *rest = terms.pop(said.text, None) or layout.wrapped(said, LABEL_WIDTH)
            lines += [prefix + first, *(" " * len(prefix) + line for line in rest)]
        is_choice = formula.shape is Shape.CHOICE or formula.text == "choice"
        style = "test" if formula.shape is Shape.CASES else "choice" if is_choice else "action"
        yield _box(f"n{number}", _quoted(lines), style)
    if terms:
        yield _box("terms", _quoted(list(chain(*terms.values()))), "definition")


def _is_decision(formula: Formula) -> bool:
    """A choice among bare actions fits in one box."""
    options = formula.args[1:]
    is_deep = any(option.shape in (*BRANCHES, Shape.CONTROLS) for option in options)
    return formula.shape is Shape.CASES or (formula.shape is Shape.CHOICE and is_deep)


def _said(formula: Formula) -> Sequence[Formula]:
    """What its box holds."""
    if _is_decision(formula):
        return formula.args[:1]
    return formula.args if formula.shape is Shape.CONTROLS else [formula]


def _lisp_boxes(program: Program) -> Iterator[str]:
    numbers = count(1)
    waiting = [(0, program.controller)]
    while waiting:
        number, form = waiting.pop()
        shown, style, branches = _node(form)
        yield _box(f"n{number}", _label(shown), style)
        children = [(next(numbers), branch) for _, branch in branches]
        for (child, _), (edge, _) in zip(children, branches, strict=True):
            yield _edge(number, child, edge)
        waiting.extend(reversed(children))
    for index, form in enumerate(program.definitions):
        yield _box(f"d{index}", _label(form), "definition")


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
    ending = "\\l" if lines[1:] else ""
    text = [printable(line).translate(escapes) + ending for line in lines]
    # Graphviz reads no string of over 16 KB, but joins them.
    return " + ".join(f'"{"".join(text[at : at + 20])}"' for at in range(0, len(text), 20))
