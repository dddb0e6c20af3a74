"""The bundled `.world` files, and what each has beyond its text.

A bundled world's name has no suffix, so no file of a user's is ever taken for one.
"""

from collections.abc import Mapping
from typing import NamedTuple

from sexp_rgp.syntax.files import bundled, read_source
from sexp_rgp.syntax.source import Source, spliced
from sexp_rgp.worlds.lisp.definition import read_definition
from sexp_rgp.worlds.lisp.world import LispWorld


class Extras(NamedTuple):
    drawing: str = ""
    mirrors: str = ""  # the Gymnasium environment that has the same rules
    cycle_recipe: str = ""
    parent: str = ""  # the world whose file it shares
    hidden: tuple[str, ...] = ()  # the parent's observations that it lacks


BUNDLED = {
    "acrobot": Extras("acrobot", "Acrobot-v1"),
    "cartpole": Extras("cartpole", "CartPole-v1"),
    "cartpole-positions": Extras("cartpole", parent="cartpole", hidden=("vel", "spin")),
    "crossed-wiring": Extras(),
    "motor": Extras(),
    "mountain-car": Extras("mountain-car", "MountainCar-v0", cycle_recipe="grid"),
    "mountain-car-continuous": Extras("mountain-car", "MountainCarContinuous-v0"),
    "pendulum": Extras("pendulum", "Pendulum-v1"),
    "pendulum-no-velocity": Extras("pendulum", parent="pendulum", hidden=("spin",)),
    "pursuit": Extras("pursuit"),
    "quadrotor": Extras("quadrotor"),
    "t-maze": Extras(),
    "two-poles": Extras(),
    "unknown-load": Extras(),
}


def bundled_world(name: str, changes: Mapping[str, float] | None = None) -> LispWorld:
    extras = BUNDLED[name]
    source = read_source(bundled("worlds", ".world")[extras.parent or name])
    world = LispWorld(_without(extras.hidden, source) if extras.hidden else source, changes)
    world.drawing, world.cycle_recipe = extras.drawing, extras.cycle_recipe
    return world


def _without(hidden: tuple[str, ...], source: Source) -> Source:
    """A world's text with these observations cut out."""
    entries = read_definition(source).observations
    cuts = [(span.start, span.end, "") for name, _, span in entries if span and name in hidden]
    return Source(source.name, spliced(source.text, cuts))


def mirror_of(env_id: str) -> LispWorld | None:
    """The world of ours that mirrors this Gymnasium environment."""
    names = [name for name, extras in BUNDLED.items() if extras.mirrors == env_id]
    return bundled_world(names[0]) if names else None
