"""Highlighting, by the grammar's own terminals."""

from collections.abc import Callable

from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.lexers import Lexer
from prompt_toolkit.styles import Style

from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.repl.editor.cursor import Word, words

# The terminal's own colours, which suit both dark and light backgrounds.
STYLE = Style.from_dict(
    {
        "prompt": "bold ansigreen",
        "comment": "ansibrightblack italic",
        "string": "ansiyellow",
        "number": "ansicyan",
        "keyword": "ansimagenta",
        "special": "bold",
        "command": "bold ansiblue",
        "matching-bracket.other": "reverse bold noinherit",
        "matching-bracket.cursor": "reverse bold noinherit",
        "signature": "bold",
    }
)


class LispLexer(Lexer):
    def __init__(self, lisp: Interpreter) -> None:
        self._lisp = lisp

    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        lines = list(split_lines(self.highlight(document.text)))
        return lambda number: lines[number] if number < len(lines) else []

    def highlight(self, text: str) -> StyleAndTextTuples:
        fragments: StyleAndTextTuples = []
        done, is_operator = 0, False
        for word in words(text):
            kind = self._kind_of(word, is_operator)
            fragments += [("", text[done : word.start]), (kind and f"class:{kind}", word.text)]
            done, is_operator = word.end, word.kind == "OPEN"
        return [*fragments, ("", text[done:])]

    def _kind_of(self, word: Word, is_operator: bool) -> str:
        if word.kind.endswith("COMMENT") or word.text.startswith("#|"):
            return "comment"
        if word.text.startswith(('"', "#\\")):
            return "string"
        if word.text.startswith((":", "&")):
            return "keyword"
        if word.text.lstrip("+-.")[:1].isdigit() and word.text not in ("1+", "1-"):
            return "number"
        for found in self._lisp.look_up(word.text.lower()) if word.kind == "ATOM" else ():
            if is_operator == (found.kind != "variable"):
                if found.origin == "host":
                    return "command"
                return "special" if found.kind in ("macro", "special form") else ""
        return ""
