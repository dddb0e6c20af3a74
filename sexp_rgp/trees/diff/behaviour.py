"""Where two controllers offer different options, and how each of them scores."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from operator import or_
from random import Random
from typing import Literal, NamedTuple, TypeAlias

from sexp_rgp.agent.phenotype import Phenotype, reachable
from sexp_rgp.agent.plain import plain_form
from sexp_rgp.agent.program import Program
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import call
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.trees import equivalence
from sexp_rgp.trees.boxes import Interval
from sexp_rgp.trees.diff.naming import names_of
from sexp_rgp.trees.diff.probing import SAMPLES, Options, edge_states, random_states, whole_states
from sexp_rgp.trees.diff.sides import Engine, LifetimeScore, Side
from sexp_rgp.trees.meanings import is_partial
from sexp_rgp.trees.terms import Term, from_form, subterms
from sexp_rgp.worlds.world import State, World

# States of a box to try against its other conditions.
PROBES = 100
# States in which to load a program afresh, to see that a difference there is no accident.
RELOADS = 200
# Made-up episodes to try on programs that may remember.
HISTORIES = 20

Agreement: TypeAlias = Literal["proven", "sampled", "different", "unknown"]


class ChangedState(NamedTuple):
    """A state where the options differ. In a world of real numbers it may stand for a region."""

    state: State
    a: Options
    b: Options
    reached: bool  # by either controller: at all in a finite world, or else in its lifetime
    region: str | None = None  # or, for a controller that may have memory, the moment


@dataclass(frozen=True)
class Behaviour:
    world: World
    seed: int
    scores: tuple[LifetimeScore, LifetimeScore]
    learns: bool  # whether either controller has a multi-way choice
    verdict: Agreement
    changes: list[ChangedState]
    complete: bool  # it is proven that the options are equal outside the changes
    states_tried: int
    reason: str | None = None  # why memory or luck may sway one of the two
    other_names: bool = False  # B has names other than those of `world`, which are A's

    @property
    def same(self) -> bool | None:
        return None if self.verdict == "unknown" else not self.changes


def compare_behaviour(
    programs: tuple[Program, Program], worlds: tuple[World, World], seed: int, engine: Engine | None
) -> Behaviour:
    """The two worlds are one, under each program's names."""
    left, right = sides = Side(programs[0], worlds[0], seed), Side(programs[1], worlds[1], seed)
    world, learns, reason = left.world, left.learns or right.learns, _reason(sides)
    changes: list[ChangedState]
    outlines = [side.outline() if reason else None for side in sides]
    if all(outlines) and outlines[0] == outlines[1]:
        changes, complete, reason = [], True, None
        tried = len(world.states()) if world.is_finite else 0
    elif reason:
        changes = _by_running(sides)
        if not changes and all(outlines) and not learns:
            changes = list(islice(_after_histories(sides), 1))
        complete, tried = False, left.states_tried
    elif world.is_finite:
        states = world.states()
        with collector_paused():
            tables = [side.table(states) for side in sides]
            changes = _over_tables(tables, world)
        # An error in one option of a choice hides what the other options do.
        both_fail = learns and not all(map(or_, *(table.values() for table in tables)))
        complete, tried = not both_fail, len(states)
    else:
        changes, complete, tried = _over_boxes(sides)
    agreement: Agreement = "unknown" if reason else "proven" if complete else "sampled"
    return Behaviour(
        world=world,
        seed=seed,
        scores=(left.score(engine), right.score(engine)),
        learns=learns,
        verdict="different" if changes else agreement,
        changes=changes,
        complete=complete,
        states_tried=tried,
        reason=reason,
        other_names=names_of(world) != names_of(right.world),
    )


def _reason(sides: tuple[Side, Side]) -> str | None:
    for side in sides:
        if error := side.obstacle:
            return f"{error.span or side.program.span}: {error.message}"
    return None


def _changes(
    sides: tuple[Side, Side], states: Iterable[State], reached: set[State]
) -> Iterator[ChangedState]:
    for state in states:
        a, b = (side.options(state) for side in sides)
        if a != b:
            yield ChangedState(state, a, b, state in reached)


def _over_tables(tables: list[dict[State, Options]], world: World) -> list[ChangedState]:
    rows = zip(tables[0], *(table.values() for table in tables), strict=True)
    changed = [row for row in rows if row[1] != row[2]]
    reached: set[State] = set()
    for table in tables:
        if not all(state in reached for state, _, _ in changed):
            reached.update(reachable(world, table.__getitem__))
    return [ChangedState(state, a, b, state in reached) for state, a, b in changed]


def _visited(sides: tuple[Side, Side]) -> list[State]:
    """States from all through the two lifetimes."""
    visited = list(sides[0].visited | sides[1].visited)
    return visited[:: math.ceil(len(visited) / SAMPLES)]


def _unvisited(sides: tuple[Side, Side]) -> Iterator[State]:
    """Other states, in which a difference is likely to show."""
    left, visited = sides[0], _visited(sides)
    anywhere = random_states(left.world, visited, Random(left.seed))
    yield from anywhere
    yield from whole_states(left.world, visited, Random(left.seed))
    yield from edge_states(left.options, visited + anywhere, left.world)


def _by_running(sides: tuple[Side, Side]) -> list[ChangedState]:
    """Differences that hold whatever the two remember: after one history, other options."""
    world, changes = sides[0].world, list(_parting(sides))
    if changes and not world.is_finite:
        return changes
    met, known = set(sides[0].visited | sides[1].visited), {change.state for change in changes}
    states: Iterable[State] = chain(_visited(sides), _unvisited(sides))
    if world.is_finite:
        states = [state for state in world.states() if state not in known]
    for suspect in islice(_changes(sides, states, met), RELOADS):
        a, b = (side.first_options(suspect.state) for side in sides)
        if a != b:
            changes.append(suspect._replace(a=a, b=b, region="as a first step"))
            if not world.is_finite:
                break
    return changes


def _after_histories(sides: tuple[Side, Side]) -> Iterator[ChangedState]:
    """Differences in made-up episodes, for programs whose memory is known and that do not learn."""
    left = sides[0]
    luck, states = Random(left.seed), _visited(sides)
    states += random_states(left.world, states, luck)
    for _ in range(HISTORIES):
        history = [state for _ in range(4) for state in [luck.choice(states)] * luck.randint(1, 8)]
        runs = zip(history, *(side.options_along(history) for side in sides), strict=False)
        for earlier, (state, a, b) in enumerate(runs):
            if a != b:
                yield ChangedState(state, a, b, False, f"step {earlier + 1} of a made-up episode")


def _parting(sides: tuple[Side, Side]) -> Iterator[ChangedState]:
    """The step at which the two lifetimes part, unless they only chose among equal options."""
    for index, (step, other) in enumerate(zip(sides[0].steps, sides[1].steps, strict=False)):
        if step != other:
            a, b = (side.options_at_step(index) for side in sides)
            if step.state == other.state and a != b:
                yield ChangedState(
                    step.state, a, b, True, f"episode {step.episode}, step {step.number}"
                )
            return


def _over_boxes(sides: tuple[Side, Side]) -> tuple[list[ChangedState], bool, int]:
    """The changes, whether they are all that there are, and how many states were tried."""
    world, comparison = sides[0].world, _compared(sides)
    # The proof over boxes does not look for errors, and inlining drops values that go unused.
    partial_a, partial_b = (_partial_calls(side.program) for side in sides)
    if comparison.verdict == "proven" and not (partial_a or partial_b):
        return [], True, 0
    visited = _visited(sides)
    met = list(_changes(sides, visited, set(visited)))
    changes = []
    for difference in comparison.differences:
        state = tuple(difference.state[variable.name] for variable in world.observations)
        reached = any(_within(difference, [change.state for change in met], world))
        for change in _changes(sides, [state], {state} if reached else set()):
            changes.append(change._replace(region=difference.where()))
    complete = comparison.complete and len(changes) == len(comparison.differences)
    if not any(change.reached for change in changes):
        changes += met[:1]
    if not changes:
        changes = list(islice(_changes(sides, _unvisited(sides), set()), 1))
    if comparison.verdict == "proven":
        complete = not changes
    return changes, complete and partial_a == partial_b, comparison.samples + sides[0].states_tried


def _compared(sides: tuple[Side, Side]) -> equivalence.Equivalence:
    """The two inlined trees over boxes, in A's names."""
    (left, right), unproven = sides, equivalence.Equivalence("sampled", complete=False)
    try:
        a, b = (plain_form(side.program, side.world, names=left.world) for side in sides)
    except RgpError:
        return unproven
    is_renamed = names_of(left.world) != names_of(right.world)
    if is_renamed and any(term.head == "in-region" for term in subterms(from_form(b))):
        return unproven  # it reads B's x and y without naming them
    return equivalence.compare(a, b, left.world)


def _partial_calls(program: Program) -> set[Term]:
    forms = (*program.definitions, program.controller)
    return set(filter(is_partial, subterms(*map(from_form, forms))))


def _within(
    difference: equivalence.Counterexample, states: list[State], world: World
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
    values = zip(world.observations, state, strict=True)
    return all(box[each.name].holds(value) for each, value in values if each.name in box)
