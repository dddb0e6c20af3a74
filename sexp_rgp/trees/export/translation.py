"""Expressions become functions and statements, in whichever language a dialect spells.

Each user function stays a function, with the observations that it reads as further parameters.
Code that is nested too deeply for a compiler moves into functions of its own.
"""

from collections.abc import Iterable, Sequence

from sexp_rgp.agent import expressions as ex
from sexp_rgp.agent.expressions import CHOICES, Binding, Expression, Routine
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.trees.export import kinds
from sexp_rgp.trees.export.dialect import ATOM, INDENT, Code, Dialect, Function
from sexp_rgp.trees.export.kinds import TRUTH, Kind
from sexp_rgp.trees.export.names import comment, identifier
from sexp_rgp.trees.export.values import MAX_NESTING, Body, Let, ValueWriter
from sexp_rgp.worlds.names import action_numbers

# Past this indentation, the larger branch of an `if` is the one left unindented.
COMFORTABLE_INDENT = 8
# Versions of functions to try, for different kinds of argument.
MAX_VERSIONS = 50_000


def translate(controller: Expression, dialect: Dialect, about: list[str]) -> str:
    """The file's text. Each choice takes its first option."""
    with deep_recursion():
        return _Translator(dialect).file(controller, about)


class _Translator(ValueWriter):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect)
        self.functions: dict[tuple[str, str], tuple[str, str]] = {}
        self.versions: dict[tuple[Routine, tuple[Kind, ...]], tuple[str, Kind]] = {}

    def file(self, controller: Expression, about: list[str]) -> str:
        body = Body()
        for binding in _in_order(controller.free):
            assert binding.observation is not None
            self._declare(binding, self.dialect.kind_of(binding.observation), body)
        self._statements(controller, body, 0, acting=True)
        observed = {
            binding.observation: code.text
            for binding, code in body.variables.items()
            if binding.observation is not None and binding in body.used
        }
        lines = self._lines(body, TRUTH)
        constants = "\n".join(text for _, text in self.constants.values())
        definitions = [constants] * bool(constants) + [text for _, text in self.functions.values()]
        return self.dialect.file(about, definitions, observed, lines, controller.returns)

    def _declare(self, binding: Binding, kind: Kind, body: Body) -> Code:
        name = self.names.new_local(identifier(binding.name), body.names)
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

    def _call(self, routine: Routine, arguments: list[Code], body: Body) -> Code:
        captured = _in_order(routine.body.free.difference(routine.parameters))
        body.used.update(captured)
        arguments = arguments + [body.variables[binding] for binding in captured]
        key = routine, tuple(argument.kind for argument in arguments)
        if key not in self.versions:
            if len(self.versions) > MAX_VERSIONS:
                message = f"this program needs over {MAX_VERSIONS:,} functions, which is the limit"
                raise RgpError(message, routine.body.span)
            self.versions[key] = self._define(routine, routine.parameters + captured, key[1])
        name, result = self.versions[key]
        texts = [argument.text for argument in arguments]
        return Code(self.dialect.call(name, texts, routine.body.acts), ATOM, result)

    def _define(
        self, routine: Routine, bindings: list[Binding], given: Sequence[Kind]
    ) -> tuple[str, Kind]:
        body, acting = Body(), routine.body.acts
        parameters = [self._declare(b, kind, body) for b, kind in zip(bindings, given, strict=True)]
        self._statements(routine.body, body, 0, acting)
        if acting and routine.body.returns:
            body.add(0, [self.dialect.no_action])
        results = [line.kind for _, line in body.lines if isinstance(line, Code)]
        result = kinds.either(results or [TRUTH])
        unused = [body.variables[binding].text for binding in bindings if binding not in body.used]
        lines = [line for name in unused for line in self.dialect.ignore(name)]
        lines += self._lines(body, result)
        function = Function(comment(routine.help), parameters, None if acting else result, lines)
        # Versions for different kinds of argument mostly come out the same.
        key = routine.name, self.dialect.function("", function)
        if key not in self.functions:
            name = self.names.new_global(self.dialect.prefix + identifier(routine.name))
            self.functions[key] = name, self.dialect.function(name, function)
        return self.functions[key][0], result

    def _statements(self, form: Expression, body: Body, indent: int, acting: bool) -> None:
        """Code that takes the form's action, if any; or, if not `acting`, that gives its value."""
        dialect, operator, parts = self.dialect, form.operator, form.arguments
        if acting and not form.acts:
            return
        if operator in CHOICES:
            self._statements(parts[0], body, indent, acting)
        elif operator == "let":
            value = self._value(parts[0], body, 0)
            self._declare(form.value, value.kind, body)
            body.add(indent, [Let(form.value, value)])
            self._statements(parts[1], body, indent, acting)
        elif operator == "progn":
            for part in parts:
                self._statements(part, body, indent, acting)
        elif operator == "if" and indent < MAX_NESTING:
            self._branches(form, body, indent, acting)
        elif not acting:
            body.add(indent, [self._value(form, body, 0)])
        elif operator == "action":
            body.add(indent, self._action(form, body))
        else:
            call = self._value(form, body, 0) if operator == "call" else self._apart(form, body)
            if form.returns:
                body.add(
                    indent, dialect.attempt(call.text, self.names.new_local("taken", body.names))
                )
            else:
                body.add(indent, [dialect.give.format(call.text)])

    def _branches(self, form: Expression, body: Body, indent: int, acting: bool) -> None:
        test, then, otherwise = form.arguments

        def ends(branch: Expression) -> bool:
            return not (acting and branch.returns)

        is_deep = indent >= COMFORTABLE_INDENT and then.height > otherwise.height
        if (is_deep and ends(otherwise)) or (acting and not then.acts):
            test, then, otherwise = ex.operation("not", [test], test.span), otherwise, then
        opening, middle, closing = self.dialect.block
        body.add(indent, [opening.format(self._test(test, body, 0).text)])
        self._block(then, body, indent + 1, acting)
        if ends(then) or not otherwise.acts:
            body.add(indent, closing)
            self._statements(otherwise, body, indent, acting)
        else:
            body.add(indent, [middle])
            self._block(otherwise, body, indent + 1, acting)
            body.add(indent, closing)

    def _block(self, form: Expression, body: Body, indent: int, acting: bool) -> None:
        count = len(body.lines)
        self._statements(form, body, indent, acting)
        if len(body.lines) == count:
            body.add(indent, [self.dialect.nothing])

    def _action(self, form: Expression, body: Body) -> list[str]:
        name, world, parts = form.value, self.world, form.arguments
        if world.controls:
            return self.dialect.control([self._number(part, body, 1) for part in parts])
        if name != "act":
            index = action_numbers(world.actions).get(name)
            return [self.dialect.perform(world.monitored.get(name, index or 0))]
        if parts[0].operator != "constant":
            return [self.dialect.perform(self._number(parts[0], body, 1))]
        if type(index := parts[0].value) is not int or not 0 <= index < len(world.actions):
            last = len(world.actions) - 1
            raise RgpError(f"`act` takes a whole number from 0 to {last}", form.span)
        return [self.dialect.perform(index)]


def _in_order(bindings: Iterable[Binding]) -> list[Binding]:
    """Local variables as they were made, then the observations."""
    return sorted(bindings, key=lambda each: (each.observation is not None, each.serial))
