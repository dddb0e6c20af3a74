"""Spells out a `defworld`'s clauses as Lisp, which the interpreter and the lowering both read."""

from collections.abc import Sequence
from typing import NamedTuple

from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, from_items, symbol
from sexp_rgp.syntax.source import Span
from sexp_rgp.worlds.lisp.definition import (
    DONE,
    REWARD,
    STEPS,
    Entry,
    WorldDefinition,
    rate_variable,
)


class WorldCode(NamedTuple):
    lifetime: Form
    reset: Form
    step: Form


def code_of(definition: WorldDefinition) -> WorldCode:
    clauses = definition.clauses
    observe = observing(definition)
    zeros = dict.fromkeys(definition.inputs, 0.0 if definition.controls else 0)
    zeros |= {STEPS: 0, REWARD: 0.0, DONE: 0}
    start = [_assignment(name, zero, definition.span) for name, zero in zeros.items()]

    step = [_sequence(clauses[":step"])] if ":step" in clauses else []
    if definition.rates:
        step.append(_integration(clauses, definition.rates))
    step.append(_assignment(REWARD, _sequence(clauses[":reward"]), clauses[":reward"].span))
    if ":done" in clauses:
        is_done = call("if", _sequence(clauses[":done"]), 1, 0)
        step.append(_assignment(DONE, is_done, clauses[":done"].span))
    step.append(_assignment(STEPS, call("1+", symbol(STEPS)), definition.span))
    return WorldCode(
        call("progn", *_assignments(definition.lifetime)),
        call("progn", *start, *_assignments(definition.state), *observe),
        call("progn", *step, *observe),
    )


def observing(definition: WorldDefinition) -> list[Form]:
    """The forms that work out the observations from the state."""
    return [
        _assignment(name, _bounded(*entry.forms) if entry.forms[1:] else entry.forms[0], entry.span)
        for name, entry in zip(definition.observed, definition.observations, strict=True)
        if entry.forms
    ]


def _sequence(clause: Cons) -> Form:
    return Cons(symbol("progn"), clause.cdr, clause.span)


def _assignment(name: str, form: Form, span: Span | None) -> Form:
    return Cons(symbol("setq"), from_items([symbol(name), form]), span)


def _assignments(entries: Sequence[Entry]) -> list[Form]:
    return [_assignment(entry.name, entry.forms[0], entry.span) for entry in entries]


def _bounded(form: Form, low: Form, high: Form) -> Form:
    """Not `clip`, which a world may define for itself."""
    return call("min", call("max", form, low), high)


def _integration(clauses: dict[str, Cons], rates: Sequence[Entry]) -> Form:
    clause, substeps = clauses[":rates"], clauses.get(":substeps")
    if substeps is None:
        return _runge_kutta(clause, rates, clause.cdr.car)
    count = substeps.cdr.car
    substep = _runge_kutta(clause, rates, call("/", clause.cdr.car, count))
    check = Cons(symbol("assert"), from_items([call(">=", count, 1)]), substeps.span)
    loop = from_items([from_items([Symbol("substep"), count]), substep])
    return call("progn", check, Cons(symbol("dotimes"), loop, substeps.span))


def _runge_kutta(clause: Cons, rates: Sequence[Entry], length: Form) -> Form:
    """One step of the classical method. Each stage sets the state, and then takes the slopes."""
    duration, starts = Symbol("duration"), [Symbol("start") for _ in rates]
    k1, k2, k3, k4 = ([Symbol("slope") for _ in rates] for _ in range(4))
    slopes = [_assignment(rate_variable(name), forms[0], span) for name, forms, span in rates]

    def moved(share: int, speeds: Sequence[Form]) -> list[Form]:
        """Set the state to where these speeds lead in 1 / `share` of the duration."""
        time = duration if share == 1 else call("/", duration, share)
        return [
            _assignment(rate.name, call("+", start, call("*", time, speed)), rate.span)
            for rate, start, speed in zip(rates, starts, speeds, strict=True)
        ]

    def let(names: Sequence[Symbol], forms: Sequence[Form], *body: Form) -> Form:
        bindings = from_items(map(from_items, zip(names, forms, strict=True)))
        return Cons(symbol("let"), from_items([bindings, *body]), clause.span)

    sums = [
        call("+", a, call("*", 2.0, call("+", b, c)), d)
        for a, b, c, d in zip(k1, k2, k3, k4, strict=True)
    ]
    fourth = let(k4, slopes, *moved(6, sums))
    third = let(k3, slopes, *moved(1, k3), fourth)
    second = let(k2, slopes, *moved(2, k2), third)
    first = let(k1, slopes, *moved(2, k1), second)
    state = [symbol(rate.name) for rate in rates]
    return let([duration, *starts], [length, *state], first)
