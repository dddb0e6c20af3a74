"""The one codec for snapshots: bulk data as named arrays, and other values as MessagePack.

What comes out is checked, since kernels check no bounds. Every tree passes the validator.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from sexp_rgp.engine.genome import NODE, Genome, join_trees
from sexp_rgp.engine.translation import from_genome, to_genome
from sexp_rgp.ir.validation import validated
from sexp_rgp.operators import Type
from sexp_rgp.search.pareto import Front
from sexp_rgp.search.protocol import Snapshot
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World

SHAPE = ("op", "arity", "depth", "size")
WIDER = np.array(
    [{Type.MOVE: Type.ACTION, Type.READING: Type.NUMBER}.get(one, one) for one in Type]
)


class BadSnapshot(RgpError):
    """A snapshot is not one that this job could have made."""


@contextmanager
def checking(complaint: str) -> Iterator[None]:
    """Within this, a failure can only have come from what the snapshot holds."""
    try:
        yield
    except (RgpError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise BadSnapshot(complaint) from None


def value_out(name: str, value: object) -> Snapshot:
    """Numbers and arrays, nested in tuples, lists and structs."""
    packed = msgspec.msgpack.encode(value, enc_hook=lambda array: array.tolist())
    return {name: np.frombuffer(packed, np.uint8)}


def value_in(snapshot: Snapshot, name: str, shape: Any) -> Any:
    """A value of the type `shape`. Format 1 also holds flat ones as plain arrays of numbers."""
    try:
        array = snapshot[name]
        if array.dtype == np.uint8:
            return msgspec.msgpack.decode(array.tobytes(), type=shape)
        return msgspec.convert(array.tolist(), shape, strict=False)
    except (KeyError, ValueError, RecursionError, msgspec.MsgspecError):
        raise BadSnapshot(f"its `{name}` is missing or has the wrong shape") from None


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
    whole = sum(map(len, trees)) == len(nodes) and count in (None, len(trees))
    with checking(f"its `{name}` are not trees of this search"):
        if not (fits and whole):
            raise ValueError
        return [_checked(tree, world) for tree in trees]


def _checked(stored: Genome, world: World) -> Genome:
    """The tree, if it is just what the validator makes of it."""
    genome = to_genome(validated(from_genome(stored), world))
    if any(genome[field].tolist() != stored[field].tolist() for field in SHAPE):
        raise ValueError
    # A search may hold a node to a narrower type than the validator does.
    is_alike = WIDER[stored["type"].view(np.uint8)] == WIDER[genome["type"]]
    genome["type"][is_alike] = stored["type"][is_alike]
    return genome
