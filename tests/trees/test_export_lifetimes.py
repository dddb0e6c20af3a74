"""Exports that remember and learn, held to the interpreter over lifetimes; and their files."""

import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from exported import C99, CPP, CController, actions_of, c_library, moves_of, python_module
from random_programs import MemoryWriter
from small_worlds import Drift, Thrust
from support import maze, program, rgp

import sexp_rgp
from sexp_rgp.settings import Settings, changed
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.trees.export import Options
from sexp_rgp.trees.export.exporting import export, to_code
from sexp_rgp.trees.export.freezing import fresh_seeds, mean_score
from sexp_rgp.trees.export.single import live_in_single, single_controller
from sexp_rgp.worlds.catalog import open_world

LEARNING = Options(learning=True)
PI = """(defparameter *kp* 0.3) (defparameter *ki* 1.5) (defparameter *dt* 0.02)
(defvar *integral* 0.0)
(defun clamp (v lo hi) (max lo (min hi v)))
(let ((err (- setpoint tacho)))
  (setf *integral* (clamp (+ *integral* (* *ki* err *dt*)) -12.0 12.0))
  (act (+ (* *kp* err) *integral*)))"""


def small(kind, **settings):
    world = kind()
    world.settings = changed(Settings(), {"episodes": 4, "max_steps": 9, **settings})
    return world


def check(text, world, seed=0, learning=True, compiler=C99):
    """Both exports act as the interpreter does, up to any error. Gives the count of steps."""
    source = program(text)
    moves = moves_of(source, world, seed)
    python = python_module(to_code(source, world, "python", Options(learning=learning)))
    c = c_library(to_code(source, world, "c", Options("it", learning=learning)), compiler)
    expected = [move.action for move, _, _ in moves]
    assert actions_of(python["Controller"](*[seed] * learning), moves) == expected, text
    assert actions_of(CController(c, world, seed), moves) == expected, text
    return len(moves)


@pytest.mark.parametrize("first", range(0, 24, 6))
def test_random_programs_with_memory_and_choices(first):
    steps = 0
    for seed in range(first, first + 6):
        settings = {"free_trials": seed % 5, "epsilon": seed % 2 / 4, "lambda": seed % 7 / 7}
        worlds = small(Drift, **settings), small(Thrust, **settings)
        world = (*worlds, maze("..G ... S..", episodes=4, max_steps=9, **settings))[seed % 3]
        learns = seed % 4 > 0
        text = MemoryWriter(world, seed, learns).program()
        steps += check(text, world, seed, learns, CPP if seed == first else C99)
    assert steps > 100


@pytest.mark.parametrize(
    "text",
    [
        # Each chain of calls has its own cells.
        "(defun i (e) (integral e 2)) (defun pd (e) (+ (i e) (delta e))) (act (pd u) (pd (pd v)))",
        # Operands come from left to right, and a range test evaluates each once.
        "(defstate n 0.5) (defun up () (incf n v)) (act (- n (up) (* n (up))) (max (up) n))",
        "(act (if (between u (integral v) (smooth 0.3 u)) 1 0) (or (and (< u 0) 1) (delta v)))",
        # A variable may be nil at first, and be read before it is set.
        "(defstate last nil) (let ((d (if last (- k last) 0))) (setf last k) (act (/ d 3) 0))",
        "(defvar *n* 0) (act (previous (/ (incf *n*) 7)) (if (previous (< v 0)) (/ (clock) 3) 0))",
        "(defun f (&optional (limit u)) (integral v limit)) (act (f) (+ 1 (f -0.5)))",
        # A choice in a function is one qstate, and one in a macro is a new one at each use.
        "(defun g (&optional (a 1)) (choice a 0.5)) (defmacro m () '(choice -1 0 1))"
        " (act (* (g) (m) u) (+ (g 2) (m)))",
        "(defun f (&key a b) (- a b)) (act (f :b (choice 0 1) :a (choice -1 0 2)) 0)",
        # Names that the state's own fields and the learner have.
        "(defstate qtable 1) (defvar reset 2) (defun decide (learn) (delta learn))"
        " (act (decide (incf qtable (choice u v))) (incf reset (clock)))",
    ],
)
def test_the_order_and_the_place_of_effects(text):
    assert check(text, small(Thrust, free_trials=3)) == 36


def test_random_moves_draw_on_the_same_stream():
    assert check("(if (< v 0) (randmove) (pickmove))", small(Drift), seed=2**62 + 5) == 36


def test_python_makes_full_backups_and_c_refuses_them():
    source = program("(if (< x 1) (pickmove) (choice (mvn) (pickmove)))")
    world = maze("..G ... S..", episodes=8, free_trials=4, backup_every=2, backup_sweeps=3)
    moves = moves_of(source, world, 1)
    learner = python_module(to_code(source, world, "python", LEARNING))["Controller"]
    assert actions_of(learner(1), moves) == [move.action for move, _, _ in moves]
    with pytest.raises(RgpError, match="`backup_every` = 2"):
        export(source, world, "c", options=LEARNING)


def test_a_learner_needs_only_the_standard_library():
    Path("it.py").write_text(to_code(program("(pickmove)"), Drift(), "python", LEARNING))
    steps = "for _ in range(99): c.reward(c.act([0, 0, 0]) == 2, True, False); c.reset()"
    script = f"import it; c = it.Controller()\n{steps}\nprint(c.act([0, 0, 0]))"
    assert subprocess.check_output([sys.executable, "-S", "-c", script], text=True) == "2\n"


def test_only_a_controller_with_no_state_has_a_plain_act():
    def module(text, **options):
        return python_module(to_code(program(text), Drift(), "python", Options(**options)))

    plain = module("(act (mod k 3))")
    controller = plain["Controller"]()
    controller.reset()
    assert plain["act"]([0, 0, 2]) == controller.act([0, 0, 2]) == 2
    assert "act" not in module("(act (mod (clock) 3))")
    assert "act" not in module("(pickmove)", learning=True)


def test_a_pi_loop_keeps_its_integral_for_the_lifetime():
    world = open_world("motor", {"episodes": 2, "max_steps": 20})
    assert check(PI, world, learning=False) == 40


@pytest.mark.parametrize(
    ("text", "learning"),
    [
        (PI, False),
        ("(act (* (choice 0.1 1/3 2) (smooth 0.3 (mod (- setpoint tacho (clock)) 7.1))))", True),
        # Single precision loses the error, and so the score.
        ("(act (- (+ 1e9 (- setpoint tacho)) 1e9))", False),
    ],
)
def test_the_score_in_single_precision_is_that_of_the_compiled_c(text, learning):
    source, world = program(text), open_world("motor", {"episodes": 1, "max_steps": 25})
    exported = export(source, world, "c", options=Options("it", True, learning))
    assert "double" not in exported.text.partition("lisp_")[2]
    library = c_library(exported.text, [*C99, "-O2"])
    lived = [
        live_in_single(source, world, seed, CController(library, world, seed, single=True))
        for seed in fresh_seeds(0)
    ]
    score = mean_score([(each.fitness, each.mean_return) for each in lived])
    assert f"In single precision: {score}" in exported.report()
    assert ("clearly does worse" in exported.report()[-1]) == ("1e9" in text)


@pytest.mark.parametrize("seed", range(5))
def test_single_precision_has_the_bits_of_the_compiled_c(seed):
    world = small(Thrust, free_trials=2, epsilon=0.1)
    text = MemoryWriter(world, seed).program()
    # A C library may round these differently.
    source = program(text.replace("(sin ", "(min 1 ").replace("(tanh ", "(signum "))
    moves = moves_of(source, world, seed)
    library = c_library(to_code(source, world, "c", Options("it", True, True)))
    with np.errstate(all="ignore"):
        expected = actions_of(single_controller(source, world, learning=True)(seed), moves)
    assert actions_of(CController(library, world, seed, single=True), moves) == expected != []


def test_each_function_in_single_precision_is_near_the_c_librarys():
    names = "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp sqrt log round signum"
    calls = [f"({name} w)" for name in names.split()]
    calls += ["(acosh (+ 1 w))", "(atan u v)", "(expt w 3)", "(expt w u)", "(ceiling v w)"]
    calls += ["(log w 2)", "(log w 10)", "(log w 3)", "(rem v w)", "(floor v)", "(truncate v)"]
    world = small(Thrust, episodes=1)
    world.controls = tuple(world.observations[1]._replace(name=f"c{n}") for n in range(len(calls)))
    source = program(f"(let ((w (/ 1 (+ 1.1 (abs v))))) (act {' '.join(calls)}))")
    moves = moves_of(source, world, 0)
    library = c_library(to_code(source, world, "c", Options("it", single=True)), CPP)
    found = actions_of(CController(library, world, single=True), moves)
    expected = actions_of(single_controller(source, world, learning=False)(0), moves)
    assert len(found) == 9
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_a_failure_in_single_precision_is_refused_unless_forced():
    source, options = program("(act (/ (* u 1e-30 1e-30) (* 1e-30 1e-30)) 0)"), Options(single=True)
    with pytest.raises(RgpError, match=r"in single precision, .* no valid action at u = "):
        export(source, Thrust(), "c", options=options)
    assert "Not scored" in export(source, Thrust(), "c", force=True, options=options).report()[0]


@pytest.mark.parametrize(
    ("text", "language", "options", "words"),
    [
        ("(act 1e300 0)", "c", Options(single=True), "1:6: .* too large for single"),
        ("(act u v)", "c", Options("my-pid"), "'my-pid' cannot be a name in C"),
        ("(act u v)", "python", Options("pid"), "`name` is for C"),
        ("(act u v)", "python", Options(single=True), "`float` is for C"),
        ("(act u v)", "dot", LEARNING, "`learning` is for Python and C"),
        ("(defstate s 0) (act (incf s 1/3) 0)", "c", Options(), "write a float"),
        ("(defstate s nil) (act s 0)", "python", Options(), "a number is wanted"),
    ],
)
def test_refusals(text, language, options, words):
    with pytest.raises(RgpError, match=words):
        export(program(text), Thrust(), language, options=options)


MAIN = """
#include "left.h"
#include "right.h"
#include "left.h"
extern "C" double both(void)
{
    left_state a, b;
    right_state c;
    const double first[] = {1, 0}, second[] = {4, 0};
    const float third[] = {2, 0};
    double x, y;
    float z;
    left_init(&a, 0), left_init(&b, 0), right_init(&c, 0);
    left_act(&a, first, &x), left_act(&a, second, &x), left_act(&b, second, &y);
    right_act(&c, third, &z);
    return 100 * x + 10 * y + (double) z;
}
"""


def test_two_controllers_in_c_serve_one_program_in_cpp():
    Path("it.sexp").write_text('(in-world "motor" :max-steps 2) (act (+ 1 (delta setpoint)))')
    done = rgp("export", "it.sexp", "--to", "c", "--name", "right", "--float", "--out", "right.c")
    assert (done.returncode, done.stdout) == (0, "")
    assert "In single precision: fitness" in done.stderr
    assert sexp_rgp.export("it.sexp", out="left.c").notes[-1] == "Saved as left.h and left.c"
    library = c_library(MAIN, [*CPP, "-x", "c", "left.c", "right.c", "-x", "c++"])
    library.both.restype = ctypes.c_double
    assert library.both() == 411


def test_only_an_earlier_export_is_replaced():
    def save(text, **options):
        sexp_rgp.export(sexp_rgp.parse(text, "small-maze"), out="it.c", **options)
        return Path("it.c").read_text()

    assert save("(mvn)") != save("(mve)")
    Path("it.c").write_text("mine")
    with pytest.raises(RgpError, match=r"it\.c is not an export .* --overwrite"):
        save("(mvn)")
    before = save("(mvn)", overwrite=True)
    Path("it.h").write_text("mine")
    with pytest.raises(RgpError, match=r"it\.h is not a header of ours"):
        save("(mve)", overwrite=True)
    assert (Path("it.c").read_text(), Path("it.h").read_text()) == (before, "mine")


def test_the_prompt_takes_the_same_options():
    Path("old.h").write_text("mine")
    forms = """(in-world "small-maze") (export '(mvn) :to :c :file "old.c")
    (export '(pickmove) :name "it" :learning t :file "new.c") (export '(mve) :file "old.c")"""
    assert "old.c already exists" in rgp("repl", input=forms).stderr
    assert "int act(const double observation[])" in Path("old.c").read_text()
    assert Path("old.h").read_text() == "mine"
    assert "void it_reward(it_state *state, double value" in Path("new.h").read_text()
