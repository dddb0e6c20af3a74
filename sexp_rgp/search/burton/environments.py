"""From a world to the little that the methods may know of it."""

import math

import numpy as np

from sexp_rgp.engine.lane_setup import machine_of, new_lanes
from sexp_rgp.ir.interface import Variable
from sexp_rgp.randomness import FRESH, derive
from sexp_rgp.search.burton.policies import TabularEnvironment
from sexp_rgp.search.burton.recipes import run_count, state_count
from sexp_rgp.worlds.world import Simulator, World

FRESH_EPISODES = 200  # on which a policy's cost is reported, where starts are random


def fresh_seed(seed: int) -> int:
    """The seed with which `rgp run` lives those episodes. It is short enough to type."""
    return derive(seed, FRESH) % 10**9


def new_environment(world: World, seed: int) -> TabularEnvironment:
    gridded = () if world.state_count else world.observations
    edges = [_inner_edges(variable, world.settings.grid) for variable in gridded]
    return TabularEnvironment(
        simulator=_compiled_simulator(world),
        edges=np.array(edges, np.float64).reshape(len(gridded), world.settings.grid - 1),
        observation=np.zeros(len(world.observations)),
        states=state_count(world),
        actions=len(world.actions),
        runs=run_count(world),
        max_steps=world.settings.max_steps,
        seed=seed,
    )


def _compiled_simulator(world: World) -> Simulator:
    if world.model:
        return new_lanes(machine_of(world.model, quick=False), width=1)
    return world.simulator()


def _inner_edges(variable: Variable, cells: int) -> list[float]:
    """Evenly spaced, and rounded to read well in a program."""
    width = (variable.high - variable.low) / cells
    digits = 1 - math.floor(math.log10(width))
    return [round(variable.low + edge * width, digits) + 0.0 for edge in range(1, cells)]
