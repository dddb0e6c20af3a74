"""Small, readable Lisp controllers that learn and evolve. docs/api.md describes these names."""

from typing import TYPE_CHECKING

__all__ = [
    "Controller",
    "Diff",
    "Evaluated",
    "Evolved",
    "Lived",
    "RgpError",
    "Tuned",
    "diff",
    "evaluate",
    "evolve",
    "export",
    "import_tree",
    "load",
    "make_env",
    "parse",
    "resume",
    "run",
    "show",
    "simplify",
    "tune",
]

if TYPE_CHECKING:
    from sexp_rgp.api.controller import Controller
    from sexp_rgp.api.functions import (
        diff,
        evaluate,
        evolve,
        export,
        import_tree,
        load,
        make_env,
        parse,
        resume,
        run,
        show,
        simplify,
        tune,
    )
    from sexp_rgp.api.results import Diff, Evaluated, Evolved, Lived, Tuned
    from sexp_rgp.syntax.errors import RgpError
else:
    # Every command imports this module, and some need nothing of what the API imports.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sexp_rgp.api import functions

        return getattr(functions, name)

    def __dir__():
        return __all__
