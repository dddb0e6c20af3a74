"""What the C does in single precision, found with no C compiler.

The same translation is spelled as Python on numpy's float32, which rounds each operation as C does.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from io import StringIO
from types import SimpleNamespace
from typing import Any

import numpy as np

from sexp_rgp.agent.lifetime import Lifetime, live
from sexp_rgp.agent.program import Program
from sexp_rgp.ir import kinds
from sexp_rgp.ir.lowering import lower
from sexp_rgp.operators import ATOM, Template
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.trees.export.c_library import MATH_FUNCTIONS
from sexp_rgp.trees.export.dialect import Dialect, Expression
from sexp_rgp.trees.export.freezing import MeanScore, fresh_seeds, mean_score
from sexp_rgp.trees.export.python import Python
from sexp_rgp.trees.export.translation import translate
from sexp_rgp.worlds.catalog import with_settings
from sexp_rgp.worlds.world import Action, World


def _rounded(name: str) -> Callable[..., np.float32]:
    """The float nearest the true value, from which a C library's may differ in the last bit."""
    function = getattr(np, name)
    return lambda *numbers: np.float32(function(*map(float, numbers)))


_MATH = SimpleNamespace(
    inf=math.inf, **{name: _rounded(name) for name in MATH_FUNCTIONS if name != "fma"}
)


def _log(number: float, base: float) -> Any:
    if base in (2, 10):
        return _MATH.log2(number) if base == 2 else _MATH.log10(number)
    return _MATH.log(number) / _MATH.log(base)


_IN_SINGLE = {
    "float": np.float32,
    "math": _MATH,
    "round": np.rint,
    "_divide": lambda a, b: a / b,
    "_power": _MATH.pow,
    "_log": _log,
    "_sign": lambda number: np.sign(number) if number else number,
}


class _Single(Python):
    """Every number is a float32. It takes a `State`, and gives an action's index or controls."""

    templates = {  # noqa: RUF012
        **Python.templates,
        "power": Template("_power({0}, {1})"),
        "clock": Template("float({0}.clock)"),
    }

    takes_masks = False  # the world's simulator applies them

    def template(self, operator: str, arguments: Sequence[Expression]) -> Template:
        return Dialect.template(self, operator, arguments)

    def number(self, value: Form) -> Expression:
        return Expression(f"float({float(value)!r})", ATOM, kinds.of_number(value))

    def perform(self, index: int | Expression) -> str:
        return f"return {index.text if isinstance(index, Expression) else index}"

    def unpacking(self, observed: Mapping[int, str]) -> list[str]:
        return [f"{name} = float(observation[{index}])" for index, name in observed.items()]

    def packed(self, numbers: list[str]) -> str:
        return f"[{', '.join(numbers)}]"


def scores_in_both(
    program: Program, world: World, seed: int, frozen: MeanScore | None
) -> tuple[MeanScore, MeanScore]:
    """In double and in single precision, on the same lifetimes.

    `frozen` is the first of these for a program with its choices fixed. Without it, it learns.
    """
    if world.settings.multiple_episodes == "optional":  # an export cannot end a lifetime early
        world = with_settings(world, {"multiple_episodes": "mandatory"})
    seeds = fresh_seeds(seed)[: 1 if frozen and world.period else None]
    new_controller = single_controller(program, world, learning=frozen is None)
    doubles = (live(program.unshared(), world, each, StringIO()) for each in seeds)
    singles = (live_in_single(program, world, each, new_controller(each)) for each in seeds)
    return frozen or _score(doubles), _score(singles)


def _score(lifetimes: Iterable[Lifetime]) -> MeanScore:
    return mean_score([(lived.fitness, lived.mean_return) for lived in lifetimes])


def single_controller(program: Program, world: World, learning: bool) -> Callable[[int], Any]:
    """What makes a `Controller` from a seed."""
    text = translate(lower(program.unshared(), world), _Single(world, learning), [""])
    names: dict[str, Any] = dict(_IN_SINGLE)
    exec(text, names)
    names |= _IN_SINGLE  # in place of the file's own imports and helpers
    return lambda seed: names["Controller"](seed) if learning else names["Controller"]()


def live_in_single(program: Program, world: World, seed: int, controller: Any) -> Lifetime:
    """A lifetime in which this controller acts in the program's place."""
    lifetime = Lifetime(program.unshared(), world, seed, output=StringIO())
    with closing(lifetime), np.errstate(all="ignore"):
        while not lifetime.over:
            episode = lifetime.episodes[-1]
            reward = lifetime.step(_action(controller, lifetime)).reward
            if hasattr(controller, "reward"):
                controller.reward(reward, episode.terminated, episode.over)
            if episode.over:
                controller.reset()
    return lifetime


def _action(controller: Any, lifetime: Lifetime) -> Action:
    world = lifetime.world
    try:
        action = controller.act(lifetime.state)
        if world.controls and all(map(math.isfinite, action)):
            return tuple(map(float, action))
        if not world.controls and 0 <= int(action) < len(world.actions):
            return int(action)
    except (ArithmeticError, TypeError, ValueError):
        pass
    place = world.describe(lifetime.state)
    raise RgpError(f"in single precision, this controller has no valid action at {place}")
