"""Between the typed tree and the flat array that the engine runs and breeds."""

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.genome import MAX_NODES, NODE, Genome, measure
from sexp_rgp.ir.doubles import in_doubles, in_lisp_numbers
from sexp_rgp.ir.inlining import inline
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.printing import to_form
from sexp_rgp.ir.tree import Node
from sexp_rgp.ir.validation import argument_types, validated
from sexp_rgp.operators import Type
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.worlds.world import World


def seed_tree(program: Program, world: World) -> Node:
    """A tree for a search to start from, with the program's options in every state."""
    tree = _for_engine(inline(lower(program.unshared(), world), world), program, world)
    return from_genome(to_genome(tree))  # in which every number is a double


def engine_genome(program: Program, world: World) -> Genome:
    """An array that lives the program's own lifetime, errors included, or else a refusal."""
    tree = inline(lower(program.unshared(), world), world, keep_failures=True)
    choices = [part for part in tree.parts() if part.code in CHOOSERS]
    places = {choice.span and choice.span.start for choice in choices}
    if learns(tree) and len(places) < len(choices):
        message = "the engine cannot share what a choice learns among the calls of its function"
        raise RgpError(message, program.span)
    return to_genome(_for_engine(tree, program, world))


CHOOSERS = (*op.CHOICES, op.PICKMOVE, op.MONITORED)


def learns(tree: Node) -> bool:
    """Whether a plain tree has a multi-way choice."""
    return any(
        part.code == op.PICKMOVE or (part.code in op.CHOICES and len(part.args) > 1)
        for part in tree.parts()
    )


def _for_engine(tree: Node, program: Program, world: World) -> Node:
    try:
        valid = validated(tree, world)
        if valid.count_nodes() > MAX_NODES:
            raise RgpError(f"this tree is over the engine's limit of {MAX_NODES:,} nodes")
        return in_doubles(valid, world)
    except RgpError as error:
        error.span = error.span or program.span
        raise


def written(tree: Node, world: World) -> Form:
    """A tree of doubles as Lisp that means the same."""
    return to_form(in_lisp_numbers(tree, world), world)


def to_genome(tree: Node) -> Genome:
    """The array for a valid tree, with the types that variation goes by."""
    rows = []
    waiting = [(tree, Type.ACTION)]
    while waiting:
        node, type_ = waiting.pop()
        rows.append((node.code, type_, len(node.args), 0, 0, node.value))
        waiting += reversed(list(zip(node.args, _varied_types(node, type_), strict=True)))
    genome = np.array(rows, NODE)
    measure(genome, len(genome))
    return genome


def _varied_types(node: Node, type_: Type) -> list[Type]:
    if type_ == Type.FROZEN or node.code == op.SELECT:
        types = [Type.FROZEN] * len(node.args)
        return [types[0], type_, type_] if type_ == Type.NUMBER else types
    if node.code == op.PROGN:
        return [Type.FROZEN, type_]
    if node.code in op.CHOICES and all(arg.code == op.ACT for arg in node.args):
        return [Type.MOVE] * len(node.args)
    return argument_types(node, type_)


def from_genome(genome: Genome) -> Node:
    done: list[Node] = []
    for code, _, arity, _, _, value in reversed(genome[: genome[0]["size"]].tolist()):
        done.append(Node(code, value, tuple([done.pop() for _ in range(arity)])))
    return done[0]
