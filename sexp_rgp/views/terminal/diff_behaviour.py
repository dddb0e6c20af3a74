"""How two controllers' behaviour differs: the verdict, the places on the map, and the scores."""

from collections.abc import Iterator
from typing import cast

from rich.console import RenderableType
from rich.text import Text

from sexp_rgp.syntax.wording import decimals, printable
from sexp_rgp.trees.diff.behaviour import Behaviour, ChangedState
from sexp_rgp.trees.diff.probing import Options
from sexp_rgp.views.terminal.maps import Cell, MapView, Mark
from sexp_rgp.worlds.world import World

MOST_CHANGES = 20
REACHED, UNREACHED = ("X", "bold red"), ("o", "yellow")


def behaviour_lines(behaviour: Behaviour, has_edits: bool) -> Iterator[RenderableType]:
    yield Text(printable(f"In {behaviour.world.name}: {_verdict(behaviour)}"), "bold")
    if behaviour.reason:
        yield Text(printable(f"They can only be run, not analysed: {behaviour.reason}"))
    if behaviour.other_names:
        yield Text("B has other names for observations or actions. These are A's.")
    if behaviour.same and behaviour.learns and has_edits:
        yield Text("They may still learn differently, since each choice has its own qstate.")
    yield from _map(behaviour)
    changes = sorted(behaviour.changes, key=lambda change: not change.reached)
    for change in changes[:MOST_CHANGES]:
        yield from _change(change, behaviour.world)
    if len(changes) > MOST_CHANGES:
        yield Text(f"  ... and {len(changes) - MOST_CHANGES:,} more; --json lists them all", "dim")
    yield Text(f"One lifetime each, with seed {behaviour.seed}:")
    for name, score in zip("AB", behaviour.scores, strict=True):
        if score.error is None:
            fitness = decimals(score.fitness)
            yield Text(f"  {name}: fitness {fitness}, mean return {score.mean_return:g}")
        else:
            yield Text(printable(f"  {name}: fails: {score.error}"), "red")


def _verdict(behaviour: Behaviour) -> str:
    is_finite, tried = behaviour.world.is_finite, behaviour.states_tried
    if behaviour.verdict == "proven":
        scope = f"all {tried:,} states" if is_finite else "every state within the bounds"
        return f"same behaviour, proven for {scope}."
    if behaviour.verdict == "sampled":
        return f"same behaviour, sampled in {tried:,} states and not proven."
    if behaviour.verdict == "unknown":
        return "cannot tell whether they behave alike. Running both did not settle it."
    if is_finite and not behaviour.reason:
        reached = sum(change.reached for change in behaviour.changes)
        counts = f"{len(behaviour.changes):,} of {tried:,} states"
        return f"different behaviour in {counts}, {reached or 'none'} of them reachable."
    scope = "here, and provably nowhere else" if behaviour.complete else "here, and maybe elsewhere"
    return f"different behaviour {scope}."


def _map(behaviour: Behaviour) -> Iterator[RenderableType]:
    grid = behaviour.world.grid
    if grid and behaviour.changes:
        marks: dict[Cell, Mark] = {}
        for state, _, _, reached, _ in behaviour.changes:
            cell = cast("Cell", state[:2])  # which on a track has many states
            marks[cell] = REACHED if reached else marks.get(cell, UNREACHED)
        yield MapView(grid, marks)
        gets, does = ("got", "did") if behaviour.reason else ("can get", "can")
        yield Text.assemble(
            REACHED, f" differs, and A or B {gets} there; ", UNREACHED, f" neither {does}"
        )


def _change(change: ChangedState, world: World) -> Iterator[Text]:
    mark = REACHED if change.reached else UNREACHED
    options = f"A {_options(change.a, world)}, B {_options(change.b, world)}"
    if world.is_finite:
        place = ", ".join(filter(None, [world.describe(change.state), change.region]))
        yield Text.assemble("  ", mark, printable(f" {place}: {options}"))
        return
    met = " (met in a lifetime)" if change.reached else ""
    yield Text(printable(f"  {change.region or 'one state'}{met}"), mark[1])
    # In full, so that a counterexample can be tried again.
    values = zip(world.observations, change.state, strict=True)
    state = ", ".join(f"{variable.name} = {value}" for variable, value in values)
    yield Text(printable(f"    at {state}"))
    yield Text(printable(f"    {options}"))


def _options(options: Options, world: World) -> str:
    names = [
        world.actions[action] if isinstance(action, int) else f"(act {' '.join(map(str, action))})"
        for action in sorted(options)
    ]
    if len(names) == len(world.actions) > 2:
        return "any action"
    return " or ".join(names) or "fails"
