"""Calling, returning several values, signalling errors and leaving early."""

from sexp_rgp.lisp.closures import Exit
from sexp_rgp.lisp.errors import LimitError, LispError, WrongType
from sexp_rgp.lisp.library.equality import eql
from sexp_rgp.lisp.library.format import format_text
from sexp_rgp.lisp.library.predicates import has_type
from sexp_rgp.lisp.library.registry import builtin, define
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.signature import MISSING, Signature
from sexp_rgp.lisp.values import Condition, Function, Parts, Values, truth
from sexp_rgp.syntax.forms import Cons, Form, Symbol
from sexp_rgp.syntax.printer import brief

_MAX_MESSAGE = 2000
_HANDLING_WORK = 300


@builtin("funcall", "function &rest arguments", "Call the function on the arguments.")
def _funcall(lisp: Runtime, function: Function, arguments: list[Form]) -> Form:
    lisp.spend(len(arguments))
    return function.call(arguments)


@builtin(
    "apply", "function argument &rest arguments", "Call it; the last argument is a list of more."
)
def _apply(lisp: Runtime, function: Function, argument: Form, arguments: list[Form]) -> Form:
    *leading, last = argument, *arguments
    return _funcall(lisp, function, leading + lisp.items(last))


define("values", "&rest values", "Return each argument as a value.", lambda lisp, all: Values(all))
define(
    "values-list",
    "list",
    "Return each element as a value.",
    lambda lisp, all: Values(lisp.items(all)),
)
define("%supplied", "slot", "Whether an argument was given.", lambda _, s: truth(s is not MISSING))


def _match(lisp: Runtime, signature: Form, whole: Form, owner: str) -> Parts | None:
    slots: list[Form] = []
    rest = whole
    while type(rest) is Cons and len(slots) < signature.positional:
        slots.append(rest.car)
        rest = rest.cdr
    is_short = len(slots) < signature.positional
    if len(slots) < signature.least or (
        rest is not None and (is_short or signature.most is not None)
    ):
        return None
    lisp.work_left -= len(signature.slots)
    slots += [MISSING] * (signature.positional - len(slots)) + [rest] * len(signature.rest)
    if signature.takes_keys:
        slots += signature.match_keys(owner, lisp.items(rest))
    return Parts(slots)


@builtin("%match", "signature whole owner", "The parts of a list that fits a pattern.")
def _match_list(lisp: Runtime, signature: Form, whole: Form, owner: str) -> Parts:
    if type(signature) is not Signature:
        raise WrongType(signature, "a pattern")
    parts = _match(lisp, signature, whole, owner)
    if parts is None:
        raise LispError(f"`{owner}` needs a list like {signature!r}, not {brief(whole)}")
    return parts


@builtin("%match-use", "signature cons owner", "The parts of a macro's use.")
def _match_use(lisp: Runtime, signature: Form, use: Cons, owner: str) -> Parts:
    try:
        return _match_list(lisp, signature, use.cdr, owner)
    except LispError:
        if type(signature) is Signature:
            signature.check_count(owner, len(lisp.items(use.cdr)))
        raise


@builtin("%part", "parts index", "One slot of a match.")
def _part(lisp: Runtime, parts: Form, index: int) -> Form:
    if type(parts) is not Parts or index >= len(parts):
        raise WrongType(parts, "a match")
    return parts[index]


@builtin("error", "control &rest arguments", "Stop with a message, made as by format.")
def _error(lisp: Runtime, control: Form, arguments: list[Form]) -> Form:
    if type(control) is Condition:
        raise LispError(control.message, kind=control.kind)
    if type(control) is Symbol:
        raise LispError(f"a condition of type {brief(control)} was signalled", kind=control.name)
    raise LispError(format_text(lisp, control, arguments)[:_MAX_MESSAGE], kind="simple-error")


@builtin("%handle", "function &rest clauses", "Call it, with a type and a handler for each clause.")
def _handle(lisp: Runtime, function: Function, clauses: list[Form]) -> Form:
    try:
        return function.call([])
    except LimitError:
        raise
    except LispError as error:
        lisp.spend(_HANDLING_WORK + len(error.message))
        condition = Condition(error.kind, error.message)
        pairs = zip(clauses[::2], clauses[1::2], strict=False)
        handlers = [handler for kind, handler in pairs if has_type(lisp, condition, kind)]
        if not handlers:
            raise
    return lisp.function(handlers[0]).call([condition])


@builtin("%protect", "function1 function2", "Call the first, and then the second however it ends.")
def _protect(lisp: Runtime, function: Function, cleanup: Function) -> Form:
    may_clean = True
    try:
        return function.call([])
    except (LimitError, RecursionError):
        may_clean = False
        raise
    finally:
        if may_clean:
            cleanup.call([])


@builtin("%catch", "tag function", "Call the function, until a throw to the tag.")
def _catch(lisp: Runtime, tag: Form, function: Function) -> Form:
    entry = Cons(tag, None)
    lisp.catch_tags.append(entry)
    try:
        return function.call([])
    except Exit as jump:
        if jump.target is not entry:
            raise
        return jump.value
    finally:
        lisp.catch_tags.pop()


@builtin("%throw", "tag list", "Leave the innermost catch for the tag, with these values.")
def _throw(lisp: Runtime, tag: Form, values: Form) -> Form:
    for entry in reversed(lisp.catch_tags):
        lisp.spend(2)
        if eql(lisp, entry.car, tag):
            raise Exit(entry, Values(lisp.items(values)))
    raise LispError(f"there is no catch for the tag {brief(tag)}", kind="control-error")
