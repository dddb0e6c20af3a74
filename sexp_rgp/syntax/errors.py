"""The user's mistakes, kept apart from ours: each has a cause and, where possible, a place."""

from collections.abc import Iterable

from sexp_rgp.syntax.source import Span

EXCERPT_WIDTH = 76
SYSTEM_FAILURES = (MemoryError, OSError, UnicodeEncodeError)


class RgpError(Exception):
    """Bad input. It is shown as `str(error)`, with no traceback; the command exits 2."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span

    def __str__(self) -> str:
        if self.span is None:
            return f"error: {self.message}"
        return f"{self.span}: error: {self.message}\n{excerpt(self.span)}"


class IncompleteInput(RgpError):
    """The text stops inside a form, so a prompt should ask for more."""


class InternalError(RgpError):
    """A fault of ours that a check has caught, and that must not pass for a result."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(f"internal error, please report it: {message}", span)


def excerpt(span: Span) -> str:
    """The span's first line, cut to fit a terminal, with carets under the span."""
    text = span.source.text
    line_end = text.find("\n", span.start)
    line_end = len(text) if line_end < 0 else line_end
    first = span.start - span.column + 1
    if line_end - first > EXCERPT_WIDTH:
        first = max(first, span.start - EXCERPT_WIDTH // 2)
    last = min(line_end, first + EXCERPT_WIDTH)
    shown = "".join(c if c.isprintable() else " " for c in text[first:last]).rstrip()
    carets = "^" * max(1, min(span.end, last) - span.start)
    return f"  {shown}\n  {' ' * (span.start - first)}{carets}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A clause to append to a message about an unknown name; empty if nothing is close."""
    from difflib import get_close_matches

    close = get_close_matches(name, sorted(known), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""


def report(error: Exception) -> str:
    """What the user reads when a command fails, by their mistake or the machine's limits."""
    if isinstance(error, UnicodeEncodeError):
        return f"error: cannot write {error.object[:60]!a} as {error.encoding}; use another name"
    if isinstance(error, MemoryError):
        return "error: out of memory; for a search, lower `population`, `max_nodes` or --workers"
    if isinstance(error, OSError):
        return f"error: {error.filename or 'input or output failed'}: {error.strerror or error}"
    return str(error)
