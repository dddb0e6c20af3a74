"""The one validator of trees for the engine, whether from a user, a file or a mutation.

Compiled code checks no types or bounds, so it may be given only what has passed here.
"""

import math
from fractions import Fraction
from functools import partial

from sexp_rgp import operators as op
from sexp_rgp.ir.building import evaluated_once
from sexp_rgp.ir.inlining import after_evaluating
from sexp_rgp.ir.interface import Interface
from sexp_rgp.ir.printing import to_form
from sexp_rgp.ir.tree import Binding, Node, StateVariable, operation
from sexp_rgp.operators import LARGEST_EXACT, OPERATORS, Family, Type
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.source import Span

_NUMBERS = (op.CONSTANT, op.COORDINATE)
_PASSING = (op.IF, op.SELECT, op.PROGN, op.LET)  # these give what an argument gives, of any type
_UNUSED = Type.FROZEN  # a value that is evaluated for its effects, and may be a number or a test


def validated(tree: Node, world: Interface, type_: Type = Type.ACTION) -> Node:
    """A plain tree in the engine's terms. Anything that is not of this type is refused by name."""
    with deep_recursion():
        return _validated(tree, world, type_)


def argument_types(node: Node, type_: Type) -> list[Type]:
    """What each argument of a node of this type must be."""
    family, count = node.operator.family, len(node.args)
    if family is Family.BRANCH:
        return [Type.TEST, type_, type_]
    if family is Family.CHOICE or node.code == op.PREVIOUS:
        return [type_] * count
    if node.code == op.PROGN:
        return [_type_of_value(node.args[0]), type_]
    if node.code == op.LET:
        node.value.type = _type_of_value(node.args[0])
        return [node.value.type if node.value in node.args[1].effects.free else _UNUSED, type_]
    if node.code == op.SET_STATE:
        return [_type_of_value(node)]
    if type_ == _UNUSED:  # as in (and test (setf ...))
        return [Type.TEST, _UNUSED]
    return list(node.operator.arguments[-1:]) * count


def _type_of_value(node: Node) -> Type:
    while node.args and node.code in (*_PASSING, op.PREVIOUS):
        if node.code == op.LET and isinstance(node.value, Binding):
            node.value.type = _type_of_value(node.args[0])
        node = node.args[-1]
    if isinstance(node.value, StateVariable):
        return Type.TEST if type(node.value.initial) is bool else Type.NUMBER
    result = node.value.type if node.code == op.VARIABLE else node.operator.result
    return Type.TEST if result == Type.TEST else Type.NUMBER


def _validated(node: Node, world: Interface, type_: Type) -> Node:
    if not (0 <= node.code < len(OPERATORS) and _is_well_formed(node, world)):
        raise RgpError("the engine cannot run this: it has the wrong arguments", node.span)
    if type_ == _UNUSED and node.code not in (*_PASSING, op.AND, op.OR):
        type_ = _type_of_value(node)
    node = _in_engine_terms(node, world, type_)
    if type_ != _UNUSED and not _gives(node, type_):
        wanted = {Type.ACTION: "an action", Type.TEST: "a test"}.get(type_, "a number")
        shown = write(to_form(node, world))[:60]
        raise RgpError(f"the engine cannot run {shown} as {wanted}", node.span)
    if not node.args:
        return node
    if len(node.args) == 1 and node.operator.rules and 1 not in node.operator.rules:
        return _validated(node.args[0], world, type_)  # such as a sum of one number
    pairs = zip(node.args, argument_types(node, type_), strict=True)
    return node.with_args([_validated(arg, world, wanted) for arg, wanted in pairs])


def _is_well_formed(node: Node, world: Interface) -> bool:
    """Whether the node has a fitting count of arguments, and a value that the world has."""
    code, count, entry = node.code, len(node.args), node.operator
    if code in (op.LET, op.VARIABLE):
        return isinstance(node.value, Binding) and count == entry.least
    if entry.family is Family.STATE:
        is_held = isinstance(node.value, StateVariable) and _is_held(node.value.initial)
        return is_held and count == entry.least
    if (code in op.CHOICES or code in op.WITH_CELL) and not isinstance(node.value, Binding):
        return not node.value and entry.least <= count <= entry.most
    if code == op.CONTROL:
        return count == len(world.controls) > 0
    if code == op.IN_REGION:
        return count == 6 or (count == 4 and _starts_with_plane(world))
    if entry.family is Family.BRANCH or code == op.PROGN:
        return count == (2 if code == op.PROGN else 3)
    if entry.family is Family.COMPARISON:
        return count == 2 or (count > 2 and code != op.UNEQUAL)
    indices = {op.OBSERVATION: len(world.observations), op.TRUTH: 2}
    indices |= dict.fromkeys((op.ACT, op.MONITORED), len(world.actions))
    indices |= dict.fromkeys((op.PICKMOVE, op.RANDMOVE), min(1, len(world.actions)))
    if code in indices:
        return not count and node.value in range(indices[code])
    if code in _NUMBERS:
        return not count and (type(node.value) is not float or math.isfinite(node.value))
    if entry.rules:
        return count in entry.rules or (count > 0 and entry.most == math.inf)
    return entry.least <= count <= entry.most


def _in_engine_terms(node: Node, world: Interface, type_: Type) -> Node:
    code, args = node.code, node.args
    if node.operator.family is Family.BRANCH:
        return node._replace(code=op.IF if type_ == Type.ACTION else op.SELECT)
    if code in (op.AND, op.OR) and len(args) > 2:
        return node.with_args([args[0], node.with_args(args[1:])])
    if code == op.CONSTANT and type_ == Type.COORDINATE:
        return node._replace(code=op.COORDINATE)
    if code == op.PROGN and not args[0].effects.is_pure:
        return after_evaluating(*args)
    if code == op.IN_REGION and len(args) == 6:
        if _starts_with_plane(world) and all(map(_is_coordinate, args[:4])):
            return node.with_args(args[:4])
        return evaluated_once(list(args), partial(_as_ranges, span=node.span), node.span)
    return node


def _as_ranges(region: list[Node], span: Span | None) -> Node:
    x1, x2, y1, y2, x, y = region
    across, along = operation(op.BETWEEN, x1, x, x2), operation(op.BETWEEN, y1, y, y2)
    return after_evaluating(y1, after_evaluating(y2, operation(op.AND, across, along, span=span)))


def _gives(node: Node, type_: Type) -> bool:
    if node.code in _PASSING:
        return type_ != Type.COORDINATE
    if node.code in op.CHOICES:
        return type_ != Type.TEST
    if node.code in _NUMBERS:
        return _is_held(node.value) and type_ in (Type.NUMBER, Type.COORDINATE)
    if node.code == op.PREVIOUS:
        return type_ in (Type.NUMBER, Type.TEST)
    if node.code == op.VARIABLE or node.operator.family is Family.STATE:
        return type_ == _type_of_value(node)
    is_unknown = node.operator.family in (Family.STRUCTURE, Family.EFFECT)
    return not is_unknown and node.code != op.ACT_BY_NUMBER and type_ == node.operator.result


def _is_held(number: float) -> bool:
    return math.isfinite(number) if type(number) is float else abs(number) < LARGEST_EXACT


def _starts_with_plane(world: Interface) -> bool:
    """The engine's own `in-region` reads the first two observations."""
    names = tuple(variable.name for variable in world.observations[:2])
    return names == OPERATORS[op.IN_REGION].observes


def _is_coordinate(node: Node) -> bool:
    if node.code in op.CHOICES:
        return all(map(_is_coordinate, node.args))
    return node.code in _NUMBERS and type(node.value) is not Fraction
