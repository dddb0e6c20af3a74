"""Exported Python and C, run against the interpreter state by state; and DOT, read by Graphviz."""

import ctypes
import json
import shutil
import subprocess
import sys
from importlib import import_module
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import pytest
from exported import C99, CPP, c_library, python_module
from small_worlds import Drift, Thrust
from support import maze, program, rgp

from sexp_rgp.agent.lifetime import Lifetime, live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import load_program, parse_program
from sexp_rgp.ir.interface import Variable
from sexp_rgp.randomness import LIFETIME, derive
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source
from sexp_rgp.trees.export.exporting import export, to_code
from sexp_rgp.trees.export.freezing import LIFETIMES, FrozenPolicy, MeanScore, freeze
from sexp_rgp.worlds.catalog import open_world

pytestmark = pytest.mark.filterwarnings("error::SyntaxWarning")

MAZE = maze(".....G ...... ...... S.....")


def python_policy(text):
    return python_module(text)["act"]


def c_policy(text, world, flags=()):
    act = c_library(text, [*C99, *flags]).act

    def policy(state):
        action = (ctypes.c_double * len(world.controls))()
        index = act((ctypes.c_double * len(state))(*state), action)
        return list(action) if world.controls and index == 0 else index

    return policy


def drift_states():
    random = Random(0)
    reals = [0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 1.0, -3.0, 0.1, 1 / 3]
    reals += [random.uniform(-4, 4) for _ in range(10)]
    return [(random.choice(reals), random.choice(reals), k % 19 - 9) for k in range(76)]


def check(source, world, flags=()):
    """Both exports give the interpreter's action wherever it has one. Gives how often it had."""
    source = program(source) if isinstance(source, str) else source
    python, c = (to_code(source, world, language) for language in ("python", "c"))
    policies = python_policy(python), c_policy(c, world, flags)
    phenotype, compared = Phenotype(source, world), 0
    for state in drift_states() if isinstance(world, Drift) else world.states():
        try:
            (action,) = phenotype.options_at(state)
        except RgpError:
            continue
        compared += 1
        for policy, text in zip(policies, (python, c), strict=True):
            found = policy(state)
            assert found == (list(action) if world.controls else action), (state, text)
            assert type(found) in (int, list)
    return compared


@pytest.mark.parametrize(
    "text",
    [
        "(mvn)",
        "(if (in-region 3 1 0 3) (mvn) (if (between 1 (+ x y) 4) (mve) (act 3)))",
        "(if (- x x) (mvn) (mve))",
        "(if (and 0 (+ 1 2.5e-9) (< x 2)) (mvn) (mve))",
        "(act (mod (- y x 7) 4))",
        "(if (= (+ (/ x 10) (/ y 10)) 3/10) (mvn) (if (< 0 (/ x 2) 1) (mve) (mvs)))",
        "(act (* 2 (/ y 2)))",
        "(case (floor x 2) (0 (mvn)) ((1 5) (mve)) (otherwise (mvs)))",
        "(defun dodge (k) (when (= x k) (mvn))) (progn (dodge 1) (or (dodge y) (mve)))",
        "(progn (if (< x 3) (when (oddp y) (mvn)) (unless (> y 1) (mvw))) (mvs))",
        "(defun pick (a unused) (cond ((< a 1) 0) ((< a 3) 1))) (act (or (pick x y) (and y 2)))",
        "(defun same (a) a) (if (same (< x 2)) (act (same y)) (mve))",
        "(let ((x y) (y x)) (if (let ((d (- x y))) (in-region d 5 0 (* d d))) (mvn) (mve)))",
        "(defvar *edge* 2) (defmacro past (v) `(> ,v *edge*)) (if (past x) (mvn) (mve))",
        "(let ((a 1)) (flet ((f (b &optional (c 1)) (< a b (+ c y)))) (if (f x) (mvn) (mve))))",
        "(if (/= x y 2) (mvn) (if (< x) (mve) (mvs)))",
    ],
)
def test_maze_programs(text):
    assert check(text, MAZE) == len(MAZE.states())


UNARY = "- abs signum floor ceiling round truncate sqrt exp log sin cos tanh atan float 1+ /"
BINARY = "+ - * / min max mod rem floor ceiling round truncate atan"


def random_number(random, depth, ratios):
    if depth == 0:
        return random.choice(["u", "v", "k", "k", "2", "-3", "0.5", "0.1"] + ["2/3"] * ratios)
    a, b, c = (random_number(random, random.randrange(depth), ratios) for _ in range(3))
    operators = UNARY.split() if (luck := random.random()) < 0.3 else BINARY.split()
    operator = random.choice(operators)
    if not ratios and operator == "/":
        a = f"(float {a})"
    if luck < 0.3:
        return f"({operator} {a})"
    if luck < 0.8:
        return f"({operator} {a} {b})"
    if luck < 0.87:
        return f"(expt {a} {random.choice([2, 3, 0.5] + [-2] * ratios)})"
    return f"(if ({random.choice(['<', '<=', '=', '>'])} {a} {b}) {c} {a})"


@pytest.mark.parametrize("seed", range(6))
def test_random_arithmetic_gives_the_same_bits(seed):
    random, world = Random(seed), Thrust()
    world.controls = tuple(Variable(f"c{n}", -np.inf, np.inf) for n in range(3))
    compared = 0
    for _ in range(5):
        numbers = [random_number(random, 3, ratios=seed % 2) for _ in world.controls]
        compared += check(f"(act {' '.join(numbers)})", world)
    assert compared > 50


def test_the_remainder_of_a_negative_float_rounds_as_in_lisp():
    world = Thrust()
    world.controls = tuple(Variable(f"c{n}", -np.inf, np.inf) for n in range(2))
    assert check("(act (mod (* 7 u) 0.3) (mod (* 7 v) -0.7))", world) == 76
    assert check("(act (mod (* 7 u) 3/10) (rem (* 7 v) 7/10))", world) == 76


@pytest.mark.parametrize(
    ("number", "is_clipped"),
    [
        ("(clip u (- *most*) *most*)", True),
        ("(clamp u -2 1.5)", True),
        ("(if (< v 0) 2 (max -1 (min u 1)))", True),
        ("(clip u -3 2)", False),
        ("(clip u -2 v)", False),
        ("(clamp u 3 2)", False),
        ("(if (< v 0) 3 (clip u -2 2))", False),
    ],
)
def test_an_action_is_clipped_once(number, is_clipped):
    clamp = "(defvar *most* 2.0) (defun clamp (x low high) (max low (min high x)))"
    text = f"{clamp} (let ((push {number})) (act push 1))"
    assert check(text, Thrust()) == 76
    assert ("lisp_clip" not in to_code(program(text), Thrust(), "c")) == is_clipped


def test_named_constants_keep_their_names():
    text = "(defvar *dt* 1/50) (defvar +on+ t) (defvar *kp* 0.5) (act (if +on+ (* *dt* k) 0) *kp*)"
    assert check(text, Thrust()) == 76
    for language in "python", "c":
        code = to_code(program(text), Thrust(), language)
        assert all(f"{name} = " in code for name in ("DT", "ON", "KP"))


def test_an_optimising_compiler_fuses_no_multiply_and_add():
    flags = ["-std=gnu99", "-O2", "-march=native"]
    assert check("(act (+ (* 0.3 u) (* 0.1 v) 0.01) (- (* u v) 0.7))", Thrust(), flags) == 76


def test_box_actions_are_clipped_in_functions_too():
    text = "(defun hard (a) (when (> a 1) (act 9 a))) (progn (hard u) (hard v) (act k (* 2 v)))"
    assert check(text, Thrust()) == 76


def test_python_takes_observations_as_gymnasium_gives_them():
    act = python_policy(export(program("(if (> u 0.1) (left) (right))"), Drift(), "python").text)
    # As a double, the float32 nearest 0.1 is above it. Compared as a float32, it would not be.
    assert act(np.array([0.1, 0, 0], np.float32)) == 0
    assert act((0.1, np.array([0.0]), np.int64(1))) == 2
    with pytest.raises(ValueError, match="expected 3"):
        act([1.0])
    world = Drift()
    world.observations = world.observations[2:]
    act = python_policy(to_code(program("(act (mod obs-0 3))"), world, "python"))
    assert [act(5), act(np.int64(4)), act(np.array(3))] == [2, 1, 0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Pendulum-v1", "(act (+ (* -9 obs-1) (* -1.7 obs-2)))"),
        ("FrozenLake-v1", "(if (< obs-0 4) (pickmove) (act (mod obs-0 3)))"),
        ("Blackjack-v1", "(act (if (< obs-0 (+ 15 obs-2)) 1 0))"),
    ],
)
def test_exported_python_drives_gymnasium_as_the_interpreter_does(name, text):
    gymnasium = pytest.importorskip("gymnasium")
    world = open_world(f"gym:{name}", {"episodes": 1})
    exported = export(program(text), world, "python", force=True)
    act, environment = python_policy(exported.text), gymnasium.make(name)
    (observation, _), total, ended = environment.reset(seed=world.reset_seed(3, 0)), 0.0, []
    while not any(ended):
        observation, reward, *ended, _ = environment.step(act(observation))
        total += reward
    assert total == pytest.approx(live(exported.program, world, 3).total, rel=1e-3)


@pytest.fixture
def echo(monkeypatch):
    """Opens the environment of `export_envs` with the spaces of these names."""
    pytest.importorskip("gymnasium")
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return lambda **kwargs: open_world("gym:export_envs:Echo-v0", {"episodes": 1, "kwargs": kwargs})


@pytest.mark.parametrize(
    ("seen", "done", "text"),
    [
        ("vector", "vector", "(act (- (* 1.3 obs-0) obs-1))"),
        ("vector", "scalar", "(act (* 3 obs-0))"),
        ("vector", "grid", "(act obs-0 1/3 (* 2 obs-1) -7)"),
        ("numbered", "notches", "(act (+ (/ obs-0 2) (* 2 obs-1)))"),
        ("nested", "discrete", "(act (if (< obs-0 (- obs-1 1)) 0 1))"),
    ],
)
def test_python_earns_exactly_what_the_interpreter_does(echo, seen, done, text):
    world = echo(seen=seen, done=done)
    act = python_policy(export(program(text), world, "python").text)
    environment, total = import_module("export_envs").Echo(seen, done), 0.0
    observation, _ = environment.reset()
    for _ in range(world.settings.max_steps):
        observation, reward, *_ = environment.step(act(observation))
        total += reward
    assert total == live(program(text), world, 3).total != 0


def test_python_needs_no_numpy(echo):
    Path("exported.py").write_text(to_code(program("(act obs-1)"), echo(done="vector"), "python"))
    command = [sys.executable, "-S", "-c", "import exported; print(exported.act([0, 0.5]))"]
    assert subprocess.check_output(command, text=True) == "[0.5]\n"


@pytest.mark.parametrize(
    ("seen", "operator", "largest", "too_large"),
    [
        ("bytes", "+", 255, None),
        ("bytes", "*", 255, None),
        ("int32", "+", 2**31 - 1, None),
        ("small-int32", "*", 10**6, 2**31 - 1),
        ("small-int64", "+", 2**48, 2**53),
        ("small-int64", "/", 1000, 2**53),
        ("int64", "+", 2**48, 2**53),
    ],
)
def test_c_is_exact_on_whole_observations_or_takes_no_action(
    echo, seen, operator, largest, too_large
):
    world, source = echo(seen=seen), program(f"(act (mod (floor ({operator} obs-0 obs-1)) 2))")
    act, phenotype = c_policy(to_code(source, world, "c"), world), Phenotype(source, world)
    for state in product([1, 2, largest - 1, largest], repeat=2):
        assert act(state) == phenotype.act(state)
    if too_large:
        assert act((1, too_large)) == -1


def test_c_refuses_a_product_that_the_space_lets_pass_doubles(echo):
    with pytest.raises(RgpError, match="2\\^53"):
        to_code(program("(act (mod (* obs-0 obs-1) 2))"), echo(seen="int32"), "c")


def test_a_table_that_is_changed_as_the_file_loads_is_changed_once():
    source = program("(defvar *k* '(0)) (incf (car *k*)) (act (car *k*))")
    assert [python_policy(export(source, MAZE, "python").text)((0, 0)) for _ in "ab"] == [1, 1]


def test_a_state_with_no_action_is_an_error():
    source = program("(when (< x 1) (mvn))")
    assert c_policy(to_code(source, MAZE, "c"), MAZE)((2, 0)) == -1
    with pytest.raises(ValueError, match="no action"):
        python_policy(to_code(source, MAZE, "python"))((2, 0))


@pytest.mark.parametrize(("first", "none"), [(-1, -2), (5, -1)])
def test_both_exports_count_actions_from_the_spaces_start(first, none):
    world = Drift()
    world.first_action = first
    source = program("(defun f () (when (< k 0) (left))) (progn (f) (when (< k 3) (act k)))")
    python = python_policy(to_code(source, world, "python"))
    c = c_policy(to_code(source, world, "c"), world)
    for k, index in (-1, 0), (0, 0), (2, 2):
        assert python((0, 0, k)) == c((0, 0, k)) == first + index
    assert c((0, 0, 5)) == none


DEEP = {
    "else": "(if (< x -1) (mvn) " * 600 + "(act y)" + ")" * 600,
    "then": "(if (> x -1) " * 600 + "(act y)" + " (mvn))" * 600,
    "when": "(progn " + "(when (> x 0) " * 600 + "(act y)" + ")" * 600 + " (mvs))",
    "test": "(if " + "(not (and (< y 9) " * 400 + "(< x 2)" + "))" * 400 + " (mvn) (mve))",
    "sum": "(act (mod (+ " + "x y " * 2000 + "y) 4))",
}


@pytest.mark.parametrize("shape", DEEP)
def test_deep_trees(shape):
    assert check(DEEP[shape], MAZE) == len(MAZE.states())


ODD = ["a-b", "a_b", "|a b|", "class", "int", "|*/|", '|"""|', "|x\ny|", "\u00e9t\u00e9", "\u03bb"]
ODD += ["y1", "isnan", "math", "observation", "|1st|", "main", "found", "none", "|??/|", "lisp-min"]
ODD += ["self", "state", "cells", "new", "this", "xor", "sinf"]


def odd_program():
    functions = "".join(
        f'(defun {name} ({name} act) "*/ \\"\\"\\" \\\\ ??/\n coding: x \\\\" (min {name} act y))'
        for name in ODD
    )
    constants = "(defvar *nan* 1) (defvar +nan+ 2)"
    calls = " ".join(f"({name} x *nan*)" for name in ODD)
    text = f"{constants} {functions} (act (mod (+ {calls} +nan+) 4))"
    return parse_program(Source('coding=a */ """ \\N{ \n\u00e9 &amp; \\', text))


def test_odd_names_break_no_code():
    assert check(odd_program(), MAZE) == len(MAZE.states())
    c_library(to_code(odd_program(), MAZE, "c"), CPP)


def drawn(text):
    """The lines of text that Graphviz draws in the graph's boxes, and the count of its edges."""
    done = subprocess.run(["dot", "-Tjson"], input=text.encode(), capture_output=True, check=True)
    assert not done.stderr
    graph = json.loads(done.stdout)
    texts = [op["text"] for node in graph["objects"] for op in node["_ldraw_"] if "text" in op]
    return texts, len(graph.get("edges", []))


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_dot_shows_choices_and_odd_names_as_they_stand():
    texts, edges = drawn(rgp("export", "figure-8-simplified", "--to", "dot").stdout)
    assert (texts.count("choice(any action)"), len(texts), edges) == (1, 11, 10)
    source = program(r'(cond ((|A"B| "\\N &lt; <b>") (randmove)) (t (choice-2 (if a b c) d)))')
    texts, edges = drawn(export(source, None, "dot").text)
    assert r'(|A"B| "\\N &lt; <b>")' in texts
    assert edges == 6
    texts, edges = drawn(export(odd_program(), None, "dot").text)
    assert edges == 0 and "nan_1 = 1" in texts


@pytest.mark.parametrize("language", ["python", "c"])
def test_the_papers_controller_is_learned_and_exported(language):
    done = rgp("export", "figure-8-evolved", "--to", language)
    assert done.returncode == 0
    assert "After:  fitness 3.5706" in done.stderr
    world = open_world("small-maze")
    policy = python_policy(done.stdout) if language == "python" else c_policy(done.stdout, world)
    exported = export(load_program("figure-8-evolved"), world, language)
    assert exported.text == done.stdout
    phenotype = Phenotype(exported.program, world)
    phenotype.learner.script = lambda choice: 0
    assert all(policy(state) == phenotype.act(state) for state in world.states())


def test_choices_are_learned_and_unvisited_ones_are_reported():
    source = program("(if (< x 9) (pickmove) (choice (move-south) (move-north)))")
    exported = export(source, maze("G..S", episodes=10), "python")
    act = python_policy(exported.text)
    assert (act((2, 0)), act((9, 0))) == (1, 3)
    assert (exported.learned, exported.unvisited) == (1, 1)
    assert exported.after.fitness > exported.before.fitness
    assert "never visited" in " ".join(exported.report())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cartpole", "(if (< (+ angle (* 0.3 spin)) 0) (pickmove) (push-right))"),
        ("racetrack", "(if (< (+ vx vy) 2) (pickmove) (coast))"),
    ],
)
def test_exports_follow_the_interpreter_through_a_lifetime(name, text):
    world = open_world(name, {"max_steps": 60})
    exported = export(program(text), world, "c", force=True)
    policies = (
        c_policy(exported.text, world),
        python_policy(to_code(exported.program, world, "python")),
    )
    lifetime = Lifetime(exported.program, world, 1)
    while not lifetime.over:
        move = lifetime.step()
        assert [policy(move.state) for policy in policies] == [move.action] * 2


@pytest.mark.parametrize(
    "text", ["(pickmove)", "(defvar *n* 0) (if (< (incf *n*) 9) (mve) (pickmove))"]
)
def test_the_score_before_is_that_of_ordinary_lifetimes(text):
    source, world = program(text), maze("G.. ..S", episodes=4, backup_every=2)
    seeds = [derive(derive(3, LIFETIME), index) >> 32 for index in range(LIFETIMES)]
    expected = np.mean([live(source, world, seed).fitness for seed in seeds])
    assert freeze(source, world, 3).before.fitness == pytest.approx(expected)


def test_early_exploring_does_not_hide_a_loss():
    exploring, learned, fixed = (
        MeanScore(1.0, 0.01, 0),
        MeanScore(3.0, 0.01, 0),
        MeanScore(2.0, 0.0, 0),
    )
    assert FrozenPolicy(program("(mvn)"), exploring, learned, fixed, 1, 0).is_clear_loss
    frozen = freeze(program("(pickmove)"), maze("G...S", episodes=12), 0)
    assert frozen.before.fitness < frozen.at_last.fitness <= frozen.after.fitness


def test_a_clear_loss_is_refused_unless_forced():
    # No one move reaches this goal, though a random walk soon does.
    Path("corner.maze").write_text(".G\nS.\n")
    arguments = "export", "-", "--world", "corner.maze"
    done = rgp(*arguments, input="(pickmove)")
    assert (done.returncode, done.stdout) == (2, "")
    assert "clearly does worse" in done.stderr
    assert "def act" in rgp(*arguments, "--force", input="(pickmove)").stdout


@pytest.mark.parametrize(
    ("text", "language", "words"),
    [
        ("(defun f () (randmove)) (if (< x 1) (mvn) (f))", "python", "1:13: error: `randmove`"),
        ("(defun f (n) (if (< n 1) 0 (f (1- n)))) (act (f x))", "c", "`f` .* recursive"),
        ("(if (< (* x 9007199254740993) 1) (mvn) (mve))", "c", "2\\^53"),
        ("(defmacro any () (random 4)) (act (any))", "python", "draws random numbers"),
        ("(defun f () (incf (car '(0)))) (act (f))", "python", "outside the interpreter"),
        ("(let ((n 0)) (defun f () n)) (act (f))", "c", "top level"),
        ("(act 4)", "c", "from 0 to 3"),
        ("(+ x 1)", "python", "never performs an action"),
        ("(mvn)", "rust", "python, c, dot"),
    ],
)
def test_refusals(text, language, words):
    with pytest.raises(RgpError, match=words):
        export(program(text), MAZE, language)


def test_a_controller_with_nothing_to_learn_has_one_score():
    done = rgp("export", "-", "-w", "easy-maze", input="(move-north)")
    assert done.stderr.startswith("Score: fitness") and "After" not in done.stderr
