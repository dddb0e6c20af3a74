"""A policy over two observations, with each of the others held at one value."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.reader import tokens
from sexp_rgp.views.rollouts import probe
from sexp_rgp.worlds.world import State, World

SEVERAL, FAILS = -1, -2  # in place of an action's index
MARGIN = 0.15
WIDEST_WHOLE = 64  # an observation with no more values than this is shown in full


class PlaneAxis(NamedTuple):
    name: str
    values: list[float]  # the centre of each cell
    trail: list[float]
    integer: bool

    @property
    def ends(self) -> tuple[float, float]:
        half = (self.values[-1] - self.values[0]) / max(len(self.values) - 1, 1) / 2 or 0.5
        return self.values[0] - half, self.values[-1] + half


class Plane(NamedTuple):
    world: World
    across: PlaneAxis
    up: PlaneAxis  # in a world with one observation, the step
    held: str  # the values of the other observations that the program names
    codes: NDArray[np.int64]  # by row and column: an action's index, SEVERAL or FAILS
    controls: NDArray[np.float64]  # by row, column and control; NaN under SEVERAL and FAILS

    def legend(self) -> dict[int, str]:
        """The codes that appear, with their meanings."""
        names = dict(enumerate(self.world.actions)) | {FAILS: "an error", SEVERAL: "left to chance"}
        present = set(np.unique(self.codes).tolist())
        return {code: name for code, name in names.items() if code in present}


def policy_plane(
    phenotype: Phenotype, trail: Sequence[State], axes: Sequence[str], size: tuple[int, int]
) -> Plane:
    """On at most `size` cells, across and up. Without `axes`, the two most often named."""
    world, mentions = phenotype.world, mentions_of(phenotype)
    shown = axis_indices(world, axes) or sorted(index for index, _ in mentions.most_common(2))
    across, *others = (_axis(world, i, trail, most) for i, most in zip(shown, size, strict=False))
    up = others[0] if others else PlaneAxis("step", [0], list(range(len(trail))), True)
    state = [_typical(world, index, trail) for index in range(len(world.observations))]
    rest = [index for index, count in mentions.items() if count and index not in shown]
    held = ", ".join(f"{world.observations[i].name} = {state[i]:.3g}" for i in rest)
    codes = np.zeros((len(up.values), len(across.values)), np.int64)
    controls = np.full((*codes.shape, len(world.controls)), np.nan)
    for row, column in np.ndindex(*codes.shape):
        for index, value in zip(shown, (across.values[column], up.values[row]), strict=False):
            state[index] = value
        options = probe(phenotype.greedy_options_at, tuple(state))
        if len(options) != 1:
            codes[row, column] = SEVERAL if options else FAILS
        elif isinstance(action := min(options), tuple):
            controls[row, column] = action
        else:
            codes[row, column] = action
    return Plane(world, across, up, held, codes, controls)


def axis_indices(world: World, axes: Sequence[str]) -> list[int]:
    names = [variable.name for variable in world.observations]
    known = {f"obs-{i}": i for i in range(len(names))} | {name: i for i, name in enumerate(names)}
    for name in axes:
        if name.lower() not in known:
            advice = did_you_mean(name, names) or f"; it has {', '.join(names[:12])}"
            raise RgpError(f"{world.name} has no observation `{name}`{advice}")
    indices = [known[name.lower()] for name in axes]
    if axes and (len(set(indices)) != len(indices) or len(indices) != min(2, len(names))):
        raise RgpError(f"the axes are two different observations, such as {','.join(names[:2])}")
    return indices


def range_of(world: World, index: int, trail: Sequence[State]) -> tuple[float, float]:
    """A range worth showing: around where the agent went, or else the world's own."""
    _, least, most, integer = world.observations[index]
    low, high = world.stated_bounds[index] if world.stated_bounds else (least, most)
    seen = [state[index] for state in trail]
    if integer and high - low < WIDEST_WHOLE:
        return min([low, *seen]), max([high, *seen])
    if len(set(seen)) > 1:
        margin = (max(seen) - min(seen)) * MARGIN
        start = max(min(seen) - margin, low if low <= min(seen) else least)
        end = min(max(seen) + margin, high if high >= max(seen) else most)
        return (math.floor(start), math.ceil(end)) if integer else (start, end)
    if not 0 < high - low < 1e6:
        low, high = max(least, min([*seen, 0]) - 1), min(most, max([*seen, 0]) + 1)
    return min([low, *seen]), max([high, *seen])


def _axis(world: World, index: int, trail: Sequence[State], most: int) -> PlaneAxis:
    name, _, _, integer = world.observations[index]
    low, high = range_of(world, index, trail)
    values = np.linspace(low, high, min(most, int(high - low) + 1) if integer else most).tolist()
    values = [round(value) for value in values] if integer else values
    return PlaneAxis(name, values, [state[index] for state in trail], integer)


def _typical(world: World, index: int, trail: Sequence[State]) -> float:
    if trail:
        return median_low(state[index] for state in trail)
    _, low, high, integer = world.observations[index]
    return (int if integer else float)(min(max(0, low), high))


def mentions_of(phenotype: Phenotype) -> Counter[int]:
    """How often the program's code names each observation, in the world's order."""
    source = phenotype.program.source
    words = Counter(source.text[t.span.start : t.span.end].lower() for t in tokens(source))
    names = [{v.name, f"obs-{i}"} for i, v in enumerate(phenotype.world.observations)]
    return Counter({i: sum(words[name] for name in own) for i, own in enumerate(names)})
