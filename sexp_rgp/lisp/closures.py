"""The closures that compiled code is made of: one maker for each core form.

They call one another directly, never through `*arguments`, a generator or a C function. Such
calls use no C stack, which is what makes deep Lisp recursion safe.
"""

from collections.abc import Callable
from typing import Any

from sexp_rgp.lisp.errors import FAILURES, LispError, located
from sexp_rgp.lisp.memory import Site
from sexp_rgp.lisp.runtime import MAX_DEPTH, FunctionCell, Runtime, ValueCell, Watcher
from sexp_rgp.lisp.scope import Closure, Frame, Locals, outer_frame
from sexp_rgp.lisp.signature import MISSING
from sexp_rgp.lisp.values import Function, Header, Values, primary
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.source import Span


class Exit(Exception):
    """A jump out to the block or `catch` that is `target`."""

    def __init__(self, target: object, value: Form) -> None:
        self.target = target
        self.value = value


def constant(value: Form) -> Closure:
    return lambda frame: value


def guarded(action: Closure, span: Span | None) -> Closure:
    """The action, with its errors placed at the span."""

    def run(frame: Frame) -> Form:
        try:
            return action(frame)
        except FAILURES as error:
            raise located(error, span) from None

    return run


def global_reader(lisp: Runtime, variable: ValueCell, span: Span | None) -> Closure:
    def read(frame: Frame) -> Form:
        if (value := variable.value) is not MISSING:
            return value
        try:
            return variable.read() if variable.read else lisp.value_of(variable)
        except FAILURES as error:
            raise located(error, span) from None

    return read


def global_writer(variable: ValueCell, value: Closure, span: Span | None = None) -> Closure:
    def assign(frame: Frame) -> Form:
        try:
            result = value(frame)
            if variable.read or variable.is_constant:
                variable.check_assignable()
        except FAILURES as error:
            failure = located(error, span)
            if isinstance(failure, LispError):
                failure.assigning = failure.assigning or variable.name.name
            raise failure from None
        variable.value = result
        return result

    return assign


def conditional(test: Closure, then: Closure, otherwise: Closure) -> Closure:
    return lambda frame: otherwise(frame) if test(frame) is None else then(frame)


def sequence(leading: list[Closure], last: Closure) -> Closure:
    def run(frame: Frame) -> Form:
        for step in leading:
            step(frame)
        return last(frame)

    return run


def conjunction(leading: list[Closure], last: Closure) -> Closure:
    def run(frame: Frame) -> Form:
        for test in leading:
            if test(frame) is None:
                return None
        return last(frame)

    return run


def disjunction(leading: list[Closure], last: Closure) -> Closure:
    def run(frame: Frame) -> Form:
        for test in leading:
            if (value := test(frame)) is not None:
                return value
        return last(frame)

    return run


def selection(pick: Callable[[], int], options: list[Closure]) -> Closure:
    return lambda frame: options[pick()](frame)


def repetition(lisp: Runtime, test: Closure, body: Closure, work: float) -> Closure:
    def run(frame: Frame) -> None:
        while test(frame) is not None:
            body(frame)
            lisp.work_left -= work
            if lisp.work_left < 0.0:
                lisp.stop()

    return run


def watched(
    lisp: Runtime, watcher: Watcher, form: Form, span: Span, names: Locals, inner: Closure
) -> Closure:
    def run(frame: Frame) -> Form:
        lisp.in_view = names, frame
        watcher.enter(form, span)
        result = inner(frame)
        watcher.leave(form, span, primary(result))
        return result

    return run


def block(body: Closure, single: bool) -> Closure:
    """The block's own frame stands for this entry to it, and says whether it is still open."""

    def run(frame: Frame) -> Form:
        entry = [True, frame]
        try:
            return body(entry)
        except Exit as jump:
            if jump.target is not entry:
                raise
            return primary(jump.value) if single else jump.value
        finally:
            entry[0] = False

    return run


def block_exit(hops: int, value: Closure, span: Span | None) -> Closure:
    def run(frame: Frame) -> Form:
        entry, result = outer_frame(frame, hops), value(frame)
        if not entry[0]:
            raise LispError("the block that this returns from has already ended", span)
        raise Exit(entry, result)

    return run


def parallel_let(values: list[Closure], body: Closure) -> Closure:
    if len(values) == 1:
        only = values[0]
        return lambda frame: body([only(frame), frame])

    def run(frame: Frame) -> Form:
        inner = []
        for value in values:
            inner.append(value(frame))
        inner.append(frame)
        return body(inner)

    return run


def sequential_let(values: list[Closure], body: Closure) -> Closure:
    """Each value is computed in the new frame, so that it sees those before it."""
    steps, blank = list(enumerate(values)), [None] * len(values)

    def run(frame: Frame) -> Form:
        inner = [*blank, frame]
        for slot, value in steps:
            inner[slot] = value(inner)
        return body(inner)

    return run


def dynamic_let(steps: list[tuple[int, Closure, ValueCell | None]], body: Closure) -> Closure:
    """Fill slots of the current frame, or bind the special variables that stand in for them."""

    def run(frame: Frame) -> Form:
        saved = []
        try:
            for slot, value, variable in steps:
                frame[slot] = value(frame)
                if variable is not None:
                    saved.append((variable, variable.value))
                    variable.value = frame[slot]
            return body(frame)
        finally:
            for variable, outer_value in reversed(saved):
                variable.value = outer_value

    return run


def function_maker(lisp: Runtime, header: Header, body: Closure, work: float) -> Closure:
    """A closure that makes a function. Each call pays for the longest path through its body."""
    signature, name = header.signature, header.name
    is_macro = header.kind == "macro"
    plain_count = 1 if is_macro else signature.least if signature.is_simple else -1

    def arrange(arguments: list[Form]) -> list[Form]:
        slots = signature.match(name, arguments)
        if signature.rest:
            slots[signature.positional] = lisp.make_list(slots[signature.positional])
        return slots

    def note(error: LispError, arguments: list[Form], inner: list[Form]) -> None:
        if header.origin == "user":
            given = arguments[:-1] if inner is arguments else arguments
            error.leave_call(name, [] if is_macro else given)

    def make(frame: Frame) -> Function:
        def call(arguments: list[Form]) -> Form:
            inner = arguments if len(arguments) == plain_count else arrange(arguments)
            inner.append(frame)
            depth = lisp.depth
            lisp.depth = depth + 1
            left = lisp.work_left = lisp.work_left - work
            try:
                if left < 0.0 or depth >= MAX_DEPTH:
                    lisp.stop()
                return body(inner)
            except LispError as error:
                note(error, arguments, inner)
                raise
            finally:
                lisp.depth = depth

        return Function(header, call)

    return make


def global_call(
    lisp: Runtime, operator: FunctionCell, arguments: list[Closure], site: Site, single: bool
) -> Closure:
    """A call by a global name. With `single`, only the first value is wanted."""
    several: Any = Values if single else None
    sites, span = lisp.call_sites, site.span
    if len(arguments) != 1:

        def run(frame: Frame) -> Form:
            if operator.function is None:
                _refuse(operator, span)
            values = []
            for argument in arguments:
                values.append(argument(frame))
            sites[lisp.depth] = site
            try:
                result = operator.call(values)
            except FAILURES as error:
                raise located(error, span) from None
            return result.first if type(result) is several else result

        return run
    only = arguments[0]

    def run_with_one(frame: Frame) -> Form:
        if operator.function is None:
            _refuse(operator, span)
        try:
            values = [only(frame)]
            sites[lisp.depth] = site
            result = operator.call(values)
        except FAILURES as error:
            raise located(error, span) from None
        return result.first if type(result) is several else result

    return run_with_one


def _refuse(operator: FunctionCell, span: Span | None) -> None:
    """Report an unknown name before its arguments can act, or fail and so hide it."""
    guarded(operator.refuse, span)([])


def local_call(
    lisp: Runtime, function: Closure, arguments: list[Closure], site: Site, single: bool
) -> Closure:
    def run(frame: Frame) -> Form:
        try:
            values = [argument(frame) for argument in arguments]
            lisp.call_sites[lisp.depth] = site
            result = function(frame).call(values)
        except FAILURES as error:
            raise located(error, site.span) from None
        return primary(result) if single else result

    return run
