"""The route search's mutation: follow an agent, and split a leaf on its route. Compiled.

All that is known of the world here is what an agent observes and earns as it moves.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine.genome import Genome, after, copy_nodes, measure
from sexp_rgp.engine.population import Population, genome_of
from sexp_rgp.engine.rollouts import RolloutBuffers
from sexp_rgp.engine.walking import descend, take_up
from sexp_rgp.operators import Type, between
from sexp_rgp.randomness import below, derive
from sexp_rgp.search.crossover_and_mutation import Breeder, splice
from sexp_rgp.worlds.world import RUNNING

ACTION, TEST, COORDINATE = int(Type.ACTION), int(Type.TEST), int(Type.COORDINATE)

FOOTPRINT = np.dtype([("x", "f8"), ("y", "f8"), ("leaf", "i8")])
SPLIT_NODES = 7  # an `if`, a region with its coordinates, and the new leaf
ORDER = np.dtype([("parent", "i8"), ("leaf", "i8")])  # what a child is made of


class RouteBuffers(NamedTuple):
    rollout: RolloutBuffers
    breeder: Breeder
    trail: NDArray[Any]
    last_coordinate: float


def follow_route(route: RouteBuffers, genome: Genome) -> int:
    """Fill in the trail, until the agent loops, ends or meets chance. Gives its length."""
    buffers, trail = route.rollout, route.trail
    buffers.lifetimes[0] += 1
    take_up(buffers.agent)
    buffers.simulator.reset(0, 0)
    length, status = 0, RUNNING
    while status == RUNNING and length < buffers.max_steps:
        state = buffers.simulator.state_index()
        if buffers.memos[state + 1]["lifetime"] == buffers.lifetimes[0]:
            break
        buffers.memos[state + 1]["lifetime"] = buffers.lifetimes[0]
        buffers.simulator.observe(buffers.agent.observation)
        leaf = descend(genome, buffers.agent)
        if genome[leaf]["type"] != ACTION:
            return 0  # a test that chooses its numbers has no one route
        footprint = trail[length]
        footprint["x"], footprint["y"] = buffers.agent.observation[0], buffers.agent.observation[1]
        footprint["leaf"] = leaf
        length += 1
        if genome[leaf]["op"] != op.MONITORED and genome[leaf]["op"] != op.ACT:
            break
        status = buffers.simulator.step(int(genome[leaf]["value"]))[1]
    return length


def branch_out(
    route: RouteBuffers, orders: NDArray[Any], parents: Population, children: Population, seed: int
) -> int:
    """Make a child for each order. Gives the count of steps that it took to plan them."""
    breeder, start, steps = route.breeder, 0, 0
    for index in range(len(orders)):
        breeder.stream[0] = derive(seed, index)
        order, child = orders[index], children.nodes[start:]
        parent = genome_of(parents, order["parent"])
        length = follow_route(route, parent)
        if length > 0 and split(route, parent, length, order, breeder.crossed):
            steps += length
            length = follow_route(route, breeder.crossed)
            prune(route, breeder.crossed, length, child)
        else:
            copy_nodes(parent, child, parent[0]["size"])
        children.starts[index] = start
        start, steps = start + int(child[0]["size"]), steps + length
    return steps


def split(route: RouteBuffers, parent: Genome, length: int, order: Any, child: Genome) -> bool:
    """Give one state on the route a new leaf, in a region that spares the route up to there."""
    trail, stream = route.trail, route.breeder.stream
    step = below(stream, length)
    here = trail[step]
    west, east, south, north = 0.0, route.last_coordinate, 0.0, route.last_coordinate
    is_shared = False
    # Sparing the rest of the route too lets a short cut rejoin it.
    for other in range(length if below(stream, 2) == 0 else step):
        x, y = trail[other]["x"], trail[other]["y"]
        inside = between(west, x, east) and between(south, y, north)
        if other != step and inside and trail[other]["leaf"] == here["leaf"]:
            is_shared = True
            if y == here["y"] or (x != here["x"] and below(stream, 2) == 0):
                west, east = (x + 1, east) if x < here["x"] else (west, x - 1)
            else:
                south, north = (y + 1, north) if y < here["y"] else (south, y - 1)
    graft, old_size = route.breeder.grown, int(parent[here["leaf"]]["size"])
    if old_size + SPLIT_NODES > len(graft):
        return False
    primitive = route.breeder.primitive_set.primitives[order["leaf"]]
    if is_shared:
        write_node(graft, 0, op.IF, ACTION, 3, 0.0)
        write_node(graft, 1, op.IN_REGION, TEST, 4, 0.0)
        for position, value in enumerate((west, east, south, north)):
            write_node(graft, 2 + position, op.COORDINATE, COORDINATE, 0, value)
        copy_nodes(parent[here["leaf"] :], graft[SPLIT_NODES:], old_size)
    write_node(
        graft, SPLIT_NODES - 1 if is_shared else 0, primitive["op"], ACTION, 0, primitive["value"]
    )
    measure(graft, SPLIT_NODES + old_size if is_shared else 1)
    return splice(route.breeder, parent, here["leaf"], graft, child)


def write_node(tree: Genome, node: int, code: int, type_: int, arity: int, value: float) -> None:
    entry = tree[node]
    entry["op"], entry["type"], entry["arity"], entry["value"] = code, type_, arity, value


def prune(route: RouteBuffers, tree: Genome, trail_length: int, pruned: Genome) -> None:
    """Copy the tree without the branches that its trail never took."""
    links, length = route.rollout.agent.links, int(tree[0]["size"])
    for node in range(length):
        links[node]["value"] = trail_length == 0
    for step in range(trail_length):
        links[route.trail[step]["leaf"]]["value"] = 1
    for node in range(length - 1, -1, -1):
        if tree[node]["op"] == op.IF:
            then = after(tree, node + 1)
            otherwise = after(tree, then)
            # Uncompiled, these are numpy's bools, for which `True + True` is True.
            links[node]["value"] = int(links[then]["value"] > 0) + int(
                links[otherwise]["value"] > 0
            )
    node = kept = 0
    while node < length:
        is_fork = tree[node]["op"] == op.IF and links[node]["value"] > 0
        end = after(tree, node + 1) if is_fork else after(tree, node)
        if links[node]["value"] == (2 if is_fork else 1):
            copy_nodes(tree[node:], pruned[kept:], end - node)
            kept += end - node
        node = end
    measure(pruned, kept)
