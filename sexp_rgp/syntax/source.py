"""Source text, and places within it."""

from collections.abc import Iterable
from typing import NamedTuple


class Source(NamedTuple):
    """A text and the name that messages call it by: a path, or a label such as `<prompt>`."""

    name: str
    text: str
    first_line: int = 1  # where the text is one piece of a longer stream
    stored: str | None = None  # the file that it came from, with its own line ends and any BOM


class Span(NamedTuple):
    """The characters `source.text[start:end]`."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + self.source.first_line

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


def spliced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """The text with each stretch, from a start to an end, replaced. They must not overlap."""
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]
