"""Code templates, which do for macros written in Python what backquote does in Lisp."""

from functools import cache

from sexp_rgp.syntax.forms import Cons, Form, Symbol, from_items
from sexp_rgp.syntax.reader import read

_read_once = cache(read)


def fill(template: str, **parts: Form) -> Form:
    """A new form from the text, with `$name` replaced by a part and `@name` by a part's items."""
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
