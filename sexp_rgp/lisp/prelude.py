"""The operators written in Lisp. Each is read and compiled only when first used."""

import math
import re
from functools import cached_property
from importlib.resources import files

from sexp_rgp.lisp.compiler import compile_core
from sexp_rgp.lisp.expander import Expander
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.signature import Signature
from sexp_rgp.lisp.templates import without_spans
from sexp_rgp.lisp.values import Function, Header
from sexp_rgp.syntax.forms import Form, Symbol, symbol
from sexp_rgp.syntax.reader import read

# In the prelude, a definition starts at the margin and all its other lines are indented.
_DEFINITION = re.compile(r"^\(def(?:un|macro) (\S+).*(?:\n .*)*", re.MULTILINE)


class PreludeEntry:
    """One definition. Every interpreter shares its expansion, and compiles that for itself."""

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
        return Header(
            name.name, signature, help, "macro" if definer.name == "defmacro" else "function"
        )

    def instantiate(self, lisp: Runtime) -> Function:
        # A replay must not be able to tell whether an earlier interpreter did this work.
        before = lisp.work_left, lisp.gensym_count, lisp.depth
        lisp.work_left, lisp.depth = math.inf, 0
        try:
            if self._core is None:
                _, _, self._core = Expander(lisp, in_prelude=True).expand(self._form, None)
            function: Function = compile_core(lisp, self._core, None).run(None)
        finally:
            lisp.work_left, lisp.gensym_count, lisp.depth = before
        return function


def prelude_entries() -> dict[Symbol, PreludeEntry]:
    text = files("sexp_rgp.lisp").joinpath("prelude.lisp").read_text(encoding="utf-8")
    return {symbol(match[1]): PreludeEntry(match[0]) for match in _DEFINITION.finditer(text)}
