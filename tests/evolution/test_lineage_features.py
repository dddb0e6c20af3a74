"""The lineage search's memory, choices, rules, pruning and constraints."""

import random
from pathlib import Path

import numpy as np
import pytest
from support import program

import sexp_rgp
from sexp_rgp import operators as op
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.translation import seed_tree
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.polishing import polished_lineage
from sexp_rgp.search.lineages.rules import with_rule
from sexp_rgp.search.lineages.tuning import new_lineage, pruned
from sexp_rgp.worlds.catalog import open_world

SMALL = {"workers": 1, "population": 30}
SPOT = """(defworld spot (:state (x (uniform 0.0 1.0)) (y (uniform 0.0 1.0))) (:controls (u -1 1))
            (:reward (if (and (> x 0.8) (< y 0.3)) (* 5 u) (- u))) (:settings :max-steps 1))"""
COPY = """(defworld copy (:state (x (normal 50.0 2.0)) (y (normal 0.0 1.0))) (:controls (u -9 9))
            (:reward (- (abs (- u (- x 50.0))))) (:settings :max-steps 1))"""


def search_of(name, *starters, **settings):
    job = new_job(open_world(name, settings), 1, None, tuple(map(program, starters)))
    return open_search(job, Executor(1))


def lineage_in(text, controller):
    Path("own.world").write_text(text)
    search = search_of("own.world")
    context = GenerationContext(search._evaluator, search._probe, search._settings, 1)
    tree = seed_tree(program(controller), search.world)
    return context, new_lineage(context, tree, context.visit([tree], 100)[0], 0.1)


def test_a_cue_is_remembered_only_with_memory():
    options = {"seed": 1, "generations": 4, "globals": {"*length*": 12}, "max_steps": 20, **SMALL}
    found = sexp_rgp.evolve("t-maze", memory=True, **options)
    assert found.fitness == 1
    plain = sexp_rgp.evolve("t-maze", **options)
    assert not seed_tree(plain.best.program, plain.best.world).effects.remembers


@pytest.mark.parametrize("name", ["motor", "gym:CartPole-v1"])
def test_each_sampled_memory_term_has_its_own_column(name):
    search = search_of(name, memory=True, max_steps=20)
    memory, states = search._primitives.memory, search.state.states
    [clock] = memory.features(op.CLOCK)
    starts = states[states[:, int(clock.value)] == 0]
    assert len(starts)
    for term in memory.features(op.DELTA, op.SMOOTH):
        tree = memory.tree_of(term)
        first = 0 if tree.code == op.DELTA else starts[:, int(tree.args[-1].value)]
        assert (starts[:, int(term.value)] == first).all()
    assert states[:, int(memory.features(op.DELTA)[-1].value)].any()


@pytest.mark.parametrize(
    "starter",
    [
        "(let ((e (- setpoint tacho))) (act (+ (* 0.3 e) (* 0.03 (integral e 400.0)))))",
        "(defvar *sum* 0.0) (progn (incf *sum* (- setpoint tacho)) (act (* 0.02 *sum*)))",
        "(defstate on nil) (progn (when (> tacho setpoint) (setf on t)) (act (if on 1.5 9.5)))",
    ],
)
def test_a_search_with_memory_goes_on_alike_from_a_snapshot(starter):
    first, second = (
        search_of("motor", starter, memory=True, population=8, max_steps=20) for _ in range(2)
    )
    first.advance()
    second.restore(first.snapshot())
    for _ in range(3):
        assert first.advance() == second.advance()
    assert first.result().champion.program.text() == second.result().champion.program.text()


def test_choices_are_kept_where_lifetimes_differ_unless_gp_is_asked_for():
    options = {"seed": 1, "generations": 4, "workers": 1, "population": 100, "episodes": 6}
    learner = sexp_rgp.evolve("crossed-wiring", **options)
    fixed = sexp_rgp.evolve("crossed-wiring", algorithm="gp", **options)
    assert "pickmove" in learner.best.program.text() and "pick" not in fixed.best.program.text()
    assert learner.fitness > fixed.fitness + 5


def test_a_rule_finds_the_small_region_in_which_another_action_pays():
    context, lineage = lineage_in(SPOT, "(act -1.0)")
    ruled = with_rule(context, lineage.tree, parsimony=0.0)
    before, after = context.live(context.genomes([lineage.tree, ruled]), [2000, 2000])
    assert after.mean() - before.mean() > 0.5 * 0.06 * 10


def test_pruning_drops_a_term_that_does_not_earn_its_nodes():
    context, lineage = lineage_in(COPY, "(act (+ (* 1.0 x) (* 0.01 y) -50.0))")
    tree = pruned(context, lineage, parsimony=0.001).tree
    assert tree.effects.free == {0} and len(tree.constants()) < 3


def test_first_steps_shift_a_control_alike_however_far_a_feature_is_from_zero():
    _, lineage = lineage_in(COPY, "(act (+ (* 1.0 x) (* 0.01 y) -50.0))")
    inputs = np.column_stack([lineage.states, np.ones(len(lineage.states))])
    shifts = np.linalg.eigvalsh((inputs @ lineage.xnes.root).T @ (inputs @ lineage.xnes.root))
    assert shifts.max() < 2 * shifts.min()


@pytest.mark.parametrize("seed", range(8))
def test_the_whole_front_keeps_to_any_constraints(seed):
    pick = random.Random(seed).choice
    name, seen = pick([("cartpole", "angle"), ("motor", "tacho"), ("quadrotor", "tilt")])
    settings = {
        "allowed_observations": pick([[], [seen]]),
        "operators": pick([[], ["if"], ["+", "*"], ["+", "*", "delta"], ["abs", "integral"]]),
        "max_constants": pick([0, 2, 3, 6]),
        "memory": pick([False, True]),
        "max_steps": 15,
    }
    found = sexp_rgp.evolve(name, seed=seed, generations=9, workers=1, population=12, **settings)
    for one in found.front:
        world = open_world(name, settings)
        assert constraints_of(world).fault_in(seed_tree(one.controller.program, world)) is None


def test_a_search_that_has_stalled_polishes_and_ends_early():
    Path("own.world").write_text(COPY)
    search = search_of("own.world", population=8, max_total_steps=10**9)
    search._settings = search._settings._replace(patience=2)
    while not search.finished:
        search.advance()
    state = search.state
    assert polished_lineage(state) and state.stalled_at < state.steps < 2 * state.stalled_at


@pytest.mark.filterwarnings("error")
def test_a_plant_that_diverges_spoils_no_scale_and_hides_no_pair():
    Path("own.world").write_text(
        """(defworld blow (:state (goal (uniform 1.0 3.0)) (x (uniform 1.0 3.0)) (wind 0.0))
             (:controls (u -1 1)) (:step (incf x (if (< x 0.0) (- (* x x)) u)))
             (:reward (- (abs (- goal x)))) (:settings :max-steps 14))"""
    )
    search = search_of("own.world", memory=True, population=8)
    assert search._primitives.memory.errors
    for _ in range(4):
        assert np.isfinite(search.advance().mean_fitness)
    assert all(np.isfinite(one.xnes.covariance).all() for one in search.state.lineages)
