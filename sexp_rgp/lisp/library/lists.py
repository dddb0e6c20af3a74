"""Building lists, taking them apart and changing them."""

from itertools import islice, product

from sexp_rgp.lisp.errors import LispError, WrongType
from sexp_rgp.lisp.library.arguments import Options
from sexp_rgp.lisp.library.equality import eql
from sexp_rgp.lisp.library.registry import Code, builtin, define
from sexp_rgp.lisp.runtime import CONS_WORK, Runtime
from sexp_rgp.lisp.values import truth
from sexp_rgp.syntax.forms import Cons, Form


def _follow(value: Form, path: str) -> Form:
    """The part that a name such as cadr gives, where `path` is its letters, "ad"."""
    for letter in reversed(path):
        if type(value) is Cons:
            value = value.car if letter == "a" else value.cdr
        elif value is not None:
            raise WrongType(value, "a list")
    return value


def _set_part(cell: Form, letter: str, value: Form) -> Form:
    if type(cell) is not Cons:
        raise WrongType(cell, "a cons to change")
    if letter == "a":
        cell.car, cell.car_span = value, None
    else:
        cell.cdr = value
    return value


def _define_accessor(name: str, path: str, help: str) -> None:
    def store(lisp: Runtime, value: Form, whole: Form) -> Form:
        return _set_part(_follow(whole, path[1:]), path[0], value)

    define(name, "list", help, lambda lisp, whole: _follow(whole, path))
    define(f"(setf {name})", "value list", help, store)


_define_accessor("car", "a", "The first element of a list, or the first half of a pair.")
_define_accessor("cdr", "d", "A list after its first element, or the second half of a pair.")
_define_accessor("rest", "d", "The list after its first element.")
for _path in ("".join(path) for length in (2, 3, 4) for path in product("ad", repeat=length)):
    _define_accessor(f"c{_path}r", _path, f"The {' of the '.join(f'c{step}r' for step in _path)}.")
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
for _index, _name in enumerate(_ORDINALS.split()):
    _define_accessor(_name, "a" + "d" * _index, f"The {_name} element, or nil.")

define("cons", "car cdr", "A new pair.", lambda lisp, car, cdr: Cons(car, cdr))
define("list", "&rest values", "A new list of the values.", Runtime.make_list)
define("endp", "list", "Whether the list is empty.", lambda lisp, whole: truth(whole is None))
define("list-length", "list", "The list's length.", lambda lisp, whole: len(lisp.items(whole)))
define("%next", "list", "The next element of a loop.", lambda lisp, whole: _follow(whole, "a"))


def _replacer(letter: str) -> Code:
    def replace(lisp: Runtime, cell: Cons, value: Form) -> Form:
        _set_part(cell, letter, value)
        return cell

    return replace


define("rplaca", "cons value", "Set the car, and return the cons.", _replacer("a"))
define("rplacd", "cons value", "Set the cdr, and return the cons.", _replacer("d"))


@builtin("list*", "value &rest values", "A list of the values, with the last as its tail.")
def _list_star(lisp: Runtime, value: Form, values: list[Form]) -> Form:
    *leading, tail = value, *values
    return lisp.make_list(leading, tail)


@builtin("make-list", "size &key initial-element", "A list of this length.")
def _make_list(lisp: Runtime, size: int, options: Options) -> Form:
    lisp.reserve(size)
    return lisp.make_list([options.get("initial-element")] * size)


@builtin("nthcdr", "index list", "The list after this many elements.")
def _nthcdr(lisp: Runtime, index: int, whole: Form) -> Form:
    rest = whole
    for cell in islice(lisp.cells(whole), index):
        rest = cell.cdr
    return rest


@builtin("nth", "index list", "The element at the index, counting from 0; or nil.")
def _nth(lisp: Runtime, index: int, whole: Form) -> Form:
    return _follow(_nthcdr(lisp, index, whole), "a")


@builtin("(setf nth)", "value index list", "Set an element.")
def _set_nth(lisp: Runtime, value: Form, index: int, whole: Form) -> Form:
    return _set_part(_nthcdr(lisp, index, whole), "a", value)


@builtin("last", "list &optional (size 1)", "The last cons of the list, or its last SIZE conses.")
def _last(lisp: Runtime, whole: Form, size: int) -> Form:
    return _tail(list(lisp.cells(whole, dotted=True)), size)


def _tail(cells: list[Cons], size: int) -> Form:
    if not cells:
        return None
    return cells[-size:][0] if size else cells[-1].cdr


@builtin("butlast", "list &optional (size 1)", "A copy without the last SIZE elements.")
def _butlast(lisp: Runtime, whole: Form, size: int) -> Form:
    cells = list(lisp.cells(whole, dotted=True))
    return _copy(lisp, cells[: max(0, len(cells) - size)], None)


def _copy(lisp: Runtime, cells: list[Cons], tail: Form) -> Form:
    """New conses for these, in front of the tail. Code that a macro splices keeps its places."""
    lisp.spend(CONS_WORK * len(cells))
    for cell in reversed(cells):
        tail = Cons(cell.car, tail, None, cell.car_span)
    return tail


@builtin("copy-list", "list", "A new list of the same elements.")
def _copy_list(lisp: Runtime, whole: Form) -> Form:
    cells = list(lisp.cells(whole, dotted=True))
    return _copy(lisp, cells, _tail(cells, 0))


@builtin("append", "&rest parts", "The lists joined; all but the last are copied.")
def _append(lisp: Runtime, parts: list[Form]) -> Form:
    cells: list[Cons] = []
    for part in parts[:-1]:
        cells += lisp.cells(part)
        lisp.reserve(len(cells), 0)
    return _copy(lisp, cells, parts[-1] if parts else None)


@builtin("nconc", "&rest parts", "The lists joined, by changing the end of each.")
def nconc(lisp: Runtime, parts: list[Form]) -> Form:
    joined = parts[-1] if parts else None
    for part in reversed(parts[:-1]):
        if type(part) is Cons:
            _last(lisp, part, 1).cdr, joined = joined, part
        elif part is not None:
            raise WrongType(part, "a list")
    return joined


def _property_cell(lisp: Runtime, plist: Form, indicator: Form) -> Form:
    """The cons that holds the indicator's value."""
    for cell in islice(lisp.cells(plist), 0, None, 2):
        if type(cell.cdr) is not Cons:
            raise LispError("a property list must have a value after each indicator")
        if eql(lisp, cell.car, indicator):
            return cell.cdr
    return None


@builtin("getf", "plist indicator &optional default", "The value that follows the indicator.")
def getf(lisp: Runtime, plist: Form, indicator: Form, default: Form) -> Form:
    cell = _property_cell(lisp, plist, indicator)
    return cell.car if cell else default


@builtin("%putf", "plist indicator value", "The property list, with this property set.")
def putf(lisp: Runtime, plist: Form, indicator: Form, value: Form) -> Form:
    if cell := _property_cell(lisp, plist, indicator):
        _set_part(cell, "a", value)
        return plist
    return lisp.make_list([indicator, value], plist)
