"""What lists, strings and vectors have in common: length, parts, order, joining and mapping."""

from collections.abc import Callable, Iterator

from sexp_rgp.lisp.errors import LispError, WrongType
from sexp_rgp.lisp.library.arguments import Options, as_index, bounds
from sexp_rgp.lisp.library.lists import nconc
from sexp_rgp.lisp.library.registry import Code, builtin, define
from sexp_rgp.lisp.runtime import CONS_WORK, Runtime
from sexp_rgp.lisp.values import Function
from sexp_rgp.syntax.atoms import distinct
from sexp_rgp.syntax.forms import Character, Cons, Form, T, operator_of
from sexp_rgp.syntax.printer import brief


def elements(lisp: Runtime, sequence: Form) -> list[Form]:
    """A new Python list of the elements."""
    if type(sequence) is str:
        lisp.reserve(len(sequence), CONS_WORK)
        return [Character(each) for each in sequence]
    if type(sequence) is list:
        lisp.spend(len(sequence))
        return sequence[:]
    return lisp.items(sequence)


def like(lisp: Runtime, model: Form, items: list[Form]) -> Form:
    """A sequence of the items, of the same type as the model."""
    if type(model) is not str and type(model) is not list:
        return lisp.make_list(items)
    lisp.reserve(len(items))
    if type(model) is list:
        return items
    for item in items:
        if type(item) is not Character:
            raise WrongType(item, "a character for a string")
    return "".join([item.text for item in items])


def of_type(lisp: Runtime, specifier: Form, items: list[Form]) -> Form:
    """A sequence of the items, of the type named."""
    models: dict[str, Form] = {"list": None, "string": "", "vector": []}
    name = (operator_of(specifier) or brief(specifier)).removeprefix("simple-")
    if name not in models:
        raise WrongType(specifier, "the type list, string or vector")
    return like(lisp, models[name], items)


def keys_of(lisp: Runtime, items: list[Form], options: Options) -> list[Form]:
    key = options.get("key")
    return [lisp.invoke(key, [item]) for item in items] if key else items


def _overwrite(lisp: Runtime, sequence: Form, items: list[Form]) -> Form:
    """The sequence changed to hold the items; or, since a string cannot change, a new one."""
    if type(sequence) is str:
        return like(lisp, sequence, items)
    if type(sequence) is list:
        sequence[:] = items
        return sequence
    for cell, item in zip(lisp.cells(sequence), items, strict=False):
        cell.car, cell.car_span = item, None
    return sequence


def _changeable(sequence: Form) -> Form:
    if type(sequence) is str:
        raise LispError("a string cannot be changed; make another with substitute or concatenate")
    return sequence


@builtin("length", "sequence", "The count of elements.")
def _length(lisp: Runtime, sequence: Form) -> int:
    return len(lisp.items(sequence) if type(sequence) is Cons else sequence or "")


def _check_index(lisp: Runtime, sequence: Form, index: int) -> None:
    if index >= (length := _length(lisp, sequence)):
        message = f"index {index} is out of range for a sequence of length {length}"
        raise LispError(message, kind="type-error")


@builtin("elt", "sequence index", "The element at the index, counting from 0.")
@builtin("aref, svref, char, schar", "vector index", "The element at the index, counting from 0.")
def _element(lisp: Runtime, sequence: Form, index: int) -> Form:
    _check_index(lisp, sequence, index)
    item = (lisp.items(sequence) if type(sequence) is Cons else sequence)[index]
    return Character(item) if type(sequence) is str else item


@builtin("(setf elt)", "value sequence index", "Set an element.")
@builtin("(setf aref), (setf svref), (setf char)", "value vector index", "Set an element.")
def _set_element(lisp: Runtime, value: Form, sequence: Form, index: int) -> Form:
    _check_index(lisp, _changeable(sequence), index)
    if type(sequence) is list:
        sequence[index] = value
    else:
        list(lisp.cells(sequence))[index].car = value
    return value


@builtin("subseq", "sequence start &optional end", "A copy of the elements from START to END.")
def _subseq(lisp: Runtime, sequence: Form, start: int, end: int | None) -> Form:
    items = sequence if type(sequence) in (str, list) else lisp.items(sequence)
    chosen = bounds({"start": start, "end": end}, len(items))
    lisp.spend(len(chosen))
    part = items[chosen.start : chosen.stop]
    return distinct(part) if type(part) is str else like(lisp, sequence, part)


define("copy-seq", "sequence", "A copy of the sequence.", lambda lisp, s: _subseq(lisp, s, 0, None))


@builtin("reverse, nreverse", "sequence", "A copy in the opposite order.")
def _reverse(lisp: Runtime, sequence: Form) -> Form:
    return like(lisp, sequence, elements(lisp, sequence)[::-1])


@builtin(
    "concatenate", "type &rest sequences", "The sequences joined, as a list, string or vector."
)
def _concatenate(lisp: Runtime, specifier: Form, sequences: list[Form]) -> Form:
    if brief(specifier) == "string" and all(type(each) is str for each in sequences):
        lisp.reserve(sum(map(len, sequences)), 1 / 2)
        return "".join(sequences)
    items: list[Form] = []
    for sequence in sequences:
        items += elements(lisp, sequence)
        lisp.reserve(len(items), 0)
    return of_type(lisp, specifier, items)


@builtin("sort, stable-sort", "sequence predicate &key key", "Sort in place; use the result.")
def _sort(lisp: Runtime, sequence: Form, predicate: Function, options: Options) -> Form:
    items = elements(lisp, sequence)
    keyed = list(zip(keys_of(lisp, items, options), items, strict=True))
    return _overwrite(lisp, sequence, [item for _, item in _merge_sort(lisp, keyed, predicate)])


def _merge_sort(lisp: Runtime, keyed: list[Form], before: Function) -> list[Form]:
    """Python's own sort would call the predicate from C, where deep recursion is not safe."""
    if len(keyed) < 2:
        return keyed
    lisp.spend(3 * len(keyed))
    left = _merge_sort(lisp, keyed[: len(keyed) // 2], before)[::-1]
    right = _merge_sort(lisp, keyed[len(keyed) // 2 :], before)[::-1]
    merged = []
    while left and right:
        lisp.spend(1)
        takes_right = lisp.invoke(before, [right[-1][0], left[-1][0]]) is not None
        merged.append((right if takes_right else left).pop())
    return merged + left[::-1] + right[::-1]


@builtin("fill", "sequence item &key start end", "Set the elements to the item.")
def _fill(lisp: Runtime, sequence: Form, item: Form, options: Options) -> Form:
    items = elements(lisp, _changeable(sequence))
    for index in bounds(options, len(items)):
        items[index] = item
    return _overwrite(lisp, sequence, items)


@builtin(
    "replace", "sequence1 sequence2 &key start1 end1 start2 end2", "Copy the second into the first."
)
def _replace(lisp: Runtime, target: Form, source: Form, options: Options) -> Form:
    items, new = elements(lisp, _changeable(target)), elements(lisp, source)
    pairs = zip(bounds(options, len(items), "1"), bounds(options, len(new), "2"), strict=False)
    for to, origin in pairs:
        items[to] = new[origin]
    return _overwrite(lisp, target, items)


@builtin("(setf subseq)", "sequence1 sequence2 start &optional end", "Set a part.")
def _set_subseq(lisp: Runtime, new: Form, target: Form, start: int, end: int | None) -> Form:
    _replace(lisp, target, new, {"start1": start, "end1": end})
    return new


define("vector", "&rest values", "A new vector of the values.", lambda lisp, v: like(lisp, [], v))


@builtin("make-array", "length &key initial-element initial-contents element-type", "A new vector.")
def _make_array(lisp: Runtime, length: Form, options: Options) -> Form:
    if type(length) is Cons and length.cdr is not None:
        raise LispError("arrays of more than one dimension are not supported")
    size = as_index(lisp, length.car if type(length) is Cons else length)
    lisp.reserve(size)
    if "initial-contents" not in options:
        return [options.get("initial-element", 0)] * size
    if len(items := elements(lisp, options["initial-contents"])) != size:
        raise WrongType(options["initial-contents"], f"{size} initial elements")
    return items


def _rows(lisp: Runtime, sequences: list[Form]) -> Iterator[list[Form]]:
    """The first elements, then the second, and so on until the shortest sequence ends."""
    columns = [
        (cell.car for cell in lisp.cells(each)) if type(each) is Cons else elements(lisp, each)
        for each in sequences
    ]
    for row in zip(*columns, strict=False):
        lisp.spend(2)
        yield list(row)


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
    results = [lisp.invoke(function, row) for row in _rows(lisp, [first, *others])]
    return None if specifier is None else of_type(lisp, specifier, results)


@builtin("some", "predicate sequence &rest sequences", "The first result that is not nil.")
def _some(lisp: Runtime, predicate: Function, first: Form, others: list[Form]) -> Form:
    for row in _rows(lisp, [first, *others]):
        if (result := lisp.invoke(predicate, row)) is not None:
            return result
    return None


@builtin("every", "predicate sequence &rest sequences", "Whether no result is nil.")
def _every(lisp: Runtime, predicate: Function, first: Form, others: list[Form]) -> Form:
    for row in _rows(lisp, [first, *others]):
        if lisp.invoke(predicate, row) is None:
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
