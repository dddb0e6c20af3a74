"""The three methods and their operators."""

from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import maze, maze_rows
from tracks import TURN, track, track_rows

from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.engine.executor import Executor
from sexp_rgp.runs.cycling import new_cycle
from sexp_rgp.search.burton import genetic, kernels, optimum, policies, saving
from sexp_rgp.search.burton.optimum import optimal_cost
from sexp_rgp.search.snapshots import BadSnapshot
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.racetrack import Racetrack
from sexp_rgp.worlds.world import RUNNING


def opened(world, method="hybrid", seed=0, paper=False):
    return new_cycle(world, method, seed, paper).open(Executor(1), lambda: None)


def finish(search):
    """The rounds, without their times."""
    rounds = []
    while not search.finished:
        rounds.append(search.advance()._replace(cpu_seconds=0))
    return rounds


@pytest.fixture(autouse=True)
def _quick_trees(monkeypatch):
    monkeypatch.setattr(saving, "DEFAULT_BUDGET", 20_000)


@pytest.mark.parametrize(("name", "cost"), [("racetrack", 19.6), ("racetrack-narrow", 6.3)])
def test_the_default_finds_the_optimum_without_being_told(name, cost, monkeypatch):
    for hidden in ("least_costs", "outcome", "successors", "states", "starts"):
        monkeypatch.setattr(Racetrack, hidden, None)
    for seed in range(10):
        search = opened(open_world(name), seed=seed)
        assert finish(search)[-1].best_cost == cost
        assert search.proven


@settings(max_examples=30, derandomize=True, deadline=None)
@given(track_rows(), st.sampled_from(["td", "hybrid"]), st.integers(1, 300))
def test_any_track_is_solved_and_saved_at_the_same_cost(rows, method, td_episodes):
    search = opened(track(rows, td_episodes=td_episodes, ga_generations=3), method)
    cost = finish(search)[-1].best_cost
    assert cost == optimal_cost(search.world)
    champion = search.result().champion
    for program in (champion.program, champion.evolved):
        lifetime = live(program, program.open_world(), 0)
        assert (lifetime.cost, lifetime.fitness) == (cost, champion.fitness)


def test_a_poor_policy_is_saved_as_poor_as_it_is():
    search = opened(track(TURN, generations=1, population=2), "sga")
    cost = finish(search)[-1].best_cost
    program = search.result().champion.program
    assert live(program, program.open_world(), 0).cost == cost > 10


def test_paper_has_burtons_rates_and_the_user_has_the_last_word():
    used = new_cycle(open_world("racetrack", {"alpha": 0.3}), "hybrid", 0, True).world.settings
    assert (used.p_mut, used.alpha, used.epsilon, used.lambda_) == (0.01, 0.3, 0.1, 0)
    assert new_cycle(open_world("small-maze"), "td", 0, True).world.settings.alpha == 0.01


def test_the_hybrid_takes_turns_and_hands_its_policy_over():
    lengths = {"cycles": 3, "ga_generations": 4, "td_episodes": 2500}
    search = opened(open_world("racetrack-narrow", lengths), paper=True)
    turns = [(*key, list(rows)) for key, rows in groupby(finish(search), key=lambda r: r[1:3])]
    assert [turn[:2] for turn in turns] == list(product((1, 2, 3), ("ga", "td")))
    assert [len(rows) for _, phase, rows in turns if phase == "ga"] == [4] * 3
    assert search.td.episodes == 7500
    for (*_, learned), (*_, bred) in zip(turns[1::2], turns[2::2], strict=False):
        assert bred[0].cost <= learned[-1].cost


def test_no_member_ever_gets_worse():
    search = opened(open_world("racetrack-narrow"), "sga", paper=True)
    search.advance()
    pool = search.ga.pool
    first = pool.scores["cost"].copy()
    for _ in range(30):
        members, scores = pool.members.copy(), pool.scores.copy()
        search.advance()
        replaced = (pool.members != members).any(axis=1)
        assert (replaced == (np.array(pool.scores.tolist()) != scores.tolist()).any(axis=1)).all()
        assert (pool.scores["cost"] <= scores["cost"]).all()
    assert pool.scores["cost"].mean() < first.min()
    for member, score in zip(pool.members, pool.scores.tolist(), strict=True):
        assert policies.evaluate(search.environment, member) == score


def test_member_n_of_a_new_population_is_mutated_at_rate_n_over_its_size():
    search = opened(open_world("racetrack"), "sga")
    search.ga.begin(np.zeros_like(search.policy), False, 1)
    members = search.ga.pool.members[:, : search.environment.states]
    expected = np.arange(len(members)) / len(members) * 8 / 9  # a ninth redraw their own action
    assert not members[0].any()
    assert (members != 0).mean(axis=1) == pytest.approx(expected, abs=0.02)


def test_crossover_switches_each_gene_by_its_own_coin():
    pool = opened(open_world("racetrack-narrow"), "sga").ga.pool
    pool.members[0], pool.members[1] = 0, 1
    genetic.cross(pool, 0, 1)
    assert (pool.daughter + pool.son == 1).all()
    assert pool.daughter.mean() == pytest.approx(0.5, abs=0.03)
    assert (pool.daughter[1:] == pool.daughter[:-1]).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("head_start", [0, 0.1])
def test_seeding_makes_the_policy_greedy_and_keeps_each_states_value(head_start):
    search = opened(track(TURN, head_start=head_start), "td")
    search.advance()
    values = search.td.table.saps["value"].reshape(-1, 9)
    before = values.max(axis=1)
    policy = np.random.default_rng(0).integers(9, size=len(values)).astype(np.uint8)
    search.td.begin(policy)
    assert (values.argmax(axis=1) == policy).all()
    assert (values.max(axis=1) == before).all()
    assert (np.sort(values)[:, -2] < before - head_start).all()


@pytest.mark.parametrize("method", ["sga", "td", "hybrid"])
@pytest.mark.parametrize("name", ["racetrack-narrow", "hard-maze", "mountain-car"])
def test_a_snapshot_at_any_round_leads_to_the_same_end(name, method):
    world = open_world(name, {"generations": 12, "ga_generations": 2, "td_episodes": 400})
    whole = opened(world, method, paper=True)
    rounds, snapshot = finish(whole), None
    for expected in rounds:
        search = opened(world, method, paper=True)
        if snapshot:
            search.restore(snapshot)
        assert search.advance()._replace(cpu_seconds=0) == expected
        snapshot = search.snapshot()
    assert search.finished
    assert (search.best == whole.best).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [("members", 9), ("policy", 200), ("values", np.nan), ("tried", 0), ("standing", 255)],
)
def test_a_snapshot_that_could_derail_the_kernels_is_refused(name, value):
    search = opened(track(TURN, ga_generations=1))
    finish(search)
    snapshot = search.snapshot()
    snapshot[name] = np.full_like(snapshot[name], value)
    with pytest.raises(BadSnapshot):
        search.restore(snapshot)


def least_of_all_tables(world):
    """Try every action at each cell that a run meets, and let the simulator keep the score."""
    simulator = world.simulator()

    def least(table):
        simulator.reset(0, 0)
        cost = 0.0
        for _ in range(world.settings.max_steps):
            if (cell := simulator.state_index()) not in table:
                return min(least({**table, cell: action}) for action in range(4))
            reward, status = simulator.step(table[cell])
            cost -= reward
            if status != RUNNING:
                break
        return cost

    return least({})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    maze_rows("..##**").filter(lambda rows: len(rows) - rows.count("#") <= 20),
    st.integers(1, 14),
    st.sampled_from([0, 2, 3, 5, 21]),
)
def test_a_mazes_optimum_is_the_least_over_all_tables(rows, max_steps, min_loop):
    world = maze(rows, max_steps=max_steps, min_loop=min_loop)
    assert optimal_cost(world) == least_of_all_tables(world)


@pytest.mark.parametrize(
    ("rows", "cost"),
    [
        ("#*# S.G", -10),  # a table cannot come back out of a dead end
        ("GS*G", -12),
        ("##**** ##**** GS*###", -18),  # nor out of this room, but circling it pays best
    ],
)
def test_a_mazes_optimum_counts_only_what_a_table_can_do(rows, cost):
    assert optimal_cost(maze(rows, min_loop=4)) == cost


def test_an_optimum_that_is_too_hard_is_not_guessed(monkeypatch):
    monkeypatch.setattr(optimum, "BUDGET", 100)
    assert optimal_cost(open_world("large-maze")) is None


def test_a_saved_grid_acts_as_the_table_does_right_up_to_its_edges():
    search = opened(open_world("mountain-car", {"generations": 70}))
    finish(search)
    environment, program = search.environment, search.result().champion.program
    visited = np.zeros(environment.states, np.bool_)
    kernels.survey(environment, search.best, visited, np.zeros(environment.runs))
    phenotype, side = Phenotype(program, search.world), search.settings.grid
    bounds = [
        [v.low, *e, v.high]
        for v, e in zip(search.world.observations, environment.edges, strict=True)
    ]
    for state in np.flatnonzero(visited).tolist():
        cell = zip(bounds, divmod(state, side), strict=True)
        for corner in product(*((ends[k], np.nextafter(ends[k + 1], -9)) for ends, k in cell)):
            assert phenotype.options_at(tuple(map(float, corner))) == {search.best[state]}
    assert visited.sum() > 20
