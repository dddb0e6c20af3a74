"""A form as one plain tree of primitives and arithmetic, with the program's definitions inlined.

The tree offers the same options in every state. It may learn differently: a choice in a function
becomes a choice at each call.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sexp_rgp.agent.expressions import CHOICES, Binding, Expression
from sexp_rgp.agent.lowering import ROUNDINGS, TESTS, lower
from sexp_rgp.agent.program import Program
from sexp_rgp.primitives.operators import BY_NAME
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, from_items, operator_of, symbol
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.worlds.world import World

MAX_INLINED_NODES = 500_000

_CONTROLLER: Form = Symbol("controller")
_KEEP_WHOLE = frozenset(["+", "-", "*", "abs", "min", "max", "mod", "rem", "signum"])


def inline(
    program: Program, world: World | None, form: Form = _CONTROLLER, free: Iterable[str] = ()
) -> Form:
    """The plain tree for the form, or else the controller. `free` variables stay as they are."""
    lowered = lower(program, world, program.controller if form is _CONTROLLER else form, free)
    with deep_recursion(), collector_paused():
        return _Inliner(world, lowered).build(lowered, {}, None)


def count_tests(program: Program, world: World | None) -> int | None:
    """The comparisons and range tests in the controller; None if it cannot be inlined."""
    try:
        waiting = [inline(program, world)]
    except RgpError:
        return None
    count = 0
    while waiting:
        if type(form := waiting.pop()) is Cons:
            count += operator_of(form) in TESTS
            waiting.extend(form)
    return count


def _is_whole(form: Form, world: World | None) -> bool:
    """Whether a plain tree's value is surely an integer."""
    whole = {symbol(each.name) for each in world.observations if each.integer} if world else ()
    waiting = [form]
    while waiting:
        operator = operator_of(form := waiting.pop())
        if operator in _KEEP_WHOLE or operator in CHOICES or operator == "if":
            waiting += list(form)[1 + (operator == "if") :]
        elif not (operator in ROUNDINGS or type(form) is int or form in whole):
            return False
    return True


@dataclass(eq=False, repr=False, slots=True)
class _Delayed:
    """An expression to be built afresh wherever it is needed, and what follows if it returns."""

    expression: Expression
    values: dict[Binding, _Delayed]
    after: _Delayed | None


class _Inliner:
    def __init__(self, world: World | None, root: Expression) -> None:
        self.world, self.root = world, root
        self.nodes = 0
        self.chosen: set[_Delayed] = set()

    def build(
        self, expression: Expression, values: dict[Binding, _Delayed], after: _Delayed | None
    ) -> Form:
        self.nodes += 1
        if self.nodes > MAX_INLINED_NODES:
            message = f"inlined, this would be over the limit of {MAX_INLINED_NODES:,} nodes"
            raise RgpError(message, self.root.span)
        operator, parts = expression.operator, expression.arguments
        if after and not expression.acts:
            return self.build(after.expression, after.values, after.after)
        if operator == "constant":
            return expression.value
        if operator == "variable":
            return self._variable(expression, values)
        if operator == "let":
            return self._bound([expression.value], parts[:1], parts[1], values, after)
        if operator == "call":
            routine = expression.value
            return self._bound(routine.parameters, parts, routine.body, values, after)
        if operator == "progn":
            for step in reversed(parts[1:]):
                after = _Delayed(step, values, after)
            return self.build(parts[0], values, after)
        if operator in TESTS and operator in BY_NAME and BY_NAME[operator].observes:
            parts = parts[: len(BY_NAME[operator].parameters)]
        first_branch = 0 if operator in CHOICES else 1 if operator == "if" else len(parts)
        built = [
            self.build(part, values, after if index >= first_branch else None)
            for index, part in enumerate(parts)
        ]
        if operator == "eql" and not all(_is_whole(part, self.world) for part in built):
            message = "`case` and `eql` can be inlined only for whole numbers; use `=`"
            raise RgpError(message, expression.span)
        name = {"action": expression.value, "eql": "="}.get(operator, operator)
        return Cons(symbol(name), from_items(built), expression.span)

    def _bound(
        self,
        bindings: Sequence[Binding],
        given: Sequence[Expression],
        body: Expression,
        values: dict[Binding, _Delayed],
        after: _Delayed | None,
    ) -> Form:
        inner = {binding: values[binding] for binding in body.free if binding in values}
        for binding, value in zip(bindings, given, strict=True):
            inner[binding] = _Delayed(value, values, None)
        return self.build(body, inner, after)

    def _variable(self, use: Expression, values: dict[Binding, _Delayed]) -> Form:
        if (value := values.get(use.value)) is None:
            return symbol(use.value.name)
        if value.expression.chooses:
            if value in self.chosen:
                message = f"`{use.value.name}` holds a choice, which inlining would make twice"
                raise RgpError(message, use.span)
            self.chosen.add(value)
        return self.build(value.expression, value.values, None)
