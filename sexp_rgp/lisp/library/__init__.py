"""The builtins written in Python. Importing each topic's module registers its operators."""

from sexp_rgp.lisp.library import (  # noqa: F401
    control,
    lists,
    loop,
    numbers,
    output,
    places,
    predicates,
    reflection,
    remembering,
    searching,
    sequences,
    strings,
    tables,
)
from sexp_rgp.lisp.library.registry import BUILTINS

__all__ = ["BUILTINS"]
