"""From a program's Lisp to the typed tree, for the tools that do without the interpreter.

Whatever needs the interpreter (recursion, loops, lists, output) is refused by name.
"""

from collections import ChainMap
from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import partial
from io import StringIO
from itertools import combinations
from typing import Any, NamedTuple, NoReturn, Protocol, TypeAlias

from sexp_rgp import operators as op
from sexp_rgp.ir import building
from sexp_rgp.ir.interface import Interface, action_numbers
from sexp_rgp.ir.tree import NO_SLOT, Binding, Node, StateVariable, UserFunction, truth
from sexp_rgp.lisp.interpreter import DEFAULT_WORK, Interpreter
from sexp_rgp.lisp.signature import MISSING, is_keyword, read_signature
from sexp_rgp.operators import BY_NAME, CODES, Family
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, call, from_items, operator_of, symbol
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.source import Source, Span

# Functions of one number that are another operator with a constant second argument.
_WITH_CONSTANT = {
    name: (code, number)
    for code, entry in enumerate(op.OPERATORS)
    for name, number in entry.shorthands.items()
}
_REMAINDERS = {"evenp": 0, "oddp": 1}
_SYNONYMS = {"null": "not", "eq": "eql", "equal": "eql"}
# These can pick a number out of a constant list or vector, as from a table of weights.
ACCESSORS = frozenset(["nth", "elt", "aref", "svref", "car", "first", "second", "third", "length"])
OUTSIDE = "outside the interpreter"
_MOST_DISTINCT = 16  # `/=` compares every pair
_PURE = op.names_in(Family.BRANCH, Family.LOGIC, Family.COMPARISON, Family.ARITHMETIC)
_PURE |= {"progn", *_WITH_CONSTANT, *_REMAINDERS, *_SYNONYMS}


class Text(Protocol):
    """What is read of a program."""

    @property
    def source(self) -> Source: ...

    @property
    def located_definitions(self) -> tuple[tuple[Form, Span], ...]: ...

    @property
    def controller(self) -> Form: ...

    @property
    def span(self) -> Span: ...


class _Local(NamedTuple):
    """A function's `%lambda` form, and the names in scope where it was defined."""

    code: Cons
    scope: "Scope"


# A variable's key is its symbol, and a local function's is its name. None: an argument not given.
Scope: TypeAlias = ChainMap[Any, Binding | _Local | None]
Names: TypeAlias = Collection[Symbol]


def lower(program: Text, world: Interface) -> Node:
    """The controller, as the program's definitions give it meaning.

    In a world that names no observations, any unknown variable is left free.
    """
    with deep_recursion(), collector_paused():
        return _lowerer(program, world).lower_form(program.controller, program.span, [])


def lower_function(program: Text, world: Interface, name: str, count: int) -> UserFunction:
    """One of the program's functions, as it is when given this many arguments."""
    parameters = [Binding(f"argument-{index}-of-{name}") for index in range(count)]
    form = call(name, *(symbol(parameter.name) for parameter in parameters))
    with deep_recursion():
        function: UserFunction = _lowerer(program, world).lower_form(form, None, parameters).value
    return function


def _lowerer(program: Text, world: Interface) -> "Lowerer":
    lowerer = Lowerer(Interpreter(StringIO()), program.source, world)
    lowerer.define(program.located_definitions)
    return lowerer


class Lowerer:
    # For refusals: where the code is to run, and what may be used there.
    setting, usable = OUTSIDE, "only tests, arithmetic, memory and actions can"

    def __init__(self, lisp: Interpreter, source: Source, world: Interface) -> None:
        self.lisp, self.source, self.world = lisp, source, world
        self.lisp.random = self._draw
        self.drew = False
        self.definitions: dict[Symbol, Cons] = {}
        self.functions: dict[tuple[Cons, tuple[bool, ...]], UserFunction] = {}
        self.choices: dict[Cons, int] = {}
        self.active: set[Cons] = set()
        self.free: dict[str, Binding] = {}
        self.assigned: set[Symbol] = set()  # the globals that are state, and not constants
        self.observations: dict[str, int] = {}
        for index, variable in enumerate(world.observations):
            self.observations |= {variable.name: index, f"obs-{index}": index}
        self.actions = action_numbers(world.actions)
        self.parameters = _world_operators(world) | dict.fromkeys(self.actions, "")

    def define(self, definitions: Iterable[tuple[Form, Span | None]]) -> None:
        with self.lisp.limit(DEFAULT_WORK):
            for definition, span in definitions:
                self._define(definition, span)

    def lower_form(self, form: Form, span: Span | None, free: list[Binding]) -> Node:
        scope: Scope = ChainMap({symbol(binding.name): binding for binding in free})
        core, known = self.lisp.expand(form, span), len(self.assigned)
        lowered = self._lower(core, span, scope)
        if len(self.assigned) > known:  # it may have read one of them as a constant
            self.functions.clear()
            lowered = self._lower(core, span, scope)
        if self.drew:  # a macro may have written the draw into the code
            self._refuse("`random`", span, "this program draws random numbers as it loads")
        return lowered

    def _refuse(self, what: str, span: Span | None, reason: str) -> NoReturn:
        refuse(what, span, reason, self.setting)

    def _draw(self) -> float:
        self.drew = True
        return 0.0

    def _define(self, form: Form, span: Span | None) -> None:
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
            self.definitions[form.cdr.car] = form.cdr.cdr.car
        self.lisp.evaluate(form, span)

    def _lower(self, form: Form, span: Span | None, scope: Scope) -> Node:
        if type(form) is Symbol and form is not T and not is_keyword(form):
            return self._variable(form, span, scope)
        if type(form) is not Cons:
            return self._literal(form, span)
        span, name = self._place(form.span, span), form.car.name
        if name in ("let", "let*"):
            return self._let(form, span, scope)
        if name in ("flet", "labels"):
            inner = _extended(scope)
            for function, code in form.cdr.car or ():
                inner[function.name] = _Local(code, inner if name == "labels" else scope)
            return self._body(form.cdr.cdr, span, inner)
        if name == "quote":
            return self._literal(form.cdr.car, span)
        if name == "setq":
            return self._setq(form, span, scope)
        if name == "%supplied":
            return truth(scope[form.cdr.car] is not None, span)
        if name == "if" and operator_of(form.cdr.car) == "%supplied":
            _, test, given, default = form
            return self._lower(given if scope[test.cdr.car] else default, span, scope)
        if function := scope.get(name) or self._global_function(form.car, span):
            assert isinstance(function, _Local)
            return self._call(form, function, span, scope)
        if name in ACCESSORS or name == "member":
            return self._over_data(form, span, scope)
        self._check_call(form, span)
        made = self._operation(name, self._each(form.cdr, span, scope), span, scope)
        if made.code in op.CHOOSERS and made.slot == NO_SLOT:
            return made._replace(slot=self.choices.setdefault(form, len(self.choices)))
        return made

    def _literal(self, value: Form, span: Span | None, name: str = "") -> Node:
        return _constant(value, span, name)

    def _place(self, own: Span | None, outer: Span | None) -> Span | None:
        """The nearest place in the user's own text, not in a standard macro's."""
        return own if own and (outer is None or own.source is self.source) else outer

    def _each(self, cell: Form, span: Span | None, scope: Scope) -> list[Node]:
        parts = []
        while cell is not None:
            parts.append(self._lower(cell.car, self._place(cell.car_span, span), scope))
            cell = cell.cdr
        return parts

    def _body(self, cell: Form, span: Span | None, scope: Scope, own: Names = ()) -> Node:
        """The `own` variables end with this body, so a step that assigns one can bind it anew."""
        steps = []
        while cell is not None:
            form, place, cell = cell.car, self._place(cell.car_span, span), cell.cdr
            name, target = operator_of(form), _target(form) if own and cell else None
            if own and name == "progn" and form.cdr:
                cell = from_items(form.cdr, cell)
            elif target is not None and target in own:
                value, inner = self._new_value(form, target, place, scope), _extended(scope)
                inner[target] = binding = Binding(target.name)
                steps.append(building.let(binding, value, self._body(cell, span, inner, own), span))
                break
            elif name in ("let", "let*") and cell is None:
                steps.append(self._let(form, self._place(form.span, place), scope, own))
            else:
                steps.append(self._lower(form, place, scope))
        return building.sequence(steps, span)

    def _new_value(self, step: Form, target: Symbol, span: Span | None, scope: Scope) -> Node:
        """What the variable holds after a step of which it is the `_target`."""
        if step is None:
            return self._lower(target, span, scope)
        span, (head, first, *others) = self._place(step.span, span), step
        if head.name == "setq":
            return self._body(step.cdr.cdr, span, scope)
        if head.name == "progn":
            return self._new_value(first, target, span, scope)
        test = self._lower(first, span, scope)
        branches = [self._new_value(each, target, span, scope) for each in [*others, None][:2]]
        return building.conditional(test, branches[0], branches[1], span)

    def _variable(self, name: Symbol, span: Span | None, scope: Scope) -> Node:
        if isinstance(binding := scope.get(name), Binding):
            return Node(op.VARIABLE, binding, span=span)
        if name.name in self.observations:
            return Node(op.OBSERVATION, self.observations[name.name], span=span)
        if self._is_state(name):
            return Node(op.STATE, self._state_variable(name, span), span=span)
        if self.lisp.variable(name).is_bound:
            return self._literal(self._global_value(name, span), span, name.name)
        if not self.observations:
            return Node(op.VARIABLE, self.free.setdefault(name.name, Binding(name.name)), span=span)
        hint = did_you_mean(name.name, self.observations)
        raise RgpError(f"unknown variable `{brief(name)}`{hint}", span)

    def _is_state(self, name: Symbol) -> bool:
        return name in self.assigned or self.lisp.variable(name).initial is not MISSING

    def _state_variable(self, name: Symbol, span: Span | None) -> StateVariable:
        value, initial = self._global_value(name, span), self.lisp.variable(name).initial
        first = _constant(value if initial is MISSING else initial, span, name.name)
        value = bool(first.value) if first.code == op.TRUTH else first.value
        return StateVariable(name.name, value, lasts_lifetime=initial is MISSING)

    def _setq(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        name, variable = form.cdr.car, self.lisp.variable(form.cdr.car)
        what = f"this assignment to `{brief(name)}`"
        if name in scope:
            self._refuse(what, span, "make it a step of the body that binds the variable")
        if name.name in self.observations or variable.is_constant:
            raise RgpError(f"`{brief(name)}` cannot be set; use another name", span)
        if not variable.is_bound:
            self._refuse(what, span, "give it a first value, with `defstate` or `defvar`")
        self.assigned.add(name)
        made = building.applied(op.SET_STATE, self._each(form.cdr.cdr, span, scope), span)
        return made._replace(value=self._state_variable(name, span))

    def _global_value(self, name: Symbol, span: Span | None) -> Form:
        if self.drew:
            self._refuse(f"`{brief(name)}`", span, "this program draws random numbers as it loads")
        return self.lisp.variable(name).value

    def _bind(self, name: Symbol, span: Span | None) -> Binding:
        if self.lisp.variable(name).is_special:
            self._refuse(f"rebinding the global `{brief(name)}`", span, "pass it as an argument")
        return Binding(name.name)

    def _let(self, form: Cons, span: Span | None, scope: Scope, own: Names = ()) -> Node:
        inner, bound = _extended(scope), []
        for pair in form.cdr.car or ():
            value = self._body(pair.cdr, span, inner if form.car.name == "let*" else scope)
            inner[pair.car] = binding = self._bind(pair.car, span)
            bound.append((binding, value))
        body = self._body(form.cdr.cdr, span, inner, {*own, *inner.maps[0]})
        for binding, value in reversed(bound):
            body = building.let(binding, value, body, span)
        return body

    def _global_function(self, name: Symbol, span: Span | None) -> _Local | None:
        function = self.lisp.operator(name).function
        if function is None or function.header.origin != "user":
            return None
        if name not in self.definitions or self.definitions[name].cdr.car is not function.header:
            self._refuse(
                f"`{brief(name)}`", span, "define it with a defun at this file's top level"
            )
        return _Local(self.definitions[name], ChainMap())

    def _call(self, form: Cons, local: _Local, span: Span | None, scope: Scope) -> Node:
        signature = local.code.cdr.car.signature
        if signature.rest:
            self._refuse(f"`{brief(form.car)}`", span, "it takes &rest arguments")
        try:
            slots = signature.match(form.car.name, list(form)[1:])
        except RgpError as error:
            raise RgpError(error.message, span) from None
        given = [slot for slot in slots if slot is not MISSING]
        arguments = [self._lower(slot, span, scope) for slot in given]
        if signature.takes_keys and self.assigned:
            self._check_order(form, slots, arguments, span)
        key = local.code, tuple(slot is not MISSING for slot in slots)
        if key not in self.functions:
            self.functions[key] = self._function(local, key[1], span)
        function = self.functions[key]
        if not (signature.takes_keys and sum(arg.effects.chooses for arg in arguments) > 1):
            return building.function_call(function, arguments, span)
        # Choices are made in the order that they are written, which need not be the parameters'.
        order = sorted(range(len(given)), key=lambda index: list(form).index(given[index]))

        def called(values: list[Node]) -> Node:
            in_place = [values[order.index(index)] for index in range(len(order))]
            return building.function_call(function, in_place, span)

        return building.evaluated_once([arguments[index] for index in order], called, span)

    def _check_order(
        self, form: Cons, slots: list[Form], arguments: list[Node], span: Span | None
    ) -> None:
        """Keyword arguments are lowered in the order of the parameters, which state could tell."""
        written = iter(form.cdr or ())
        is_in_order = all(slot in written for slot in slots if slot is not MISSING)
        if not is_in_order and any(arg.effects.sets for arg in arguments):
            reason = "an argument assigns, so give the keywords in the order of its parameters"
            self._refuse(f"this call of `{brief(form.car)}`", span, reason)

    def _function(self, local: _Local, given: tuple[bool, ...], span: Span | None) -> UserFunction:
        header, names = local.code.cdr.car, local.code.cdr.cdr.car or ()
        if local.code in self.active:
            self._refuse(f"`{header.name}`", span, "it is recursive")
        self.active.add(local.code)
        bindings = {
            name: self._bind(name, span) if is_given else None
            for name, is_given in zip(names, given, strict=True)
        }
        scope = _extended(local.scope)
        scope.update(bindings)
        body = self._body(local.code.cdr.cdr.cdr, span, scope, bindings)
        self.active.remove(local.code)
        return UserFunction(
            header.name, header.help, [one for one in bindings.values() if one], body
        )

    def _data(self, form: Form, span: Span | None, scope: Scope) -> Form:
        """The value of a literal or a global; MISSING for any other form."""
        if operator_of(form) == "quote":
            return form.cdr.car
        if type(form) is Symbol and form is not T:
            is_global = form not in scope and self.lisp.variable(form).is_bound
            is_constant = is_global and not self._is_state(form)
            return self._global_value(form, span) if is_constant else MISSING
        return MISSING if type(form) is Cons else form

    def _over_data(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        data = [self._data(part, span, scope) for part in form.cdr or ()]
        if form.car.name == "member" and len(data) == 2 and isinstance(data[1], Cons | None):
            key = self._lower(form.cdr.car, span, scope)
            keys = [_constant(each, span) for each in self.lisp.items(data[1])]

            def is_among(parts: list[Node]) -> Node:
                tests = [building.applied(op.EQL, [*parts, each], span) for each in keys]
                return building.connective(op.OR, tests, span)

            return building.evaluated_once([key], is_among, span)
        if any(each is MISSING for each in data):
            self._refuse(f"`{form.car}`", span, "its arguments are not all constants")
        try:
            return _constant(self.lisp.call(form.car, *data), span)
        except RgpError as error:
            raise RgpError(error.message, span) from None

    def _operation(self, name: str, parts: list[Node], span: Span | None, scope: Scope) -> Node:
        world = self.world
        if name in self.actions:
            return Node(op.ACT, self.actions[name], span=span)
        if name in world.monitored or name == "pickmove":
            names = world.actions if name == "pickmove" else [world.actions[world.monitored[name]]]
            moves = [self._lower(call(move), span, scope) for move in names]
            return building.choice(op.CHOICE, moves, len(world.actions), span)
        if name == "act":
            return self._act(parts, span)
        if name == "if":
            test, then, otherwise = [*parts, truth(False, span)][:3]
            return building.conditional(test, then, otherwise, span)
        if name in ("and", "or"):
            return building.connective(CODES[name], parts, span)
        if name == "progn":
            return building.sequence(parts, span)
        if CODES.get(name) in op.CHOICES:
            return building.choice(CODES[name], parts, len(world.actions), span)
        for observed in BY_NAME[name].observes if name in BY_NAME else ():
            parts.append(self._variable(symbol(observed), span, ChainMap()))
        if name == "float" or (CODES.get(name) in op.COMPARISONS and len(parts) != 2):
            # These may be spelled with an argument twice or out of turn.
            return building.evaluated_once(parts, partial(_in_table_terms, name, span=span), span)
        return _in_table_terms(name, parts, span)

    def _act(self, parts: list[Node], span: Span | None) -> Node:
        if self.world.controls or len(parts) != 1:
            return building.applied(op.CONTROL, parts, span)
        index = parts[0].value if parts[0].code == op.CONSTANT else None
        if type(index) is int and 0 <= index < len(self.world.actions):
            return Node(op.ACT, index, span=span)
        return building.applied(op.ACT_BY_NUMBER, parts, span)

    def _check_call(self, form: Cons, span: Span | None) -> None:
        name = form.car.name
        if name in self.parameters:
            signature = read_signature(self.parameters[name])
        elif name in _PURE:
            builtin = self.lisp.builtins.get(form.car)
            parameters = "" if builtin else BY_NAME[name].parameters
            signature = builtin.header.signature if builtin else read_signature(parameters)
        elif form.car in self.lisp.builtins or name == "break" or name.startswith(("%", "(setf")):
            written = span and span.source.text[span.start : span.end].lstrip("(").split()
            shown = written[0].rstrip(")").lower() if written else name
            self._refuse(f"`{shown}`", span, self.usable)
        else:
            known = [*self.parameters, *_PURE, *(each.name for each in self.definitions)]
            raise RgpError(f"unknown function `{brief(form.car)}`{did_you_mean(name, known)}", span)
        try:
            signature.check_count(name, len(list(form)) - 1)
        except RgpError as error:
            raise RgpError(error.message, span) from None


def _target(step: Form) -> Form:
    """The variable, if all that a step does is to assign to one, perhaps under an `if`."""
    name = operator_of(step)
    if name == "setq":
        return step.cdr.car
    if name == "progn" and step.cdr and not step.cdr.cdr:
        return _target(step.cdr.car)
    branches = step.cdr.cdr if name == "if" else ()
    targets = {_target(branch) for branch in branches if branch is not None}
    return targets.pop() if len(targets) == 1 else None


def _constant(value: Form, span: Span | None, name: str = "") -> Node:
    if value is None or value is T:
        return truth(value is T, span)._replace(name=name)
    if type(value) not in (int, float, Fraction):
        what = f"`{name}`, which is {brief(value)}," if name else f"`{brief(value)}`"
        refuse(what, span, "only numbers, t and nil can be values")
    return Node(op.CONSTANT, value, span=span, name=name)


def _in_table_terms(name: str, parts: list[Node], span: Span | None) -> Node:
    """A test or a sum, with the table's operators and no fewer numbers than their rules take."""
    if name in _WITH_CONSTANT:
        code, number = _WITH_CONSTANT[name]
        return building.applied(code, [*parts, _constant(number, span)], span)
    if name in _REMAINDERS:
        remainder = building.applied(op.MOD, [*parts, _constant(2, span)], span)
        return building.applied(op.EQL, [remainder, _constant(_REMAINDERS[name], span)], span)
    code = CODES[_SYNONYMS.get(name, name)]
    entry, made = op.OPERATORS[code], building.applied(code, parts, span)
    if not parts and entry.identity is not None:
        return _constant(entry.identity, span)
    if len(parts) == 1 and entry.family is Family.COMPARISON:  # one number is in any order
        return building.applied(op.EQUAL, parts * 2, span)
    if code == op.FLOAT and parts[1:]:
        return building.sequence([parts[1], made.with_args(parts[:1])], span)
    if code == op.UNEQUAL and len(parts) > 2:
        if len(parts) > _MOST_DISTINCT:
            refuse("this `/=`", span, f"it takes at most {_MOST_DISTINCT} numbers")
        pairs = [made.with_args(pair) for pair in combinations(parts, 2)]
        return building.sequence([*parts[2:], building.connective(op.AND, pairs, span)], span)
    return made


def _world_operators(world: Interface) -> dict[str, str]:
    """The lambda list of each operator that a controller has beyond Lisp's own."""
    observed = {variable.name for variable in world.observations}
    operators = {
        name: BY_NAME[name].parameters
        for name in op.names_in(Family.CHOICE, Family.RANGE, Family.MEMORY)
        if not observed or observed.issuperset(BY_NAME[name].observes)
    }
    if world.controls:
        return operators | {"act": " ".join(f"v{index}" for index in range(len(world.controls)))}
    moves = dict.fromkeys((*world.monitored, "pickmove", "randmove"), "")
    return operators | moves | {"act": "index" if observed else "&rest values"}


def _extended(scope: Scope) -> Scope:
    """A scope within this one. Long chains are flattened, so that look-ups stay quick."""
    return ChainMap({}, dict(scope)) if len(scope.maps) > 32 else scope.new_child()


def refuse(what: str, span: Span | None, reason: str, setting: str = OUTSIDE) -> NoReturn:
    raise RgpError(f"{what} cannot be used {setting}: {reason}", span)
