"""States in which to try two controllers, where there is no proof that they agree."""

import math
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from random import Random
from typing import TypeAlias

from sexp_rgp.ir.interface import Variable
from sexp_rgp.worlds.world import Action, State, World

# How many states to try from the two lifetimes, and as many again at random.
SAMPLES = 2000
# How many edges to close in on, and how closely: to a billionth, which is short of mere rounding.
EDGES, HALVINGS = 100, 30

# The actions that a controller may take in a state. There are none where it signals an error.
Options: TypeAlias = frozenset[Action]


def random_states(world: World, visited: list[State], random: Random) -> list[State]:
    """States within the bounds. An unbounded observation strays from a value that was met."""

    def value(variable: Variable, near: float) -> float:
        low, high = variable.low, variable.high
        if random.random() < 0.5 and math.isfinite(high - low):
            number = random.uniform(low, high)
        else:
            number = random.gauss(near, 10.0 ** random.randint(-2, 1))
        return _fitted(number, variable)

    return [tuple(map(value, world.observations, random.choice(visited))) for _ in range(SAMPLES)]


def whole_states(world: World, visited: list[State], random: Random) -> Iterator[State]:
    """States with small whole numbers in them, where a divisor is apt to be zero."""

    def value(variable: Variable, near: float) -> float:
        return _fitted(random.choice([near, 0, 0, 1, -1, random.randint(-10, 10)]), variable)

    for _ in range(SAMPLES // 10):
        yield tuple(map(value, world.observations, random.choice(visited)))


def _fitted(number: float, variable: Variable) -> float:
    number = min(max(number, variable.low), variable.high)
    return round(number) if variable.integer else float(number)


def edge_states(
    options: Callable[[State], Options], states: list[State], world: World
) -> Iterator[State]:
    """States ever nearer to where the options change, between some pairs of these.

    A weight that was slightly changed matters only in a sliver there, which chance would miss.
    """
    shuffled = Random(0).sample(states, len(states))
    pairs = (pair for pair in pairwise(shuffled) if options(pair[0]) != options(pair[1]))
    for near, far in islice(pairs, EDGES):
        for _ in range(HALVINGS):
            ends = zip(world.observations, near, far, strict=True)
            middle = tuple((a + b) // 2 if each.integer else a / 2 + b / 2 for each, a, b in ends)
            yield middle
            if _gap(options(near), options(middle)) > _gap(options(middle), options(far)):
                far = middle
            else:
                near = middle


def _gap(a: Options, b: Options) -> float:
    """How unlike two sets of options are. Continuous actions differ most across a jump."""
    first, second = min(a, default=0), min(b, default=0)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return math.dist(first, second)
    return float(a != b)
