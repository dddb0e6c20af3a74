"""What each name means, for help, completion, `describe` and `apropos`."""

from typing import NamedTuple

from sexp_rgp.lisp.runtime import Runtime, ValueCell
from sexp_rgp.lisp.values import Header, Kind, Origin
from sexp_rgp.syntax.forms import Form, Symbol, symbol


class Definition(NamedTuple):
    """`parameters` is a lambda list without its parentheses; `source` is a user's own form."""

    name: str
    kind: Kind
    parameters: str
    help: str
    origin: Origin
    source: Form

    @property
    def usage(self) -> str:
        """How a use looks, such as `(nth index list)`."""
        if self.kind == "variable":
            return self.name
        return f"({self.name} {self.parameters}".rstrip() + ")"


def look_up(lisp: Runtime, name: Symbol) -> list[Definition]:
    """The operator and the variable of this name, where they exist."""
    found = []
    if (operator := lisp.operators.get(name)) and operator.function:
        found.append(_of_operator(operator.function.header))
    elif name in lisp.builtins:
        found.append(_of_operator(lisp.builtins[name].header))
    if (variable := lisp.variables.get(name)) and _exists(variable):
        found.append(_of_variable(lisp, variable))
    return found


def all_definitions(lisp: Runtime) -> list[Definition]:
    variables = [name.name for name, variable in lisp.variables.items() if _exists(variable)]
    names = sorted({*lisp.operator_names(), *variables})
    lisp.spend(200 * len(names))
    return [definition for name in names for definition in look_up(lisp, symbol(name))]


def _exists(variable: ValueCell) -> bool:
    return variable.is_bound or variable.is_special


def _of_operator(header: Header) -> Definition:
    parameters = repr(header.signature).removeprefix("(").removesuffix(")")
    source = header.source if header.origin == "user" else None
    return Definition(header.name, header.kind, parameters, header.help, header.origin, source)


def _of_variable(lisp: Runtime, variable: ValueCell) -> Definition:
    is_builtin = variable is lisp.standard_output or (variable.is_constant and not variable.source)
    origin: Origin = "host" if variable.read else "builtin" if is_builtin else "user"
    return Definition(variable.name.name, "variable", "", variable.help, origin, variable.source)
