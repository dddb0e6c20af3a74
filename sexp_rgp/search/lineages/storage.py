"""A lineage search's state in and out of a snapshot."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.engine.translation import to_genome
from sexp_rgp.ir.tree import NO_SLOT, Binding, Node, StateVariable
from sexp_rgp.ir.validation import validated
from sexp_rgp.operators import Type
from sexp_rgp.search.lineages.dense_tuning import STARTS
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame, Member
from sexp_rgp.search.lineages.probing import States
from sexp_rgp.search.lineages.state import LATER_STEP, POLISHING, Lineage, SearchState
from sexp_rgp.search.lineages.user_primitives import UserPrimitives
from sexp_rgp.search.lineages.xnes import Xnes
from sexp_rgp.search.protocol import Snapshot
from sexp_rgp.search.snapshots import checking, value_in, value_out

Rows = list[list[float]]
USER_PRIMITIVE = 100  # the stored code of a call, whose value is a place in the vocabulary


class StoredVariable(NamedTuple):
    name: str
    type: Type
    initial: bool | float | None = None  # a state variable's
    lasts_lifetime: bool = False


class StoredNode(NamedTuple):
    code: int
    value: float  # with a variable, a number that tells it from others of its name
    args: tuple[StoredNode, ...]
    slot: int
    variable: StoredVariable | None = None


class StoredXnes(NamedTuple):
    tree: StoredNode
    covariance: Rows
    usual_gain: float = 0.0
    velocity: list[float] | None = None


class StoredLineage(NamedTuple):
    xnes: StoredXnes
    states: Rows
    age: int
    level: int
    record: float
    step: float = LATER_STEP
    horizon: float = 1.0
    start: int = 0
    noise: float = 0.0


class Stored(NamedTuple):
    """A SearchState, with lists in place of arrays."""

    generation: int
    lineages: list[StoredLineage]
    hall: tuple[list[tuple[StoredNode, int, float, float, float]]]
    states: Rows
    steps: int
    steps_at_gain: int
    retired_since_gain: int
    stalled_at: int = 0
    episode_steps: float = 0.0
    budget: int = 0
    extra: int | bool = 0  # some runs hold a flag here, and have those steps in `budget`


def state_out(state: SearchState, primitives: UserPrimitives) -> Snapshot:
    functions = [primitive.function for primitive in primitives.members]
    numbers: dict[Binding | StateVariable, int] = {}

    def stored(part: Any) -> Any:
        if isinstance(part, Node) and part.code == op.CALL:
            return USER_PRIMITIVE, functions.index(part.value), stored(part.args), part.slot
        if isinstance(part, Node) and isinstance(own := part.value, Binding | StateVariable):
            variable = (own.type,) if isinstance(own, Binding) else (Type.NUMBER, *own[1:])
            number = numbers.setdefault(own, len(numbers))
            return part.code, number, stored(part.args), part.slot, (own.name, *variable)
        if isinstance(part, Node):
            return part.code, float(part.value), stored(part.args), part.slot
        return [stored(item) for item in part] if isinstance(part, tuple) else part

    lineages = tuple(((tree, *xnes[1:]), *rest) for tree, xnes, *rest in state.lineages)
    hall = (state.hall.members,)
    return value_out("standing", stored((state.generation, lineages, hall, *state[3:])))


def state_in(snapshot: Snapshot, primitives: UserPrimitives) -> SearchState:
    stored: Stored = value_in(snapshot, "standing", Stored)
    generation, lineages, (members,), states = stored[:4]
    with checking("its lineages are not those of this search"):
        hall = HallOfFame(tuple(Member(_tree(one[0], primitives), *one[1:]) for one in members))
        if bool(members) != (generation > 0) or not 0 <= stored.episode_steps < math.inf:
            raise ValueError
        restored = tuple(_lineage(lineage, primitives) for lineage in lineages)
        return SearchState(generation, restored, hall, _states(states, primitives), *stored[4:])


def _lineage(stored: StoredLineage, primitives: UserPrimitives) -> Lineage:
    xnes = stored.xnes
    tree, rows, usual_gain = _tree(xnes.tree, primitives), xnes.covariance, xnes.usual_gain
    slots = [constant.slot for constant in tree.constants()]
    covariance = np.array(rows).reshape(len(slots), len(slots))
    if slots != list(range(len(slots))) or not 0 <= stored.level <= POLISHING:
        raise ValueError
    if not (0 < stored.step <= 1 and 0 < stored.horizon <= 1 and 0 <= stored.start < len(STARTS)):
        raise ValueError
    mean = np.array([one.value for one in tree.constants()])
    velocity = None if xnes.velocity is None else np.array(xnes.velocity).reshape(len(slots))
    restored = Xnes(mean, covariance, usual_gain, velocity)
    with np.errstate(all="raise", under="ignore"):
        if not np.isfinite([*restored.root.flat, usual_gain, *(xnes.velocity or ())]).all():
            raise ValueError
    return Lineage(tree, restored, _states(stored.states, primitives), *stored[2:])


def _states(rows: Rows, primitives: UserPrimitives) -> States:
    return np.array(rows).reshape(
        max(1, len(rows)), primitives.memory.first + len(primitives.memory.terms)
    )


def _tree(stored: StoredNode, primitives: UserPrimitives) -> Node:
    """Raises unless the tree is valid as it stands, and so safe for the engine to run."""

    def node(part: StoredNode) -> Node:
        args = tuple([node(arg) for arg in part.args])
        if part.code != op.CONSTANT and part.slot != NO_SLOT:
            raise ValueError
        if part.code == USER_PRIMITIVE:
            return Node(op.CALL, primitives.members[int(part.value)].function, args)
        if part.variable is not None:
            return Node(part.code, variables.setdefault(part.value, _variable(part.variable)), args)
        if not 0 <= part.code < len(op.OPERATORS) or part.code in (op.VARIABLE, op.LET, op.CALL):
            raise ValueError
        return Node(part.code, part.value, args, part.slot)

    variables: dict[float, Binding | StateVariable] = {}
    tree = node(stored)
    plain = primitives.expanded(primitives.memory.bound(tree))
    if validated(plain, primitives.world).with_fixed_numbers() != plain.with_fixed_numbers():
        raise ValueError
    to_genome(plain)  # for its errors
    return tree


def _variable(stored: StoredVariable) -> Binding | StateVariable:
    if stored.initial is None:
        return Binding(stored.name, stored.type)
    return StateVariable(stored.name, stored.initial, stored.lasts_lifetime)
