"""The current controller: its program, the file that it came from, and the ones before it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sexp_rgp.agent.program import Program
from sexp_rgp.repl.debugger.composing import Composition, Definitions, compose
from sexp_rgp.repl.debugger.saving import File
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form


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

    def definition_texts(self, form: Form = None) -> frozenset[str]:
        """The definitions that the controller needs, or that the form does, as they now read."""
        with suppress(RgpError):  # they cannot be written out, which `save` will say
            program = self.program() if form is None else self.program_of(form)
            return frozenset(span.text for _, span in program.located_definitions)
        return frozenset()

    @contextmanager
    def unasked(self) -> Iterator[None]:
        """What the block does to the controller's definitions is no change to its file."""
        file, base = self.file, self.base
        before = self.definition_texts() if file else frozenset()
        try:
            yield
        finally:
            if file and self.base is base:
                file.unasked |= self.definition_texts() - before
