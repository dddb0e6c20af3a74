"""The function and terminal sets of a search, as a table that compiled code draws from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.primitives import operators as op
from sexp_rgp.primitives.operators import BY_NAME, PRIMITIVES, Type
from sexp_rgp.worlds.world import World

WORD = np.dtype(
    [("op", np.int8), ("arity", np.int8), ("arguments", np.int8, 4), ("value", np.float64)],
    align=True,
)
# One type's words: first those that close a branch, then those that can nest for ever.
# `closing_depth` is the depth that a closing word needs: 0 for a terminal.
SECTION = np.dtype(
    [("first", np.int64), ("nesting", np.int64), ("end", np.int64), ("closing_depth", np.int64)]
)


class Vocabulary(NamedTuple):
    words: NDArray[Any]
    sections: NDArray[Any]  # by type


class Word(NamedTuple):
    code: int
    value: float
    result: Type
    arguments: tuple[Type, ...]


def word(code: int, value: float = 0) -> Word:
    return Word(code, value, PRIMITIVES[code].result, PRIMITIVES[code].arguments)


def paper_vocabulary(worlds: list[World]) -> Vocabulary:
    """Tables 1 and 2, for the first world's algorithm, with coordinates that cover them all."""
    side = 1 + int(max(variable.high for world in worlds for variable in world.observations[:2]))
    words = [word(code) for code in (op.IF, op.AND, op.OR, op.NOT, op.IN_REGION)]
    words += [word(op.COORDINATE, value) for value in range(side)]
    return tabulate(words + action_words(worlds[0]))


def action_words(world: World) -> list[Word]:
    """The leaves of the four algorithms of section 4.2, and the choices that can evolve."""
    settings, actions = world.settings, range(len(world.actions))
    moves = [word(op.ACT, action) for action in actions]
    if settings.algorithm in ("gp", "gp-random"):
        return moves + [word(op.RANDMOVE)] * (settings.algorithm == "gp-random")
    words = [word(op.MONITORED, action) for action in actions] + [word(op.PICKMOVE)]
    for name in sorted(set(settings.functions)):
        extra = word(PRIMITIVES.index(BY_NAME[name]))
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
            table[row] = (code, len(arguments), (*arguments, 0, 0, 0, 0)[:4], value)
            row += 1
    return Vocabulary(table, sections)
