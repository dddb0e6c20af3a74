"""The four strengths of sameness, and keys that file values by them."""

from collections.abc import Hashable
from fractions import Fraction

from sexp_rgp.lisp.errors import LimitError
from sexp_rgp.lisp.library.arguments import NUMBER_TYPES, words
from sexp_rgp.lisp.runtime import MAX_LENGTH, Runtime
from sexp_rgp.lisp.values import HashTable
from sexp_rgp.syntax.forms import Character, Cons, Form, Symbol

HASH_TESTS = ("eq", "eql", "equal", "equalp")
_COMPARISON_WORK = 4


def eql(lisp: Runtime, a: Form, b: Form) -> bool:
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if type(a) is float:
        return a.hex() == float.hex(b)
    if type(a) is int or type(a) is Fraction:
        lisp.work_left -= words(a)
        return bool(a == b)
    return type(a) is Character and a == b


def equal(lisp: Runtime, a: Form, b: Form, loosely: bool = False) -> bool:
    """Common Lisp's `equal` or, `loosely`, its `equalp`."""
    waiting = [(a, b)]
    for _ in range(2 * MAX_LENGTH):
        if not waiting:
            return True
        lisp.spend(_COMPARISON_WORK)
        a, b = waiting.pop()
        if a is b:
            continue
        if loosely and type(a) is not type(b):
            a, b = _as_string(lisp, a), _as_string(lisp, b)
        if type(a) is Cons and type(b) is Cons:
            waiting += [(a.cdr, b.cdr), (a.car, b.car)]
        elif loosely and type(a) is list and type(b) is list and len(a) == len(b):
            lisp.reserve(len(waiting) + len(a), 0)
            lisp.spend(8 * len(a))
            waiting += zip(a, b, strict=True)
        elif loosely and type(a) is HashTable and type(b) is HashTable:
            lisp.reserve(len(waiting) + len(a.entries), 0)
            lisp.spend(8 * len(a.entries))
            if a.test != b.test or a.entries.keys() != b.entries.keys():
                return False
            waiting += [(value, b.entries[key][1]) for key, (_, value) in a.entries.items()]
        elif _atom_key(lisp, a, loosely) != _atom_key(lisp, b, loosely):
            return False
    raise _too_large()


def hash_key(lisp: Runtime, value: Form, test: str) -> Hashable:
    """Something that Python finds equal just when the test of this name would."""
    if test in ("eq", "eql"):
        return id(value) if type(value) is str else _atom_key(lisp, value, False)
    parts: list[Hashable] = []
    waiting = [value]
    while waiting:
        if len(parts) + len(waiting) > 2 * MAX_LENGTH:
            raise _too_large()
        lisp.spend(_COMPARISON_WORK)
        value = _as_string(lisp, waiting.pop()) if test == "equalp" else waiting.pop()
        if type(value) is Cons:
            parts.append(Cons)
            waiting += [value.cdr, value.car]
        elif type(value) is list and test == "equalp":
            lisp.spend(len(value))
            parts.append((list, len(value)))
            waiting += value
        else:
            parts.append(_atom_key(lisp, value, test == "equalp"))
    return tuple(parts)


def _as_string(lisp: Runtime, value: Form) -> Form:
    """A vector of characters as the string that is `equalp` to it. Anything else as it is."""
    if type(value) is not list:
        return value
    lisp.spend(len(value))
    is_text = all(type(item) is Character for item in value)
    return "".join(item.text for item in value) if is_text else value


def _atom_key(lisp: Runtime, atom: Form, loosely: bool) -> Hashable:
    if type(atom) is Symbol:
        return atom
    if type(atom) is str:
        lisp.spend(len(atom) if loosely else len(atom) // 64)
        return (str, atom.lower() if loosely else atom)
    if type(atom) is Character:
        return (Character, atom.text.lower() if loosely else atom.text)
    if type(atom) not in NUMBER_TYPES:
        return id(atom)
    if type(atom) is float and not (loosely and atom - atom == 0):
        return atom.hex()
    # Text, because Python's hashes of numbers are easily made to collide.
    lisp.work_left -= 4 + 2 * words(atom)
    return "{:x}/{:x}".format(*atom.as_integer_ratio())


def _too_large() -> LimitError:
    return LimitError("this value is too large to compare; is it circular?")
