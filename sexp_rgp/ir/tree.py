"""The typed tree. A lowered program, a search's candidate and an export are all made of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from sexp_rgp import operators as op
from sexp_rgp.operators import OPERATORS, Family, Operator, Type
from sexp_rgp.syntax.source import Span

Path: TypeAlias = tuple[int, ...]  # the positions of the arguments that lead to a node
NO_SLOT = -1


@dataclass(eq=False)
class Binding:
    """One local variable, apart from all others of its name."""

    name: str
    type: Type = Type.NUMBER  # matters only where the variable is left free
    serial: int = field(default_factory=count().__next__)  # to list bindings in a fixed order


@dataclass(eq=False, repr=False)
class UserFunction:
    """A user's function."""

    name: str
    help: str
    parameters: list[Binding]
    body: Node


class StateVariable(NamedTuple):
    """A `defstate`, or a global that the controller assigns to."""

    name: str
    initial: Any  # a Lisp number; or True for t, and False for nil
    lasts_lifetime: bool  # if not, it has its initial value again as each episode starts


class Effects(NamedTuple):
    """What evaluating a tree reads, and what it may do."""

    free: frozenset[Binding | int]  # local variables, and observations by index
    height: int
    acts: bool  # it may perform an action
    returns: bool  # it may finish without one
    holds: bool  # it may finish with a value other than nil
    chooses: bool  # it has a choice, and so a qstate
    computes: bool  # it has arithmetic, which can fail, or an effect
    remembers: bool  # it reads or changes state, so it matters when and how often it is evaluated
    sets: bool  # it assigns to a state variable

    @property
    def is_pure(self) -> bool:
        """Whether it may be evaluated early, late or twice, with the same result."""
        return not (self.chooses or self.remembers)


class _Fields(NamedTuple):
    code: int
    value: Any = 0.0
    args: tuple[Node, ...] = ()
    slot: int = NO_SLOT  # a constant's place among those being tuned, or a lowered choice's qstate
    span: Span | None = None
    name: str = ""  # the global variable that a constant came from


class Node(_Fields):
    """An operator from the table, with its arguments. Equal trees compare and hash as equal.

    code                  value
    CONSTANT, COORDINATE  a number; only a CONSTANT is tuned
    TRUTH                 1 for t, 0 for nil
    OBSERVATION           its index
    ACT, MONITORED        the action's index
    VARIABLE, LET         a Binding
    CALL                  a UserFunction
    a choice, or memory   0; or a Binding that copies of one node have, to share a qstate or cell
    STATE, SET_STATE      a StateVariable
    SEQUENCE              the name of the Lisp function
    """

    @property
    def operator(self) -> Operator:
        return OPERATORS[self.code]

    @cached_property
    def effects(self) -> Effects:
        """Worked out from the leaves up, since a tree may be too deep to recurse on."""
        due = [self]
        for node in due:
            due += [arg for arg in node.args if "effects" not in vars(arg)]
        for node in reversed(due[1:]):
            vars(node)["effects"] = _effects(node)
        return _effects(self)

    def with_args(self, args: Sequence[Node]) -> Node:
        return Node(self.code, self.value, tuple(args), self.slot, self.span, self.name)

    def at(self, path: Path) -> Node:
        node = self
        for position in path:
            node = node.args[position]
        return node

    def put(self, path: Path, new: Node) -> Node:
        if not path:
            return new
        args = list(self.args)
        args[path[0]] = args[path[0]].put(path[1:], new)
        return self.with_args(args)

    def walk(self, path: Path = ()) -> Iterator[tuple[Path, Node]]:
        """Every node with its path, in prefix order."""
        yield path, self
        for position, arg in enumerate(self.args):
            yield from arg.walk((*path, position))

    def parts(self) -> list[Node]:
        """Every node, level by level."""
        parts = [self]
        for part in parts:
            parts += part.args
        return parts

    def count_nodes(self) -> int:
        return len(self.parts())

    def count_tests(self) -> int:
        return sum(part.code in op.TESTS for part in self.parts())

    def state_variables(self) -> list[StateVariable]:
        """Those of a tree with no calls."""
        codes = op.STATE, op.SET_STATE
        return list(dict.fromkeys(part.value for part in self.parts() if part.code in codes))

    def constants(self) -> list[Node]:
        if self.code == op.CONSTANT:
            return [self]
        return [found for arg in self.args for found in arg.constants()]

    def with_constants(self, values: Sequence[float]) -> Node:
        """The tree with these values for its constants, whose slots are numbered afresh."""
        numbered = enumerate(values)

        def rebuild(node: Node) -> Node:
            if node.code == op.CONSTANT:
                slot, value = next(numbered)
                return Node(op.CONSTANT, float(value), (), slot)
            return node.with_args([rebuild(arg) for arg in node.args]) if node.args else node

        return rebuild(self)

    def with_fixed_numbers(self) -> Node:
        """The tree with nothing left to tune."""
        if self.code == op.CONSTANT:
            return Node(op.COORDINATE, self.value)
        return self.with_args([arg.with_fixed_numbers() for arg in self.args])


def operation(code: int, *args: Node, span: Span | None = None) -> Node:
    return Node(code, 0.0, args, NO_SLOT, span)


def constant(value: float) -> Node:
    return Node(op.CONSTANT, float(value))


def fixed(value: float) -> Node:
    return Node(op.COORDINATE, float(value))


def truth(holds: bool, span: Span | None = None) -> Node:
    return Node(op.TRUTH, float(holds), span=span)


def _effects(node: Node) -> Effects:
    code, family, parts = node.code, node.operator.family, [arg.effects for arg in node.args]
    free = frozenset([node.value] if code in (op.VARIABLE, op.OBSERVATION) else [])
    for part in parts:
        # Most parts add no variable, and so can share one set.
        if not part.free <= free:
            free = part.free if free <= part.free else free | part.free
    height = max((part.height + 1 for part in parts), default=0)
    endings = []  # the parts whose outcome is the node's own
    if code == op.CALL:
        endings = [node.value.body.effects]
        free |= endings[0].free.difference(node.value.parameters)
    elif code == op.LET:
        endings, free = parts[1:], free - {node.value}
    elif code == op.PROGN:
        endings = parts[-1:]
    elif family in (Family.BRANCH, Family.CHOICE):
        endings = parts[1:] if family is Family.BRANCH else parts

    acts = family is Family.ACTION or any(part.acts for part in parts + endings)
    returns = any(ending.returns for ending in endings) if endings else not acts
    is_nil = code == op.TRUTH and not node.value
    holds = any(ending.holds for ending in endings) if endings else returns and not is_nil
    chooses = code in op.CHOOSERS or any(part.chooses for part in parts + endings)
    computes = family in (Family.ARITHMETIC, Family.EFFECT, Family.MEMORY) or code == op.SET_STATE
    computes = computes or any(part.computes for part in parts + endings)
    remembers = family in (Family.MEMORY, Family.STATE)
    remembers = remembers or any(part.remembers for part in parts + endings)
    sets = code == op.SET_STATE or (remembers and any(part.sets for part in parts + endings))
    return Effects(free, height, acts, returns, holds, chooses, computes, remembers, sets)
