"""`defworld` at the prompt, and .world files loaded there."""

from pathlib import Path

import pytest

import sexp_rgp

DEFINITIONS = "(defparameter *wage* 2)\n(defun pay () (* *wage* effort))\n"
DEFWORLD = """(defworld job (:state (day 0)) (:controls (effort 0 1))
  (:step (incf day)) (:reward (pay)) (:settings :max-steps 5 :episodes 1))
"""
WORK = "(defcontroller (act 1))\n"
PAID = "(list :paid (getf (step) :reward))\n"


def pay_in(answer):
    return [float(value[7:-1]) for value in answer.values if value.startswith("(:paid")]


@pytest.mark.parametrize(
    "start", [DEFINITIONS + DEFWORLD + WORK, '(load "job.world")' + WORK, '(load "both.sexp")']
)
def test_redefining_takes_effect_at_once_and_is_saved(piped, start):
    Path("job.world").write_text(DEFINITIONS + DEFWORLD)
    Path("both.sexp").write_text(DEFINITIONS + DEFWORLD + "(act 1)\n")
    changes = [
        "(setf *wage* 3)",
        "(settings :max-steps 4) (defun pay () (* 10 *wage* effort))",
        "(defparameter *wage* 4)",
        DEFWORLD.replace("(pay)", "(+ 1 (pay))"),
    ]
    sweep = f"(progn (setf *wage* 5) {PAID})"
    answer = piped(start + PAID + PAID.join(changes) + PAID + sweep + '(save "out.sexp")')
    assert pay_in(answer) == [2, 3, 30, 40, 41, 51]
    Path("job.world").unlink()
    assert sexp_rgp.run("out.sexp").fitness == 4 * 51


def test_saving_into_a_programs_own_file_carries_the_changed_world(piped):
    Path("both.sexp").write_text(DEFINITIONS + DEFWORLD + "(act 1)\n")
    piped("(defun pay () 7) (save)", "both.sexp")
    assert sexp_rgp.run("both.sexp").fitness == 35
    assert pay_in(piped(PAID, "both.sexp")) == [7]


def test_a_mistake_leaves_the_world_until_it_is_mended(piped):
    typed = DEFINITIONS + DEFWORLD + WORK + "(defun pay () (* rate effort))" + PAID
    answer = piped(typed + "(defparameter rate 9)" + PAID, failing=True)
    assert "unknown variable `rate`" in answer.messages
    assert pay_in(answer) == [2, 9]


def test_another_world_is_left_alone(piped):
    Path("job.world").write_text(DEFINITIONS + DEFWORLD)
    answer = piped('(world "job.world") (world "small-maze") (setf *wage* 3) (world)')
    assert answer.values == ['"job.world"', '"small-maze"', "3", '"small-maze"']


def test_the_debugger_rewinds_a_noisy_world_in_a_terminal(terminal):
    repl = terminal("repl", "--seed", "1")
    noisy = DEFWORLD.replace("(incf day)", "(incf day (uniform 0 1))").replace("\n", " ")
    repl.enter("(defun pay () day)", then="\npay\n")
    repl.enter(noisy, then='"job.world"')
    repl.enter("(defcontroller (act 0.5))", then="\n2\n")
    repl.enter("(step 3)", then="(:step 3 ")
    repl.enter("(defvar *was* day)", then="\n*was*\n")
    repl.enter("(back 2)", then="(:step 1 ")
    repl.enter("(progn (step 2) (list :same (= day *was*)))", then="(:same t)")
    repl.enter("(defun pay () 1)", then="job.world has changed")
    assert repl.leave() == 0
