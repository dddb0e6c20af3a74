"""All that follows from a world's text: its interface, its closures and its straight-line code."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from threading import Lock
from typing import Any

from sexp_rgp import operators as op
from sexp_rgp.ir.dataflow import Dataflow
from sexp_rgp.ir.dynamics import DynamicsLowerer
from sexp_rgp.ir.interface import Variable
from sexp_rgp.ir.signals import Signal, Sort
from sexp_rgp.ir.tree import Binding
from sexp_rgp.lisp.interpreter import DEFAULT_WORK
from sexp_rgp.operators import OPERATORS, Exactness
from sexp_rgp.randomness import Stream, uniform
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, operator_of, symbol
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.worlds.lisp.code import code_of, observing
from sexp_rgp.worlds.lisp.definition import Entry, rate_variable, read_definition
from sexp_rgp.worlds.lisp.dialect import new_lisp, prelude
from sexp_rgp.worlds.lisp.sections import Element, Flattener

_GLOBALS = ("defparameter", "defvar", "defconstant")


class Model:
    """Making one finds every mistake that it can. `changes` gives some globals new values.

    Its simulators all share its Lisp. One holds `lock` while it has its own state in there.
    """

    def __init__(self, source: Source, changes: Mapping[str, float]) -> None:
        self.source, self.changes = source, changes
        self.definition = definition = read_definition(source)
        self.lock = Lock()
        self.stream: Stream | None = None  # of the simulator that is running
        self.lisp = lisp = new_lisp(self._draw)
        names = [*definition.variables, *(rate_variable(rate.name) for rate in definition.rates)]
        bindings = {name: Binding(name) for name in names}
        self._lowerer = lowerer = DynamicsLowerer(lisp, source, bindings.values(), self._advice())
        lisp.random = self._draw
        with deep_recursion(), collector_paused(), lisp.limit(2 * DEFAULT_WORK):
            lowerer.define([*((form, None) for form in prelude()), *self._definitions()])
            self._declare(names)
            # Expanded once, so that both readers get the same code from any macro.
            code = [lisp.expand(form, definition.span) for form in code_of(definition)]
            trees = [lowerer.lower_form(form, definition.span, []) for form in code]
            flattener = Flattener(definition, bindings, trees)
            self.sections, self.exact = flattener.sections, flattener.sections(quick=False)
            self.sorts, self.may_be_nil = flattener.sorts, sorted(flattener.may_be_nil)
            self.controls = tuple(Variable(e.name, *self._bounds(e)) for e in definition.controls)
            self.observations = tuple(
                map(self._observation, definition.observations, definition.observed)
            )
            closures: list[Callable[[], Form]] = [lisp.check(f, definition.span) for f in code]
        self.run_lifetime, self.run_reset, self.run_step = closures
        self.variables = [str(element) for element in self.sorts]  # those of the sections
        self.cells = [lisp.variable(symbol(name)) for name in definition.variables]

    @cached_property
    def cost(self) -> int:
        """About how many of the engine's simplest operations a step takes as long as."""
        signals = self.sections(quick=True).step.signals
        return sum(_cost_of(one.code) for one in signals)

    @cached_property
    def run_observe(self) -> Callable[[], Form]:
        with self.lock, self.lisp.limit(DEFAULT_WORK):
            return self.lisp.check(call("progn", *observing(self.definition)), self.definition.span)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.source, self.changes)

    def _draw(self) -> float:
        if self.stream is None:
            advice = "draw in a clause, such as `:lifetime` or `:state`"
            raise RgpError(f"a world cannot draw a random number as it loads; {advice}")
        return uniform(self.stream)

    def _advice(self) -> dict[str, str]:
        definition = self.definition
        seen = "only the controller sees an observation; to share one, make it a function"
        advice = {entry.name: seen for entry in definition.observations}
        for index, entry in enumerate(definition.actions):
            advice[entry.name] = f"`action` is a number, so write (= action {index})"
        if definition.controls:
            advice["action"] = f"the controls go by their names, such as `{definition.inputs[0]}`"
        return advice

    def _definitions(self) -> list[tuple[Form, Span]]:
        """The file's other forms, with the changes made to them."""
        forms, known = [], []
        for form, span in self.definition.others:
            is_global = operator_of(form) in _GLOBALS and type(form.cdr) is Cons
            if is_global and type(name := form.cdr.car) is Symbol:
                known.append(name.name)
                if name.name in self.changes:
                    form = call(form.car.name, name, self.changes[name.name])
            forms.append((form, span))
        for changed in self.changes:
            if changed not in known:
                raise RgpError(
                    f"this world has no global `{changed}`{did_you_mean(changed, known)}"
                )
        return forms

    def _declare(self, names: list[str]) -> None:
        """They are global but not dynamic, so a function's parameter may have the same name."""
        for name in names:
            variable = self.lisp.variable(symbol(name))
            if variable.is_bound or variable.is_special:
                span = variable.source and variable.source.span
                message = f"`{name}` is both a global and a variable of the world; rename one"
                raise RgpError(message, span or self.definition.subject(name)[1])
            variable.value = 0
        for name, _, span in self.definition.actions:
            if self.lisp.is_reserved(symbol(name)):
                message = f"a world's actions cannot use `{name}`, which Lisp has"
                raise RgpError(f"{message}; choose another name", span)

    def _observation(self, entry: Entry, variable: str) -> Variable:
        sort = self.sorts.get(Element(variable))
        if sort is None:
            advice = f"under `:observations`, name its elements, as in (front (elt {entry.name} 0))"
            raise RgpError(
                f"`{entry.name}` is a sequence, so it cannot be observed; {advice}", entry.span
            )
        if sort == Sort.TEST:
            return Variable(entry.name, 0, 1, True)
        low, high = self._bounds(entry) if entry.forms[1:] else (-math.inf, math.inf)
        return Variable(entry.name, low, high, sort == Sort.WHOLE)

    def _bounds(self, entry: Entry) -> tuple[float, float]:
        trees = [self._lowerer.lower_form(form, entry.span, []) for form in entry.forms[-2:]]
        if not any(tree.effects.free for tree in trees):
            low, high = (Dataflow().number(tree) for tree in trees)
            if not isinstance(low, Signal) and not isinstance(high, Signal) and low <= high:
                return float(low), float(high)
        raise RgpError(f"`{entry.name}` needs two constant bounds, the lower first", entry.span)


def _cost_of(code: int) -> int:
    """The library's functions work on one lane at a time."""
    if code in (op.SIN, op.COS, op.SQRT, op.DRAW):
        return 8
    return 30 if OPERATORS[code].exactness is Exactness.REAL and code != op.FLOAT else 1
