"""A program as one plain tree, which it can be if its options depend on the state alone."""

import sys
from collections.abc import Mapping
from typing import NamedTuple, cast

from sexp_rgp.agent.phenotype import Phenotype, reachable
from sexp_rgp.agent.program import Program
from sexp_rgp.ir.inlining import inline
from sexp_rgp.ir.interface import Interface, Variable
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.printing import to_form
from sexp_rgp.ir.tree import Node
from sexp_rgp.operators import CALL, Family
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.worlds.maze import Maze
from sexp_rgp.worlds.world import Action, State, World


class NoWorld(NamedTuple):
    """Any variable is taken for an observation, and the moves are a maze's."""

    observations: tuple[Variable, ...] = ()
    actions: tuple[str, ...] = Maze.actions
    controls: tuple[Variable, ...] = ()
    monitored: Mapping[str, int] = Maze.monitored


def plain_form(program: Program, world: Interface | None, names: Interface | None = None) -> Form:
    """It offers the same options in every state, though it may learn differently.

    `names` is the same world under other names, in which the tree is then written.
    """
    world = world or NoWorld()
    return to_form(inline(_stateless(program, world), world), names or world)


def obstacle(program: Program, world: Interface) -> RgpError | None:
    """Why memory or luck may sway the program's options.

    Lisp has too many ways to remember to list them, so any program that cannot be lowered may.
    """
    try:
        _stateless(program, world)
    except RgpError as error:
        return error
    return None


def expected_cost(program: Program, world: World) -> float | None:
    """Exact, if the world can work it out and the program has one action wherever it can get to."""
    if not world.has_expected_cost or obstacle(program, world):
        return None
    phenotype = Phenotype(program.unshared(), world, output=sys.stderr)

    def only_option(state: State) -> frozenset[Action]:
        if len(options := phenotype.options_at(state)) != 1:
            raise RgpError("the action is left to a choice")
        return options

    try:
        table = reachable(world, only_option)
    except RgpError:
        return None
    return world.expected_cost({state: cast(int, action) for state, (action,) in table.items()})


def _stateless(program: Program, world: Interface) -> Node:
    tree = part = lower(program.unshared(), world)
    if not tree.effects.remembers:
        return tree
    while part.operator.family not in (Family.MEMORY, Family.STATE):
        inner = [*part.args, *([part.value.body] if part.code == CALL else [])]
        part = next(each for each in inner if each.effects.remembers)
    name = part.operator.name if part.operator.family is Family.MEMORY else part.value.name
    raise RgpError(f"`{name}` remembers, so the action depends on more than the state", part.span)
