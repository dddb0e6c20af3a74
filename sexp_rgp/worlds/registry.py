"""Every kind of world but Gymnasium's, listed once. Each class declares what it can do."""

import sys
from typing import Any

from sexp_rgp.worlds.lisp.world import LispWorld
from sexp_rgp.worlds.maze import Maze
from sexp_rgp.worlds.racetrack import Racetrack

# By suffix. Each is made from its file's `Source`.
FILE_KINDS: dict[str, type[Any]] = {".maze": Maze, ".track": Racetrack, ".world": LispWorld}

# What the engine compiles: these classes' methods, and the functions that those may call.
SIMULATORS = [kind.engine_simulator for kind in FILE_KINDS.values() if kind.engine_simulator]
SIMULATOR_MODULES = [sys.modules[each.__module__] for each in SIMULATORS]
