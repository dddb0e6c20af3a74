"""The current controller: its program, the file that it came from, and the ones before it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from sexp_rgp.agent.program import Program
from sexp_rgp.repl.composing import Composition, Definitions, compose
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form


class File(NamedTuple):
    """A file of the user's, and what it held when it was last read or written."""

    path: Path
    text: str


class Workspace:
    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions
        self.base: Program | None = None
        self.own: set[Form] = set()
        self.file: File | None = None
        self.draft: str | None = None  # an edit that could not be loaded, kept for the next

    def set(self, base: Program, own: set[Form]) -> None:
        self.base, self.own, self.draft = base, own, None

    def compose(self) -> Composition:
        if self.base is None:
            advice = 'define one, as in (defcontroller (pickmove)), or (load "section-3")'
            raise RgpError(f"there is no controller yet; {advice}")
        return compose(self.base, self.own, self.definitions)

    def program(self) -> Program:
        """The controller with every definition that it needs, as they now stand."""
        return self.compose().program

    def program_of(self, form: Form) -> Program:
        """Any form as a controller, with the definitions that it needs."""
        return compose(Program.of(form, name="<form>"), set(), self.definitions).program
