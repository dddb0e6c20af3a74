"""The route search and the lineage search, on worlds that they have not been shaped by."""

import gc
import math
import random
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from support import count_tests, maze, maze_rows, program, rgp, rgp_json

import sexp_rgp
from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.program import load_program
from sexp_rgp.engine.executor import Executor
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.search.lineages.probing import Probe
from sexp_rgp.search.snapshots import BadSnapshot
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.worlds.catalog import open_world


def finish(world, seed=0, workers=1, seed_programs=(), vocabulary=None):
    with Executor(workers) as executor:
        search = open_search(new_job(world, seed, None, seed_programs, vocabulary), executor)
        rows = []
        while not search.finished:
            rows.append(search.advance())
        return rows, search.result()


def shortest_route(world):
    states, moves = set(world.starts()), 1
    while all(world.successors(state, action) for state in states for action in range(4)):
        states = {s for state in states for a in range(4) for s in world.successors(state, a)}
        moves += 1
    return moves


@settings(max_examples=25)
@given(maze_rows("..#"))
def test_the_route_search_finds_the_shortest_route(rows):
    world = maze(rows)
    champion = finish(world)[1].champion
    assert champion.fitness == pytest.approx(math.exp(10 / shortest_route(world)))
    assert live(champion.program, champion.program.open_world(), 0).fitness == champion.fitness


@pytest.mark.parametrize("algorithm", ["gp", "gp-random", "rgp", "lamarck"])
def test_the_route_search_takes_in_the_subgoals(algorithm):
    champion = finish(open_world("large-maze", {"algorithm": algorithm}), seed=7)[1].champion
    assert round(champion.fitness, 4) == 2.4596
    assert champion.nodes <= 42


def test_a_winding_route_deeper_than_the_papers_limit():
    bend = ["." * 15, "#" * 14 + ".", "." * 15, "." + "#" * 14]
    rows = " ".join(["S" + "." * 14, *(bend * 3)[1:], "." * 14 + "G"])
    assert finish(maze(rows))[1].champion.fitness == pytest.approx(math.exp(10 / 110))


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("large-maze", {"algorithm": "lamarck"}),
        ("mountain-car", {"algorithm": "lamarck"}),
        ("door-maze", {}),
        ("gym:CartPole-v1", {"population": 12, "max_steps": 40}),
    ],
)
def test_workers_and_snapshots_change_nothing(name, changes):
    world = open_world(name, {"generations": 8, **changes})
    rows, search_result = finish(world, seed=3, workers=2)
    with Executor(1) as executor:
        job = new_job(world, 3)
        first, second = open_search(job, executor), open_search(job, executor)
        again = [first.advance() for _ in range(3)]
        second.restore(first.snapshot())
        again += [second.advance() for _ in range(5)]
        assert again == rows
        assert second.result().champion.program.text() == search_result.champion.program.text()


def test_a_cartpole_champion_balances_in_gymnasium_itself():
    result = rgp_json("evolve", "cartpole", "--seed", 11)
    assert result["best_fitness"] == 500
    champion = load_program(result["best_program"])
    assert count_tests(champion, champion.open_world()) <= 2
    policy, environment = sexp_rgp.load(result["best_program"]), gymnasium.make("CartPole-v1")
    for seed in range(3):
        (observation, _), truncated = environment.reset(seed=seed), False
        while not truncated:
            observation, _, terminated, truncated, _ = environment.step(policy(observation))
            assert not terminated


def test_the_front_grows_in_size_and_the_score_is_honest():
    world = open_world("mountain-car", {"generations": 30, "max_tests": 2})
    search_result = finish(world, seed=2)[1]
    sizes = [finalist.nodes for finalist in search_result.front]
    assert sizes == sorted(set(sizes))
    assert all(count_tests(finalist.program, world) <= 2 for finalist in search_result.front)
    assert search_result.champion.fitness > -112
    fresh = live(search_result.champion.program, open_world("mountain-car", {"episodes": 200}), 99)
    assert fresh.mean_return == pytest.approx(search_result.champion.fitness, abs=4)


def test_rare_rewards_are_found_in_the_first_generation():
    world = open_world("gym:CliffWalking-v1", {"generations": 1, "population": 8, "max_steps": 60})
    assert finish(world)[1].champion.fitness == -13


def test_continuous_actions_improve():
    rows, search_result = finish(
        open_world("pendulum", {"generations": 6, "population": 12, "max_steps": 30})
    )
    assert rows[-1].best_fitness >= rows[0].best_fitness
    lifetime = live(search_result.champion.program, search_result.world, 0)
    assert "(act " in write(search_result.champion.program.controller)
    assert lifetime.steps == 90


@pytest.mark.parametrize("world", ["small-maze", "door-maze", "racetrack", "pursuit"])
@pytest.mark.parametrize("paper", [[], ["--paper"]])
def test_every_kind_of_world_evolves_a_program_that_runs(world, paper):
    result = rgp_json("evolve", world, *paper, "--generations", 2, "--population", 30, "--seed", 1)
    assert result["generations"] == 2
    assert rgp_json("run", result["best_program"])["nodes"] == result["nodes"]


def test_a_seed_program_is_never_lost():
    text = """(defun lean () (+ spin (* 3 angle) (* 0.2 vel) (* 0.1 pos)))
              (cond ((< (lean) 0) (push-left)) (t (push-right)))"""
    world = open_world("cartpole", {"generations": 1, "population": 4})
    assert finish(world, seed_programs=(program(text),))[1].champion.fitness == 500
    world = open_world("large-maze", {"generations": 1})
    champion = finish(world, seed_programs=(load_program("figure-10-evolved"),))[1].champion
    assert round(champion.fitness, 4) == 2.4596


VOCABULARY = """
(defparameter *gain* 3)
(defun lean () (+ spin (* *gain* angle) (* 0.2 vel) (* 0.1 pos)))
(defun near (a b) (< (abs (- a b)) 0.1))
(defun xor (a b) (if a (not b) b))
(defun sign-of (v) (if (< v 0) -1 1))
"""


def test_a_users_feature_joins_the_search_and_travels_with_the_champion():
    Path("words.sexp").write_text(VOCABULARY)
    options = ("--vocabulary", "words.sexp", "--generations", 12, "--seed", 1)
    result = rgp_json("evolve", "cartpole", *options)
    text = Path(result["best_program"]).read_text()
    assert "(defun lean" in text
    assert "*gain* 3" in text
    assert "xor" not in text
    Path("words.sexp").unlink()
    assert rgp_json("run", result["best_program"], "--seed", 1)["mean_return"] == 500


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(defun f (n) (if (< n 1) 0 (f (- n 1))))", "recurs"),
        ("(defun f () (print pos))", "print"),
        ("(defun f () poss)", "poss"),
        ("(defun f (a b c d e) a)", "at most 4"),
        ("(defvar *a* 1)", "at least one"),
    ],
)
def test_a_vocabulary_that_is_not_pure_is_refused_by_name(text, cause):
    Path("words.sexp").write_text(text)
    done = rgp("evolve", "cartpole", "--vocabulary", "words.sexp", "--generations", 1)
    assert done.returncode == 2
    assert "words.sexp:1:" in done.stderr
    assert cause in done.stderr


STORED = Path(__file__).with_name("default-runs-format-1")


@pytest.mark.parametrize(
    ("name", "generations"), [("routes", 20), ("lineages", 8), ("polishing", 40)]
)
def test_a_stored_run_of_each_default_search_goes_on(name, generations):
    before = (STORED / name / "history.csv").read_text()
    found = sexp_rgp.resume(shutil.copytree(STORED / name, name), workers=1)
    assert (found.generations, found.ending) == (generations, "finished")
    assert Path(name, "history.csv").read_text().startswith(before)


@pytest.mark.parametrize("name", ["large-maze", "mountain-car"])
def test_a_snapshot_with_any_byte_changed_is_refused_or_safe_to_run(name):
    job, executor = new_job(open_world(name, {"population": 12}), 1), Executor(1)
    search, luck, refused = open_search(job, executor), random.Random(1), 0
    for _ in range(4):
        search.advance()
    snapshot = search.snapshot()
    for _ in range(150):
        key = luck.choice([key for key, array in snapshot.items() if array.size])
        data = bytearray(snapshot[key].tobytes())
        # A lineage's trees come first, before a long run of plain numbers.
        data[luck.randrange(min(len(data), 300))] = luck.choice([0, 1, 5, 23, 100, 127, 255])
        damaged = open_search(job, executor)
        try:
            damaged.restore({**snapshot, key: np.frombuffer(data, snapshot[key].dtype)})
        except BadSnapshot:
            refused += 1
        else:
            assert damaged.advance().lifetimes > 0
    assert refused > 10


def test_a_generation_leaves_no_buffers_for_the_collector():
    search = open_search(new_job(open_world("mountain-car"), 1), Executor(1))
    gc.collect()
    with collector_paused():
        before = sum(type(one) is Probe for one in gc.get_objects())
        search.advance()
        assert sum(type(one) is Probe for one in gc.get_objects()) == before
