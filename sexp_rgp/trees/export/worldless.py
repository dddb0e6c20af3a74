"""Lowering a program for people to read, where there is no world to say what its names mean."""

from io import StringIO

from sexp_rgp import operators as op
from sexp_rgp.agent.plain import NoWorld
from sexp_rgp.agent.program import Program
from sexp_rgp.ir import building
from sexp_rgp.ir.lowering import Lowerer, Scope
from sexp_rgp.ir.tree import Binding, Node, UserFunction, constant
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.syntax.forms import Cons
from sexp_rgp.syntax.source import Span


class WorldlessLowerer(Lowerer):
    """An unknown variable is an observation, and an unknown call with no arguments an action."""

    def __init__(self, program: Program) -> None:
        super().__init__(Interpreter(StringIO()), program.source, NoWorld())
        self.actions = {name: index for index, name in enumerate(self.world.actions)}
        self.define(program.located_definitions)

    def _check_call(self, form: Cons, span: Span | None) -> None:
        name = form.car.name
        is_known = name in op.CODES or name in self.world.monitored or self.lisp.look_up(name)
        if form.cdr is None and not is_known:
            self.actions.setdefault(name, len(self.actions))
        else:
            super()._check_call(form, span)

    def _act(self, parts: list[Node], span: Span | None) -> Node:
        return building.applied(op.CONTROL, parts, span)


class OpaqueLowerer(WorldlessLowerer):
    """Any other unknown function is another tool's primitive, whose body here means nothing."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.opaque: dict[tuple[str, int], UserFunction] = {}  # by name and count of arguments

    def _check_call(self, form: Cons, span: Span | None) -> None:
        name, count = form.car.name, len(list(form)) - 1
        if count and not (name in op.CODES or name[0] == "%" or self.lisp.look_up(name)):
            parameters = [Binding("argument") for _ in range(count)]
            body = building.applied(op.ADD, [constant(0)], span)
            self.opaque.setdefault((name, count), UserFunction(name, "", parameters, body))
        else:
            super()._check_call(form, span)

    def _operation(self, name: str, parts: list[Node], span: Span | None, scope: Scope) -> Node:
        if function := self.opaque.get((name, len(parts))):
            return building.function_call(function, parts, span)
        return super()._operation(name, parts, span, scope)
