"""Racetracks in the terminal: the car, and a controller's runs from every start."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.views.rollouts import probe
from sexp_rgp.views.terminal.maps import Cell, MapView, Mark, cell_of
from sexp_rgp.worlds.racetrack import Racetrack
from sexp_rgp.worlds.world import State

CRASH, UNDECIDED, ERROR = "x", "?", "!"
STYLES = {CRASH: "bold red", UNDECIDED: "yellow", ERROR: "bold red"}
KEY = "A digit is the speed in that cell; x a crash, ? an open choice, ! an error."


class Drive(NamedTuple):
    """One run with no slip, as far as the controller leaves no doubt about it."""

    states: list[State]  # the last is on the finish, if it gets there
    mishaps: dict[Cell, str]


def drives(phenotype: Phenotype, track: Racetrack) -> list[Drive]:
    """The run from each start, by what the controller has learned."""
    return [_drive(phenotype, track, start) for start in track.starts()]


def _drive(phenotype: Phenotype, track: Racetrack, state: State) -> Drive:
    drive = Drive([state], {})
    while not track.is_finish(state) and state not in drive.states[:-1]:
        actions = [a for a in probe(phenotype.greedy_options_at, state) if isinstance(a, int)]
        outcomes = {(track.crashes(state, a), track.outcome(state, a)[1]) for a in actions}
        if len(outcomes) != 1:
            drive.mishaps[cell_of(state)] = UNDECIDED if outcomes else ERROR
            break
        crashed, following = outcomes.pop()
        if crashed:
            drive.mishaps[cell_of(state)] = CRASH
            if track.restarts:
                break
        drive.states.append(state := following)
    return drive


def drives_view(phenotype: Phenotype, track: Racetrack, trail: Sequence[State]) -> RenderableType:
    """Every start's run, with `trail` lit."""
    runs = drives(phenotype, track)
    marks = _speeds([state for run in runs for state in run.states], "dim" if trail else "")
    marks |= _speeds(trail, "bold green")
    marks |= {cell: (mark, STYLES[mark]) for run in runs for cell, mark in run.mishaps.items()}
    return Group(MapView(track.grid, marks), Text(KEY, "dim"))


def car_view(track: Racetrack, state: State, trail: Sequence[State]) -> RenderableType:
    """The car, its speed at each earlier step, and `+` where its velocity points."""
    x, y, vx, vy = map(int, state)
    ahead = {} if track.is_finish(state) else {(x + vx, y + vy): ("+", "yellow")}
    return MapView(track.grid, {**_speeds(trail, "green"), **ahead, (x, y): ("@", "bold green")})


def _speeds(states: Sequence[State], style: str) -> dict[Cell, Mark]:
    return {cell_of(state): (f"{max(map(abs, state[2:])):g}", style) for state in states}
