"""Declaring a command, and binding it to its names in a session's Lisp."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from sexp_rgp.lisp import tracing
from sexp_rgp.lisp.signature import MISSING, Signature, is_keyword
from sexp_rgp.lisp.values import Function, Header, Values
from sexp_rgp.repl.debugger.world_words import to_lisp
from sexp_rgp.repl.names import PREFIX, definition_of, is_script_command
from sexp_rgp.repl.session import Session
from sexp_rgp.repl.trust import GUARDED
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, symbol
from sexp_rgp.syntax.printer import brief

Body = TypeVar("Body", bound=Callable[..., Any])


class Command(NamedTuple):
    name: str
    parameters: str
    body: Callable[..., Any]
    is_macro: bool

    @property
    def help(self) -> str:
        return "\n".join(line.strip() for line in (self.body.__doc__ or "").strip().splitlines())


class Group:
    """The commands that stand under one heading in the help."""

    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.commands: dict[str, Command] = {}

    def command(
        self, parameters: str = "", name: str = "", macro: bool = False
    ) -> Callable[[Body], Body]:
        """Declare a command. Its docstring is its help.

        A macro's body gets the whole form. A command that `Trust` guards also gets `permitted`.
        """

        def register(body: Body) -> Body:
            lisp_name = name or body.__name__.strip("_").replace("_", "-")
            self.commands[lisp_name] = Command(lisp_name, parameters, body, macro)
            return body

        return register


def install(session: Session, command: Command) -> None:
    """Define a command, under those of its names that the user has not taken."""
    for spelling in (command.name, PREFIX + command.name):
        if definition_of(session.lisp, symbol(spelling)) is None:
            _define(session, spelling, command)


def _define(session: Session, name: str, command: Command) -> None:
    if command.is_macro:

        def expand(form: Cons) -> Form:
            return command.body(session, form)

        session.lisp.define_macro(name, expand, parameters=command.parameters, help=command.help)
        return
    header = Header(name, command.parameters, command.help, "function", "host")

    def call(arguments: list[Form]) -> Form:
        session.script_commands += is_script_command(session.lisp, command.name)
        session.update_world()
        positional, keywords = _match(name, header.signature, arguments)
        if command.name in GUARDED:
            keywords["permitted"] = session.trust.permits(command.name, arguments)
        result = command.body(session, *positional, **keywords)
        return result if type(result) is Values else to_lisp(result)

    tracing.define(session.lisp, symbol(name), Function(header, call))


def _match(
    name: str, signature: Signature, arguments: list[Form]
) -> tuple[list[Form], dict[str, Any]]:
    """Unlike Lisp's own rule, a keyword ends the optional arguments: (export :to :c) works."""
    if not signature.takes_keys:
        signature.check_count(name, len(arguments))
        return arguments, {}
    count = signature.least
    most = len(arguments) if signature.rest else min(signature.positional, len(arguments))
    while count < most and not is_keyword(arguments[count]):
        count += 1
    signature.check_count(name, len(arguments))
    pairs = arguments[count:]
    values = signature.match_keys(name, pairs)
    keywords: dict[str, Any] = {
        key.target.name.replace("-", "_"): value
        for key, value in zip(signature.keys, values, strict=True)
        if value is not MISSING
    }
    if "&allow-other-keys" in repr(signature):
        declared = {key.keyword for key in signature.keys}
        others = zip(pairs[::2], pairs[1::2], strict=True)
        keywords["others"] = {_key(key): value for key, value in others if key not in declared}
    return arguments[:count], keywords


def _key(key: Form) -> str:
    if not is_keyword(key):
        raise RgpError(f"expected a keyword such as :episodes, not {brief(key)}")
    return str(key.name[1:])
