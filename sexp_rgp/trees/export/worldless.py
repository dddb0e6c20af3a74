"""Lowering a program for people to read, where there is no world to say what its names mean."""

from io import StringIO

from sexp_rgp import operators as op
from sexp_rgp.agent.plain import NoWorld
from sexp_rgp.agent.program import Program
from sexp_rgp.ir import building
from sexp_rgp.ir.lowering import Lowerer
from sexp_rgp.ir.tree import Node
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
