"""The engine against the interpreter, over whole lifetimes with memory and choices."""

import math
import os
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from random_programs import MemoryWriter
from support import maze, program

from sexp_rgp import operators as op
from sexp_rgp.agent.back_coding import back_code
from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.lane_setup import machine_of, taped_policy
from sexp_rgp.engine.replay import runs_alike
from sexp_rgp.engine.rollouts import Round
from sexp_rgp.engine.translation import engine_genome, from_genome, seed_tree, to_genome, written
from sexp_rgp.ir.printing import state_definitions
from sexp_rgp.ir.tree import Binding, Node, constant, operation
from sexp_rgp.ir.validation import validated
from sexp_rgp.randomness import derive
from sexp_rgp.search.job import new_job
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.catalog import open_world

CASES = int(os.environ.get("RGP_CASES", 400)) // 8
SHORT = {"episodes": 3, "max_steps": 8, "free_trials": 3}
PI = """(defparameter *kp* 0.3) (defvar *sum* 0.0)
(let ((err (- setpoint tacho)))
  (setf *sum* (clip (+ *sum* (* 0.03 err)) -12.0 12.0))
  (act (+ (* *kp* err) *sum*)))"""


def world_named(name):
    return maze("....G ..#.. .*... S....", **SHORT) if name == "maze" else open_world(name, SHORT)


def accepted(world, learns=True, translate=engine_genome):
    """Random programs with their translations. The engine takes most of them."""
    found = []
    for seed in range(CASES):
        controller = program(MemoryWriter(world, seed, learns).program())
        with suppress(RgpError):
            found.append((seed, controller, translate(controller, world)))
    assert len(found) > 0.7 * CASES
    return found


def interpreted(controller, world, seed):
    try:
        return live(controller, world, seed).fitness
    except RgpError:
        return -math.inf


def saved(tree, world):
    return Program.of(written(tree, world), state_definitions(tree))


@pytest.mark.parametrize("name", ["maze", "motor", "cartpole"])
def test_every_action_and_every_fitness_is_the_same(name):
    world, seen = world_named(name), Counter()
    evaluator = open_evaluator(world, Executor(1), 20_000)
    for seed, controller, genome in accepted(world):
        lives = runs_alike(controller, [genome], world, derive(seed, 1), 100)
        [outcomes] = evaluator.compare([genome], [2], seed, fresh=True)
        expected = interpreted(controller, world, derive(seed, 1))
        assert outcomes[1]["fitness"] == expected, controller.text()
        seen.update(genome["op"].tolist() * lives)
    assert {*op.WITH_CELL, op.CLOCK, op.SET_STATE, op.CHOICE, op.LET} <= seen.keys()


@pytest.mark.parametrize("name", ["motor", "cartpole"])
def test_a_tape_remembers_as_a_walk_does(name):
    world, taped = world_named(name), 0
    evaluator = open_evaluator(world, Executor(1), 20_000)
    for seed, controller, genome in accepted(world, learns=False):
        taped += taped_policy(machine_of(world.model, False), genome) is not None
        constants = np.tile(genome["value"][genome["op"] == op.CONSTANT], (140, 1))
        outcomes = evaluator.score_copies(
            genome, constants, np.arange(140), Round(seed, fresh=True)
        )
        for lifetime in (0, 139):  # the second takes over a lane
            expected = interpreted(controller, world, derive(seed, lifetime))
            assert outcomes[lifetime]["fitness"] == expected, controller.text()
    assert taped > CASES / 2


@pytest.mark.parametrize("name", ["maze", "motor"])
def test_a_back_coded_starter_is_written_as_lisp_that_means_the_same(name):
    world = world_named(name)
    evaluator = open_evaluator(world, Executor(1), 20_000)
    for seed, _, tree in accepted(world, translate=seed_tree):
        runs_alike(saved(tree, world), [to_genome(tree)], world, seed, 100)
        [genome] = evaluator.back_coded([to_genome(tree)], seed)
        runs_alike(saved(from_genome(genome), world), [genome], world, seed, 100)


def test_a_choice_among_gains_is_back_coded_alike():
    world = open_world("motor", {"episodes": 6, "max_steps": 40})
    text = "(let ((k (choice -0.5 0.5)) (e (delta tacho))) (act (* k (- setpoint tacho e))))"
    evaluator = open_evaluator(world, Executor(1), 100)
    [genome] = evaluator.back_coded([engine_genome(program(text), world)], 0)
    learned = back_code(live(program(text), world, derive(0, 0)).phenotype)
    assert (
        genome[["op", "value"]].tolist() == engine_genome(learned, world)[["op", "value"]].tolist()
    )
    assert learned.text().count("0.5") == 1


def test_terms_bound_at_the_root_are_tuned_in_order_and_written_as_a_let():
    world, total, mean = open_world("motor"), Binding("total"), Binding("mean")
    setpoint, tacho = Node(op.OBSERVATION, 0), Node(op.OBSERVATION, 1)
    error = operation(op.ADD, setpoint, operation(op.MULTIPLY, constant(-0.9), tacho))
    body = operation(
        op.CONTROL, operation(op.ADD, Node(op.VARIABLE, total), Node(op.VARIABLE, mean))
    )
    tree = Node(op.LET, mean, (operation(op.SMOOTH, constant(0.2), tacho), body))
    tree = Node(op.LET, total, (operation(op.INTEGRAL, error, constant(5.5)), tree))
    genome = to_genome(validated(tree, world))
    assert genome["value"][genome["op"] == op.CONSTANT].tolist() == [-0.9, 5.5, 0.2]
    assert write(written(from_genome(genome), world)) == (
        "(let ((total (integral (+ setpoint (* -0.9 tacho)) 5.5)) (mean (smooth 0.2 tacho)))"
        " (act (+ total mean)))"
    )


def test_a_starter_keeps_the_name_of_its_global():
    world = open_world("motor")
    assert saved(seed_tree(program(PI), world), world).text().startswith("(defvar *sum* 0.0)")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(defstate s 1) (act (setf s (/ s 3)))", "`s` may hold an exact ratio"),
        ("(act (+ (/ (clock) 3) (/ (previous 1) 7)))", "computes with an exact ratio"),
        ("(defstate s 0) (progn (setf s tacho) (case s (0 (act 1)) (t (act 2))))", "whole numbers"),
        ("(act (let ((a 0)) (+ (incf a) a)))", "assignment to `a`"),
        ("(defvar *a*) (act (setf *a* 1))", "give it a first value"),
        ("(defstate s '(1)) (act (car s))", "not all constants"),
    ],
)
def test_what_the_engine_cannot_match_is_refused(text, cause):
    with pytest.raises(RgpError, match=cause):
        engine_genome(program(text), open_world("motor"))


@pytest.mark.parametrize("search", ["routes", "paper"])
def test_only_the_lineage_search_takes_a_starter_with_memory(search):
    starter = program("(if (< (clock) 3) (mve) (mvn))")
    with pytest.raises(RgpError, match=f"has memory, which the search `{search}`"):
        new_job(world_named("maze"), 0, search, (starter,)).seed_trees(100)


def test_a_function_with_a_choice_learns_once_for_all_its_calls():
    world = world_named("maze")
    text = """(defun f (&optional (n 0)) (if (< n 1) (pickmove) (mvn)))
    (defmacro either (a) `(if (< y 1) ,a ,a))
    (if (< x 1) (f) (if (< x 2) (f 0) (either (choice (mve) (f 1)))))"""
    genome = engine_genome(program(text), world)
    assert all(runs_alike(program(text), [genome], world, seed, 100) for seed in range(5))
