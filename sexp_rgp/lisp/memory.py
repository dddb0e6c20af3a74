"""What a controller remembers within an episode: its cells, its clock and its `defstate`s.

The compiler makes each call into a closure that notes its own site before it calls. The sites of
the calls under way are then the index of a cell.
"""

from collections import Counter
from copy import copy
from typing import NamedTuple, TypeAlias

from sexp_rgp.syntax.forms import Cons, Form, operator_of
from sexp_rgp.syntax.printer import brief

Chain: TypeAlias = tuple[Cons | None, ...]  # calls, from the outermost to the form itself
_LABEL_WIDTH = 40


class Cell(NamedTuple):
    kept: Form
    given: Form  # what its form last gave


class Memory:
    def __init__(self) -> None:
        self.cells: dict[Chain, Cell] = {}
        self.steps = 0
        self._labels: dict[Chain, str] = {}
        self._namesakes: Counter[str] = Counter()

    def copy(self) -> "Memory":
        """One with cells and a clock of its own, and the same labels."""
        other = copy(self)
        other.cells = dict(self.cells)
        return other

    def clear(self) -> None:
        self.cells, self.steps = {}, 0

    def labelled(self) -> list[tuple[str, Form]]:
        """What each form with a cell last gave. A cell keeps its label from episode to episode."""
        return [(self._label(chain), cell.given) for chain, cell in self.cells.items()]

    def _label(self, chain: Chain) -> str:
        if chain not in self._labels:
            *callers, own = chain
            text = " ".join(own.span.text.split()) if own and own.span else brief(own)
            text = text if len(text) <= _LABEL_WIDTH else text[: _LABEL_WIDTH - 3] + "..."
            label = text + "".join(f" in {operator_of(each)}" for each in callers[-1:] if each)
            self._namesakes[label] += 1
            number = self._namesakes[label]
            self._labels[chain] = f"{label} #{number}" if number > 1 else label
        return self._labels[chain]
