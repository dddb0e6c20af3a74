"""A program grown into closures, inside its own qtable: the phenotype of Downing's appendix."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn, TextIO

from sexp_rgp.agent.binding import bind_world
from sexp_rgp.agent.choices import Choice, Learner
from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.interpreter import DEFAULT_WORK, Interpreter, LimitError, Watcher
from sexp_rgp.lisp.memory import Memory
from sexp_rgp.lisp.runtime import ValueCell
from sexp_rgp.lisp.signature import MISSING
from sexp_rgp.randomness import LISP, derive, new_stream, uniform
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, operator_of
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.syntax.source import Span
from sexp_rgp.worlds.world import Action, State, World

MAX_PATHS = 5000  # ways through the choices that `options_at` will try in one state


class Acted(Exception):
    """Performing an action ends the controller's run."""

    def __init__(self, action: Action) -> None:
        self.action = action


class _Remembered(NamedTuple):
    memory: Memory
    values: list[tuple[ValueCell, Form]]


class Phenotype:
    def __init__(
        self,
        program: Program,
        world: World,
        watcher: Watcher | None = None,
        *,
        seed: int = 0,
        output: TextIO | None = None,
    ) -> None:
        self.program, self.world = program, world
        self.learner = Learner(world.settings)
        self.learner.reseed(seed)
        # For back-coding: by the id of each macro use, the use and its expansion, once a time.
        self.expansions: dict[int, list[tuple[Cons, Form]]] = defaultdict(list)
        self._origins: dict[int, Span] = {}
        self._state: State | None = None
        # For maps. While this is a dictionary, it keeps what was remembered on last coming to each
        # state, and the options there are found with that.
        self.memory_at: dict[State, _Remembered] | None = None

        self.interpreter = interpreter = Interpreter(output, watcher)
        self.stream = stream = new_stream(derive(seed, LISP))
        interpreter.random = lambda: uniform(stream)
        interpreter.on_expand = self._note_expansion
        self.learner.install(interpreter, self._locate)
        bind_world(interpreter, world, self._observe, self._perform, self.learner.pick_at_random)
        with interpreter.limit(DEFAULT_WORK), collector_paused():
            for definition, span in program.located_definitions:
                interpreter.evaluate(definition, span)
            self._run = interpreter.check(program.controller, program.span)
        interpreter.on_expand = None
        assigned = map(interpreter.variable, interpreter.assigned)
        self._first_values = {variable: variable.value for variable in assigned}
        self.begin_episode()
        self.choices = sorted(self.learner.by_qstate, key=lambda c: c.span.start if c.span else 0)
        for index, choice in enumerate(self.choices):
            choice.index = index

    @property
    def learns(self) -> bool:
        """Whether it has a multi-way choice."""
        return any(len(choice.options) > 1 for choice in self.choices)

    def begin_lifetime(self) -> None:
        """Give each global that it assigns to the value that its definition gave."""
        for variable, value in self._first_values.items():
            variable.value = value

    def begin_episode(self) -> None:
        """Clear its memory. What it has learned stays, and so do its globals."""
        self.interpreter.begin_episode()

    def memory(self) -> list[tuple[str, Form]]:
        """Each variable that is part of its state, then what each form with a cell last gave."""
        lisp = self.interpreter
        variables = [
            (name.name, variable.value)
            for name, variable in lisp.variables.items()
            if variable.initial is not MISSING or name in lisp.assigned
            if variable.value is not MISSING
        ]
        return variables + lisp.memory.labelled()

    def act(self, state: State) -> Action:
        """Run the controller once. Its choices learn as they go."""
        self._state = state
        if self.memory_at is not None and self.learner.script is None:
            self.memory_at[state] = self._remembered()
        try:
            with self.interpreter.limit(DEFAULT_WORK):
                self._run()
        except Acted as acted:
            self.interpreter.memory.steps += 1
            return acted.action
        except RgpError as error:
            error.message += f" (at {self.world.describe(state)})"
            raise
        finally:
            self._state = None
        message = f"the controller performed no action at {self.world.describe(state)}"
        advice = "every path through it must end in one"
        if operator_of(self.program.controller) == "defun":
            advice = "a program's last form is its controller, so end with a call of this function"
        raise RgpError(f"{message}; {advice}", self.program.span)

    def options_at(self, state: State) -> frozenset[Action]:
        """Every action that the controller might take in this state. Nothing is learned."""
        return self._explore(state, lambda choice: range(len(choice.options)))

    def greedy_options_at(self, state: State) -> frozenset[Action]:
        """The same, with each visited choice held to its best option."""

        def options(choice: Choice) -> Sequence[int]:
            best = choice.best_option
            return range(len(choice.options)) if best is None else [best]

        return self._explore(state, options)

    def rehearse(self, state: State, script: Callable[[Choice | int], int]) -> Action:
        """Run the controller with `script` picking its options, then undo what it remembered."""
        before = self._remembered()
        if self.memory_at and state in self.memory_at:
            self._recall(self.memory_at[state])
        self.learner.script = script
        try:
            return self.act(state)
        finally:
            self.learner.script = None
            self._recall(before)

    def _remembered(self) -> _Remembered:
        lisp = self.interpreter
        values = [(variable, variable.value) for variable in lisp.variables.values()]
        return _Remembered(lisp.memory.copy(), values)

    def _recall(self, remembered: _Remembered) -> None:
        self.interpreter.memory = remembered.memory.copy()
        for variable, value in remembered.values:
            variable.value = value

    def _explore(
        self, state: State, options: Callable[[Choice], Sequence[int]]
    ) -> frozenset[Action]:
        """Run the controller once for each path through its choices."""
        found: set[Action] = set()
        waiting: list[list[int]] = [[]]
        planned: list[int] = []
        taken: list[int] = []

        def script(choice: Choice | int) -> int:
            if len(taken) < len(planned):
                taken.append(planned[len(taken)])
            else:
                first, *others = range(choice) if isinstance(choice, int) else options(choice)
                if len(waiting) < MAX_PATHS and len(taken) < MAX_PATHS:
                    waiting.extend([*taken, other] for other in others)
                taken.append(first)
            return taken[-1]

        for _ in range(MAX_PATHS):
            planned, taken = waiting.pop(), []
            found.add(self.rehearse(state, script))
            if not waiting or len(found) == len(self.world.actions):
                return frozenset(found)
        place = self.world.describe(state)
        message = f"there are over {MAX_PATHS:,} paths through the choices at {place}"
        raise LimitError(message, self.program.span)

    def _observe(self) -> State:
        if self._state is None:
            raise RgpError("only the controller can observe; nothing can while a program loads")
        return self._state

    def _perform(self, action: Action) -> NoReturn:
        if self._state is None:
            raise RgpError("only the controller can act, and that is a program's last form")
        raise Acted(action)

    def _locate(self, form: Cons) -> Span | None:
        return self._origins.get(id(form), form.span)

    def _note_expansion(self, use: Cons, expansion: Form) -> Form:
        """Remember the expansion, and trace the forms that the macro supplied to its use."""
        self.expansions[id(use)].append((use, expansion))
        place = self._locate(use)
        waiting, seen = [expansion], set()
        while place is not None and waiting:
            form = waiting.pop()
            while type(form) is Cons and id(form) not in seen and not _is_within(form.span, place):
                seen.add(id(form))
                self._origins[id(form)] = place
                waiting.append(form.car)
                form = form.cdr
        return expansion


def reachable(
    world: World, options_at: Callable[[State], frozenset[Action]]
) -> dict[State, frozenset[Action]]:
    """The options in each state that some run of them leads to."""
    options: dict[State, frozenset[Action]] = {}
    waiting = list(world.starts())
    while waiting:
        state = waiting.pop()
        if state not in options:
            options[state] = options_at(state)
            for action in options[state]:
                assert isinstance(action, int)
                waiting += world.successors(state, action)
    return options


def _is_within(inner: Span | None, outer: Span) -> bool:
    if inner is None or inner.source is not outer.source:
        return False
    return outer.start <= inner.start and inner.end <= outer.end
