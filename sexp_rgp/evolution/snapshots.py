"""Arrays in and out of a snapshot. What comes out is checked, since kernels check no bounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sexp_rgp.agent.genome import NODE, Genome, join_trees
from sexp_rgp.evolution.front import Front
from sexp_rgp.evolution.search import Snapshot
from sexp_rgp.primitives import operators as op
from sexp_rgp.primitives.operators import PRIMITIVES, Type
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World

NARROWER = {Type.MOVE: Type.ACTION, Type.READING: Type.NUMBER}


class BadSnapshot(RgpError):
    """A snapshot is not one that this job could have made."""


def array_in(snapshot: Snapshot, name: str, dtype: DTypeLike, length: int | None) -> NDArray[Any]:
    array = snapshot.get(name)
    if array is None or array.dtype != dtype or array.ndim != 1 or length not in (None, len(array)):
        raise BadSnapshot(f"its `{name}` is missing or has the wrong shape")
    return array


def front_out(name: str, front: Front[Genome]) -> Snapshot:
    scores = np.array(front.scores, np.float64)
    return {f"{name}_trees": join_trees(front.members), f"{name}_scores": scores}


def front_in(snapshot: Snapshot, name: str, world: World, max_nodes: int) -> Front[Genome]:
    trees = trees_in(snapshot, f"{name}_trees", world, max_nodes)
    scores = array_in(snapshot, f"{name}_scores", np.float64, len(trees))
    front: Front[Genome] = Front()
    for tree, score in zip(trees, scores.tolist(), strict=True):
        front.offer(len(tree), score, tree)
    return front


def trees_in(
    snapshot: Snapshot, name: str, world: World, max_nodes: int, count: int | None = None
) -> list[Genome]:
    nodes = array_in(snapshot, name, NODE, None)
    trees: list[Genome] = np.split(nodes, np.flatnonzero(nodes["depth"] == 0))[1:]
    fits = all(len(tree) <= max_nodes for tree in trees)
    if not (fits and count in (None, len(trees)) and _is_well_formed(nodes, world)):
        raise BadSnapshot(f"its `{name}` are not trees of this search")
    return trees


def _is_well_formed(nodes: Genome, world: World) -> bool:
    """Whether every node has the arguments that its operator takes, and sizes that add up."""
    holes: list[tuple[int, int, int]] = []  # the type and depth due, and where the parent ends
    for index, (code, type_, arity, depth, size, value) in enumerate(nodes.tolist()):
        wanted, level, parent_end = holes.pop() if holes else (Type.ACTION, 0, -1)
        arguments = _argument_types(code, type_, arity, value, world)
        is_last = not holes or holes[-1][1] < level
        if arguments is None or depth != level or not size >= 1:
            return False
        if type_ != wanted and NARROWER.get(type_) != wanted:
            return False
        end = index + size
        if level and (end > parent_end or is_last != (end == parent_end)):
            return False
        if (size == 1) != (arity == 0) or end > len(nodes):
            return False
        if end < len(nodes) and nodes[end]["depth"] > depth:
            return False
        holes.extend((argument, level + 1, end) for argument in reversed(arguments))
    return not holes


def _argument_types(
    code: int, type_: int, arity: int, value: float, world: World
) -> Sequence[int] | None:
    if not 0 <= code < len(PRIMITIVES):
        return None
    if op.CHOICE <= code <= op.PICKNUM4:
        return [type_] * arity if arity > 0 and type_ in (Type.ACTION, Type.COORDINATE) else None
    counts = {op.OBSERVATION: len(world.observations)}
    counts |= dict.fromkeys((op.PICKMOVE, op.RANDMOVE), min(1, len(world.actions)))
    counts |= dict.fromkeys((op.ACT, op.MONITORED), len(world.actions))
    if code in counts and not 0 <= value < counts[code]:
        return None
    if code == op.CONTROL and arity != len(world.controls):
        return None
    if code == op.IN_REGION and len(world.observations) < 2:
        return None
    is_narrower = (code, type_) in ((op.ACT, Type.MOVE), (op.OBSERVATION, Type.READING))
    return op.takes(code, arity) if is_narrower or type_ == PRIMITIVES[code].result else None
