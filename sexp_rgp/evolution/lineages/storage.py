"""A lineage search's standing in and out of a snapshot."""

from typing import NamedTuple

import msgspec
import numpy as np

from sexp_rgp.agent.translation import to_genome
from sexp_rgp.evolution.lineages.hall import Hall, Member
from sexp_rgp.evolution.lineages.lexicon import Lexicon
from sexp_rgp.ir.tree import Node
from sexp_rgp.evolution.lineages.probing import States
from sexp_rgp.evolution.lineages.standing import POLISHING, Lineage, Standing
from sexp_rgp.evolution.lineages.tuning import Tuner
from sexp_rgp.evolution.search import Snapshot
from sexp_rgp.evolution.snapshots import BadSnapshot, array_in
from sexp_rgp.learning.qtable import NONE
from sexp_rgp import operators as op
from sexp_rgp.syntax.errors import RgpError

Rows = list[list[float]]


class StoredTuner(NamedTuple):
    tree: Node
    covariance: Rows
    usual_gain: float = 0.0


# A Standing's fields in order, with lists in place of arrays.
Stored = tuple[
    int,
    list[tuple[StoredTuner, Rows, int, int, float]],
    tuple[list[Member]],
    Rows,
    int,
    int,
    int,
]


def standing_out(standing: Standing) -> Snapshot:
    packed = msgspec.msgpack.encode(standing, enc_hook=np.ndarray.tolist)
    return {"standing": np.frombuffer(packed, np.uint8)}


def standing_in(snapshot: Snapshot, lexicon: Lexicon) -> Standing:
    packed = array_in(snapshot, "standing", np.uint8, None).tobytes()
    try:
        generation, lineages, (members,), states, *counts = msgspec.msgpack.decode(
            packed, type=Stored
        )
        for member in members:
            _check(member.tree, lexicon)
        if bool(members) != (generation > 0):
            raise ValueError
        restored = tuple(_lineage(*lineage, lexicon) for lineage in lineages)
        return Standing(
            generation, restored, Hall(tuple(members)), _states(states, lexicon), *counts
        )
    except (
        msgspec.MsgspecError,
        RgpError,
        ValueError,
        LookupError,
        ArithmeticError,
        RecursionError,
    ):
        raise BadSnapshot("its lineages are not those of this search") from None


def _lineage(
    tuner: StoredTuner, states: Rows, age: int, level: int, record: float, lexicon: Lexicon
) -> Lineage:
    tree, rows, usual_gain = tuner
    _check(tree, lexicon)
    slots = [constant.slot for constant in tree.constants()]
    covariance = np.array(rows).reshape(len(slots), len(slots))
    if slots != list(range(len(slots))) or not 0 <= level <= POLISHING:
        raise ValueError
    restored = Tuner(tree, covariance, usual_gain)
    with np.errstate(all="raise", under="ignore"):
        if not np.isfinite([*restored.root.flat, usual_gain]).all():
            raise ValueError
    return Lineage(restored, _states(states, lexicon), age, level, record)


def _states(rows: Rows, lexicon: Lexicon) -> States:
    return np.array(rows).reshape(max(1, len(rows)), len(lexicon.world.observations))


def _check(tree: Node, lexicon: Lexicon) -> None:
    """Raise unless the tree is well typed, and so safe for the engine to run."""
    expanded = lexicon.expanded(tree)
    to_genome(lexicon.to_form(expanded), lexicon.world)
    for _, node in expanded.walk():
        if not 0 <= node.code < len(op.PRIMITIVES):
            raise ValueError
        is_leaf = op.PICKMOVE <= node.code <= op.OBSERVATION
        is_index = is_leaf and node.code not in (op.COORDINATE, op.CONSTANT)
        if (
            (is_leaf and node.args)
            or (is_index and node.value < 0)
            or (node.code == op.PICKMOVE and node.value)
            or (node.code != op.CONSTANT and node.slot != NONE)
        ):
            raise ValueError
