"""What a controller remembers within an episode: its cells, its clock and its `defstate`s.

The compiler makes each call into an indexed closure, which notes its site before it calls. A cell
belongs to the sites of all the calls under way.
"""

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
    def __init__(self, labels: dict[Chain, tuple[str, int]] | None = None) -> None:
        self.cells: dict[Chain, Cell] = {}
        self.steps = 0
        # Each cell's text, and its number among those with that text.
        self._labels = {} if labels is None else labels

    def copy(self) -> "Memory":
        """One with cells and a clock of its own, and the same labels."""
        other = Memory(self._labels)
        other.cells, other.steps = dict(self.cells), self.steps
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
            namesakes = sum(other == label for other, _ in self._labels.values())
            self._labels[chain] = label, namesakes + 1
        label, number = self._labels[chain]
        return f"{label} #{number}" if number > 1 else label
