"""Gymnasium's spaces as rows of numbers: what each number is, and where it is found."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from sexp_rgp.ir.interface import Variable
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.gym.actions import ActionPart
from sexp_rgp.worlds.world import Subscripts

MAX_OBSERVATIONS, MAX_ACTIONS = 4096, 1024
LARGEST_EXACT = 2**53  # whole numbers past this do not survive as doubles


class ObservationPart(NamedTuple):
    """A number or an array within an observation."""

    path: Subscripts
    shape: tuple[int, ...]
    variables: tuple[Variable, ...]  # in row-major order, with the bounds that the space states
    sure: tuple[Variable, ...]  # with bounds that a proof may rest on


def observation_parts(space: spaces.Space[Any]) -> list[ObservationPart]:
    """Depth first, with a Dict's keys in the space's own order."""
    leaves = list(_leaves(space, (), "observation"))
    count = sum(math.prod(leaf.shape or ()) for _, leaf in leaves)
    if not 0 < count <= MAX_OBSERVATIONS:
        limit = f"a controller takes from 1 to {MAX_OBSERVATIONS:,}"
        raise RgpError(f"its observation has {count:,} numbers, and {limit}")
    return [
        ObservationPart(path, leaf.shape or (), _variables(leaf), _sure(leaf))
        for path, leaf in leaves
    ]


def action_layout(space: spaces.Space[Any]) -> tuple[Any, list[Variable], list[Subscripts]]:
    """Its parts, nested as the space is, and each number in them with where it is found."""
    leaves = list(_leaves(space, (), "action"))
    count = sum(math.prod(leaf.shape or ()) for _, leaf in leaves)
    count = int(space.n) if isinstance(space, spaces.Discrete) else count
    if not 0 < count <= MAX_ACTIONS:
        raise RgpError(f"it has {count:,} actions, and a controller takes 1 to {MAX_ACTIONS:,}")
    controls: list[Variable] = []

    def laid_out(space: Any) -> Any:
        if isinstance(space, spaces.Dict):
            return {key: laid_out(part) for key, part in space.spaces.items()}
        if isinstance(space, spaces.Tuple):
            return tuple(map(laid_out, space.spaces))
        first = len(controls)
        controls.extend(own := tuple(map(_exact, _variables(space))))
        dtype = "" if isinstance(space, spaces.Discrete) else space.dtype.name
        return ActionPart(first, own, space.shape, dtype, not isinstance(space, spaces.Box))

    paths = [(*path, *index) for path, leaf in leaves for index in np.ndindex(*leaf.shape or ())]
    return laid_out(space), controls, paths


def _leaves(
    space: spaces.Space[Any], path: Subscripts, kind: str
) -> Iterator[tuple[Subscripts, spaces.Space[Any]]]:
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            if type(key) not in (str, int):
                raise RgpError(f"its Dict space has the key {key!r}; use strings or whole numbers")
            yield from _leaves(part, (*path, key), kind)
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, index), kind)
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield path, space
    else:
        raise RgpError(
            f"its {type(space).__name__} {kind} space is not supported; use Box, Discrete,"
            " MultiDiscrete or MultiBinary, or a Tuple or Dict of them"
        )


def _sure(space: Any) -> tuple[Variable, ...]:
    """A Box's bounds are advice that many environments overstep, so only its dtype's count."""
    if not isinstance(space, spaces.Box):
        return _variables(space)
    if space.dtype.kind == "f":
        variable = Variable("", -math.inf, math.inf)
    elif space.dtype.kind == "b":
        variable = Variable("", 0, 1, integer=True)
    else:
        limits = np.iinfo(space.dtype.name)
        variable = _exact(Variable("", limits.min, limits.max, integer=True))
    return (variable,) * math.prod(space.shape)


def _exact(variable: Variable) -> Variable:
    most = LARGEST_EXACT if variable.integer else math.inf
    return variable._replace(low=max(variable.low, -most), high=min(variable.high, most))


def _variables(space: Any) -> tuple[Variable, ...]:
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape, int), np.ones(space.shape, int)
    else:
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        low = np.asarray(space.start, np.int64)
        high = low + np.asarray(counts, np.int64) - 1
    integer = space.dtype.kind != "f"
    number = int if integer else float
    bounds = zip(np.ravel(low), np.ravel(high), strict=True)
    return tuple(Variable("", number(least), number(most), integer) for least, most in bounds)
