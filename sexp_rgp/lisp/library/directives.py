"""Parsing the control string of `format` into text and directives."""

import re
from typing import NamedTuple, TypeAlias

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.syntax.forms import Character, Form

# A parameter that stands for the next argument, and one for the count of those left.
NEXT_ARGUMENT = "v"
ARGUMENTS_LEFT = "#"

_PARAMETER = r"[+-]?[0-9]{1,9}|'.|[vV#]"
_DIRECTIVE = re.compile(
    rf"~((?:{_PARAMETER})?(?:,(?:{_PARAMETER})?){{0,8}})([:@]{{0,2}})(\n\s*|.|\Z)", re.DOTALL
)
_CLOSERS = {"{": "}", "[": "]", "(": ")", "<": ">"}


class Directive(NamedTuple):
    """One that encloses others has `clauses`, and `ends` holds the ~; or closer after each."""

    letter: str
    parameters: list[Form]
    colon: bool
    at: bool
    clauses: list["Pieces"]
    ends: list["Directive"]


Pieces: TypeAlias = list[str | Directive]


def parse_control(control: str) -> Pieces:
    top: Pieces = []
    pieces, end = top, 0
    enclosing: list[Directive] = []
    for match in _DIRECTIVE.finditer(control):
        pieces.append(control[end : match.start()])
        end = match.end()
        directive = _directive(match)
        letter = directive.letter
        if letter == "\n":
            pieces.append("\n" * directive.at + match[3][1:] * directive.colon)
        elif letter in ";}])>":
            _end_clause(enclosing, directive)
        else:
            pieces.append(directive)
            if letter in _CLOSERS:
                directive.clauses.append([])
                enclosing.append(directive)
        pieces = enclosing[-1].clauses[-1] if enclosing else top
    if enclosing:
        opener = enclosing[-1].letter
        raise LispError(f"in this format string, ~{opener} has no ~{_CLOSERS[opener]}")
    return [*top, control[end:]]


def _directive(match: re.Match[str]) -> Directive:
    if not match[3]:
        raise LispError("this format string ends inside a directive; write ~~ for a tilde")
    written = re.findall(rf"({_PARAMETER}|),", match[1] + ",", re.DOTALL) if match[1] else []
    parameters = [_parameter(text) for text in written]
    return Directive(match[3][0].lower(), parameters, ":" in match[2], "@" in match[2], [], [])


def _parameter(text: str) -> Form:
    if text.startswith("'"):
        return Character(text[1])
    return int(text) if text[-1:].isdigit() else text.lower() or None


def _end_clause(enclosing: list[Directive], end: Directive) -> None:
    opener = enclosing[-1].letter if enclosing else None
    if not (
        opener in ("[", "<") if end.letter == ";" else _CLOSERS.get(opener or "") == end.letter
    ):
        raise LispError(f"in this format string, ~{end.letter} is out of place")
    enclosing[-1].ends.append(end)
    if end.letter == ";":
        enclosing[-1].clauses.append([])
    else:
        enclosing.pop()
