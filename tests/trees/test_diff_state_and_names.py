"""`diff` never says "same" of programs that remember, draw, or use one name for two things."""

from pathlib import Path

import pytest
from small_worlds import Drift
from support import maze, program, rgp, rgp_json

import sexp_rgp
from sexp_rgp.trees.diff.difference import diff

# Each is a program's definitions, and a form that counts the steps.
COUNTERS = [
    ("(defvar *n* 0)", "(incf *n*)"),
    ("(let ((n 0)) (defun tick () (incf n)))", "(tick)"),
    ("(defun tick () (let ((cell '(0))) (incf (car cell))))", "(tick)"),
    ("(defun tick (cell) (incf (aref cell 0)))", "(tick #(0))"),
    ("(defvar *seen* (make-hash-table))", "(incf (gethash 1 *seen* 0))"),
]
WORLDS = [(maze("...G .#.. S..."), "(act 0)", "(act 2)"), (Drift(), "(left)", "(right)")]
BALANCE = "(if (> (+ angle spin) 0) (push-right) (push-left))"


def behaviour(old, new, world):
    return diff(program(old), program(new), world).behaviour


@pytest.mark.parametrize(("definitions", "count"), COUNTERS)
@pytest.mark.parametrize(("world", "usual", "other"), WORLDS)
def test_counters(definitions, count, world, usual, other):
    def switching(step, definitions=definitions, count=count):
        return f"{definitions} (if (= {count} {step}) {other} {usual})"

    [change] = behaviour(switching(5), usual, world).changes
    assert (change.region, change.a, change.b) == ("episode 1, step 5", {2}, {0})
    assert behaviour(switching(10**9), usual, world).verdict == "unknown"
    # One behaviour, with the count kept in two ways.
    expected = "proven" if (definitions, count) == COUNTERS[0] else "unknown"
    assert behaviour(switching(5), switching(5, *COUNTERS[0]), world).verdict == expected


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ("(defun f () (integral (* 1 u))) (if (> (f) 100) (left) (right))", "proven"),
        ("(if (> (integral u 1e6) 100) (left) (right))", "unknown"),
        ("(if (> (integral u) 40) (left) (right))", "different"),  # though not in its lifetime
    ],
)
def test_memory(other, verdict):
    same = "(let ((total (integral u))) (if (> total 100) (left) (right)))"
    plain = "(if (> (integral u) 100) (left) (right))"
    assert behaviour(same, same.replace("total", "sum"), Drift()).verdict == "proven"
    assert behaviour(plain, other, Drift()).verdict == verdict


@pytest.mark.parametrize(("world", "usual", "other"), WORLDS)
@pytest.mark.parametrize(
    "text",
    [
        "(if (< (random 1.0) 0.9999999) {} {})",
        "(defvar *luck* (funcall 'random 1.0)) (if (< *luck* 0.9999999) {} {})",
        "(defmacro luck () (random 1.0)) (if (< (luck) 0.9999999) {} {})",
    ],
)
def test_rare_luck_is_not_taken_for_none(text, world, usual, other):
    assert behaviour(text.format(usual, other), usual, world).verdict == "unknown"


def test_luck_among_equal_options_is_no_difference():
    old = "(defvar *n* 0) (progn (incf *n*) (choice (left) (right)))"
    assert behaviour(old, "(choice (right) (left))", Drift()).verdict == "unknown"


def test_a_loop_still_has_its_changed_cells_listed():
    old = "(if (< (loop repeat 2 sum y) 4) (mve) (mvn))"
    changes = behaviour(old, "(mve)", WORLDS[0][0]).changes
    assert sorted(change.state for change in changes) == [(0, 2), (1, 2), (2, 2)]


def test_every_door_says_that_it_cannot_tell():
    Path("a.sexp").write_text(f"(defvar *n* 0) (if (< (incf *n*) 0) (push-left) {BALANCE})")
    Path("b.sexp").write_text(BALANCE)
    arguments = "diff", "a.sexp", "b.sexp", "-w", "cartpole", "--set", "episodes=1"
    done = rgp(*arguments)
    assert done.returncode == 1
    assert "cannot tell" in done.stdout and "same" not in done.stdout
    result = rgp_json(*arguments)
    assert (result["behaviour"]["verdict"], result["changed_states"]) == ("unknown", None)
    assert result["behaviour"]["reason"].startswith("a.sexp:1:23: `*n*` remembers")
    assert sexp_rgp.diff("a.sexp", "b.sexp", "cartpole", episodes=1).same_behaviour is None


def named(names, controller):
    return f'(in-world "cartpole" :episodes 1 {names}) {controller}'


LEFT_RIGHT = named(':actions ("left" "right")', "(if (> spin 0) (right) (left))")
RIGHT_LEFT = named(':actions ("right" "left")', "(if (> spin 0) (right) (left))")
SWAPPED = ':observations ("a" "b" "spin" "angle")'


@pytest.mark.parametrize("world", [None, "cartpole"])
@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (LEFT_RIGHT, RIGHT_LEFT, "different"),
        (LEFT_RIGHT, RIGHT_LEFT.replace("(right) (left)", "(left) (right)"), "proven"),
        (LEFT_RIGHT, "(if (> spin 0) (right) (left))", "proven"),
        (LEFT_RIGHT, named("", "(if (> spin 0) (push-right) (push-left))"), "proven"),
        (LEFT_RIGHT, named(SWAPPED, "(if (> spin 0) (act 1) (act 0))"), "different"),
        (named(SWAPPED, "(if (> angle 0) (act 1) (act 0))"), LEFT_RIGHT, "proven"),
    ],
)
def test_each_program_has_its_own_names(old, new, verdict, world):
    found = sexp_rgp.diff(sexp_rgp.parse(old), sexp_rgp.parse(new), world)
    assert found.summary()["behaviour"]["verdict"] == verdict


def test_names_in_world_files_at_the_command_line_and_the_prompt():
    for file, names in ("a", '"left", "right"'), ("b", '"right", "left"'):
        Path(file).mkdir()
        Path(file, "w.toml").write_text(f'world = "cartpole"\nactions = [{names}]\n')
        Path(file, "p.sexp").write_text('(in-world "w.toml") (if (> spin 0) (right) (left))')
    done = rgp("diff", "a/p.sexp", "b/p.sexp")
    assert (done.returncode, "different behaviour" in done.stdout) == (1, True)
    typed = rgp("repl", input='(load "a/p.sexp") (diff "a/p.sexp" "b/p.sexp")')
    assert "different behaviour" in typed.stderr
