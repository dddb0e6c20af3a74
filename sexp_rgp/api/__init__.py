"""The Python API: a thin door onto the functions that the commands call."""

from sexp_rgp.api.controller import Controller
from sexp_rgp.api.functions import diff, evolve, export, load, parse, resume, run, simplify
from sexp_rgp.api.results import Diff, Evolved, Lived
from sexp_rgp.syntax.errors import RgpError

__all__ = [
    "Controller",
    "Diff",
    "Evolved",
    "Lived",
    "RgpError",
    "diff",
    "evolve",
    "export",
    "load",
    "parse",
    "resume",
    "run",
    "simplify",
]
