"""Printing. The only streams are the interpreter's output and strings."""

from sexp_rgp.lisp.library.arguments import Options, as_stream
from sexp_rgp.lisp.library.format import format_text, printed, put
from sexp_rgp.lisp.library.registry import Code, builtin, define
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import Stream, Values, truth
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import pretty


def _printer(escape: bool, before: str = "", after: str = "") -> Code:
    def show(lisp: Runtime, value: Form, stream: Form) -> Form:
        put(lisp, as_stream(lisp, stream), before + printed(lisp, value, escape) + after)
        return value

    return show


define("prin1", "value &optional stream", "Print so that it reads back.", _printer(True))
define("princ", "value &optional stream", "Print for people: no quotes.", _printer(False))
define("print", "value &optional stream", "A new line, prin1, a space.", _printer(True, "\n", " "))
define("write-string", "string &optional stream", "Print the string's text.", _printer(False))
define("write-char", "character &optional stream", "Print the character.", _printer(False))
define(
    "write-line",
    "string &optional stream",
    "Print it and end the line.",
    _printer(False, after="\n"),
)
define("prin1-to-string", "value", "The text that prin1 would print.", printed)
define(
    "princ-to-string",
    "value",
    "The text that princ would print.",
    lambda lisp, v: printed(lisp, v, False),
)
define(
    "finish-output, force-output",
    "&optional stream",
    "Accepted; does nothing.",
    lambda lisp, stream: None,
)


@builtin("write-to-string", "value &key escape", "The text that write would print.")
def _write_to_string(lisp: Runtime, value: Form, options: Options) -> str:
    return printed(lisp, value, options.get("escape", True) is not None)


@builtin("write", "value &key stream escape", "Print as prin1 does or, with :escape nil, as princ.")
def _write(lisp: Runtime, value: Form, options: Options) -> Form:
    put(lisp, as_stream(lisp, options.get("stream")), _write_to_string(lisp, value, options))
    return value


@builtin("pprint", "value &optional stream", "Print on a new line, indented as code.")
def _pprint(lisp: Runtime, value: Form, stream: Form) -> Values:
    lisp.spend(40 * len(printed(lisp, value)))
    put(lisp, as_stream(lisp, stream), "\n" + pretty(value))
    return Values([])


@builtin("terpri", "&optional stream", "End the line.")
def _terpri(lisp: Runtime, stream: Form) -> None:
    put(lisp, as_stream(lisp, stream), "\n")


@builtin("fresh-line", "&optional stream", "End the line, unless it is empty.")
def _fresh_line(lisp: Runtime, stream: Form) -> Form:
    if is_needed := as_stream(lisp, stream).column > 0:
        _terpri(lisp, stream)
    return truth(is_needed)


@builtin(
    "format",
    "destination control &rest arguments",
    "Fill in ~a, ~s, ~d...; print to t, or return for nil.",
)
def _format(lisp: Runtime, destination: Form, control: Form, arguments: list[Form]) -> Form:
    if destination is None:
        return format_text(lisp, control, arguments)
    stream = as_stream(lisp, destination)
    put(lisp, stream, format_text(lisp, control, arguments, stream.column))
    return None


define("make-string-output-stream", "", "A stream that keeps its text.", lambda lisp: Stream())


@builtin("get-output-stream-string", "stream", "Take the text that the stream has kept.")
def _get_output_stream_string(lisp: Runtime, stream: Stream) -> str:
    text = "".join(stream.pieces)
    stream.pieces.clear()
    stream.length = 0
    return text
