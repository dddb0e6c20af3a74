"""Code that only computes and acts, with its macros expanded and each name resolved.

The constructors keep actions out of tests, arguments and bindings. So an expression that `acts`
is always an action, or an `if`, `let`, `progn`, choice or call around one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from sexp_rgp.primitives.operators import CHOICE, FIXED_CHOICES, PRIMITIVES
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form, T
from sexp_rgp.syntax.source import Span

CHOICES = frozenset(choice.name for choice in (PRIMITIVES[CHOICE], *FIXED_CHOICES))


@dataclass(eq=False)
class Binding:
    """One variable, apart from all others of its name."""

    name: str
    observation: int | None = None  # its index, if the world gives it
    serial: int = field(default_factory=count().__next__)  # to list bindings in a fixed order


@dataclass(eq=False, repr=False)
class Routine:
    """A user's function."""

    name: str
    help: str
    parameters: list[Binding]
    body: Expression


@dataclass(eq=False, repr=False, slots=True)
class Expression:
    """An operator of Lisp's or the world's with its arguments, or else one of these:

    operator    value                   arguments
    "constant"  a number, t or nil      (`name` is its global variable's, if it has one)
    "variable"  a Binding
    "let"       a Binding               its value, and the body
    "call"      a Routine               one for each parameter
    "action"    the operator's name     those of `act`
    """

    operator: str
    arguments: Sequence[Expression]
    span: Span | None
    value: Any = None
    name: str = ""
    free: frozenset[Binding] = frozenset()
    height: int = 0
    acts: bool = False  # it may perform an action
    returns: bool = True  # it may finish without one
    holds: bool = True  # it may finish with a value other than nil
    chooses: bool = False


def constant(value: Form, span: Span | None, name: str = "") -> Expression:
    return Expression("constant", (), span, value, name, holds=value is not None)


def variable(binding: Binding, span: Span | None) -> Expression:
    return Expression("variable", (), span, binding, free=frozenset([binding]))


def operation(
    operator: str, arguments: Sequence[Expression], span: Span | None, value: Any = None
) -> Expression:
    """A function of the arguments' values."""
    _refuse_actions(arguments)
    return _joined(operator, arguments, span, value)


def action(name: str, arguments: Sequence[Expression], span: Span | None) -> Expression:
    made = operation("action", arguments, span, name)
    made.acts, made.returns, made.holds = True, False, False
    return made


def choice(operator: str, options: Sequence[Expression], span: Span | None) -> Expression:
    made = _ending_in(options, _joined(operator, options, span))
    made.chooses = True
    return made


def routine_call(routine: Routine, arguments: list[Expression], span: Span | None) -> Expression:
    made = _ending_in([routine.body], operation("call", arguments, span, routine))
    made.free |= routine.body.free.difference(routine.parameters)
    made.chooses |= routine.body.chooses
    return made


def let(binding: Binding, value: Expression, body: Expression, span: Span | None) -> Expression:
    _refuse_actions([value])
    if binding not in body.free:
        return body
    made = _ending_in([body], _joined("let", [value, body], span, binding))
    made.free -= {binding}
    return made


def conditional(
    test: Expression, then: Expression, otherwise: Expression, span: Span | None
) -> Expression:
    if test.acts and not test.holds:
        return sequence([test, otherwise], span)
    if test.operator == "constant" and not test.name:
        return then if test.holds else otherwise
    _refuse_actions([test])
    return _ending_in([then, otherwise], _joined("if", [test, then, otherwise], span))


def sequence(steps: Sequence[Expression], span: Span | None) -> Expression:
    """The steps that can matter: the last, and those that may act, up to one that surely does."""
    kept: list[Expression] = []
    for step in [step for step in steps[:-1] if step.acts] + list(steps[-1:]):
        if not kept or kept[-1].returns:
            kept.append(step)
    if len(kept) <= 1:
        return kept[0] if kept else constant(None, span)
    made = _ending_in(kept[-1:], _joined("progn", kept, span))
    made.acts = True
    return made


def connective(operator: str, parts: Sequence[Expression], span: Span | None) -> Expression:
    """`and` or `or`. One that may act is spelled with `if`."""
    if len(parts) <= 1:
        return parts[0] if parts else constant(T if operator == "and" else None, span)
    if not any(part.acts for part in parts):
        return _joined(operator, parts, span)
    made = parts[-1]
    for part in reversed(parts[:-1]):
        if operator == "and":
            made = conditional(part, made, constant(None, span), span)
        else:
            made = conditional(part, constant(T, span), made, span)
    return made


def _joined(
    operator: str, parts: Sequence[Expression], span: Span | None, value: Any = None
) -> Expression:
    made = Expression(operator, parts, span, value)
    for part in parts:
        # Most parts add no variable, and so can share one set.
        if not part.free <= made.free:
            made.free = part.free if made.free <= part.free else made.free | part.free
        made.height = max(made.height, part.height + 1)
        made.chooses |= part.chooses
    return made


def _ending_in(endings: Sequence[Expression], made: Expression) -> Expression:
    made.acts = any(ending.acts for ending in endings)
    made.returns = any(ending.returns for ending in endings)
    made.holds = any(ending.holds for ending in endings)
    return made


def _refuse_actions(parts: Sequence[Expression]) -> None:
    for part in parts:
        if part.acts:
            message = "this may perform an action where a value is wanted"
            raise RgpError(f"{message}; keep actions in the branches of an `if`", part.span)
