"""The engine against the interpreter: all arithmetic, starters, vocabularies and controls."""

import math
import os
import subprocess
import sys
from collections import Counter
from functools import partial

import pytest
from random_programs import Writer
from support import ROOT, maze, program

from sexp_rgp import operators as op
from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import join_trees
from sexp_rgp.engine.gym_rollouts import responder
from sexp_rgp.engine.population import genomes
from sexp_rgp.engine.stepping import STARTING
from sexp_rgp.engine.translation import engine_genome, from_genome, to_genome, written
from sexp_rgp.engine.walking import new_agent
from sexp_rgp.ir.inlining import inline
from sexp_rgp.ir.interface import Variable
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.validation import validated
from sexp_rgp.randomness import derive
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.search.snapshots import trees_in
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.catalog import open_world

CASES = int(os.environ.get("RGP_CASES", 240))
ROOMS = "....G ..#.. .*... S...."


def mixed_plant():
    """Whole and real observations, and two controls that show every bit of a number."""
    world = open_world("cartpole")
    world.observations = (
        Variable("n", -4, 10, True),
        Variable("m", 0, 3, True),
        *world.observations[:2],
    )
    world.actions, world.controls = (), (Variable("u", -math.inf, math.inf), Variable("v", -1, 2))
    return world


WORLDS = {
    "maze": partial(maze, ROOMS),
    "cartpole": partial(open_world, "cartpole"),
    "plant": mixed_plant,
}


def interpreted(phenotype, state):
    try:
        return phenotype.act(state)
    except RgpError:
        return None


def compiled(genome, world, state):
    agent = new_agent(world, len(genome))
    agent.observation[:] = state
    index = responder(world)(genome, agent, 0.0, STARTING)
    return None if agent.failed[0] else tuple(agent.controls.tolist()) if world.controls else index


def tally(controller, genome, world, writer):
    """The engine may give up on a number that is too large for it, but never get one wrong."""
    phenotype, seen = Phenotype(controller, world), Counter()
    for state in (writer.state() for _ in range(8)):
        ours, lisps = compiled(genome, world, state), interpreted(phenotype, state)
        assert ours in (lisps, None), (controller.text(), state)
        seen["acts" if ours is not None else "fails" if lisps is None else "gives up"] += 1
    return seen


@pytest.mark.parametrize("name", WORLDS)
def test_the_engine_does_what_the_interpreter_does_or_refuses(name):
    world, seen = WORLDS[name](), Counter()
    for seed in range(CASES):
        writer = Writer(world, seed, learns=False)
        controller = program(writer.program())
        try:
            genome = engine_genome(controller, world)
        except RgpError as error:
            assert error.span.source.text == controller.source.text
            seen["refused"] += 8
        else:
            seen += tally(controller, genome, world, writer)
    assert seen["acts"] > 1.5 * seen["refused"]
    assert seen["fails"] > 20 * seen["gives up"]
    assert seen["fails"] > CASES / 4


@pytest.mark.parametrize("name", WORLDS)
def test_any_tree_of_doubles_is_written_as_lisp_that_means_the_same(name):
    world, seen = WORLDS[name](), Counter()
    for seed in range(CASES):
        writer = Writer(world, seed, learns=False)
        try:
            genome = to_genome(
                validated(inline(lower(program(writer.program()), world), world), world)
            )
        except RgpError:
            continue
        saved = program(write(written(from_genome(genome), world)))
        seen += tally(saved, genome, world, writer)
        seen += tally(saved, engine_genome(saved, world), world, writer)
    assert seen["acts"] > 8 * CASES


def test_whole_lifetimes_agree_with_learning_and_failures():
    world, seen = maze(ROOMS, episodes=3, max_steps=12, free_trials=3), Counter()
    evaluator = open_evaluator(world, Executor(1), 20_000)
    for seed in range(CASES):
        controller = program(Writer(world, seed).program())
        try:
            [[outcome]] = evaluator.compare([engine_genome(controller, world)], [1], seed)
        except RgpError:
            continue
        try:
            fitness = live(controller, world, derive(seed, 0)).fitness
        except RgpError:
            fitness = -math.inf
        assert outcome["failed"] or outcome["fitness"] == fitness, controller.text()
        seen[bool(outcome["failed"]), fitness == -math.inf] += 1
    assert min(seen[False, False], seen[True, True]) > max(CASES / 20, 20 * seen[True, False])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(if (<= (/ y 10) 0.3) (mvn) (mve))", "compares an exact ratio with a float"),
        ("(if (= (+ (/ x 10) (/ y 10)) 1) (mvn) (mve))", "computes with an exact ratio"),
        ("(if (< (expt 3 (- x)) 1) (mvn) (mve))", "may give an exact ratio"),
        ("(if (< (atan (- y) -1) 0) (mvn) (mve))", "-0.0"),
        ("(if x (mvn) (mve))", "x as a test"),
    ],
)
def test_what_the_engine_cannot_match_is_refused_by_name_and_place(text, cause):
    with pytest.raises(RgpError, match=cause) as caught:
        engine_genome(program(text), maze(ROOMS))
    assert caught.value.span.source.name == "test.sexp"


@pytest.mark.parametrize(
    "test",
    ["(<= (/ y 10.0) 0.3)", "(< (+ (* 3 x) y) 7)", "(= (mod x 2) 0)", "(< (/ (float y) x) 0.3)"],
)
def test_a_tree_is_written_as_it_was_read(test):
    world, text = maze(ROOMS), f"(if {test} (mvn) (mve))"
    assert write(written(from_genome(engine_genome(program(text), world)), world)) == text


def starters_for(world, seed, count):
    writer, found = Writer(world, seed), []
    while len(found) < count:
        starter = program(writer.program())
        writer.functions = []
        try:
            found += [starter] * (len(engine_genome(starter, world)) < 100)
        except RgpError:
            continue
    return tuple(found)


@pytest.mark.parametrize("algorithm", ["gp", "rgp", "lamarck"])
@pytest.mark.parametrize("functions", [[], ["picknum2", "choice-2"]])
def test_variation_keeps_any_starter_well_typed_and_true_to_its_text(algorithm, functions):
    changes = {"algorithm": algorithm, "functions": functions, "population": 40, "max_steps": 12}
    world = maze(ROOMS, **changes)
    for seed in range(CASES // 100):
        search = open_search(
            new_job(world, seed, "paper", starters_for(world, seed, 40)), Executor(1)
        )
        for _ in range(4):
            search.advance()
            trees = genomes(search.parents)
            trees_in({"trees": join_trees(trees)}, "trees", world, 2000, 40)
        evaluator = open_evaluator(world, Executor(1), 2000)
        for tree in trees[:10]:
            [[outcome]] = evaluator.compare([tree], [1], seed)
            saved = Program.of(written(from_genome(tree), world))
            assert (
                outcome["failed"]
                or live(saved, world, derive(seed, 0)).fitness == outcome["fitness"]
            )


@pytest.mark.parametrize("seed", range(CASES // 100))
@pytest.mark.parametrize("with_words", [False, True])
def test_the_default_searches_save_what_they_scored_from_any_start(seed, with_words):
    world, words = maze(ROOMS, population=12, max_steps=12), None
    attempts = (program(Writer(world, 100 * seed + n).definitions(3)) for n in range(100))
    while True:
        words = next(attempts) if with_words else None
        try:
            search = open_search(
                new_job(world, seed, None, starters_for(world, seed, 3), words), Executor(1)
            )
            break
        except RgpError as error:
            assert "cannot join the search" in error.message or "over 200 nodes" in error.message
    for _ in range(4):
        search.advance()
    search.restore(search.snapshot())
    for finalist in search.result().front:
        if finalist.standard_error == 0:
            assert live(program(finalist.program.text()), world, 5).fitness == finalist.fitness


def test_every_operator_in_the_table_is_tried():
    text = " ".join(Writer(maze(ROOMS), seed).program() for seed in range(CASES))
    assert all(f"({name} " in text for name in op.names_in(op.Family.ARITHMETIC))


def test_the_same_holds_with_bounds_checks_on(tmp_path):
    """Kernels check no bounds, so a stray index shows only when numba is told to look."""
    checked = {"NUMBA_BOUNDSCHECK": "1", "RGP_CASES": "200"}
    files = [__file__, ROOT / "tests/evolution/test_engine.py"]
    chosen = "(maze or plant or any_start or lifetime or well_typed) and not bounds and not paper"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", chosen, *files]
    done = subprocess.run(command, env=os.environ | checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]
