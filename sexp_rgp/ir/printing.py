"""From a tree back to the Lisp that people read."""

from sexp_rgp import operators as op
from sexp_rgp.ir.interface import Interface
from sexp_rgp.ir.tree import Node
from sexp_rgp.syntax.forms import Cons, Form, T, call, from_items, symbol
from sexp_rgp.syntax.recursion import deep_recursion


def to_form(tree: Node, world: Interface) -> Form:
    """A call names its function, and a number keeps its type."""
    with deep_recursion():
        return _form(tree, world)


def _form(node: Node, world: Interface) -> Form:
    code, value = node.code, node.value
    if code in (op.CONSTANT, op.COORDINATE):
        return value
    if code == op.TRUTH:
        return T if value else None
    if code == op.OBSERVATION:
        return symbol(world.observations[int(value)].name)
    if code == op.VARIABLE:
        return symbol(value.name)
    name, args = node.operator.name, node.args
    if code == op.CALL:
        name = value.name
    elif code == op.IN_REGION:
        args = args[: node.operator.least]
    elif code == op.ACT:
        name = world.actions[int(value)]
    elif code == op.MONITORED:
        names = [name for name, action in world.monitored.items() if action == value]
        if not names:
            return call("choice", call(world.actions[int(value)]))
        name = names[0]
    return Cons(symbol(name), from_items([_form(arg, world) for arg in args]), node.span)
