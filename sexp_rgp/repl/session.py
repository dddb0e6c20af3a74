"""One sitting at the REPL: a Lisp, and the world, controller and debugger that it commands."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.repl.debugger import world_words
from sexp_rgp.repl.debugger.composing import Definitions
from sexp_rgp.repl.debugger.debugger import Debugger
from sexp_rgp.repl.debugger.workspace import Workspace
from sexp_rgp.repl.defined_world import DefinedWorld
from sexp_rgp.repl.trust import Trust
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form, operator_of
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.source import Span

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from sexp_rgp.worlds.world import World

PROMPT = "rgp> "


class Session:
    """On a terminal it draws on standard output. Elsewhere that is kept for values alone."""

    def __init__(self, on_terminal: bool = False) -> None:
        self.on_terminal = on_terminal
        self.lisp = Interpreter()
        self.trust = Trust(self.lisp)
        self.definitions = Definitions(self.lisp)
        self.workspace = Workspace(self.definitions)
        self.debugger = Debugger(
            self.workspace, lambda: (self.require_world(), self.seed), self.note
        )
        self.commands: dict[str, Callable[[], None]] = {}  # each name, with what defines it

        self.world: World | None = None
        self.defined_world: DefinedWorld | None = None  # the last `defworld`
        self.fixed_world: str | None = None  # from --world, which overrides any file's
        self.world_origin: str | None = None  # the last file's `in-world` form
        self.setting_changes: Mapping[str, Any] = {}  # from --set
        self.loading: list[Path] = []  # the folder of each file that is being loaded
        self.last_loaded: Path | None = None
        self.script_commands = 0  # how many have been called
        self.has_drawn = False

        self._seed: int | None = None
        self._world_words: list[str] = []
        self._recent: list[Form] = [None] * 3
        for index, ordinal in enumerate(("last", "second last", "third last")):
            read = partial(self._recent.__getitem__, index)
            self.lisp.define_variable("*" * (index + 1), read, help=f"The {ordinal} value.")
        world_words.define_primitives(self.lisp)

    def add_command(self, name: str, define: Callable[[], None]) -> None:
        self.commands[name] = define
        define()

    def evaluate(self, form: Form, span: Span) -> list[Form]:
        """The values of a form that the user typed."""
        shadows = operator_of(form) in ("defun", "defmacro")
        values = self.lisp.evaluate_values(self.trust.admit(form, span), span)
        self.definitions.note(form, span)
        self.update_world()
        if shadows and (name := str(form.cdr.car)) in self.commands:
            self.note(f"`{name}` is now yours; the debugger's is still there as `rgp:{name}`")
        self._recent[:] = [values[0] if values else None, *self._recent[:2]]
        return values

    @property
    def seed(self) -> int:
        if self._seed is None:
            from sexp_rgp.settings import choose_seed

            self._seed = choose_seed(None)
        return self._seed

    @seed.setter
    def seed(self, seed: int) -> None:
        from sexp_rgp.settings import choose_seed

        self._seed = choose_seed(seed)
        self.lisp.random = Random(seed).random
        self.debugger.discard()

    def require_world(self) -> World:
        if self.world is None:
            raise RgpError('there is no world yet; choose one, as in (in-world "small-maze")')
        return self.world

    def enter_world(self, world: World) -> None:
        self.debugger.discard()
        for name in self._world_words:
            self.lisp.undefine(name)
            if name in self.commands:  # the last world had taken its name
                self.commands[name]()
        self.world, debugger = world, self.debugger
        self._world_words = world_words.define_world(
            self.lisp, world, debugger.observe, debugger.move_by_hand
        )

    def define_world(self, text: str) -> None:
        """Enter the world of a `defworld` that uses the prompt's definitions."""
        self.defined_world = DefinedWorld(text, self.definitions, self.world)
        self._enter_defined(self.defined_world)
        self.debugger.wants_screen = self.on_terminal

    def update_world(self) -> None:
        """Make the world anew, if a definition that it uses has changed."""
        defined = self.defined_world
        if defined is not None and defined.is_outdated(self.world):
            try:
                self._enter_defined(defined)
            except RgpError as error:
                error.message += "; until that is mended, the world stays as it was"
                raise
            self.note(f"{defined.name} has changed, so this is a new lifetime")

    def _enter_defined(self, defined: DefinedWorld) -> None:
        from sexp_rgp.agent.in_world import lifetime_settings

        world, changes = defined.open(self.world, dict(self.setting_changes))
        self.enter_world(world)
        self.fixed_world = None
        if file := self.workspace.file:  # which `save` must make carry it
            file.world_name = world.base
            file.settings = {**lifetime_settings(world, changes), "map": world.model.source.text}

    def check_controller(self) -> None:
        """Raise any error that would keep the controller from starting in the current world."""
        if self.world is not None:
            self.debugger.timeline()
            self.debugger.wants_screen = self.on_terminal

    @cached_property
    def console(self) -> Console:
        from sexp_rgp.views.terminal.console import messages, results

        return results(least_width=0) if self.on_terminal else messages()

    def draw(self, view: RenderableType) -> None:
        if self.lisp.output is None:  # it is not muted
            self._finish_output()
            self.console.print(view, crop=self.console.is_terminal)
            self.has_drawn = True

    def draw_screen(self, shows_all: bool = False) -> None:
        """Draw where the agent is, if it has moved. A form that steps in a loop draws only once."""
        debugger = self.debugger
        if debugger.wants_screen:
            from sexp_rgp.repl.debugger.screen import StepScreen

            debugger.wants_screen = False
            # Or what a redraw builds would soon call for a full collection, of some 50 ms.
            with collector_paused(), debugger.looking() as history:
                state = debugger.has_controller, debugger.stop_reason
                self.draw(StepScreen(history.timeline, *state, history, shows_all))

    def note(self, message: str) -> None:
        self.say(f"; {message}")

    def say(self, text: str) -> None:
        self._finish_output()
        print(text, file=sys.stderr, flush=True)

    @contextmanager
    def muted(self) -> Iterator[None]:
        lisp = self.lisp
        output, column, lisp.output = lisp.output, lisp.terminal.column, io.StringIO()
        try:
            yield
        finally:
            lisp.output, lisp.terminal.column = output, column

    def _finish_output(self) -> None:
        self.lisp.fresh_line()
        sys.stdout.flush()
