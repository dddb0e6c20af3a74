"""The printer: forms become text that reads back as the same forms."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial

from sexp_rgp.syntax.atoms import spell_atom
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import BACKQUOTE_CHANGE, PREFIXES, Cons, Form, Symbol, symbol
from sexp_rgp.syntax.layout import Outline, lay_out

MAX_PRINTED_PARTS = 2_000_000
MAX_PRINTED_CHARACTERS = 16 * 2**20

_MARKS = {symbol(name): mark for mark, name in PREFIXES.items()}
_DEFINING = (("(", "defun"), ("(", "defmacro"))
_DOT = object()


def write(form: Form, escape: bool = True) -> str:
    """The form on one line, as `prin1` shows it or, without `escape`, as `princ` does."""
    spell = spell_atom if escape else partial(spell_atom, escape=False)
    return _join(_bounded(_tokens(form, spell)))


def pretty(form: Form, width: int = 88) -> str:
    """The form indented as Lisp code, in lines of at most `width` where its depth allows."""
    outline, before = Outline(), ("", "", "")
    for kind, text in _bounded(_tokens(form, spell_atom)):
        is_parameters = text == "nil" and (before[:2] in _DEFINING or before[1:] == ("(", "lambda"))
        outline.add(kind, "()" if is_parameters else text)
        before = (before[1], before[2], text)
    return lay_out(outline.forms[0], width)


def brief(form: Form, width: int = 60) -> str:
    """The start of the form, for a message. Quick and safe on any value, circular ones too."""
    shown, length = [], 0
    for kind, text in _tokens(form, partial(_spell_start, width=width)):
        shown.append((kind, text))
        length += len(text)
        if length > width:
            break
    line = _join(iter(shown)).replace("\n", " ")
    return line if len(line) <= width else line[: width - 3].rstrip() + "..."


def _spell_start(atom: Form, width: int) -> str:
    """Enough of an atom to fill the width, in a time that does not depend on its size."""
    if type(atom) is Symbol and len(atom.name) > width:
        return atom.name[: width + 1]
    if type(atom) in (int, Fraction) and max(map(int.bit_length, atom.as_integer_ratio())) > 2000:
        return "#<a very long number>"
    return spell_atom(atom[:width] if type(atom) is str else atom)


def _join(tokens: Iterator[tuple[str, str]]) -> str:
    pieces, spaced = [], False
    for kind, text in tokens:
        pieces.append(" " + text if spaced and kind != "CLOSE" else text)
        spaced = kind != "OPEN" and kind != "PREFIX"
    return "".join(pieces)


def _bounded(tokens: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    length = 0
    for count, token in enumerate(tokens):
        # Spelling a long number takes time that grows as the square of its length.
        size = len(token[1])
        length += size * (1 + size // 2000) if token[1][-1:].isdigit() else size
        if count > MAX_PRINTED_PARTS or length > MAX_PRINTED_CHARACTERS:
            raise RgpError("this value is too large to print; is it circular?")
        yield token


def _mark(form: Cons, backquotes: int) -> str | None:
    """The prefix that abbreviates this list, if it has one that would read back."""
    rest = form.cdr
    if type(form.car) is not Symbol or type(rest) is not Cons or rest.cdr is not None:
        return None
    mark = _MARKS.get(form.car)
    if mark == "," and type(rest.car) is Symbol and rest.car.name.startswith("@"):
        return None
    return None if mark in (",", ",@") and backquotes == 0 else mark


def _tokens(form: Form, spell: Callable[[Form], str]) -> Iterator[tuple[str, str]]:
    """The grammar's terminals that spell the form, found without recursion."""
    waiting: list[tuple[Iterator[Form], int]] = []
    items: Iterator[Form] = iter([form])
    backquotes = 0
    while True:
        for item in items:
            level = backquotes
            while type(item) is Cons and (mark := _mark(item, level)):
                yield "PREFIX", mark
                item, level = item.cdr.car, level + BACKQUOTE_CHANGE.get(mark, 0)
            if type(item) is Cons or type(item) is list:
                yield "OPEN", "(" if type(item) is Cons else "#("
                waiting.append((items, backquotes))
                items = _elements(item, level) if type(item) is Cons else iter(item)
                backquotes = level
                break
            yield ("DOT", ".") if item is _DOT else ("ATOM", spell(item))
        else:
            if not waiting:
                return
            yield "CLOSE", ")"
            items, backquotes = waiting.pop()


def _elements(cell: Form, backquotes: int) -> Iterator[Form]:
    while type(cell) is Cons:
        yield cell.car
        cell = cell.cdr
        if backquotes and type(cell) is Cons and _mark(cell, backquotes) == ",":
            break
    if cell is not None:
        yield _DOT
        yield cell
