"""Whether a program's options depend on the state alone, and not on memory or on luck."""

from collections.abc import Iterator

from sexp_rgp.agent.lowering import lower
from sexp_rgp.agent.program import Program
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Symbol, operator_of
from sexp_rgp.worlds.world import World

# With none of these, and no global variable, a program has no way to remember or to draw.
_UNSTEADY = frozenset(["random", "defvar", "defparameter", "boundp", "get", "eval"])


def is_steady(program: Program, world: World) -> bool:
    only_code = all(operator_of(form) in ("defun", "defmacro") for form in program.definitions)
    if only_code and _UNSTEADY.isdisjoint(_names(program)):
        return True
    try:
        lower(program, world, program.controller)
    except RgpError:
        return False
    return True


def _names(program: Program) -> Iterator[str]:
    waiting = [*program.definitions, program.controller]
    while waiting:
        if type(form := waiting.pop()) is Cons:
            waiting += form.car, form.cdr
        elif type(form) is Symbol:
            yield form.name
