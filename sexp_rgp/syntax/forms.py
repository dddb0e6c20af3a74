"""Forms: the symbols and conses that programs, genomes and Lisp data are all made of.

`None` is nil, the empty list. Numbers and strings are Python's own.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from sexp_rgp.syntax.source import Span

# A Symbol, Cons, int, Fraction, float, str, Character, list (a vector) or None; at run time, also
# a function, a hash table or a host object.
Form: TypeAlias = Any


class Symbol:
    """A name, compared by identity. `symbol` interns one; `Symbol(name)` is a fresh gensym."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


_symbols: dict[str, Symbol] = {}


def symbol(name: str) -> Symbol:
    """The one symbol with this name. Names read from text are in lower case."""
    return _symbols.get(name) or _symbols.setdefault(name, Symbol(name))


def is_interned(name: Symbol) -> bool:
    return _symbols.get(name.name) is name


T = symbol("t")

# The marks that abbreviate a list of two: 'x is (quote x).
PREFIXES = {
    "'": "quote",
    "#'": "function",
    "`": "quasiquote",
    ",": "unquote",
    ",@": "unquote-splicing",
}
# How a mark changes the count of backquotes that a form is inside.
BACKQUOTE_CHANGE = {"`": 1, ",": -1, ",@": -1}


class Character(NamedTuple):
    """One character, which Lisp keeps apart from a string of length one."""

    text: str


class Cons:
    """A pair, compared by identity.

    The reader gives a list's first cell the `span` of the whole list, and every cell the
    `car_span` of its element, since an interned symbol cannot carry its own position.
    """

    __slots__ = ("car", "car_span", "cdr", "span")

    def __init__(
        self, car: Form, cdr: Form, span: Span | None = None, car_span: Span | None = None
    ) -> None:
        self.car = car
        self.cdr = cdr
        self.span = span
        self.car_span = car_span

    def __iter__(self) -> Iterator[Form]:
        """The elements, without a dotted tail."""
        cell = self
        while type(cell) is Cons:
            yield cell.car
            cell = cell.cdr


def from_items(items: Iterable[Form], tail: Form = None) -> Form:
    """The Lisp list of these items."""
    for item in reversed(list(items)):
        tail = Cons(item, tail)
    return tail


def call(operator: str, *arguments: Form) -> Cons:
    """The form `(operator argument ...)`."""
    return Cons(symbol(operator), from_items(arguments))


def operator_of(form: Form) -> str | None:
    """The name at the head of a list, if there is one."""
    return form.car.name if type(form) is Cons and type(form.car) is Symbol else None


def names_in(form: Form) -> list[Symbol]:
    """Each symbol in the form, once."""
    found: dict[Symbol, None] = {}
    waiting, seen = [form], set()
    while waiting:
        part = waiting.pop()
        if type(part) is Symbol:
            found[part] = None
        elif type(part) is list and id(part) not in seen:
            seen.add(id(part))
            waiting += part
        elif type(part) is Cons and id(part) not in seen:
            seen.add(id(part))
            waiting += (part.cdr, part.car)
    return list(found)


def lists_in(form: Form) -> Iterator[Cons]:
    """The form and each list within it, in order. Safe on a circular one."""
    waiting, seen = [form], set()
    while waiting:
        cell = waiting.pop()
        if type(cell) is Cons and cell not in seen:
            yield cell
            parts = []
            while type(cell) is Cons and cell not in seen:
                seen.add(cell)
                parts.append(cell.car)
                cell = cell.cdr
            waiting += reversed(parts)


def defined_name(form: Form) -> Symbol | None:
    is_definition = (operator_of(form) or "").startswith("def") and form.cdr is not None
    return form.cdr.car if is_definition and type(form.cdr.car) is Symbol else None


def size(form: Form) -> int:
    """The count of operators and atoms."""
    count, waiting = 0, [form]
    while waiting:
        form = waiting.pop()
        if type(form) is Cons:
            waiting.extend(form)
        else:
            count += 1
    return count


def depth(form: Form) -> int:
    """The count of edges on the longest path from an operator down through its arguments."""
    levels, level = 0, [form]
    while level := [part for node in level if type(node) is Cons for part in list(node)[1:]]:
        levels += 1
    return levels
