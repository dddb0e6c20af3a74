"""Arrays in and out of a snapshot. What comes out is checked, since kernels check no bounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sexp_rgp.agent.genome import MAX_DEPTH, NODE, Genome
from sexp_rgp.evolution.search import Snapshot
from sexp_rgp.primitives import operators as op
from sexp_rgp.primitives.operators import PRIMITIVES, Type
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World


class BadSnapshot(RgpError):
    """A snapshot is not one that this job could have made."""


def array_in(snapshot: Snapshot, name: str, dtype: DTypeLike, length: int | None) -> NDArray[Any]:
    array = snapshot.get(name)
    if array is None or array.dtype != dtype or array.ndim != 1 or length not in (None, len(array)):
        raise BadSnapshot(f"its `{name}` is missing or has the wrong shape")
    return array


def join_trees(trees: Sequence[Genome]) -> Genome:
    """The trees end to end. Each root's size says where the next begins."""
    return np.concatenate([np.zeros(0, NODE), *trees], dtype=NODE)


def trees_in(snapshot: Snapshot, name: str, world: World, count: int | None = None) -> list[Genome]:
    nodes = array_in(snapshot, name, NODE, None)
    trees: list[Genome] = np.split(nodes, np.flatnonzero(nodes["depth"] == 0))[1:]
    fits = all(len(tree) <= world.settings.max_nodes for tree in trees)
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
        if arguments is None or depth != level or depth > MAX_DEPTH or not size >= 1:
            return False
        if type_ != wanted and (type_, wanted) != (Type.MOVE, Type.ACTION):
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
    counts = {op.OBSERVATION: len(world.observations), op.PICKMOVE: 1}
    counts |= dict.fromkeys((op.ACT, op.MONITORED), len(world.actions))
    if code in counts and not 0 <= value < counts[code]:
        return None
    primitive = PRIMITIVES[code]
    is_typed = type_ == primitive.result or (code, type_) == (op.ACT, Type.MOVE)
    return primitive.arguments if is_typed and arity == len(primitive.arguments) else None
