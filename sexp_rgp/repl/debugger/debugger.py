"""The lifetime that the prompt is looking at, kept in step with the prompt's definitions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from sexp_rgp.agent.program import Program
from sexp_rgp.lisp import tracing
from sexp_rgp.repl.debugger.composing import Composition
from sexp_rgp.repl.debugger.saving import File
from sexp_rgp.repl.debugger.variables import overlaid
from sexp_rgp.repl.debugger.workspace import Workspace
from sexp_rgp.repl.debugger.world_words import describe_position, to_lisp
from sexp_rgp.repl.names import definition_of
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form, call
from sexp_rgp.syntax.printer import write

if TYPE_CHECKING:  # these import numpy, which waits until there is a world
    from sexp_rgp.repl.debugger.history import History
    from sexp_rgp.repl.debugger.timeline import Timeline
    from sexp_rgp.repl.debugger.watches import Watch
    from sexp_rgp.worlds.world import Action, State, World


class Breakpoint(NamedTuple):
    form: Form  # the call that would set it
    holds: Callable[[Timeline], bool]


class Breakpoints:
    def __init__(self) -> None:
        self.by_number: dict[int, Breakpoint] = {}
        self._numbers = count(1)

    def add(self, form: Form, holds: Callable[[Timeline], bool]) -> int:
        number = next(self._numbers)
        self.by_number[number] = Breakpoint(form, holds)
        return number

    def remove(self, number: int) -> None:
        if self.by_number.pop(number, None) is None:
            raise RgpError(f"there is no breakpoint {number}; (breakpoints) lists them")

    def hit(self, timeline: Timeline) -> int | None:
        """The number of the first breakpoint that holds after the last move."""
        if timeline.move is None:
            return None
        return next((n for n, each in list(self.by_number.items()) if each.holds(timeline)), None)


class Replaced(NamedTuple):
    """A controller that was replaced, with the lifetime that it had."""

    program: Program
    file: File | None
    timeline: Timeline | None
    world: tuple[World, str | None] | None = None  # with its origin, if that was replaced too


class Debugger:
    def __init__(
        self,
        workspace: Workspace,
        world_and_seed: Callable[[], tuple[World, int]],
        note: Callable[[str], None],
    ) -> None:
        self._workspace, self._definitions = workspace, workspace.definitions
        self._world_and_seed, self._note = world_and_seed, note
        self.wants_screen = False  # whether the agent has moved since it was last drawn
        self.breakpoints = Breakpoints()
        self.watches: list[Watch] = []
        self.undo_stack: list[Replaced] = []
        self.current: Timeline | None = None
        self.stop_reason = ""
        # None while the timeline has no controller, and serves only for moves by hand.
        self._composition: Composition | None = None
        self._history: History | None = None
        self._locals = ExitStack()  # of a paused move, which the prompt sees for as long
        self._is_moving = False
        self._unreleased: set[Timeline] = set()

    def discard(self) -> None:
        """Have the next command begin a new lifetime."""
        self._refuse_while_moving()
        self._locals.close()
        if self.current is not None:
            self.current.close()
        self.current = self._composition = self._history = None
        self.wants_screen = False

    def timeline(self, needs_controller: bool = True, quiet: bool = False) -> Timeline:
        """The current lifetime, or a new one if the controller is no longer what it was."""
        if self._is_moving and self.current is not None:
            return self.current
        self._locals.close()
        if self._is_outdated():
            if self.current is not None and self.current.length and not quiet:
                self._note("a definition has changed, so this is a new lifetime")
            self.discard()
        if self.current is None or (needs_controller and self._composition is None):
            self._begin(needs_controller)
        assert self.current is not None
        self.current.recover()
        self._pass_on_assignments(self.current)
        self._show_locals(self.current)
        return self.current

    def resume(self, timeline: Timeline) -> None:
        """Go back to an earlier lifetime of the current controller."""
        world, seed = self._world_and_seed()
        if timeline.world is world and timeline.seed == seed:
            timeline.recover()
            self._take(timeline, self._workspace.compose())

    @contextmanager
    def moving(self, needs_controller: bool = True) -> Iterator[Timeline]:
        """The timeline, to be moved. Afterwards the prompt sees where it got to, come what may."""
        from sexp_rgp.repl.debugger.timeline import Break
        from sexp_rgp.runs.interrupts import on_interrupt

        self._refuse_while_moving()
        timeline = self.timeline(needs_controller)
        self._pass_on_traces(timeline)
        self._locals.close()
        self._is_moving, self.stop_reason = True, ""
        try:
            with on_interrupt(timeline.interrupt):
                yield timeline
            timeline.heed_interrupt()
            self.wants_screen = True
        except Break as stop:
            self.wants_screen = True
            self.stop_reason = f"break: {stop.message}" if stop.message else "break"
        finally:
            self._is_moving = False
            timeline.recover()
            timeline.explain()
            self.mirror(timeline)

    @contextmanager
    def looking(self) -> Iterator[History]:
        """The lifetime's history, which goes back and comes again to find its signals."""
        from sexp_rgp.repl.debugger.history import History

        timeline = self.timeline(needs_controller=False)
        self._locals.close()
        try:
            if self._history is None or self._history.timeline is not timeline:
                self._history = History(timeline)
            self._history.watch(self.watches, self.program_of(self.watches))
            yield self._history
        finally:
            self.mirror(timeline)

    def program_of(self, watches: list[Watch]) -> Program | None:
        """A call of `list` on their forms, with the definitions that those need."""
        forms = [watch.form for watch in watches]
        return self._workspace.program_of(call("list", *forms)) if forms else None

    def mirror(self, timeline: Timeline) -> None:
        self._locals.close()
        self._definitions.variables.mirror(timeline.lifetime.phenotype.interpreter)
        self._show_locals(timeline)

    def _show_locals(self, timeline: Timeline) -> None:
        if timeline.paused:
            self._locals.enter_context(overlaid(self._definitions.lisp, timeline.locals()))

    def observe(self) -> State:
        return (self.current or self.timeline(needs_controller=False)).state

    def move_by_hand(self, action: Action) -> Form:
        with self.moving(needs_controller=False) as timeline:
            timeline.move_by_hand(action)
        return to_lisp(describe_position(timeline))

    @property
    def has_controller(self) -> bool:
        return self._composition is not None

    @contextmanager
    def trial(self) -> Iterator[Timeline]:
        """The timeline between moves, for questions to its controller that leave no mark."""
        timeline = self.timeline()
        self._locals.close()
        try:
            with timeline.trial():
                yield timeline
        finally:
            self.mirror(timeline)

    def _begin(self, needs_controller: bool) -> None:
        from sexp_rgp.repl.debugger.timeline import Timeline

        # Only a lifetime that `undo` can bring back keeps its simulator.
        for timeline in self._unreleased - {each.timeline for each in self.undo_stack}:
            self._unreleased.remove(timeline)
            timeline.release()
        (world, seed), sink = self._world_and_seed(), self._definitions.lisp.terminal.put
        try:
            composition = self._workspace.compose()
            self._take(Timeline(composition.program, world, seed, sink), composition)
        except RgpError:
            if needs_controller:
                raise
            self._take(Timeline(Program.of(None), world, seed, sink), None)

    def _take(self, timeline: Timeline, composition: Composition | None) -> None:
        self.current, self._composition, self.stop_reason = timeline, composition, ""
        self._unreleased.add(timeline)
        self.mirror(timeline)

    def _is_outdated(self) -> bool:
        meanings = self._composition.meanings if self._composition else {}
        return any(
            self._definitions.of(name) != was or self._definitions.variables.has_new_code(name)
            for name, was in meanings.items()
        )

    def _pass_on_assignments(self, timeline: Timeline) -> None:
        variables = self._definitions.variables
        for name in self._composition.meanings if self._composition else ():
            if (value := variables.changed(name)) is not None:
                timeline.evaluate(f"(setq {write(name)} {value})")

    def _pass_on_traces(self, timeline: Timeline) -> None:
        ours, theirs = self._definitions.lisp, timeline.lifetime.phenotype.interpreter
        for name in [name for name in theirs.traced if name not in ours.traced]:
            tracing.untrace(theirs, name)
        for name in ours.traced:
            if definition_of(theirs, name) is not None:
                tracing.trace(theirs, name)

    def _refuse_while_moving(self) -> None:
        if self._is_moving:
            raise RgpError("a breakpoint's test may look at the lifetime, but not change it")
