"""The way from a form to its value: expand, compile, run. The prelude takes it on first use."""

import math
import re
from contextlib import nullcontext
from functools import cached_property
from importlib.resources import files

import sexp_rgp.lisp.binding_forms  # noqa: F401  (registers its special forms)
from sexp_rgp.lisp.compiler import Compiled, compile_core
from sexp_rgp.lisp.errors import FAILURES, located
from sexp_rgp.lisp.expander import Expander, without_spans
from sexp_rgp.lisp.runtime import DEFAULT_WORK, MAX_DEPTH, Runtime
from sexp_rgp.lisp.signature import Signature
from sexp_rgp.lisp.values import Function, Header, Kind
from sexp_rgp.syntax.forms import Cons, Form, Symbol, symbol
from sexp_rgp.syntax.reader import collector_paused, read
from sexp_rgp.syntax.source import Span

_EVALUATION_WORK = 150
_SMALL_SOURCE = 1000
# In the prelude, a definition starts at the margin and all its other lines are indented.
_DEFINITION = re.compile(r"^\(def(?:un|macro) (\S+).*(?:\n .*)*", re.MULTILINE)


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


class PreludeEntry:
    """An operator written in Lisp. Interpreters share its expansion, and each compiles that."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._core: Form = None

    @cached_property
    def _form(self) -> Form:
        return without_spans(read(self._text))

    @cached_property
    def header(self) -> Header:
        definer, name, parameters, help, *_ = self._form
        signature = Signature(parameters, destructuring=True)
        kind: Kind = "macro" if definer.name == "defmacro" else "function"
        return Header(name.name, signature, help, kind)

    def instantiate(self, lisp: Runtime) -> Function:
        # A replay must not be able to tell whether an earlier interpreter did this work.
        before = lisp.work_left, lisp.gensym_count, lisp.site_count, lisp.depth
        sites = dict(lisp.call_sites)
        lisp.work_left, lisp.depth = math.inf, 0
        try:
            if self._core is None:
                _, _, self._core = Expander(lisp, in_prelude=True).expand(self._form, None)
            function: Function = compile_core(lisp, self._core, None).run(None)
        finally:
            lisp.work_left, lisp.gensym_count, lisp.site_count, lisp.depth = before
            lisp.call_sites.update(sites)
        return function


def prelude_entries() -> dict[Symbol, PreludeEntry]:
    text = files("sexp_rgp.lisp").joinpath("prelude.lisp").read_text(encoding="utf-8")
    return {symbol(match[1]): PreludeEntry(match[0]) for match in _DEFINITION.finditer(text)}
