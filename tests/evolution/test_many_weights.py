"""The lineage search where a linear policy has many weights and steps are dear."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from sexp_rgp import operators as op
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.gym_rollouts import Cut
from sexp_rgp.engine.translation import seed_tree, to_genome
from sexp_rgp.ir.tree import constant, operation
from sexp_rgp.search import validation
from sexp_rgp.search.constraints import count_constants
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.search.lineages import budget
from sexp_rgp.search.lineages.dense_tuning import BY_BEST, BY_GAINS, BY_RANKS
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame, Member
from sexp_rgp.search.lineages.horizons import next_horizon
from sexp_rgp.search.lineages.mutation import Mutator
from sexp_rgp.search.lineages.probing import Probe
from sexp_rgp.search.lineages.pruning import finalists
from sexp_rgp.search.lineages.state import POLISHING, SearchState
from sexp_rgp.search.lineages.user_primitives import UserPrimitives
from sexp_rgp.search.lineages.xnes import Xnes
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.gym.given import given_name


class Mixer(gymnasium.Env):
    """Each control should cancel one observation. The last two observations are of no use."""

    observation_space = spaces.Box(-np.inf, np.inf, (4,), np.float64)
    action_space = spaces.Box(-1, 1, (2,), np.float64)

    def __init__(self, living=1.0, fall_at=None):
        self.living, self.fall_at = living, fall_at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rows, self.time = self.np_random.uniform(-1, 1, (200, 4)), 0
        return self.rows[0], {}

    def step(self, action):
        first, second, *_ = self.rows[self.time].tolist()
        reward = self.living - (action[0] + first / 2) ** 2 - (action[1] - second / 2) ** 2
        self.time += 1
        falls = self.time == self.fall_at
        return self.rows[self.time], -100.0 if falls else reward, falls, False, {}


@pytest.fixture
def executor():
    with Executor(1) as executor:
        yield executor


def mixer(env=None, **settings):
    return open_world(given_name(env or Mixer()), {"max_steps": 4, **settings})


def test_halving_and_pruning_keep_only_the_weights_that_matter(executor, monkeypatch):
    monkeypatch.setattr(validation, "MOST_EPISODES", 100)
    world = mixer(max_total_steps=40_000)
    job = new_job(world, 1)
    search, rows, counts, halfway = open_search(job, executor), [], [], None
    while not search.finished:
        rows.append(search.advance())
        counts.append(len(search.state.lineages))
        if max(counts) > counts[-1] > 1 and halfway is None:
            halfway = search.snapshot(), len(rows)
    assert max(counts) >= 4
    assert [one.level for one in search.state.lineages] == [POLISHING]
    champion = search.result().champion
    assert champion.fitness > 3.98  # of 4, where doing nothing gets 3.33
    assert count_constants(seed_tree(champion.program, world)) <= 4

    resumed, (snapshot, done) = open_search(job, executor), halfway
    resumed.restore(snapshot)
    assert [resumed.advance() for _ in range(8)] == rows[done : done + 8]


def test_a_cut_ends_episodes_early_and_leaves_out_a_last_penalty(executor):
    world = mixer(Mixer(fall_at=6), max_steps=10, episodes=1)
    evaluator, idle = open_evaluator(world, executor, 100), validation.fixed_action(world)
    whole, short, forgiven = (
        evaluator.cut_short(cut).compare([to_genome(idle)], [1], 0)[0][0]
        for cut in (Cut(), Cut(3), Cut(last_penalty=True))
    )
    assert [one["steps_taken"] for one in (whole, short, forgiven)] == [6, 3, 6]
    assert forgiven["fitness"] == pytest.approx(whole["fitness"] + 100)


@pytest.mark.parametrize(("living", "forgives"), [(1.0, True), (-1.0, False)])
def test_a_fall_is_not_forgiven_where_living_costs(executor, living, forgives):
    world = mixer(Mixer(living, fall_at=3), generations=1)
    assert open_search(new_job(world, 1), executor)._settings.forgives == forgives


@pytest.mark.parametrize(
    ("horizon", "lengths", "expected"),
    [
        (1.0, [1000] * 9, 1.0),
        (0.25, [250] * 9, 0.25),
        (0.25, [250] * 6 + [240] * 3, 0.375),  # they fall just before the cut
        (0.25, [250] * 8 + [240], 0.25),
        (0.25, [250] * 4 + [20] * 5, 0.25),  # a regulator fails at once or never
        (0.8, [700] * 9, 1.0),
    ],
)
def test_the_endings_set_the_horizon(horizon, lengths, expected):
    assert next_horizon(horizon, lengths, 1000) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("seconds", "max_steps", "expected"),
    [
        (1e-5, 1000, (4e6, 6e6)),
        (9e-5, 1000, (4e6, 1e6)),
        (5e-4, 1000, (2e6, 0)),
        (5e-4, 2000, (4e6, 0)),
        (1.0, 1000, (2e5, 0)),
    ],
)
def test_dear_steps_cut_the_budget(monkeypatch, seconds, max_steps, expected):
    assert 0 < budget._step_seconds(mixer()) < 1
    monkeypatch.setattr(budget, "_step_seconds", lambda world: seconds)
    assert budget.planned_budget(mixer(max_steps=max_steps), 10**7) == expected


@pytest.mark.parametrize(
    ("spread", "steps", "extra"), [(1.0, 500, 0), (20.0, 500, 1500), (20.0, 499, 0)]
)
def test_noise_adds_steps_when_polishing_is_due(spread, steps, extra):
    hall = HallOfFame((Member(None, 1, 100.0, 0.0, spread),), idle_score=0.0)
    before = SearchState(1, (), hall, None, steps=450, budget=1000)
    assert budget.stretched(before, before._replace(steps=steps), 1500).extra == extra
    later = before._replace(steps=600)
    assert budget.stretched(later, later._replace(steps=700), 1500).extra == 0


@pytest.mark.parametrize(
    ("limit", "scores", "kept"),
    [
        (None, {12: 96.0, 13: 100.0}, [12]),
        (None, {12: 94.0, 13: 100.0}, [12, 13]),
        (None, {13: 96.0, 14: 100.0}, [13, 14]),
        (13, {12: 96.0, 13: 100.0}, [12, 13]),
    ],
)
def test_many_weights_must_earn_much(limit, scores, kept):
    world = mixer(**({"max_constants": limit} if limit else {}))  # of whose trees, 12 are few
    members = [
        Member(operation(op.ADD, *[constant(0.5)] * count), count, score, 0.0, 0.0)
        for count, score in scores.items()
    ]
    assert [one.nodes for one in finalists(members, 100.0, world)] == kept


def test_an_observation_that_is_always_zero_does_not_shake_the_bias():
    world = mixer()
    states = np.random.default_rng(0).uniform(-1, 1, (500, 4)) * [1, 1, 1, 0]
    probe = Probe(UserPrimitives(world, None))
    tree = Mutator(probe, np.random.default_rng(0), 1).linear_tree(states)
    root = np.linalg.cholesky(probe.covariance(tree, states))
    steps = [tree.with_constants(column) for column in root.T.tolist()]
    # Each of the 8 weights that do anything shifts its control by about the half range.
    assert sum(2 * probe.control_size(step, states) ** 2 for step in steps) < 8


@pytest.mark.parametrize(("rates", "best"), [(BY_RANKS, 1), (BY_BEST, 1), (BY_GAINS, -1)])
def test_ranks_ignore_a_rare_disaster_and_gains_do_not(rates, best):
    random, xnes = np.random.default_rng(0), Xnes(np.zeros(1), np.eye(1))
    for _ in range(40):
        draws = xnes.sample(random, 8, 6)
        values = xnes.constants_at(draws)[..., 0]
        falls = (values > xnes.mean) & (random.random(values.shape) < 0.05)
        xnes = xnes.updated(draws, values - 1e6 * falls, rates)
    assert best * xnes.mean[0] > 5
    assert xnes.covariance == np.eye(1)
