"""The way from a form to its value: expand, compile, run."""

from contextlib import nullcontext

import sexp_rgp.lisp.binding_forms  # noqa: F401  (registers its special forms)
from sexp_rgp.lisp.compiler import Compiled, compile_core
from sexp_rgp.lisp.errors import FAILURES, located
from sexp_rgp.lisp.expander import Expander
from sexp_rgp.lisp.runtime import DEFAULT_WORK, MAX_DEPTH, Runtime
from sexp_rgp.syntax.forms import Cons, Form
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.source import Span

_EVALUATION_WORK = 150
_SMALL_SOURCE = 1000


def expand(expander: Expander, form: Form, span: Span | None, work: int = DEFAULT_WORK) -> Form:
    """The core form. Expansion is always under a limit, so that a runaway macro always ends."""
    with expander.lisp.limit(work):
        return expander.expand_each(Cons(form, None, None, span), span).car


def compile_form(
    lisp: Runtime, form: Form, span: Span | None, top_level: bool = False, work: int = DEFAULT_WORK
) -> Compiled:
    expander = Expander(lisp, watching=lisp.watcher is not None)
    expander.top_level = form if top_level else None
    is_large = span is None or span.end - span.start > _SMALL_SOURCE
    with collector_paused() if is_large else nullcontext():
        return compile_core(lisp, expand(expander, form, span, work), span)


def evaluate(lisp: Runtime, form: Form, span: Span | None) -> Form:
    """The result of a top-level form, which may be several values."""
    span = (form.span if type(form) is Cons else None) or span
    outer_source = lisp.source
    lisp.source = span.source if span else outer_source
    lisp.depth += 1
    try:
        if lisp.depth > MAX_DEPTH:
            lisp.stop()
        lisp.spend(_EVALUATION_WORK)
        return compile_form(lisp, form, span, top_level=True).run(None)
    except FAILURES as error:
        raise located(error, span) from None
    finally:
        lisp.depth -= 1
        lisp.source = outer_source


def load(lisp: Runtime, forms: list[tuple[Form, Span]]) -> Form:
    """Evaluate a file's forms in turn; the last one's result."""
    result = None
    with collector_paused():
        for form, span in forms:
            result = evaluate(lisp, form, span)
    return result
