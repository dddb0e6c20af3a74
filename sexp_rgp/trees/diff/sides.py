"""One of the two controllers that are compared: the lifetime that it lived, and its options."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cached_property, partial
from io import StringIO
from typing import Any, NamedTuple, TypeAlias

from sexp_rgp.agent.alike import once_where_alike
from sexp_rgp.agent.lifetime import Lifetime, live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.plain import obstacle
from sexp_rgp.agent.program import Program
from sexp_rgp.ir.inlining import inline_exactly
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.tree import Binding, StateVariable
from sexp_rgp.lisp.errors import LimitError
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.trees.diff.probing import Options
from sexp_rgp.trees.simplify import simplify
from sexp_rgp.worlds.world import Action, State, World


class LifetimeScore(NamedTuple):
    fitness: float | None
    mean_return: float | None
    error: str | None = None  # what cut the lifetime short


# Gives the fitness and mean return of the lifetime with a seed, or None if it cannot.
Engine: TypeAlias = Callable[[Program, World, int], tuple[float, float] | None]
LONG_LIFETIME = 50_000  # steps, which take the interpreter as long as the engine takes to load


class LivedStep(NamedTuple):
    episode: int  # from 1
    number: int  # within the episode, from 1
    state: State
    action: Action | None  # None where the controller failed


class Side:
    def __init__(self, program: Program, world: World, seed: int) -> None:
        self.program, self.world, self.seed = program, world, seed
        self._options: dict[State, Options] = {}
        self._phenotype = self._newborn()
        self.learns = self._phenotype.learns
        self.obstacle = obstacle(program, world)

    @cached_property
    def _lived(self) -> tuple[list[LivedStep], LifetimeScore]:
        lifetime, steps = self._lifetime(), []
        try:
            for move in lifetime.moves():
                steps.append(LivedStep(move.episode + 1, move.step, move.state, move.action))
        except RgpError as error:
            episode, number = len(lifetime.episodes), lifetime.episodes[-1].steps + 1
            steps.append(LivedStep(episode, number, lifetime.state, None))
            return steps, LifetimeScore(None, None, error.message)
        return steps, LifetimeScore(lifetime.fitness, lifetime.mean_return)

    @property
    def steps(self) -> list[LivedStep]:
        return self._lived[0]

    @cached_property
    def visited(self) -> dict[State, None]:
        return dict.fromkeys(step.state for step in self.steps)

    def score(self, engine: Engine | None) -> LifetimeScore:
        """Where its steps have not been needed, it is found without them."""
        if "_lived" in vars(self):
            return self._lived[1]
        is_long = self.world.settings.episodes * self.world.settings.max_steps > LONG_LIFETIME
        # The interpreter is quick enough where nothing is left to chance, since it skips laps.
        wanders = max(map(len, self._options.values()), default=0) > 1
        if engine and self.world.engine_simulator and is_long and wanders:
            found = engine(self.program, self.world, self.seed)
            if found is not None:
                return LifetimeScore(*found)
        try:
            lifetime = live(self.program.unshared(), self.world, self.seed, StringIO())
        except RgpError as error:
            return LifetimeScore(None, None, error.message)
        return LifetimeScore(lifetime.fitness, lifetime.mean_return)

    def table(self, states: list[State]) -> dict[State, Options]:
        """The options in every state of a finite world."""
        find = once_where_alike(partial(_options_at, self._phenotype), self._phenotype)
        self._options = dict(zip(states, map(find, states), strict=True))
        return self._options

    def _lifetime(self) -> Lifetime:
        return Lifetime(self.program.unshared(), self.world, self.seed, output=StringIO())

    def _newborn(self) -> Phenotype:
        return Phenotype(self.program.unshared(), self.world, seed=self.seed, output=StringIO())

    def options(self, state: State) -> Options:
        """Exact unless it has an `obstacle`. Then earlier calls may have swayed it."""
        if state not in self._options:
            self._options[state] = _options_at(self._phenotype, state)
        return self._options[state]

    def first_options(self, state: State) -> Options:
        """The options if this is the first state that the controller ever sees."""
        return _options_at(self._newborn(), state) if self.obstacle else self.options(state)

    def options_along(self, states: Iterable[State]) -> Iterator[Options]:
        """The options in each state of an episode that meets just these, up to any failure."""
        phenotype = self._newborn()
        for state in states:
            yield _options_at(phenotype, state)
            try:
                phenotype.act(state)
            except RgpError:
                return

    def outline(self) -> list[tuple[Any, ...]] | None:
        """All that bears on its lifetimes, once simplified and without names, if it lowers."""
        try:
            simplified = simplify(self.program, self.world).program
            tree = inline_exactly(lower(simplified, self.world), self.world)
        except RgpError:
            return None
        numbers: dict[Any, int] = {}

        def unnamed(value: Any) -> Any:
            if isinstance(value, StateVariable):
                return numbers.setdefault(value, len(numbers)), repr(value[1:])
            if isinstance(value, Binding):
                return numbers.setdefault(value, len(numbers))
            return repr(value)  # which tells 1 from 1.0

        return [(part.code, len(part.args), unnamed(part.value)) for part in tree.parts()]

    def options_at_step(self, index: int) -> Options:
        """The options at one of `steps`, with whatever the controller remembered by then."""
        with closing(self._lifetime()) as lifetime:
            for _ in range(index):
                lifetime.step()
        return _options_at(lifetime.phenotype, self.steps[index].state)

    @property
    def states_tried(self) -> int:
        return len(self._options)


def _options_at(phenotype: Phenotype, state: State) -> Options:
    try:
        return phenotype.options_at(state)
    except LimitError:
        raise  # nothing is known of this state, and the next may take as long
    except RgpError:
        return frozenset()
