"""What the engine compiles: these classes' methods, and the functions that those may call."""

import sys

from sexp_rgp.worlds.maze import MazeSimulator
from sexp_rgp.worlds.racetrack import RacetrackSimulator

SIMULATORS: list[type] = [MazeSimulator, RacetrackSimulator]
SIMULATOR_MODULES = [sys.modules[each.__module__] for each in SIMULATORS]
