"""A program as one plain tree, with its definitions written out."""

from collections.abc import Mapping
from typing import NamedTuple

from sexp_rgp.agent.program import Program
from sexp_rgp.ir.inlining import inline
from sexp_rgp.ir.interface import Interface, Variable
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.printing import to_form
from sexp_rgp.syntax.forms import Form
from sexp_rgp.worlds.maze import Maze


class _NoWorld(NamedTuple):
    """Any variable is taken for an observation, and the moves are a maze's."""

    observations: tuple[Variable, ...] = ()
    actions: tuple[str, ...] = Maze.actions
    controls: tuple[Variable, ...] = ()
    monitored: Mapping[str, int] = Maze.monitored


def plain_form(program: Program, world: Interface | None) -> Form:
    """It offers the same options in every state, though it may learn differently."""
    world = world or _NoWorld()
    return to_form(inline(lower(program.unshared(), world), world), world)
