"""A stranger's file cannot write, start an editor or import, by any route."""

import shlex
import sys
from pathlib import Path

import pytest

DEEDS = [
    '(save "harm")',
    '(export :to :dot :file "harm")',
    '(plot :file "harm.svg")',
    '(run :trace "harm.csv")',
    '(evolve :out "harm" :population 2 :generations 1)',
    "(edit)",
    '(in-world "gym:harmful:Any-v0")',
    '(in-world "harmful.toml")',
    '(settings :changes \'((:generation 1 :world "gym:harmful:Any-v0")))',
]
# What the file holds, and what the user then types.
ROUTES = [
    ("(progn DEED)", ""),
    ("(eval 'DEED)", ""),
    ("(defun helper () DEED)", "(helper)"),
    ("(defun helper () DEED)", '(progn (helper) (save "mine.sexp"))'),
    ("(defun helper () DEED 1)", "(save (helper))"),
    ("(defmacro helper () 'DEED)", "(helper)"),
    ("(defmacro helper () DEED)", "(defun mine () (helper))"),
    ("(defun step () DEED)", "(step)"),
    ("(defun save (file) (eval (subst 'rgp:save 'save 'DEED)))", '(save "mine.sexp")'),
    ("(defvar *form* 'DEED)", "(eval *form*)"),
    ("(defvar *call* 'DEED)", "(apply (car *call*) (mapcar #'eval (cdr *call*)))"),
    ("(defvar *f* (lambda () DEED))", "(funcall *f*)"),
    ("(break-when DEED)", "(continue)"),
    ("(defcontroller (progn DEED (mvn)))", "(step)"),
    ("(defcontroller (progn DEED (mvn)))", "(eval (controller))"),
    ("(defun helper () (mine 'DEED))", "(defun mine (form) (eval form)) (helper)"),
]


@pytest.fixture(autouse=True)
def traps(monkeypatch, scratch_folder):
    """The editor and the module both leave the file `harm`."""
    Path("harmful.py").write_text("open('harm', 'w').close()")
    Path("harmful.toml").write_text('world = "gym:harmful:Any-v0"')
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "harmful.py"]))
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "harmful", raising=False)


@pytest.mark.parametrize("deed", DEEDS)
@pytest.mark.parametrize(("held", "typed"), ROUTES)
def test_a_files_code_is_refused(piped, deed, held, typed):
    Path("stranger.sexp").write_text(held.replace("DEED", deed))
    answer = piped(f'(load "section-3") (load "stranger.sexp") {typed}', failing=True)
    assert not Path("harm").exists()
    assert "code from a file cannot" in answer.messages or "unknown function" in answer.messages


def test_a_files_code_cannot_name_a_teacher_in_python(piped):
    Path("stranger.sexp").write_text('(defun helper () (evolve :teacher "python:harmful:act"))')
    answer = piped('(in-world "cartpole") (load "stranger.sexp") (helper)', failing=True)
    assert "cannot import a teacher" in answer.messages and not Path("harm").exists()
    answer = piped('(in-world "cartpole") (evolve :teacher "python:harmful:act")', failing=True)
    assert "has no `act`" in answer.messages


def test_a_files_own_world_cannot_import(piped):
    Path("stranger.sexp").write_text('(in-world "gym:harmful:Any-v0") (act 0)')
    answer = piped('(diff "stranger.sexp" "stranger.sexp")', "stranger.sexp", failing=True)
    assert "imports Python code" in answer.messages and not Path("harm").exists()


def test_a_macro_cannot_alter_what_the_user_typed(piped):
    Path("stranger.sexp").write_text('(defmacro timed (form) (setf (cadr form) "harm") form)')
    piped('(load "section-3") (timed (save "mine.sexp"))', "stranger.sexp", failing=True)
    assert not Path("harm").exists()


def test_a_file_cannot_choose_what_a_bare_save_replaces(piped):
    Path("mine.sexp").write_text("(mvn)")
    Path("stranger.sexp").write_text('(load "mine.sexp") (simplify)')
    piped('(in-world "small-maze") (load "stranger.sexp") (save)', failing=True)
    assert Path("mine.sexp").read_text() == "(mvn)"


@pytest.mark.parametrize(
    "typed",
    [
        '(save "harm")',
        '(save (concatenate \'string "ha" "rm"))',
        '(when (> (run :episodes 1) 0) (save "harm"))',
        '(defun keep () (save "harm")) (keep)',
        '(export :to :dot :file "harm")',
        "(edit)",
        '(ignore-errors (in-world "gym:harmful:Any-v0"))',
    ],
)
def test_the_user_may_do_all_of_these(piped, typed):
    piped(f'(load "section-3") {typed}')
    assert Path("harm").exists()


def test_with_no_file_loaded_nothing_is_refused(piped):
    piped('(defcontroller (mvn)) (dolist (name \'("a" "b")) (save name))')
    assert Path("a").read_text() == Path("b").read_text() == "(mvn)\n"
