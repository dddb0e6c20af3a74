"""What the user lets a search put in its trees: observations, operators, and how many numbers."""

import math
from collections.abc import Iterable
from textwrap import shorten
from typing import NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Node
from sexp_rgp.operators import CODES, OPERATORS, Family
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.wording import counted
from sexp_rgp.worlds.world import World

# What `operators` can rule out. Without branches, tests and actions there would be no tree.
OPTIONAL = op.codes_in(Family.ARITHMETIC, Family.LOGIC, Family.MEMORY)
_NAMEABLE = (*OPTIONAL, *op.TESTS, op.IF)


class Constraints(NamedTuple):
    observations: tuple[int, ...]  # the indices of those allowed, in order
    operators: frozenset[int]  # the codes of all that are allowed
    max_constants: float  # infinite if there is no limit
    are_narrow: bool  # some observation or operator is ruled out

    def allows(self, tree: Node) -> bool:
        return self.fault_in(tree) is None

    def fault_in(self, tree: Node, world: World | None = None) -> str | None:
        """In a function that it calls, only the observations count. `world` is for their names."""
        parts = tree.parts()
        seen = {index for index in tree.effects.free if isinstance(index, int | float)}
        if any(part.code == op.IN_REGION and len(part.args) == 4 for part in parts):
            seen |= {0, 1}
        if barred := seen.difference(self.observations):
            index = int(min(barred))
            name = world.observations[index].name if world else f"obs-{index}"
            return f"reads `{name}`, which is not in `allowed_observations`"
        if codes := {part.code for part in parts} - self.operators:
            return f"uses `{OPERATORS[min(codes)].name}`, which is not in `operators`"
        if (count := count_constants(tree)) > self.max_constants:
            return f"has {counted(count, 'constant')}; `max_constants` is {self.max_constants}"
        return None


def count_constants(tree: Node) -> int:
    return sum(part.code in (op.CONSTANT, op.COORDINATE) for part in tree.parts())


def constraints_of(world: World) -> Constraints:
    """Those in the world's settings. An unknown name is an error."""
    settings = world.settings
    named = {_operator(name) for name in settings.operators}
    barred = set(OPTIONAL) - named if named else set()
    indices = _observations(settings.allowed_observations, world)
    return Constraints(
        tuple(sorted(indices) or range(len(world.observations))),
        frozenset(range(len(OPERATORS))) - barred,
        settings.max_constants or math.inf,
        are_narrow=bool(barred or indices),
    )


def _observations(names: Iterable[str], world: World) -> set[int]:
    own = {variable.name: index for index, variable in enumerate(world.observations)}
    known = {f"obs-{index}": index for index in own.values()} | own
    for name in names:
        if name not in known:
            advice = did_you_mean(name, own) or f"; it has {shorten(' '.join(own), 200)}"
            message = f"`allowed_observations` has `{name}`, which {world.name} does not observe"
            raise RgpError(f"{message}{advice}")
    return {known[name] for name in names}


def _operator(name: str) -> int:
    if name in CODES and CODES[name] in _NAMEABLE:
        return int(CODES[name])
    if CODES.get(name) in (*op.CHOICES, op.PICKMOVE, op.RANDMOVE):
        raise RgpError(f"`{name}` is governed by `algorithm` and `functions`, not by `operators`")
    names = [OPERATORS[code].name for code in OPTIONAL]
    advice = did_you_mean(name, names) or f"; it takes any of {' '.join(names)}"
    raise RgpError(f"`operators` has `{name}`, which is not an operator{advice}")
