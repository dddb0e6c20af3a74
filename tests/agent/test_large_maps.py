"""The short cuts that are taken on a large map change no result."""

from functools import partial

import pytest
from support import maze, program

from sexp_rgp.agent import alike, lifetime
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.engine.replay import score_of
from sexp_rgp.trees.diff import sides
from sexp_rgp.trees.diff.difference import diff, with_behaviour
from sexp_rgp.views.rollouts import probe

ROOM = " ".join(["........G", *["....*...."] * 6, "S........"])
RING = "(if (and (< x 4) (= y 0)) (mve) (if (and (= x 4) (< y 3)) (mvn) (if (> x 0) (mvw) (mvs))))"


@pytest.mark.parametrize(
    ("test", "most_runs"),
    [
        ("(or (in-region 1 3 2 4) (not (between 1 y 6.5)))", 2),
        ("(< 1 (abs (- x y)) (min 4 (* 0.5 x)))", 2),
        ("(evenp (floor (+ x y -5) 2))", 2),
        ("(= (rem (- x 4) 3) (mod (- y 4) -3))", 2),
        ("(> (sin x) 0)", 9),
        ("(< x 7/2)", 9),
        ("(< x (picknum2 2 5))", 9),
        ("(and (> x 2) (> (/ 1 (- y 3)) 0))", 16),
        ("(zerop (mod x y))", 72),
        ("(= (+ (* x 9007199254740992) y) (* x 9007199254740992))", 72),
        ("(let ((unused (/ 1 (- x 2)))) (< y 3))", 18),
    ],
)
def test_cells_that_share_an_answer_have_the_same_options(monkeypatch, test, most_runs):
    monkeypatch.setattr(alike, "FEW_CELLS", 0)
    world, runs = maze(ROOM), []
    phenotype = Phenotype(program(f"(if {test} (mve) (pickmove))"), world)
    options_at = partial(probe, phenotype.options_at)
    shared = alike.once_where_alike(lambda cell: runs.append(cell) or options_at(cell), phenotype)
    assert list(map(shared, world.states())) == list(map(options_at, world.states()))
    assert len(runs) <= most_runs


@pytest.mark.parametrize("min_loop", [5, 21])
@pytest.mark.parametrize(
    "text",
    ["(mvn)", RING, RING.replace("(mvs)", "(randmove)"), f"(if (= (clock) 200) (mvs) {RING})"],
)
def test_laps_that_are_skipped_earn_what_they_would_have(monkeypatch, text, min_loop):
    world = maze(ROOM, max_steps=250, min_loop=min_loop, episodes=2)
    played = lifetime.live(program(text), world, 1).episodes
    monkeypatch.setattr(lifetime, "LONG_EPISODE", 3)
    assert lifetime.live(program(text), world, 1).episodes == played


def test_an_endless_loop_is_counted_and_not_played():
    lived = lifetime.live(program("(mvn)"), maze(ROOM, max_steps=10**7), 1)
    assert lived.returns == [7 - 10**7] * 3


def test_the_engine_gives_a_diff_the_interpreters_scores(monkeypatch):
    monkeypatch.setattr(sides, "LONG_LIFETIME", 0)
    world, given = maze(ROOM), []
    pair = program("(if (< x y) (mve) (pickmove))"), program("(randmove)")

    def engine(*job):
        given.append(score_of(*job))
        return given[-1]

    found = with_behaviour(diff(*pair), pair, world, 5, engine=engine).behaviour
    assert found.scores == diff(*pair, world, 5).behaviour.scores
    assert given == [score[:2] for score in found.scores]
