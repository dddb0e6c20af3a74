"""Calling a function across sequences."""

from collections.abc import Callable, Iterator

from sexp_rgp.lisp.library.arguments import Options, bounds
from sexp_rgp.lisp.library.lists import nconc
from sexp_rgp.lisp.library.registry import Code, builtin, define
from sexp_rgp.lisp.library.sequences import elements, keys_of, of_type
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import Function
from sexp_rgp.syntax.forms import Cons, Form, T


def _rows(lisp: Runtime, sequences: list[Form]) -> Iterator[tuple[Form, ...]]:
    """The first elements, then the second, and so on until the shortest sequence ends."""
    columns = [
        (cell.car for cell in lisp.cells(each)) if type(each) is Cons else elements(lisp, each)
        for each in sequences
    ]
    return zip(*columns, strict=False)


def _mapper(over_tails: bool, finish: Callable[[Runtime, list[Form]], Form] | None) -> Code:
    def run(lisp: Runtime, function: Function, first: Form, others: list[Form]) -> Form:
        results = []
        for cells in zip(*map(lisp.cells, [first, *others]), strict=False):
            arguments = list(cells) if over_tails else [cell.car for cell in cells]
            results.append(lisp.invoke(function, arguments))
        return finish(lisp, results) if finish else first

    return run


_LISTS = "function list &rest lists"
define("mapcar", _LISTS, "The list of results on each element.", _mapper(False, Runtime.make_list))
define("mapc", _LISTS, "Call on each element; the first list.", _mapper(False, None))
define("mapcan", _LISTS, "The results on each element, joined by nconc.", _mapper(False, nconc))
define("maplist", _LISTS, "The list of results on each tail.", _mapper(True, Runtime.make_list))
define("mapl", _LISTS, "Call on each tail; the first list.", _mapper(True, None))
define("mapcon", _LISTS, "The results on each tail, joined by nconc.", _mapper(True, nconc))


@builtin("map", "type function sequence &rest sequences", "The results on each element, as a TYPE.")
def _map(
    lisp: Runtime, specifier: Form, function: Function, first: Form, others: list[Form]
) -> Form:
    results = []
    for row in _rows(lisp, [first, *others]):
        lisp.spend(2)
        results.append(lisp.invoke(function, list(row)))
    return None if specifier is None else of_type(lisp, specifier, results)


@builtin("some", "predicate sequence &rest sequences", "The first result that is not nil.")
def _some(lisp: Runtime, predicate: Function, first: Form, others: list[Form]) -> Form:
    for row in _rows(lisp, [first, *others]):
        lisp.spend(2)
        if (result := lisp.invoke(predicate, list(row))) is not None:
            return result
    return None


@builtin("every", "predicate sequence &rest sequences", "Whether no result is nil.")
def _every(lisp: Runtime, predicate: Function, first: Form, others: list[Form]) -> Form:
    for row in _rows(lisp, [first, *others]):
        lisp.spend(2)
        if lisp.invoke(predicate, list(row)) is None:
            return None
    return T


@builtin(
    "reduce",
    "function sequence &key initial-value key from-end start end",
    "Combine the elements, two at a time.",
)
def _reduce(lisp: Runtime, function: Function, sequence: Form, options: Options) -> Form:
    items = elements(lisp, sequence)
    step = 1 if options.get("from-end") is None else -1
    chosen = keys_of(lisp, [items[index] for index in bounds(options, len(items))[::step]], options)
    if "initial-value" in options:
        chosen.insert(0, options["initial-value"])
    if not chosen:
        return lisp.invoke(function, [])
    total = chosen[0]
    for item in chosen[1:]:
        lisp.spend(2)
        total = lisp.invoke(function, [total, item][::step])
    return total
