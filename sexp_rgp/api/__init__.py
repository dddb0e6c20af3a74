"""The Python API: a thin door onto the functions that the commands call."""

from sexp_rgp.api.controller import Controller
from sexp_rgp.api.functions import (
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
from sexp_rgp.api.results import Diff, Evaluated, Evolved, Lived
from sexp_rgp.syntax.errors import RgpError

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
