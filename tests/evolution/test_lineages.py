"""The parts of the lineage search: tuning, imitation, polishing and validation."""

import numpy as np
import pytest
from support import program

from sexp_rgp import operators as op
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import MAX_NODES
from sexp_rgp.engine.translation import engine_genome, seed_tree
from sexp_rgp.estimates import Estimate
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.search.lineages.imitation import Imitator
from sexp_rgp.search.lineages.mutation import Mutator
from sexp_rgp.search.lineages.polishing import polished_lineage
from sexp_rgp.search.lineages.probing import Probe, without_zeros
from sexp_rgp.search.lineages.user_primitives import UserPrimitives
from sexp_rgp.search.lineages.xnes import Xnes, XnesRates
from sexp_rgp.search.validation import Candidate, Spent, validate
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.catalog import open_world

SEEDS = range(5)


def xnes_at(*values, deviation=0.3):
    return Xnes(np.array(values, float), deviation**2 * np.eye(len(values)))


def tune(xnes, score, random, steps, rates):
    for _ in range(steps):
        draws = xnes.sample(random, starts=12, pairs=3)
        xnes = xnes.updated(draws, score(xnes.constants_at(draws)), rates)
    return xnes


@pytest.mark.parametrize("seed", SEEDS)
def test_xnes_climbs_a_narrow_ridge_whatever_the_luck_of_each_start(seed):
    random = np.random.default_rng(seed)

    def score(constants):
        x, y = np.moveaxis(constants, -1, 0)
        return random.normal(0, 1000, (len(x), 1)) - 400 * (x - y) ** 2 - (x + y - 6) ** 2

    xnes = tune(xnes_at(0, 1), score, random, 200, XnesRates(3, 1))
    assert xnes.mean == pytest.approx([3, 3], abs=0.05)


@pytest.mark.parametrize(("shaping", "direction"), [(1, -1), (0.5, 1)])
def test_only_xnes_without_fitness_shaping_heeds_rare_disasters(shaping, direction):
    """Each unit gains one, but costs forty at one start in twenty."""
    random = np.random.default_rng(0)

    def score(constants):
        return constants[..., 0] * (1 - 40 * (random.random((len(constants), 1)) < 0.05))

    ends = [tune(xnes_at(0), score, random, 100, XnesRates(1, shaping)).mean[0] for _ in range(9)]
    assert np.median(ends) * direction > 1


def test_equal_scores_leave_xnes_as_it_was():
    xnes, random = xnes_at(1, 2), np.random.default_rng(0)
    assert tune(xnes, lambda c: np.full(c.shape[:2], 0.1), random, 3, XnesRates(3, 0.5)) is xnes


def test_a_weight_that_is_zeroed_is_made_up_for_by_one_that_goes_with_it():
    xnes = xnes_at(1, 2, 5)._replace(covariance=np.array([[1, -0.9, 0], [-0.9, 1, 0], [0, 0, 1]]))
    assert xnes.given_zero(0).mean.tolist() == [0, pytest.approx(2.9), 5]


def imitator_of(name, text, seed, max_tests=4):
    world, random = open_world(name), np.random.default_rng(seed)
    model = seed_tree(program(text), world)
    mutator = Mutator(Probe(UserPrimitives(world, None)), random, max_tests)
    return Imitator(mutator, model, random.normal(size=(256, len(world.observations))))


THREE_WAYS = "(if (< (+ pos vel) -0.5) (push-left) (if (< (+ pos vel) 0.5) (coast) (push-right)))"


@pytest.mark.parametrize("seed", SEEDS)
def test_an_imitation_acts_like_its_model_with_the_tests_in_another_order(seed):
    imitator = imitator_of("mountain-car", THREE_WAYS, seed)
    *_, last = imitator.leaves
    tree = next(t for t in iter(imitator.new_tree, None) if t.args[1] == last)
    copied = Imitator(imitator.mutator, tree, imitator.states).leaves
    agreed = sum(np.isin(rows, copied[leaf]).sum() for leaf, rows in imitator.leaves.items())
    assert agreed > 0.9 * len(imitator.states)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_imitation_moves_a_switch_into_its_continuous_actions(seed):
    imitator = imitator_of("pendulum", "(if (< (+ spin sin-angle) 0) (act 2) (act -2))", seed)
    states, tree = imitator.states, imitator.new_tree()
    agreed = 0
    for leaf, rows in Imitator(imitator.mutator, tree, states).leaves.items():
        torques = imitator.probe.values(leaf.args[0], states[rows])
        agreed += (torques * states[rows, 1:].sum(axis=1) < 0).sum()
    assert agreed > 0.9 * len(states)


@pytest.mark.parametrize(("name", "text"), [("mountain-car", THREE_WAYS), ("pendulum", "(act 1)")])
def test_an_imitation_keeps_to_the_limit_on_tests(name, text):
    imitator = imitator_of(name, text, seed=0, max_tests=1)
    assert max(imitator.probe.primitives.count_tests(imitator.new_tree()) for _ in range(30)) == 1


def search_of(executor, steps, seed_program, population=8):
    world = open_world("mountain-car", {"max_total_steps": steps, "population": population})
    return open_search(new_job(world, 1, None, (program(seed_program),)), executor)


PUMP = "(if (< vel 0.001) (push-left) (push-right))"


def test_polishing_ends_a_search_and_survives_a_snapshot_and_a_longer_budget():
    executor = Executor(1)
    first, second, longer = (search_of(executor, n * 10**6, PUMP) for n in (2, 2, 4))
    while not polished_lineage(first.state):
        first.advance()
    assert 1.5e6 < first.state.steps < 2e6
    first.advance()
    second.restore(first.snapshot())
    while not first.finished:
        assert second.advance() == first.advance()
    assert polished_lineage(first.state)
    assert second.result().champion.program.text() == first.result().champion.program.text()
    longer.restore(first.snapshot())
    longer.advance()
    assert not polished_lineage(longer.state)


def test_a_longer_race_finds_the_better_of_two_close_trees():
    world = open_world("acrobot", {"episodes": 1})
    evaluator, candidates = open_evaluator(world, Executor(1), MAX_NODES), []
    for lean in (1.9, 2.4):
        text = f"(if (< (+ spin-2 (* {lean} sin-1)) 0) (torque-minus) (torque-plus))"
        tree = program(text).controller
        candidates.append(
            Candidate(engine_genome(program(text), world), tree, tree, Estimate(0, 0, 1))
        )
    truth = evaluator.compare([one.genome for one in candidates], [3000, 3000], seed=0)
    better = candidates[np.argmax([lived["fitness"].mean() for lived in truth])].form

    def wins(steps):
        results = (
            validate(candidates, evaluator, seed, Spent(steps), lifetimes=3) for seed in range(20)
        )
        return sum(write(found.champion.evolved.controller) == write(better) for found in results)

    assert wins(steps=0) < 17
    assert wins(steps=100_000) >= 18


def test_a_search_that_is_short_of_time_polishes_in_what_is_left():
    search = search_of(Executor(1), 10**9, PUMP)
    for time_used, polishes in (0.1, False), (0.7, False), (0.8, True), (1.2, True):
        search.keep_pace(time_used)
        search.advance()
        assert bool(polished_lineage(search.state)) == polishes
    assert not search.finished


def test_lineages_on_threads_of_their_own_give_the_same_history():
    searches = [search_of(Executor(workers), 10**9, PUMP, 90) for workers in (1, 2)]
    for _ in range(5):
        assert searches[0].advance() == searches[1].advance()


def test_products_are_added_with_no_change_in_behaviour_up_to_the_limit():
    imitator = imitator_of("pendulum", "(if (< spin 1.5) (act (* 2.5 sin-angle)) (act 0.5))", 0)
    tree, states = next(iter(imitator.new_tree, None)), imitator.states
    wide = imitator.mutator.with_products(tree, states, 24)
    assert len(tree.constants()) < len(wide.constants()) <= 24
    assert any(part.code == op.MULTIPLY and len(part.args) > 2 for part in wide.parts())
    assert without_zeros(wide) == without_zeros(tree)
