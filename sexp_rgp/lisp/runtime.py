"""The state of one Lisp: its global names, its output, and the work that it may still do."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import NoReturn, Protocol, TextIO

from sexp_rgp.lisp.errors import LimitError, LispError, WrongType
from sexp_rgp.lisp.memory import Memory, Site
from sexp_rgp.lisp.scope import Frame, Locals
from sexp_rgp.lisp.signature import MISSING
from sexp_rgp.lisp.values import Function, Header, Stream, Values
from sexp_rgp.operators import BY_NAME
from sexp_rgp.syntax.errors import did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, symbol
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.source import Source, Span

# A unit of work is about a tenth of a microsecond, or eight bytes of memory.
DEFAULT_WORK = 30_000_000
CONS_WORK = 8
MAX_DEPTH = 40_000
MAX_LENGTH = 4_000_000

_CONSTANTS = {
    "pi": (math.pi, "The ratio of a circle's circumference to its diameter."),
    "most-positive-fixnum": (2**62 - 1, "A large integer; larger ones work too."),
    "most-negative-fixnum": (-(2**62), "A large negative integer; larger ones work too."),
    "most-positive-double-float": (sys.float_info.max, "The largest float."),
    "most-negative-double-float": (-sys.float_info.max, "The most negative float."),
}


class Watcher(Protocol):
    """Hears of each expression that the user wrote. One that exits non-locally never leaves."""

    def enter(self, form: Form, span: Span) -> None: ...

    def leave(self, form: Form, span: Span, value: Form) -> None: ...


class Builtin(Protocol):
    """A standard operator, which each Lisp makes its own copy of on first use."""

    @property
    def header(self) -> Header: ...

    def instantiate(self, lisp: "Runtime") -> Function: ...


class FunctionCell:
    """A name's global operator. Compiled callers hold this, and so see each new definition."""

    __slots__ = ("_lisp", "call", "function", "name")

    def __init__(self, lisp: "Runtime", name: Symbol, function: Function | None) -> None:
        self._lisp = lisp
        self.name = name
        self.define(function)

    def define(self, function: Function | None) -> None:
        self.function = function
        self.call = function.call if function and self.is_function else self.refuse

    @property
    def is_function(self) -> bool:
        return self.function is not None and self.function.header.kind == "function"

    def refuse(self, arguments: list[Form]) -> NoReturn:
        name, lisp = self.name.name, self._lisp
        if self.function is not None:
            kind = self.function.header.kind
            message = f"`{name}` is a {kind}, not a function"
            if kind == "macro":
                message += "; define a macro before the code that uses it"
        elif name.startswith("(setf "):
            message = f"`{name[6:-1]}` is not a place that setf can change"
        else:
            hint = lisp.suggest(name, lisp.operator_names())
            if not hint and lisp.variable(self.name).is_bound:
                hint = "; it is a variable, so drop the parentheses or use funcall"
            message = f"unknown function `{brief(self.name)}`{hint}"
        raise LispError(message, kind="undefined-function")


class ValueCell:
    """A global variable. A dynamic binding replaces `value` for as long as it lasts."""

    __slots__ = ("help", "initial", "is_constant", "is_special", "name", "read", "source", "value")

    def __init__(self, name: Symbol, value: Form = MISSING, help: str = "") -> None:
        self.name = name
        self.value = value
        self.help = help
        self.read: Callable[[], Form] | None = None
        self.source: Form = None
        self.initial: Form = MISSING  # what a `defstate` has as each episode starts
        self.is_special = False
        self.is_constant = False

    @property
    def is_bound(self) -> bool:
        return self.value is not MISSING or self.read is not None

    def check_assignable(self) -> None:
        if self.read is not None or self.is_constant:
            what = "a constant" if self.is_constant else "read-only"
            raise LispError(f"`{self.name}` is {what}, so it cannot be set; use another name")


class Limit:
    """A context in which only so much work may be done. The work counts in outer limits too."""

    __slots__ = ("_lisp", "_reserve", "_work")

    def __init__(self, lisp: "Runtime", work: float) -> None:
        self._lisp = lisp
        self._work = work

    def __enter__(self) -> None:
        lisp = self._lisp
        granted = min(self._work, lisp.work_left)
        self._reserve = lisp.work_left - granted
        lisp.work_left = float(granted)

    def __exit__(self, *exception: object) -> None:
        self._lisp.work_left += self._reserve


class Runtime:
    """What the expander, compiled code and the builtins all share."""

    def __init__(
        self, builtins: Mapping[Symbol, Builtin], output: TextIO | None, watcher: Watcher | None
    ) -> None:
        self.builtins = builtins
        self.output = output
        self.watcher = watcher
        # For a debugger, kept only with a watcher: what the expression last entered can see,
        # and the quoted data in compiled code, which that code may change.
        self.in_view: tuple[Locals, Frame] = Locals(None, 0), None
        self.literals: list[Form] = []
        self.on_expand: Callable[[Cons, Form], Form] | None = None
        self.random: Callable[[], float] = Random(0).random
        self.work_left = math.inf
        self.depth = 0
        self.call_sites: dict[int, Site] = {}  # by depth, the latest call that was made there
        self.site_count = 0
        self.memory = Memory()
        self.gensym_count = 0
        self.operators: dict[Symbol, FunctionCell] = {}
        self.variables: dict[Symbol, ValueCell] = {}
        self.properties: dict[Form, Form] = {}
        self.catch_tags: list[Form] = []
        self.traced: dict[Symbol, Function] = {}
        self.trace_depth = 0
        self.source: Source | None = None
        self.load_depth = 0
        self.terminal = Stream(lambda text: (self.output or sys.stdout).write(text))
        self.standard_output = self.variable(symbol("*standard-output*"))
        self._define_standard_variables()

    def _define_standard_variables(self) -> None:
        self.standard_output.value = self.terminal
        self.standard_output.help = "Where printing goes."
        self.standard_output.is_special = True
        for name, (value, help) in _CONSTANTS.items():
            constant = self.variables[symbol(name)] = ValueCell(symbol(name), value, help)
            constant.is_constant = True

    def operator(self, name: Symbol) -> FunctionCell:
        found = self.operators.get(name)
        if found is None:
            builtin = self.builtins.get(name)
            function = builtin.instantiate(self) if builtin else None
            found = self.operators[name] = FunctionCell(self, name, function)
        return found

    def is_reserved(self, name: Symbol) -> bool:
        """Whether no program may define this name. Our additions to Common Lisp give way."""
        entry = BY_NAME.get(name.name)
        is_standard = entry.is_standard if entry else name.name != "defstate"
        return name in self.builtins and is_standard

    def variable(self, name: Symbol) -> ValueCell:
        return self.variables.get(name) or self.variables.setdefault(name, ValueCell(name))

    def value_of(self, variable: ValueCell) -> Form:
        if variable.value is not MISSING:
            return variable.value
        if variable.read is not None:
            return variable.read()
        name = brief(variable.name)
        if variable.name.name in self.operator_names():
            hint = f"; it is an operator, so write ({name} ...) or #'{name}, or is a `(` missing?"
        else:
            bound = [each.name.name for each in self.variables.values() if each.is_bound]
            hint = self.suggest(name, bound)
        raise LispError(f"unbound variable `{name}`{hint}", kind="unbound-variable")

    def operator_names(self) -> list[str]:
        """The operators meant for users: not setters, nor the parts that macros are made of."""
        self.spend(len(self.builtins) + len(self.operators) + len(self.variables))
        defined = [name for name, operator in self.operators.items() if operator.function]
        names = {name.name for name in [*self.builtins, *defined]}
        return [name for name in names if name == "%" or not name.startswith(("%", "("))]

    def suggest(self, name: str, known: list[str]) -> str:
        if len(name) > 60:
            return ""
        self.spend(10 * len(name) * len(known))
        # The nearest in spelling to `move-right` is `move-north`, which would mislead.
        stem, hyphen, ending = name.partition("-")
        endings = sorted(each.partition("-")[2] for each in known if each.startswith(stem + "-"))
        if hyphen and 1 < len(endings) <= 4 and not did_you_mean(ending, endings):
            return "; did you mean " + " or ".join(f"`{stem}-{each}`" for each in endings) + "?"
        return did_you_mean(name, known)

    def function(self, designator: Form) -> Function:
        """The function that is, or is named by, the value."""
        if type(designator) is Function and designator.header.kind == "function":
            return designator
        if type(designator) is not Symbol:
            raise WrongType(designator, "a function")
        operator = self.operator(designator)
        if operator.function is None or not operator.is_function:
            operator.refuse([])
        return operator.function

    def invoke(self, function: Function, arguments: list[Form]) -> Form:
        """The first value of a call."""
        result = function.call(arguments)
        return result.first if type(result) is Values else result

    def limit(self, work: float) -> Limit:
        """A context that ends in an error any evaluation that does more than this much work."""
        return Limit(self, work)

    def spend(self, work: float) -> None:
        self.work_left -= work
        if self.work_left < 0:
            self.stop()

    def stop(self) -> NoReturn:
        """Raise the error for whichever of depth and work has run out."""
        if self.depth > MAX_DEPTH:
            raise LimitError(f"recursion is over the limit of {MAX_DEPTH:,} nested calls")
        raise LimitError("this is over the limit on work; is there a loop that never ends?")

    def reserve(self, length: int, work_each: float = 1) -> None:
        """Allow for a sequence of this length, before it is built."""
        if length > MAX_LENGTH:
            raise LimitError(f"a sequence would be over the limit of {MAX_LENGTH:,} elements")
        self.work_left -= length * work_each
        if self.work_left < 0:
            self.stop()

    def items(self, form: Form) -> list[Form]:
        """The elements of a proper list."""
        found, cell = [], form
        for _ in range(MAX_LENGTH + 1):
            if type(cell) is not Cons:
                break
            found.append(cell.car)
            cell = cell.cdr
        else:
            raise _endless_list()
        self.spend(len(found))
        if cell is not None:
            raise WrongType(form, "a proper list" if found else "a list")
        return found

    def cells(self, form: Form, dotted: bool = False) -> Iterator[Cons]:
        """The conses of a list, one at a time, for a search that may stop early."""
        cell = form
        for _ in range(MAX_LENGTH + 1):
            if type(cell) is not Cons:
                if cell is not None and not dotted:
                    raise WrongType(form, "a list" if cell is form else "a proper list")
                return
            self.spend(2)
            yield cell
            cell = cell.cdr
        raise _endless_list()

    def make_list(self, items: list[Form], tail: Form = None) -> Form:
        self.reserve(len(items), CONS_WORK)
        for item in reversed(items):
            tail = Cons(item, tail)
        return tail


def _endless_list() -> LimitError:
    return LimitError(f"this list is circular, or over the limit of {MAX_LENGTH:,} elements")
