"""The language of worlds: plants as people write them, their mistakes, failures and limits."""

import math
from pathlib import Path

import numpy as np
import pytest
from support import program, rgp

from sexp_rgp.agent.lifetime import live
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.translation import engine_genome
from sexp_rgp.randomness import derive
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world

PLANTS = {path.stem: path for path in Path(__file__).with_name("plants").glob("*.world")}


def world_of(text="", before="", **clauses):
    """The text, or else a small world with these clauses in place of its own."""
    clauses = {"state": "(x 0.0)", "actions": "left right", "reward": "x"} | clauses
    body = "\n".join(f"  (:{name} {forms})" for name, forms in clauses.items() if forms)
    text = text or f"{before}\n(defworld w\n{body})"
    return open_world("w.world", {"episodes": 1, "max_steps": 20}, map=Source("w.world", text))


def played(world, actions, seed=1, episode=0):
    """Each step's observations and then its reward."""
    simulator, observation, rows = world.simulator(), np.zeros(len(world.observations)), []
    simulator.reset(seed, episode)
    for action in actions:
        reward, _ = simulator.step(action)
        simulator.observe(observation)
        rows.append([*observation.tolist(), reward])
    return rows


def plant(name):
    return open_world(str(PLANTS[name]), {"episodes": 2, "max_steps": 30})


def scored(controller, world, lifetimes, fresh):
    evaluator = open_evaluator(world, Executor(1), 100)
    return evaluator.compare([engine_genome(controller, world)], [lifetimes], 1, fresh)[0]


@pytest.mark.parametrize("name", sorted(PLANTS))
def test_a_plant_lives_the_same_life_in_the_engine(name):
    world = plant(name)
    controller = program("(act (- 0.5 (* 0.1 obs-0)))" if world.controls else "(pickmove)")
    fitnesses = [live(controller, world, derive(1, life)).fitness for life in range(3)]
    assert scored(controller, world, 3, fresh=True)["fitness"].tolist() == fitnesses
    assert scored(controller, world, 3, fresh=False)["fitness"] == pytest.approx(fitnesses)


def test_plants_follow_their_physics():
    drained = played(plant("tank"), [[0.0]] * 4)[-1][0]  # Torricelli's law, after two seconds
    assert drained == pytest.approx((1 - 0.1 * math.sqrt(2 * 9.81) / 2) ** 2)
    assert [row[0] for row in played(plant("shower"), [[1.0]] + [[0.0]] * 7)] == [0] * 6 + [1, 0]
    assert [row[-1] for row in played(plant("rod"), [[0.5]] * 3)] == pytest.approx([0.5, 1, 1.5])
    cold, warm = (played(plant("thermostat"), [first, 0, 0, 0, 0]) for first in (0, 1))
    assert [b[0] - a[0] for a, b in zip(cold, warm, strict=True)] == pytest.approx([0] * 4 + [1.5])
    assert [row[1] for row in warm[:2]] == [1, 0]
    assert played(plant("grid"), [3, 1, 0, 2, 0, 2, 2])[3:] == [
        [1, 0, -1],
        [2, 0, -1],
        [2, 1, -1],
        [2, 2, 10],
    ]
    assert plant("grid").is_whole
    assert not plant("shower").is_whole


def test_a_lifetimes_values_last_for_its_episodes_and_no_longer():
    world = plant("crossed")
    ways = [{played(world, [0], seed, episode)[0][0] for episode in range(4)} for seed in range(12)]
    assert {frozenset(way) for way in ways} == {frozenset([1]), frozenset([-1])}


def test_simulators_of_one_world_share_nothing():
    world = plant("thermostat")
    one, other = world.simulator(), world.simulator()
    one.reset(1, 0)
    other.reset(2, 0)
    rewards = [(one.step(1)[0], other.step(0)[0])[0] for _ in range(8)]
    assert rewards == [row[-1] for row in played(world, [1] * 8)]


@pytest.mark.parametrize(
    ("parts", "place", "cause"),
    [
        ({"text": "(defun f ())"}, "", "has one `defworld`"),
        ({"text": "(defworld (:state (x 0)))"}, "(defworld", "takes a name first"),
        ({"text": "(defworld w (:state (x 0))) (:reward x)"}, "(:reward", "a `)` too many"),
        ({"text": "(defworld w (:state (x 0) (:reward x)))"}, "(:reward", "is a `)` missing"),
        ({"reward": ""}, "(defworld", "has no `:reward`"),
        ({"actions": ""}, "(defworld", "has no `:controls` or `:actions`"),
        ({"rate": "0.1 (x 1)"}, "(:rate ", "did you mean `:rates`"),
        ({"rates": "(x 1) (x 2)"}, "(x 1)", "a duration"),
        ({"rates": "0.1 (y 1)"}, "(y 1)", "not a variable of this world's `:state`"),
        ({"state": "(x 0 . 5)"}, "(x 0", "has a dot"),
        ({"state": "(x 0) (t 0)"}, "(t 0)", "already has a meaning"),
        ({"state": "(x y) (y 0)"}, "(x y)", "`y` has no value yet"),
        ({"before": "(defvar x 1)"}, "(defvar x", "both a global and a variable"),
        ({"actions": "push pull"}, "push", "which Lisp has"),
        ({"actions": "left pickmove"}, "pickmove", "already has a meaning"),
        ({"observations": "(obs-3 x)"}, "(obs-3", "already has a meaning"),
        ({"observations": "(x x 1 0)"}, "(x x", "constant bounds"),
        ({"observations": "(y x 0 x)"}, "(y x", "constant bounds"),
        ({"observations": "(gap (- x))", "reward": "gap"}, "gap", "only the controller sees"),
        ({"state": "(x (list 1 2))", "reward": "0"}, "(x (list", "cannot be observed"),
        ({"step": "(incf x (sine x))"}, "(sine", "did you mean `sin`"),
        ({"step": "(incf x stpes)"}, "stpes", "did you mean `steps`"),
        ({"step": "(when (= action left) (incf x))"}, "left", "(= action 0)"),
        ({"step": "(case action (right (incf x)))"}, "(case", "(= action 1)"),
        ({"step": "(incf x (sin x 2))"}, "(sin", "takes 1 argument"),
        ({"step": "(print x)"}, "(print", "`print` cannot be used in a world"),
        ({"step": "(setf x (> x 1))", "reward": "0"}, "(x 0.0)", "always a number"),
        ({"step": "(setf action 1)"}, "(setf", "the controller sets it"),
        ({"lifetime": "(k 1)", "step": "(incf k)"}, "(incf", "once a lifetime"),
        ({"before": "(defvar *a* 1)", "step": "(incf *a*)"}, "(incf", "belongs in `:state`"),
        ({"before": "(defvar *a* (uniform 0 1))"}, "(uniform", "as it loads"),
        ({"before": "(defun f () (f))", "reward": "(f)"}, "(f)", "it is recursive"),
        ({"before": '(load "other.lisp")'}, "(load", "cannot load another file"),
        ({"step": "(dotimes (i steps) (incf x))"}, "(dotimes", "constant count"),
        ({"step": "(dotimes (i 3) (when (> x 1) (return)))"}, "(return", "an early return"),
        ({"step": "(setf (aref #(1 2) 0) x)"}, "(setf", "`make-array`"),
        ({"reward": "(> x 1)"}, "(:reward", "must be a number"),
        ({"reward": "(+ x (> x 1))"}, "(> x", "a number is wanted"),
        ({"reward": "(nth x '(1 2))"}, "x", "use `floor`"),
        ({"reward": "(nth 0 #(1 2))"}, "#(1", "a list is wanted"),
        ({"reward": "1" + "0" * 400}, "10", "write it as a float"),
        ({"reward": "'(1 . 2)"}, "'(1", "a proper list"),
        (
            {"step": f"(dotimes (i 999) (setf x (+ {'x ' * 99})))"},
            "(",
            "limit of 50,000 operations",
        ),
        ({"state": "(x 0) (v (make-array 6000))"}, "(v", "limit of 5,000 numbers"),
        ({"step": "(make-list 1000000000 :initial-element 0)"}, "(make", "limit of 500,000 forms"),
    ],
)
def test_a_mistake_gets_its_place_and_its_cause(parts, place, cause):
    with pytest.raises(RgpError) as caught:
        world_of(**parts)
    assert cause in caught.value.message
    assert caught.value.span.source.name == "w.world"
    assert caught.value.span.text.startswith(place)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"step": "(setf x (* 1e40 (+ x 1)))"}, "at step 8, in working out `x`"),
        ({"step": "(let ((y (* 1e40 (+ x 1)))) (setf x y))"}, "`x` had reached 1e+280"),
        ({"rates": "1 (x (sqrt (- 2 steps)))"}, "at step 4, in working out the rate of `x`"),
        ({"step": "(setf x (when (< steps 2) 1))"}, "at step 3: `x` is nil"),
        ({"step": "(setf x (aref #(1 2) steps))"}, "at step 3, in working out `x`"),
        ({"observations": "(y (/ x))"}, "an episode begins, in working out the observation `y`"),
        ({"done": "(> (log (- 3 steps)) 9)"}, "at step 4, in working out `:done`"),
    ],
)
def test_a_failure_names_its_variable_and_step_and_fails_the_candidate(parts, cause):
    world = world_of(**{"observations": "(y 0)", "reward": "0"} | parts)
    controller = program("(left)")
    with pytest.raises(RgpError) as caught:
        live(controller, world, 1)
    assert cause in caught.value.message
    for lifetimes, fresh in (1, True), (1, False), (64, False):
        assert scored(controller, world, lifetimes, fresh)["failed"].all()


def test_a_long_chain_of_variables_is_real_if_its_first_is():
    names = [f"d{index}" for index in range(400)]
    state = " ".join(f"({name} 0)" for name in names)
    world = world_of(state=f"{state} (n 0)", step=f"(shiftf {' '.join(names)} 0.5)", reward="d0")
    assert [each.integer for each in world.observations] == [False] * 400 + [True]


def test_run_shows_a_failure_and_writes_nothing():
    Path("w.world").write_text(PLANTS["tank"].read_text().replace("(* 2 g h)", "(- 2 steps)"))
    Path("shut.sexp").write_text("(act 0)")
    done = rgp("run", "shut.sexp", "--world", "w.world")
    assert done.returncode == 2
    assert "w.world:3:42: error: the world fails at step 4, in working out the rate" in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["shut.sexp", "w.world"]
