"""From a program's Lisp to expressions, for the tools that do without the interpreter.

Whatever needs the interpreter (recursion, assignment, loops, lists, output) is refused by name.
"""

from collections import ChainMap
from collections.abc import Iterable
from io import StringIO
from itertools import combinations
from typing import Any, NamedTuple, NoReturn, TypeAlias

from sexp_rgp.agent import expressions as ex
from sexp_rgp.agent.embodiment import NUMBERS
from sexp_rgp.agent.expressions import CHOICES, Binding, Expression, Routine
from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.interpreter import DEFAULT_WORK, Interpreter
from sexp_rgp.lisp.signature import MISSING, is_keyword, read_signature
from sexp_rgp.primitives.operators import BY_NAME, RANGE_TESTS
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, operator_of, symbol
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.source import Span
from sexp_rgp.worlds.maze import Maze
from sexp_rgp.worlds.names import action_numbers
from sexp_rgp.worlds.world import World

ORDERS = frozenset(["<", "<=", ">", ">=", "="])
TESTS = ORDERS | {"/=", "eql"} | {test.name for test in RANGE_TESTS}
ROUNDINGS = frozenset(["floor", "ceiling", "truncate", "round"])
REAL_FUNCTIONS = frozenset(["sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"])
REAL_FUNCTIONS |= {"sinh", "cosh", "tanh"}
ARITHMETIC = frozenset(["+", "-", "*", "/", "abs", "min", "max", "mod", "rem", "expt", "signum"])
ARITHMETIC |= ROUNDINGS | REAL_FUNCTIONS | {"float"}

# Functions of one number that are another operator with a constant second argument.
_WITH_CONSTANT = {"1+": ("+", 1), "1-": ("-", 1), "zerop": ("=", 0)}
_WITH_CONSTANT |= {"plusp": (">", 0), "minusp": ("<", 0)}
# These can pick a number out of a constant list or vector, as from a table of weights.
_ACCESSORS = frozenset(["nth", "elt", "aref", "svref", "car", "first", "second", "third", "length"])
_MOST_DISTINCT = 16  # `/=` compares every pair


class _Local(NamedTuple):
    """A function's `%lambda` form, and the names in scope where it was defined."""

    code: Cons
    scope: "Scope"


# A variable's key is its symbol, and a local function's is its name. None: an argument not given.
Scope: TypeAlias = ChainMap[Any, Binding | _Local | None]


def lower(
    program: Program, world: World | None, form: Form, free: Iterable[str] = ()
) -> Expression:
    """The form, as the program's definitions give it meaning. `free` names further variables.

    With no world, any unknown variable is taken for an observation, and the moves are a maze's.
    """
    span = program.span if form is program.controller else getattr(form, "span", None)
    with deep_recursion():
        lowerer = _Lowerer(program, world)
        scope: Scope = ChainMap({symbol(name): Binding(name) for name in free})
        lowered = lowerer.lower(lowerer.lisp.expand(form, span), span, scope)
    if lowerer.drew:  # a macro may have written the draw into the code
        _refuse("`random`", span, "this program draws random numbers as it loads")
    return lowered


class _Lowerer:
    def __init__(self, program: Program, world: World | None) -> None:
        self.world, self.source = world, program.source
        self.lisp = Interpreter(StringIO())
        self.lisp.random = self._draw
        self.drew = False
        self.functions: dict[Symbol, Cons] = {}
        self.routines: dict[tuple[Cons, tuple[bool, ...]], Routine] = {}
        self.active: set[Cons] = set()
        self.observations: dict[str, Binding] = {}
        for index, variable in enumerate(world.observations if world else ()):
            binding = Binding(variable.name, index)
            self.observations |= {variable.name: binding, f"obs-{index}": binding}
        self.parameters = _world_operators(world)
        with self.lisp.limit(DEFAULT_WORK):
            for definition, span in program.located_definitions:
                self._define(definition, span)

    def _draw(self) -> float:
        self.drew = True
        return 0.0

    def _define(self, form: Form, span: Span) -> None:
        """Evaluate a top-level form, and keep the code of each function that it defines."""
        expanded = True
        while expanded:
            form, expanded = self.lisp.macroexpand_1(form)
        if operator_of(form) == "progn":
            for part in form.cdr or ():
                self._define(part, span)
            return
        if operator_of(form) == "defun":
            form = self.lisp.expand(form, span)
            self.functions[form.cdr.car] = form.cdr.cdr.car
        self.lisp.evaluate(form, span)

    def lower(self, form: Form, span: Span | None, scope: Scope) -> Expression:
        if type(form) is Symbol and form is not T and not is_keyword(form):
            return self._variable(form, span, scope)
        if type(form) is not Cons:
            return self._constant(form, span)
        span, name = self._place(form.span, span), form.car.name
        if name in ("let", "let*"):
            return self._let(form, span, scope)
        if name in ("flet", "labels"):
            inner = _extended(scope)
            for function, code in form.cdr.car or ():
                inner[function.name] = _Local(code, inner if name == "labels" else scope)
            return self._body(form.cdr.cdr, span, inner)
        if name == "quote":
            return self._constant(form.cdr.car, span)
        if name == "%supplied":
            return ex.constant(T if scope[form.cdr.car] else None, span)
        if name == "if" and operator_of(form.cdr.car) == "%supplied":
            _, test, given, default = form
            return self.lower(given if scope[test.cdr.car] else default, span, scope)
        if function := scope.get(name) or self._global_function(form.car, span):
            assert isinstance(function, _Local)
            return self._call(form, function, span, scope)
        if name in _ACCESSORS or name == "member":
            return self._over_data(form, span, scope)
        return self._operation(form, span, scope)

    def _place(self, own: Span | None, outer: Span | None) -> Span | None:
        """The nearest place in the user's own text, not in a standard macro's."""
        return own if own and (outer is None or own.source is self.source) else outer

    def _each(self, cell: Form, span: Span | None, scope: Scope) -> list[Expression]:
        parts = []
        while cell is not None:
            parts.append(self.lower(cell.car, self._place(cell.car_span, span), scope))
            cell = cell.cdr
        return parts

    def _body(self, cell: Form, span: Span | None, scope: Scope) -> Expression:
        return ex.sequence(self._each(cell, span, scope), span)

    def _constant(self, value: Form, span: Span | None, name: str = "") -> Expression:
        if not (value is None or value is T or type(value) in NUMBERS):
            what = f"`{name}`, which is {brief(value)}," if name else f"`{brief(value)}`"
            _refuse(what, span, "only numbers, t and nil can be values")
        return ex.constant(value, span, name)

    def _variable(self, name: Symbol, span: Span | None, scope: Scope) -> Expression:
        if isinstance(binding := scope.get(name) or self.observations.get(name.name), Binding):
            return ex.variable(binding, span)
        if self.lisp.variable(name).is_bound:
            return self._constant(self._global_value(name, span), span, name.name)
        if self.world is None:
            return ex.variable(self.observations.setdefault(name.name, Binding(name.name)), span)
        hint = did_you_mean(name.name, self.observations)
        raise RgpError(f"unknown variable `{brief(name)}`{hint}", span)

    def _global_value(self, name: Symbol, span: Span | None) -> Form:
        if self.drew:
            _refuse(f"`{brief(name)}`", span, "this program draws random numbers as it loads")
        return self.lisp.variable(name).value

    def _bind(self, name: Symbol, span: Span | None) -> Binding:
        if self.lisp.variable(name).is_special:
            _refuse(f"rebinding the global `{brief(name)}`", span, "pass it as an argument")
        return Binding(name.name)

    def _let(self, form: Cons, span: Span | None, scope: Scope) -> Expression:
        inner, bound = _extended(scope), []
        for pair in form.cdr.car or ():
            value = self._body(pair.cdr, span, inner if form.car.name == "let*" else scope)
            inner[pair.car] = binding = self._bind(pair.car, span)
            bound.append((binding, value))
        body = self._body(form.cdr.cdr, span, inner)
        for binding, value in reversed(bound):
            body = ex.let(binding, value, body, span)
        return body

    def _global_function(self, name: Symbol, span: Span | None) -> _Local | None:
        function = self.lisp.operator(name).function
        if function is None or function.header.origin != "user":
            return None
        if name not in self.functions or self.functions[name].cdr.car is not function.header:
            _refuse(f"`{brief(name)}`", span, "define it with a defun at this file's top level")
        return _Local(self.functions[name], ChainMap())

    def _call(self, form: Cons, function: _Local, span: Span | None, scope: Scope) -> Expression:
        signature = function.code.cdr.car.signature
        if signature.rest:
            _refuse(f"`{brief(form.car)}`", span, "it takes &rest arguments")
        try:
            slots = signature.match(form.car.name, list(form)[1:])
        except RgpError as error:
            raise RgpError(error.message, span) from None
        arguments = [self.lower(slot, span, scope) for slot in slots if slot is not MISSING]
        key = function.code, tuple(slot is not MISSING for slot in slots)
        if key not in self.routines:
            self.routines[key] = self._routine(function, key[1], span)
        return ex.routine_call(self.routines[key], arguments, span)

    def _routine(self, function: _Local, given: tuple[bool, ...], span: Span | None) -> Routine:
        header, names = function.code.cdr.car, function.code.cdr.cdr.car or ()
        if function.code in self.active:
            _refuse(f"`{header.name}`", span, "it is recursive")
        self.active.add(function.code)
        bindings = {
            name: self._bind(name, span) if is_given else None
            for name, is_given in zip(names, given, strict=True)
        }
        scope = _extended(function.scope)
        scope.update(bindings)
        body = self._body(function.code.cdr.cdr.cdr, span, scope)
        self.active.remove(function.code)
        return Routine(header.name, header.help, [each for each in bindings.values() if each], body)

    def _data(self, form: Form, span: Span | None, scope: Scope) -> Form:
        """The value of a literal or a global; MISSING for any other form."""
        if operator_of(form) == "quote":
            return form.cdr.car
        if type(form) is Symbol and form is not T:
            is_global = form not in scope and self.lisp.variable(form).is_bound
            return self._global_value(form, span) if is_global else MISSING
        return MISSING if type(form) is Cons else form

    def _over_data(self, form: Cons, span: Span | None, scope: Scope) -> Expression:
        data = [self._data(part, span, scope) for part in form.cdr or ()]
        if form.car.name == "member" and len(data) == 2 and isinstance(data[1], Cons | None):
            key = self.lower(form.cdr.car, span, scope)
            if not key.chooses:
                keys = [self._constant(each, span) for each in self.lisp.items(data[1])]
                tests = [ex.operation("eql", [key, each], span) for each in keys]
                return ex.connective("or", tests, span)
        if any(each is MISSING for each in data):
            _refuse(f"`{form.car}`", span, "its arguments are not all constants")
        try:
            return self._constant(self.lisp.call(form.car, *data), span)
        except RgpError as error:
            raise RgpError(error.message, span) from None

    def _operation(self, form: Cons, span: Span | None, scope: Scope) -> Expression:
        name = form.car.name
        self._check_call(form, span)
        parts = self._each(form.cdr, span, scope)
        if name == "if":
            otherwise = parts[2] if parts[2:] else ex.constant(None, span)
            return ex.conditional(parts[0], parts[1], otherwise, span)
        if name in ("and", "or"):
            return ex.connective(name, parts, span)
        if name == "progn":
            return ex.sequence(parts, span)
        if name in CHOICES:
            return ex.choice(name, parts, span)
        if name in self.parameters and name not in TESTS:
            return ex.action(name, parts, span)
        made = _arithmetic(name, parts, span)
        for observed in BY_NAME[name].observes if name in BY_NAME else ():
            made.arguments = [*made.arguments, self._variable(symbol(observed), span, ChainMap())]
            made.free |= made.arguments[-1].free
        return made

    def _check_call(self, form: Cons, span: Span | None) -> None:
        name = form.car.name
        if name in self.parameters:
            signature = read_signature(self.parameters[name])
        elif name in _PURE:
            signature = self.lisp.builtins[form.car].header.signature
        elif form.car in self.lisp.builtins or name.startswith(("%", "(setf")):
            written = span and span.source.text[span.start : span.end].lstrip("(").split()
            shown = written[0].rstrip(")").lower() if written else name
            _refuse(f"`{shown}`", span, "only tests, arithmetic and actions can")
        else:
            known = [*self.parameters, *_PURE, *(each.name for each in self.functions)]
            raise RgpError(f"unknown function `{brief(form.car)}`{did_you_mean(name, known)}", span)
        try:
            signature.check_count(name, len(list(form)) - 1)
        except RgpError as error:
            raise RgpError(error.message, span) from None


_PURE = {"if", "and", "or", "not", "null", "progn", "evenp", "oddp", "eq", "equal", "/=", "eql"}
_PURE |= ORDERS | ARITHMETIC | set(_WITH_CONSTANT)


def _arithmetic(name: str, parts: list[Expression], span: Span | None) -> Expression:
    """The operation, in as few operators as say the same."""
    if name in _WITH_CONSTANT:
        name, number = _WITH_CONSTANT[name]
        parts = [*parts, ex.constant(number, span)]
    elif name in ("evenp", "oddp"):
        remainder = ex.operation("mod", [*parts, ex.constant(2, span)], span)
        name, parts = "=", [remainder, ex.constant(int(name == "oddp"), span)]
    elif name == "/=" and len(parts) > 2:
        if len(parts) > _MOST_DISTINCT or any(part.chooses for part in parts):
            _refuse("this `/=`", span, f"it takes at most {_MOST_DISTINCT} numbers and no choice")
        pairs = [ex.operation(name, pair, span) for pair in combinations(parts, 2)]
        return ex.connective("and", pairs, span)
    return ex.operation({"null": "not", "eq": "eql", "equal": "eql"}.get(name, name), parts, span)


def _world_operators(world: World | None) -> dict[str, str]:
    """The lambda list of each operator that a controller has beyond Lisp's own."""
    operators = {name: " ".join(BY_NAME[name].parameters) for name in CHOICES}
    operators["choice"] = "option &rest options"
    observed = {variable.name for variable in world.observations} if world else None
    for test in RANGE_TESTS:
        if observed is None or observed.issuperset(test.observes):
            operators[test.name] = " ".join(test.parameters)
    if world and world.controls:
        return operators | {"act": " ".join(f"v{index}" for index in range(len(world.controls)))}
    actions = action_numbers((world or Maze).actions)
    moves = (*actions, *(world or Maze).monitored, "pickmove", "randmove")
    return operators | dict.fromkeys(moves, "") | {"act": "index" if world else "&rest values"}


def _extended(scope: Scope) -> Scope:
    """A scope within this one. Long chains are flattened, so that look-ups stay quick."""
    return ChainMap({}, dict(scope)) if len(scope.maps) > 32 else scope.new_child()


def _refuse(what: str, span: Span | None, reason: str) -> NoReturn:
    raise RgpError(f"{what} cannot be used outside the interpreter: {reason}", span)
