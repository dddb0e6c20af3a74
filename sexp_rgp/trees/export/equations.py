"""Formulas as equations that fit a page, each long or shared part under a name of its own."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.ir.interface import Interface, Variable
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.trees.export.formulas import (
    LEAVES,
    Formula,
    Shape,
    applied,
    formula_of,
    mapped,
    number,
)
from sexp_rgp.trees.export.notation import Equation, Infix, Latex, Phrase, phrase
from sexp_rgp.trees.export.writing import MARK

MOST_CASES, LINES_A_PAGE = 10, 30
_DEFINITIONS = (Shape.ALIAS, Shape.FUNCTION)
_COMPARISONS = op.names_in(op.Family.COMPARISON)
_TESTS = op.names_in(op.Family.COMPARISON, op.Family.LOGIC)
_RESERVED = {"t", "t0", "pi", "and", "or", "not", "if", "else", "true", "false", "option", "sign"}
_RESERVED |= {"ln", "atan2", *op.CODES}


def to_infix(program: Program, world: Interface | None) -> str:
    return as_mathematics(program, world, Infix())


def to_latex(program: Program, world: Interface | None) -> str:
    text = as_mathematics(program, world, Latex())
    if text.count("\n") > LINES_A_PAGE:
        text = f"{{\\allowdisplaybreaks\n{text}}}\n"
    return f"% A controller, for amsmath, {MARK}\n{text}"


def as_mathematics(program: Program, world: Interface | None, notation: Infix) -> str:
    with deep_recursion(), collector_paused():
        action = formula_of(program, world)
        if world and world.controls:
            results = [_control(action, *pair) for pair in enumerate(world.controls)]
        else:
            name = "action" if world or _letter_for(action) == "a" else "value"
            results = [Formula(Shape.ALIAS, args=(action,), name=name)]
        equations = Layout(results, notation, world).equations()
    return notation.document(equations[: len(results)], equations[len(results) :])


def _control(action: Formula, index: int, control: Variable) -> Formula:
    value = mapped(action, lambda leaf: leaf.args[index] if leaf.args else leaf)
    value.hint = value.hint or "u"
    if bounds := [number(bound) for bound in (control.low, control.high) if math.isfinite(bound)]:
        one_sided = "max" if math.isfinite(control.low) else "min"
        value = applied("clip" if bounds[1:] else one_sided, value, *bounds)
    return Formula(Shape.ALIAS, args=(value,), name=control.name)


class Layout:
    """Decides which parts of the `roots` are named terms, and what each is called."""

    def __init__(self, roots: Sequence[Formula], notation: Infix, world: Interface | None) -> None:
        self.notation, self.roots = notation, set(roots)
        self.order = list(dict.fromkeys(roots))  # breadth first, as one reads
        self.uses = Counter(roots)
        for formula in self.order:
            for part in filter(None, (*formula.args, formula.target, formula.start)):
                self.order += [] if part in self.uses else [part]
                self.uses[part] += 1
        past = [one for one in self.order if one.shape is Shape.AT]
        self.recurrences = {one.target: one for one in past if one.start}
        self.terms = {one.target for one in past if one.target and one.target.args}
        self.terms |= {one for one in self.order if one.name or (self.uses[one] > 1 and one.args)}
        self._widths: dict[Formula, int] = {}
        for formula in self.order:
            self._measure(formula)
        self.terms |= {root for root in roots if root.shape is Shape.CASES}
        self.names: dict[Formula, str] = {}
        self._choose_names([one.name for one in world.observations] if world else [])

    def _measure(self, formula: Formula, rows: int = 1) -> int:
        """About how wide it is where it is used. Parts that would not fit there become terms."""
        if formula not in self._widths:
            parts = () if formula.shape in _DEFINITIONS else formula.args
            widest = self._room_in(formula)
            for place, part in enumerate(parts):
                goes_on = formula.shape is part.shape is Shape.CASES and place == 2
                if goes_on and part not in self.terms and rows + 1 < MOST_CASES:
                    self._measure(part, rows + 1)
                elif part.args and (part.shape is Shape.CASES or self._measure(part) > widest):
                    self.terms.add(part)
            shown = dict.fromkeys(parts) if formula.text == "*" else parts  # repeats become a power
            widths = [len(p.name) or 3 if p in self.terms else self._measure(p) for p in shown]
            self._widths[formula] = len(formula.text) + sum(widths) + 3 * len(widths[1:])
        return self._widths[formula]

    def _room_in(self, formula: Formula) -> float:
        """For each of its parts. A sum is broken over lines, and a comparison has two sides."""
        if formula.shape is Shape.OPERATION and formula.text == "+":
            return self.notation.line_width
        return self.notation.part_width * (0.75 if formula.text in _COMPARISONS else 1)

    def _choose_names(self, observations: Sequence[str]) -> None:
        """The user's names come first. Namesakes are numbered."""
        taken, numbers = set(map(self.notation.name, _RESERVED)), Counter[str]()
        inputs = [one for one in self.order if one.shape is Shape.INPUT]
        unused = set(observations) - {one.text for one in inputs}
        taken |= {self.notation.name(_plain(name)) for name in unused}
        terms = [one for one in self.order if one in self.terms]
        terms.sort(key=lambda term: term not in self.recurrences)
        others = {one: _plain(one.hint or _letter_for(one)) for one in terms if not one.name}
        namesakes = Counter((base, one in self.recurrences) for one, base in others.items())
        for formula in (*inputs, *(one for one in terms if one.name), *others):
            base = others.get(formula) or _plain(formula.name or formula.text)
            name = self.notation.name(base)
            is_numbered = formula in others and namesakes[base, formula in self.recurrences] > 1
            while is_numbered or (name in taken and not (formula in inputs and base == "t")):
                numbers[base] += 1
                name, is_numbered = self.notation.name(base, numbers[base]), False
            self.names[formula] = name
            taken.add(name)
        for function in (one for one in terms if one.shape is Shape.FUNCTION):
            self._name_parameters(function)

    def _name_parameters(self, function: Formula) -> None:
        """One may hide another name, unless its function uses that."""
        taken = {self.names.get(part) for part in _parts_of(function)}
        taken |= set(map(self.notation.name, _RESERVED))
        for parameter in function.parameters:
            names = (self.notation.name(_plain(parameter.text), number) for number in count())
            self.names[parameter] = next(name for name in names if name not in taken)
            taken.add(self.names[parameter])

    def equations(self) -> list[Equation]:
        """Those of the terms, each recurrence followed by its start, and constants last."""
        equations = []
        for formula in sorted(
            self.order, key=lambda one: one not in self.roots and _is_constant(one)
        ):
            if formula in self.terms:
                equations.append(self._equation(formula))
            if (last := self.recurrences.get(formula)) and last.start:
                left = self.notation.at(self.names[formula], "-1")
                equations.append(
                    Equation(left, self._rows(self.use(last.start)), False, last.remark)
                )
        return equations

    def _equation(self, term: Formula) -> Equation:
        left, right = self.use(term).text, term
        if term.shape in _DEFINITIONS:
            right = term.args[0]
            if right in self.terms:
                return Equation(left, self._rows(self.use(right)))
        rows: list[tuple[str, str]] = []
        while right.shape is Shape.CASES and not (rows and right in self.terms):
            test, then, right = right.args
            rows.append((self.use(then).text, self.use(test).text))
        if rows:
            return Equation(left, [*rows, (self.use(right).text, "")], is_cases=True)
        return Equation(left, self._rows(self._spelled(right)))

    def _rows(self, right: Phrase) -> list[tuple[str, str]]:
        lines = self.wrapped(right, self.notation.line_width)
        if right.precedence < op.SUM:  # a test, whose own signs would run into the equation's
            lines[0] = f"({lines[0]}"
            lines[-1] += ")"
        return [(line, "") for line in lines]

    def wrapped(self, long: Phrase, width: int) -> list[str]:
        first, *pieces = long.pieces
        lines = [first]
        for piece in pieces:
            if self.notation.length(f"{lines[-1]} {piece}") <= width:
                lines[-1] += f" {piece}"
            else:
                lines.append(piece)
        return lines

    def use(self, formula: Formula) -> Phrase:
        """Its name if it has one, and else all of it."""
        if formula not in self.names:
            return self._spelled(formula)
        name = self.names[formula]
        if formula.parameters and formula.shape is not Shape.PARAMETER:
            return self.notation.call(name, [self.use(one) for one in formula.parameters])
        return phrase(self.notation.at(name, "t") if formula in self.recurrences else name)

    def _spelled(self, formula: Formula) -> Phrase:
        notation, shape, args = self.notation, formula.shape, formula.args
        if shape is Shape.NUMBER:
            return notation.number(formula.text)
        if shape is Shape.WORDS:
            return phrase(notation.words(formula.text))
        if shape is Shape.AT and formula.target:
            return phrase(notation.at(self.names[formula.target], formula.text))
        if shape in LEAVES:
            return self.use(formula)
        if shape is Shape.CHOICE and args[0] not in self.terms:
            return notation.operation("choice", [self.use(arg) for arg in args[1:]])
        parts = [self.use(arg) for arg in args]
        if formula.target:
            return notation.call(self.names[formula.target], parts)
        return notation.operation("option" if shape is Shape.CHOICE else formula.text, parts)


def _plain(name: str) -> str:
    """Without the stars around a global, and with no hyphen to be taken for a minus."""
    return re.sub(r"^([*+])(.+)\1$", r"\2", name).replace("-", "_")


def _is_constant(formula: Formula) -> bool:
    return formula.shape is Shape.ALIAS and formula.args[0].shape is Shape.NUMBER


def _letter_for(formula: Formula) -> str:
    while formula.shape in (Shape.CASES, Shape.CHOICE, Shape.ALIAS):
        formula = formula.args[-1]
    if formula.text in _TESTS or formula.text in ("true", "false"):
        return "c"
    is_action = any(one.shape is Shape.WORDS for one in (formula, *formula.args))
    return "a" if is_action or formula.text == "act" else "s"


def _parts_of(function: Formula) -> Iterator[Formula]:
    """All in its body, and the functions that it calls."""
    seen, waiting = set(), list(function.args)
    while waiting:
        if (part := waiting.pop()) not in seen:
            seen.add(part)
            yield from filter(None, (part, part.target))
            waiting += [] if part.shape is Shape.FUNCTION else part.args
