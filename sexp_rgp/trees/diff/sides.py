"""One of the two controllers that are compared: the lifetime that it lived, and its options."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from io import StringIO
from typing import Any, NamedTuple

from sexp_rgp.agent.lifetime import Lifetime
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


class LivedStep(NamedTuple):
    episode: int  # from 1
    number: int  # within the episode, from 1
    state: State
    action: Action | None  # None where the controller failed


class Side:
    def __init__(self, program: Program, world: World, seed: int) -> None:
        self.program, self.world, self.seed = program, world, seed
        self.steps: list[LivedStep] = []
        self._options: dict[State, Options] = {}
        lifetime = self._lifetime()
        self.learns = lifetime.phenotype.learns
        try:
            for move in lifetime.moves():
                self.steps.append(LivedStep(move.episode + 1, move.step, move.state, move.action))
            self.score = LifetimeScore(lifetime.fitness, lifetime.mean_return)
        except RgpError as error:
            episode, number = len(lifetime.episodes), lifetime.episodes[-1].steps + 1
            self.steps.append(LivedStep(episode, number, lifetime.state, None))
            self.score = LifetimeScore(None, None, error.message)
        self.visited = dict.fromkeys(step.state for step in self.steps)
        self.obstacle = obstacle(program, world)
        self._phenotype = self._newborn() if self.obstacle else lifetime.phenotype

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
