"""Every kind of world but Gymnasium's, listed once. Each class declares what it can do."""

import sys
from typing import Any

from sexp_rgp.worlds import control
from sexp_rgp.worlds.acrobot import Acrobot
from sexp_rgp.worlds.cartpole import CartPole
from sexp_rgp.worlds.lisp.world import LispWorld
from sexp_rgp.worlds.maze import Maze
from sexp_rgp.worlds.mountain_car import MountainCar
from sexp_rgp.worlds.pursuit import Pursuit
from sexp_rgp.worlds.racetrack import Racetrack
from sexp_rgp.worlds.world import World

# By suffix. Each is made from its file's `Source`.
FILE_KINDS: dict[str, type[Any]] = {".maze": Maze, ".track": Racetrack, ".world": LispWorld}
# By name. A bundled .toml file of the same name puts one in `rgp list`.
BUILT_IN: dict[str, type[World]] = {
    "cartpole": CartPole,
    "mountain-car": MountainCar,
    "acrobot": Acrobot,
    "pursuit": Pursuit,
}

_KINDS = (*FILE_KINDS.values(), *BUILT_IN.values())
# What the engine compiles: these classes' methods, and the functions that those may call.
SIMULATORS = [kind.engine_simulator for kind in _KINDS if kind.engine_simulator]
SIMULATOR_MODULES = [control, *(sys.modules[each.__module__] for each in SIMULATORS)]


def twin_of(env_id: str) -> World | None:
    """The world of ours that mirrors this Gymnasium environment."""
    return next((kind() for kind in BUILT_IN.values() if kind.mirrors == env_id), None)
