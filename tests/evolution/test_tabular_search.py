"""The model that the lineage search learns where observations are whole numbers."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from table_envs import Deadline, Door, Seeded, Shop

from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.workers import Stopped
from sexp_rgp.search import validation
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.search.lineages.search import LineageSearch
from sexp_rgp.search.snapshots import BadSnapshot
from sexp_rgp.search.tabular import search as tabular
from sexp_rgp.search.tabular.counts import END, TRANSITION, Counts
from sexp_rgp.search.tabular.model import Model
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.gym.given import given_name


@pytest.fixture
def opened(monkeypatch):
    monkeypatch.setattr(tabular, "LEAST_ROUND", 600)
    monkeypatch.setattr(validation, "MOST_EPISODES", 600)
    with Executor(1) as executor:

        def search(env, **settings):
            world = open_world(env if isinstance(env, str) else given_name(env), settings)
            return open_search(new_job(world, 1), executor)

        yield search


def finished(search):
    while not search.finished:
        search.advance()
    return search


def true_model(name, horizon):
    env = gymnasium.make(name).unwrapped
    rows = [
        (state, action, END if ends else following, 3 * p, 3 * p * reward, 3 * p * reward**2)
        for state, actions in env.P.items()
        for action, outcomes in actions.items()
        for p, following, reward, ends in outcomes
    ]
    states = np.arange(len(env.P), dtype=float).reshape(-1, 1)
    counts = Counts(states, env.initial_state_distrib, np.array(rows, TRANSITION), horizon, horizon)
    return Model(counts, int(env.action_space.n))


def test_a_true_model_is_solved_for_the_return_within_the_time_limit():
    small, large = true_model("FrozenLake-v1", 100), true_model("FrozenLake8x8-v1", 200)
    plan = small.best_plan()
    assert plan.value == pytest.approx(0.7402, abs=1e-4)
    assert small.timed_plan(plan) is None  # a clock could bring only 0.7442
    plan = large.best_plan()
    assert 0.89 < plan.value < 0.9 < large.timed_plan(plan).value < 0.9133


def test_it_stops_once_a_world_without_chance_is_known(opened, monkeypatch):
    monkeypatch.setattr(tabular, "LEAST_WORK", 0)
    search = finished(opened("gym:FrozenLake-v1", kwargs={"is_slippery": False}))
    assert search.generation <= 4
    assert search.result().champion.fitness == 1


def test_a_clock_is_used_against_a_deadline_unless_memory_is_refused(opened):
    timed = finished(opened(Deadline, max_steps=22, generations=2)).result().champion
    plain = finished(opened(Deadline, max_steps=22, generations=1, memory=False)).result().champion
    assert "(clock)" in write(timed.program.controller)
    assert timed.fitness > 0.75
    assert plain.nodes == 1
    assert plain.fitness == pytest.approx(0.677, abs=0.06)  # five hits in 22 draws of a quarter


def test_a_shop_with_masks_and_a_clock_of_its_own_is_modelled(opened):
    search = finished(opened(Shop, generations=2, max_tests=1))
    assert (search.lineages, search.counts.horizon) == (None, 20)
    champion = search.result().champion
    assert champion.nodes <= 6
    assert champion.fitness > 30


def test_a_hidden_key_leaves_the_search_to_the_lineages(opened, monkeypatch):
    monkeypatch.setattr(tabular, "LEAST_ROUND", 2000)
    settings = {"max_steps": 6, "generations": 1, "population": 8, "max_total_steps": 20_000}
    search = finished(opened(Door, **settings))
    assert search.lineages
    assert search.result().champion.fitness == pytest.approx(9.8)
    resumed = opened(Door, **settings)
    resumed.restore(search.snapshot())
    assert isinstance(resumed.lineages, LineageSearch)
    assert resumed.generation == 1


class Lottery(Seeded):
    observation_space, action_space = spaces.Discrete(10**5), spaces.Discrete(2)

    def begin(self):
        pass

    def observation(self):
        return self.chance.randrange(10**5)

    def act(self, action):
        return float(action), self.time == 2


def test_too_many_states_leave_it_to_them_too(opened, monkeypatch):
    monkeypatch.setattr(tabular, "MAX_STATES", 100)
    search = finished(opened(Lottery, generations=1, population=4))
    assert search.lineages
    assert search.result().champion.fitness == 2


def test_an_interrupted_search_resumes_to_the_same_model(opened):
    whole, resumed = opened(Shop, generations=2), opened(Shop, generations=2)
    whole.advance()
    whole.executor.stop.set()
    with pytest.raises(Stopped):
        whole.advance()
    whole.executor.stop.clear()
    resumed.restore(snapshot := whole.snapshot())
    assert resumed.advance() == whole.advance()
    assert np.array_equal(resumed.counts.transitions, whole.counts.transitions)
    snapshot["transitions"]["next"][0] = 7
    with pytest.raises(BadSnapshot, match="transitions"):
        resumed.restore(snapshot)
