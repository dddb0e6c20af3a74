"""Whether a program's options depend on the state alone, and not on memory or on luck."""

from sexp_rgp.agent.program import Program
from sexp_rgp.ir.lowering import lower
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World


def obstacle(program: Program, world: World) -> RgpError | None:
    """Why the program cannot be lowered. Lisp has too many ways to remember to list them."""
    try:
        lower(program.unshared(), world)
    except RgpError as error:
        return error
    return None
