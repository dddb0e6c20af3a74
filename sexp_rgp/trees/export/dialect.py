"""What a target language must spell, and the pieces of code that it is given."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from sexp_rgp.ir.kinds import Kind, of_observation
from sexp_rgp.operators import OPERATORS, Family, Operator, Rule, Template
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.source import Span
from sexp_rgp.worlds.world import World

INDENT = "    "


class Expression(NamedTuple):
    text: str
    precedence: int
    kind: Kind

    def within(self, precedence: int) -> str:
        """The text, in parentheses unless it binds at least this tightly."""
        return self.text if self.precedence >= precedence else f"({self.text})"


class FunctionCode(NamedTuple):
    help: str
    parameters: list[Expression]
    result: Kind | None  # None: it gives an action, or else says that it took none
    lines: list[str]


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

    Beyond Lisp's operators there are "is-true" (of a number or nil), "as-number" (of t or nil) and
    "power" (`expt` to a whole constant that is not negative). "or" is of numbers or nil.
    """

    templates: ClassVar[Mapping[str, Template]]
    helpers: ClassVar[Mapping[str, str]]  # by name, each after those that it uses
    reserved: ClassVar[frozenset[str]]
    prefix: ClassVar[str]  # of every global name that comes from the program
    truths: ClassVar[tuple[str, str]]  # nil and t
    connectives: ClassVar[Mapping[str, str]]
    # Statements: a test that opens a block, the start of its other branch, and its end.
    block: ClassVar[tuple[str, str, list[str]]]
    nothing: ClassVar[str]
    give: ClassVar[str]
    no_action: str

    def __init__(self, world: World) -> None:
        self.world = world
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
        for name in reversed(list(self.helpers)):
            if name in self.words:
                self.words.update(re.findall(r"\w+", self.helpers[name]))
        return [text.strip() for name, text in self.helpers.items() if name in self.words]

    def kind_of(self, observation: int) -> Kind:
        return of_observation(self.world.observations[observation])

    def check(self, kind: Kind, span: Span | None) -> None:  # noqa: B027
        """Refuse numbers that the language cannot hold."""

    @abstractmethod
    def number(self, value: Form, name: str | None = None) -> Expression:
        """A constant, which has been defined as `name` if that is given."""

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
    def control(self, values: Sequence[Expression]) -> list[str]:
        """The statements that give a continuous action, clipped to its bounds."""

    @abstractmethod
    def attempt(self, call: str, name: str) -> list[str]:
        """The statements that give the call's action, if it takes one. `name` is free to use."""

    @abstractmethod
    def ignore(self, name: str) -> list[str]:
        """Whatever keeps a compiler from warning of an unused parameter."""

    @abstractmethod
    def constant(self, name: str, value: Form) -> str: ...

    @abstractmethod
    def function(self, name: str, function: FunctionCode) -> str: ...

    @abstractmethod
    def file(
        self,
        about: list[str],
        definitions: list[str],
        observed: Mapping[int, str],
        lines: list[str],
        may_return: bool,
    ) -> str:
        """The whole file. `lines` are the controller's, and use the `observed` variables."""
