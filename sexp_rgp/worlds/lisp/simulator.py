"""A world as the interpreter steps it. This is what its text means, and the engine follows."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.ir.signals import Sort
from sexp_rgp.lisp.errors import LispError
from sexp_rgp.randomness import new_stream, seed_episode
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, T, from_items
from sexp_rgp.syntax.printer import brief
from sexp_rgp.worlds.lisp.definition import DONE, LIFETIME_EPISODE, REWARD, STEPS
from sexp_rgp.worlds.lisp.model import Model
from sexp_rgp.worlds.lisp.sections import Element
from sexp_rgp.worlds.world import HUGE, RUNNING, TERMINATED


class LispSimulator:
    """It holds only a state and a stream, and so costs next to nothing to make."""

    def __init__(self, model: Model) -> None:
        self.model, self.stream = model, new_stream()
        self.values: dict[str, Form] = dict.fromkeys(model.definition.variables, 0)
        self.held: dict[str, Form] = {}  # `:lifetime` values that were set by hand
        self._observed = model.definition.observed
        self._action = model.definition.inputs[0]

    def reset(self, seed: int, episode: int) -> None:
        if self.model.definition.lifetime:
            seed_episode(self.stream, seed, LIFETIME_EPISODE)
            self._run(self.model.run_lifetime, 0)
            self._assign(self.held)
        seed_episode(self.stream, seed, episode)
        self._run(self.model.run_reset, 0)

    def observe(self, observation: NDArray[np.float64]) -> None:
        for index, name in enumerate(self._observed):
            value = self.values[name]
            observation[index] = value if type(value) in (float, int) else value is not None

    def step(self, action: Any) -> tuple[float, int]:
        values, controls = self.values, self.model.controls
        if controls:
            for value, (name, low, high, _) in zip(action, controls, strict=True):
                values[name] = min(max(float(value), low), high)
        else:
            values[self._action] = int(action)
        self._run(self.model.run_step, values[STEPS] + 1)
        return float(values[REWARD]), TERMINATED if values[DONE] else RUNNING

    def set_state(self, given: Mapping[str, Form]) -> None:
        self._assign(given)
        lasting = {entry.name for entry in self.model.definition.lifetime}
        self.held.update((name, value) for name, value in given.items() if name in lasting)
        luck = self.stream.copy()  # a noisy sensor's draw must not change all the later ones
        self._run(self.model.run_observe, self.values[STEPS])
        self.stream[:] = luck

    def _assign(self, given: Mapping[str, Form]) -> None:
        for name, value in given.items():
            self.values[name] = self._conforming(value, self.values[name], Element(name))

    def _conforming(self, value: Form, old: Form, element: Element) -> Form:
        """A copy of the value, if it is of the kind and shape that the world's code expects."""
        sort = self.model.sorts.get(element)
        if type(old) in (Cons, list):
            length = len(list(old))
            if type(value) in (Cons, list) and len(list(value)) == length:
                items = [
                    self._conforming(new, was, Element(element.variable, (*element.indices, index)))
                    for index, (new, was) in enumerate(zip(value, old, strict=True))
                ]
                return items if type(old) is list else from_items(items)
            wanted = f"a sequence of length {length}"
        elif sort == Sort.TEST:
            if value is None or value is T:
                return value
            wanted = "t or nil"
        elif type(value) in (int, float, Fraction) and abs(value) < HUGE:
            if sort != Sort.WHOLE:
                return float(value)
            if value == int(value):
                return int(value)
            wanted = "a whole number"
        else:
            wanted = f"a number within {HUGE:g} of zero"
        raise RgpError(f"`{element}` is {wanted}, not {brief(value)}")

    def state_index(self) -> int:
        return -1

    def fitness(self, total_reward: float, steps: int, episodes: int) -> float:
        return total_reward / episodes

    def _run(self, code: Callable[[], Form], step: int) -> None:
        """The code needs no limit on its work, since all of it has been written out once."""
        model, values = self.model, self.values
        with model.lock:
            model.stream = self.stream
            for cell, value in zip(model.cells, values.values(), strict=False):
                cell.value = value
            try:
                code()
            except LispError as error:
                raise self._failure(error, step) from None
            for cell in model.cells:
                values[cell.name.name] = cell.value
        for variable, indices in model.may_be_nil:
            value = values[variable]
            for index in indices:
                value = value and list(value)[index]
            if value is None:
                subject, span = model.definition.subject(variable)
                raise RgpError(f"{_moment(step)}: {subject} is nil, and not a number", span)

    def _failure(self, error: LispError, step: int) -> RgpError:
        definition, where, cause = self.model.definition, _moment(step), error.message
        if error.assigning:
            where += f", in working out {definition.subject(error.assigning)[0]}"
        state = {entry.name: self.values[entry.name] for entry in definition.state}
        sizes = {name: abs(value) for name, value in state.items() if type(value) in (int, float)}
        if error.kind == "floating-point-overflow" and step and sizes:
            largest = max(sizes, key=sizes.__getitem__)
            cause += f"; `{largest}` had reached {state[largest]:g}"
        return RgpError(f"{where}: {cause}", error.span)


def _moment(step: int) -> str:
    return f"the world fails at step {step}" if step else "the world fails as an episode begins"
