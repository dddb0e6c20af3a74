"""The REPL with a person at it: in a line editor, or on a dumb terminal such as Emacs has."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from sexp_rgp.repl.answering import answer, attempt, load_files
from sexp_rgp.repl.piped import whole_lines_of_forms
from sexp_rgp.repl.session import PROMPT, Session
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import brief, pretty
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.wording import counted

DUMB_TERMINALS = ("dumb", "unknown")
BANNER = 'sexp-rgp. (help) lists the commands; try (load "section-3") and then (step).'
MAX_LINES = 500  # of one value


@dataclass
class Conversation:
    session: Session
    ask: Callable[[], str]  # gives whole forms, or raises EOFError
    show: Callable[[str], None]

    def run(self, files: Sequence[str]) -> None:
        """Read, evaluate and print until Ctrl-D."""
        print(BANNER if not files else BANNER.partition(";")[0] + ".", flush=True)
        self._interruptibly(partial(load_files, self.session, files))
        while True:
            try:
                text = self.ask()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            self._interruptibly(partial(self._respond, text))

    def _interruptibly(self, action: Callable[[], object]) -> None:
        try:
            action()
        except KeyboardInterrupt:
            self.session.lisp.terminal.put("\n")  # after the terminal's own ^C
            self.session.debugger.wants_screen = False
            self.session.note("interrupted")

    def _respond(self, text: str) -> None:
        """Answer each form in turn. Those after an error may depend on it, so they are not run."""
        session = self.session
        forms: list[tuple[Form, Span]] = []
        attempt(session, lambda: forms.extend(read_all(Source("<prompt>", text))))
        for count, (form, span) in enumerate(forms, 1):
            if not answer(session, form, span, self._show_values):
                if skipped := len(forms) - count:
                    later = counted(skipped, "later form was", "later forms were")
                    session.note(f"{later} not run")
                return

    def _show_values(self, values: list[Form]) -> None:
        width = max(shutil.get_terminal_size().columns - 1, 20)
        for value in values:
            # After a drawing, the value only repeats it; `*` has the whole.
            text = brief(value, width) if self.session.has_drawn else pretty(value, min(width, 100))
            lines = text.split("\n")
            if (hidden := len(lines) - MAX_LINES) > 0:
                lines[MAX_LINES:] = [f"; ... and {hidden:,} more lines, which (pprint *) shows"]
            self.show("\n".join(lines))


def converse(session: Session, files: Sequence[str]) -> None:
    if os.environ.get("TERM", "").lower() in DUMB_TERMINALS:
        with _lines_of_any_length():
            Conversation(session, _ask, partial(print, flush=True)).run(files)
    else:
        from sexp_rgp.repl.editor.prompt import line_editor

        Conversation(session, *line_editor(session)).run(files)


@contextmanager
def _lines_of_any_length() -> Iterator[None]:
    """A terminal's own editing drops all after 4,096 bytes. With no echo, Emacs does that."""
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    if not before[tty.LFLAG] & termios.ECHO:
        tty.setcbreak(sys.stdin, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def _typed_lines() -> Iterator[str]:
    """Without the terminal's editing, Ctrl-D comes as a character, and with no line end."""
    line = bytearray()
    while (byte := sys.stdin.buffer.read(1)) not in (b"", b"\x04"):
        line += byte
        if byte == b"\n":
            yield line.decode(errors="replace")
            line.clear()


def _ask() -> str:
    print(PROMPT, end="", flush=True)
    try:
        # Emacs sends blank lines and comments with the code, and wants no prompt for each.
        for source in whole_lines_of_forms(_typed_lines()):
            if source.text.strip()[:1] not in ("", ";"):
                return source.text
        raise EOFError
    except (KeyboardInterrupt, EOFError):
        print()
        raise
