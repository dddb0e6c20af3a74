"""Opens a Gymnasium environment, and describes it as a world."""

import dataclasses
import math
import pickle
import random
import sys
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from sexp_rgp.ir.interface import Variable
from sexp_rgp.randomness import reset_seed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.streams import divert_native_output, prints_diverted
from sexp_rgp.syntax.wording import counted, not_installed
from sexp_rgp.worlds.episodes import random_action, transitions
from sexp_rgp.worlds.gym import PREFIX, is_given
from sexp_rgp.worlds.gym.actions import ActionPart, map_parts, nearest_legal
from sexp_rgp.worlds.gym.given import GivenName, checked, maker_of_new
from sexp_rgp.worlds.gym.known_names import KNOWN_NAMES, MUJOCO_TASKS, Names
from sexp_rgp.worlds.gym.simulator import (
    ENV_FAILURES,
    GymSimulator,
    NumberedSimulator,
    VectorSimulator,
    account_of,
    layers_of,
)
from sexp_rgp.worlds.lisp.bundled import mirror_of
from sexp_rgp.worlds.loaded_code import import_users_module
from sexp_rgp.worlds.names import count_of, named, names_from, rename
from sexp_rgp.worlds.world import Action, State, Subscripts, World

STEPS_WITHOUT_A_LIMIT = 1000
MAX_NUMBERED_STATES = 10**6
MASK_PROBE_STEPS = 20
# These take every action, and mask only those that change nothing. A controller that leant on
# such a mask would need it wherever it ran.
HARMLESS_MASKS = ("Taxi-v3", "Taxi-v4")

# So that what cannot be pickled, or must not be copied, still serves in this process.
_opened_here: weakref.WeakValueDictionary[uuid.UUID, "GymWorld"] = weakref.WeakValueDictionary()


class GymWorld(World):
    """It can be pickled for a worker, even if its environment was defined in a notebook."""

    is_external = True

    def __init__(
        self, name: str, kwargs: Mapping[str, Any], folder: Path, unravel: tuple[int, ...] = ()
    ) -> None:
        self.base = name
        self._module, _, env_id = name[len(PREFIX) :].rpartition(":")
        self._folders = [str(folder.absolute()), str(Path.cwd())]
        self._kwargs = dict(kwargs)
        # Workers keep an environment by its world's pickle, which an edit would not change.
        self._opening_id = uuid.uuid4()
        _opened_here[self._opening_id] = self
        divert_native_output()
        with self._opening():
            self._import_module()
            self._open(env_id)
            if unravel:
                self._unravel(unravel)

    def _open(self, env_id: str) -> None:
        import gymnasium
        from gymnasium.envs.registration import load_env_creator

        _redirect_mujoco_warnings(env_id)
        self._make: Callable[..., Any]
        if make := self._unregistered_maker(env_id):
            with checked(make(**self._kwargs)) as env:
                self._describe(env)
                if env.spec and not env.spec.additional_wrappers:
                    self._take_known_names(env.spec.id)
            self._make = maker_of_new(make, env, self._kwargs)
            return
        self._kwargs["disable_env_checker"] = True
        with gymnasium.make(env_id, **self._kwargs) as env:
            self._describe(env)
            spec = gymnasium.spec(env.unwrapped.spec.id)  # type: ignore[union-attr]
        creator: Any = spec.entry_point
        creator = load_env_creator(creator) if isinstance(creator, str) else creator
        spec = dataclasses.replace(spec, entry_point=creator, order_enforce=False)
        self._make = partial(gymnasium.make, spec)
        # The time limit is `max_steps`, which every loop over steps applies for itself.
        self._kwargs["max_episode_steps"] = -1
        if not self._module:
            self._take_known_names(spec.id, with_bounds=True)
            if spec.id in HARMLESS_MASKS:
                self.defaults = {**self.defaults, "action_mask": False}

    def _unregistered_maker(self, env_id: str) -> Callable[..., Any] | None:
        from gymnasium import registry

        if isinstance(self.base, GivenName):
            return self.base.make
        if is_given(self.base):
            raise RgpError(
                "it was given from Python, and no file holds its code or data. Pass it again as"
                " `world`, or name a function that makes it: --world gym:MODULE:FUNCTION"
            )
        # Gymnasium also takes an ID without its version.
        is_registered = any(env_id in (known, known.rpartition("-v")[0]) for known in registry)
        found = getattr(sys.modules.get(self._module), env_id, None)
        return found if callable(found) and not is_registered else None

    def simulator(self, **kwargs: Any) -> GymSimulator:
        """`kwargs`, such as `render_mode`, are added to the world's own."""
        with self._opening():
            _redirect_mujoco_warnings()
            env = self._make(**{**self._kwargs, **kwargs})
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

    @cached_property
    def gives_masks(self) -> bool:
        chance, takes_mask = random.Random(0), list[bool]()
        map_parts(lambda part: takes_mask.append(part.takes_mask), self.action_layout)
        if not (self.settings.action_mask and any(takes_mask)):
            return False
        with closing(self.simulator()) as simulator:
            masks = []

            def policy(_: State) -> Action:
                masks.append(simulator.mask)
                return random_action(self, chance)

            list(islice(transitions(self, simulator, policy, 0, 0), MASK_PROBE_STEPS))
        return any(mask is not None for mask in masks)

    def legal_action(self, action: Any, mask: Any) -> Any:
        try:
            if self.controls:
                return tuple(nearest_legal([float(x) for x in action], mask, self._choices))
            if mask is None or (len(mask) == len(self.actions) and mask[action]):
                return action
            [number] = nearest_legal([self.first_action], mask, self._choices)  # so the first
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise RgpError(f"{error}: {mask!r:.100}") from error
        return number - self.first_action

    def action_sent(self, simulator: Any, action: Any) -> Any:
        return action if simulator.mask is None else simulator.legal(action)

    def raw_action(self, action: Any) -> Any:
        if isinstance(self.action_layout, ActionPart):
            return super().raw_action(action)

        def filled(part: ActionPart) -> Any:
            numbers = action[part.span]
            if not part.dtype:
                return round(numbers[0])
            is_whole = np.dtype(part.dtype).kind != "f"
            return np.array(np.rint(numbers) if is_whole else numbers, part.dtype).reshape(
                part.shape
            )

        return map_parts(filled, self.action_layout)

    def __getstate__(self) -> dict[str, Any]:
        import cloudpickle

        try:
            return {**vars(self), "_make": cloudpickle.dumps(self._make)}
        except Exception as error:  # which matters only if another process gets it
            return {**vars(self), "_make": account_of(error)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if original := _opened_here.get(self._opening_id):
            self._make = original._make
        elif isinstance(state["_make"], str):
            cause = f"{self.base} cannot be sent to a worker ({state['_make']})"
            raise RgpError(f"{cause}; use one worker, or put it in a module")
        else:
            with self._opening():
                self._import_module()
                self._make = pickle.loads(state["_make"])

    def _import_module(self) -> None:
        if self._module:
            import_users_module(self._module, self._folders)

    def _describe(self, env: Any) -> None:
        from sexp_rgp.worlds.gym.spaces import action_layout, observation_parts

        self._parts = parts = observation_parts(env.observation_space)
        stated = [variable for part in parts for variable in part.variables]
        sure = [variable for part in parts for variable in part.sure]
        self.observations = named(sure, names_from(self.paths))
        self.stated_bounds = tuple((variable.low, variable.high) for variable in stated)

        self.action_layout, controls, self.control_paths = action_layout(env.action_space)
        self._choices = map_parts(lambda part: part.choices, self.action_layout)
        if isinstance(whole := self.action_layout, ActionPart):
            self.action_shape, self.action_dtype = whole.shape, whole.dtype or "int64"
        if isinstance(whole, ActionPart) and not whole.dtype:
            [(_, self.first_action, count)] = whole.choices
            self.actions = tuple(f"act-{index}" for index in range(count))
        else:
            self.controls = named(controls, names_from(self.control_paths, "control"))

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

    def _take_known_names(self, env_id: str, with_bounds: bool = False) -> None:
        if mirror := mirror_of(env_id):
            rename(self, "observations", [one.name for one in mirror.observations])
            if with_bounds:  # which are proven, but for Gymnasium's rounding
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
            task = self.base.removeprefix(PREFIX).partition("-")[0]
            return not_installed("Gymnasium", "mujoco" if task in MUJOCO_TASKS else "gym")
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


def _redirect_mujoco_warnings(env_id: str = "") -> None:
    """Left alone, MuJoCo repeats each for every instance, and logs it in the current folder."""
    from gymnasium.envs.registration import load_env_creator, registry

    if env_id in registry and isinstance(creator := registry[env_id].entry_point, str):
        load_env_creator(creator)
    if (mujoco := sys.modules.get("mujoco")) and mujoco.get_mju_user_warning() is None:
        mujoco.set_mju_user_warning(warnings.warn)


def _time_limits(env: Any) -> list[Any]:
    from gymnasium.wrappers import TimeLimit

    return [layer for layer in layers_of(env) if isinstance(layer, TimeLimit)]
