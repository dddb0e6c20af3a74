"""A controller as formulas: what it does, and what it will remember, in terms of what it sees.

Running the typed tree on symbols removes its order of evaluation. A formula that is used twice is
one object, and memory becomes a recurrence on the step `t`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.ir.interface import Interface
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.tree import Binding, Node, StateVariable, UserFunction
from sexp_rgp.operators import Family
from sexp_rgp.syntax.capitals import as_written, capitals_in
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import names_in
from sexp_rgp.trees.export.worldless import WorldlessLowerer

MAX_NODES = 300_000  # with each function that acts, chooses or remembers written out at each call


class Shape(Enum):
    INPUT = auto()  # an observation, or the step
    PARAMETER = auto()
    NUMBER = auto()
    WORDS = auto()  # an action, or a truth
    AT = auto()  # `target` at the step that `text` gives
    OPERATION = auto()  # `text` is the operator
    CONTROLS = auto()
    CASES = auto()  # a test, then the two outcomes
    CHOICE = auto()  # the number of the option that is picked, then the options
    CALL = auto()  # of the FUNCTION in `target`
    FUNCTION = auto()  # its one argument is its body
    ALIAS = auto()  # another name for its one argument


LEAVES = (Shape.INPUT, Shape.PARAMETER, Shape.NUMBER, Shape.WORDS, Shape.AT)
BRANCHES = (Shape.CASES, Shape.CHOICE)


@dataclass(eq=False)
class Formula:
    shape: Shape
    text: str = ""
    args: tuple[Formula, ...] = ()
    name: str = ""  # the user's, under which it gets an equation of its own
    hint: str = ""  # what to call it if it needs a name
    target: Formula | None = None
    start: Formula | None = None  # of a recurrence: its value before the first step
    remark: str = ""  # on `start`
    parameters: tuple[Formula, ...] = ()  # those that it depends on, within a function

    def __post_init__(self) -> None:
        inner = chain.from_iterable(arg.parameters for arg in self.args)
        self.parameters = self.parameters or tuple(dict.fromkeys(inner))


NO_ACTION = Formula(Shape.WORDS, "no action")
TRUTHS = Formula(Shape.WORDS, "false"), Formula(Shape.WORDS, "true")


def number(value: Any) -> Formula:
    if type(value) is Fraction:
        return applied("/", number(value.numerator), number(value.denominator))
    return Formula(Shape.NUMBER, repr(value).removesuffix(".0"))


def applied(operator: str, *args: Formula) -> Formula:
    return Formula(Shape.OPERATION, operator, args)


def named(formula: Formula, name: str) -> Formula:
    if formula.shape in LEAVES or formula.name:
        formula = Formula(Shape.ALIAS, args=(formula,))
    formula.name = name
    return formula


def mapped(action: Formula, change: Callable[[Formula], Formula]) -> Formula:
    """The same decisions, with each of their outcomes changed."""
    done: dict[Formula, Formula] = {}

    def visit(part: Formula) -> Formula:
        if part not in done and part.shape in BRANCHES:
            done[part] = _branch(part.shape, part.args[0], [visit(arg) for arg in part.args[1:]])
        return done.get(part) or change(part)

    return visit(action)


def _branch(shape: Shape, decider: Formula, outcomes: Sequence[Formula]) -> Formula:
    if all(outcome is outcomes[0] for outcome in outcomes):
        return outcomes[0]
    return Formula(shape, args=(decider, *outcomes))


@dataclass(eq=False)
class _Slot:
    """A state variable or a memory cell."""

    name: str = ""
    hint: str = ""
    start: Formula | None = None  # None: it starts as `given` does
    given: Formula | None = None  # the number that a cell's form is given
    kept: Formula | None = None  # and what the cell then holds
    remark: str = ""
    last: Formula = field(default_factory=lambda: Formula(Shape.AT, "t-1"))


_Store: TypeAlias = dict[_Slot, Formula]  # the slots that have changed in this step


def formula_of(program: Program, world: Interface | None) -> Formula:
    """The action, or with no world perhaps just a value. It needs room for deep recursion."""
    program = program.unshared()
    if world is None:
        lowerer = WorldlessLowerer(program)
        tree, actions = lowerer.lower_form(program.controller, program.span, []), [*lowerer.actions]
    else:
        tree, actions = lower(program, world), [*world.actions]
    if world and not tree.effects.acts:
        raise RgpError("this controller never performs an action", program.span)
    reader = _Reader(program, world, actions)
    action = reader.action(tree) if tree.effects.acts else reader.value(tree)
    reader.close_recurrences()
    return action


class _Reader:
    def __init__(self, program: Program, world: Interface | None, actions: Sequence[str]) -> None:
        self.program, self.world = program, world
        forms = *program.definitions, program.controller
        self.written = {symbol.name for form in forms for symbol in names_in(form)}
        self._spelled = partial(as_written, capitals=capitals_in(program.source))
        self.actions = [Formula(Shape.WORDS, name) for name in actions]
        self.values: dict[Binding, Formula] = {}
        self.globals: dict[object, Formula] = {}  # inputs, named constants and functions
        self.variables: dict[StateVariable, _Slot] = {}
        self.cells: list[_Slot] = []
        self.store: _Store = {}
        self.nodes = 0

    def action(self, node: Node) -> Formula:
        """What the node does, with NO_ACTION wherever it finishes without acting."""
        if not node.effects.acts:
            self.value(node)
            return NO_ACTION
        return self._formula(node, self.action)

    def value(self, node: Node) -> Formula:
        return self._formula(node, self.value)

    def _formula(self, node: Node, outcome: Callable[[Node], Formula]) -> Formula:
        """`outcome` reads those parts whose result is the node's own."""
        self.nodes += 1
        if self.nodes > MAX_NODES:
            message = f"written out, this would be over the limit of {MAX_NODES:,} nodes"
            raise RgpError(message, self.program.span)
        code, args, family = node.code, node.args, node.operator.family
        if code == op.LET:
            value, name = self.value(args[0]), node.value.name
            self.values[node.value] = (
                named(value, self._spelled(name)) if name in self.written else value
            )
            return outcome(args[1])
        if code == op.CALL:
            return self._call(node.value, [self.value(arg) for arg in args], outcome)
        if code == op.PROGN:
            return self._steps(args) if node.effects.acts else [self.value(a) for a in args][-1]
        if family is Family.BRANCH:
            return self._either(Shape.CASES, self.value(args[0]), args[1:], outcome)
        if family is Family.CHOICE:
            picked = applied("choice", *(number(place + 1) for place in range(len(args))))
            picked.hint = "k"
            return self._either(Shape.CHOICE, picked, args, outcome)
        if code in (op.AND, op.OR):
            return self._connective(node)
        values = [self.value(arg) for arg in args]
        if family in (Family.MEMORY, Family.STATE):
            return self._memory(node, values)
        return self._leaf(node) if not args else self._operation(node, values)

    def _leaf(self, node: Node) -> Formula:
        code, value = node.code, node.value
        if code in (op.ACT, op.MONITORED):
            return self.actions[int(value)]
        if code == op.PICKMOVE:
            return Formula(Shape.OPERATION, "choice", (Formula(Shape.WORDS, "any action"),))
        if code == op.RANDMOVE:
            return Formula(Shape.WORDS, "a random action")
        if code == op.VARIABLE:
            return self.values.get(value) or self._input(value.name)
        if code == op.OBSERVATION and self.world:
            return self._input(self.world.observations[int(value)].name)
        if code == op.CONTROL:
            return applied("act")
        constant = TRUTHS[bool(value)] if code == op.TRUTH else number(value)
        if node.name == "pi":
            return Formula(Shape.NUMBER, "pi")
        if node.name:
            return self.globals.setdefault(("constant", node.name), named(constant, node.name))
        return constant

    def _input(self, name: str) -> Formula:
        return self.globals.setdefault(name, Formula(Shape.INPUT, self._spelled(name)))

    def _operation(self, node: Node, values: list[Formula]) -> Formula:
        operator = node.operator
        if node.code == op.CONTROL and self.world:
            return Formula(Shape.CONTROLS, args=tuple(values))
        if node.code == op.FLOAT:
            return values[0]
        if not operator.ranges:
            return applied(operator.name, *values)
        by_name = dict(zip([*operator.parameters.split(), *operator.observes], values, strict=True))
        tests = [_within(*(by_name[name] for name in names)) for names in operator.ranges]
        return applied("and", *tests) if tests[1:] else tests[0]

    def _call(
        self, function: UserFunction, values: list[Formula], outcome: Callable[[Node], Formula]
    ) -> Formula:
        effects = function.body.effects
        closes_over = any(one in self.values for one in effects.free - {*function.parameters})
        if effects.acts or not effects.is_pure or closes_over:
            for binding, value in zip(function.parameters, values, strict=True):
                self.values[binding], value.hint = value, value.hint or binding.name
            result = outcome(function.body)
            result.hint = result.hint or function.name
            return result
        if function not in self.globals:
            parameters = tuple(Formula(Shape.PARAMETER, one.name) for one in function.parameters)
            for binding, parameter in zip(function.parameters, parameters, strict=True):
                self.values[binding], parameter.parameters = parameter, (parameter,)
            body = (self.value(function.body),)
            self.globals[function] = Formula(
                Shape.FUNCTION, args=body, name=self._spelled(function.name), parameters=parameters
            )
        target = self.globals[function]
        return Formula(Shape.CALL, args=tuple(values), target=target) if values else target

    def _either(
        self,
        shape: Shape,
        decider: Formula,
        branches: Sequence[Node],
        outcome: Callable[[Node], Formula],
    ) -> Formula:
        before, outcomes, stores = self.store, [], []
        for branch in branches:
            self.store = dict(before)
            outcomes.append(outcome(branch))
            stores.append(self.store)
        self._join(shape, decider, stores)
        return _branch(shape, decider, outcomes)

    def _join(self, shape: Shape, decider: Formula, stores: Sequence[_Store]) -> None:
        self.store = {
            slot: _branch(shape, decider, [store.get(slot, slot.last) for store in stores])
            for slot in dict.fromkeys(chain(*stores))
        }
        for slot, value in self.store.items():
            value.hint = value.hint or slot.name or slot.hint

    def _connective(self, node: Node) -> Formula:
        """Lisp skips the later tests, and so whatever they would remember."""
        name, tests = node.operator.name, [self.value(node.args[0])]
        for arg in node.args[1:]:
            before = dict(self.store)
            test = self.value(arg)
            if self.store != before:
                tests = [applied(name, *tests)] if tests[1:] else tests
                stores = [self.store, before] if node.code == op.AND else [before, self.store]
                self._join(Shape.CASES, tests[0], stores)
            tests.append(test)
        return applied(name, *tests)

    def _steps(self, steps: Sequence[Node]) -> Formula:
        """Each step takes the place of NO_ACTION in the one before."""
        *earlier, (action, store) = [(self.action(step), dict(self.store)) for step in steps]
        for first, after_first in reversed(earlier):
            action = _followed_by(first, action, None)
            store = {
                slot: _followed_by(first, value, after_first.get(slot, slot.last))
                for slot, value in store.items()
            }
        self.store = store
        return action

    def _memory(self, node: Node, values: list[Formula]) -> Formula:
        if node.code == op.CLOCK:
            return self._input("t")
        if node.operator.family is Family.STATE:
            slot = self._variable(node.value)
            if values:
                self.store[slot], values[0].hint = values[0], values[0].hint or slot.name
            return self.store.get(slot, slot.last)
        given = values[-1] if node.code == op.SMOOTH else values[0]
        slot = _Slot(hint="p", given=given, kept=given)
        result = slot.last
        if node.code == op.DELTA:
            result = applied("-", given, slot.last)
        elif node.code == op.SMOOTH:
            change = applied("*", values[0], applied("-", given, slot.last))
            slot.hint, slot.kept = "S", (result := applied("+", slot.last, change))
        elif node.code == op.INTEGRAL:
            result = applied("+", slot.last, given)
            for limit in map(_magnitude, values[1:]):
                result = applied("clip", result, applied("-", limit), limit)
            slot.hint, slot.kept, slot.start = "I", result, number(0)
        assert slot.kept is not None
        self.cells.append(slot)
        self.store[slot] = slot.kept
        return result

    def _variable(self, variable: StateVariable) -> _Slot:
        name, initial, lasts_lifetime = variable
        start = TRUTHS[initial] if type(initial) is bool else number(initial)
        remark = "in a lifetime's first episode; then carried over" if lasts_lifetime else ""
        return self.variables.setdefault(variable, _Slot(name, start=start, remark=remark))

    def close_recurrences(self) -> None:
        """Point each slot's last value at the formula that this step leaves in it."""
        plain_copies: set[Formula] = set()  # their last value is just their own, a step ago
        taken: set[Formula] = set()
        for slot in [*self.variables.values(), *self.cells]:
            final = self.store.get(slot, slot.last)
            is_copy = final is slot.given
            can_share = final not in taken or (is_copy and final in plain_copies)
            if slot.name:
                final = named(final, slot.name)
            elif not can_share or (final.shape in LEAVES and final.shape is not Shape.INPUT):
                final = Formula(Shape.ALIAS, args=(final,))
            final.hint = (final.hint or "s") if is_copy else slot.hint
            taken.add(final)
            plain_copies.update([final] if is_copy else [])
            slot.last.target, slot.last.start, slot.last.remark = final, slot.start, slot.remark
            if slot.start is None and slot.given is not None:
                always = self.store.get(slot) is slot.kept
                slot.last.start = _at(final if is_copy else slot.given, "0" if always else "t0")
                slot.last.remark = "" if always else "t0 is the first step that reaches it"


def _at(formula: Formula, step: str) -> Formula:
    if formula.shape in (Shape.NUMBER, Shape.WORDS):
        return formula
    target = Formula(Shape.ALIAS, args=(formula,)) if formula.shape is Shape.AT else formula
    return Formula(Shape.AT, step, target=target)


def _followed_by(action: Formula, later: Formula, if_acted: Formula | None) -> Formula:
    return mapped(action, lambda leaf: later if leaf is NO_ACTION else if_acted or leaf)


def _within(low: Formula, value: Formula, high: Formula) -> Formula:
    if low.shape is high.shape is Shape.NUMBER and low.text == high.text:
        return applied("=", value, low)
    return applied("<=", low, value, high)


def _magnitude(limit: Formula) -> Formula:
    constant = limit.args[0] if limit.shape is Shape.ALIAS else limit
    is_positive = constant.shape is Shape.NUMBER and not constant.text.startswith("-")
    return limit if is_positive else applied("abs", limit)
