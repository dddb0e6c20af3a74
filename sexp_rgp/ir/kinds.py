"""What a node's value can be. Lisp keeps integers, ratios and floats apart; a double cannot."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from sexp_rgp import operators as op
from sexp_rgp.ir.interface import Interface, Variable
from sexp_rgp.ir.tree import Binding, Node, StateVariable
from sexp_rgp.operators import OPERATORS, Exactness, Family, Type
from sexp_rgp.syntax.forms import Form

# Far past what a double holds exactly. Bounds stop here, so that they stay cheap to work out.
_HUGE = 2**64


class Kind(NamedTuple):
    nil: bool = False
    real: bool = False  # it may be a float
    # Bounds on the numerator and denominator, never reduced, if it may be exact; else zeros.
    top: int = 0
    bottom: int = 0

    @property
    def exact(self) -> bool:
        return self.bottom > 0

    @property
    def is_number(self) -> bool:
        """Whether it is held as a number. If not, it is t or nil, and is held as a Boolean."""
        return self.real or self.exact

    @property
    def is_whole(self) -> bool:
        return self.bottom == 1 and not self.real


Known: TypeAlias = dict[Binding | StateVariable, Kind]
TRUTH, REAL = Kind(nil=True), Kind(real=True)
# An integer of which no bound is known, such as a float's floor. It is taken to be a small one.
WHOLE = Kind(top=1, bottom=1)


def of_number(value: Form) -> Kind:
    if isinstance(value, float):
        return REAL
    return _exact(False, abs(value.numerator), value.denominator)


def of_observation(variable: Variable) -> Kind:
    largest = max(abs(variable.low), abs(variable.high))
    if not variable.integer:
        return REAL
    return _exact(False, math.ceil(largest), 1) if math.isfinite(largest) else WHOLE


def of_tree(tree: Node, world: Interface, known: Known | None = None) -> Kind:
    """For a tree with no calls. A free variable counts as a float.

    `known` has the kinds of variables, and gains what this tree binds or assigns.
    """
    known = {} if known is None else known
    if tree.code == op.LET:
        known[tree.value] = of_tree(tree.args[0], world, known)
        return of_tree(tree.args[1], world, known)
    if tree.code in (op.VARIABLE, op.STATE) and tree.value in known:
        return known[tree.value]
    kind = of_node(tree, [of_tree(arg, world, known) for arg in tree.args], world)
    if tree.code == op.SET_STATE:
        known[tree.value] = of_stored(known.get(tree.value) or of_initial(tree.value), kind)
    return kind


def of_variables(tree: Node, world: Interface) -> Known:
    """What each variable of a tree with no calls can hold, at any step."""
    known: Known = {}
    while True:
        before = dict(known)
        of_tree(tree, world, known)
        if known == before:
            return known


def of_initial(state: StateVariable) -> Kind:
    return TRUTH if type(state.initial) is bool else of_number(state.initial)


def of_stored(old: Kind, new: Kind) -> Kind:
    """For a state variable, whose numbers may grow from step to step."""
    kind = either([old, new])
    return (
        kind._replace(top=_HUGE, bottom=_HUGE)
        if kind.bottom > 1
        else kind._replace(top=kind.bottom)
    )


def of_node(node: Node, arguments: Sequence[Kind], world: Interface) -> Kind:
    family = node.operator.family
    if node.code in (op.CONSTANT, op.COORDINATE):
        return of_number(node.value)
    if node.code == op.OBSERVATION:
        return of_observation(world.observations[int(node.value)])
    if node.code == op.VARIABLE:
        return TRUTH if node.value.type == Type.TEST else REAL
    if node.code == op.STATE:
        return of_initial(node.value)
    if node.code in (op.PREVIOUS, op.SET_STATE, op.LET):
        return arguments[-1]
    if node.code == op.DELTA:
        return of_result(op.SUBTRACT, [*arguments, *arguments])
    if family is Family.MEMORY:
        return WHOLE if node.code == op.CLOCK else REAL
    if family is Family.BRANCH or node.code == op.PROGN:
        return either(arguments[1:])
    if family is Family.CHOICE:
        return either(arguments)
    if family is not Family.ARITHMETIC:
        return TRUTH
    if len(arguments) in node.operator.rules:
        return of_result(node.code, arguments)
    return reduce(lambda a, b: of_result(node.code, [a, b]), arguments)


def either(kinds: Sequence[Kind]) -> Kind:
    def join(a: Kind, b: Kind) -> Kind:
        return Kind(a.nil or b.nil, a.real or b.real, max(a.top, b.top), max(a.bottom, b.bottom))

    return reduce(join, kinds)


def of_result(code: int, arguments: Sequence[Kind]) -> Kind:
    """The kind that one of an arithmetic operator's rules gives."""
    exactness, a, b = OPERATORS[code].exactness, arguments[0], arguments[-1]
    real = a.real or b.real
    if exactness is Exactness.REAL:
        return REAL
    if exactness is Exactness.WHOLE:
        quotient = of_result(op.DIVIDE, arguments) if len(arguments) == 2 else a
        return _exact(False, max(quotient.top, 1), 1)
    if code == op.DIVIDE and len(arguments) == 1:
        return of_result(code, [WHOLE, a])
    if len(arguments) == 1 or exactness is Exactness.PICKS:
        return either(arguments)._replace(nil=False)
    if not (a.exact and b.exact):
        return REAL
    if code == op.MULTIPLY:
        return _exact(real, a.top * b.top, a.bottom * b.bottom)
    if code == op.DIVIDE:
        return _exact(real, a.top * b.bottom, max(a.bottom * b.top, 1))
    if code == op.EXPT:
        largest = max(a.top, a.bottom, 2) ** min(b.top, 64)
        return _exact(real or b.bottom > 1, largest, largest)
    return _exact(real, a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom)


def of_power(base: Kind, power: int) -> Kind:
    """For `expt` to a whole constant that is not negative, which makes no ratio of an integer."""
    if not base.exact:
        return REAL
    return _exact(base.real, base.top ** min(power, 64), base.bottom ** min(power, 64))


def _exact(real: bool, top: int, bottom: int) -> Kind:
    return Kind(False, real, min(top, _HUGE), min(bottom, _HUGE))
