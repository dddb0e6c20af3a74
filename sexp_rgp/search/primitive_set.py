"""The function and terminal sets of a search, as a table that compiled code draws from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine.genome import NODE, Genome
from sexp_rgp.operators import CODES, OPERATORS, Type
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World

MAX_ARGUMENTS = 64  # and so the most controls that a search can give to `act`
WORD = np.dtype(
    [("op", np.int8), ("arity", np.int8), ("arguments", np.int8, MAX_ARGUMENTS), ("value", float)],
    align=True,
)
# One type's words: first those that close a branch, then those that can nest for ever.
# `closing_depth` is the depth that a closing word needs: 0 for a terminal.
SECTION = np.dtype(
    [("first", np.int64), ("nesting", np.int64), ("end", np.int64), ("closing_depth", np.int64)]
)
THRESHOLDS = 21  # for each observation


class Vocabulary(NamedTuple):
    words: NDArray[Any]
    sections: NDArray[Any]  # by type


class Word(NamedTuple):
    code: int
    value: float
    result: Type
    arguments: tuple[Type, ...]


def word(code: int, value: float = 0) -> Word:
    """The operator with its usual count of arguments."""
    entry = OPERATORS[code]
    count = {op.IF: 3, op.AND: 2, op.OR: 2}.get(code, entry.least)
    arguments = (*entry.arguments, *entry.arguments[-1:] * count)[:count]
    return Word(code, value, entry.result, arguments)


def leaf_of(terminal: Word) -> Genome:
    return np.array([(terminal.code, terminal.result, 0, 0, 1, terminal.value)], NODE)


def paper_vocabulary(worlds: list[World]) -> Vocabulary:
    """Tables 1 and 2, for the first world's algorithm, with coordinates that cover them all."""
    side = 1 + int(max(variable.high for world in worlds for variable in world.observations[:2]))
    words = [word(code) for code in (op.IF, op.AND, op.OR, op.NOT, op.IN_REGION)]
    words += [word(op.COORDINATE, value) for value in range(side)]
    return tabulate(words + action_words(worlds[0]))


def threshold_vocabulary(world: World, states: NDArray[np.float64]) -> Vocabulary:
    """The paper's set away from mazes: tests compare an observation with a value seen in one."""
    words = [word(code) for code in (op.IF, op.AND, op.OR, op.NOT)]
    words.append(word(op.LESS)._replace(arguments=(Type.READING, Type.NUMBER)))
    for index in range(len(world.observations)):
        words.append(word(op.OBSERVATION, index)._replace(result=Type.READING))
    seen = np.quantile(states, np.linspace(0, 1, THRESHOLDS), axis=0, method="nearest").ravel()
    bounds = [bound for control in world.controls for bound in (control.low, control.high)]
    values = {float(f"{value:.3g}") for value in (0, *seen, *bounds) if np.isfinite(value)}
    words += [word(op.CONSTANT, value) for value in sorted(values)]
    return tabulate(words + action_words(world))


def action_words(world: World) -> list[Word]:
    """The leaves of the four algorithms of section 4.2, and the choices that can evolve."""
    settings, actions = world.settings, range(len(world.actions))
    if world.controls:
        if len(world.controls) >= settings.max_nodes:
            raise RgpError(f"`max_nodes` must be more than the {len(world.controls)} controls")
        return [word(op.CONTROL)._replace(arguments=(Type.NUMBER,) * len(world.controls))]
    moves = [word(op.ACT, action) for action in actions]
    if settings.algorithm in ("gp", "gp-random"):
        return moves + [word(op.RANDMOVE)] * (settings.algorithm == "gp-random")
    words = [word(op.MONITORED, action) for action in actions] + [word(op.PICKMOVE)]
    for name in sorted(set(settings.functions)):
        extra = word(CODES[name])
        if extra.result == Type.ACTION and not settings.internal_choices:
            extra = extra._replace(arguments=(Type.MOVE,) * len(extra.arguments))
        words.append(extra)
    return words + [move._replace(result=Type.MOVE) for move in moves]


def tabulate(words: list[Word]) -> Vocabulary:
    table = np.zeros(len(words), WORD)
    sections = np.zeros(len(Type), SECTION)
    row = 0
    for type_ in Type:
        mine = [entry for entry in words if entry.result == type_]
        closing = [entry for entry in mine if type_ not in entry.arguments]
        has_terminals = any(not entry.arguments for entry in closing)
        sections[type_] = (row, row + len(closing), row + len(mine), 0 if has_terminals else 1)
        for code, value, _, arguments in closing + [w for w in mine if type_ in w.arguments]:
            table[row] = (code, len(arguments), np.resize([*arguments, 0], MAX_ARGUMENTS), value)
            row += 1
    return Vocabulary(table, sections)
