"""Between Lisp and the commands: their arguments checked, and their results as lists."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any

from sexp_rgp.lisp.values import truth
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form, Symbol, call, from_items, symbol
from sexp_rgp.syntax.printer import brief

if TYPE_CHECKING:
    from sexp_rgp.agent.timeline import Timeline
    from sexp_rgp.worlds.world import Action, State, World


def to_lisp(value: Any) -> Form:
    """A dict becomes a property list, a list or tuple a list, and a Boolean t or nil."""
    if type(value) is dict:
        pairs = ((symbol(f":{key.replace('_', '-')}"), item) for key, item in value.items())
        value = [part for pair in pairs for part in pair]
    if type(value) in (list, tuple):
        return from_items(map(to_lisp, value))
    if isinstance(value, float):
        return float(value)
    return truth(value) if type(value) is bool else value


def action_form(world: World, action: Action) -> Form:
    """The call that performs an action."""
    return call("act", *action) if isinstance(action, tuple) else call(world.actions[action])


def describe_position(timeline: Timeline) -> dict[str, Any]:
    """Where the agent is, and the move that took it there."""
    found: dict[str, Any] = {"step": timeline.position}
    if (move := timeline.move) and not timeline.paused:
        found |= {"action": action_form(timeline.world, move.action), "reward": move.reward}
    return found | {"state": timeline.state}


def whole(value: Form, what: str, least: int = 0) -> int:
    if type(value) is not int or value < least:
        raise RgpError(f"{what} is a whole number, {least} or more, not {brief(value)}")
    return value


def string(value: Form, what: str) -> str:
    if type(value) is not str or "\0" in value:
        raise RgpError(f"{what} is a string in double quotes, not {brief(value)}")
    return value


def word(value: Form, what: str, known: tuple[str, ...]) -> str:
    """One of a few words, given as a keyword, a symbol or a string."""
    text = value.name.removeprefix(":") if type(value) is Symbol else value
    if type(text) is not str or text.lower() not in known:
        choices = ", ".join(f":{each}" for each in known)
        raise RgpError(f"{what} is one of {choices}, not {brief(value)}")
    return text.lower()


def state_of(world: World, values: tuple[Form, ...], partial: bool = False) -> State:
    """A number for each observation, or with `partial` for only the first few."""
    count = len(world.observations)
    is_enough = 0 < len(values) <= count if partial else len(values) == count
    if not is_enough or any(type(value) not in (int, float, Fraction) for value in values):
        names = " ".join(variable.name for variable in world.observations)
        raise RgpError(f"a state here is the numbers {names}, not {brief(from_items(values))}")
    pairs = zip(world.observations, values, strict=False)
    return tuple(v if each.integer and type(v) is int else float(v) for each, v in pairs)
