"""Evaluating what the user typed, and reporting what went wrong."""

from collections.abc import Callable, Iterable

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.repl.commands.loading import load_file
from sexp_rgp.repl.debugger.world_words import COMMON_WORDS
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.errors import SYSTEM_FAILURES, RgpError, report
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.source import Span


def answer(session: Session, form: Form, span: Span, show: Callable[[list[Form]], None]) -> bool:
    """Evaluate a form and show its values. Says whether that went without an error."""

    def evaluate() -> None:
        session.has_drawn = False
        values = session.evaluate(form, span)
        session.draw_screen()
        session.lisp.fresh_line()
        show(values)

    return attempt(session, evaluate)


def load_files(session: Session, names: Iterable[str]) -> bool:
    """Load the files named on the command line."""

    def load(name: str) -> bool:
        return attempt(session, lambda: load_file(session, name, by_user=True))

    return all([*map(load, names), attempt(session, session.draw_screen)])


def attempt(session: Session, action: Callable[[], object]) -> bool:
    try:
        action()
    except RgpError as error:
        session.say(_explain(session, error))
    except BrokenPipeError:
        raise
    except SYSTEM_FAILURES as error:
        session.say(report(error))
    except Exception as error:
        # A fault of ours must not cost the user their definitions.
        session.say(f"internal error: {type(error).__name__}: {error}")
    else:
        return True
    session.debugger.wants_screen = False
    return False


def _explain(session: Session, error: RgpError) -> str:
    if isinstance(error, LispError) and error.kind in ("undefined-function", "unbound-variable"):
        problem, _, rest = error.message.partition("`")
        name = rest.partition("`")[0]
        if session.world is None and name in COMMON_WORDS:
            error.message = f'{problem}`{name}`; it needs a world, as in (in-world "small-maze")'
        elif error.kind == "unbound-variable" and name in session.commands:
            error.message = f"{problem}`{name}`; to call the command, write ({name})"
    calls = error.backtrace if isinstance(error, LispError) else []
    return "\n".join([str(error), *(f"  in {line}" for line in calls)])
