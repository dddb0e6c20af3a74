"""A world from its `defworld`: what it declares, its straight-line code, and its simulator."""

import math
import sys
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.ir.dataflow import Dataflow, Operand, Signal, Sort, joined, sort_of
from sexp_rgp.ir.dynamics import DynamicsLowerer
from sexp_rgp.ir.interface import Variable
from sexp_rgp.ir.tree import Binding, Node
from sexp_rgp.lisp.interpreter import DEFAULT_WORK, Interpreter
from sexp_rgp.randomness import new_stream, seed_episode, uniform
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, operator_of, symbol
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.worlds.keywords import read_settings
from sexp_rgp.worlds.lisp import definition as names
from sexp_rgp.worlds.lisp.definition import Code, Definition, Entry, code_of, read_definition
from sexp_rgp.worlds.world import RUNNING, TERMINATED, World

LIFETIME_EPISODE = -1  # the lifetime's values are drawn with the luck of this episode
FAILURE = "%failure"  # NaN once the code has met an error
_GLOBALS = ("defparameter", "defvar", "defconstant")


class Section(NamedTuple):
    """Straight-line code. An input's `data` is its variable's name."""

    signals: list[Signal]
    outputs: dict[str, Operand]


class Sections(NamedTuple):
    lifetime: Section
    reset: Section
    step: Section


class LispWorld(World):
    """`changes` gives new values to some of the file's globals."""

    def __init__(self, source: Source, changes: Mapping[str, float] | None = None) -> None:
        self.source, self.changes = source, tuple((changes or {}).items())
        model = self.model
        if clause := model.definition.clauses.get(":settings"):
            example = names.CLAUSES[":settings"]
            self.defaults, self.default_places = read_settings(clause, clause.cdr, example)
        self.observations, self.controls = model.observations, model.controls
        self.actions = tuple(entry.name for entry in model.definition.actions)
        self.action_shape = (len(self.controls),) if self.controls else ()
        self.action_dtype = "float64" if self.controls else "int64"

    @property
    def model(self) -> "Model":
        return _model(self.source, self.changes)

    def simulator(self) -> "LispSimulator":
        return LispSimulator(self.model)

    def constant(self, name: str) -> float:
        return float(self._lisp(self.model).variable(symbol(name)).value)

    @staticmethod
    @lru_cache(maxsize=8)
    def _lisp(model: "Model") -> Interpreter:
        return LispSimulator(model).lisp


class Model:
    """All that follows from a world's text. Making one finds every mistake that it can."""

    def __init__(self, source: Source, changes: Mapping[str, float]) -> None:
        self.source, self.changes = source, changes
        self.definition = definition = read_definition(source)
        self.bindings = {name: Binding(name) for name in (*definition.variables, names.COMPUTING)}
        self.sorts: dict[str, Sort] = {}
        lisp = _interpreter(lambda: 0.0)
        lowerer = DynamicsLowerer(lisp, source, self.bindings.values())
        with deep_recursion():
            lowerer.define(self.definitions())
            _declare_variables(lisp, definition)
            code = code_of(definition)
            self._trees = [lowerer.lower_form(form, definition.span, []) for form in code[:3]]
            self.controls = tuple(
                Variable(entry.name, *_bounds(lowerer, entry)) for entry in definition.controls
            )
            self.exact = self.sections(quick=False)
        self.observations = tuple(
            self._observation(entry, name, lowerer)
            for entry, name in zip(definition.observations, definition.observed, strict=True)
        )

    def definitions(self) -> list[tuple[Form, Span]]:
        """The prelude and the file's other forms, read afresh since running may change them."""
        forms, unused = list(read_definition(self.source).others), dict(self.changes)
        known = []
        for place, (form, span) in enumerate(forms):
            if operator_of(form) in _GLOBALS and form.cdr and type(form.cdr.car) is Symbol:
                known.append(name := form.cdr.car.name)
                if name in self.changes:
                    forms[place] = call(form.car.name, form.cdr.car, self.changes[name]), span
                    unused.pop(name, None)
        for name in unused:
            raise RgpError(f"this world has no global `{name}`{did_you_mean(name, known)}")
        return [*_prelude(), *forms]

    def sections(self, quick: bool) -> Sections:
        """A variable is whole only if it is always so, which can take a few passes to settle."""
        own = {entry.name for entry in self.definition.state}
        first = [entry.name for entry in self.definition.lifetime]
        hidden = {name for name in self.bindings if name.startswith("%")} | {names.STEPS}
        while True:
            before = dict(self.sorts)
            lifetime = self._section(self._trees[0], [], {*first, *hidden}, quick)
            reset = self._section(self._trees[1], first, set(self.bindings) - set(first), quick)
            step = self._section(self._trees[2], self.definition.variables, own | hidden, quick)
            if self.sorts == before:
                return Sections(lifetime, reset, step)

    def _section(self, tree: Node, given: list[str], changeable: set[str], quick: bool) -> Section:
        flow = Dataflow(quick)
        inputs = {name: flow.input(name, self.sorts[name]) for name in given}
        flow.values = {self.bindings[name]: signal for name, signal in inputs.items()}
        flow.read_only = {self.bindings[name] for name in self.bindings.keys() - changeable}
        flow.failure = flow.input(FAILURE) if given or tree is self._trees[1] else 0.0
        with deep_recursion():
            flow.run(tree)
        outputs: dict[str, Operand] = {}
        for name in self.definition.variables:
            value = flow.values.get(self.bindings[name])
            if value is not None and value is not inputs.get(name):
                self.sorts[name] = joined(sort_of(value), self.sorts.get(name, sort_of(value)))
                if isinstance(value, tuple) or self.sorts[name] == Sort.MIXED:
                    raise self._misfit(name, "must be always a number, or always t or nil")
                outputs[name] = value
                if not quick:
                    flow.check(value)
        if self.sorts.get(names.REWARD) == Sort.TEST:
            raise self._misfit(names.REWARD, "must be a number")
        return Section(flow.signals, {**outputs, FAILURE: flow.failure})

    def _misfit(self, variable: str, complaint: str) -> RgpError:
        definition = self.definition
        places = dict(zip(definition.observed, definition.observations, strict=True))
        places |= {entry.name: entry for entry in (*definition.lifetime, *definition.state)}
        if variable == names.REWARD:
            return RgpError("the reward must be a number", definition.clauses[":reward"].span)
        return RgpError(f"`{places[variable].name}` {complaint}", places[variable].span)

    def _observation(self, entry: Entry, variable: str, lowerer: DynamicsLowerer) -> Variable:
        if self.sorts[variable] == Sort.TEST:
            raise self._misfit(variable, "is observed, so it must be a number, as in (if test 1 0)")
        low, high = _bounds(lowerer, entry) if entry.forms[1:] else (-math.inf, math.inf)
        return Variable(entry.name, low, high, self.sorts[variable] == Sort.WHOLE)


@lru_cache(maxsize=32)
def _model(source: Source, changes: tuple[tuple[str, float], ...]) -> Model:
    return Model(source, dict(changes))


@cache
def _prelude() -> list[tuple[Form, Span]]:
    text = files("sexp_rgp.worlds.lisp").joinpath("prelude.lisp").read_text(encoding="utf-8")
    return read_all(Source("<prelude>", text))


def _interpreter(draw: Callable[[], float]) -> Interpreter:
    """A Lisp in which a division gives a float, as it does in the engine."""
    lisp = Interpreter(sys.stderr)
    lisp.define_function("%draw", draw, parameters="", help="A random number below 1.")
    for name in ("/", "expt"):
        exact = lisp.operator(symbol(name)).function
        assert exact is not None

        def inexact(*numbers: Form, exact: Any = exact) -> float:
            is_ratio = [type(number) in (int, Fraction) for number in numbers[:1]] == [True]
            return float(exact.call([float(numbers[0]), *numbers[1:]] if is_ratio else [*numbers]))

        lisp.define_function(name, inexact, parameters="&rest numbers", help=exact.header.help)
    return lisp


def _declare_variables(lisp: Interpreter, definition: Definition) -> None:
    """They are global but not dynamic, so a function's parameter may have the same name."""
    for name, _, span in (*definition.lifetime, *definition.state, *definition.controls):
        if lisp.variable(symbol(name)).is_bound:
            raise RgpError(f"`{name}` is already a global variable; choose another name", span)
    for name in (*definition.variables, names.COMPUTING):
        lisp.variable(symbol(name)).value = 0


def _bounds(lowerer: DynamicsLowerer, entry: Entry) -> tuple[float, float]:
    trees = [lowerer.lower_form(form, entry.span, []) for form in entry.forms[-2:]]
    low, high = (Dataflow().number(tree) for tree in trees)
    if isinstance(low, Signal) or isinstance(high, Signal) or low > high:
        raise RgpError(f"`{entry.name}` needs two constant bounds, the lower first", entry.span)
    return float(low), float(high)


class LispSimulator:
    def __init__(self, model: Model) -> None:
        self.model, self.stream = model, new_stream()
        self.lisp = lisp = _interpreter(lambda: uniform(self.stream))
        definition = model.definition
        with lisp.limit(DEFAULT_WORK):
            for form, span in model.definitions():
                lisp.evaluate(form, span)
            _declare_variables(lisp, definition)
            self._code: Code = code_of(definition)
            self._lifetime, self._reset, self._step = (
                lisp.check(form, definition.span) for form in self._code[:3]
            )
        self.variables = {name: lisp.variable(symbol(name)) for name in model.bindings}
        self._observed = [self.variables[name] for name in definition.observed]
        self._inputs = [self.variables[name] for name in definition.inputs]
        self._numbers = [name for name, sort in model.sorts.items() if sort != Sort.TEST]

    def reset(self, seed: int, episode: int) -> None:
        for code, luck in (self._lifetime, LIFETIME_EPISODE), (self._reset, episode):
            seed_episode(self.stream, seed, luck)
            self._run(code, "at the start of an episode")

    def observe(self, observation: NDArray[np.float64]) -> None:
        observation[:] = [variable.value for variable in self._observed]

    def step(self, action: Any) -> tuple[float, int]:
        pairs = zip(action if self.model.controls else (), self.model.controls, strict=True)
        values = [min(max(float(value), low), high) for value, (_, low, high, _) in pairs]
        for variable, value in zip(self._inputs, values or [int(action)], strict=True):
            variable.value = value
        self._run(self._step, f"at step {self.variables[names.STEPS].value + 1}")
        status = TERMINATED if self.variables[names.DONE].value else RUNNING
        return float(self.variables[names.REWARD].value), status

    def state_index(self) -> int:
        return -1

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return total_reward / episodes

    def _run(self, code: Callable[[], Form], moment: str) -> None:
        try:
            with self.lisp.limit(DEFAULT_WORK):
                code()
            for name in self._numbers:
                if self.variables[name].value is None:
                    raise self.model._misfit(name, "is nil, and not a number")
        except RgpError as error:
            subject = self._code.subjects[self.variables[names.COMPUTING].value]
            name = self._assigned_at(error.span, subject)
            cause = f"the world fails {moment}, in working out `{name}`: {error.message}"
            is_own = error.span and error.span.source == self.model.source
            is_own = is_own and error.span != self.model.definition.span
            raise RgpError(cause, error.span if is_own else subject.span) from None

    def _assigned_at(self, place: Span | None, subject: Entry) -> str:
        """The variable of the innermost assignment around an error, or else the subject."""
        definition, name = self.model.definition, subject.name
        waiting: list[Form] = [*definition.clauses.values(), *dict(definition.others)]
        in_subject = place and subject.span and subject.span.start <= place.start < subject.span.end
        starts = [at.start for at in (place, None if in_subject else subject.span) if at]
        while waiting:
            form = waiting.pop()
            span = form.span if type(form) is Cons else None
            if span and any(span.start <= start < span.end for start in starts):
                if operator_of(form) in ("setf", "setq", "incf", "decf"):
                    cells = list(self.lisp.cells(form.cdr))[::2]
                    begun = [c for c in cells if c.car_span and c.car_span.start <= max(starts)]
                    target = (begun or cells)[-1 if begun else 0].car
                    name = target.name if getattr(target, "name", "") in self.variables else name
                waiting += form
        return name
