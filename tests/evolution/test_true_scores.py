"""A score that a search reports is that of the file that it saves."""

from pathlib import Path

import pytest
from support import program, rgp

import sexp_rgp
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.translation import engine_genome
from sexp_rgp.search import validation
from sexp_rgp.worlds.catalog import open_world


def saved(name, text):
    Path(name).write_text(text)
    return name


def rerun(found):
    return sexp_rgp.run(sexp_rgp.parse(found.best.text), seed=3).fitness


@pytest.mark.parametrize("algorithm", ["gp", "rgp"])
def test_the_papers_search_keeps_a_starters_sums_well_typed(algorithm):
    starter = sexp_rgp.parse("(if (< y 4) (mvn) (if (< (+ x y) 8) (mve) (mvs)))")
    for seed in range(25, 29):
        options = {"seed": seed, "paper": True, "algorithm": algorithm, "generations": 30}
        found = sexp_rgp.evolve("easy-maze", starters=starter, **options)
        assert rerun(found) == found.fitness > 3


@pytest.mark.parametrize(
    "text",
    [
        "(defparameter *w* (vector 1.0 -3.0)) (setf (aref *w* 1) 0.3) {lean}",
        "(defparameter *w* (vector 1.0 -3.0)) {lean} (setf (aref *w* 1) 0.3)",
        "(defvar *w* '#(1 -0.7)) (defvar *done* (incf (aref *w* 1))) {lean}",
        "(defvar *w* (vector 1 -3)) (defmacro mend () '(setf (aref *w* 1) 0.3)) (mend) {lean}",
    ],
)
def test_a_champion_carries_whatever_its_words_depend_on(text):
    words = text.format(lean="(defun lean () (+ angle (* (aref *w* 1) spin) (* 0.03 vel)))")
    options = {"vocabulary": sexp_rgp.parse(words), "generations": 4}
    fronts = [sexp_rgp.evolve("cartpole", seed=seed, **options).front for seed in (2, 3)]
    users = [one for front in fronts for one in front if "(lean)" in one.controller.text]
    assert users
    for controller, fitness, _ in users:
        scored = sexp_rgp.run(sexp_rgp.parse(controller.text), seed=1, episodes=3)
        assert scored.fitness > 0.8 * fitness > 300


@pytest.mark.parametrize(
    "body", ["(/ (- 0.5 pos) vel)", "(sqrt vel)", "(let ((r (log vel))) (if (> vel 0) r vel))"]
)
def test_a_tree_that_fails_cannot_be_champion(body):
    words = sexp_rgp.parse(f"(defun eta () {body})")
    found = sexp_rgp.evolve("mountain-car", vocabulary=words, seed=1, generations=4, population=60)
    for controller, _, _ in found.front:
        assert sexp_rgp.run(controller, seed=5).fitness >= -200


@pytest.mark.parametrize("paper", [False, True])
def test_a_starter_that_fails_is_left_behind(paper):
    options = {"paper": paper, "seed": 1, "generations": 1, "population": 2, "max_steps": 20}
    starters = [sexp_rgp.parse("(act (sqrt (- -1 (abs spin))))")] * 2
    found = sexp_rgp.evolve("pendulum", starters=starters, workers=1, **options)
    assert rerun(found) < 0
    assert "no real result" in found.summary()["comparison"]["error"]


def test_a_ratio_that_doubles_would_round_is_refused_and_its_float_is_kept():
    text = "(if (<= (/ y 10) 0.3) (mvn) (mve))"
    done = rgp("evolve", "easy-maze", "--from", saved("ratio.sexp", text), "--seed", 1)
    assert done.returncode == 2
    assert "ratio.sexp:1:5: error: this compares an exact ratio with a float" in done.stderr
    found = sexp_rgp.evolve(
        "easy-maze", starters=sexp_rgp.parse(text.replace("10", "10.0")), seed=1
    )
    assert rerun(found) == found.fitness


def test_a_word_may_not_take_the_name_of_one_of_the_worlds():
    with pytest.raises(sexp_rgp.RgpError, match="has `push-left` already"):
        sexp_rgp.evolve("cartpole", vocabulary=sexp_rgp.parse("(defun push-left () (act 1))"))


def test_a_large_and_deep_champion_can_start_another_search():
    rungs = "".join(f"(if (= obs-0 {cell % 16}) (act {cell % 4}) " for cell in range(1200))
    starter = sexp_rgp.parse(rungs + "(act 1)" + ")" * 1200)
    options = {"generations": 1, "population": 4, "algorithm": "gp", "workers": 1, "out": "run"}
    assert sexp_rgp.evolve("gym:FrozenLake-v1", starters=starter, seed=1, **options).front


def test_noisy_cheap_episodes_are_validated_in_their_thousands():
    world = open_world("gym:Blackjack-v1", {"episodes": 10})
    stick, hit = (engine_genome(program(f"(act {action})"), world) for action in (0, 1))
    with Executor(1) as executor:
        evaluator = open_evaluator(world, executor, 8)
        candidates = validation.candidates_from([hit, stick], [0.0, 0.0], evaluator, 1)
        found = validation.validate(candidates, evaluator, 1, validation.Spent(steps=60_000))
    assert found.champion.standard_error < 0.01
    assert found.champion.fitness == pytest.approx(-0.187, abs=0.03)  # always stick


def test_a_rare_reward_is_not_reported_as_certainly_absent():
    options = {"generations": 3, "population": 16, "algorithm": "gp", "paper": True, "workers": 1}
    always_down = sexp_rgp.parse("(act 1)")  # reaches the goal once in 20 episodes
    for seed in range(8):
        found = sexp_rgp.evolve("gym:FrozenLake-v1", starters=always_down, seed=seed, **options)
        assert found.fitness > 0


def test_a_saved_program_that_differs_is_an_internal_error_that_keeps_the_run(monkeypatch):
    honest = validation.simplify

    def faulty(found, world, minimal):
        return honest(program(found.text().replace("(mvn)", "(mvw)")), world)

    with monkeypatch.context() as patch:
        patch.setattr(validation, "simplify", faulty)
        with pytest.raises(sexp_rgp.RgpError, match=r"(?s)internal error.*The run is kept"):
            sexp_rgp.evolve("small-maze", seed=1, out="run")
    assert not [*Path("run").glob("**/*.sexp"), *Path("run").glob("result.json")]
    assert round(sexp_rgp.resume("run").fitness, 4) == 3.5706
