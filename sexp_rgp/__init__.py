"""Small, readable Lisp controllers that learn and evolve. docs/api.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Controller",
    "Diff",
    "Evaluated",
    "Evolved",
    "Lived",
    "RgpError",
    "diff",
    "evaluate",
    "evolve",
    "export",
    "load",
    "parse",
    "resume",
    "run",
    "simplify",
]

if TYPE_CHECKING:
    from sexp_rgp.api import (
        Controller,
        Diff,
        Evaluated,
        Evolved,
        Lived,
        RgpError,
        diff,
        evaluate,
        evolve,
        export,
        load,
        parse,
        resume,
        run,
        simplify,
    )
else:
    # Every command imports this module, and most need little of what the API imports.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("sexp_rgp.api"), name)

    def __dir__():
        return __all__
