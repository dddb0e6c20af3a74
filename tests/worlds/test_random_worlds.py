"""The engine against the interpreter, in random worlds. RGP_WORLDS sets how many."""

import math
import os
import random
from collections import Counter

import pytest
from random_worlds import WorldWriter
from support import program

from sexp_rgp.agent.lifetime import live
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.translation import engine_genome
from sexp_rgp.randomness import derive
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world

WORLDS = int(os.environ.get("RGP_WORLDS", 60))
LIFETIMES, TAPED_LIFETIMES = 3, 150
DISCRETE = [
    "(if (< (+ a (* 0.5 seen)) 0.3) (right) (if (> n flag) (left) (stay)))",
    "(if (> seen 0.1) (pickmove) (choice (left) (right)))",
]
CONTINUOUS = [
    "(act (- (* 0.7 seen) a) (if (> flag 0.5) 3.0 (* 0.1 n)))",
    "(if (> seen 0.1) (choice (act 1.0 0.0) (act a 2.0)) (act -0.5 seen))",
]


def unless_huge(fitness):
    """A sum of rewards that overflows fails in the engine, and is held finite outside it."""
    return float(fitness) if abs(fitness) < 1e300 else None


def interpreted(controller, world, seed):
    try:
        return unless_huge(live(controller, world, seed).fitness)
    except RgpError:
        return None


def fitnesses(outcomes):
    return [
        None if each["failed"] else unless_huge(each["fitness"]) for each in outcomes[:LIFETIMES]
    ]


def compare(seed):
    """Asserts what must always hold, and counts what must nearly always."""
    text = WorldWriter(seed).world_text()
    try:
        world = open_world("w.world", {"episodes": 2, "max_steps": 5}, map=Source("w.world", text))
    except RgpError as error:
        assert error.span.source.text == text
        return Counter(refused=LIFETIMES)
    controller = program(random.Random(seed).choice(CONTINUOUS if world.controls else DISCRETE))
    trees, evaluator = [engine_genome(controller, world)], open_evaluator(world, Executor(1), 100)
    lisps = [interpreted(controller, world, derive(seed, life)) for life in range(LIFETIMES)]
    fresh = fitnesses(*evaluator.compare(trees, [LIFETIMES], seed, fresh=True))
    walked = fitnesses(*evaluator.compare(trees, [LIFETIMES], seed))
    taped = fitnesses(*evaluator.compare(trees, [TAPED_LIFETIMES], seed))
    assert fresh == lisps, text
    assert taped == walked, text
    seen = Counter()
    for ours, theirs in zip(walked, lisps, strict=True):
        is_close = ours == theirs or ours == pytest.approx(theirs or math.inf, rel=1e-5, abs=1e-5)
        seen["fails" if theirs is None else "lives"] += 1
        seen["differs"] += not is_close
    return seen


def test_fresh_rounds_equal_the_interpreter_and_quick_ones_come_close():
    seen = sum(map(compare, range(WORLDS)), Counter())
    assert seen["lives"] > seen["fails"] > WORLDS / 4 > seen["refused"] / 2
    # Rounding may tip a comparison or a `floor`, and that changes all that follows.
    assert seen["differs"] < seen["lives"] / 15
