"""Where arithmetic in doubles gives what Lisp's integers, ratios and floats do.

The engine has only doubles. So a tree on its way in is refused if rounding a ratio could change
what it does, and a tree on its way out is given floats wherever integers would make a ratio.
Whole numbers that outgrow a double are caught as the engine runs.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from sexp_rgp import operators as op
from sexp_rgp.ir import kinds
from sexp_rgp.ir.inlining import inline
from sexp_rgp.ir.interface import Interface
from sexp_rgp.ir.kinds import Kind
from sexp_rgp.ir.tree import Binding, Node, StateVariable, operation
from sexp_rgp.operators import LARGEST_EXACT, Exactness, Family
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.recursion import deep_recursion

# A float with a denominator this small lies too far from any other small ratio to be taken for it.
SMALL_DENOMINATOR = 2**20
_NUMBERS = (op.CONSTANT, op.COORDINATE)
_ADVICE = "the engine computes in doubles, so write a float, such as 10.0 for 10"


class _Value(NamedTuple):
    tree: Node
    kind: Kind
    is_rounded: bool  # it may be a ratio, of which the engine has only the nearest double
    has_loose_zero: bool  # the engine may have -0.0 for Lisp's integer 0, or the reverse


_Known: TypeAlias = dict[Binding | StateVariable, _Value]


def in_doubles(tree: Node, world: Interface) -> Node:
    """A valid tree that means the same in doubles as this one does in Lisp, with no places."""

    def bare(node: Node) -> Node:
        return Node(node.code, node.value, tuple([bare(arg) for arg in node.args]))

    with deep_recursion():
        return bare(_checked(tree, world))


def in_lisp_numbers(tree: Node, world: Interface) -> Node:
    """The inverse: the plainest spelling of a tree of doubles that Lisp reads the same way."""
    with deep_recursion():
        for spell in (_with_integers, _with_floats):
            with suppress(RgpError):
                _checked(inline(spelled := spell(tree), world), world)
                return spelled
        return _with_conversions(_with_floats(tree), world)


def _with_integers(node: Node) -> Node:
    if node.code in _NUMBERS:
        number = float(node.value)
        is_whole = number.is_integer() and abs(number) < LARGEST_EXACT and str(number) != "-0.0"
        return node._replace(value=int(number) if is_whole else number)
    # A reader would take (/ y 10) for a ratio, even where it makes no difference.
    return _respelled(node, _with_floats if node.code == op.DIVIDE else _with_integers)


def _with_floats(node: Node) -> Node:
    if node.code in _NUMBERS:
        return node._replace(value=float(node.value))
    return _respelled(node, _with_integers if node.code == op.IN_REGION else _with_floats)


def _respelled(node: Node, spell: Callable[[Node], Node]) -> Node:
    return node.with_args([spell(arg) for arg in node.args]) if node.args else node


def _with_conversions(node: Node, world: Interface) -> Node:
    """The tree with `float` around each whole observation, rounding or call that is an operand."""
    args = [_with_conversions(arg, world) for arg in node.args]
    if node.code not in (op.FLOAT, op.IN_REGION, op.CONTROL, *op.CHOICES):
        args = [_converted(arg, world) for arg in args]
    return node.with_args(args)


def _converted(node: Node, world: Interface) -> Node:
    return operation(op.FLOAT, node) if kinds.of_tree(inline(node, world), world).exact else node


def _checked(tree: Node, world: Interface) -> Node:
    """An assignment bears on the steps that follow, so this goes round until nothing changes."""
    known: _Known = {}
    while True:
        before = {variable: value[1:] for variable, value in known.items()}
        checked = _value(tree, world, known).tree
        if before == {variable: value[1:] for variable, value in known.items()}:
            return checked


def _value(node: Node, world: Interface, known: _Known) -> _Value:
    if node.code == op.LET:
        given = known[node.value] = _value(node.args[0], world, known)
        body = _value(node.args[1], world, known)
        return body._replace(tree=node.with_args([given.tree, body.tree]))
    if node.code == op.VARIABLE and node.value in known:
        return known[node.value]._replace(tree=node)
    parts, entry = [_value(arg, world, known) for arg in node.args], node.operator
    if entry.family is Family.STATE:
        return _state(node.with_args([part.tree for part in parts]), parts, known)
    if node.code == op.DIVIDE and len(parts) == 2 and all(map(_is_exact_constant, parts)):
        with suppress(ZeroDivisionError):
            ratio = Fraction(parts[0].tree.value, parts[1].tree.value)
            return _value(Node(op.CONSTANT, ratio, span=node.span), world, known)
    if entry.family is Family.COMPARISON or node.code == op.BETWEEN:
        parts = _compared(node, parts)
    node = node.with_args([part.tree for part in parts]) if parts else node
    kind = kinds.of_node(node, [part.kind for part in parts], world)
    if node.code in _NUMBERS:
        return _Value(node, kind, float(node.value) != node.value, False)
    if node.code == op.DELTA:
        return _applied(node._replace(code=op.SUBTRACT), parts * 2)._replace(tree=node)
    if entry.family is not Family.ARITHMETIC:
        numbers = parts if entry.family in (Family.CHOICE, Family.MEMORY) else parts[1:]
        return _joined(node, kind, numbers if kind.is_number else [])
    if len(parts) in entry.rules:
        return _applied(node, parts)
    total = parts[0]
    for part in parts[1:]:
        total = _applied(node, [total, part])
    return total


def _state(node: Node, assigned: list[_Value], known: _Known) -> _Value:
    held = known.get(node.value) or _Value(node, kinds.of_initial(node.value), False, False)
    for new in assigned:
        kind = kinds.of_stored(held.kind, new.kind)
        held = known[node.value] = _joined(node, kind, [held, new])
    if held.kind.bottom > 1:
        raise RgpError(f"`{node.value.name}` may hold an exact ratio; {_ADVICE}", node.span)
    return (assigned[0] if assigned else held)._replace(tree=node)


def _is_exact_constant(value: _Value) -> bool:
    return value.tree.code in _NUMBERS and value.kind.exact


def _joined(node: Node, kind: Kind, parts: list[_Value]) -> _Value:
    is_rounded = kind.exact and any(part.is_rounded for part in parts)
    return _Value(node, kind, is_rounded, any(part.has_loose_zero for part in parts))


def _applied(node: Node, parts: list[_Value]) -> _Value:
    """The value from one of the operator's rules."""
    code, entry, last = node.code, node.operator, parts[-1].tree
    given = _joined(node, kinds.of_result(code, [part.kind for part in parts]), parts)
    if code == op.ATAN and len(parts) == 2 and given.has_loose_zero:
        raise RgpError(f"`atan` tells -0.0 from Lisp's whole number 0; {_ADVICE}", node.span)
    if entry.exactness in (Exactness.REAL, Exactness.PICKS):
        return given
    are_exact = all(part.kind.exact for part in parts)
    divides = entry.exactness is Exactness.DIVIDES
    is_computed_on = len(parts) > 1 or divides
    is_unrounded = are_exact or entry.rounding is not None  # no float comes to round it first
    is_negative_power = code == op.EXPT and not (last.code in _NUMBERS and last.value >= 0)
    if is_computed_on and is_unrounded and any(part.is_rounded for part in parts):
        raise RgpError(f"this computes with an exact ratio; {_ADVICE}", node.span)
    if are_exact and is_negative_power:
        raise RgpError(f"this may give an exact ratio; {_ADVICE}", node.span)
    if entry.exactness is Exactness.WHOLE:
        return _Value(node, given.kind, False, False)
    halves = last.code in _NUMBERS and math.frexp(abs(last.value))[0] == 0.5
    makes_ratio = are_exact and code == op.DIVIDE and not halves
    keeps_zero = code in (op.ADD, op.ABS) or (code == op.SUBTRACT and len(parts) == 2)
    is_loose = given.has_loose_zero or (are_exact and not keeps_zero)
    return given._replace(is_rounded=given.is_rounded or makes_ratio, has_loose_zero=is_loose)


def _compared(test: Node, parts: list[_Value]) -> list[_Value]:
    """Small ratios keep their order as doubles, but one may round to the float beside it."""
    holds = op.OPERATORS[op.AT_MOST if test.code == op.BETWEEN else test.code].rules[2].meaning
    parts = list(parts)
    for left, right in pairwise(range(len(parts))):
        for own, other in (left, right), (right, left):
            ratio, rival = parts[own], parts[other].tree
            is_small = rival.code in _NUMBERS and _denominator(rival.value) < SMALL_DENOMINATOR
            if not ratio.is_rounded or not parts[other].kind.real or is_small:
                continue
            # A constant can give way to a double that every float compares with in the same way.
            is_free = ratio.tree.code in _NUMBERS and own in (0, len(parts) - 1)
            order = 1 if own == left else -1
            for near in _neighbours(ratio.tree.value) if is_free else ():
                is_alike = holds(*(ratio.tree.value, near)[::order]) == holds(near, near)
                if is_alike and not parts[other].is_rounded:
                    parts[own] = _Value(ratio.tree._replace(value=near), kinds.REAL, False, False)
                    break
            else:
                raise RgpError(f"this compares an exact ratio with a float; {_ADVICE}", test.span)
    return parts


def _denominator(number: float) -> int:
    return number.as_integer_ratio()[1]


def _neighbours(ratio: Fraction) -> tuple[float, float]:
    nearest = float(ratio)
    return nearest, math.nextafter(nearest, math.inf if nearest < ratio else -math.inf)
