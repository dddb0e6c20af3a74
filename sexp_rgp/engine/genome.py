"""A tree as a flat typed array, in prefix order, so that each subtree is a slice."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

NODE = np.dtype(
    [
        ("op", np.int8),
        ("type", np.int8),
        ("arity", np.int16),
        ("depth", np.int16),  # edges from the root
        ("size", np.int16),  # nodes in the subtree that starts here
        ("value", np.float64),  # a leaf's number, observation or action; or another node's place
    ],
    align=True,
)
MAX_NODES = 20_000

# A tree's first node gives its size, so the array may run on past its end.
Genome: TypeAlias = NDArray[Any]


def after(genome: Genome, node: int) -> int:
    """The node that follows this subtree: its next sibling, if it has one."""
    return int(node) + int(genome[node]["size"])


def argument(genome: Genome, node: int, position: int) -> int:
    child = node + 1
    for _ in range(position):
        child = after(genome, child)
    return child


def measure(genome: Genome, length: int) -> None:
    """Work out every size and depth from the arities."""
    for node in range(length - 1, -1, -1):
        genome[node]["size"] = argument(genome, node, genome[node]["arity"]) - node
    genome[0]["depth"] = 0
    for node in range(length):
        child = node + 1
        while child < after(genome, node):
            genome[child]["depth"] = genome[node]["depth"] + 1
            child = after(genome, child)


def copy_nodes(source: Genome, target: Genome, count: int) -> None:
    """Copy front to back, so the target may overlap the source if it starts earlier."""
    for node in range(count):
        target[node] = source[node]


def resize_ancestors(genome: Genome, site: int, growth: int) -> None:
    """Tell the nodes above `site` that it has grown. Reads nothing from `site` onwards."""
    node = 0
    while node < site:
        if after(genome, node) > site:
            genome[node]["size"] += growth
            node += 1
        else:
            node = after(genome, node)


def trimmed(genome: Genome) -> Genome:
    """A copy of just the tree."""
    return genome[: genome[0]["size"]].copy()


def join_trees(trees: Sequence[Genome]) -> Genome:
    """The trees end to end. Joining their bytes spares numpy comparing each one's fields."""
    return np.frombuffer(bytearray().join(tree.tobytes() for tree in trees), NODE)
