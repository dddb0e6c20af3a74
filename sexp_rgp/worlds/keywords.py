"""Settings as Lisp spells them: pairs of keyword and value. Nothing in them is evaluated."""

from fractions import Fraction
from typing import Any

from sexp_rgp.settings import plain_name
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T
from sexp_rgp.syntax.source import Span

MAX_NESTING = 16


def read_settings(
    form: Cons, cell: Form, example: str, end: Form = None
) -> tuple[dict[str, Any], dict[str, Span]]:
    """The settings in a form from this cell to `end`, and where each was written."""
    written: dict[str, Any] = {}
    places: dict[str, Span] = {}
    while cell is not end:
        if not (type(cell) is Cons and _is_keyword(cell.car) and type(cell.cdr) is Cons):
            place = cell.car_span if type(cell) is Cons else form.span
            raise RgpError(f"`{form.car}` takes pairs of keyword and value, as in {example}", place)
        key = plain_name(cell.car.name[1:])
        written[key] = value_of(cell.cdr.car)
        if cell.car_span is not None:
            places[key] = cell.car_span
        cell = cell.cdr.cdr
    return written, places


def value_of(form: Form, nesting: int = 0) -> Any:
    """A setting's value from its Lisp spelling. A list of keywords and values is a table."""
    if form is None or form is T:
        return form is T
    if type(form) is Symbol:
        return form.name.removeprefix(":")
    if type(form) is Cons:
        if nesting > MAX_NESTING:
            raise RgpError("this setting is nested too deeply", form.span)
        items = list(form)
        values = [value_of(item, nesting + 1) for item in items]
        if len(items) % 2 == 0 and all(_is_keyword(key) for key in items[::2]):
            return dict(zip(values[::2], values[1::2], strict=True))
        return values
    return float(form) if isinstance(form, Fraction) else form


def _is_keyword(form: Form) -> bool:
    return type(form) is Symbol and form.name.startswith(":")
