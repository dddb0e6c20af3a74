"""From a row of controls to the action that an environment takes, and what its mask allows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sexp_rgp.ir.interface import Variable


@dataclass(frozen=True)
class ActionPart:
    """A number or an array within an action. A layout is one, or dicts and tuples of them."""

    first: int  # the index of its first control
    controls: tuple[Variable, ...]
    shape: tuple[int, ...]
    dtype: str  # empty for a Discrete, which is a plain int
    takes_mask: bool  # all but a Box

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + len(self.controls))

    @property
    def choices(self) -> list[tuple[int, int, int]]:
        """For `nearest_legal`: each control's index, its lowest value and its count of values."""
        numbered = enumerate(self.controls if self.takes_mask else (), self.first)
        return [(index, int(low), int(high - low) + 1) for index, (_, low, high, _) in numbered]


def map_parts(function: Callable[[ActionPart], Any], layout: Any) -> Any:
    """The same dicts and tuples, with what `function` makes of each part."""
    if isinstance(layout, dict):
        return {key: map_parts(function, part) for key, part in layout.items()}
    if isinstance(layout, tuple):
        return tuple(map_parts(function, part) for part in layout)
    return function(layout)


# The Python export holds a copy of this function's source, so it may use only what is built in.
def nearest_legal(numbers: list[Any], mask: Any, choices: Any) -> list[Any]:
    """Move each number that `mask` forbids to the nearest that it allows, the lower on a tie."""

    def flat(flags: Any) -> list[Any]:
        flags = flags.tolist() if hasattr(flags, "tolist") else flags
        return [x for row in flags for x in flat(row)] if hasattr(flags, "__len__") else [flags]

    if mask is None or not choices:
        return numbers
    if isinstance(choices, dict):
        for key, part in choices.items():
            nearest_legal(numbers, mask.get(key), part)
    elif isinstance(choices, tuple):
        for own, part in zip(mask, choices, strict=True):
            nearest_legal(numbers, own, part)
    else:
        flags, wanted = flat(mask), sum(count for _, _, count in choices)
        if 2 * len(flags) == wanted == 2 * len(choices) > 2:  # 0, 1 or either, for a MultiBinary
            flags = [flag for bit in flags for flag in (bit != 1, bit != 0)]
        if len(flags) != wanted:
            raise ValueError(f"the action mask has {len(flags)} flags in place of {wanted}")
        for index, low, count in choices:
            legal, flags = [low + i for i in range(count) if flags[i]], flags[count:]
            if not legal:
                raise ValueError("the action mask allows no action")
            whole = round(numbers[index])
            if whole not in legal:
                numbers[index] = min((abs(value - whole), value) for value in legal)[1]
    return numbers
