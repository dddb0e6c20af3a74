"""The racetrack against its rules, written out a second time one cell at a time."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from support import program, rgp, rgp_json
from tracks import track, track_rows

from sexp_rgp.agent.lifetime import live
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.world import RUNNING, TERMINATED

CHANGES = list(product((-1, 0, 1), repeat=2))


def by_the_rules(world, state, action):
    """The cost in tenths, the next state, and whether the car has finished."""

    def kind(x, y):
        return world.grid.rows[y][x] if x < world.grid.width and y < world.grid.height else "#"

    x, y, *velocity = state
    vx, vy = (
        min(4, max(0, v + change)) for v, change in zip(velocity, CHANGES[action], strict=True)
    )
    n, cost = max(vx, vy), 1
    for i in range(1, n + 1):
        cell = x + (2 * i * vx + n) // (2 * n), y + (2 * i * vy + n) // (2 * n)
        if kind(*cell) == "#":
            cost = 100
            break
        if kind(*cell) == "F" or i == n:
            return cost, (*cell, vx, vy), kind(*cell) == "F"
    cell = (x, y + 1) if kind(x, y + 1) != "#" else (x + 1, y)
    return cost, (*cell, 0, 0), kind(*cell) == "F"


@settings(max_examples=25, derandomize=True, deadline=None)
@given(track_rows())
def test_every_move_and_the_optimum_follow_the_rules(rows):
    world = track(rows)
    for state, action in product(world.states(), range(9)):
        tenths, following, finished = by_the_rules(world, state, action)
        assert world.outcome(state, action) == (tenths / 10, following)
        assert world.successors(state, action) == (set() if finished else {following})

    @cache
    def least(state):
        moves = (by_the_rules(world, state, action) for action in range(9))
        return min(cost + (0 if over else least(following)) for cost, following, over in moves)

    assert world.least_costs() == [least(start) / 10 for start in world.starts()]


def test_the_simulator_follows_the_rules_and_numbers_states_densely():
    world, random = open_world("racetrack"), np.random.default_rng(0)
    simulator, observation, numbers = world.simulator(), np.zeros(4), {}
    for episode in range(100):
        simulator.reset(int(random.integers(100)), episode)
        state, status, steps = world.starts()[episode % 23], RUNNING, 0
        while status == RUNNING:
            assert numbers.setdefault(simulator.state_index(), state) == state
            action, steps = int(random.integers(9)), steps + 1
            tenths, state, finished = by_the_rules(world, state, action)
            reward, status = simulator.step(action)
            simulator.observe(observation)
            assert (reward, world.state_of(observation)) == (-tenths / 10, state)
            assert (status == TERMINATED) == finished
        assert steps < world.settings.max_steps
    assert 0 <= min(numbers) <= max(numbers) < world.state_count == 515 * 25


@pytest.mark.parametrize(
    ("name", "starts", "cost"), [("racetrack", 23, 19.6), ("racetrack-narrow", 6, 6.3)]
)
def test_the_least_costs_of_the_bundled_tracks(name, starts, cost):
    world = open_world(name)
    assert world.rounded(sum(world.least_costs())) == cost
    assert world.period == world.settings.episodes == starts


def test_the_slowest_run_is_not_cut_short():
    lifetime = live(program("(brake)"), track("....F .#### .#### S####"), 0)
    assert [(e.steps, e.terminated) for e in lifetime.episodes] == [(7, True)]


def test_people_see_clean_costs():
    arguments = ("run", "-", "--world", "racetrack-narrow")
    result = rgp_json(*arguments, input="(brake)")
    assert [episode["return"] for episode in result["episodes"]][:2] == [-4.4, -4.3]
    assert result["cost"] == 24.9
    assert "cost 24.9," in rgp(*arguments, input="(brake)").stdout


@pytest.mark.parametrize(
    ("rows", "line", "column", "cause"),
    [
        ("..F S.G", 2, 3, "'G' is not a cell"),
        ("..F ... S.", 3, 3, "ragged rows"),
        ("..F ...", 1, 1, "no start"),
        ("... S..", 1, 1, "no finish"),
        ("..F .## S.#", 3, 2, r"a dead end: a car stopped at \(1, 0\)"),
        ("F.. S..", 1, 3, "a dead end"),
    ],
)
def test_a_bad_track_gets_its_place_and_cause(rows, line, column, cause):
    with pytest.raises(RgpError, match=cause) as caught:
        track(rows)
    assert (caught.value.span.line, caught.value.span.column) == (line, column)
