"""The REPL on a terminal: the prompt, with its toolbar and history."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.formatted_text import FormattedText, StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.layout.processors import HighlightMatchingBracketProcessor

from sexp_rgp.repl.editor.completer import LispCompleter
from sexp_rgp.repl.editor.cursor import open_lists
from sexp_rgp.repl.editor.keys import key_bindings
from sexp_rgp.repl.editor.lexer import STYLE, LispLexer
from sexp_rgp.repl.session import PROMPT, Session

MAX_BRACKET_DISTANCE = 20_000
MAX_RECALLED = 10_000
SEPARATOR = " | "


def line_editor(session: Session) -> tuple[Callable[[], str], Callable[[str], None]]:
    """A function that asks for whole forms, and one that prints a value's text in colour."""

    def show(text: str) -> None:
        print_formatted_text(FormattedText(LispLexer(session.lisp).highlight(text)), style=STYLE)

    return _new_prompt(session).prompt, show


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
