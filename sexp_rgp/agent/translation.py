"""Between a tree's two shapes: the form that people read, and the array that the engine breeds."""

from fractions import Fraction

import numpy as np

from sexp_rgp.agent.genome import MAX_NODES, NODE, Genome, measure
from sexp_rgp.primitives import operators as op
from sexp_rgp.primitives.operators import BY_NAME, PRIMITIVES, Type
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, call, operator_of, symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.names import action_numbers
from sexp_rgp.worlds.world import World

# A node's code and value, and each argument with the type that it must have.
Reading = tuple[int, float, list[tuple[Form, Type]]]


def to_form(genome: Genome, world: World) -> Form:
    done: list[Form] = []
    for code, _, arity, _, _, value in reversed(genome[: genome[0]["size"]].tolist()):
        done.append(node_form(code, value, [done.pop() for _ in range(arity)], world))
    return done[0]


def node_form(code: int, value: float, arguments: list[Form], world: World) -> Form:
    if code == op.MONITORED:
        names = [name for name, action in world.monitored.items() if action == value]
        return call(names[0]) if names else call("choice", call(world.actions[int(value)]))
    if code == op.ACT:
        return call(world.actions[int(value)])
    if code == op.OBSERVATION:
        return symbol(world.observations[int(value)].name)
    if code in (op.COORDINATE, op.CONSTANT):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return call(PRIMITIVES[code].name, *arguments)


def to_genome(form: Form, world: World, type_: Type = Type.ACTION) -> Genome:
    """The array for a plain tree of primitives. Anything else is refused by name."""
    nodes = []
    waiting = [(form, type_)]
    while waiting:
        part, type_ = waiting.pop()
        code, value, arguments = _read(part, type_, world)
        nodes.append((code, type_, len(arguments), 0, 0, value))
        waiting.extend(reversed(arguments))
        if len(nodes) + len(waiting) > MAX_NODES:
            raise RgpError(f"this tree is over the engine's limit of {MAX_NODES:,} nodes")
    genome = np.array(nodes, NODE)
    measure(genome, len(genome))
    return genome


def _read(form: Form, type_: Type, world: World) -> Reading:
    if type(form) is Cons:
        reading = _read_leaf(form, type_, world) or _read_operator(form, type_, world)
    elif type_ == Type.TEST and (form is None or form is T):
        reading = op.LESS, 0, [(0, Type.NUMBER), (int(form is T), Type.NUMBER)]
    else:
        reading = _read_atom(form, type_, world)
    if reading is None:
        wanted = {Type.ACTION: "an action", Type.TEST: "a test"}.get(type_, "a number")
        message = f"the engine cannot run {write(form)[:60]} as {wanted}"
        raise RgpError(message, getattr(form, "span", None))
    return reading


def _read_atom(form: Form, type_: Type, world: World) -> Reading | None:
    if (
        type(form) in (int, float, Fraction)
        and type_ in (Type.COORDINATE, Type.NUMBER)
        and abs(form) < 2**53
    ):
        return op.COORDINATE if type_ == Type.COORDINATE else op.CONSTANT, float(form), []
    if type(form) is Symbol and type_ == Type.NUMBER:
        for index, variable in enumerate(world.observations):
            if form.name in (variable.name, f"obs-{index}"):
                return op.OBSERVATION, index, []
    return None


def _read_leaf(form: Cons, type_: Type, world: World) -> Reading | None:
    if type_ not in (Type.ACTION, Type.MOVE):
        return None
    name, arguments = operator_of(form) or "", list(form)[1:]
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
    if name == "if" and type_ == Type.TEST and len(arguments) == 3:
        test, then, otherwise = arguments
        branches = call("and", test, then), call("and", call("not", test), otherwise)
        return op.OR, 0, [(branch, Type.TEST) for branch in branches]
    code = op.SELECT if (name, type_) == ("if", Type.NUMBER) else PRIMITIVES.index(BY_NAME[name])
    if op.CHOICE <= code <= op.PICKNUM4 and type_ in (Type.ACTION, Type.COORDINATE) and arguments:
        are_moves = all(_action(argument, world) is not None for argument in arguments)
        return code, 0, [(argument, Type.MOVE if are_moves else type_) for argument in arguments]
    if code in (op.AND, op.OR) and len(arguments) > 2:
        arguments = [arguments[0], call(name, *arguments[1:])]
    if code == op.IN_REGION and len(arguments) == 4 and not _is_plain_region(arguments, world):
        x1, x2, y1, y2 = arguments
        ranges = call("between", x1, symbol("x"), x2), call("between", y1, symbol("y"), y2)
        return op.AND, 0, [(range_, Type.TEST) for range_ in ranges]
    if op.LESS <= code <= op.EQUAL and len(arguments) > 2:
        pairs = call(name, *arguments[:2]), call(name, *arguments[1:])
        return op.AND, 0, [(pair, Type.TEST) for pair in pairs]
    if name in ("and", "or") and len(arguments) == 1 and type_ == Type.TEST:
        return _read(arguments[0], type_, world)
    types = op.takes(code, len(arguments))
    if types is None or PRIMITIVES[code].result != type_:
        return None
    if code == op.CONTROL and len(arguments) != len(world.controls):
        return None
    return code, 0, list(zip(arguments, types, strict=True))


def _is_plain_region(arguments: list[Form], world: World) -> bool:
    """Whether this is the paper's `in-region`, over coordinates, which the engine has built in."""
    choices = [primitive.name for primitive in PRIMITIVES[op.CHOICE : op.PICKNUM4 + 1]]
    are_coordinates = all(type(a) in (int, float) or operator_of(a) in choices for a in arguments)
    return are_coordinates and [variable.name for variable in world.observations[:2]] == ["x", "y"]


def _action(form: Form, world: World) -> int | None:
    name = operator_of(form)
    if name in (numbers := action_numbers(world.actions)):
        return numbers[name]
    index = form.cdr.car if name == "act" and form.cdr is not None else None
    return index if type(index) is int and 0 <= index < len(world.actions) else None
