"""The REPL without a terminal: forms in, and a line out for the value of each."""

import io
import sys
from collections.abc import Iterable, Iterator
from functools import partial

from sexp_rgp.repl.answering import answer, attempt
from sexp_rgp.repl.commands.loading import SCRIPT_WORK
from sexp_rgp.repl.editor.cursor import words
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import MAX_FILE_BYTES
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.source import Source, Span

NAME = "<stdin>"
MAX_MARGIN = 1000  # or the pieces of one long line would grow as the square of its length


class PipedRepl:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.has_failed = False

    def run(self) -> None:
        for source in whole_lines_of_forms(_lines()):
            try:
                forms = read_all(source)
            except RgpError:
                forms = []
                for piece in _one_form_each(source):
                    self._answer_piece(piece)
            self._answer(forms)

    def _answer_piece(self, piece: Source) -> None:
        forms: list[tuple[Form, Span]] = []
        self.has_failed |= not attempt(self.session, lambda: forms.extend(read_all(piece)))
        self._answer(forms)

    def _answer(self, forms: list[tuple[Form, Span]]) -> None:
        for form, span in forms:
            try:
                with self.session.lisp.limit(SCRIPT_WORK):
                    self.has_failed |= not answer(self.session, form, span, _show)
            except KeyboardInterrupt:
                if not _is_typed():
                    raise
                self.session.note("interrupted")


def _is_typed() -> bool:
    """Whether a person gives the input. If not, Ctrl-C means that the whole script should stop."""
    return sys.stdin.isatty()


def _show(values: list[Form]) -> None:
    print(write(values[0] if values else None), flush=True)


def _lines() -> Iterator[str]:
    if sys.stdin is not None:
        for line in iter(partial(sys.stdin.buffer.readline, MAX_FILE_BYTES + 1), b""):
            yield from io.StringIO(line.decode("utf-8-sig", errors="replace"), newline=None)


def whole_lines_of_forms(lines: Iterable[str]) -> Iterator[Source]:
    """The input in runs of lines, each given as soon as it leaves no form open."""
    held: list[str] = []
    nesting, first_line, length = _Nesting(), 1, 0
    for line in lines:
        held.append(line)
        length += len(line)
        if length > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // 2**20} MB"
            raise RgpError(f"the form at {NAME}:{first_line} is over the limit of {limit}")
        nesting.follow_line(line)
        if nesting.is_closed:
            yield Source(NAME, "".join(held), first_line)
            held, first_line, length = [], first_line + len(held), 0
    yield Source(NAME, "".join(held), first_line)


def _one_form_each(source: Source) -> Iterator[Source]:
    """Lines that cannot be read, cut up so that one bad form does not take the others with it."""
    text, start, line_start, line = source.text, 0, 0, source.first_line
    for end in [*_Nesting().ends_of_forms(text), len(text)]:
        # Blanks stand for what came before on the line, so that columns stay true.
        margin = " " * min(start - line_start, MAX_MARGIN)
        yield Source(NAME, margin + text[start:end], line)
        line_start = max(line_start, text.rfind("\n", start, end) + 1)
        start, line = end, line + text.count("\n", start, end)


class _Nesting:
    """Follows parentheses through text that need not be well formed."""

    def __init__(self) -> None:
        self._depth = 0
        self._after_prefix = False
        self._unfinished: list[str] = []  # a string or a comment that runs on

    @property
    def is_closed(self) -> bool:
        return not (self._depth or self._after_prefix or self._unfinished)

    def follow_line(self, line: str) -> None:
        if self._unfinished and '"' not in line and "|" not in line:
            self._unfinished.append(line)
        else:
            text, self._unfinished = "".join([*self._unfinished, line]), []
            for _ in self.ends_of_forms(text):
                pass

    def ends_of_forms(self, text: str) -> Iterator[int]:
        for word in words(text):
            kind, end = word.kind, word.end
            if kind == "UNFINISHED":
                self._unfinished = [word.text]
            elif not kind.endswith("COMMENT"):
                # In #.(f), the list goes with the mark that makes it unreadable.
                is_mark = word.text[0] == "#" and text[end : end + 1] == "("
                self._after_prefix = kind == "PREFIX" or (kind == "ATOM" and is_mark)
                self._depth = max(0, self._depth + (kind == "OPEN") - (kind == "CLOSE"))
                if self.is_closed:
                    yield end
