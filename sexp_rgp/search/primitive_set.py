"""The function and terminal sets of a search, as a table that compiled code draws from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine.genome import NODE, Genome
from sexp_rgp.operators import CODES, OPERATORS, Type
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World

MAX_ARGUMENTS = 64  # and so the most controls that a search can give to `act`
PRIMITIVE = np.dtype(
    [("op", np.int8), ("arity", np.int8), ("arguments", np.int8, MAX_ARGUMENTS), ("value", float)],
    align=True,
)
# One type's primitives: first those that close a branch, then those that can nest for ever.
# `closing_depth` is the depth that a closing primitive needs: 0 for a terminal.
SECTION = np.dtype(
    [("first", np.int64), ("nesting", np.int64), ("end", np.int64), ("closing_depth", np.int64)]
)
THRESHOLDS = 21  # for each observation


class PrimitiveSet(NamedTuple):
    primitives: NDArray[Any]
    sections: NDArray[Any]  # by type


class Primitive(NamedTuple):
    code: int
    value: float
    result: Type
    arguments: tuple[Type, ...]


def primitive(code: int, value: float = 0) -> Primitive:
    """The operator with its usual count of arguments."""
    entry = OPERATORS[code]
    count = {op.IF: 3, op.AND: 2, op.OR: 2}.get(code, entry.least)
    arguments = (*entry.arguments, *entry.arguments[-1:] * count)[:count]
    return Primitive(code, value, entry.result, arguments)


def leaf_of(terminal: Primitive) -> Genome:
    return np.array([(terminal.code, terminal.result, 0, 0, 1, terminal.value)], NODE)


def paper_primitives(worlds: list[World]) -> PrimitiveSet:
    """Tables 1 and 2, for the first world's algorithm, with coordinates that cover them all."""
    side = 1 + int(max(variable.high for world in worlds for variable in world.observations[:2]))
    if len(constraints_of(worlds[0]).observations) < len(worlds[0].observations):
        cause = "the paper's one test, `in-region`, reads both `x` and `y`"
        raise RgpError(f"{cause}; with `allowed_observations`, use `--search lineages`")
    primitives = [*_logic(worlds[0]), primitive(op.IN_REGION)]
    primitives += [primitive(op.COORDINATE, value) for value in range(side)]
    return tabulate(primitives + action_primitives(worlds[0]))


def threshold_primitives(world: World, states: NDArray[np.float64]) -> PrimitiveSet:
    """The paper's set away from mazes: tests compare an observation with a value seen in one."""
    primitives, allowed = _logic(world), constraints_of(world).observations
    primitives.append(primitive(op.LESS)._replace(arguments=(Type.READING, Type.NUMBER)))
    for index in allowed:
        primitives.append(primitive(op.OBSERVATION, index)._replace(result=Type.READING))
    shares = np.linspace(0, 1, THRESHOLDS)
    seen = np.quantile(states[:, allowed], shares, axis=0, method="nearest").ravel()
    bounds = [bound for control in world.controls for bound in (control.low, control.high)]
    values = {float(f"{value:.3g}") for value in (0, *seen, *bounds) if np.isfinite(value)}
    primitives += [primitive(op.CONSTANT, value) for value in sorted(values)]
    return tabulate(primitives + action_primitives(world))


def _logic(world: World) -> list[Primitive]:
    allowed = constraints_of(world).operators
    return [primitive(code) for code in (op.IF, op.AND, op.OR, op.NOT) if code in allowed]


def action_primitives(world: World) -> list[Primitive]:
    """The leaves of the four algorithms of section 4.2, and the choices that can evolve."""
    settings, actions = world.settings, range(len(world.actions))
    if world.controls:
        if len(world.controls) >= settings.max_nodes:
            raise RgpError(f"`max_nodes` must be more than the {len(world.controls)} controls")
        act = primitive(op.CONTROL)._replace(arguments=(Type.NUMBER,) * len(world.controls))
        return [act] if settings.algorithm == "gp" else [act, primitive(op.CHOICE_2)]
    moves = [primitive(op.ACT, action) for action in actions]
    if settings.algorithm == "gp":
        return moves
    if settings.algorithm == "gp-random":
        return [*moves, primitive(op.RANDMOVE)]
    primitives = [primitive(op.MONITORED, action) for action in actions] + [primitive(op.PICKMOVE)]
    for name in sorted(set(settings.functions)):
        extra = primitive(CODES[name])
        if extra.result == Type.ACTION and not settings.internal_choices:
            extra = extra._replace(arguments=(Type.MOVE,) * len(extra.arguments))
        primitives.append(extra)
    return primitives + [move._replace(result=Type.MOVE) for move in moves]


def tabulate(primitives: list[Primitive]) -> PrimitiveSet:
    table = np.zeros(len(primitives), PRIMITIVE)
    sections = np.zeros(len(Type), SECTION)
    row = 0
    for type_ in Type:
        mine = [entry for entry in primitives if entry.result == type_]
        closing = [entry for entry in mine if type_ not in entry.arguments]
        has_terminals = any(not entry.arguments for entry in closing)
        sections[type_] = (row, row + len(closing), row + len(mine), 0 if has_terminals else 1)
        nesting = [entry for entry in mine if type_ in entry.arguments]
        for code, value, _, arguments in closing + nesting:
            table[row] = (code, len(arguments), np.resize([*arguments, 0], MAX_ARGUMENTS), value)
            row += 1
    return PrimitiveSet(table, sections)
