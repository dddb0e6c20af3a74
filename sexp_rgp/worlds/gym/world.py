"""Opens a Gymnasium environment, and describes it as a world."""

import dataclasses
import importlib
import math
import pickle
import sys
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sexp_rgp.ir.interface import Variable
from sexp_rgp.randomness import reset_seed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.streams import divert_native_output, prints_diverted
from sexp_rgp.syntax.wording import counted, not_installed
from sexp_rgp.worlds.gym import PREFIX
from sexp_rgp.worlds.gym.known_names import KNOWN_NAMES, Names
from sexp_rgp.worlds.gym.simulator import (
    ENV_FAILURES,
    GymSimulator,
    NumberedSimulator,
    VectorSimulator,
    account_of,
    layers_of,
)
from sexp_rgp.worlds.lisp.bundled import mirror_of
from sexp_rgp.worlds.loaded_code import noting_imports
from sexp_rgp.worlds.names import count_of, named, names_from, rename
from sexp_rgp.worlds.world import Subscripts, World

STEPS_WITHOUT_A_LIMIT = 1000
MAX_NUMBERED_STATES = 10**6


class GymWorld(World):
    """It can be pickled for a worker, even if its environment was defined in a notebook."""

    is_external = True

    def __init__(
        self, name: str, kwargs: Mapping[str, Any], folder: Path, unravel: tuple[int, ...] = ()
    ) -> None:
        self.base = name
        self._module, _, env_id = name[len(PREFIX) :].rpartition(":")
        self._folders = [str(folder.absolute()), str(Path.cwd())]
        self._kwargs = {**kwargs, "disable_env_checker": True}
        # Workers keep an environment by its world's pickle, which an edit would not change.
        self._opening_id = uuid.uuid4()
        divert_native_output()
        with self._opening():
            import gymnasium
            from gymnasium.envs.registration import load_env_creator

            self._import_module()
            _redirect_mujoco_warnings(env_id)
            with gymnasium.make(env_id, **self._kwargs) as env:
                self._describe(env)
                spec = gymnasium.spec(env.unwrapped.spec.id)  # type: ignore[union-attr]
            creator: Any = spec.entry_point
            creator = load_env_creator(creator) if isinstance(creator, str) else creator
            self._spec = dataclasses.replace(spec, entry_point=creator, order_enforce=False)
            self._take_known_names(spec.id)
            if unravel:
                self._unravel(unravel)

    def simulator(self, **kwargs: Any) -> GymSimulator:
        """`kwargs`, such as `render_mode`, are added to the world's own."""
        import gymnasium

        with self._opening():
            # The time limit is `max_steps`, which every loop over steps applies for itself.
            env = gymnasium.make(self._spec, **{**self._kwargs, **kwargs, "max_episode_steps": -1})
        # An entry point can bring limits of its own. They stay unless more steps are asked for,
        # since beneath a wrapper that repeats actions they count steps of another kind.
        if self.settings.max_steps > self.defaults["max_steps"]:
            for limit in _time_limits(env):
                limit._max_episode_steps = sys.maxsize
        return self._simulator_class(env, self, self._parts)

    def close(self, simulator: Any) -> None:
        simulator.close()

    def reset_seed(self, seed: int, episode: int) -> int:
        return reset_seed(seed, episode)

    @property
    def paths(self) -> tuple[Subscripts, ...]:
        return tuple((*p.path, *index) for p in self._parts for index in np.ndindex(*p.shape))

    def __getstate__(self) -> dict[str, Any]:
        import cloudpickle

        try:
            return {**vars(self), "_spec": cloudpickle.dumps(self._spec)}
        except Exception as error:
            cause = f"{self.base} cannot be sent to a worker ({account_of(error)})"
            raise RgpError(f"{cause}; use one worker, or put it in a module") from error

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with self._opening():
            self._import_module()
            self._spec = pickle.loads(state["_spec"])
            _redirect_mujoco_warnings(self._spec.id)

    def _import_module(self) -> None:
        if self._module:
            # Last, so that no file in these folders stands in for a library.
            sys.path += [folder for folder in self._folders if folder not in sys.path]
            with noting_imports(self._module):
                importlib.invalidate_caches()
                importlib.import_module(self._module)

    def _describe(self, env: Any) -> None:
        from sexp_rgp.worlds.gym.spaces import action_layout, observation_parts

        self._parts = parts = observation_parts(env.observation_space)
        stated = [variable for part in parts for variable in part.variables]
        sure = [variable for part in parts for variable in part.sure]
        self.observations = named(sure, names_from(self.paths))
        self.stated_bounds = tuple((variable.low, variable.high) for variable in stated)

        numbers, controls = action_layout(env.action_space)
        self.actions = tuple(f"act-{index}" for index in range(len(numbers)))
        self.controls = named(controls, [f"control-{index}" for index in range(len(controls))])
        self.first_action = numbers.start
        self.action_shape, self.action_dtype = env.action_space.shape, env.action_space.dtype.name

        limits = [limit._max_episode_steps for limit in _time_limits(env)]
        self.defaults = {"max_steps": int(min(limits, default=STEPS_WITHOUT_A_LIMIT))}

        (path, shape, *_), (_, low, high, integer) = parts[0], self.observations[0]
        self._simulator_class = GymSimulator
        if not path and len(shape) == 1 and not integer:
            self._simulator_class = VectorSimulator
        elif not path and not shape and high - low < MAX_NUMBERED_STATES:
            self._simulator_class, self.state_count = NumberedSimulator, int(high - low + 1)
            self.first_state = int(low)

    def _unravel(self, sizes: tuple[int, ...]) -> None:
        if not self.state_count:
            limit = f"of up to {MAX_NUMBERED_STATES:,} states"
            raise RgpError(f"`unravel` is for an observation that is one Discrete {limit}")
        if math.prod(sizes) != self.state_count:
            made = f"the sizes in `unravel` make {counted(math.prod(sizes), 'state')}"
            raise RgpError(f"{made}, but its observation has {self.state_count:,}")
        self.unravel, self.stated_bounds = sizes, tuple((0, size - 1) for size in sizes)
        self.observations = tuple(
            Variable(f"obs-{index}", 0, size - 1, integer=True) for index, size in enumerate(sizes)
        )

    def _take_known_names(self, env_id: str) -> None:
        if self._module:
            return
        if mirror := mirror_of(env_id):  # whose bounds are proven, but for Gymnasium's rounding
            self.observations = tuple(
                one._replace(low=float(np.float32(one.low)), high=float(np.float32(one.high)))
                for one in mirror.observations
            )
            rename(self, "actions", mirror.actions or [one.name for one in mirror.controls])
        for kind, names in KNOWN_NAMES.get(env_id, Names("", ""))._asdict().items():
            if len(names.split()) == count_of(self, kind):  # a keyword argument can change it
                rename(self, kind, names.split())

    @contextmanager
    def _opening(self) -> Iterator[None]:
        """Runs other people's code. Its chatter is no result, and its failures are not ours."""
        try:
            with prints_diverted():
                yield
        except ENV_FAILURES as error:
            raise RgpError(f"cannot open {self.base}: {self._cause(error)}") from error

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, RgpError):
            return error.message
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing == "gymnasium":
            return not_installed("Gymnasium", "gym")
        if missing and f"{self._module}.".startswith(f"{missing}."):
            places = "the current folder, beside the world's .toml file, or installed"
            return f"there is no Python module `{self._module}` in {places}"
        if type(error).__module__ != "gymnasium.error":
            return account_of(error)
        for library, extra in ("Box2D", "gym"), ("MuJoCo", "mujoco"):
            if f"{library} is not installed" in str(error):
                return not_installed(library, extra)
        if type(error).__name__ in ("NameNotFound", "NamespaceNotFound") and not self._module:
            return f"{error} (for an environment of your own, use gym:MODULE:ID)"
        return str(error)


def _redirect_mujoco_warnings(env_id: str) -> None:
    """Left alone, MuJoCo repeats each for every instance, and logs it in the current folder."""
    from gymnasium.envs.registration import load_env_creator, registry

    if env_id in registry and isinstance(creator := registry[env_id].entry_point, str):
        load_env_creator(creator)
    if (mujoco := sys.modules.get("mujoco")) and mujoco.get_mju_user_warning() is None:
        mujoco.set_mju_user_warning(warnings.warn)


def _time_limits(env: Any) -> list[Any]:
    from gymnasium.wrappers import TimeLimit

    return [layer for layer in layers_of(env) if isinstance(layer, TimeLimit)]
