"""The bundled `.world` files, and what each has beyond its text.

A bundled world's name has no suffix, so no file of a user's is ever taken for one.
"""

from collections.abc import Mapping
from typing import NamedTuple

from sexp_rgp.syntax.files import bundled, read_source
from sexp_rgp.worlds.lisp.world import LispWorld


class Extras(NamedTuple):
    drawing: str = ""
    mirrors: str = ""  # the Gymnasium environment that has the same rules
    cycle_recipe: str = ""


BUNDLED = {
    "acrobot": Extras("acrobot", "Acrobot-v1"),
    "cartpole": Extras("cartpole", "CartPole-v1"),
    "motor": Extras(),
    "mountain-car": Extras("mountain-car", "MountainCar-v0", cycle_recipe="grid"),
    "mountain-car-continuous": Extras("mountain-car", "MountainCarContinuous-v0"),
    "pendulum": Extras("pendulum", "Pendulum-v1"),
    "pursuit": Extras("pursuit"),
    "quadrotor": Extras("quadrotor"),
}


def bundled_world(name: str, changes: Mapping[str, float] | None = None) -> LispWorld:
    world = LispWorld(read_source(bundled("worlds", ".world")[name]), changes)
    world.drawing, _, world.cycle_recipe = BUNDLED[name]
    return world


def mirror_of(env_id: str) -> LispWorld | None:
    """The world of ours that mirrors this Gymnasium environment."""
    names = [name for name, extras in BUNDLED.items() if extras.mirrors == env_id]
    return bundled_world(names[0]) if names else None
