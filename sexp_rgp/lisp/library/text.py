"""Turning values into text and sending it to streams, at its cost in work."""

from sexp_rgp.lisp.errors import LimitError
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import Condition, Stream
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import write

_CHARACTER_WORK = 8


def printed(lisp: Runtime, value: Form, escape: bool = True) -> str:
    """The value as `prin1` shows it or, without `escape`, as `princ` does."""
    if not escape and type(value) in (str, Condition):
        return value if type(value) is str else str(value.message)
    try:
        text = write(value, escape)
    except RgpError as error:
        raise LimitError(error.message) from None
    lisp.spend(20 + _CHARACTER_WORK * len(text))
    return text


def put(lisp: Runtime, stream: Stream, text: str) -> None:
    lisp.spend(10 + len(text))
    if stream is not lisp.terminal:
        lisp.reserve(stream.length + len(text), 0)
    stream.put(text)
