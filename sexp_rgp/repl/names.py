"""The names that a form mentions, and the user's definitions of them."""

from collections.abc import Iterable

from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.syntax.forms import Cons, Form, Symbol, lists_in, names_in, operator_of, symbol

# With this in front, a command can be called even when a user's function has taken its name.
PREFIX = "rgp:"


def is_script_command(lisp: Interpreter, name: str) -> bool:
    """Whether a file that calls this is a script. Any program may load, break, or name a world."""
    is_command = bool(lisp.look_up(PREFIX + name.removeprefix(PREFIX)))
    return is_command and name not in ("load", "in-world", "break")


def names_bound_in(form: Form) -> set[Symbol]:
    """The names that the usual binding forms within this one make local."""
    targets: list[Form] = []
    for part in lists_in(form):
        operator, rest = operator_of(part), part.cdr
        if operator in ("defun", "defmacro") and type(rest) is Cons:
            operator, rest = "lambda", rest.cdr
        if type(rest) is Cons and type(rest.car) is Cons:
            if operator in ("lambda", "let", "let*"):
                targets += [each.car if type(each) is Cons else each for each in rest.car]
            elif operator in ("dolist", "dotimes"):
                targets.append(rest.car.car)
    return {target for target in targets if type(target) is Symbol}


def definition_of(lisp: Runtime, name: Symbol) -> Form:
    """The form that made this the name of a user's function or macro, if it is one."""
    operator = lisp.operators.get(name)
    header = operator.function.header if operator and operator.function else None
    return header.source if header and header.origin == "user" else None


def setter_of(name: Symbol) -> Symbol:
    return symbol(f"(setf {name.name})")


def names_reached(lisp: Runtime, forms: Iterable[Form]) -> set[str]:
    """The names in these forms, and in the user's functions and macros that they lead to."""
    reached: set[Symbol] = set()
    waiting = list(forms)
    while waiting:
        for name in names_in(waiting.pop()):
            if name not in reached:
                reached.add(name)
                waiting.append(definition_of(lisp, name))
    return {name.name for name in reached}
