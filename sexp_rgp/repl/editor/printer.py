"""Values on a terminal: indented, highlighted, and never a flood."""

import shutil

from prompt_toolkit import print_formatted_text
from prompt_toolkit.formatted_text import FormattedText

from sexp_rgp.repl.editor.lexer import STYLE, LispLexer
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import brief, pretty

MAX_LINES = 500


def show_values(session: Session, values: list[Form]) -> None:
    width = max(shutil.get_terminal_size().columns - 1, 20)
    for value in values:
        # After a drawing, the value only repeats it; `*` has the whole.
        text = brief(value, width) if session.has_drawn else pretty(value, min(width, 100))
        lines = text.split("\n")
        if (hidden := len(lines) - MAX_LINES) > 0:
            lines[MAX_LINES:] = [f"; ... and {hidden:,} more lines, which (pprint *) shows"]
        fragments = LispLexer(session.lisp).highlight("\n".join(lines))
        print_formatted_text(FormattedText(fragments), style=STYLE)
