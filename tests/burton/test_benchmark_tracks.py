"""Tracks with a size header: their rules written out a second time, and the cycle on them."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from support import program
from tracks import track

from sexp_rgp.agent.lifetime import live
from sexp_rgp.engine.executor import Executor
from sexp_rgp.runs.cycling import new_cycle
from sexp_rgp.search.burton import saving
from sexp_rgp.views.terminal.tracks import drives
from sexp_rgp.worlds.world import TERMINATED

HOOK = "4,7 ....... ....... .####.. F####SS"  # north, then west, then south
CHANGES = list(product((-1, 0, 1), repeat=2))


def by_the_rules(world, state, action):
    """The chance of each next state. None is the finish."""
    (x, y, *velocity), chances = state, Counter()
    for change, chance in (CHANGES[action], 0.9), ((0, 0), 0.1):
        vx, vy = (min(5, max(-5, v + dv)) for v, dv in zip(velocity, change, strict=True))
        n, following = max(abs(vx), abs(vy)), [(x + vx, y + vy, vx, vy)]
        for i in range(1, n + 1):
            cell = x + (2 * i * vx + n) // (2 * n), y + (2 * i * vy + n) // (2 * n)
            if not world.grid.holds(*cell, ".S"):
                following = [None] if world.grid.holds(*cell, "F") else world.starts()
                break
        chances.update(dict.fromkeys(following, chance / len(following)))
    return chances


def test_moves_and_the_least_cost_follow_the_rules():
    world = track(HOOK)
    for state, action in product(world.states()[::7], range(9)):
        assert world.successors(state, action) == by_the_rules(world, state, action).keys() - {None}
    model, waiting = {}, world.starts()
    while waiting:
        if (state := waiting.pop()) and state not in model:
            model[state] = [by_the_rules(world, state, action) for action in range(9)]
            waiting += [following for chances in model[state] for following in chances]
    costs = Counter()
    for _, (state, actions) in product(range(40), model.items()):
        costs[state] = 1 + min(sum(p * costs[s] for s, p in each.items()) for each in actions)
    least = np.mean([costs[start] for start in world.starts()])
    assert world.least_cost() == pytest.approx(least, abs=1e-3)


def test_the_simulator_slips_and_restarts_as_often_as_it_should():
    world, state, seen = track(HOOK), (5, 1, 0, 0), Counter()
    simulator = world.simulator()
    for episode in range(2000):
        simulator.reset(1, episode)
        world.set_state(simulator, dict(zip(("x", "y", "vx", "vy"), state, strict=True)))
        assert simulator.step(1) != (-1, TERMINATED)  # west, into the wall
        seen[tuple(world.full_state(simulator).values())] += 1 / 2000
    assert seen == pytest.approx(by_the_rules(world, state, 1), abs=0.03)


def test_the_expected_cost_counts_time_outs_and_needs_one_action_a_state():
    world = track(HOOK, max_steps=20)
    lifetime = live(program("(coast)"), world, 0)
    assert lifetime.expected_cost == 20
    # From one start it never moves, and from the other it finishes after a slip or so.
    half = live(program("(if (= x 0) (coast) (speed-east))"), track("1,3 SSF", max_steps=900), 0)
    assert half.expected_cost == pytest.approx((900 + 1 / 0.9) / 2, abs=1e-4)
    assert all(len(run.states) == 2 for run in drives(lifetime.phenotype, world))
    assert live(program("(pickmove)"), world, 0).expected_cost is None
    assert live(program("(if (> (clock) 3) (coast) (brake))"), world, 0).expected_cost is None


def test_the_cycle_comes_close_and_resumes_and_reports_the_saved_programs_cost(monkeypatch):
    monkeypatch.setattr(saving, "DEFAULT_BUDGET", 20_000)
    plan = new_cycle(track(HOOK), "hybrid", 1)
    search, twin = (plan.open(Executor(1), lambda: None) for _ in range(2))
    for _ in range(7):
        search.advance()
    twin.restore(search.snapshot())
    assert search.advance()[:-1] == twin.advance()[:-1]
    assert (search.snapshot()["values"] == twin.snapshot()["values"]).all()
    while not search.finished:
        search.advance()
    champion = search.result().champion
    assert plan.optimal_cost <= (cost := plan.cost_of(champion)) < 1.03 * plan.optimal_cost
    lifetime = live(champion.program, champion.program.open_world(changes={"episodes": 500}), 0)
    assert lifetime.summary()["expected_cost"] == cost
    assert -lifetime.mean_return == pytest.approx(cost, rel=0.05)
