"""Trees become functions and statements, in whichever language a dialect spells.

Each user function stays a function, with the observations that it reads as further parameters.
Code that is nested too deeply for a compiler moves into functions of its own.
"""

from collections.abc import Iterable, Sequence

from sexp_rgp import operators as op
from sexp_rgp.ir import kinds
from sexp_rgp.ir.kinds import TRUTH, Kind
from sexp_rgp.ir.tree import Binding, Function, Node, operation
from sexp_rgp.operators import ATOM, Family
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.trees.export.dialect import INDENT, Code, Dialect, FunctionCode
from sexp_rgp.trees.export.names import comment, identifier
from sexp_rgp.trees.export.values import MAX_NESTING, Body, Let, ValueWriter

# Past this indentation, the larger branch of an `if` is the one left unindented.
COMFORTABLE_INDENT = 8
# Versions of functions to try, for different kinds of argument.
MAX_VERSIONS = 50_000


def translate(controller: Node, dialect: Dialect, about: list[str]) -> str:
    """The file's text. Each choice takes its first option."""
    with deep_recursion():
        return _Translator(dialect).file(controller, about)


class _Translator(ValueWriter):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect)
        self.functions: dict[tuple[str, str], tuple[str, str]] = {}
        self.versions: dict[tuple[Function, tuple[Kind, ...]], tuple[str, Kind]] = {}

    def file(self, controller: Node, about: list[str]) -> str:
        body = Body()
        indices = sorted(index for index in controller.effects.free if isinstance(index, int))
        for index in indices:
            self._declare(index, self.dialect.kind_of(index), body)
        self._statements(controller, body, 0, acting=True)
        observed = {index: body.variables[index].text for index in indices if index in body.used}
        lines = self._lines(body, TRUTH)
        constants = "\n".join(text for _, text in self.constants.values())
        definitions = [constants] * bool(constants) + [text for _, text in self.functions.values()]
        return self.dialect.file(about, definitions, observed, lines, controller.effects.returns)

    def _declare(self, binding: Binding | int, kind: Kind, body: Body) -> Code:
        named = self.world.observations[binding] if isinstance(binding, int) else binding
        name = self.names.new_local(identifier(named.name), body.names)
        body.variables[binding] = Code(name, ATOM, kind)
        return body.variables[binding]

    def _lines(self, body: Body, result: Kind) -> list[str]:
        lines = []
        for indent, line in body.lines:
            if isinstance(line, Let):
                name = body.variables[line.binding].text
                texts = self.dialect.bind(name, line.value, line.binding in body.used)
            elif isinstance(line, Code):
                texts = [self.dialect.give.format(self._held_as(line, result).text)]
            else:
                texts = [line]
            lines += [INDENT * indent + text for text in texts]
        return lines

    def _call(self, function: Function, arguments: list[Code], body: Body) -> Code:
        captured = _in_order(function.body.effects.free.difference(function.parameters))
        body.used.update(captured)
        arguments = arguments + [body.variables[binding] for binding in captured]
        key = function, tuple(argument.kind for argument in arguments)
        if key not in self.versions:
            if len(self.versions) > MAX_VERSIONS:
                message = f"this program needs over {MAX_VERSIONS:,} functions, which is the limit"
                raise RgpError(message, function.body.span)
            self.versions[key] = self._define(function, [*function.parameters, *captured], key[1])
        name, result = self.versions[key]
        texts = [argument.text for argument in arguments]
        return Code(self.dialect.call(name, texts, function.body.effects.acts), ATOM, result)

    def _define(
        self, function: Function, bindings: list[Binding | int], given: Sequence[Kind]
    ) -> tuple[str, Kind]:
        body, acting = Body(), function.body.effects.acts
        parameters = [self._declare(b, kind, body) for b, kind in zip(bindings, given, strict=True)]
        self._statements(function.body, body, 0, acting)
        if acting and function.body.effects.returns:
            body.add(0, [self.dialect.no_action])
        results = [line.kind for _, line in body.lines if isinstance(line, Code)]
        result = kinds.either(results or [TRUTH])
        unused = [body.variables[binding].text for binding in bindings if binding not in body.used]
        lines = [line for name in unused for line in self.dialect.ignore(name)]
        lines += self._lines(body, result)
        definition = FunctionCode(
            comment(function.help), parameters, None if acting else result, lines
        )
        # Versions for different kinds of argument mostly come out the same.
        key = function.name, self.dialect.function("", definition)
        if key not in self.functions:
            name = self.names.new_global(self.dialect.prefix + identifier(function.name))
            self.functions[key] = name, self.dialect.function(name, definition)
        return self.functions[key][0], result

    def _statements(self, form: Node, body: Body, indent: int, acting: bool) -> None:
        """Code that takes the form's action, if any; or, if not `acting`, that gives its value."""
        dialect, code, parts = self.dialect, form.code, form.args
        if acting and not form.effects.acts:
            return
        if code in op.CHOICES:
            self._statements(parts[0], body, indent, acting)
        elif code == op.LET:
            value = self._value(parts[0], body, 0)
            self._declare(form.value, value.kind, body)
            body.add(indent, [Let(form.value, value)])
            self._statements(parts[1], body, indent, acting)
        elif code == op.PROGN:
            for part in parts:
                self._statements(part, body, indent, acting)
        elif code == op.IF and indent < MAX_NESTING:
            self._branches(form, body, indent, acting)
        elif not acting:
            body.add(indent, [self._value(form, body, 0)])
        elif form.operator.family is Family.ACTION:
            body.add(indent, self._action(form, body))
        else:
            call = self._value(form, body, 0) if code == op.CALL else self._apart(form, body)
            if form.effects.returns:
                body.add(
                    indent, dialect.attempt(call.text, self.names.new_local("taken", body.names))
                )
            else:
                body.add(indent, [dialect.give.format(call.text)])

    def _branches(self, form: Node, body: Body, indent: int, acting: bool) -> None:
        test, then, otherwise = form.args

        def ends(branch: Node) -> bool:
            return not (acting and branch.effects.returns)

        is_deep = indent >= COMFORTABLE_INDENT and then.effects.height > otherwise.effects.height
        if (is_deep and ends(otherwise)) or (acting and not then.effects.acts):
            test, then, otherwise = operation(op.NOT, test, span=test.span), otherwise, then
        opening, middle, closing = self.dialect.block
        body.add(indent, [opening.format(self._test(test, body, 0).text)])
        self._block(then, body, indent + 1, acting)
        if ends(then) or not otherwise.effects.acts:
            body.add(indent, closing)
            self._statements(otherwise, body, indent, acting)
        else:
            body.add(indent, [middle])
            self._block(otherwise, body, indent + 1, acting)
            body.add(indent, closing)

    def _block(self, form: Node, body: Body, indent: int, acting: bool) -> None:
        count = len(body.lines)
        self._statements(form, body, indent, acting)
        if len(body.lines) == count:
            body.add(indent, [self.dialect.nothing])

    def _action(self, form: Node, body: Body) -> list[str]:
        if form.code == op.CONTROL:
            return self.dialect.control([self._number(part, body, 1) for part in form.args])
        if form.code != op.ACT_BY_NUMBER:
            return [self.dialect.perform(int(form.value))]
        if form.args[0].code in (op.CONSTANT, op.TRUTH):
            last = len(self.world.actions) - 1
            raise RgpError(f"`act` takes a whole number from 0 to {last}", form.span)
        return [self.dialect.perform(self._number(form.args[0], body, 1))]


def _in_order(bindings: Iterable[Binding | int]) -> list[Binding | int]:
    """Local variables as they were made, then the observations."""
    return sorted(bindings, key=lambda one: (1, one) if isinstance(one, int) else (0, one.serial))
