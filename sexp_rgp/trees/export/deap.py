"""A program as the text that DEAP's `PrimitiveTree.from_string` reads."""

from __future__ import annotations

import keyword
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial, reduce
from itertools import pairwise

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.ir.interface import Interface
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.tree import Binding, Node, UserFunction
from sexp_rgp.operators import Family
from sexp_rgp.syntax.capitals import as_written, capitals_in
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.printer import MAX_PRINTED_CHARACTERS
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.trees.export.names import Names
from sexp_rgp.trees.export.worldless import OpaqueLowerer

MAX_NODES = 500_000  # with each function written out at each call

# As Python's `operator` and `math` name them, by our name and the count of arguments. An operator
# that is not here keeps its name.
_PRIMITIVES = {
    ("+", 2): "add", ("-", 2): "sub", ("-", 1): "neg", ("*", 2): "mul", ("/", 2): "truediv",
    ("<", 2): "lt", ("<=", 2): "le", (">", 2): "gt", (">=", 2): "ge", ("=", 2): "eq",
    ("eql", 2): "eq", ("/=", 2): "ne", ("and", 2): "and_", ("or", 2): "or_", ("not", 1): "not_",
    ("if", 3): "if_then_else", ("expt", 2): "pow", ("atan", 2): "atan2", ("signum", 1): "sign",
    ("ceiling", 1): "ceil", ("truncate", 1): "trunc", ("rem", 2): "fmod",
}  # fmt: skip


def to_deap(program: Program, world: Interface | None) -> tuple[str, tuple[str, ...]]:
    """A line for each control, and notes on the primitive set. A choice takes its first option."""
    program = program.unshared()
    with deep_recursion():
        if world is None:
            lowerer = OpaqueLowerer(program)
            tree = lowerer.lower_form(program.controller, program.span, [])
            writer = _Writer(program, None, [*lowerer.actions], [*lowerer.opaque.values()])
        else:
            tree, writer = lower(program, world), _Writer(program, world, world.actions, ())
        outputs = max([len(part.args) for part in tree.parts() if part.code == op.CONTROL] + [1])
        lines = []
        for writer.output in range(len(world.controls) or 1 if world else outputs):
            lines.append(writer.text(tree, {}))
    return "\n".join(lines) + "\n", writer.notes()


class _Writer:
    def __init__(
        self,
        program: Program,
        world: Interface | None,
        actions: Sequence[str],
        opaque: Sequence[UserFunction],
    ) -> None:
        self.program, self.world, self.actions, self.opaque = program, world, actions, opaque
        self.capitals = capitals_in(program.source)
        self.names = Names([*keyword.kwlist, *_PRIMITIVES.values()])
        self.spelled: dict[object, str] = {}
        self.arguments: dict[str, int | None] = {}  # with the index of each one's observation
        self.primitives: dict[str, None] = {}
        self.output = self.nodes = 0
        self.can_fail = False

    def notes(self) -> tuple[str, ...]:
        arguments = [
            name if index is None or name == f"ARG{index}" else f"{name} (ARG{index})"
            for name, index in sorted(self.arguments.items(), key=lambda one: (one[1] or 0, one[0]))
        ]
        listed = {"Arguments": arguments, "Primitives": sorted(self.primitives)}
        notes = [f"{title}: {', '.join(names)}." for title, names in listed.items() if names]
        if self.can_fail and "if_then_else/3" in self.primitives:
            notes.append("DEAP evaluates both branches of a test, so no test guards a division.")
        return tuple(notes)

    def text(self, node: Node, scope: Mapping[Binding, str]) -> str:
        self.nodes += 1
        text = self._text(node, scope)
        if self.nodes > MAX_NODES or len(text) > MAX_PRINTED_CHARACTERS:
            raise RgpError("written out as one tree, this would be too large", self.program.span)
        return text

    def _text(self, node: Node, scope: Mapping[Binding, str]) -> str:
        code, args, family = node.code, node.args, node.operator.family
        if family in (Family.MEMORY, Family.STATE):
            raise RgpError("a DEAP tree has no memory; export this to Python or C", node.span)
        if code == op.RANDMOVE:
            raise RgpError("`randmove` cannot be exported: it is random", node.span)
        if self.world is None and (code == op.PICKMOVE or (family is Family.CHOICE and args[1:])):
            raise RgpError("a choice is learned before it is exported; give its world", node.span)
        if node.effects.acts and node.effects.returns:
            raise RgpError("a DEAP tree always has a value; give each branch an action", node.span)
        if code == op.LET:
            value = self._renamed(node) or self.text(args[0], scope)
            return self.text(args[1], {**scope, node.value: value})
        if code == op.PROGN:
            if any(step.effects.acts for step in args[:-1]):
                raise RgpError("a DEAP tree has no steps; write these as one `if`", node.span)
            return self.text(args[-1], scope)
        if family is Family.CHOICE or code in (op.CONTROL, op.ACT_BY_NUMBER, op.FLOAT):
            return self.text(args[self.output if code == op.CONTROL else 0], scope)
        if code == op.VARIABLE:
            return scope.get(node.value) or self._argument(node.value.name)
        # Python takes a test for 1 or 0, and a number for a test, with no further primitive.
        is_count = code == op.IF and _is(args[1], 1) and _is(args[2], 0)
        if is_count and args[0].code in (*op.COMPARISONS, op.NOT) and args[0].code != op.UNEQUAL:
            return self.text(args[0], scope)
        if code in (op.IF, op.NOT) and args[0].code == op.UNEQUAL and _is(args[0].args[-1], 0):
            args = (args[0].args[0], *args[1:])
        parts = [self.text(arg, scope) for arg in args]
        if code == op.CALL:
            return self._call(node.value, parts, scope)
        return self._operation(node.operator, parts) if args else self._leaf(node)

    def _renamed(self, let: Node) -> str:
        """An import binds the tool's own name, such as ARG0, to an observation."""
        value = let.args[0]
        if value.code != op.OBSERVATION or int(value.value) in self.spelled:
            return ""
        self.spelled[int(value.value)] = self._name(let.value.name)
        return self._leaf(value)

    def _leaf(self, node: Node) -> str:
        if node.code == op.OBSERVATION and self.world:
            index = int(node.value)
            name = self.spelled.setdefault(index, self._name(self.world.observations[index].name))
            self.arguments[name] = index
            return name
        if node.operator.family is Family.ACTION:
            return (
                str(int(node.value))
                if self.world
                else self._argument(self.actions[int(node.value)])
            )
        if node.code == op.TRUTH:
            return str(bool(node.value))
        return repr(float(node.value) if type(node.value) is Fraction else node.value)

    def _argument(self, name: str) -> str:
        self.arguments.setdefault(spelled := self._name(name), None)
        return spelled

    def _name(self, name: str) -> str:
        if name not in self.spelled:
            written = as_written(name, self.capitals)
            written = re.sub(r"^obs-(?=\d+$)", "ARG", "protectedDiv" if name == "%" else written)
            wanted = re.sub(r"^(?=\d|$)", "_", re.sub(r"\W+", "_", written))
            self.spelled[name] = self.names.new_global(wanted)
        return self.spelled[name]

    def _call(self, function: UserFunction, parts: list[str], scope: Mapping[Binding, str]) -> str:
        if function in self.opaque or _is_protected(function):
            return self._applied(self._name(function.name), *parts)
        return self.text(
            function.body, {**scope, **dict(zip(function.parameters, parts, strict=True))}
        )

    def _operation(self, operator: op.Operator, parts: list[str]) -> str:
        name, count = operator.name, len(parts)
        self.can_fail |= not operator.is_total
        both, primitive = partial(self._primitive, "and"), partial(self._primitive, name)
        if operator.ranges:  # each is a low, a value and a high
            by_name = dict(
                zip([*operator.parameters.split(), *operator.observes], parts, strict=True)
            )
            pairs = [
                pair
                for names in operator.ranges
                for pair in pairwise(by_name[one] for one in names)
            ]
            return reduce(both, [self._primitive("<=", *pair) for pair in pairs])
        if operator.family is Family.COMPARISON:
            return reduce(both, [primitive(*pair) for pair in pairwise(parts)])
        if name == "clip":
            return self._primitive("min", self._primitive("max", *parts[:2]), parts[2])
        if count == 2 and name == "log":
            return self._primitive("/", *map(primitive, parts))
        if count == 2 and operator.exactness is op.Exactness.WHOLE:
            return primitive(self._primitive("/", *parts))
        if count == 1 and name in ("-", "/"):
            return primitive(*parts) if name == "-" else primitive("1", *parts)
        return reduce(primitive, parts) if "&rest" in operator.parameters else primitive(*parts)

    def _primitive(self, name: str, *parts: str) -> str:
        return self._applied(_PRIMITIVES.get((name, len(parts)), name), *parts)

    def _applied(self, name: str, *parts: str) -> str:
        self.primitives[f"{name}/{len(parts)}"] = None
        return f"{name}({', '.join(parts)})"


def _is(node: Node, number: int) -> bool:
    return node.code == op.CONSTANT and type(node.value) is int and node.value == number


def _is_protected(function: UserFunction) -> bool:
    """Its test guards what could fail. Written out it would not, since DEAP skips no branch."""
    effects, parts = function.body.effects, function.body.parts()
    is_closed = effects.is_pure and not effects.acts and effects.free <= {*function.parameters}
    can_fail = not all(part.operator.is_total for part in parts)
    return is_closed and can_fail and any(part.code == op.IF for part in parts)
