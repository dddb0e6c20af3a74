"""The reader: text becomes forms that know where they came from."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.resources import files
from typing import Any

from lark import Lark, UnexpectedToken

from sexp_rgp.syntax.atoms import StrayCharacter, parse_atom
from sexp_rgp.syntax.errors import IncompleteInput, RgpError
from sexp_rgp.syntax.forms import BACKQUOTE_CHANGE, PREFIXES, Cons, Form, symbol
from sexp_rgp.syntax.source import Source, Span

MAX_NESTING = 20_000
MAX_PROGRAM_CHARACTERS = 4 * 2**20

_OBJECTS_BETWEEN_COLLECTIONS = 5_000_000
_PART = re.compile(r"[^\s()]+|[()]")
_COMMENT_MARK = re.compile(r"#\||\|#")
# Twice as quick as calling Span, which matters at one span a token.
_new_span = partial(tuple.__new__, Span)


class Token:
    """A terminal of the grammar, or a finished form. It costs a third of lark's own token."""

    __slots__ = ("form", "span", "type")

    def __init__(self, type: str, span: Span, form: Form = None) -> None:
        self.type = type
        self.span = span
        self.form = form


class _Builder:
    """The inline transformer: one method for each alternative in the grammar."""

    def start(self, parts: list[Any]) -> list[tuple[Form, Span]]:
        return [(item.form, item.span) for items in parts for item in items]

    def first_form(self, parts: list[Token]) -> list[Token]:
        return parts

    def next_form(self, parts: list[Any]) -> Any:
        parts[0].append(parts[1])
        return parts[0]

    def proper_list(self, parts: list[Any]) -> Token:
        opening, items = parts[0], parts[1] if len(parts) == 3 else []
        span = _new_span((opening.span.source, opening.span.start, parts[-1].span.end))
        if opening.form == "#(":
            return Token("compound", span, [item.form for item in items])
        return _link(items, None, span)

    def dotted_list(self, parts: list[Any]) -> Token:
        opening, items, dot, tail, closing = parts
        if opening.form == "#(":
            raise _misplaced_dot(dot)
        return _link(items, tail.form, opening.span._replace(end=closing.span.end))

    def prefixed(self, parts: list[Any]) -> Token:
        prefix, item = parts
        operator = Token("ATOM", prefix.span, symbol(PREFIXES[prefix.form]))
        return _link([operator, item], None, prefix.span._replace(end=item.span.end))


def _link(items: list[Token], tail: Form, span: Span) -> Token:
    for item in reversed(items):
        tail = Cons(item.form, tail, None, item.span)
    if items:
        tail.span = span
    return Token("compound", span, tail)


@cache
def _parser() -> Lark:
    grammar = files("sexp_rgp.grammar").joinpath("sexp.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Builder())


@cache
def _token_pattern(plain_lists: bool) -> re.Pattern[str]:
    terminals = [each for each in _parser().terminals if plain_lists or each.name != "PLAIN_LIST"]
    terminals.sort(key=lambda terminal: -terminal.priority)
    named = "|".join(f"(?P<{each.name}>{each.pattern.to_regexp()})" for each in terminals)
    return re.compile(rf"\s*+(?:{named}|(?P<UNFINISHED>.))")


def tokens(source: Source, plain_lists: bool = False) -> Iterator[Token]:
    """The grammar's terminals in order, comments included, each with its text as its form."""
    next_token, text, end = _token_pattern(plain_lists).match, source.text, 0
    while match := next_token(text, end):
        kind: Any = match.lastgroup
        start, end = match.span(kind)
        if kind == "BLOCK_COMMENT":
            end = _block_comment_end(Span(source, start, end))
        yield Token(kind, _new_span((source, start, end)), text[start:end])


def _block_comment_end(opening: Span) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(opening.source.text, opening.start):
        depth += 1 if mark[0] == "#|" else -1
        if depth == 0:
            return mark.end()
    raise IncompleteInput("this comment is never closed; end it with |#", opening)


@contextmanager
def collector_paused(lasting: bool = False) -> Iterator[None]:
    """Build large trees without Python's cycle collector searching them again and again.

    With `lasting`, even a small one is taken to be a part of something large.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if lasting or gc.get_count()[0] > _OBJECTS_BETWEEN_COLLECTIONS // 50:
            # This moves what was built to the oldest generation, without visiting any of it.
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*thresholds)


def read_all(source: Source) -> list[tuple[Form, Span]]:
    """Every form in the source, with its place."""
    if len(source.text) > MAX_PROGRAM_CHARACTERS:
        limit = MAX_PROGRAM_CHARACTERS // 2**20
        raise RgpError(f"{source.name} is over the limit of {limit} MB for a program")
    parser = _parser().parse_interactive("")
    feed: Any = parser.parser_state.feed_token
    nesting = _OpenForms()
    atoms: dict[str, Form] = {}
    with collector_paused():
        for token in tokens(source, plain_lists=True):
            kind = token.type
            if kind == "ATOM":
                token.form = _atom(token.form, token.span, atoms)
            elif kind == "PLAIN_LIST":
                token.form = _plain_list(token.span, atoms)
            elif kind.endswith("COMMENT"):
                continue
            else:
                nesting.follow(token)
            if nesting.after_prefix and kind in ("ATOM", "PLAIN_LIST"):
                nesting.finish_form()
            try:
                feed(token)
            except UnexpectedToken:
                raise _misplaced_dot(token) from None
        nesting.finish_text()
        forms: list[tuple[Form, Span]] = parser.feed_eof()  # type: ignore[no-untyped-call]
    return forms


def read(text: str) -> Form:
    """The one form that the text holds."""
    source = Source("<text>", text)
    forms = read_all(source)
    if len(forms) != 1:
        span = forms[1][1] if forms else Span(source, 0, 0)
        raise RgpError(f"expected one form, but found {len(forms)}", span)
    return forms[0][0]


def _plain_list(span: Span, known: dict[str, Form]) -> Form:
    """A list of only names, numbers and such lists, which the grammar has matched whole."""
    source = span.source
    head = last = Cons(None, None)
    outer: list[tuple[Cons, int]] = []  # each open list's cell in its parent, and its start
    for part in _PART.finditer(source.text, span.start, span.end):
        text = part[0]
        if text == "(":
            last.cdr = last = Cons(None, None)
            outer.append((last, part.start()))
        elif text == ")":
            # Until now the list's elements have followed its cell, and not hung from it.
            last, start = outer.pop()
            last.car, last.cdr = last.cdr, None
            last.car_span = _new_span((source, start, part.end()))
            if last.car is not None:
                last.car.span = last.car_span
        else:
            place = _new_span((source, part.start(), part.end()))
            atom = known.get(text) or _atom(text, place, known)
            last.cdr = last = Cons(atom, None, None, place)
    return head.cdr.car


def _atom(text: str, span: Span, known: dict[str, Form]) -> Form:
    if text in known:
        return known[text]
    try:
        atom = parse_atom(text)
    except StrayCharacter as error:
        start = span.start + error.offset
        raise RgpError(error.message, Span(span.source, start, start + 1)) from None
    except RgpError as error:
        raise RgpError(error.message, span) from None
    if text[0] not in '#"':
        known[text] = atom
    return atom


def _misplaced_dot(token: Token) -> RgpError:
    return RgpError("a dot must stand before the last form of a list, as in (a . b)", token.span)


class _OpenForms:
    """The parentheses and prefixes still open, which give a cause where the parser has none."""

    def __init__(self) -> None:
        self.open: list[Token] = []
        self.after_prefix = False
        self.backquotes = 0

    def follow(self, token: Token) -> None:
        if token.type == "CLOSE":
            self._close(token)
        elif token.type == "UNFINISHED":
            raise _unfinished(token)
        elif token.type != "DOT":
            self._open(token)

    def _open(self, token: Token) -> None:
        if len(self.open) >= MAX_NESTING:
            raise RgpError(f"nesting is over the limit of {MAX_NESTING:,} levels", token.span)
        self.open.append(token)
        self.after_prefix = token.type == "PREFIX"
        if self.after_prefix:
            self.backquotes += BACKQUOTE_CHANGE.get(token.form, 0)
            if self.backquotes < 0:
                raise RgpError("a comma can stand only inside a backquote", token.span)

    def _close(self, token: Token) -> None:
        if not self.open:
            raise RgpError("unbalanced parentheses: this `)` closes nothing", token.span)
        if self.after_prefix:
            raise RgpError(f"a form must follow {self.open[-1].form}", self.open[-1].span)
        self.open.pop()
        self.finish_form()

    def finish_form(self) -> None:
        while self.open and self.open[-1].type == "PREFIX":
            self.backquotes -= BACKQUOTE_CHANGE.get(self.open.pop().form, 0)
        self.after_prefix = False

    def finish_text(self) -> None:
        unclosed = [token for token in self.open if token.type == "OPEN"]
        if unclosed:
            span, missing = unclosed[-1].span, len(unclosed)
            message = f"unbalanced parentheses: this `(` is never closed ({missing} `)` missing)"
            hint = _indentation_hint(span.source, unclosed[0].span.start)
            raise IncompleteInput(message + hint, span)
        if self.open:
            raise IncompleteInput(f"a form must follow {self.open[-1].form}", self.open[-1].span)


def _indentation_hint(source: Source, start: int) -> str:
    """A clause that names the first list still open at a line indented as if it had closed."""
    opened: list[tuple[int, Span]] = []
    end = line_start = 0
    for token in tokens(source):
        line_end = source.text.rfind("\n", end, token.span.start)
        line_start, end = max(line_start, line_end + 1), token.span.end
        if token.span.start < start or token.type.endswith("COMMENT"):
            continue
        column = token.span.start - line_start
        if token.type == "CLOSE":
            opened.pop()
        elif line_end >= 0 and opened and column <= opened[-1][0]:
            place = opened[-1][1]
            return (
                f"; by its indentation, the list at line {place.line}, column {place.column} "
                f"should end before line {token.span.line}"
            )
        elif token.type == "OPEN":
            opened.append((column, token.span))
    return ""


def _unfinished(token: Token) -> IncompleteInput:
    if token.form == "\\":
        return IncompleteInput("a character must follow this backslash", token.span)
    kind = "string" if token.form == '"' else "name"
    return IncompleteInput(f"this {kind} is never closed; end it with {token.form}", token.span)
