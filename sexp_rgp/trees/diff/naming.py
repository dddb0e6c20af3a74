"""One world for two programs, each of which may have names of its own for what is in it."""

from collections.abc import Mapping
from io import StringIO
from typing import Any

from sexp_rgp.agent.in_world import kept_settings, world_name_in
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.settings import overlaid
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.catalog import trace, with_settings
from sexp_rgp.worlds.world import World

KINDS = ("observations", "actions")


def with_own_names(
    world: World,
    program: Program,
    named: str | None = None,
    changes: Mapping[str, Any] | None = None,
) -> World:
    """The world, under the names that the program has when run with these options."""
    if world.grid or (program.in_world is None and named is None):
        return world
    if named is None:
        given = overlaid(_written_settings(program), changes or {})
    else:
        settings = program.require_world(named, changes).settings
        given = {kind: getattr(settings, kind) for kind in KINDS}
    names = {kind: given.get(kind) or () for kind in KINDS}
    if all(tuple(names[kind]) == tuple(getattr(world.settings, kind)) for kind in KINDS):
        return world
    own = with_settings(world, names)
    if program.in_world is None:
        try:
            Phenotype(program.unshared(), own, output=StringIO())
        except RgpError:  # it was written with the names in the other program's `in-world`
            return world
    return own


def _written_settings(program: Program) -> dict[str, Any]:
    """What the `in-world` form says of names. Its world is not opened, and so needs no trust."""
    form = program.in_world
    if not (name := world_name_in(form)):
        program.open_world()  # which says what is wrong with the form
    return kept_settings(form, program.folder, trace(name, program.folder, form.span).base)


def names_of(world: World) -> tuple[list[str], list[str]]:
    return [variable.name for variable in world.observations], list(world.actions)
