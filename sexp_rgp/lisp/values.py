"""The values that exist only at run time: functions, multiple values, tables and streams."""

from collections.abc import Callable, Hashable
from typing import Literal, NamedTuple, TypeAlias

from sexp_rgp.lisp.signature import Signature, read_signature
from sexp_rgp.syntax.forms import Form, Symbol, T
from sexp_rgp.syntax.source import Span

Kind: TypeAlias = Literal["function", "macro", "special form", "variable"]
Origin: TypeAlias = Literal["builtin", "host", "user"]


class Header:
    """All that is known of an operator apart from its code."""

    __slots__ = ("_parameters", "help", "kind", "name", "origin", "references", "source")

    def __init__(
        self,
        name: str,
        parameters: str | Signature,
        help: str,
        kind: Kind = "function",
        origin: Origin = "builtin",
        source: Form = None,
    ) -> None:
        self.name = name
        self._parameters = parameters
        self.help = help
        self.kind = kind
        self.origin = origin
        self.source = source
        self.references: list[Reference] = []

    @property
    def signature(self) -> Signature:
        """The lambda list. One given as text is read on first use, to keep start-up quick."""
        if isinstance(self._parameters, str):
            self._parameters = read_signature(self._parameters)
        return self._parameters

    def __repr__(self) -> str:
        return f"#<{self.kind} {self.name}>"


class Reference(NamedTuple):
    """A use of a name that the compiler saw, kept so that code can be checked without running."""

    use: Literal["call", "read", "assign", "define"]
    name: Symbol
    span: Span | None
    call: Form = None
    header: Header | None = None


class Function:
    """Code with its header. `call` takes a list of the arguments, and may keep or change it.

    A macro is a function of one argument: the whole form.
    """

    __slots__ = ("call", "header")

    def __init__(self, header: Header, call: Callable[[list[Form]], Form]) -> None:
        self.header = header
        self.call = call

    def __repr__(self) -> str:
        return repr(self.header)


class Values:
    """A function's results, where it has other than one. Callers that want one take `first`."""

    __slots__ = ("all", "first")

    def __init__(self, values: list[Form]) -> None:
        self.all = values
        self.first = values[0] if values else None


def primary(result: Form) -> Form:
    return result.first if type(result) is Values else result


def all_values(result: Form) -> list[Form]:
    return list(result.all) if type(result) is Values else [result]


def truth(condition: object) -> Form:
    return T if condition else None


class Parts(tuple[Form, ...]):
    """What a destructuring lambda list matched: a value for each of its slots."""

    def __repr__(self) -> str:
        return "#<parts>"


class HashTable:
    """Keys with their values, in order of insertion, filed under what `test` compares."""

    def __init__(self, test: str) -> None:
        self.test = test
        self.entries: dict[Hashable, tuple[Form, Form]] = {}

    def __repr__(self) -> str:
        return f"#<hash-table :test {self.test} :count {len(self.entries)}>"


class Condition:
    """An error that Lisp code has caught."""

    def __init__(self, kind: str, message: str) -> None:
        self.kind = kind
        self.message = message

    def __repr__(self) -> str:
        return f"#<{self.kind}>"


class Stream:
    """Somewhere to print. Without a `sink`, it keeps the text."""

    def __init__(self, sink: Callable[[str], object] | None = None, column: int = 0) -> None:
        self.pieces: list[str] = []
        self.column = column
        self.length = 0
        self._sink = sink or self.pieces.append

    def put(self, text: str) -> None:
        self._sink(text)
        line_end = text.rfind("\n")
        self.column = self.column + len(text) if line_end < 0 else len(text) - line_end - 1
        self.length += len(text)

    def fresh_line(self) -> str:
        """What must be put for the next text to start a line."""
        return "\n" if self.column else ""

    def __repr__(self) -> str:
        return "#<stream>"
