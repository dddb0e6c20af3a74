"""The real REPL, in a pseudo-terminal."""

import io
import os
from pathlib import Path

import pexpect
import pytest
from support import RGP

from sexp_rgp.repl.editor.cursor import indentation

UP, F7, F8, CTRL_C = "\x1b[A", "\x1b[18~", "\x1b[19~", "\x03"


def test_typing_completing_interrupting_and_recalling(terminal):
    repl = terminal()
    repl.enter("(defun twice (n)\r(+ n\rn))", then="\ntwice\n")
    assert "rgp> (defun twice (n)\n       (+ n\n          n))" in repl.text

    repl.type("(twi\t", then="rgp> (twice")
    repl.type(" ", then="| (twice n)")
    repl.type("21)", then="(twice 21)")
    row = repl.screen.buffer[repl.screen.cursor.y]
    repl.wait(lambda: row[5].reverse)  # the matching parenthesis
    assert row[12].fg == "cyan"
    repl.enter("", then="\n42\n")

    repl.type("(step-e\t", then="(step-episode &optional count)")
    repl.type(CTRL_C)
    repl.wait_for_prompt()
    repl.type("(progn (print 'looping) (terpri) (loop))\r", then="\nlooping")
    repl.type(CTRL_C, then="; interrupted")
    repl.wait_for_prompt()
    repl.enter("\x1b[200~(defvar *a*\n  (twice *))\n(list *a* 1)\x1b[201~", then="\n(84 1)\n")
    repl.enter("(twice 'a)", then="in (twice a)")
    assert "^^^" in repl.text
    assert repl.leave() == 0

    again = terminal()
    again.type("(def", then="(defvar *a*")  # suggested
    again.type("u" + UP, then="(defun twice (n)\n")


@pytest.mark.parametrize(("columns", "lines"), [(80, 24), (200, 50)])
def test_stepping_with_keys(terminal, columns, lines):
    repl = terminal("repl", "figure-10-evolved", "--seed", "1", columns=columns, lines=lines)
    repl.enter("(step 10)", then="step 10: ")
    repl.type(F8, then="(:step 11 ")
    repl.wait_for_prompt()
    assert "rgp> (step)\nstep 11: move-east from (4, 5) to (5, 5)" in repl.text
    assert repl.lines[-1] == " large-maze | episode 1/3 | step 11 | return 4 | seed 1"
    y = max(y for y, line in enumerate(repl.lines) if "\u00bb(mve)" in line)
    assert repl.screen.buffer[y][repl.lines[y].index("\u00bb")].reverse
    repl.type(F7, then="step 10 of 11")


def test_no_colour_and_no_place_for_history(terminal):
    Path("file").touch()
    repl = terminal("--seed", "1", NO_COLOR="1", XDG_STATE_HOME=str(Path("file").absolute()))
    repl.enter('(load "section-3") (step)', then="(:step 1 ")
    assert "> (if (between 0 x 5) ; t" in repl.text and "\u00bb(move-" in repl.text
    cells = [cell for row in repl.screen.buffer.values() for cell in row.values()]
    assert {cell.fg for cell in cells} == {"default"}
    assert repl.leave() == 0


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("(if (< x 1)", 4),
        ("(let ((a 1)", 6),
        ("(let ((a 1))", 2),
        ("(defun f", 4),
        ("(flet ((f (a)", 9),
        ("(list 'a ; (", 6),
        ("(foo", 1),
        ('(princ "a', 0),
        ("(a))", 0),
    ],
)
def test_indentation(text, column):
    assert indentation(text + "\n") == column


def test_ctrl_c_keeps_the_best_so_far_and_the_lifetime(terminal):
    repl = terminal("--world", "large-maze", "--seed", "1", columns=40, lines=30)
    repl.type("(evolve :paper t :population 20 :generations 10000000 :workers 1)\r", then="best ")
    repl.type(CTRL_C, then="Interrupted: this is the best so far")
    repl.wait_for_prompt()
    repl.enter("(defcontroller (progn (when (= x 0) (print 'edge) (terpri)) (mvw)))", then="step 0")
    repl.type("(run :episodes 1000000)\r", then="\nedge")
    repl.type(CTRL_C, then="; interrupted")
    repl.wait_for_prompt()
    repl.enter("(= (getf (now) :step) (getf (car (qtable)) :visits))", then="\nt\n")


def test_a_dumb_terminal_gets_a_prompt_and_no_escape_codes():
    env = {**os.environ, "TERM": "dumb", "COLUMNS": "40", "PYTHONUTF8": "1"}
    child = pexpect.spawn(RGP, env=env, encoding="utf-8", echo=False, timeout=60)
    child.logfile_read = everything = io.StringIO()

    def answer(keys):
        child.send(keys)
        child.expect_exact("rgp> ")
        return child.before.replace("\r", "")

    answer("")
    assert answer("(floor 7\n 2)\n") == "3\n1\n"
    assert answer(f"\n; why\n(length '({'1 ' * 3000}))\n") == "3000\n"
    assert "saw" in answer('(in-world "motor") (defcontroller (act 1)) (step 2)\n')
    assert "\n :reward " in answer("(now)\n")
    assert "^^^" in answer("(car 1)\n")
    answer(CTRL_C)
    assert answer("(+ 1 2)\n") == "3\n"
    child.sendeof()
    child.expect(pexpect.EOF)
    child.close()
    assert child.exitstatus == 0 and "\x1b" not in everything.getvalue()
