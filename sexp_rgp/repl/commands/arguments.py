"""Checking the arguments that Lisp gives to a command."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from sexp_rgp.lisp.signature import is_keyword
from sexp_rgp.repl.trust import refusal
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Form, Symbol, from_items
from sexp_rgp.syntax.printer import brief

if TYPE_CHECKING:
    from sexp_rgp.worlds.world import State, World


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


def named_values(pairs: Sequence[Form], known: Sequence[str], lack: str) -> dict[str, Form]:
    """The values of keywords with these names. `lack` begins the message for any other."""
    if len(pairs) % 2 or not all(map(is_keyword, pairs[::2])):
        given = brief(from_items(pairs))
        raise RgpError(f"give names and values in pairs, as in :{known[0]} 1, not {given}")
    values = {key.name[1:]: value for key, value in zip(pairs[::2], pairs[1::2], strict=True)}
    for name in values:
        if name not in known:
            advice = did_you_mean(name, known) or f"; it has {', '.join(known[:12])}"
            raise RgpError(f"{lack} `{name}`{advice}")
    return values


def setting_values(given: dict[str, Form], permitted: bool) -> dict[str, Any]:
    from sexp_rgp.worlds.keywords import value_of

    # One names further worlds, and the other is handed to Python code.
    if not permitted and (
        risky := sorted({"changes", "kwargs"} & {k.strip().lower() for k in given})
    ):
        raise refusal(f"set :{risky[0]}")
    return {key: value_of(value) for key, value in given.items()}
