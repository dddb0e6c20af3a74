"""Lowers a world's code, which may also assign, loop, draw and look numbers up in tables."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.ir import building
from sexp_rgp.ir.interface import Variable
from sexp_rgp.ir.lowering import ACCESSORS, Lowerer, Scope, refuse
from sexp_rgp.ir.tree import Binding, Node, operation
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, operator_of
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.source import Source, Span

MAX_TABLE = 100_000  # numbers
_POSITIONS = {"car": 0, "first": 0, "second": 1, "third": 2}


class _NoInterface(NamedTuple):
    observations: tuple[Variable, ...] = ()
    actions: tuple[str, ...] = ()
    controls: tuple[Variable, ...] = ()
    monitored: Any = ()


class DynamicsLowerer(Lowerer):
    """`variables` are the world's own. Its functions see them too, unless a local hides one."""

    def __init__(self, lisp: Interpreter, source: Source, variables: Iterable[Binding]) -> None:
        super().__init__(lisp, source, _NoInterface())
        self.parameters = {}
        self.variables = {binding.name: binding for binding in variables}

    def _lower(self, form: Form, span: Span | None, scope: Scope) -> Node:
        name = operator_of(form)
        if name not in ("setq", "%while", "block", "%draw", "error", "random"):
            return super()._lower(form, span, scope)
        span = self._place(form.span, span)
        if name == "block":
            return self._body(form.cdr.cdr, span, scope)
        if name == "%draw":
            return Node(op.DRAW, span=span)
        if name == "random":
            refuse("`random`", span, "a world draws with `uniform`, `normal` or `one-of`")
        if name == "error":  # any failure will do
            return operation(op.SQRT, Node(op.CONSTANT, -1.0), span=span)
        first, rest = self._lower(form.cdr.car, span, scope), self._body(form.cdr.cdr, span, scope)
        if name == "setq" and first.code != op.VARIABLE:
            message = f"`{brief(form.cdr.car)}` cannot be assigned; declare it under `:state`"
            raise RgpError(message, span)
        return operation(op.ASSIGN if name == "setq" else op.WHILE, first, rest, span=span)

    def _variable(self, name: Symbol, span: Span | None, scope: Scope) -> Node:
        if name not in scope and name.name in self.variables:
            return Node(op.VARIABLE, self.variables[name.name], span=span)
        if name not in scope and not self.lisp.variable(name).is_bound:
            known = [*self.variables, *(each.name for each in scope if type(each) is Symbol)]
            raise RgpError(
                f"unknown variable `{brief(name)}`{did_you_mean(name.name, known)}", span
            )
        return super()._variable(name, span, scope)

    def _literal(self, value: Form, span: Span | None, name: str = "") -> Node:
        if not isinstance(value, Cons | list):
            return super()._literal(value, span, name)
        room = iter(range(MAX_TABLE))

        def table(part: Form) -> Any:
            if next(room, None) is None:
                raise RgpError(f"this table is over the limit of {MAX_TABLE:,} entries", span)
            if isinstance(part, Cons | list):
                return tuple([table(item) for item in part])
            leaf = Lowerer._literal(self, part, span, name)
            return bool(leaf.value) if leaf.code == op.TRUTH else leaf.value

        return Node(op.CONSTANT, table(value), span=span, name=name or "table")

    def _over_data(self, form: Cons, span: Span | None, scope: Scope) -> Node:
        name, count = form.car.name, len(list(form)) - 1
        if name not in ACCESSORS or count != (1 if name in (*_POSITIONS, "length") else 2):
            return super()._over_data(form, span, scope)
        parts = self._each(form.cdr, span, scope)
        if name in _POSITIONS:
            parts.append(Node(op.CONSTANT, _POSITIONS[name]))
        # With no index, this gives the table's length.
        return building.applied(op.LOOK_UP, parts[::-1] if name == "nth" else parts, span)

    def _data(self, form: Form, span: Span | None, scope: Scope) -> Form:
        is_own = type(form) is Symbol and form.name in self.variables
        return super()._data(Cons(form, None) if is_own else form, span, scope)
