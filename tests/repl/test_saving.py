"""Saving writes what the user changed, and leaves every other byte."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

import sexp_rgp

FILE = """\
; About this file.
(IN-WORLD "hall.maze"
  :EPISODES 3 ; enough
  :population 20)

(load "lib.sexp")
(DEFVAR *Limit* 2)   ; how far
(defvar *twice* (* 2 *limit*))
(setf pace 1)
(defun unused () 1.50)

; Which way?
(defun wander () (choice (move-west) (move-east)))

(if (< x *LIMIT*) ; at first
    (wander)
    (guess))"""
CONTROLLER = FILE[FILE.index("(if") :]
WANDER = "(defun wander () (choice (move-west) (move-east)))"
MINE = Path("mine.sexp")


def stored(text):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode()


@pytest.fixture(autouse=True)
def files(scratch_folder):
    MINE.write_bytes(stored(FILE))
    Path("hall.maze").write_text("S..G")
    Path("lib.sexp").write_text("(defun guess () (mve)) (defun spare () (mve))")
    Path("other.sexp").write_text(
        "(defun aside () (mvw)) (defun wander () (aside)) (defparameter *limit* 9)"
    )
    Path("rival.sexp").write_text('(in-world "small-maze") (load "other.sexp") (wander)')


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "(run)",
        '(load "cartpole-champion") (undo)',
        '(load "rival.sexp") (undo)',
        '(load "other.sexp")',
        "(defun idle () 1)",
        "(settings :episodes 3)",
        "(run) (back-code) (save) (undo)",
        "(defcontroller (mve)) (save) (undo)",
        "(reload)",
    ],
)
def test_an_unchanged_program_is_saved_as_it_was(piped, typed):
    piped(f"{typed} (save)", "mine.sexp")
    assert MINE.read_bytes() == stored(FILE)


def test_what_came_before_the_file_is_not_written_in(piped):
    piped('(defvar *limit* 5) (load "mine.sexp") (save)', "other.sexp", world="large-maze")
    assert MINE.read_bytes() == stored(FILE)


def test_the_user_hears_that_another_files_function_is_not_saved(piped):
    assert "keeps its own `wander`" in piped("(save)", "mine.sexp", "other.sexp").messages


def test_undoing_a_load_brings_back_the_world(piped):
    assert (
        piped('(load "cartpole-champion") (undo) (world)', "mine.sexp").values[-1] == '"hall.maze"'
    )


@pytest.mark.parametrize(
    ("typed", "changes"),
    [
        ("(defcontroller (spare))", {CONTROLLER: "(spare)"}),
        ("(defcontroller (act (- *twice* pace)))", {CONTROLLER: "(act (- *twice* pace))"}),
        ("(defun wander () (mve))", {WANDER: "(defun wander () (mve))"}),
        (
            "(defun a () (mve)) (defun wander () (a))",
            {WANDER: "(defun wander () (a))", "; Which": "(defun a () (mve))\n\n; Which"},
        ),
        (
            '(load "other.sexp") (defun wander () (progn (aside)))',
            {
                WANDER: "(defun wander () (progn (aside)))",
                "; Which": "(defun aside () (mvw))\n\n; Which",
            },
        ),
        ("(defun guess () (mvw))", {"(if (<": "(defun guess () (mvw))\n\n(if (<"}),
        ("(setf *limit* 1) (save) (setf *limit* 3)", {"(if (<": "(setq *limit* 3)\n\n(if (<"}),
        ("(run) (back-code)", {"(choice (move-west) (move-east))": "(choice (move-east))"}),
        ("(settings :episodes 4)", {":EPISODES 3": ":EPISODES 4"}),
        ("(settings :alpha 0.25) (reload)", {":population 20": ":population 20 :alpha 0.25"}),
        (
            '(in-world "small-maze" :episodes 3)',
            {'"hall.maze"': '"small-maze"', ":population 20": ""},
        ),
    ],
)
def test_a_change_touches_only_its_own_forms(piped, typed, changes):
    fitness = piped(f"{typed} (restart) (run) (save)", "mine.sexp").values[-2]
    expected = FILE
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert MINE.read_bytes() == stored(expected)
    assert "other" in typed or repr(sexp_rgp.run(MINE, seed=1).fitness) == fitness


def test_simplifying_keeps_the_comments_and_the_other_forms(piped):
    start = '(in-world "hall.maze")\n(defun UNUSED () 1)\n'
    MINE.write_bytes(stored(start + "(if (< x 9) ; always\n (mve) (mvw))"))
    piped("(simplify) (save)", "mine.sexp")
    assert MINE.read_bytes() == stored(start + "; always\n(mve)")


def test_a_new_value_outlasts_the_files_assignment(piped):
    MINE.write_text('(in-world "hall.maze") (defvar a 0) (setq a 1) (act a)')
    piped("(defcontroller (act (+ a))) (setf a 2) (save)", "mine.sexp")
    assert piped("a", "mine.sexp").values == ["2"]


def test_additions_go_outside_a_defcontroller(piped):
    MINE.write_text("(defcontroller (f))")
    piped('(defun f () (mve)) (in-world "hall.maze") (save)', "mine.sexp")
    assert MINE.read_text() == '(in-world "hall.maze")\n\n(defun f () (mve))\n\n(defcontroller (f))'


def test_a_copy_of_a_file_that_stands_alone_is_the_same(piped):
    text = stored('(IN-WORLD "Small-Maze" ; here\n :episodes 3 :alpha 0.10)\n(MVN)')
    MINE.write_bytes(text)
    piped('(save "copy.sexp")', "mine.sexp")
    sexp_rgp.load(MINE).save("twin.sexp")
    assert Path("copy.sexp").read_bytes() == Path("twin.sexp").read_bytes() == text


def test_the_api_saves_only_changes_too():
    sexp_rgp.load(MINE).save(MINE)
    assert MINE.read_bytes() == stored(FILE)
    sexp_rgp.load(MINE, episodes=4).save(MINE)
    assert MINE.read_bytes() == stored(FILE.replace(":EPISODES 3", ":EPISODES 4"))


def test_a_read_only_file_is_refused_and_a_hard_link_kept(piped):
    os.link(MINE, "twin.sexp")
    MINE.chmod(0o444)
    assert "read-only" in piped("(defcontroller (mve)) (save)", "mine.sexp", failing=True).messages
    assert MINE.read_bytes() == stored(FILE)
    MINE.chmod(0o644)
    piped("(defcontroller (mve)) (save)", "mine.sexp")
    assert Path("twin.sexp").read_bytes() == stored(FILE.replace(CONTROLLER, "(mve)"))


def test_a_loaded_script_cannot_put_its_controller_in_the_users_file(piped):
    Path("script.sexp").write_text("(defcontroller (mvw)) (now)")
    piped("(save)", "mine.sexp", "script.sexp", failing=True)
    assert MINE.read_bytes() == stored(FILE)


@pytest.fixture
def editor(monkeypatch, tmp_path):
    """Use an editor that adds these bytes to the file, and ends with this status."""

    def use(added, status):
        script = f"import sys; f = open(sys.argv[1], 'ab'); f.write({added!r}); sys.exit({status})"
        monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", script]))
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    return use


@pytest.mark.parametrize(("added", "status"), [(b"; work", 1), (b"(oops", 0), (b"; \xe9", 0)])
def test_an_edit_that_fails_is_kept_and_named(piped, editor, added, status):
    editor(added, status)
    messages = piped("(defcontroller (mve)) (edit)", failing=True).messages
    assert Path(re.search(r"kept in (.*)", messages)[1]).read_bytes() == b"(mve)\n" + added


def test_an_edited_copy_is_saved_whole_and_then_deleted(piped, editor):
    editor(b" ; new", 0)
    piped("(defcontroller (mve)) (edit) (save)", "mine.sexp")
    assert MINE.read_bytes() == stored(FILE.replace(CONTROLLER, "(mve) ; new"))
    assert not list(Path().glob("rgp-*"))
