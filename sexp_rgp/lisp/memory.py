"""What a controller remembers within an episode: its cells, its clock and its `defstate`s.

The compiler makes each call into an indexed closure, which notes its site before it calls. A cell
belongs to the sites of all the calls under way.
"""

from collections import Counter
from copy import copy
from typing import NamedTuple, TypeAlias

from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.source import Span

_LABEL_WIDTH = 40


class Site(NamedTuple):
    """One call in the expanded code. Two loads of one program give equal sites."""

    number: int
    name: str
    span: Span | None


Chain: TypeAlias = tuple[Site, ...]  # from the outermost call to the form itself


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
            text = " ".join(own.span.text.split()) if own.span else f"({own.name})"
            text = text if len(text) <= _LABEL_WIDTH else text[: _LABEL_WIDTH - 3] + "..."
            label = text + (f" in {callers[-1].name}" if callers else "")
            self._namesakes[label] += 1
            number = self._namesakes[label]
            self._labels[chain] = f"{label} #{number}" if number > 1 else label
        return self._labels[chain]
