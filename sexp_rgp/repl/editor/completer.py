"""Completion of names with their signatures, of keywords, and of files and worlds in strings."""

from collections.abc import Iterable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from sexp_rgp.agent.program import bundled_programs
from sexp_rgp.repl.editor.cursor import last_word, open_lists
from sexp_rgp.repl.names import PREFIX
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.files import bundled

_KEYWORD_VALUES = {
    "break-on": (":goal", ":bump", ":choice"),
    "export": (":python", ":c", ":dot"),
}
_TAKES_A_NAME = ("help", "trace", "untrace", "function", "describe")


class LispCompleter(Completer):
    def __init__(self, session: Session) -> None:
        self._lisp = session.lisp
        self._paths = PathCompleter(expanduser=True)

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        before = document.text_before_cursor
        word, stack = last_word(before), open_lists(before)
        operator = stack[-1].operator if stack else ""
        if word and word.text.startswith('"'):
            yield from _starting(word.text[1:], _bundled_names(operator))
            yield from self._paths.get_completions(Document(word.text[1:]), complete_event)
        elif not word or word.kind in ("ATOM", "OPEN", "PREFIX"):
            typed = word.text.lower() if word and word.kind == "ATOM" else ""
            mark = before[: len(before) - len(typed)]
            if typed.startswith(":"):
                yield from _starting(typed, self._keywords(operator))
            else:
                is_any = not stack or mark.endswith("'") or operator in _TAKES_A_NAME
                yield from _starting(typed, self._names(typed, mark.endswith("("), is_any))

    def _names(self, typed: str, is_operator: bool, is_any: bool) -> Iterator[tuple[str, str]]:
        """The user's names and the commands come before the language's."""
        definitions = sorted(self._lisp.definitions(), key=lambda each: each.origin == "builtin")
        for each in definitions:
            is_variable = each.kind == "variable"
            fits = not is_variable if is_operator else is_variable or is_any
            if fits and each.name.startswith(PREFIX) == typed.startswith(PREFIX):
                yield each.name, each.help.partition("\n")[0] if is_variable else each.usage

    def _keywords(self, operator: str) -> Iterator[tuple[str, str]]:
        yield from ((value, "") for value in _KEYWORD_VALUES.get(operator, ()))
        for found in self._lisp.look_up(operator):
            keys = found.parameters.partition("&key")[2].replace("(", " ").split()
            yield from ((f":{key}", "") for key in keys if key.replace("-", "").isalpha())
            if found.origin == "host" and "&allow-other-keys" in keys:
                from sexp_rgp.settings import NAMES, description

                yield from ((f":{name.replace('_', '-')}", description(name)) for name in NAMES)


def _bundled_names(operator: str) -> list[tuple[str, str]]:
    if operator == "in-world":
        return [(name, "a bundled world") for name in bundled("worlds", ".toml")]
    takes_programs = operator in ("load", "diff", "simplify", "export")
    return [(name, "a bundled program") for name in bundled_programs() if takes_programs]


def _starting(typed: str, offers: Iterable[tuple[str, str]]) -> Iterator[Completion]:
    for name, about in offers:
        if name.startswith(typed):
            yield Completion(name, -len(typed), display_meta=about)
