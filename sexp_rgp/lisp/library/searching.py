"""Finding, counting, removing and replacing elements, and lists as sets and tables.

Most of these come in threes: by item, by predicate (-if) and by its opposite (-if-not).
"""

from collections.abc import Callable
from typing import TypeAlias

from sexp_rgp.lisp.errors import WrongType
from sexp_rgp.lisp.library.arguments import Options, bounds
from sexp_rgp.lisp.library.equality import HASH_TESTS, eql, hash_key
from sexp_rgp.lisp.library.registry import Code, builtin, define
from sexp_rgp.lisp.library.sequences import elements, keys_of, like
from sexp_rgp.lisp.runtime import CONS_WORK, Runtime
from sexp_rgp.lisp.values import Function, truth
from sexp_rgp.syntax.forms import Cons, Form

Matcher: TypeAlias = Callable[[Form], bool]

_TESTS = "key test test-not"
_RANGE = "start end from-end"
_TWO_LISTS = f"list1 list2 &key {_TESTS}"
_TWO_SEQUENCES = f"sequence1 sequence2 &key {_TESTS} start1 end1 start2 end2 from-end"


def _sameness(lisp: Runtime, options: Options) -> Callable[[Form, Form], bool]:
    test = options.get("test") or options.get("test-not")
    wanted = "test" in options

    def same(a: Form, b: Form) -> bool:
        lisp.spend(4)
        return eql(lisp, a, b) if test is None else (lisp.invoke(test, [a, b]) is None) != wanted

    return same


def _key(lisp: Runtime, options: Options) -> Callable[[Form], Form]:
    key = options.get("key")
    return (lambda item: lisp.invoke(key, [item])) if key else (lambda item: item)


def _matcher(lisp: Runtime, suffix: str, sought: Form, options: Options) -> Matcher:
    key = _key(lisp, options)
    if not suffix:
        same = _sameness(lisp, options)
        return lambda item: same(sought, key(item))

    def holds(item: Form) -> bool:
        lisp.spend(4)
        return (lisp.invoke(sought, [key(item)]) is None) != (suffix == "-if")

    return holds


def _family(
    names: str, subject: str, keywords: str, help: str, takes_new: bool = False
) -> Callable[[Code], Code]:
    """Declare all three. The function gets a matcher, the subject, and options (with "new")."""

    def variant(search: Code, suffix: str) -> Code:
        def run(lisp: Runtime, sought: Form, within: Form, options: Options) -> Form:
            return search(lisp, _matcher(lisp, suffix, sought, options), within, options)

        def run_with_new(
            lisp: Runtime, new: Form, sought: Form, within: Form, options: Options
        ) -> Form:
            return run(lisp, sought, within, {**options, "new": new})

        return run_with_new if takes_new else run

    def register(search: Code) -> Code:
        for suffix, sought, tests, match in [
            ("", "item", _TESTS, "is the item"),
            ("-if", "predicate", "key", "passes the predicate"),
            ("-if-not", "predicate", "key", "fails the predicate"),
        ]:
            parameters = f"{'new ' if takes_new else ''}{sought} {subject} &key {tests} {keywords}"
            for name in names.split(", "):
                define(name + suffix, parameters, help.format(match), variant(search, suffix))
        return search

    return register


def _positions(
    items: list[Form], matches: Matcher, options: Options, most: int | None
) -> list[int]:
    indices = bounds(options, len(items))
    found: list[int] = []
    for index in indices if options.get("from-end") is None else reversed(indices):
        if most is not None and len(found) >= most:
            break
        if matches(items[index]):
            found.append(index)
    return found


@_family("position", "sequence", _RANGE, "The index of the first element that {}, or nil.")
def _position(lisp: Runtime, matches: Matcher, sequence: Form, options: Options) -> Form:
    found = _positions(elements(lisp, sequence), matches, options, 1)
    return found[0] if found else None


@_family("find", "sequence", _RANGE, "The first element that {}, or nil.")
def _find(lisp: Runtime, matches: Matcher, sequence: Form, options: Options) -> Form:
    items = elements(lisp, sequence)
    found = _positions(items, matches, options, 1)
    return items[found[0]] if found else None


@_family("count", "sequence", _RANGE, "How many times an element {}.")
def _count(lisp: Runtime, matches: Matcher, sequence: Form, options: Options) -> Form:
    return len(_positions(elements(lisp, sequence), matches, options, None))


@_family("remove, delete", "sequence", f"{_RANGE} count", "A copy without each element that {}.")
def _remove(lisp: Runtime, matches: Matcher, sequence: Form, options: Options) -> Form:
    items = elements(lisp, sequence)
    dropped = set(_positions(items, matches, options, options.get("count")))
    return _without(lisp, sequence, items, dropped)


def _without(lisp: Runtime, sequence: Form, items: list[Form], dropped: set[int]) -> Form:
    return like(lisp, sequence, [item for index, item in enumerate(items) if index not in dropped])


@_family(
    "substitute",
    "sequence",
    f"{_RANGE} count",
    "A copy with NEW for each element that {}.",
    takes_new=True,
)
def _substitute(lisp: Runtime, matches: Matcher, sequence: Form, options: Options) -> Form:
    items = elements(lisp, sequence)
    for index in _positions(items, matches, options, options.get("count")):
        items[index] = options["new"]
    return like(lisp, sequence, items)


@_family("member", "list", "", "The tail that starts with the first element that {}.")
def _member(lisp: Runtime, matches: Matcher, whole: Form, options: Options) -> Form:
    for cell in lisp.cells(whole):
        if matches(cell.car):
            return cell
    return None


def _pair(lisp: Runtime, alist: Form, matches: Matcher) -> Form:
    for cell in lisp.cells(alist):
        if cell.car is not None and type(cell.car) is not Cons:
            raise WrongType(cell.car, "pairs in an association list")
        if cell.car is not None and matches(cell.car):
            return cell.car
    return None


@_family("assoc", "alist", "", "The first pair whose car {}.")
def _assoc(lisp: Runtime, matches: Matcher, alist: Form, options: Options) -> Form:
    return _pair(lisp, alist, lambda pair: matches(pair.car))


@_family("rassoc", "alist", "", "The first pair whose cdr {}.")
def _rassoc(lisp: Runtime, matches: Matcher, alist: Form, options: Options) -> Form:
    return _pair(lisp, alist, lambda pair: matches(pair.cdr))


def _rebuild(lisp: Runtime, tree: Form, replacement: Callable[[Form], Cons | None]) -> Form:
    """A copy of the tree, in which a part that has a replacement becomes that pair's cdr."""
    root = Cons(tree, None)
    waiting, built = [(root, "car")], 0
    while waiting:
        holder, side = waiting.pop()
        part = getattr(holder, side)
        lisp.spend(CONS_WORK)
        if pair := replacement(part):
            setattr(holder, side, pair.cdr)
        elif type(part) is Cons:
            lisp.reserve(built := built + 1, 0)
            setattr(holder, side, copy := Cons(part.car, part.cdr))
            waiting += [(copy, "cdr"), (copy, "car")]
    return root.car


@_family("subst", "tree", "", "A copy with NEW for each part that {}.", takes_new=True)
def _subst(lisp: Runtime, matches: Matcher, tree: Form, options: Options) -> Form:
    return _rebuild(lisp, tree, lambda part: Cons(part, options["new"]) if matches(part) else None)


@builtin("sublis", f"alist tree &key {_TESTS}", "A copy with each key replaced by its value.")
def _sublis(lisp: Runtime, alist: Form, tree: Form, options: Options) -> Form:
    same, key = _sameness(lisp, options), _key(lisp, options)
    return _rebuild(
        lisp, tree, lambda part: _pair(lisp, alist, lambda pair: same(key(part), pair.car))
    )


@builtin("copy-tree", "tree", "A copy of every cons in the tree.")
def _copy_tree(lisp: Runtime, tree: Form) -> Form:
    return _rebuild(lisp, tree, lambda part: None)


@builtin(
    "tree-equal",
    "tree1 tree2 &key test test-not",
    "Whether they have one shape and the same leaves.",
)
def _tree_equal(lisp: Runtime, a: Form, b: Form, options: Options) -> Form:
    while type(a) is Cons and type(b) is Cons:
        lisp.spend(10)
        if not _tree_equal(lisp, a.car, b.car, options):
            return None
        a, b = a.cdr, b.cdr
    return truth(type(a) is not Cons and type(b) is not Cons and _sameness(lisp, options)(a, b))


def _hashable_test(options: Options) -> str | None:
    """The name of the test, if it is one that a hash table could stand in for."""
    test: Function | None = options.get("test")
    name = test.header.name if test and test.header.origin == "builtin" else None
    if test is None and "test-not" not in options:
        return "eql"
    return name if name in HASH_TESTS else None


@builtin(
    "remove-duplicates, delete-duplicates",
    f"sequence &key {_TESTS} {_RANGE}",
    "A copy with only the last of each element.",
)
def _remove_duplicates(lisp: Runtime, sequence: Form, options: Options) -> Form:
    items = elements(lisp, sequence)
    indices = bounds(options, len(items))
    keys, kept, dropped = keys_of(lisp, items, options), _Members(lisp, options), set()
    for index in reversed(indices) if options.get("from-end") is None else indices:
        if kept.has(keys[index]):
            dropped.add(index)
        else:
            kept.add(keys[index])
    return _without(lisp, sequence, items, dropped)


class _Members:
    """A set under the test in the options, which is hashed where the test allows."""

    def __init__(self, lisp: Runtime, options: Options) -> None:
        self._lisp = lisp
        self._same = _sameness(lisp, options)
        self._test = _hashable_test(options)
        self._keys: list[Form] = []
        self._hashed: set[object] = set()

    def add(self, key: Form) -> None:
        self._keys.append(key)
        if self._test:
            self._hashed.add(hash_key(self._lisp, key, self._test))

    def has(self, key: Form) -> bool:
        self._lisp.spend(8)
        if self._test:
            return hash_key(self._lisp, key, self._test) in self._hashed
        for other in self._keys:  # noqa: SIM110  (`any` would call Lisp from C)
            if self._same(key, other):
                return True
        return False


def _select(lisp: Runtime, first: Form, second: Form, options: Options, shared: bool) -> list[Form]:
    """The elements of the first list that are, or are not, in the second."""
    members, items = _Members(lisp, options), lisp.items(first)
    for key in keys_of(lisp, lisp.items(second), options):
        members.add(key)
    keyed = zip(keys_of(lisp, items, options), items, strict=True)
    return [item for key, item in keyed if members.has(key) == shared]


# The standard leaves the order of these results open; each is in the order that SBCL gives.
@builtin("intersection, nintersection", _TWO_LISTS, "The elements that are in both.")
def _intersection(lisp: Runtime, first: Form, second: Form, options: Options) -> Form:
    return lisp.make_list(_select(lisp, first, second, options, True)[::-1])


@builtin("set-difference, nset-difference", _TWO_LISTS, "The elements that are only in the first.")
def _set_difference(lisp: Runtime, first: Form, second: Form, options: Options) -> Form:
    if second is None:
        return first
    return lisp.make_list(_select(lisp, first, second, options, False)[::-1])


@builtin("union, nunion", _TWO_LISTS, "The elements that are in either.")
def _union(lisp: Runtime, first: Form, second: Form, options: Options) -> Form:
    if len(lisp.items(first)) < len(lisp.items(second)):
        first, second = second, first
    return lisp.make_list(_select(lisp, first, second, options, False)[::-1], second)


@builtin("set-exclusive-or", _TWO_LISTS, "The elements that are in just one.")
def _set_exclusive_or(lisp: Runtime, first: Form, second: Form, options: Options) -> Form:
    only_first = _select(lisp, first, second, options, False)
    return lisp.make_list((only_first + _select(lisp, second, first, options, False))[::-1])


@builtin("subsetp", _TWO_LISTS, "Whether each element of the first is in the second.")
def _subsetp(lisp: Runtime, first: Form, second: Form, options: Options) -> Form:
    return truth(not _select(lisp, first, second, options, False))


@builtin("adjoin", f"item list &key {_TESTS}", "The list, with the item in front if it is new.")
def _adjoin(lisp: Runtime, item: Form, whole: Form, options: Options) -> Form:
    matches = _matcher(lisp, "", _key(lisp, options)(item), options)
    return whole if _member(lisp, matches, whole, options) else Cons(item, whole)


def _ranged_keys(
    lisp: Runtime, sequence: Form, options: Options, suffix: str
) -> tuple[list[Form], range]:
    items = elements(lisp, sequence)
    return keys_of(lisp, items, options), bounds(options, len(items), suffix)


def _shared_length(
    same: Callable[[Form, Form], bool], a: list[Form], at_a: range, b: list[Form], at_b: range
) -> int:
    for length, (i, j) in enumerate(zip(at_a, at_b, strict=False)):
        if not same(a[i], b[j]):
            return length
    return min(len(at_a), len(at_b))


@builtin("search", _TWO_SEQUENCES, "Where the first occurs in the second, or nil.")
def _search(lisp: Runtime, part: Form, whole: Form, options: Options) -> Form:
    a, at_a = _ranged_keys(lisp, part, options, "1")
    b, at_b = _ranged_keys(lisp, whole, options, "2")
    starts, same = range(at_b.start, at_b.stop - len(at_a) + 1), _sameness(lisp, options)
    for start in starts if options.get("from-end") is None else reversed(starts):
        lisp.spend(8)
        if _shared_length(same, a, at_a, b, range(start, at_b.stop)) == len(at_a):
            return start
    return None


@builtin("mismatch", _TWO_SEQUENCES, "Where they first differ, or nil.")
def _mismatch(lisp: Runtime, first: Form, second: Form, options: Options) -> Form:
    a, at_a = _ranged_keys(lisp, first, options, "1")
    b, at_b = _ranged_keys(lisp, second, options, "2")
    step = 1 if options.get("from-end") is None else -1
    length = _shared_length(_sameness(lisp, options), a, at_a[::step], b, at_b[::step])
    if length == len(at_a) == len(at_b):
        return None
    return at_a.start + length if step == 1 else at_a.stop - length
