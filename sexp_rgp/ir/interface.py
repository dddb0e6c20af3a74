"""All that a tree needs to know of its world: what it observes, and how it can act."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol


class Variable(NamedTuple):
    """An observation or a continuous control. The bounds are closed, and may be infinite."""

    name: str
    low: float
    high: float
    integer: bool = False


class Interface(Protocol):
    @property
    def observations(self) -> tuple[Variable, ...]: ...

    @property
    def actions(self) -> tuple[str, ...]: ...

    @property
    def controls(self) -> tuple[Variable, ...]: ...

    @property
    def monitored(self) -> Mapping[str, int]:
        """One-way choices with names of their own, such as `mvn`, and the action of each."""


def action_numbers(actions: Sequence[str]) -> dict[str, int]:
    """Every name of every discrete action: `act-0` and on, and the world's own."""
    numbered = {f"act-{index}": index for index in range(len(actions))}
    return numbered | {name: index for index, name in enumerate(actions)}
