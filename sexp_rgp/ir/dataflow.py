"""Runs a tree with its variables unknown, and gives straight-line code that does the same.

Branches become selects, loops are unrolled, calls are written out, and lists and vectors are taken
apart into their elements.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any, NoReturn, TypeAlias

from sexp_rgp import operators as op
from sexp_rgp.ir.signals import Operand, Signal, SignalBuilder, Sort, may_be_nil, sort_of
from sexp_rgp.ir.tree import Binding, Node, truth
from sexp_rgp.operators import Family
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Span

MAX_SIGNALS = 50_000
MAX_WORK = 500_000  # nodes that are run, counting those that fold away
_ELEMENTS_A_NODE = 20  # copying this many takes as long as running a node


class Vector(tuple[Any, ...]):
    """A constant vector. A plain tuple is a list."""


@dataclass(eq=False)
class Array:
    """A vector whose elements may be assigned. Each is a variable."""

    cells: list[Binding]


Value: TypeAlias = Operand | tuple[Any, ...] | Array
Key: TypeAlias = Binding | int  # a variable, or an observation by its index

# Functions of one list. An empty tuple stands for nil.
_OF_A_LIST: dict[str, Callable[[tuple[Any, ...]], Any]] = {
    **dict.fromkeys(["car", "first", "%next"], lambda items: items[0] if items else ()),
    **dict.fromkeys(["cdr", "rest"], lambda items: items[1:]),
    "second": lambda items: items[1] if items[1:] else (),
    "third": lambda items: items[2] if items[2:] else (),
    "last": lambda items: items[-1:],
    "butlast": lambda items: items[:-1],
    "reverse": lambda items: items[::-1],
}
# What a SEQUENCE may do, with its count of arguments where that is fixed.
SEQUENCE_FUNCTIONS = {
    **dict.fromkeys([*_OF_A_LIST, "length", "coerce"], 1),
    **dict.fromkeys(["nth", "elt", "aref", "svref", "cons", "make-list", "make-array"], 2),
    **dict.fromkeys(["(setf aref)", "(setf svref)", "(setf elt)"], 3),
    **dict.fromkeys(["list", "vector", "append"], None),
}


class Dataflow(SignalBuilder):
    def __init__(self, quick: bool = False) -> None:
        super().__init__(quick)
        self.values: dict[Key, Value] = {}
        self.read_only: dict[Binding, str] = {}  # each with the reason
        self._overwritten: dict[Binding, Value] = {}  # as they were before the branch in hand
        self._work = 0
        self._span: Span | None = None

    def run(self, node: Node) -> Value:
        self._span = span = node.span or self._span
        self._spend(1)
        code, args, family = node.code, node.args, node.operator.family
        if code in (op.VARIABLE, op.OBSERVATION):
            return self._read(node)
        if family is Family.LEAF:
            return bool(node.value) if code == op.TRUTH else node.value
        if code == op.ACT:
            return int(node.value)
        if code == op.CONTROL:
            return tuple([self.number(arg) for arg in args])
        if family is Family.BRANCH:
            return self._branch(self._test(args[0]), args[1], args[2])
        if family is Family.LOGIC:
            return self._logic(node)
        if family is Family.STRUCTURE:
            return self._structure(node)
        if family is Family.EFFECT:
            return self._effect(node)
        numbers = [self.number(arg) for arg in args]
        self._span = span
        return self._arithmetic(node, numbers)

    def number(self, node: Node) -> Operand:
        return self._as_number(self.run(node), node)

    def new_array(self, name: str, items: list[Value]) -> Array:
        array = Array([Binding(name) for _ in items])
        self.values.update(zip(array.cells, items, strict=True))
        return array

    def elements(self, sequence: tuple[Any, ...] | Array) -> tuple[Any, ...]:
        if isinstance(sequence, Array):
            self._spend(len(sequence.cells) // _ELEMENTS_A_NODE)
            return tuple([self.values[cell] for cell in sequence.cells])
        return sequence

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK or len(self.signals) > MAX_SIGNALS:
            limit = (
                f"{MAX_WORK:,} forms" if self._work > MAX_WORK else f"{MAX_SIGNALS:,} operations"
            )
            self._refuse(f"with its loops and calls written out, this is over the limit of {limit}")

    def _refuse(self, message: str, node: Node | None = None) -> NoReturn:
        raise RgpError(message, (node and node.span) or self._span)

    def _as_number(self, value: Any, node: Node) -> Operand:
        if sort_of(value) > Sort.REAL:
            self._refuse(f"a number is wanted here, but this {_kind_of(value)}", node)
        if may_be_nil(value):
            self.check(value)
        return value  # type: ignore[no-any-return]

    def _read(self, node: Node) -> Value:
        key = node.value if node.code == op.VARIABLE else int(node.value)
        if key not in self.values:
            self._refuse(f"`{node.value.name}` has no value yet at this point")
        return self.values[key]

    def _assign(self, binding: Binding, value: Value) -> None:
        if binding in self.read_only:
            self._refuse(f"`{binding.name}` cannot be assigned here: {self.read_only[binding]}")
        if binding not in self.values and self.reached is not True:
            self._refuse(f"`{binding.name}` has no value yet at this point")
        self._overwritten.setdefault(binding, self.values.get(binding, False))
        self.values[binding] = value

    def _test(self, node: Node) -> Operand:
        value = self.run(node)
        if not isinstance(value, Signal):
            return value is not False
        if value.sort == Sort.MIXED:
            self._refuse(f"a test is wanted here, but this {_kind_of(value)}", node)
        if value.may_be_nil:
            return self.signal(op.EQUAL, (value, value), Sort.TEST)
        return value if value.sort == Sort.TEST else True

    def _branch(self, test: Operand, then: Node, otherwise: Node) -> Value:
        if not isinstance(test, Signal):
            return self.run(then if test else otherwise)
        a, set_by_a = self._try(then, self.select(test, self.reached, False))
        b, set_by_b = self._try(otherwise, self.select(test, False, self.reached))
        for binding in set_by_a | set_by_b:
            old = self.values[binding]
            new = self._either(test, set_by_a.get(binding, old), set_by_b.get(binding, old))
            self._assign(binding, new)
        return self._either(test, a, b)

    def _try(self, node: Node, reached: Operand) -> tuple[Value, dict[Binding, Value]]:
        """A branch's value, and its assignments, which are then undone."""
        outer = self.reached, self._overwritten
        self.reached, self._overwritten = reached, {}
        value = self.run(node)
        before = {key: old for key, old in self._overwritten.items() if key in self.values}
        assigned = {key: self.values[key] for key in before}
        self.values.update(before.items())
        self.reached, self._overwritten = outer
        return value, assigned

    def _either(self, test: Operand, a: Any, b: Any) -> Value:
        if isinstance(a, tuple) and a is not b and type(a) is type(b) and len(a) == len(b):
            self._spend(len(a))
            return type(a)([self._either(test, *pair) for pair in zip(a, b, strict=True)])
        return self.select(test, a, b)

    def _logic(self, node: Node) -> Value:
        first, *others = node.args
        if node.code == op.NOT:
            return self.select(self._test(first), False, True)
        rest = others[0] if len(others) == 1 else node.with_args(others)
        if node.code == op.AND:
            return self._branch(self._test(first), rest, truth(False))
        # Where the first is not nil, `or` gives it.
        value = self.run(first)
        known = Node(op.CONSTANT, value, span=first.span)
        test = self._test(known)
        return self._branch(test, truth(True) if test is value else known, rest)

    def _structure(self, node: Node) -> Value:
        if node.code == op.PROGN:
            for step in node.args[:-1]:
                self.run(step)
            return self.run(node.args[-1])
        if node.code == op.LET:
            bindings, given, body = [node.value], node.args[:1], node.args[1]
        else:
            bindings, given, body = node.value.parameters, node.args, node.value.body
        arguments = [self.run(arg) for arg in given]
        self.values.update(zip(bindings, arguments, strict=True))
        value = self.run(body)
        for binding in bindings:
            del self.values[binding]
        return value

    def _effect(self, node: Node) -> Value:
        if node.code == op.DRAW:
            return self.signal(op.DRAW, [self.reached], Sort.REAL)
        if node.code == op.WHILE:
            while (test := self._test(node.args[0])) is True:
                self.run(node.args[1])
            if test is not False:
                self._refuse("a world's loop must have a constant count", node)
            return False
        if node.code == op.ASSIGN:
            value = self.run(node.args[1])
            self._span = node.span or self._span
            self._assign(node.args[0].value, value)
            return value
        given = [self.run(arg) for arg in node.args]
        self._span = node.span or self._span
        result = self._sequence_function(node, given)
        if type(result) is tuple:
            self._spend(len(result) // _ELEMENTS_A_NODE)
            return result or False
        return result

    def _sequence_function(self, node: Node, given: list[Any]) -> Value:
        name, args = node.value, node.args
        if name == "list":
            return tuple(given)
        if name == "vector":
            return self.new_array("vector", given)
        if name in ("make-list", "make-array"):
            if type(given[0]) is not int or given[0] < 0:
                self._refuse("a length must be a constant whole number", args[0])
            self._spend(given[0])
            items = [given[1]] * given[0]
            return tuple(items) if name == "make-list" else self.new_array("vector", items)
        if name in _OF_A_LIST:
            result: Value = _OF_A_LIST[name](self._items(given[0], args[0], "list"))
            return result
        if name == "cons":
            return (given[0], *self._items(given[1], args[1], "list"))
        if name == "append":
            lists = [self._items(*pair, "list") for pair in zip(given, args, strict=True)]
            return tuple([item for items in lists for item in items])
        if name == "length":
            return len(self._items(given[0], args[0]))
        if name == "coerce":
            return tuple(self._items(given[0], args[0]))
        if name.startswith("(setf"):
            return self._set_element(node, *given)
        table, place = (1, 0) if name == "nth" else (0, 1)
        kind = {"nth": "list", "elt": "list or vector"}.get(name, "vector")
        items = self._items(given[table], args[table], kind)
        return self._element(items, self._index(given[place], args[place], len(items)))

    def _items(self, value: Value, node: Node, kind: str = "list or vector") -> Any:
        if "list" in kind and (value is False or type(value) is tuple):
            return value or ()
        if "vector" not in kind or not isinstance(value, Vector | Array):
            advice = "; `elt` takes both kinds" if isinstance(value, tuple | Array) else ""
            self._refuse(f"a {kind} is wanted here, but this {_kind_of(value)}{advice}", node)
        return self.elements(value)

    def _index(self, value: Value, node: Node, length: int) -> Operand:
        """The code fails where this is outside the sequence."""
        index = self._as_number(value, node)
        if sort_of(index) != Sort.WHOLE:
            self._refuse("an index must always be a whole number; use `floor` or `round`", node)
        is_inside = self.apply(op.BETWEEN, 0, index, length - 1)
        if is_inside is False and self.reached is True:
            self._refuse(f"the index {index} is outside a sequence of length {length}", node)
        if is_inside is not True:
            self.check(self.select(is_inside, 0.0, math.nan))
        return index

    def _element(self, items: tuple[Any, ...], index: Operand) -> Value:
        if not isinstance(index, Signal) or not items:
            return items[int(index) % len(items)] if items else 0  # type: ignore[arg-type]
        self._spend(len(items) // _ELEMENTS_A_NODE)
        kinds = set(map(type, items))
        if kinds <= {int, float}:
            return self.signal(
                op.LOOK_UP, [index], Sort.REAL if float in kinds else Sort.WHOLE, items
            )
        if kinds in ({tuple}, {Vector}) and len(set(map(len, items))) == 1:
            columns = zip(*items, strict=True)
            return type(items[0])([self._element(column, index) for column in columns])  # type: ignore[no-any-return]
        found: Value = items[0]
        for position, item in enumerate(items[1:], 1):
            self._spend(1)
            found = self._either(self.apply(op.EQUAL, index, position), item, found)
        return found

    def _set_element(self, node: Node, value: Value, array: Value, place: Value) -> Value:
        if not isinstance(array, Array):
            self._refuse(
                "only a vector made by `vector` or `make-array` in a clause can be changed"
            )
        index = self._index(place, node.args[2], len(array.cells))
        if isinstance(index, Signal):
            for position, cell in enumerate(array.cells):
                self._spend(1)
                is_here = self.apply(op.EQUAL, index, position)
                self._assign(cell, self._either(is_here, value, self.values[cell]))
        elif 0 <= index < len(array.cells):
            self._assign(array.cells[int(index)], value)
        return value

    def _arithmetic(self, node: Node, numbers: list[Operand]) -> Operand:
        code, entry = node.code, node.operator
        if code == op.EQL and any(sort_of(number) != Sort.WHOLE for number in numbers):
            self._refuse("in a world, `case`, `eql` and `evenp` take only whole numbers; use `=`")
        if len(numbers) in entry.rules:
            return self.apply(code, *numbers)
        if entry.family is Family.ARITHMETIC:
            return reduce(lambda a, b: self.apply(code, a, b), numbers)
        tests = [self.apply(code, a, b) for a, b in pairwise(numbers)]
        return reduce(lambda a, b: self.select(a, b, False), tests)


def _kind_of(value: Value) -> str:
    if isinstance(value, tuple | Array):
        return "is a list" if type(value) is tuple else "is a vector"
    if sort_of(value) == Sort.MIXED:
        return "has values of different kinds or lengths on different paths"
    return "is t or nil" if sort_of(value) == Sort.TEST else "is a number"
