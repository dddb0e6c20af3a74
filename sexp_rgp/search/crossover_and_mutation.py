"""Strongly typed generation, crossover and mutation of flat trees. Compiled by the engine."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine.genome import NODE, Genome, after, copy_nodes, measure, resize_ancestors
from sexp_rgp.learning.qtable import NONE
from sexp_rgp.operators import Type
from sexp_rgp.randomness import Stream, below, new_stream
from sexp_rgp.search.primitive_set import MAX_ARGUMENTS, PrimitiveSet

FROZEN = int(Type.FROZEN)
HOLE = np.dtype([("type", np.int64), ("depth", np.int64)])
MUTATION_DEPTHS = 3  # a new subtree is grown to depth 0, 1 or 2
# Guesses at a node of the right type before counting them. Either way the pick is uniform.
GUESSES = 24


class Breeder(NamedTuple):
    """The means to make trees, for one thread."""

    primitive_set: PrimitiveSet
    stream: Stream
    holes: NDArray[Any]  # arguments that are still to be grown
    grown: Genome
    crossed: Genome
    max_depth: int
    max_nodes: int


def new_breeder(primitive_set: PrimitiveSet, max_depth: int, max_nodes: int) -> Breeder:
    return Breeder(
        primitive_set,
        new_stream(),
        np.zeros(MAX_ARGUMENTS * max_nodes + 1, HOLE),
        np.zeros(max_nodes, NODE),
        np.zeros(max_nodes, NODE),
        max_depth,
        max_nodes,
    )


def grow(breeder: Breeder, type_: int, depth: int, full: bool, must_branch: bool) -> bool:
    """Make a random tree in `breeder.grown`. False if it broke a limit, or lacked a type.

    `depth` bounds the nesting. A test has no terminals, so one that falls on the last level
    still gets its arguments, a level further down.
    """
    tree, holes = breeder.grown, breeder.holes
    holes[0]["type"], holes[0]["depth"] = type_, 0
    length, waiting = 0, 1
    while waiting > 0:
        waiting -= 1
        type_, level = holes[waiting]["type"], holes[waiting]["depth"]
        if length == breeder.max_nodes or level > breeder.max_depth:
            return False
        branch = full or (must_branch and length == 0)
        drawn = draw_primitive(breeder, type_, depth - level, branch)
        if drawn == NONE:
            return False
        primitive = breeder.primitive_set.primitives[drawn]
        node = tree[length]
        node["op"], node["arity"], node["value"] = (
            primitive["op"],
            primitive["arity"],
            primitive["value"],
        )
        node["type"] = type_
        length += 1
        for position in range(int(primitive["arity"]) - 1, -1, -1):
            holes[waiting]["type"], holes[waiting]["depth"] = (
                primitive["arguments"][position],
                level + 1,
            )
            waiting += 1
    measure(tree, length)
    return True


def draw_primitive(breeder: Breeder, type_: int, depth_left: int, branch: bool) -> int:
    """NONE if there is none to draw, as for a type that only a user's program brought in."""
    section = breeder.primitive_set.sections[type_]
    first, end = section["first"], section["end"]
    if depth_left <= section["closing_depth"]:
        end = section["nesting"]
    elif branch and section["nesting"] < end:
        first = section["nesting"]
    return int(first + below(breeder.stream, end - first)) if first < end else NONE


def splice(breeder: Breeder, parent: Genome, site: int, graft: Genome, child: Genome) -> bool:
    """Write `parent` to `child`, with `graft` at `site`. False if that would break a limit."""
    length, end, added = parent[0]["size"], after(parent, site), graft[0]["size"]
    growth = added - (end - site)
    if length + growth > breeder.max_nodes:
        return False
    deeper = int(parent[site]["depth"]) - int(graft[0]["depth"])
    for node in range(added):
        depth = int(graft[node]["depth"]) + deeper
        if depth > breeder.max_depth:
            return False
        child[site + node] = graft[node]
        child[site + node]["depth"] = depth
    copy_nodes(parent, child, site)
    copy_nodes(parent[end:], child[site + added :], length - end)
    resize_ancestors(child, site, growth)
    return True


def cross(breeder: Breeder, parent: Genome, donor: Genome, child: Genome) -> bool:
    """Put a subtree of the donor in place of a random one of the same type."""
    site = below(breeder.stream, parent[0]["size"])
    if parent[site]["type"] == FROZEN:
        return False
    node = random_node(breeder, donor, parent[site]["type"])
    return node != NONE and splice(breeder, parent, site, donor[node:], child)


def mutate(breeder: Breeder, parent: Genome, child: Genome) -> bool:
    """Put a new subtree in place of a random one."""
    site = below(breeder.stream, parent[0]["size"])
    depth = below(breeder.stream, MUTATION_DEPTHS)
    if not grow(breeder, parent[site]["type"], depth, False, False):
        return False
    return splice(breeder, parent, site, breeder.grown, child)


def random_node(breeder: Breeder, genome: Genome, type_: int) -> int:
    """Any node of this type, with equal chance; NONE if there is none."""
    length = genome[0]["size"]
    for _ in range(min(GUESSES, length)):
        node = below(breeder.stream, length)
        if genome[node]["type"] == type_:
            return node
    found, count = NONE, 0
    for node in range(length):
        if genome[node]["type"] == type_:
            count += 1
            found = node if below(breeder.stream, count) == 0 else found
    return found


APART = (grow, splice)  # too long to be worth compiling into each caller
