"""The Lisp names of a world's observations and actions."""

import re
from collections.abc import Sequence

from sexp_rgp.ir.interface import Variable
from sexp_rgp.operators import Family, names_in
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Span
from sexp_rgp.syntax.wording import counted
from sexp_rgp.worlds.world import Subscripts, World

_NAME = re.compile(r"[^\W\d_][\w*+/?!<>=-]*")
_NUMBERED = re.compile(r"obs-\d+")
_OPERATORS = names_in(Family.BRANCH, Family.LOGIC, Family.RANGE, Family.CHOICE, Family.ACTION)
_TAKEN = {"observations": {"t", "nil", "pi"}, "actions": {"t", "nil", *_OPERATORS}}


def named(variables: Sequence[Variable], names: Sequence[str]) -> tuple[Variable, ...]:
    return tuple(
        variable._replace(name=name) for variable, name in zip(variables, names, strict=True)
    )


def rename(world: World, kind: str, names: Sequence[str], span: Span | None = None) -> None:
    """Name the `observations` or the `actions`. Continuous controls count as actions."""
    if fault := _fault(kind, names, count_of(world, kind)):
        raise RgpError(f"`{kind}` {fault}", span)
    if kind == "observations":
        world.observations = named(world.observations, names)
    elif world.controls:
        world.controls = named(world.controls, names)
    else:
        world.actions = tuple(names)


def count_of(world: World, kind: str) -> int:
    return len(world.observations if kind == "observations" else world.actions or world.controls)


def names_from(paths: Sequence[Subscripts], plain: str = "obs") -> list[str]:
    """`goal-0` for observation["goal"][0]. Without keys that make good names, `obs-0` and on."""
    names = ["-".join(map(str, path)).lower().replace("_", "-") for path in paths]
    if _fault("observations", names, len(names)):
        return [f"{plain}-{index}" for index in range(len(paths))]
    return names


def fault_in_name(kind: str, name: str, index: int) -> str | None:
    """Why the observation or action at this index cannot have this name, if it cannot."""
    if not _NAME.fullmatch(name):
        return f"cannot use {name!r}; a name is a letter, then letters, digits or hyphens"
    if name in _TAKEN[kind] or (_NUMBERED.fullmatch(name) and name != f"obs-{index}"):
        return f"cannot use `{name}`, which already has a meaning; choose another name"
    return None


def _fault(kind: str, names: Sequence[str], count: int) -> str | None:
    if len(names) != count:
        return f"gives {counted(len(names), 'name')}, but this world has {count}"
    seen = set()
    for index, name in enumerate(names):
        if fault := fault_in_name(kind, name, index):
            return fault
        if name in seen:
            return f"gives `{name}` twice"
        seen.add(name)
    return None
