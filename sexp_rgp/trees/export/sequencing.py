"""A tree whose effects come in Lisp's order, however a language evaluates an expression.

C takes operands in any order, and both languages skip or repeat parts of a range test. Where that
could be noticed, the operands are first named in a `let`. Choices become tests on the way.
"""

from enum import IntEnum
from typing import NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Binding, Node, UserFunction, operation
from sexp_rgp.operators import Family


class Use(IntEnum):
    """The most that a tree does with state."""

    NONE = 0
    READS = 1
    KEEPS = 2  # it changes cells, which no other form can see
    CHANGES = 3  # it sets a variable or makes a decision


class Sequenced(NamedTuple):
    tree: Node
    use: Use


class Sequencer:
    """With `learning`, a decision is a CHOICE with no options, whose value is its qstate.

    Otherwise each choice takes its first option.
    """

    def __init__(self, actions: int, learning: bool) -> None:
        self.actions, self.learning = actions, learning
        self.options: list[int] = []  # the count for each qstate
        self._qstates: dict[int, int] = {}
        self._functions: dict[UserFunction, tuple[UserFunction, Use]] = {}

    def sequenced(self, node: Node) -> Sequenced:
        if node.effects.is_pure:
            return Sequenced(node, Use.NONE)
        is_decision = node.code == op.CHOICE and not node.args
        if node.code in op.CHOOSERS and not is_decision:
            return self.sequenced(self._chosen(node))
        parts, use = [self.sequenced(arg) for arg in node.args], _own_use(node)
        if node.code == op.CALL:
            function, use = self._function(node.value)
            node = node._replace(value=function)
        if node.code == op.OR and _needs_branches(parts):
            return self.sequenced(_as_branches(node))
        return Sequenced(_in_order(node, parts), max([use, *(part.use for part in parts)]))

    def _function(self, function: UserFunction) -> tuple[UserFunction, Use]:
        if function not in self._functions:
            body, use = self.sequenced(function.body)
            made = UserFunction(function.name, function.help, function.parameters, body)
            self._functions[function] = made, use
        return self._functions[function]

    def _chosen(self, choice: Node) -> Node:
        options = choice.args or [Node(op.ACT, choice.value, span=choice.span)]
        if not self.learning:
            return options[0]
        if choice.slot not in self._qstates:
            self._qstates[choice.slot] = len(self.options)
            self.options.append(self.actions if choice.code == op.PICKMOVE else len(options))
        decision = Node(op.CHOICE, self._qstates[choice.slot], span=choice.span)
        if choice.code == op.PICKMOVE:
            return operation(op.ACT_BY_NUMBER, decision, span=choice.span)
        name = Binding("option")
        option = decision if len(options) == 2 else Node(op.VARIABLE, name)
        made = options[-1]
        for index in reversed(range(len(options) - 1)):
            is_picked = operation(op.EQUAL, option, Node(op.CONSTANT, index))
            made = operation(op.IF, is_picked, options[index], made, span=choice.span)
        return made if option is decision else Node(op.LET, name, (decision, made))


def _own_use(node: Node) -> Use:
    if node.code in (op.SET_STATE, op.CHOICE):
        return Use.CHANGES
    if node.code in (op.STATE, op.CLOCK):
        return Use.READS
    return Use.KEEPS if node.operator.family is Family.MEMORY else Use.NONE


def _needs_branches(parts: list[Sequenced]) -> bool:
    """In C, an `or` of numbers is a function, which evaluates them all."""
    is_lazy = all(_is_test(part.tree) for part in parts)
    return not is_lazy and any(part.use >= Use.KEEPS for part in parts[1:])


def _is_test(node: Node) -> bool:
    if node.code in (op.AND, op.OR):
        return all(map(_is_test, node.args))
    return node.code in (*op.TESTS, op.NOT, op.TRUTH)


def _as_branches(node: Node) -> Node:
    made = node.args[-1]
    for part in reversed(node.args[:-1]):
        found = Node(op.VARIABLE, Binding("value"))
        made = Node(op.LET, found.value, (part, operation(op.IF, found, found, made)))
    return made


def _in_order(node: Node, parts: list[Sequenced]) -> Node:
    """The node on these parts, after whichever of them need statements of their own."""
    args = [part.tree for part in parts]
    is_lazy = node.code in (op.LET, op.PROGN) or node.operator.family in _LAZY
    operands = parts[:1] if is_lazy else parts
    uses = [part.use for part in operands]
    last = max((index for index, use in enumerate(uses) if use), default=0)
    # The operands before this place are named, if they have to do with state.
    named = last if Use.CHANGES in uses else 0
    if node.code in op.TESTS and len(parts) > 2 and max(uses) >= Use.KEEPS:
        named = len(parts)
    steps = []
    for index, (operand, use) in enumerate(operands):
        while use is Use.CHANGES and operand.code == op.LET:
            steps.append((operand.value, operand.args[0]))
            operand = operand.args[1]
        is_statement = operand.code == op.SET_STATE and node.code not in (op.LET, op.PROGN)
        if is_statement or (index < named and not operand.effects.is_pure):
            steps.append((Binding(_name_for(operand)), operand))
            operand = Node(op.VARIABLE, steps[-1][0], span=operand.span)
        args[index] = operand
    made = node.with_args(args)
    for binding, value in reversed(steps):
        made = Node(op.LET, binding, (value, made), span=node.span)
    return made


_LAZY = Family.BRANCH, Family.LOGIC


def _name_for(value: Node) -> str:
    if value.operator.family is Family.STATE:
        return str(value.value.name)
    return value.operator.name if value.operator.family is Family.MEMORY else "value"
