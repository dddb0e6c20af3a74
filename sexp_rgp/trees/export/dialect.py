"""What a target language must spell, and the pieces of code that it is given."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from sexp_rgp.ir.kinds import Kind, of_number, of_observation
from sexp_rgp.operators import OPERATORS, Family, Operator, Rule, Template
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.source import Span
from sexp_rgp.trees.export.clipping import Range
from sexp_rgp.trees.export.wrapping import wrapped
from sexp_rgp.worlds.world import World

INDENT = "    "
_PROSE = re.compile(r'""".*?"""|/\*.*?\*/', re.DOTALL)


class Expression(NamedTuple):
    text: str
    precedence: int
    kind: Kind

    def within(self, precedence: int) -> str:
        """The text, in parentheses unless it binds at least this tightly."""
        return self.text if self.precedence >= precedence else f"({self.text})"


class Cells(NamedTuple):
    """The memory of one call of a function: a cell for each form, and more for each call in it."""

    function: str
    fields: "dict[str, int | Cells]"  # by name; a cell is given by its operator's code
    total: int

    def paths(self) -> Iterator[tuple[str, int]]:
        """Each cell's place, such as `pid.integral`, and its operator."""
        for name, field in self.fields.items():
            if isinstance(field, Cells):
                yield from ((f"{name}.{path}", code) for path, code in field.paths())
            else:
                yield name, field


class FunctionCode(NamedTuple):
    help: str
    parameters: list[Expression]
    result: Kind | None  # None: it gives an action, or else says that it took none
    lines: list[str]
    memory: list[str]  # the parameters that come first: "state", "cells", both or neither


class Field(NamedTuple):
    """A state variable, and the value that it starts with."""

    name: str
    initial: Expression
    lasts_lifetime: bool


class ControllerCode(NamedTuple):
    definitions: list[str]
    observed: Mapping[int, str]  # the variable that `lines` have for each observation
    lines: list[str]
    may_return: bool
    variables: list[Field]
    cells: Cells
    has_clock: bool
    uses_state: bool
    options: list[int]  # the count for each qstate

    @property
    def remembers(self) -> bool:
        return bool(self.variables or self.cells.fields or self.has_clock)


def arithmetic_templates(spell: Callable[[Operator, Rule], Template | str]) -> dict[str, Template]:
    """One language's spelling of each rule in the operator table."""
    return {
        f"{entry.name}/{count}": Template(text) if isinstance(text, str) else text
        for entry in OPERATORS
        if entry.family is Family.ARITHMETIC
        for count, rule in entry.rules.items()
        if (text := spell(entry, rule))
    }


class Dialect(ABC):
    """A template's key is an operator, or `operator/count` where the count of arguments matters.

    Beyond Lisp's operators there are "is-true" (of a number or nil), "as-number" (of t or nil),
    "nil" (among numbers), "power" (`expt` to a whole constant that is not negative), and the
    statements "set" and "discard". "or" is of numbers or nil, and "previous-test" of t or nil.
    A memory operator's first argument is its cell, and that of "clock", "decide" and "randmove" is
    the controller's state.
    """

    templates: ClassVar[Mapping[str, Template]]
    helpers: Mapping[str, str]  # by name, in the order that they are written
    reserved: frozenset[str]
    prefix: ClassVar[str]  # of every global name that comes from the program
    truths: ClassVar[tuple[str, str]]  # nil and t
    connectives: ClassVar[Mapping[str, str]]
    # Statements: a test that opens a block, the start of its other branch, and its end.
    block: ClassVar[tuple[str, str, list[str]]]
    nothing: ClassVar[str]
    give: ClassVar[str]
    no_action: str
    own: ClassVar[str]  # the controller's state, as `act` names it
    member: ClassVar[str]  # a field of that, or of a function's cells
    reference: ClassVar[str]  # to such a field

    def __init__(self, world: World, learning: bool) -> None:
        self.world, self.learning = world, learning
        self.words: set[str] = set()  # those in the templates that were used

    def template(self, operator: str, arguments: Sequence[Expression]) -> Template:
        return self.templates.get(f"{operator}/{len(arguments)}") or self.templates[operator]

    def apply(self, operator: str, arguments: Sequence[Expression], kind: Kind) -> Expression:
        return self.fill(self.template(operator, arguments), arguments, kind)

    def fill(self, template: Template, arguments: Sequence[Expression], kind: Kind) -> Expression:
        self.words.update(re.findall(r"\w+", template.text))
        texts = [code.within(need) for code, need in zip(arguments, template.needs, strict=False)]
        return Expression(template.text.format(*texts), template.precedence, kind)

    def used_helpers(self) -> list[str]:
        due = [name for name in self.helpers if name in self.words]
        for name in due:
            words = set(re.findall(r"\w+", _PROSE.sub("", self.helpers[name]))) - self.words
            self.words |= words
            due += words.intersection(self.helpers)
        return [text.strip() for name, text in self.helpers.items() if name in self.words]

    def statement(self, text: str) -> list[str]:
        """Its lines, which are several if it is long."""
        first, *others = wrapped(text)
        return [first, *(INDENT + line for line in others)]

    def kind_of(self, observation: int) -> Kind:
        return of_observation(self.world.observations[observation])

    def check(self, kind: Kind, span: Span | None) -> None:  # noqa: B027
        """Refuse numbers that the language cannot hold."""

    def check_constant(self, value: Form, span: Span | None) -> None:
        self.check(of_number(value), span)

    @abstractmethod
    def number(self, value: Form) -> Expression: ...

    @abstractmethod
    def chain(self, relation: Rule, numbers: Sequence[Expression]) -> Expression:
        """The test that each number stands in this relation to the next."""

    @abstractmethod
    def call(self, name: str, arguments: Sequence[str], acts: bool) -> str: ...

    @abstractmethod
    def bind(self, name: str, value: Expression, is_used: bool) -> list[str]: ...

    @abstractmethod
    def perform(self, index: int | Expression) -> str:
        """The statement that gives a discrete action."""

    @abstractmethod
    def control(self, values: Sequence[Expression], ranges: Sequence[Range]) -> list[str]:
        """The statements that give a continuous action, clipped if its range passes its bounds."""

    @abstractmethod
    def attempt(self, call: str, name: str) -> list[str]:
        """The statements that give the call's action, if it takes one. `name` is free to use."""

    @abstractmethod
    def ignore(self, name: str) -> list[str]:
        """Whatever keeps a compiler from warning of an unused parameter."""

    @abstractmethod
    def constant(self, name: str, value: Form) -> str:
        """The definition of a number, or of True or False."""

    @abstractmethod
    def function(self, name: str, function: FunctionCode) -> str: ...

    @abstractmethod
    def file(self, about: list[str], code: ControllerCode) -> str: ...
