"""Where the cursor stands in Lisp text that may be unfinished or wrong."""

from collections.abc import Iterator
from typing import NamedTuple

from sexp_rgp.syntax.errors import IncompleteInput, RgpError
from sexp_rgp.syntax.layout import BODY_AFTER
from sexp_rgp.syntax.reader import read_all, tokens
from sexp_rgp.syntax.source import Source


class Word(NamedTuple):
    """A terminal of the grammar. UNFINISHED is a string or a comment that runs to the end."""

    kind: str
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class OpenList(NamedTuple):
    start: int
    elements: list[Word]  # the first word of each

    @property
    def operator(self) -> str:
        is_name = self.elements and self.elements[0].kind == "ATOM"
        return self.elements[0].text.lower() if is_name else ""


def words(text: str) -> Iterator[Word]:
    try:
        for token in tokens(Source("", text)):
            if token.type == "UNFINISHED":
                raise IncompleteInput("", token.span)
            yield Word(token.type, token.span.start, token.form)
    except IncompleteInput as error:
        start = error.span.start if error.span else 0
        yield Word("UNFINISHED", start, text[start:])


def is_unfinished(text: str) -> bool:
    """Whether more text could make this readable."""
    try:
        read_all(Source("", text))
    except RgpError as error:
        return isinstance(error, IncompleteInput)
    return False


def open_lists(text: str) -> list[OpenList]:
    """The lists that are still open where the text ends, outermost first."""
    stack: list[OpenList] = []
    after_prefix = False
    for word in words(text):
        if word.kind == "CLOSE":
            del stack[-1:]
        elif not word.kind.endswith("COMMENT"):
            if stack and not after_prefix:
                stack[-1].elements.append(word)
            if word.kind == "OPEN":
                stack.append(OpenList(word.end - 1, []))
        after_prefix = word.kind == "PREFIX"
    return stack


def last_word(text: str) -> Word | None:
    """The word that the text ends in the middle of, or just after."""
    found = [None, *words(text)][-1]
    return found if found and found.end == len(text) else None


def indentation(text: str) -> int:
    """The column at which a line that follows this text should start."""
    stack, word = open_lists(text), last_word(text)
    if not stack or (word and word.kind == "UNFINISHED"):
        return 0
    start, elements = inner = stack[-1]
    inside = _column(text, start) + 1
    is_local_function = len(stack) > 2 and stack[-3].operator in ("flet", "labels", "macrolet")
    if inner.operator in BODY_AFTER or (is_local_function and len(stack[-3].elements) == 2):
        is_in_body = len(elements) > BODY_AFTER.get(inner.operator, 1)
        return inside + (1 if is_in_body else 3)
    return _column(text, elements[1].start) if inner.operator and len(elements) > 1 else inside


def _column(text: str, offset: int) -> int:
    return offset - text.rfind("\n", 0, offset) - 1
