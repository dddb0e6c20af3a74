"""The formatter. It changes only white space, so comments and spellings stay as written."""

from itertools import islice

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.layout import Outline, lay_out
from sexp_rgp.syntax.reader import Token, collector_paused, read_all, tokens
from sexp_rgp.syntax.source import Source, Span

_INFIX = frozenset(["+", "-", "*", "/", "**", "^"])
_ADVICE = "a call is written as in (sin x), and `rgp import` converts other tools' trees"


def format_source(source: Source, width: int = 88) -> str:
    """The source, indented. Text that does not read is refused, as the reader refuses it."""
    read_all(source)
    outline, end = Outline(), 0
    with collector_paused():
        for token in tokens(source):
            text = token.form.rstrip() if token.type == "LINE_COMMENT" else token.form
            outline.add(token.type, text, source.text.count("\n", end, token.span.start))
            end = token.span.end
    pieces = []
    for box in outline.forms:
        is_remark = box.is_comment and box.newlines == 0
        gap = " " if is_remark else "\n\n" if box.newlines > 1 else "\n"
        pieces += [gap, lay_out(box, width)]
    return "".join(pieces[1:]) + "\n" if pieces else ""


def read_lisp(source: Source) -> list[tuple[Form, Span]]:
    """A file's forms. One that starts as no program does may be in another notation."""
    first = list(islice((one for one in tokens(source) if not one.type.endswith("COMMENT")), 3))
    if first[2:] and first[0].form == "(":
        is_odd = first[1].form == "(" or first[2].form in _INFIX or _is_call(*first[1:])
    else:
        is_odd = bool(first) and _is_word(first[0])
    if is_odd:
        require_lisp(source)
    return read_all(source)


def require_lisp(source: Source) -> None:
    """Refuse a text that reads as forms only by accident, such as `sin(x)` or `x + 1`.

    Tight Lisp, such as (defun f(x) x), also has a name against a parenthesis. But it has one only
    inside a list, and there neither commas nor operators stand between the items.
    """
    lists: list[list[Token]] = [[]]  # the items so far of the text and of each open list
    is_quoted = False  # whether a backquote has been seen, after which commas are Lisp's
    for token in tokens(source):
        items = lists[-1]
        is_quoted = is_quoted or token.form == "`"
        if token.type == "CLOSE" and len(lists) > 1:
            _refuse_calls_among_operators(lists.pop(), is_quoted)
        elif not token.type.endswith("COMMENT"):
            if len(lists) == 1 and items:
                _refuse_at_top_level(items[-1], token)
            items.append(token)
            if token.type == "OPEN":
                lists.append([])


def _refuse_at_top_level(before: Token, token: Token) -> None:
    if _is_call(before, token):
        raise _call_syntax(before)
    gap = token.span.source.text[before.span.end : token.span.start]
    if _is_word(before) and _is_word(token) and "\n" not in gap:
        raise RgpError(f"this is not Lisp: these words are in no list; {_ADVICE}", before.span)


def _refuse_calls_among_operators(items: list[Token], is_quoted: bool) -> None:
    marks = _INFIX if is_quoted else _INFIX | {","}
    for index in range(len(items) - 1):
        before = items[index - 1 : index] if index > 1 else []  # the first item is the operator
        if _is_call(*items[index : index + 2]) and any(
            each.form in marks for each in before + items[index + 2 : index + 3]
        ):
            raise _call_syntax(items[index])


def _is_word(token: Token) -> bool:
    return token.type == "ATOM" and token.form[0] not in '"#'


def _is_call(name: Token, following: Token) -> bool:
    return _is_word(name) and following.form == "(" and name.span.end == following.span.start


def _call_syntax(name: Token) -> RgpError:
    return RgpError(f"`{name.form}(...)` is call syntax, not Lisp; {_ADVICE}", name.span)
