"""From a tree back to the Lisp that people read."""

from itertools import chain, count

from sexp_rgp import operators as op
from sexp_rgp.ir.interface import Interface
from sexp_rgp.ir.tree import Binding, Node
from sexp_rgp.syntax.forms import Cons, Form, T, call, from_items, symbol
from sexp_rgp.syntax.recursion import deep_recursion


def to_form(tree: Node, world: Interface) -> Form:
    """A call names its function, and a number keeps its type."""
    with deep_recursion():
        return _form(tree, world, _variable_names(tree, world))


def state_definitions(*trees: Node) -> list[Form]:
    """The definitions that the forms of these plain trees need before them."""
    states = dict.fromkeys(state for tree in trees for state in tree.state_variables())
    return [
        call(
            "defvar" if lasts_lifetime else "defstate",
            symbol(name),
            (T if initial else None) if type(initial) is bool else initial,
        )
        for name, initial, lasts_lifetime in states
    ]


def _variable_names(tree: Node, world: Interface) -> dict[Binding, str]:
    """A name for each `let`'s variable that hides no other."""
    names: dict[Binding, str] = {}
    taken = {state.name for state in tree.state_variables()}
    for index, observation in enumerate(world.observations):
        taken |= {observation.name, f"obs-{index}"}
    for binding in dict.fromkeys(part.value for part in tree.parts() if part.code == op.LET):
        spellings = chain([binding.name], (f"{binding.name}-{number}" for number in count(2)))
        names[binding] = next(name for name in spellings if name not in taken)
        taken.add(names[binding])
    return names


def _let(node: Node, world: Interface, names: dict[Binding, str]) -> Form:
    """A run of `let`s as one form. A value that nothing uses is a step of the body."""
    bound: list[Node] = []
    while node.code == op.LET and node.value in node.args[1].effects.free:
        bound.append(node)
        node = node.args[1]
    steps = []
    while node.code == op.LET and node.value not in node.args[1].effects.free:
        steps.append(node.args[0])
        node = node.args[1]
    body = [_form(step, world, names) for step in [*steps, node]]
    if not bound:
        return call("progn", *body)
    pairs = [call(names[each.value], _form(each.args[0], world, names)) for each in bound]
    variables = {each.value for each in bound}
    is_serial = any(variables & each.args[0].effects.free for each in bound)
    return call("let*" if is_serial else "let", from_items(pairs), *body)


def _form(node: Node, world: Interface, names: dict[Binding, str]) -> Form:
    code, value = node.code, node.value
    if code in (op.CONSTANT, op.COORDINATE):
        return value
    if code == op.TRUTH:
        return T if value else None
    if code == op.OBSERVATION:
        return symbol(world.observations[int(value)].name)
    if code == op.VARIABLE:
        return symbol(names.get(value, value.name))
    if code == op.LET:
        return _let(node, world, names)
    if code == op.STATE:
        return symbol(value.name)
    if code == op.SET_STATE:
        return call("setf", symbol(value.name), _form(node.args[0], world, names))
    name, args = node.operator.name, node.args
    if code == op.CALL:
        name = value.name
    elif code == op.IN_REGION:
        args = args[: node.operator.least]
    elif code == op.ACT:
        name = world.actions[int(value)]
    elif code == op.MONITORED:
        macros = [name for name, action in world.monitored.items() if action == value]
        if not macros:
            return call("choice", call(world.actions[int(value)]))
        name = macros[0]
    return Cons(symbol(name), from_items([_form(arg, world, names) for arg in args]), node.span)
