"""A teacher that can act: an ONNX network, a Python function, or an object such as SB3's."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np

from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.files import file_errors
from sexp_rgp.syntax.wording import counted, not_installed
from sexp_rgp.worlds.gym.simulator import ENV_FAILURES, account_of
from sexp_rgp.worlds.loaded_code import import_users_module
from sexp_rgp.worlds.world import Action, State, World

PYTHON = "python:"
KINDS = "FILE.onnx, FILE.csv or python:MODULE:NAME"
ONNX_TYPES = {"float": "float32", "double": "float64"}  # the rest have numpy's names


class Teacher:
    """One that `remembers` must be shown every step of an episode, in order."""

    def __init__(self, source: Any, world: World) -> None:
        self.world, self.name = world, name_of(source)
        if isinstance(source, str) and source.lower().startswith(PYTHON):
            source = _imported(source)
        elif isinstance(source, str | Path):
            source = _Network(Path(source), world)
        if isinstance(source, type):
            source = self._guarded(source)
        self._source, self._memory = source, None
        self._act = self._predict if hasattr(source, "predict") else getattr(source, "act", source)
        if not callable(self._act):
            kinds = f"{KINDS}, a function, or an object with `predict` or `act`"
            raise RgpError(f"a teacher is {kinds}, not {type(source).__name__}")
        self._takes = _parameters(getattr(source, "predict", self._act))

    @property
    def remembers(self) -> bool:
        """A recurrent `predict` shows that once it has acted."""
        return hasattr(self._source, "reset") or self._memory is not None

    def reset(self) -> None:
        self._memory = None
        if callable(reset := getattr(self._source, "reset", None)):
            self._guarded(reset)

    def act(self, state: State, simulator: Any) -> Action:
        """The teacher sees what the environment gave, or in one of our worlds an array."""
        observation, mask = np.array(state, float), None
        if self.world.is_external:
            observation, mask = deepcopy(simulator.latest), simulator.mask
        names = self._takes & {"action_mask", "action_masks"} if mask is not None else ()
        answer = self._guarded(self._act, observation, **dict.fromkeys(names, mask))
        try:
            action = self._controls(answer) if self.world.controls else self._action(answer, mask)
        except (LookupError, TypeError, ValueError):
            shape = f" of shape {answer.shape}" if isinstance(answer, np.ndarray) else ""
            gave = f"the teacher {self.name} gave {answer!r:.80}{shape}"
            raise RgpError(f"{gave}, but {self.world.name} takes {self._wanted()}") from None
        sent: Action = self.world.action_sent(simulator, action)
        return sent

    def _predict(self, observation: Any, **options: Any) -> Any:
        offered = {"deterministic": True, "state": self._memory}
        options |= {name: value for name, value in offered.items() if name in self._takes}
        answer = self._source.predict(observation, **options)
        if isinstance(answer, tuple) and len(answer) == 2:
            answer, self._memory = answer
        return answer

    def _guarded(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except RgpError:
            raise
        except ENV_FAILURES as error:
            raise RgpError(f"the teacher {self.name} failed: {account_of(error)}") from error

    def _action(self, answer: Any, mask: Any) -> int:
        numbers, count = list(_numbers(answer)), len(self.world.actions)
        if len(numbers) == count > 1 and not any(map(math.isnan, numbers)):
            legal = [i for i in range(count) if mask is None or len(mask) != count or mask[i]]
            return max(legal or [0], key=numbers.__getitem__)
        [number] = numbers
        return range(count).index(number - self.world.first_action)  # type: ignore[arg-type]

    def _controls(self, answer: Any) -> tuple[float, ...]:
        if isinstance(answer, Mapping):
            answer = [reduce(getitem, path, answer) for path in self.world.control_paths]
        pairs = list(zip(_numbers(answer), self.world.controls, strict=True))
        if not all(math.isfinite(number) for number, _ in pairs):
            raise ValueError
        return tuple(float(min(max(number, each.low), each.high)) for number, each in pairs)

    def _wanted(self) -> str:
        if controls := self.world.controls:
            return f"a finite number for each of its {counted(len(controls), 'control')}"
        first, count = self.world.first_action, len(self.world.actions)
        return f"an action from {first} to {first + count - 1}, or a score for each of the {count}"


def name_of(source: Any) -> str:
    if isinstance(source, str | Path):
        return str(source)
    return str(getattr(source, "__name__", type(source).__name__))


def _parameters(function: Callable[..., Any]) -> set[str]:
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # compiled code may not tell
        return set()
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {*parameters, *(["deterministic"] if takes_any else [])}


def _numbers(value: Any) -> Iterator[float]:
    """Those in a number, an array, a tensor, or lists, tuples and dicts of them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for part in value:
            yield from _numbers(part)
    else:
        yield float(value + 0)


def _imported(name: str) -> Any:
    module, _, attribute = name[len(PYTHON) :].rpartition(":")
    if not module or not attribute:
        raise RgpError(f"a teacher in Python is named python:MODULE:NAME, not `{name}`")
    try:
        found = import_users_module(module, [str(Path.cwd())])
    except ENV_FAILURES as error:
        raise RgpError(f"cannot import the teacher {name}: {account_of(error)}") from error
    try:
        return reduce(getattr, attribute.split("."), found)
    except AttributeError:
        advice = did_you_mean(attribute, [each for each in dir(found) if each[0] != "_"])
        raise RgpError(f"the module `{module}` has no `{attribute}`{advice}") from None


class _Network:
    """One input, the observation. The output is the first, unless another is called `action`."""

    def __init__(self, path: Path, world: World) -> None:
        if path.suffix.lower() != ".onnx":
            raise RgpError(f"a teacher is {KINDS}, not `{path}`")
        with file_errors("read", path):
            path.open("rb").close()
        try:
            import onnxruntime
        except ImportError:
            raise RgpError(f"cannot open {path}: {not_installed('onnxruntime', 'onnx')}") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it answers one observation at a time
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise RgpError(f"cannot open {path} as ONNX: {error}") from error
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if len(inputs) != 1:
            names = ", ".join(each.name for each in inputs) or "none"
            raise RgpError(f"{path} must have one input, the observation, but has: {names}")
        [self._input], self._paths = inputs, world.paths
        self._output = max(
            outputs, key=lambda each: each.name.lower() in ("action", "actions")
        ).name
        kind = self._input.type.removeprefix("tensor(").removesuffix(")")
        self._dtype = ONNX_TYPES.get(kind, kind)
        # The first free dimension is the batch. If there is another, it takes what is left.
        free = [not isinstance(length, int) for length in self._input.shape]
        self._shape = [1 if f else n for f, n in zip(free, self._input.shape, strict=True)]
        if free and free[-1]:
            self._shape[-1] = -1
        elif math.prod(self._shape) != len(self._paths):
            takes = f"{path} takes {counted(math.prod(self._shape), 'number')}"
            has = f"an observation of {world.name} has {len(self._paths)}"
            raise RgpError(f"{takes}, in the shape {self._input.shape}, but {has}")

    def __call__(self, observation: Any) -> Any:
        if not isinstance(observation, np.ndarray):
            observation = [reduce(getitem, path, observation) for path in self._paths]
        batch = np.asarray(observation, self._dtype).reshape(self._shape)
        return self._session.run([self._output], {self._input.name: batch})[0]
