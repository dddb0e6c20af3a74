"""Between a tree's two shapes: the form that people read, and the array that the engine breeds."""

import numpy as np

from sexp_rgp.agent.genome import MAX_ARITY, MAX_DEPTH, NODE, Genome, measure
from sexp_rgp.primitives import operators as op
from sexp_rgp.primitives.operators import BY_NAME, PRIMITIVES, Type
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, operator_of, symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.world import World

# A node's code and value, and each argument with the type that it must have.
Reading = tuple[int, float, list[tuple[Form, Type]]]


def to_form(genome: Genome, world: World) -> Form:
    monitored = {action: name for name, action in world.monitored.items()}
    done: list[Form] = []
    for code, _, arity, _, _, value in reversed(genome[: genome[0]["size"]].tolist()):
        if code == op.MONITORED and int(value) in monitored:
            form = call(monitored[int(value)])
        elif code == op.MONITORED:
            form = call("choice", call(world.actions[int(value)]))
        elif code == op.ACT:
            form = call(world.actions[int(value)])
        elif code == op.OBSERVATION:
            form = symbol(world.observations[int(value)].name)
        elif code in (op.COORDINATE, op.CONSTANT):
            form = int(value) if value.is_integer() and abs(value) < 2**53 else value
        else:
            form = call(PRIMITIVES[code].name, *[done.pop() for _ in range(arity)])
        done.append(form)
    return done[0]


def to_genome(form: Form, world: World) -> Genome:
    """The array for a plain tree of primitives. Anything else is refused by name."""
    nodes = []
    waiting = [(form, Type.ACTION, 0)]
    while waiting:
        part, type_, depth = waiting.pop()
        code, value, arguments = _read(part, type_, world)
        if depth > MAX_DEPTH or len(arguments) > MAX_ARITY:
            message = f"the engine takes trees up to depth {MAX_DEPTH} and {MAX_ARITY} options"
            raise RgpError(message, getattr(part, "span", None))
        nodes.append((code, type_, len(arguments), depth, 0, value))
        waiting.extend((argument, wanted, depth + 1) for argument, wanted in reversed(arguments))
    genome = np.array(nodes, NODE)
    measure(genome, len(genome))
    return genome


def _read(form: Form, type_: Type, world: World) -> Reading:
    if type(form) is Cons:
        reading = _read_leaf(form, type_, world) or _read_operator(form, type_, world)
    else:
        reading = _read_atom(form, type_, world)
    if reading is None:
        wanted = {Type.ACTION: "an action", Type.TEST: "a test"}.get(type_, "a number")
        message = f"the engine cannot run {write(form)[:60]} as {wanted}"
        raise RgpError(message, getattr(form, "span", None))
    return reading


def _read_atom(form: Form, type_: Type, world: World) -> Reading | None:
    if type(form) in (int, float) and type_ in (Type.COORDINATE, Type.NUMBER) and abs(form) < 2**53:
        return op.COORDINATE if type_ == Type.COORDINATE else op.CONSTANT, form, []
    if type(form) is Symbol and type_ == Type.NUMBER:
        for index, variable in enumerate(world.observations):
            if form.name in (variable.name, f"obs-{index}"):
                return op.OBSERVATION, index, []
    return None


def _read_leaf(form: Cons, type_: Type, world: World) -> Reading | None:
    if type_ not in (Type.ACTION, Type.MOVE):
        return None
    name, arguments = operator_of(form), list(form)[1:]
    if (action := _action(form, world)) is not None:
        return op.ACT, action, []
    if name in world.monitored:
        return op.MONITORED, world.monitored[name], []
    actions = [_action(argument, world) for argument in arguments] if name == "choice" else []
    if len(actions) == 1 and actions[0] is not None:
        return op.MONITORED, actions[0], []
    if actions and actions == list(range(len(world.actions))):
        return op.PICKMOVE, 0, []
    return None


def _read_operator(form: Cons, type_: Type, world: World) -> Reading | None:
    name, arguments = operator_of(form) or "", list(form)[1:]
    if name not in BY_NAME:
        return None
    primitive = BY_NAME[name]
    code = PRIMITIVES.index(primitive)
    if op.CHOICE <= code <= op.PICKNUM4 and type_ in (Type.ACTION, Type.COORDINATE) and arguments:
        are_moves = all(_action(argument, world) is not None for argument in arguments)
        return code, 0, [(argument, Type.MOVE if are_moves else type_) for argument in arguments]
    if code in (op.AND, op.OR) and len(arguments) > 2:
        arguments = [arguments[0], call(name, *arguments[1:])]
    if primitive.result != type_ or len(arguments) != len(primitive.arguments):
        return None
    return code, 0, list(zip(arguments, primitive.arguments, strict=True))


def _action(form: Form, world: World) -> int | None:
    name = operator_of(form)
    if name in world.actions:
        return world.actions.index(name)
    index = form.cdr.car if name == "act" and form.cdr is not None else None
    return index if type(index) is int and 0 <= index < len(world.actions) else None
