"""The expansion pass: it checks shapes and expands macros, until only core forms are left.

It recurses by plain Python calls alone, which use no C stack, so that deep source is safe.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, NoReturn, TypeAlias

from sexp_rgp.lisp.errors import FAILURES, LimitError, LispError, located
from sexp_rgp.lisp.runtime import MAX_LENGTH, Runtime
from sexp_rgp.lisp.signature import is_self_evaluating
from sexp_rgp.lisp.values import Function, Header
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, from_items, operator_of, symbol
from sexp_rgp.syntax.printer import brief
from sexp_rgp.syntax.reader import read
from sexp_rgp.syntax.source import Span

MAX_EXPANSION_DEPTH = 60_000
# What it costs to expand and then compile a list, each of its elements, and a use of a macro.
_FORM_WORK = 50
_ELEMENT_WORK = 10
_MACRO_WORK = 100

_QUOTE = symbol("quote")
_read_once = cache(read)

FormRule: TypeAlias = Callable[["Expander", Cons, Span | None], Form]


class SpecialForm(NamedTuple):
    """An operator that the pass itself knows. `rule` returns a core form."""

    header: Header
    rule: FormRule

    def instantiate(self, lisp: Runtime) -> Function:
        return Function(self.header, lambda arguments: arguments[0])


class Watched(NamedTuple):
    """The expression, as the user wrote it, that a `%watch` form reports."""

    form: Form
    span: Span


class Expander:
    """One expansion, with the local functions, macros and blocks that are in scope."""

    def __init__(self, lisp: Runtime, watching: bool = False, in_prelude: bool = False) -> None:
        self.lisp = lisp
        self.watching = watching
        self.in_prelude = in_prelude
        self.local_operators: defaultdict[Symbol, list[Function | None]] = defaultdict(list)
        self.blocks_used: defaultdict[Form, list[bool]] = defaultdict(list)
        # The form being evaluated at top level, or what macros have made of it so far.
        self.top_level: Form = None
        self._depth = 0

    def expand(self, form: Form, span: Span | None) -> Form:
        """The core form of an expression. `span` is an atom's own, or else the nearest known."""
        if type(form) is not Cons:
            return form
        span = form.span or span
        self._depth += 1
        try:
            core = self._expand_list(form, span)
        except FAILURES as error:
            raise located(error, span) from None
        self._depth -= 1
        if type(core) is Cons and core.span is None:
            core.span = span
        return self._watch(form, form.span, core) if self.watching else core

    def expand_each(self, cell: Form, span: Span | None) -> Form:
        """The list of the core forms of a proper list of expressions."""
        lisp = self.lisp
        head = last = Cons(None, None)
        while type(cell) is Cons:
            lisp.work_left -= _ELEMENT_WORK
            if lisp.work_left < 0:
                _runaway(cell)
            item = cell.car
            if type(item) is Cons:
                item = self.expand(item, span)
            elif self.watching and type(item) is Symbol and not is_self_evaluating(item):
                item = self._watch(item, cell.car_span, item)
            last.cdr = last = Cons(item, None, None, cell.car_span)
            cell = cell.cdr
        return head.cdr

    def _watch(self, form: Form, span: Span | None, core: Form) -> Form:
        if span is None:
            return core
        return Cons(symbol("%watch"), Cons(Watched(form, span), Cons(core, None)), span)

    def _expand_list(self, form: Cons, span: Span | None) -> Form:
        if self._depth > MAX_EXPANSION_DEPTH:
            _runaway(form)
        count = self.count(form) - 1
        head = form.car
        if type(head) is not Symbol:
            return self.expand(_lambda_call(form), span)
        operator = self.lisp.builtins.get(head)
        if type(operator) is SpecialForm:
            operator.header.signature.check_count(head.name, count)
            return operator.rule(self, form, span)
        local = self.local_operators.get(head)
        function = local[-1] if local else self.lisp.operator(head).function
        if function is None and not local and form is self.top_level:
            self.lisp.operator(head).refuse([])  # a misspelt macro's arguments may not be code
        if function is None or function.header.kind == "function":
            return Cons(head, self.expand_each(form.cdr, span), span, form.car_span)
        return self.expand(self._expand_macro(function, form), span)

    def count(self, form: Form) -> int:
        """The length of a list of code, which must be a proper one."""
        lisp, cell, length = self.lisp, form, 0
        while type(cell) is Cons and length <= MAX_LENGTH:
            cell, length = cell.cdr, length + 1
        lisp.work_left -= _FORM_WORK + 4 * length
        if lisp.work_left < 0:
            _runaway(form)
        if cell is not None:
            raise LispError(f"expected a list without a dot, not {brief(form)}")
        return length

    def _expand_macro(self, macro: Function, use: Cons) -> Form:
        self.lisp.work_left -= _MACRO_WORK
        expansion = self.lisp.invoke(macro, [use])
        if use.cdr is not None and use.cdr.car_span is not None:
            _carry_spans(self.lisp, use, expansion)
        if self.lisp.on_expand and macro.header.kind == "macro" and not self.in_prelude:
            expansion = self.lisp.on_expand(use, expansion)
        if use is self.top_level:
            self.top_level = expansion
        return expansion


def macroexpand_1(lisp: Runtime, form: Form) -> tuple[Form, bool]:
    """One step of expansion by a global macro, and whether there was one to take."""
    if type(form) is Cons and type(form.car) is Symbol:
        macro = lisp.operator(form.car).function
        if macro is not None and macro.header.kind == "macro":
            lisp.spend(_MACRO_WORK + len(lisp.items(form)))
            return lisp.invoke(macro, [form]), True
    return form, False


def _runaway(form: Form) -> NoReturn:
    message = f"expansion is over the limit at {brief(form, 40)}; does a macro expand for ever?"
    raise LimitError(message) from None


def _lambda_call(form: Cons) -> Cons:
    if operator_of(form.car) != "lambda":
        hint = "; is there a `(` too many?" if type(form.car) is Cons else "; quote a list of data"
        message = f"a call must start with a function's name, not {brief(form.car)}{hint}"
        raise LispError(message, form.car_span)
    return Cons(symbol("funcall"), Cons(call("function", form.car), form.cdr))


def _carry_spans(lisp: Runtime, use: Cons, expansion: Form) -> None:
    """Give the names that a macro moved into new conses the places that they had in its use.

    A list keeps its own span wherever it goes, but a name's span belongs to the cons that held it.
    """
    kept: set[int] = set()
    moved = _unplaced_names(lisp, expansion, kept)
    places: dict[Symbol, list[Span]] = {}
    if moved:
        _gather_places(lisp, use.cdr, kept, places)
    for cell in moved:
        if known := places.get(cell.car):
            cell.car_span = known.pop(0) if len(known) > 1 else known[0]


def _unplaced_names(lisp: Runtime, cell: Form, kept: set[int]) -> list[Cons]:
    """The new conses that hold a name, in order. `kept` gets the starts of what has a place."""
    found: list[Cons] = []
    waiting = [cell]
    while waiting:
        cell = waiting.pop()
        while type(cell) is Cons:
            lisp.work_left -= 4
            if lisp.work_left < 0:
                _runaway(cell)
            item = cell.car
            if place := cell.car_span or (item.span if type(item) is Cons else None):
                kept.add(place.start)
            elif type(item) is Symbol:
                found.append(cell)
            elif type(item) is Cons and item.car is not _QUOTE:
                waiting.append(cell.cdr)
                cell = item
                continue
            cell = cell.cdr
    return found


def _gather_places(
    lisp: Runtime, cell: Form, kept: set[int], places: dict[Symbol, list[Span]]
) -> None:
    while type(cell) is Cons:
        lisp.spend(2)
        if cell.car_span is not None and cell.car_span.start not in kept:
            if type(cell.car) is Symbol:
                places.setdefault(cell.car, []).append(cell.car_span)
            else:
                _gather_places(lisp, cell.car, kept, places)
        cell = cell.cdr


def fill(template: str, **parts: Form) -> Form:
    """Backquote for macros written in Python: `$name` is a part, and `@name` a part's items."""
    return _substitute(_read_once(template), parts)


def without_spans(form: Form) -> Form:
    """A copy of our own code that errors will not point into."""
    return _substitute(form, {})


def _substitute(form: Form, parts: dict[str, Form]) -> Form:
    if type(form) is Symbol and form.name[0] == "$":
        return parts[form.name[1:]]
    if type(form) is not Cons:
        return form
    items: list[Form] = []
    while type(form) is Cons:
        if type(form.car) is Symbol and form.car.name[0] == "@":
            items.extend(parts[form.car.name[1:]] or [])
        else:
            items.append(_substitute(form.car, parts))
        form = form.cdr
    return from_items(items, _substitute(form, parts))
