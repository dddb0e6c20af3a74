"""The REPL on a terminal."""

from collections.abc import Callable, Sequence
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.layout.processors import HighlightMatchingBracketProcessor

from sexp_rgp.repl.answering import answer, attempt, load_files
from sexp_rgp.repl.editor.completer import LispCompleter
from sexp_rgp.repl.editor.history import SavedHistory
from sexp_rgp.repl.editor.keys import key_bindings
from sexp_rgp.repl.editor.lexer import STYLE, LispLexer
from sexp_rgp.repl.editor.printer import show_values
from sexp_rgp.repl.editor.toolbar import toolbar
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.source import Source, Span

PROMPT = "rgp> "
BANNER = 'sexp-rgp. (help) lists the commands; try (load "section-3") and then (step).'
MAX_BRACKET_DISTANCE = 20_000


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
        session.wants_screen = False
        session.note("interrupted")


def _respond(session: Session, text: str) -> None:
    """Answer each form in turn. Those after an error may depend on it, so they are not run."""
    forms: list[tuple[Form, Span]] = []
    attempt(session, lambda: forms.extend(read_all(Source("<prompt>", text))))
    for count, (form, span) in enumerate(forms, 1):
        if not answer(session, form, span, partial(show_values, session)):
            if skipped := len(forms) - count:
                session.note(f"{skipped} later form{'s were' if skipped > 1 else ' was'} not run")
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
    prompt.bottom_toolbar = lambda: toolbar(
        session, buffer.document.text_before_cursor, prompt.output.get_size().columns
    )
    return prompt
