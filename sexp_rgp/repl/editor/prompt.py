"""The REPL on a terminal: the prompt, its toolbar and history, and the values that it prints."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.formatted_text import FormattedText, StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.layout.processors import HighlightMatchingBracketProcessor

from sexp_rgp.repl.answering import answer, attempt, load_files
from sexp_rgp.repl.editor.completer import LispCompleter
from sexp_rgp.repl.editor.cursor import open_lists
from sexp_rgp.repl.editor.keys import key_bindings
from sexp_rgp.repl.editor.lexer import STYLE, LispLexer
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import brief, pretty
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.wording import counted

PROMPT = "rgp> "
BANNER = 'sexp-rgp. (help) lists the commands; try (load "section-3") and then (step).'
MAX_BRACKET_DISTANCE = 20_000
MAX_LINES, MAX_RECALLED = 500, 10_000  # of one value, and of the history
SEPARATOR = " | "


def converse(session: Session, files: Sequence[str]) -> None:
    """Read, evaluate and print until Ctrl-D."""
    prompt = _new_prompt(session)
    print(BANNER if not files else BANNER.partition(";")[0] + ".", flush=True)
    _interruptibly(session, partial(load_files, session, files))
    while True:
        try:
            text = prompt.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        _interruptibly(session, partial(_respond, session, text))


def _interruptibly(session: Session, action: Callable[[], object]) -> None:
    try:
        action()
    except KeyboardInterrupt:
        session.lisp.terminal.put("\n")  # after the terminal's own ^C
        session.debugger.wants_screen = False
        session.note("interrupted")


def _respond(session: Session, text: str) -> None:
    """Answer each form in turn. Those after an error may depend on it, so they are not run."""
    forms: list[tuple[Form, Span]] = []
    attempt(session, lambda: forms.extend(read_all(Source("<prompt>", text))))
    for count, (form, span) in enumerate(forms, 1):
        if not answer(session, form, span, partial(_show_values, session)):
            if skipped := len(forms) - count:
                session.note(f"{counted(skipped, 'later form was', 'later forms were')} not run")
            return


def _new_prompt(session: Session) -> PromptSession[str]:
    prompt: PromptSession[str] = PromptSession(
        [("class:prompt", PROMPT)],
        multiline=True,
        prompt_continuation=" " * len(PROMPT),
        lexer=LispLexer(session.lisp),
        style=STYLE,
        include_default_pygments_style=False,
        input_processors=[HighlightMatchingBracketProcessor("()", MAX_BRACKET_DISTANCE)],
        completer=LispCompleter(session),
        complete_while_typing=False,
        history=SavedHistory(),
        enable_history_search=True,
        auto_suggest=AutoSuggestFromHistory(),
        enable_suspend=True,
    )
    buffer = prompt.default_buffer
    prompt.key_bindings = key_bindings(buffer)
    prompt.bottom_toolbar = lambda: _toolbar(
        session, buffer.document.text_before_cursor, prompt.output.get_size().columns
    )
    return prompt


def _show_values(session: Session, values: list[Form]) -> None:
    width = max(shutil.get_terminal_size().columns - 1, 20)
    for value in values:
        # After a drawing, the value only repeats it; `*` has the whole.
        text = brief(value, width) if session.has_drawn else pretty(value, min(width, 100))
        lines = text.split("\n")
        if (hidden := len(lines) - MAX_LINES) > 0:
            lines[MAX_LINES:] = [f"; ... and {hidden:,} more lines, which (pprint *) shows"]
        fragments = LispLexer(session.lisp).highlight("\n".join(lines))
        print_formatted_text(FormattedText(fragments), style=STYLE)


def _toolbar(session: Session, before_cursor: str, width: int) -> StyleAndTextTuples:
    status, usage = _status(session), _usage(session, before_cursor)
    if not usage:
        return [("", f" {status}"[:width])]
    # Where both will not fit, the signature is the more wanted.
    status = f" {status}{SEPARATOR}" if len(status + SEPARATOR + usage) < width else " "
    return [("", status), ("class:signature", usage[: width - len(status)])]


def _status(session: Session) -> str:
    if session.world is None:
        return SEPARATOR.join(["no world", "(help)", "Tab completes", "Ctrl-D leaves"])
    episode, step, total = 1, "0", 0.0
    if timeline := session.debugger.current:
        episode = timeline.episode + 1
        total = session.world.rounded(timeline.lifetime.episodes[timeline.episode].total)
        step = f"{timeline.position:,}"
        if timeline.length > timeline.position:
            step += f" of {timeline.length:,}"
    episodes = max(episode, session.world.settings.episodes)
    parts = [f"episode {episode:,}/{episodes:,}", f"step {step}", f"return {total:.6g}"]
    return SEPARATOR.join([session.world.name, *parts, f"seed {session.seed}"])


def _usage(session: Session, before_cursor: str) -> str:
    """The signature of the innermost call around the cursor."""
    for enclosing in reversed(open_lists(before_cursor)):
        for found in session.lisp.look_up(enclosing.operator):
            if found.kind != "variable":
                return found.usage
    return ""


class SavedHistory(FileHistory):
    """If its file cannot be read or written, it still serves this session."""

    def __init__(self) -> None:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
        self._path = Path(state, "sexp-rgp", "history")
        super().__init__(self._path)

    def load_history_strings(self) -> Iterable[str]:
        try:
            return list(islice(super().load_history_strings(), MAX_RECALLED))
        except OSError:
            return []

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            super().store_string(string)
