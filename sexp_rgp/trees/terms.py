"""Terms: forms made immutable and shared, so that two equal trees are one object."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from sexp_rgp.syntax.forms import Character, Cons, Form, Symbol, from_items, is_interned, symbol
from sexp_rgp.syntax.printer import brief

Returned = TypeVar("Returned")
# A recursive function, written to `yield` its recursive calls. `finish` runs it.
Recursion: TypeAlias = Generator[Any, Any, Returned]

NUMBERS = (int, float, Fraction)


class Term:
    """An atom or a list. Equal terms are identical, so compare them with `is`.

    A list has `items`; if it starts with a name, that is its `head`, and `args` is the rest.
    An atom has a `value`. Vectors and dotted lists count as atoms: no tool looks inside them.
    """

    __slots__ = ("__weakref__", "args", "head", "is_number", "items", "name", "size", "value")

    def __init__(self, value: Form, items: tuple[Term, ...], size: int) -> None:
        self.value = value
        self.items = items
        self.args = items[1:]
        self.size = size
        self.name = value.name if type(value) is Symbol and is_interned(value) else None
        self.head: str | None = items[0].name if items else None
        self.is_number = type(value) in NUMBERS

    def __repr__(self) -> str:
        return brief(to_form(self), 200)


_terms: WeakValueDictionary[object, Term] = WeakValueDictionary()


def atom(value: Form) -> Term:
    """The term for this atom. 1, 1.0, 0.0 and -0.0 are four terms."""
    key, size = _identify(value)
    term = _terms.get(key)
    if term is None:
        term = _terms[key] = Term(value, (), size)
    return term


def _identify(value: Form) -> tuple[object, int]:
    """A key that only equal atoms share, and the atom's size."""
    kind = type(value)
    if kind is float:
        return (kind, value.hex()), 1
    if value is None or kind in (Symbol, int, Fraction, str, Character):
        return (kind, value), 1
    if kind is list:
        return (kind, *map(from_form, value)), 1
    if kind is Cons:
        items = tuple(map(from_form, value))
        return (kind, from_form(_tail(value)), *items), sum(item.size for item in items)
    return (kind, id(value)), 1


def _tail(cell: Form) -> Form:
    while type(cell) is Cons:
        cell = cell.cdr
    return cell


def listed(items: Iterable[Term]) -> Term:
    """The list of these terms; nil if there are none."""
    key = tuple(items)
    if not key:
        return NIL
    term = _terms.get(key)
    if term is None:
        term = _terms[key] = Term(None, key, sum([item.size for item in key]))
    return term


def name(text: str) -> Term:
    return atom(symbol(text))


def apply(operator: str, *arguments: Term) -> Term:
    """The term `(operator argument ...)`."""
    return listed((_operator(operator), *arguments))


_operator = lru_cache(256)(name)  # else the term would be made and dropped again and again


NIL = atom(None)
TRUE = name("t")


def from_form(form: Form) -> Term:
    def is_list(form: Form) -> bool:
        return type(form) is Cons and _tail(form) is None

    if not is_list(form):
        return atom(form)
    symbols: dict[Symbol, Term] = {}
    waiting: list[tuple[Iterator[Form], list[Term]]] = [(iter(form), [])]
    while True:
        rest, done = waiting[-1]
        for item in rest:
            if type(item) is Symbol:
                done.append(symbols.get(item) or symbols.setdefault(item, atom(item)))
            elif is_list(item):
                waiting.append((iter(item), []))
                break
            else:
                done.append(atom(item))
        else:
            waiting.pop()
            if not waiting:
                return listed(done)
            waiting[-1][1].append(listed(done))


def to_form(term: Term) -> Form:
    """A form with no shared lists, so that each choice in it is a choice of its own."""
    if not term.items:
        return term.value
    root = from_items(term.items)
    waiting = [root]
    while waiting:
        cell = waiting.pop()
        while cell is not None:
            if cell.car.items:
                cell.car = from_items(cell.car.items)
                waiting.append(cell.car)
            else:
                cell.car = cell.car.value
            cell = cell.cdr
    return root


def subterms(*roots: Term, skip: Callable[[Term], bool] | None = None) -> list[Term]:
    """Each distinct term within the roots, parts before wholes, leaving out any to `skip`."""
    found: dict[Term, None] = {}
    waiting = [(NIL, iter(roots))]
    while waiting:
        for item in waiting[-1][1]:
            if item in found or (skip and skip(item)):
                continue
            if item.items:
                waiting.append((item, iter(item.items)))
                break
            found[item] = None
        else:
            whole = waiting.pop()[0]
            if waiting:
                found[whole] = None
    return list(found)


def finish(recursion: Recursion[Returned]) -> Returned:
    """The result of a recursion, however deep: its frames wait on a list, not on the stack."""
    waiting: list[Recursion[Any]] = []
    result: Any = None
    while True:
        try:
            deeper = recursion.send(result)
        except StopIteration as stop:
            result = stop.value
            if not waiting:
                return result  # type: ignore[no-any-return]
            recursion = waiting.pop()
        else:
            waiting.append(recursion)
            recursion, result = deeper, None
