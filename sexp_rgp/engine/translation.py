"""Between the typed tree and the flat array that the engine runs and breeds."""

from collections import defaultdict
from typing import Any

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.genome import MAX_NODES, NODE, Genome, measure
from sexp_rgp.ir.doubles import in_doubles, in_lisp_numbers
from sexp_rgp.ir.inlining import inline, inline_exactly
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.printing import to_form
from sexp_rgp.ir.tree import Binding, Node, StateVariable
from sexp_rgp.ir.validation import argument_types, validated
from sexp_rgp.operators import Type
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.worlds.world import World

_MAY_SHARE = (*op.CHOICES, *op.WITH_CELL)
# What a variable is called, by the operator that gives its value.
_NAMES = {op.PREVIOUS: "before", op.DELTA: "change", op.INTEGRAL: "total", op.SMOOTH: "mean"}
_NAMES |= dict.fromkeys(op.CHOICES, "chosen")


def seed_tree(program: Program, world: World) -> Node:
    """A tree for a search to start from, with the program's options in every state."""
    plain = inline(lower(program.unshared(), world), world)
    cells = [part for part in plain.parts() if part.code in op.WITH_CELL]
    for cell in (cell for cell in cells if sum(cell is other for other in cells) > 1):
        message = f"a search cannot start from this `{cell.operator.name}`, which several branches"
        raise RgpError(f"{message} lead to; bind it in a `let` above them", cell.span)
    with deep_recursion():
        return _with_doubles(_for_engine(plain, program, world))


def _with_doubles(node: Node) -> Node:
    value = node.value
    if isinstance(value, StateVariable):
        value = (
            value if type(value.initial) is bool else value._replace(initial=float(value.initial))
        )
    elif not isinstance(value, Binding):
        value = float(value)
    return Node(node.code, value, tuple([_with_doubles(arg) for arg in node.args]))


def engine_genome(program: Program, world: World) -> Genome:
    """An array that lives the program's own lifetime, errors included, or else a refusal.

    Its choices may share qstates, so it is not for back-coding.
    """
    tree = inline_exactly(lower(program.unshared(), world), world)
    return to_genome(_for_engine(tree, program, world))


def _for_engine(tree: Node, program: Program, world: World) -> Node:
    try:
        valid = validated(tree, world)
        if valid.count_nodes() + 2 * len(valid.state_variables()) > MAX_NODES:
            raise RgpError(f"this tree is over the engine's limit of {MAX_NODES:,} nodes")
        return in_doubles(valid, world)
    except RgpError as error:
        error.span = error.span or program.span
        raise


def written(tree: Node, world: World) -> Form:
    """A tree of doubles as Lisp that means the same, after the tree's `state_definitions`."""
    return to_form(in_lisp_numbers(tree, world), world)


def to_genome(tree: Node) -> Genome:
    """The array for a valid tree, with the types that variation goes by.

    A variable is known by the place of its `let`, or of its declaration before the tree. Copies
    that share a qstate or a cell have the place of the first.
    """
    rows: list[tuple[int, Type, int, int, int, float]] = []
    places: dict[Any, int] = {}
    for state in tree.state_variables():
        places[state] = len(rows)
        code = op.TRUTH if type(state.initial) is bool else op.COORDINATE
        rows.append((op.DECLARE_STATE, Type.ACTION, 2, 0, 0, state.lasts_lifetime))
        rows.append((code, Type.FROZEN, 0, 0, 0, state.initial))
    waiting = [(tree, Type.ACTION)]
    while waiting:
        node, type_ = waiting.pop()
        value = node.value
        if node.code == op.LET:
            places[value], value = len(rows), 0.0
        elif node.code in (op.VARIABLE, op.STATE, op.SET_STATE):
            if value not in places:
                raise RgpError(f"the engine cannot run this: `{value.name}` has no value")
            value = places[value]
        elif isinstance(value, Binding):
            value = places.setdefault((value, node.code, len(node.args)), len(rows))
        rows.append((node.code, type_, len(node.args), 0, 0, value))
        waiting += reversed(list(zip(node.args, _varied_types(node, type_), strict=True)))
    genome = np.array(rows, NODE)
    measure(genome, len(genome))
    return genome


def _varied_types(node: Node, type_: Type) -> list[Type]:
    if type_ == Type.FROZEN or node.code == op.SELECT:
        types = [Type.FROZEN] * len(node.args)
        return [types[0], type_, type_] if type_ == Type.NUMBER else types
    if node.code in (op.PROGN, op.LET):
        return [Type.FROZEN, type_]
    if node.code in op.CHOICES and all(arg.code == op.ACT for arg in node.args):
        return [Type.MOVE] * len(node.args)
    return argument_types(node, type_)


def from_genome(genome: Genome) -> Node:
    """An array has no names, so its variables are given new ones."""
    rows = [(row[0], row[2], row[5]) for row in genome[: genome[0]["size"]].tolist()]
    states: dict[float, StateVariable] = {}
    first = 0
    while first + 2 < len(rows) and rows[first][0] == op.DECLARE_STATE:
        lasts, (code, _, value) = bool(rows[first][2]), rows[first + 1]
        name = f"*state-{len(states) + 1}*" if lasts else f"state-{len(states) + 1}"
        states[first] = StateVariable(name, bool(value) if code == op.TRUTH else value, lasts)
        first += 2
    bindings: dict[float, Binding] = defaultdict(lambda: Binding("value"))
    done: list[Node] = []
    for place in range(len(rows) - 1, first - 1, -1):
        code, arity, value = rows[place]
        args = tuple([done.pop() for _ in range(arity)])
        if code == op.LET:
            value = bindings[place]
            value.name = _NAMES.get(args[0].code, value.name) if args else value.name
        elif code in (op.STATE, op.SET_STATE):
            value = states.get(value)
        elif code == op.VARIABLE or (value and code in _MAY_SHARE):
            value = bindings[value]
        done.append(Node(code, value, args))
    return done[0]
