"""Trees become functions and statements, in whichever language a dialect spells.

Each user function stays a function, with the observations that it reads as further parameters.
One with memory is also given the cells of its call, or the controller's state, or both.
Code that is nested too deeply for a compiler moves into functions of its own.
"""

import re
from collections import ChainMap
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.ir import kinds
from sexp_rgp.ir.building import function_call
from sexp_rgp.ir.inlining import ONLY_WHOLE
from sexp_rgp.ir.kinds import TRUTH, WHOLE, Kind
from sexp_rgp.ir.tree import Binding, Node, StateVariable, UserFunction, operation
from sexp_rgp.operators import ATOM, LOGIC, NEGATION, OPERATORS, Family
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.trees.export.clipping import Range, range_of
from sexp_rgp.trees.export.dialect import (
    INDENT,
    Cells,
    ControllerCode,
    Dialect,
    Expression,
    Field,
    FunctionCode,
)
from sexp_rgp.trees.export.names import Names, comment, identifier
from sexp_rgp.trees.export.sequencing import Sequencer

# C99 promises 63 levels of parentheses, and Python allows 100 of indentation.
MAX_NESTING = 50
# C names the middle of a range test twice, so one that is taller than this becomes a function.
MAX_REPEATED_HEIGHT = 3
# Past this indentation, the larger branch of an `if` is the one left unindented.
COMFORTABLE_INDENT = 8
# Versions of functions to try, for different kinds of argument.
MAX_VERSIONS = 50_000
MAX_CELLS = 100_000
# What the controller's state has beside the program's own variables and cells.
_OWN_FIELDS = "clock", "qtable", "reset", "reward"


class Let(NamedTuple):
    binding: Binding
    value: Expression


class Version(NamedTuple):
    """A function as it is defined for certain kinds of argument."""

    name: str
    result: Kind
    takes_state: bool
    cells: Cells


@dataclass
class Body:
    """A function being written. A line that is an Expression is returned, in the result's kind."""

    variables: dict[Binding | int, Expression] = field(default_factory=dict)
    used: set[Binding | int] = field(default_factory=set)
    names: dict[str, int] = field(default_factory=dict)
    lines: list[tuple[int, str | Expression | Let]] = field(default_factory=list)
    state: str = "state"  # its name for the controller's state
    own_cells: str = "cells"
    uses_state: bool = False
    cells: dict[str, int | Cells] = field(default_factory=dict)
    field_names: dict[str, int] = field(default_factory=dict)

    def add(self, indent: int, lines: Sequence[str | Expression | Let]) -> None:
        self.lines += [(indent, line) for line in lines]


def translate(controller: Node, dialect: Dialect, about: list[str]) -> str:
    """The file's text. Unless the dialect is for learning, each choice takes its first option."""
    sequencer = Sequencer(len(dialect.world.actions), dialect.learning)
    held: dict[StateVariable, Kind] = {}
    with deep_recursion():
        tree = sequencer.sequenced(controller).tree
        # A variable's kind depends on what is assigned to it, and that on the variables' kinds.
        while True:
            dialect.words.clear()
            translator = _Translator(dialect, sequencer.options, held)
            code = translator.controller(tree)
            if translator.assigned == translator.held:
                break
            held = translator.assigned
    if translator.mistake:
        raise translator.mistake
    return dialect.file(about, code)


class _Translator:
    """`depth` is how deeply the code being written is nested in its statement."""

    def __init__(
        self, dialect: Dialect, options: list[int], held: dict[StateVariable, Kind]
    ) -> None:
        self.dialect, self.world = dialect, dialect.world
        self.options = options
        self.held, self.assigned = held, dict(held)
        self.mistake: RgpError | None = None  # which a wider kind of variable may mend
        self.names = Names([*dialect.reserved, "state", "cells", dialect.own])
        self.field_names = Names([*dialect.reserved, *_OWN_FIELDS])
        self.root = Body(state=dialect.own, own_cells=dialect.own)
        self.fields: dict[StateVariable, str] = {}
        self.has_clock = False
        self.ranges: ChainMap[Binding, Range] = ChainMap()
        self.constants: dict[str, tuple[str, str]] = {}
        self.functions: dict[Hashable, tuple[str, str]] = {}
        self.versions: dict[tuple[UserFunction, tuple[Kind, ...]], Version] = {}

    def controller(self, controller: Node) -> ControllerCode:
        body = self.root
        indices = sorted(index for index in controller.effects.free if isinstance(index, int))
        for index in indices:
            self._declare(index, self.dialect.kind_of(index), body)
        self._statements(controller, body, 0, acting=True)
        observed = {index: body.variables[index].text for index in indices if index in body.used}
        lines = self._lines(body, TRUTH)
        definitions = [text for _, text in self.functions.values()]
        if self.constants:
            definitions.insert(0, "\n".join(text for _, text in self.constants.values()))
        variables = [
            Field(name, self._held_as(self._initial(each), self.held[each]), each.lasts_lifetime)
            for each, name in self.fields.items()
        ]
        memory = (
            variables,
            _cells_of("", body, controller),
            self.has_clock,
            body.uses_state,
            self.options,
        )
        return ControllerCode(definitions, observed, lines, controller.effects.returns, *memory)

    def _declare(self, binding: Binding | int, kind: Kind, body: Body) -> Expression:
        named = self.world.observations[binding] if isinstance(binding, int) else binding
        name = self.names.new_local(identifier(named.name), body.names)
        body.variables[binding] = Expression(name, ATOM, kind)
        return body.variables[binding]

    def _lines(self, body: Body, result: Kind) -> list[str]:
        lines = []
        for indent, line in body.lines:
            if isinstance(line, Let):
                name = body.variables[line.binding].text
                texts = self.dialect.bind(name, line.value, line.binding in body.used)
            elif isinstance(line, Expression):
                texts = [self.dialect.give.format(self._held_as(line, result).text)]
            else:
                texts = [line]
            lines += [
                INDENT * indent + text for each in texts for text in self.dialect.statement(each)
            ]
        return lines

    def _call(self, function: UserFunction, arguments: list[Expression], body: Body) -> Expression:
        """A call of the function, which is defined if it has not been."""
        captured = _in_order(function.body.effects.free.difference(function.parameters))
        body.used.update(captured)
        arguments = arguments + [body.variables[binding] for binding in captured]
        key = function, tuple(argument.kind for argument in arguments)
        if key not in self.versions:
            if len(self.versions) > MAX_VERSIONS:
                message = f"this program needs over {MAX_VERSIONS:,} functions, which is the limit"
                raise RgpError(message, function.body.span)
            self.versions[key] = self._define(function, [*function.parameters, *captured], key[1])
        name, result, takes_state, cells = self.versions[key]
        texts = [argument.text for argument in arguments]
        if cells.fields:
            texts.insert(0, self._new_cell(identifier(function.name), cells, body).text)
        if takes_state:
            texts.insert(0, self._state(body).text)
        return Expression(self.dialect.call(name, texts, function.body.effects.acts), ATOM, result)

    def _define(
        self, function: UserFunction, bindings: list[Binding | int], given: Sequence[Kind]
    ) -> Version:
        body, acting = Body(), function.body.effects.acts
        parameters = [self._declare(b, kind, body) for b, kind in zip(bindings, given, strict=True)]
        self._statements(function.body, body, 0, acting)
        if acting and function.body.effects.returns:
            body.add(0, [self.dialect.no_action])
        results = [line.kind for _, line in body.lines if isinstance(line, Expression)]
        result = kinds.either(results or [TRUTH])
        unused = [body.variables[binding].text for binding in bindings if binding not in body.used]
        lines = [line for name in unused for line in self.dialect.ignore(name)]
        lines += self._lines(body, result)
        needs = {body.state: body.uses_state, body.own_cells: body.cells}
        memory = [name for name, is_needed in needs.items() if is_needed]
        definition = FunctionCode(
            comment(function.help), parameters, None if acting else result, lines, memory
        )
        # Versions for different kinds of argument mostly come out the same.
        key = function.name, self.dialect.function("", definition)
        if key not in self.functions:
            name = self.names.new_global(self.dialect.prefix + identifier(function.name))
            self.functions[key] = name, self.dialect.function(name, definition)
        name = self.functions[key][0]
        return Version(name, result, body.uses_state, _cells_of(name, body, function.body))

    def _state(self, body: Body) -> Expression:
        body.uses_state = True
        return Expression(body.state, ATOM, Kind())

    def _new_cell(self, wanted: str, content: int | Cells, body: Body) -> Expression:
        name = self.field_names.new_local(wanted, body.field_names)
        body.cells[name] = content
        place = self.dialect.member.format(body.own_cells, name)
        return Expression(self.dialect.reference.format(place), ATOM, Kind())

    def _variable(self, variable: StateVariable, body: Body) -> Expression:
        if variable not in self.fields:
            wanted = identifier(variable.name)
            self.fields[variable] = self.field_names.new_local(wanted, self.root.field_names)
        if variable not in self.held:
            kind = kinds.of_initial(variable)
            self.held[variable] = self.assigned[variable] = _unbounded(kind)
        place = self.dialect.member.format(self._state(body).text, self.fields[variable])
        return Expression(place, ATOM, self.held[variable])

    def _initial(self, variable: StateVariable) -> Expression:
        code = op.TRUTH if isinstance(variable.initial, bool) else op.CONSTANT
        return self._constant(Node(code, variable.initial))

    def _assign(self, node: Node, body: Body, indent: int) -> Expression:
        """Gives the variable, which then has the value."""
        value, variable = self._value(node.args[0], body, 0), self._variable(node.value, body)
        kind = kinds.either([self.assigned[node.value], value.kind])
        self.assigned[node.value] = _unbounded(kind)
        self.dialect.check(kind, node.span)
        parts = [variable, self._held_as(value, variable.kind)]
        body.add(indent, [self.dialect.apply("set", parts, Kind()).text])
        return variable

    def _memory(self, node: Node, body: Body, depth: int) -> Expression:
        name = node.operator.name
        if node.code == op.CLOCK:
            self.has_clock = True
            return self.dialect.apply(name, [self._state(body)], _unbounded(WHOLE))
        if node.code == op.PREVIOUS:
            codes = [self._value(node.args[0], body, depth)]
        else:
            codes = [self._number(part, body, depth) for part in node.args]
        subject = node.args[-1 if node.code == op.SMOOTH else 0]
        is_named = subject.code in (op.VARIABLE, op.OBSERVATION)
        wanted = f"{body.variables[subject.value].text}_{name}" if is_named else name
        cell = self._new_cell(wanted, node.code, body)
        kind = kinds.of_node(node, [code.kind for code in codes], self.world)
        self.dialect.check(kind, node.span)
        return self.dialect.apply(name if kind.is_number else "previous-test", [cell, *codes], kind)

    def _drawn(self, operator: str, number: int, count: int, body: Body) -> Expression:
        """One of `count` options, which the qtable picks."""
        parts = [self._state(body), Expression(str(number), ATOM, WHOLE)]
        return self.dialect.apply(operator, parts, kinds.of_number(count))

    def _statements(self, node: Node, body: Body, indent: int, acting: bool) -> None:
        """Code for the node's effects and its action, if any; or, if not `acting`, its value."""
        dialect, code, parts = self.dialect, node.code, node.args
        if acting and not _matters(node):
            return
        if code == op.LET:
            self._let(node, body, indent)
            self._statements(parts[1], body, indent, acting)
        elif code == op.PROGN:
            for part in parts[:-1]:
                self._statements(part, body, indent, acting=True)
            self._statements(parts[-1], body, indent, acting)
        elif code == op.SET_STATE:
            variable = self._assign(node, body, indent)
            body.add(indent, [] if acting else [variable])
        elif code == op.IF and indent < MAX_NESTING:
            self._branches(node, body, indent, acting)
        elif not acting:
            body.add(indent, [self._value(node, body, 0)])
        elif not node.effects.acts:
            body.add(indent, [dialect.apply("discard", [self._value(node, body, 0)], Kind()).text])
        elif node.operator.family is Family.ACTION:
            body.add(indent, self._action(node, body))
        else:
            call = self._value(node, body, 0) if code == op.CALL else self._apart(node, body)
            if node.effects.returns:
                body.add(
                    indent, dialect.attempt(call.text, self.names.new_local("taken", body.names))
                )
            else:
                body.add(indent, [dialect.give.format(call.text)])

    def _let(self, node: Node, body: Body, indent: int) -> None:
        binding, (form, rest) = node.value, node.args
        if not form.effects.is_pure and binding not in rest.effects.free:
            self._statements(form, body, indent, acting=True)
            return
        is_assignment = form.code == op.SET_STATE
        value = self._assign(form, body, indent) if is_assignment else self._value(form, body, 0)
        self.ranges[binding] = range_of(form, self.ranges)
        self._declare(binding, value.kind, body)
        body.add(indent, [Let(binding, value)])

    def _branches(self, node: Node, body: Body, indent: int, acting: bool) -> None:
        test, then, otherwise = node.args

        def ends(branch: Node) -> bool:
            return not (acting and branch.effects.returns)

        is_deep = indent >= COMFORTABLE_INDENT and then.effects.height > otherwise.effects.height
        if (is_deep and ends(otherwise)) or (acting and not _matters(then)):
            test, then, otherwise = operation(op.NOT, test, span=test.span), otherwise, then
        opening, middle, closing = self.dialect.block
        body.add(indent, [opening.format(self._test(test, body, 0).text)])
        self._block(then, body, indent + 1, acting)
        if ends(then) or not _matters(otherwise):
            body.add(indent, closing)
            self._statements(otherwise, body, indent, acting)
        else:
            body.add(indent, [middle])
            self._block(otherwise, body, indent + 1, acting)
            body.add(indent, closing)

    def _block(self, node: Node, body: Body, indent: int, acting: bool) -> None:
        count = len(body.lines)
        self._statements(node, body, indent, acting)
        if len(body.lines) == count:
            body.add(indent, [self.dialect.nothing])

    def _action(self, node: Node, body: Body) -> list[str]:
        if node.code == op.CONTROL:
            values = [self._number(part, body, 1) for part in node.args]
            return self.dialect.control(values, [range_of(part, self.ranges) for part in node.args])
        count = len(self.world.actions)
        if node.code == op.RANDMOVE:
            return [self.dialect.perform(self._drawn("randmove", count, count, body))]
        if node.code != op.ACT_BY_NUMBER:
            return [self.dialect.perform(int(node.value))]
        index = node.args[0]
        is_valid = type(index.value) is int and 0 <= index.value < count
        if index.code == op.TRUTH or (index.code == op.CONSTANT and not is_valid):
            raise RgpError(f"`act` takes a whole number from 0 to {count - 1}", node.span)
        return [self.dialect.perform(self._number(index, body, 1))]

    def _apart(self, expression: Node, body: Body) -> Expression:
        return self._call(_part(expression), [], body)

    def _test(self, node: Node, body: Body, depth: int) -> Expression:
        return self._as_truth(self._value(node, body, depth))

    def _as_truth(self, code: Expression) -> Expression:
        """Every number is true in Lisp, 0 too."""
        if not code.kind.is_number:
            return code
        # Python warns of `is` on a literal. Any other code is kept, so that its names stay in use.
        if not re.search(r"\b[A-Za-z_]", code.text):
            return Expression(self.dialect.truths[1], ATOM, TRUTH)
        return self.dialect.apply("is-true", [code], TRUTH)

    def _number(self, node: Node, body: Body, depth: int) -> Expression:
        code = self._value(node, body, depth)
        if code.kind.is_number:
            return code
        mistake = RgpError("a number is wanted here, but this gives t or nil", node.span)
        self.mistake = self.mistake or mistake
        return code._replace(kind=WHOLE)

    def _held_as(self, code: Expression, kind: Kind) -> Expression:
        if kind.is_number and not code.kind.is_number:
            is_nil = code.text == self.dialect.truths[0]
            return self.dialect.apply("nil" if is_nil else "as-number", [code], kind)
        return code

    def _value(self, node: Node, body: Body, depth: int) -> Expression:
        code, parts = node.code, node.args
        if code in (op.CONSTANT, op.TRUTH):
            return self._constant(node)
        if code in (op.VARIABLE, op.OBSERVATION):
            body.used.add(node.value)
            return body.variables[node.value]
        if code == op.STATE:
            return self._variable(node.value, body)
        if code == op.CHOICE:
            return self._drawn("decide", node.value, self.options[node.value], body)
        if code in (op.LET, op.PROGN, op.SET_STATE) or depth >= MAX_NESTING:
            return self._apart(node, body)
        depth += 1
        if node.operator.family is Family.MEMORY:
            return self._memory(node, body, depth)
        if code == op.CALL:
            return self._call(node.value, [self._value(part, body, depth) for part in parts], body)
        if code == op.IF:
            branches = [self._value(part, body, depth) for part in parts[1:]]
            return self._conditional(self._test(parts[0], body, depth), *branches)
        if code == op.NOT:
            return self.dialect.apply("not", [self._test(parts[0], body, depth)], TRUTH)
        if code in (op.AND, op.OR):
            return self._connective(node, body, depth)
        if code in op.TESTS:
            return self._comparison(node, body, depth)
        return self._arithmetic(node, body, depth)

    def _constant(self, node: Node) -> Expression:
        value, dialect = node.value, self.dialect
        if node.code == op.TRUTH:
            value = bool(value)
        else:
            dialect.check_constant(value, node.span)
        kind = TRUTH if isinstance(value, bool) else kinds.of_number(value)
        if not node.name:
            is_number = kind.is_number
            return (
                dialect.number(value)
                if is_number
                else Expression(dialect.truths[value], ATOM, kind)
            )
        if node.name not in self.constants:
            name = self.names.new_global((dialect.prefix + identifier(node.name)).upper())
            self.constants[node.name] = name, dialect.constant(name, value)
        return Expression(self.constants[node.name][0], ATOM, kind)

    def _conditional(self, test: Expression, then: Expression, otherwise: Expression) -> Expression:
        kind = kinds.either([then.kind, otherwise.kind])
        branches = [self._held_as(then, kind), self._held_as(otherwise, kind)]
        return self.dialect.apply("if", [test, *branches], kind)

    def _connective(self, node: Node, body: Body, depth: int) -> Expression:
        codes = [self._value(part, body, depth + 1) for part in node.args]
        if node.code == op.AND and codes[-1].kind.is_number:
            nil = Expression(self.dialect.truths[0], ATOM, TRUTH)
            return self._conditional(self._joined("and", codes[:-1]), codes[-1], nil)
        if node.code == op.OR and any(code.kind.is_number for code in codes):
            kind = kinds.either([code.kind for code in codes])
            made = self._held_as(codes[-1], kind)
            for code in reversed(codes[:-1]):
                made = self.dialect.apply("or", [self._held_as(code, kind), made], kind)
            return made
        return self._joined(node.operator.name, codes)

    def _joined(self, operator: str, codes: list[Expression]) -> Expression:
        tests = [self._as_truth(code) for code in codes]
        word = self.dialect.connectives[operator]
        text = f" {word} ".join(test.within(NEGATION) for test in tests)
        return tests[0] if len(tests) == 1 else Expression(text, LOGIC, TRUTH)

    def _comparison(self, node: Node, body: Body, depth: int) -> Expression:
        test, parts = node.operator, list(node.args)
        for index in range(1, len(parts) - 1):
            if parts[index].effects.height > MAX_REPEATED_HEIGHT:
                parts[index] = function_call(_part(parts[index]), [], parts[index].span)
        codes = [self._number(part, body, depth) for part in parts]
        if node.code == op.EQL and not all(code.kind.is_whole for code in codes):
            raise RgpError(ONLY_WHOLE, node.span)
        # Ratios are compared by multiplying across.
        both = kinds.either([code.kind for code in codes])
        self.dialect.check(both._replace(top=both.top * both.bottom), node.span)
        if test.family is Family.COMPARISON:
            return self.dialect.chain(test.rules[2], codes)
        given = dict(zip((*test.parameters.split(), *test.observes), codes, strict=True))
        at_most = OPERATORS[op.AT_MOST].rules[2]
        ranges = [[given[name] for name in names] for names in test.ranges]
        return self._joined("and", [self.dialect.chain(at_most, ends) for ends in ranges])

    def _arithmetic(self, node: Node, body: Body, depth: int) -> Expression:
        parts = list(node.args)
        if node.code == op.DIVIDE and len(parts) == 1:
            parts.insert(0, Node(op.CONSTANT, 1, span=node.span))
        # Each further operand nests the earlier ones a level deeper.
        if len(parts) > (most := MAX_NESTING // 2) + 1:
            parts[:-most] = [node.with_args(parts[:-most])]
        codes = [self._number(part, body, depth + max(len(parts) - 2, 0)) for part in parts]
        if len(codes) in node.operator.rules:
            return self._applied(codes, node)
        return reduce(lambda total, code: self._applied([total, code], node), codes)

    def _applied(self, codes: list[Expression], node: Node) -> Expression:
        name, kind = node.operator.name, kinds.of_result(node.code, [code.kind for code in codes])
        last = node.args[-1]
        is_count = last.code == op.CONSTANT and type(last.value) is int and last.value >= 0
        if node.code == op.EXPT and is_count:
            name, kind = "power", kinds.of_power(codes[0].kind, last.value)
        self.dialect.check(kind, node.span)
        return self.dialect.apply(name, codes, kind)


def _unbounded(kind: Kind) -> Kind:
    """A count has no known bound, so it is taken to be small, though it may divide into ratios."""
    return kind._replace(top=2) if kind.exact else kind


def _matters(node: Node) -> bool:
    return node.effects.acts or not node.effects.is_pure


def _cells_of(function: str, body: Body, tree: Node) -> Cells:
    total = sum(each.total if isinstance(each, Cells) else 1 for each in body.cells.values())
    if total > MAX_CELLS:
        raise RgpError(
            f"this needs over {MAX_CELLS:,} cells of memory, which is the limit", tree.span
        )
    return Cells(function, body.cells, total)


def _part(tree: Node) -> UserFunction:
    return UserFunction("part", "", [], tree)


def _in_order(bindings: Iterable[Binding | int]) -> list[Binding | int]:
    """Local variables as they were made, then the observations."""
    return sorted(bindings, key=lambda one: (1, one) if isinstance(one, int) else (0, one.serial))
