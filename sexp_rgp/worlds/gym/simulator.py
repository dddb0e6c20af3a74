"""A Gymnasium environment behind the simulator protocol.

A search calls `step` and `observe` on every step, so they do as little as they safely can.
"""

import re
import sys
import traceback
import weakref
from collections.abc import Iterator, Sequence
from functools import reduce
from math import isfinite, isnan
from operator import getitem
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.randomness import reset_seed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.streams import may_swap_stdout, prints_diverted
from sexp_rgp.worlds.names import named
from sexp_rgp.worlds.world import RUNNING, TERMINATED, TRUNCATED, World

if TYPE_CHECKING:
    from sexp_rgp.worlds.gym.spaces import ObservationPart

# An environment that calls `sys.exit` has failed like any other.
ENV_FAILURES = (Exception, SystemExit)

MASK = "action_mask"  # the key in `info`

OLD_INTERFACE = (
    "this is the old `gym` interface. For Gymnasium, `reset(self, *, seed=None, options=None)`"
    " calls `super().reset(seed=seed)` and returns (observation, info), and `step` returns"
    " (observation, reward, terminated, truncated, info)"
)
# What Python says of that interface, whether we meet it or one of the wrappers does.
OLD_SIGNS = re.compile(
    r"reset\(\) got an unexpected keyword argument '(seed|options)'|\(expected 5, got 4\)"
)

_open: weakref.WeakSet["GymSimulator"] = weakref.WeakSet()


def account_of(error: BaseException) -> str:
    """Someone else's exception in one line, with the place that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    place = ""
    if frames and Path(frames[-1].filename).parent != Path(__file__).parent:
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})"
    return f"{type(error).__name__}: {error}{place}"


def layers_of(env: Any) -> Iterator[Any]:
    """Each wrapper from the outside in, and then the environment itself."""
    yield env
    while env is not env.unwrapped:
        yield (env := env.env)


def close_all() -> None:
    """For a process that is about to end without Python's usual tidying up."""
    for simulator in list(_open):
        simulator.close()


def _close(env: Any, name: str) -> None:
    with prints_diverted():
        try:
            env.close()
        except ENV_FAILURES as error:  # the results are in, and are not to be lost for this
            print(f"warning: {name} failed in close: {account_of(error)}", file=sys.stderr)


def _flattened(observation: Any, parts: Sequence["ObservationPart"]) -> list[float]:
    values: list[float] = []
    for part in parts:
        value = reduce(getitem, part.path, observation)
        numbers = [value] if isinstance(value, (int, float)) else np.asarray(value).ravel().tolist()
        if len(numbers) != len(part.variables):
            raise ValueError(f"{len(numbers)} numbers in place of {len(part.variables)}")
        values += numbers
    return values


class GymSimulator:
    """For any observation. Its subclasses take short cuts for the two commonest kinds."""

    def __init__(self, env: Any, world: World, parts: Sequence["ObservationPart"]) -> None:
        self.env, self._world, self._parts = env, world, parts
        self._step, self._raw_action = env.step, world.raw_action
        # It runs once: when it is called, or else when this simulator is dropped or Python ends.
        self.close = weakref.finalize(self, _close, env, world.base)
        _open.add(self)
        # The numbers that the environment gives, before any `unravel`.
        self._variables = named(parts[0].sure, ["state"]) if world.unravel else world.observations
        self._whole = [(i, each) for i, each in enumerate(self._variables) if each.integer]
        self._seed, self._swaps_stdout = 0, False
        self.latest: Any = None  # the observation, as the environment gave it
        self.mask: Any = None  # that came with it
        self._heeds_masks = world.settings.action_mask

    def reset(self, seed: int, episode: int) -> None:
        self._seed, self._swaps_stdout = reset_seed(seed, episode), may_swap_stdout()
        try:
            with prints_diverted():
                result = self.env.reset(seed=self._seed)
        except ENV_FAILURES as error:
            raise self._failed_in("reset", error) from error
        if not (isinstance(result, tuple) and len(result) == 2):
            raise self._failure(f"did not return (observation, info) from reset; {OLD_INTERFACE}")
        self.latest, info = result
        self.mask = info.get(MASK) if self._heeds_masks and isinstance(info, dict) else None
        # In full, once an episode: the short cuts would let a wrong shape through.
        GymSimulator.observe(self, np.zeros(len(self._variables)))

    def observe(self, observation: NDArray[np.float64]) -> None:
        try:
            values = _flattened(self.latest, self._parts)
            is_finite = isfinite(sum(values))
            observation[:] = values
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            cause = f"gave an observation that does not fit its space: {account_of(error)}"
            raise self._failure(cause) from error
        if not is_finite:  # or else only their sum has overflowed
            for variable, value in zip(self._variables, values, strict=True):
                if not isfinite(value):
                    raise self._not_finite(f"observation `{variable.name}`", value)
        for index, (name, low, high, _) in self._whole:
            if not low <= values[index] <= high or values[index] % 1:
                wanted = f"its space has whole numbers from {low} to {high}"
                raise self._failure(f"gave {values[index]} as observation `{name}`, but {wanted}")

    def legal(self, action: Any) -> Any:
        try:
            return self._world.legal_action(action, self.mask)
        except RgpError as error:
            raise self._failure(f"gave a mask that cannot be used: {error.message}") from error

    def step(self, action: Any) -> tuple[float, int]:
        if self.mask is not None:
            action = self.legal(action)
        # What an environment prints is no result of ours. `prints_diverted` is too slow for here.
        if swaps := self._swaps_stdout:
            results, sys.stdout = sys.stdout, sys.stderr
        try:
            self.latest, reward, terminated, truncated, info = self._step(self._raw_action(action))
            if self._heeds_masks:
                self.mask = info.get(MASK) if isinstance(info, dict) else None
            reward = float(reward.item() if type(reward) is np.ndarray else reward)
            status = TERMINATED if terminated else TRUNCATED if truncated else RUNNING
        except ENV_FAILURES as error:
            raise self._failed_in("step", error) from error
        finally:
            if swaps:
                sys.stdout = results
        if not isfinite(reward):
            raise self._not_finite("a reward", reward)
        return reward, status

    def state_index(self) -> int:
        return -1

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return total_reward / episodes

    def _failed_in(self, method: str, error: BaseException) -> RgpError:
        advice = f"; {OLD_INTERFACE}" if OLD_SIGNS.search(str(error)) else ""
        return self._failure(f"failed in {method}: {account_of(error)}{advice}")

    def _not_finite(self, what: str, value: float) -> RgpError:
        shown = "NaN" if isnan(value) else value
        return self._failure(f"gave {shown} as {what}, which must be a finite number")

    def _failure(self, cause: str) -> RgpError:
        return RgpError(f"{self._world.base} {cause}; the episode was reset with seed {self._seed}")


class VectorSimulator(GymSimulator):
    """For an observation that is one row of real numbers."""

    def observe(self, observation: NDArray[np.float64]) -> None:
        try:
            observation[...] = latest = self.latest
            if len(latest) == len(observation) and isfinite(sum(latest.tolist())):
                return
        except (AttributeError, TypeError, ValueError):
            pass  # the full version copes, or says what is wrong
        super().observe(observation)


class NumberedSimulator(GymSimulator):
    """For a Discrete observation."""

    def __init__(self, env: Any, world: World, parts: Sequence["ObservationPart"]) -> None:
        super().__init__(env, world, parts)
        self._first = world.first_state
        self._states = range(self._first, self._first + world.state_count)

    def observe(self, observation: NDArray[np.float64]) -> None:
        if self._world.unravel:
            observation[:] = self._world.unravelled(self.state_index())
        else:
            observation[0] = self.state_index() + self._first

    def state_index(self) -> int:
        try:
            return self._states.index(self.latest.__index__())
        except (AttributeError, TypeError, ValueError):
            observation = np.zeros(1)
            super().observe(observation)
            return int(observation[0]) - self._first
