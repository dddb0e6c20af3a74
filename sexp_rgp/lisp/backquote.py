"""Backquote: a template becomes the calls that build it."""

from sexp_rgp.lisp.errors import LispError
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, from_items, operator_of, symbol


def _marker(form: Form) -> str | None:
    """The name of the backquote or comma that the form is, if it is one."""
    name = operator_of(form)
    is_marker = name in ("quasiquote", "unquote", "unquote-splicing")
    return name if is_marker and type(form.cdr) is Cons and form.cdr.cdr is None else None


def builder(lisp: Runtime, template: Form) -> Form:
    """Code that makes a new copy of the template each time. Inner backquotes go first."""
    marker = _marker(template)
    if marker == "unquote":
        return template.cdr.car
    if marker == "unquote-splicing":
        raise LispError(",@ must stand among the elements of a list", template.span)
    if marker == "quasiquote":
        return builder(lisp, builder(lisp, template.cdr.car))
    if type(template) is list:
        return call("coerce", builder(lisp, from_items(template)), call("quote", symbol("vector")))
    if type(template) is not Cons:
        return call("quote", template) if type(template) is Symbol else template
    return _list_builder(lisp, template)


def _list_builder(lisp: Runtime, template: Cons) -> Form:
    segments: list[Form] = []
    run: list[Form] = []
    tail = None
    for cell in lisp.cells(template, dotted=True):
        lisp.spend(30)
        if _marker(cell):
            break
        tail = cell.cdr
        if _marker(cell.car) == "unquote-splicing":
            segments += [Cons(symbol("list"), from_items(run))] * bool(run) + [cell.car.cdr.car]
            run = []
        else:
            run.append(builder(lisp, cell.car))
    segments += [Cons(symbol("list"), from_items(run))] * bool(run)
    if tail is not None:
        segments.append(builder(lisp, tail))
    return segments[0] if run and len(segments) == 1 else call("append", *segments)
