"""Lowers a world's code, which may also assign, loop, draw, and use lists and vectors."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import count
from typing import Any, NamedTuple, NoReturn

from sexp_rgp import operators as op
from sexp_rgp.ir.dataflow import SEQUENCE_FUNCTIONS, Vector
from sexp_rgp.ir.interface import Variable
from sexp_rgp.ir.lowering import Lowerer, Names, Scope
from sexp_rgp.ir.tree import Binding, Node, constant, operation, truth
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.operators import LARGEST_EXACT
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, call, operator_of, symbol
from sexp_rgp.syntax.printer import brief, write
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.wording import counted

MAX_TABLE = 100_000  # entries
MAX_RANDOM_LIMIT = 2**32  # past this, Lisp's `random` makes more than one draw


class _NoInterface(NamedTuple):
    observations: tuple[Variable, ...] = ()
    actions: tuple[str, ...] = ()
    controls: tuple[Variable, ...] = ()
    monitored: Any = ()


class DynamicsLowerer(Lowerer):
    """`variables` are the world's own. Its functions see them too, unless a local hides one.

    `advice` is for names that a user may well take for variables.
    """

    setting = "in a world"
    usable = "only arithmetic, tests, assignments and loops of a constant count can"

    def __init__(
        self,
        lisp: Interpreter,
        source: Source,
        variables: Iterable[Binding],
        advice: Mapping[str, str],
    ) -> None:
        super().__init__(lisp, source, _NoInterface())
        self.parameters = {}
        self.variables = {binding.name: binding for binding in variables}
        self.advice = advice
        self._tables: dict[int, tuple[Form, Any]] = {}  # by id, with the form to keep that valid

    def _lower(self, form: Form, span: Span | None, scope: Scope) -> Node:
        name = operator_of(form) or ""
        if name not in _RULES and name not in SEQUENCE_FUNCTIONS:
            return super()._lower(form, span, scope)
        rule = _RULES.get(name, DynamicsLowerer._sequence_function)
        return rule(self, form, self._place(form.span, span), scope)

    def _body(self, cell: Form, span: Span | None, scope: Scope, own: Names = ()) -> Node:
        steps = self._each(cell, span, scope) or [truth(False, span)]
        return operation(op.PROGN, *steps, span=span) if steps[1:] else steps[0]

    def _progn(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        return self._body(form.cdr, span, scope)

    def _block(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        return self._body(form.cdr.cdr, span, scope)

    def _return(self, form: Cons, span: Span | None, scope: Scope) -> NoReturn:
        self._refuse("an early return", span, "put the rest in the other branch of an `if`")

    def _while(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        test, body = self._lower(form.cdr.car, span, scope), self._body(form.cdr.cdr, span, scope)
        return operation(op.WHILE, test, body, span=span)

    def _setq(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        target = self._lower(form.cdr.car, self._place(form.cdr.car_span, span), scope)
        if target.code != op.VARIABLE:
            reason = "a world's globals are constants, and what changes belongs in `:state`"
            raise RgpError(f"`{brief(form.cdr.car)}` cannot be assigned: {reason}", span)
        return operation(op.ASSIGN, target, self._body(form.cdr.cdr, span, scope), span=span)

    def _error(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        """Any failure will do. The value is whole, so that it suits any other branch's number."""
        return operation(op.PROGN, operation(op.SQRT, constant(-1)), Node(op.CONSTANT, 0))

    def _fraction(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        return Node(op.DRAW, span=span)

    def _random(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        limits = self._each(form.cdr, span, scope)
        limit = limits[0].value if [each.code for each in limits] == [op.CONSTANT] else None
        if not isinstance(limit, int | float) or not 0 < limit <= MAX_RANDOM_LIMIT:
            self._refuse("this `random`", span, "give it one positive constant, or use `uniform`")
        scaled = operation(op.MULTIPLY, Node(op.DRAW), limits[0], span=span)
        return operation(op.FLOOR, scaled, span=span) if isinstance(limit, int) else scaled

    def _sequence_function(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        name, cell, options = form.car.name, form.cdr, list(form)[2:]
        if name in ("make-list", "make-array") and options[:1] == [symbol(":initial-element")]:
            cell = Cons(cell.car, cell.cdr.cdr, None, cell.car_span)
        elif name == "make-array" and not options:
            cell = cell and Cons(cell.car, Cons(0, None), None, cell.car_span)
        elif name == "coerce" and [write(each) for each in options] == ["'list"]:
            cell = Cons(cell.car, None, None, cell.car_span)  # `loop` writes this for `across`
        elif name in ("make-list", "make-array"):
            self._refuse(f"this `{name}`", span, f"write ({name} 10 :initial-element 0.0)")
        elif name == "coerce":
            self._refuse("this `coerce`", span, "use `float` or `floor`")
        parts, wanted = self._each(cell, span, scope), SEQUENCE_FUNCTIONS[name]
        if wanted is not None and wanted != len(parts):
            raise RgpError(f"in a world, `{name}` takes {counted(wanted, 'argument')}", span)
        return Node(op.SEQUENCE, name, tuple(parts), span=span)

    def _over_data(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        """Only `member` is left. It mentions its key many times, which must be evaluated once."""
        if form.cdr is None or type(form.cdr.car) is not Cons:
            return super()._over_data(form, span, scope)
        key = Symbol("key")
        bindings = Cons(Cons(key, Cons(form.cdr.car, None)), None)
        return self._let(
            call("let", bindings, Cons(form.car, Cons(key, form.cdr.cdr))), span, scope
        )

    def _data(self, form: Form, span: Span | None, scope: Scope) -> Form:
        is_own = type(form) is Symbol and form.name in self.variables
        return super()._data(Cons(form, None) if is_own else form, span, scope)

    def _operation(self, name: str, parts: list[Node], span: Span | None, scope: Scope) -> Node:
        if name == "atan" and len(parts) == 2:  # a whole zero has no sign in Lisp, so none counts
            parts = [operation(op.ADD, part, constant(0), span=part.span) for part in parts]
        if name != "float" and op.CODES.get(name) not in op.COMPARISONS:
            return super()._operation(name, parts, span, scope)
        # These may be spelled with an argument twice or out of turn, and it may draw or assign.
        names = [Node(op.VARIABLE, Binding("argument"), span=part.span) for part in parts]
        made = super()._operation(name, names, span, scope)
        for variable, part in zip(reversed(names), reversed(parts), strict=True):
            made = Node(op.LET, variable.value, (part, made), span=span)
        return made

    def _variable(self, name: Symbol, span: Span | None, scope: Scope) -> Node:
        if name not in scope and name.name in self.variables:
            return Node(op.VARIABLE, self.variables[name.name], span=span)
        if name not in scope and not self.lisp.variable(name).is_bound:
            message = f"unknown variable `{brief(name)}`{self._hint(name, scope)}"
            raise RgpError(message, span and _narrowed(span, name))
        return super()._variable(name, span, scope)

    def _state_variable(self, name: Symbol, span: Span | None) -> NoReturn:
        self._refuse(f"`{brief(name)}`", span, "`defstate` is for controllers; use `:state`")

    def _hint(self, name: Symbol, scope: Scope) -> str:
        if name.name in self.advice:
            return f"; {self.advice[name.name]}"
        if name in self.definitions:
            return f"; it is a function, so write ({name})"
        globals_ = [key for key, variable in self.lisp.variables.items() if variable.is_bound]
        known = [*self.variables, *(key.name for key in (*scope, *globals_) if type(key) is Symbol)]
        return did_you_mean(name.name, [each for each in known if not each.startswith("%")])

    def _check_call(self, form: Cons, span: Span | None) -> None:
        operator = self.lisp.operator(form.car)
        if operator.function is None or operator.function.header.kind == "macro":
            try:
                operator.refuse([])  # in the interpreter's words
            except RgpError as error:
                raise RgpError(error.message, span) from None
        super()._check_call(form, span)

    def _literal(self, value: Form, span: Span | None, name: str = "") -> Node:
        if value is None or value is T:
            return truth(value is T, span)._replace(name=name)
        if id(value) not in self._tables:
            self._tables[id(value)] = value, self._constant(value, span, count())
        return Node(op.CONSTANT, self._tables[id(value)][1], span=span, name=name)

    def _constant(self, value: Form, span: Span | None, entries: "count[int]") -> Any:
        """A number, a truth or a table, as `Dataflow` holds it."""
        if next(entries) > MAX_TABLE:
            raise RgpError(f"this table is over the limit of {MAX_TABLE:,} entries", span)
        if type(value) is list:
            return Vector([self._constant(item, span, entries) for item in value])
        if type(value) is Cons:
            try:
                items = self.lisp.items(value)
            except RgpError as error:
                raise RgpError(error.message, span) from None
            return tuple([self._constant(item, span, entries) for item in items])
        if value is None or value is T:
            return value is T
        if type(value) not in (int, float, Fraction):
            reason = "its values are numbers, t, nil, and lists and vectors of those"
            self._refuse(f"`{brief(value)}`", span, self.advice.get(brief(value), reason))
        if type(value) is Fraction or (type(value) is int and abs(value) > LARGEST_EXACT):
            self._refuse(f"`{brief(value)}`", span, "write it as a float")
        return value


def _narrowed(span: Span, name: Symbol) -> Span:
    """A name that has lost its place has its form's. This finds it again in there."""
    written = re.search(rf"(?<![^\s()]){re.escape(name.name)}(?![^\s()])", span.text, re.IGNORECASE)
    if written is None:
        return span
    return Span(span.source, span.start + written.start(), span.start + written.end())


_RULES = {
    "progn": DynamicsLowerer._progn,
    "block": DynamicsLowerer._block,
    "return-from": DynamicsLowerer._return,
    "%while": DynamicsLowerer._while,
    "setq": DynamicsLowerer._setq,
    "error": DynamicsLowerer._error,
    "%draw": DynamicsLowerer._fraction,
    "random": DynamicsLowerer._random,
}
