"""An environment, or a function that makes one, given from Python in place of a world's name."""

import re
from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from typing import Any

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.streams import prints_diverted
from sexp_rgp.worlds.gym import PREFIX
from sexp_rgp.worlds.gym.simulator import account_of

COMPARED_STEPS = 20
USE_A_FUNCTION = "pass a function that makes it, such as `lambda: MyEnv(data)`"


class GivenName(str):
    """A name like `gym:<Heater>` that brings its maker along. A file keeps only the text."""

    make: Callable[..., Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def given_name(source: Any) -> GivenName:
    make = source
    if hasattr(source, "step") and not isinstance(source, type):
        env = checked(source).unwrapped
        make, label = _copier(source), env.spec.id if env.spec else type(env).__name__
    elif callable(source):
        label = getattr(getattr(source, "func", source), "__name__", type(source).__name__)
    else:
        kinds = "a name, a path, a Gymnasium environment or a function that makes one"
        raise RgpError(f"a world is {kinds}, not {type(source).__name__}")
    name = GivenName(f"{PREFIX}<{re.sub(r'[^A-Za-z0-9_]+', '-', label).strip('-')}>")
    name.make = make
    return name


def maker_of_new(make: Callable[..., Any], made: Any, kwargs: dict[str, Any]) -> Callable[..., Any]:
    """Lifetimes must not share the instance that was `made`, as with `lambda: env` they would."""
    with closing(make(**kwargs)) as another:
        return _copier(made) if another.unwrapped is made.unwrapped else make


def checked(env: Any) -> Any:
    import gymnasium

    if not isinstance(env, gymnasium.Env):
        advice = "; pass one of its environments" if hasattr(env, "num_envs") else ""
        raise RgpError(f"expected a gymnasium.Env, not {type(env).__name__}{advice}")
    return env


def _copier(env: Any) -> Callable[..., Any]:
    from gymnasium.utils import EzPickle

    try:
        template = deepcopy(env)
    except Exception as error:
        cause = f"this environment cannot be copied ({account_of(error)})"
        raise RgpError(f"{cause}; {USE_A_FUNCTION}") from error
    # Such a copy is built again from the constructor's arguments, and lacks any later change.
    if isinstance(env.unwrapped, EzPickle):
        with prints_diverted(), closing(deepcopy(template)) as copy:
            if _first_steps(copy) != _first_steps(env):
                raise RgpError(f"a copy of this environment behaves differently; {USE_A_FUNCTION}")

    def copy_of_template(**kwargs: Any) -> Any:
        if kwargs:
            raise RgpError(f"`{next(iter(kwargs))}` cannot change a copy; {USE_A_FUNCTION}")
        return deepcopy(template)

    return copy_of_template


def _first_steps(env: Any) -> list[str]:
    actions = deepcopy(env.action_space)
    actions.seed(0)
    steps = [env.reset(seed=0)[:1]]
    while len(steps) <= COMPARED_STEPS and not any(steps[-1][2:]):
        steps.append(env.step(actions.sample())[:4])
    return list(map(repr, steps))
