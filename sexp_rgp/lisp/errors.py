"""Errors of a running Lisp program, which gather their place and backtrace as they unwind."""

from sexp_rgp.syntax.errors import IncompleteInput, RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.source import Span

MAX_BACKTRACE = 8

# What `located` takes. Any other exception belongs to the host, and passes through untouched.
FAILURES = (RgpError, RecursionError)


class LispError(RgpError):
    """A failed evaluation. `kind` is the condition type that `handler-case` matches."""

    def __init__(self, message: str, span: Span | None = None, kind: str = "error") -> None:
        super().__init__(message, span)
        self.kind = kind
        self.assigning = ""  # the innermost global whose new value was being worked out
        self._calls: list[tuple[str, Span | None]] = []
        self._more_calls = 0

    @property
    def backtrace(self) -> list[str]:
        """A line for each call of a user's function that was under way, innermost first."""
        lines = [f"{call} at {span}" if span else call for call, span in self._calls]
        return [*lines, f"... and {self._more_calls:,} more"] if self._more_calls else lines

    def leave_call(self, name: str, arguments: list[Form]) -> None:
        if len(self._calls) == MAX_BACKTRACE:
            self._more_calls += 1
            return
        shown = [brief(argument, 24) for argument in arguments[:6]]
        if len(arguments) > 6:
            shown.append("...")
        self._calls.append((f"({' '.join([name, *shown])})", None))

    def leave_form(self, span: Span | None) -> None:
        if self._calls and self._calls[-1][1] is None:
            self._calls[-1] = (self._calls[-1][0], span)


class LimitError(LispError):
    """A limit on work, depth or size was passed. Lisp code cannot handle this and go on."""


class WrongType(LispError):
    """A bad argument. The builtin that was given it puts its own name in front."""

    def __init__(self, value: Form, wanted: str) -> None:
        self.complaint = f"{wanted}, not {brief(value)}"
        super().__init__(f"expected {self.complaint}", kind="type-error")


def located(error: RgpError | RecursionError, span: Span | None) -> RgpError:
    """The error to raise out of the form at `span`, which is its place unless it has one."""
    if isinstance(error, RecursionError):
        error = LimitError("the stack is exhausted: recursion or nesting is too deep")
    elif type(error) in (RgpError, IncompleteInput, WrongType):
        error = LispError(error.message, error.span, getattr(error, "kind", "error"))
    error.span = error.span or span
    if isinstance(error, LispError):
        error.leave_form(span)
    # Python's own traceback would keep every frame of a deep recursion alive.
    return error.with_traceback(None)
