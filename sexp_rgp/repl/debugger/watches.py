"""The user's watches. They have a Lisp of their own, so that looking can change nothing."""

import io
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple, NoReturn

from sexp_rgp.agent.binding import bind_world
from sexp_rgp.agent.lifetime import Lifetime, Move
from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.interpreter import DEFAULT_WORK, Interpreter
from sexp_rgp.lisp.library.remembering import copied
from sexp_rgp.lisp.signature import MISSING
from sexp_rgp.lisp.values import Function
from sexp_rgp.operators import OPERATORS, Family
from sexp_rgp.repl.debugger.timeline import Timeline
from sexp_rgp.repl.debugger.variables import is_users
from sexp_rgp.repl.debugger.world_words import describe_choices, describe_now, to_lisp
from sexp_rgp.repl.names import names_reached
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form, Symbol, call, symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.views.signals import Readings, Role, flattened
from sexp_rgp.worlds.world import State, World

WATCH_WORK = DEFAULT_WORK // 100  # it is done for every step of a history
_REMEMBERING = {each.name for each in OPERATORS if each.family is Family.MEMORY} - {"clock"}


class Watch(NamedTuple):
    form: Form
    scale: tuple[float, float] | None = None

    @property
    def label(self) -> str:
        return write(self.form)


def outcome_of(world: World, move: Move) -> dict[str, Form]:
    """A move's reward, and its controls or the number of its action."""
    if isinstance(move.action, tuple):
        names = [control.name for control in world.controls]
        return dict(zip(names, move.action, strict=True), reward=move.reward)
    return {"action": move.action, "reward": move.reward}


class Evaluation:
    """`program` has the watched forms in a call of `list`, after the definitions that they need."""

    def __init__(self, program: Program, timeline: Timeline) -> None:
        self.text, self.errors = program.source.text, dict[str, str]()
        self.lisp = lisp = Interpreter(io.StringIO())
        self._state: State = ()
        self._forms = {write(form): form for form in program.controller.cdr or ()}
        self._code: dict[str, Function] = {}
        for name, describe in ("now", describe_now), ("qtable", describe_choices):
            command = partial(lambda describe: to_lisp(describe(timeline)), describe)
            lisp.define_function(name, command, parameters="", help="")
        bind_world(lisp, timeline.world, lambda: self._state, _refuse_to_act, lambda count: 0)
        with lisp.limit(DEFAULT_WORK):
            for definition, span in program.located_definitions:
                lisp.evaluate(definition, span)
        reached = names_reached(lisp, self._forms.values())
        self.remembers = not reached.isdisjoint(_REMEMBERING)
        cells = {name: lisp.variable(symbol(name)) for name in reached}
        self._cells = {n: c for n, c in cells.items() if c.read is None and not c.is_constant}
        self._defined = {name: cell.value for name, cell in self._cells.items() if cell.is_bound}

    def check(self, known: Iterable[str]) -> None:
        """Refuse a watch that uses a name that it will never be given."""
        for name in known:
            if not (variable := self.lisp.variable(symbol(name))).is_bound:
                variable.value = 0
        for form in self._forms.values():
            self.lisp.check(form)

    def capture(self, lifetime: Lifetime, local: dict[Symbol, Form]) -> dict[str, Form]:
        """Copies of what the watches read. The user's own globals come before the world's names."""
        theirs = lifetime.phenotype.interpreter.variables
        found = {name.name: value for name, value in local.items()}
        found |= lifetime.world.hidden_state(lifetime.simulator) | self._defined
        for name in self._cells:
            variable = theirs.get(symbol(name))
            if variable and is_users(variable) and type(variable.value) is not Function:
                found[name] = variable.value
        return {name: copied(self.lisp, found[name]) for name in self._cells if name in found}

    def read(self, state: State, steps: int, values: dict[str, Form]) -> Readings:
        """A watch that fails here is left out, and has its message in `errors`."""
        self._state, self.lisp.memory.steps, self.errors = state, steps, {}
        results = []
        for label in self._forms:
            for name, cell in self._cells.items():
                cell.value = values.get(name, MISSING)
            try:
                with self.lisp.limit(WATCH_WORK):
                    results.append((label, self.lisp.call(self._compiled(label))))
            except RgpError as error:
                self.errors[label] = error.message
        return dict(flattened(results, Role.WATCH))

    def _compiled(self, label: str) -> Function:
        if label not in self._code:
            self._code[label] = self.lisp.evaluate(call("lambda", None, self._forms[label]))
        return self._code[label]


def _refuse_to_act(action: object) -> NoReturn:
    raise RgpError("a watch cannot act")
