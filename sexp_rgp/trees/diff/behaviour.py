"""Where two controllers offer different options, and how each of them scores."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from itertools import chain, islice
from random import Random
from typing import Literal, NamedTuple, TypeAlias

from sexp_rgp.agent.inlining import inline
from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.lisp.errors import LimitError
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import call
from sexp_rgp.trees import equivalence
from sexp_rgp.trees.boxes import Interval
from sexp_rgp.trees.diff.probing import SAMPLES, Options, edge_states, random_states
from sexp_rgp.trees.steadiness import is_steady
from sexp_rgp.worlds.world import FiniteWorld, State, World

# States of a box to try against its other conditions.
PROBES = 100

Verdict: TypeAlias = Literal["proven", "sampled", "different"]


class Change(NamedTuple):
    """A state where the options differ. In a world of real numbers it may stand for a region."""

    state: State
    a: Options
    b: Options
    reached: bool  # by either controller: at all in a finite world, or else in its lifetime
    region: str | None = None


class Score(NamedTuple):
    fitness: float | None
    mean_return: float | None
    error: str | None = None  # what cut the lifetime short


@dataclass(frozen=True)
class Behaviour:
    world: World
    seed: int
    scores: tuple[Score, Score]
    learns: bool  # whether either controller has a multi-way choice
    verdict: Verdict
    changes: list[Change]
    complete: bool  # it is proven that the options are equal outside the changes
    states_tried: int

    @property
    def same(self) -> bool:
        return not self.changes


def compare_behaviour(a: Program, b: Program, world: World, seed: int) -> Behaviour:
    left, right = sides = _Side(a, world, seed), _Side(b, world, seed)
    if isinstance(world, FiniteWorld):
        states = world.states()
        reached = left.reachable(world) | right.reachable(world)
        changes = list(_changes(sides, states, reached))
        # An error in one option of a choice hides what the other options do.
        both_fail = any(not left.options(state) and not right.options(state) for state in states)
        is_hidden = both_fail and (left.learns or right.learns)
        complete, tried = is_steady(a, world) and is_steady(b, world) and not is_hidden, len(states)
    else:
        changes, complete, tried = _over_boxes(sides, world, seed)
    verdict: Verdict = "different" if changes else "proven" if complete else "sampled"
    scores, learns = (left.score, right.score), left.learns or right.learns
    return Behaviour(world, seed, scores, learns, verdict, changes, complete, tried)


class _Side:
    """One controller, and the lifetime that it lived."""

    def __init__(self, program: Program, world: World, seed: int) -> None:
        self.program, self.world = program, world
        lifetime = Lifetime(program, world, seed, output=StringIO())
        self.phenotype = lifetime.phenotype
        self.learns = any(len(choice.options) > 1 for choice in self.phenotype.choices)
        self.visited: dict[State, None] = {}
        self._options: dict[State, Options] = {}
        try:
            while not lifetime.over:
                self.visited[lifetime.state] = None
                lifetime.step()
            self.score = Score(lifetime.fitness, lifetime.mean_return)
        except RgpError as error:
            self.score = Score(None, None, error.message)

    def options(self, state: State) -> Options:
        if state not in self._options:
            try:
                self._options[state] = self.phenotype.options_at(state)
            except LimitError:
                raise  # nothing is known of this state, and the next may take as long
            except RgpError:
                self._options[state] = frozenset()
        return self._options[state]

    @property
    def states_tried(self) -> int:
        return len(self._options)

    def reachable(self, world: FiniteWorld) -> set[State]:
        found = set(waiting := list(world.starts()))
        while waiting:
            state = waiting.pop()
            for action in self.options(state):
                assert isinstance(action, int)
                new = world.successors(state, action) - found
                found |= new
                waiting += new
        return found


def _changes(
    sides: tuple[_Side, _Side], states: Iterable[State], reached: set[State]
) -> Iterator[Change]:
    for state in states:
        a, b = (side.options(state) for side in sides)
        if a != b:
            yield Change(state, a, b, state in reached)


def _over_boxes(
    sides: tuple[_Side, _Side], world: World, seed: int
) -> tuple[list[Change], bool, int]:
    """The changes, whether they are all that there are, and how many states were tried."""
    try:
        a, b = (inline(side.program, world) for side in sides)
    except RgpError:
        comparison = equivalence.Comparison("sampled", complete=False)
    else:
        comparison = equivalence.compare(a, b, world)
    if comparison.verdict == "proven":
        return [], True, 0
    visited = list(sides[0].visited | sides[1].visited)
    tried = visited[:: math.ceil(len(visited) / SAMPLES)]
    met = list(_changes(sides, tried, set(tried)))
    changes = []
    for difference in comparison.differences:
        state = tuple(difference.state[variable.name] for variable in world.observations)
        reached = any(_within(difference, [change.state for change in met], world))
        for change in _changes(sides, [state], {state} if reached else set()):
            changes.append(change._replace(region=difference.where()))
    complete = bool(changes) and comparison.complete and len(changes) == len(comparison.differences)
    if not any(change.reached for change in changes):
        changes += met[:1]
    if not changes:
        anywhere = random_states(world, visited, Random(seed))
        edges = edge_states(sides[0].options, tried + anywhere, world)
        changes = list(islice(_changes(sides, chain(anywhere, edges), set()), 1))
    return changes, complete, comparison.samples + sides[0].states_tried


def _within(
    difference: equivalence.Difference, states: list[State], world: World
) -> Iterator[State]:
    """The states that lie in the difference's box, and meet its other conditions."""
    boxed = (state for state in states if _contains(difference.box, state, world))
    if (first := next(boxed, None)) is None:
        return
    tests = [test if holds else call("not", test) for test, holds in difference.conditions]
    action = call("act", *[0] * (len(world.controls) or 1))
    probe = Phenotype(Program.of(call("and", *tests, action)), world)
    for state in chain([first], islice(boxed, PROBES)):
        with suppress(RgpError):  # the probe acts only where the conditions hold
            probe.options_at(state)
            yield state


def _contains(box: dict[str, Interval], state: State, world: World) -> bool:
    for variable, value in zip(world.observations, state, strict=True):
        low, high, has_low, has_high = box.get(variable.name, Interval(-math.inf, math.inf))
        if not (low < value < high or (has_low and value == low) or (has_high and value == high)):
            return False
    return True
