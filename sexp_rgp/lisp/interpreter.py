"""The interpreter, as a Python program that hosts it sees it."""

import sys
from collections.abc import Callable
from functools import cache, partial
from numbers import Integral
from typing import TextIO, TypeVar

from sexp_rgp.lisp import catalog, toplevel, tracing
from sexp_rgp.lisp.catalog import Definition
from sexp_rgp.lisp.check import check_references, explain_slip
from sexp_rgp.lisp.errors import FAILURES, LimitError, LispError, located
from sexp_rgp.lisp.expander import Expander, macroexpand_1
from sexp_rgp.lisp.library import BUILTINS, remembering
from sexp_rgp.lisp.runtime import DEFAULT_WORK, Builtin, Runtime, Watcher
from sexp_rgp.lisp.signature import MISSING
from sexp_rgp.lisp.special_forms import SPECIAL_FORMS
from sexp_rgp.lisp.values import Function, Header, all_values, primary, truth
from sexp_rgp.syntax.forms import Cons, Form, Symbol, operator_of, symbol
from sexp_rgp.syntax.reader import collector_paused, read_all
from sexp_rgp.syntax.recursion import PYTHON_FRAMES
from sexp_rgp.syntax.source import Source, Span

__all__ = ["DEFAULT_WORK", "Definition", "Interpreter", "LimitError", "LispError", "Watcher"]

# Each time the host calls back into Lisp uses C stack, which cannot be enlarged.
_MAX_ENTRIES = 64
_HOST_CALL_WORK = 15
_WORK_A_CHARACTER = 60
# A large program is mostly definitions, which need no room to run in, and which last.
_DEFINERS = ("defun", "defmacro")
_LARGE_SOURCE = 100_000

Result = TypeVar("Result")


@cache
def _standard_operators() -> dict[Symbol, Builtin]:
    return {**SPECIAL_FORMS, **BUILTINS, **toplevel.prelude_entries()}


def _with_room(action: Callable[[], Result]) -> Result:
    return action()


# CPython keeps frames in 16 KB blocks, and maps and unmaps one each time a recursion crosses into
# it and back, which can make Lisp six times slower. A frame this large gets a block twice its
# size, whose spare half then holds the frames above it.
_with_room.__code__ = _with_room.__code__.replace(co_stacksize=2**18)


class Interpreter(Runtime):
    """One Lisp, with definitions of its own. It prints to `output`, or else to standard output."""

    def __init__(self, output: TextIO | None = None, watcher: Watcher | None = None) -> None:
        super().__init__(_standard_operators(), output, watcher)
        self._entries = 0
        self.assigned: set[Symbol] = set()  # the globals that checked forms may set
        self.on_break: Callable[[list[Form]], None] = lambda arguments: None
        # It is no builtin, since a program may have a `break` of its own.
        self.define_function(
            "break",
            lambda *arguments: self.on_break(list(arguments)),
            parameters="&optional format &rest arguments",
            help="Pause here in the debugger. Elsewhere, do nothing.",
        )
        self.remembers = False  # whether they set any, or use a memory operator

    def expand(self, form: Form, span: Span | None = None) -> Form:
        """The form with each macro use expanded once, from left to right, to core forms."""
        return self._enter(lambda: toplevel.expand(Expander(self), form, span), span)

    def macroexpand_1(self, form: Form) -> tuple[Form, bool]:
        span = form.span if type(form) is Cons else None
        return self._enter(lambda: macroexpand_1(self, form), span)

    def check(self, form: Form, span: Span | None = None) -> Callable[[], Form]:
        """Compile the form, refusing unknown names and wrong counts in all that it can reach."""
        # A controller is one form, however large, so its expansion is allowed for by its length.
        length = span.end - span.start if span else 0
        extra = min(length * _WORK_A_CHARACTER, 2 * DEFAULT_WORK)
        self.work_left += extra
        action = partial(toplevel.compile_form, self, form, span, work=DEFAULT_WORK + extra)
        compiled = self._enter(partial(_with_room, action), span)
        assigned, remembers = self._enter(lambda: check_references(self, compiled.references), span)
        self.assigned |= assigned
        self.remembers |= remembers or bool(assigned)
        closure = compiled.run

        def run() -> Form:
            return primary(closure(None))

        return partial(self._enter, run, span)

    def evaluate(self, form: Form, span: Span | None = None) -> Form:
        return next(iter(self.evaluate_values(form, span)), None)

    def evaluate_values(self, form: Form, span: Span | None = None) -> list[Form]:
        """All the values of the form: two for `(floor 7 2)`, none for `(values)`."""
        action = partial(toplevel.evaluate, self, form, span)
        if operator_of(form) not in _DEFINERS:
            return all_values(self._enter(partial(_with_room, action), span))
        with collector_paused(lasting=span is not None and len(span.source.text) > _LARGE_SOURCE):
            return all_values(self._enter(action, span))

    def load(self, source: Source) -> Form:
        """Evaluate each form of the source in turn, and return the last one's value."""
        forms = read_all(source)
        return primary(self._enter(partial(_with_room, partial(toplevel.load, self, forms)), None))

    def call(self, function: Form, *arguments: Form) -> Form:
        """Call a Lisp function, or the one that a symbol names."""
        return self._enter(lambda: self.invoke(self.function(function), list(arguments)), None)

    def begin_episode(self) -> None:
        remembering.begin_episode(self)

    def fresh_line(self) -> None:
        """End the line that Lisp code has left unfinished on the output, if it has."""
        if self.terminal.column:
            self.terminal.put("\n")

    def define_function(
        self, name: str, function: Callable[..., Form], *, parameters: str, help: str
    ) -> None:
        """Offer a Python function. It gets only the arguments given, keywords by Python name."""
        header = Header(name, parameters, help, "function", "host")

        def call(arguments: list[Form]) -> Form:
            self.work_left -= _HOST_CALL_WORK
            signature = header.signature
            if len(arguments) != signature.least:
                signature.check_count(name, len(arguments))
            if not signature.keys:
                return _from_python(function(*arguments))
            values = signature.match_keys(name, arguments[signature.positional :])
            keywords = {
                key.target.name.replace("-", "_"): value
                for key, value in zip(signature.keys, values, strict=True)
                if value is not MISSING
            }
            return _from_python(function(*arguments[: signature.positional], **keywords))

        tracing.define(self, symbol(name), Function(header, call))

    def define_macro(
        self, name: str, expander: Callable[[Cons], Form], *, parameters: str, help: str
    ) -> None:
        """Offer a macro, whose expander gets the whole form."""
        self._define_expander(Header(name, parameters, help, "macro", "host"), expander)

    def define_form(
        self, name: str, expander: Callable[[Cons], Form], *, parameters: str, help: str
    ) -> None:
        """Offer a macro that only the expansion pass runs, so its expander may have effects."""
        self._define_expander(Header(name, parameters, help, "special form", "host"), expander)

    def define_variable(self, name: str, read: Callable[[], Form], *, help: str) -> None:
        """Offer a read-only variable, which a local variable of the same name may shadow."""
        variable = self.variable(symbol(name))

        def read_as_lisp() -> Form:
            return value if type(value := read()) is float else _from_python(value)

        variable.read, variable.help = read_as_lisp, help
        variable.value, variable.initial, variable.source = MISSING, MISSING, None
        variable.is_special = variable.is_constant = False

    def undefine(self, name: str) -> None:
        """Remove what the host defined under this name. A user's own definition stays."""
        key = symbol(name)
        self.variable(key).read = None
        function = self.operator(key).function
        if function is not None and function.header.origin == "host":
            builtin = self.builtins.get(key)
            tracing.define(self, key, builtin.instantiate(self) if builtin else None)

    def definitions(self) -> list[Definition]:
        """Every operator and global variable, in order of name."""
        return catalog.all_definitions(self)

    def look_up(self, name: str) -> list[Definition]:
        """The operator and the variable of this name, where they exist."""
        return catalog.look_up(self, symbol(name))

    def _define_expander(self, header: Header, expander: Callable[[Cons], Form]) -> None:
        def call(arguments: list[Form]) -> Form:
            header.signature.check_count(header.name, len(self.items(arguments[0])) - 1)
            return expander(arguments[0])

        tracing.define(self, symbol(header.name), Function(header, call))

    def _enter(self, action: Callable[[], Result], span: Span | None) -> Result:
        """Run Lisp, with Python's recursion limit lifted for only that long."""
        if self._entries >= _MAX_ENTRIES:
            raise LimitError(f"commands are nested over the limit of {_MAX_ENTRIES} deep", span)
        frames = sys.getrecursionlimit()
        self._entries += 1
        try:
            sys.setrecursionlimit(max(frames, PYTHON_FRAMES))
            return action()
        except FAILURES as error:
            failure = located(error, span)
            explain_slip(self, failure)
            raise failure from None
        finally:
            self._entries -= 1
            sys.setrecursionlimit(frames)


def _from_python(value: Form) -> Form:
    """A host's result, with Python's Booleans and numpy's numbers made Lisp's own."""
    if value is None or type(value) is int or type(value) is Symbol:
        return value
    if isinstance(value, float):
        return float(value)
    if type(value) is bool:
        return truth(value)
    return int(value) if isinstance(value, Integral) else value
