import shlex
import sys
from pathlib import Path

import pytest

from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.program import load_program

FILE = """\
; The whole file's comment.
(in-world "small-maze" :episodes 5)

(defvar *limit* 2) ; how far

; Which way?
(defun wander () (choice (move-north) (move-east)))

(if (< y *limit*) ; low down
    (wander)
    (pickmove))
"""


def fitness_of(name):
    program = load_program(name)
    return repr(live(program, program.require_world(), 1).fitness)


@pytest.fixture
def mine():
    Path("mine.sexp").write_text(FILE)
    return Path("mine.sexp")


def test_loading_defines_and_does_not_act(piped, mine):
    values = piped("(list *limit* (world) (now)) (wander) (run)", "mine.sexp").values
    assert values[0] == '(2 "small-maze" (:step 0 :state (0 0) :episode 1 :return 0.0))'
    assert values[1].startswith("(:step 1 ")


def test_the_command_lines_world_overrides_the_files(piped, mine):
    assert piped("(world)", "mine.sexp", world="large-maze").values == ['"large-maze"']


@pytest.mark.parametrize(
    ("text", "is_controller"),
    [
        ("(defun f () (mvn))", False),
        ("(let ((a 1)) (defun f () (mvn)))", False),
        ("(defmacro make (name) `(defun ,name () (mvn))) (make f)", False),
        ("(defun f () 1) (+ (f) 2)", False),
        ('(in-world "small-maze") (print x)', False),
        ('(in-world "small-maze") (now) (move-north)', False),
        ('(in-world "small-maze") (progn (move-north) (back))', False),
        ("(defun default-move () (mvn)) (default-move)", True),
        (
            '(in-world "small-maze") (let ((step 1) (state y)) (if (< state step) (mvn) (mve)))',
            True,
        ),
        ('(in-world "small-maze") (defun run () (mvn)) (run)', True),
        ('(in-world "small-maze") (+ 1 2)', True),
        ('(if (< angle 0) (push-left) (push-right)) (in-world "cartpole")', True),
    ],
)
def test_what_counts_as_a_controller(piped, text, is_controller):
    Path("a.sexp").write_text(text)
    assert (piped("(controller)", "a.sexp").values[-1] != "nil") == is_controller


def test_a_script_just_runs(piped):
    Path("a.sexp").write_text('(load "figure-8-simplified") (print (getf (step-episode) :return))')
    assert piped("", "a.sexp").values[-1].strip() == "14.0"


def test_redefining_takes_effect(piped):
    text = """(defun go-on () (mvn)) (in-world "large-maze") (go-on) (defcontroller (later))
    (defun later () (go-on)) (step) (defun unrelated ()) (step) (defun go-on () (mve)) (step)"""
    values = piped(text).values
    assert values[-3].startswith("(:step 2 :action (move-north)")
    assert values[-1].startswith("(:step 1 :action (move-east)")


@pytest.mark.parametrize(
    "definitions",
    [
        "(defun f () (g)) (defmacro m () '(pickmove)) (defun g () (m))",
        "(defvar *a* 1) (setf *a* 3) (defun f () (if (< y *a*) (mvn) (pickmove)))",
        "(setq a 3) (defun f () (if (< y a) (mvn) (pickmove)))",
        "(defvar a 3) (defvar b a) (setf a 0) (defun f () (if (> (decf b) 0) (mvn) (mve)))",
        "(defvar h (make-hash-table)) (setf (gethash 0 h) 2) (defun f () (act (gethash y h 0)))",
        "(let ((n 0)) (defun tick () (incf n))) (defun f () (if (< (tick) 3) (mvn) (pickmove)))",
        "(defmacro make (name) `(defun ,name () (mvn))) (make f)",
        "(defun g () (mvn)) (defvar *f* nil) (setf *f* #'g) (defun f () (funcall *f*))",
        "(list 2 0) (defvar *plan* *) (defun f () (act (nth (mod y 2) *plan*)))",
        "(defconstant +a+ 2) (progn (defun f () (act +a+)) (world))",
    ],
)
def test_a_saved_file_runs_alone_as_it_did_at_the_prompt(piped, definitions):
    text = f"""(in-world "small-maze" :episodes 4 :alpha 0.5) (defun unused () 1) {definitions}
    (defcontroller (f)) (getf (step) :action) (run) (save "out.sexp")"""
    action, fitness, _ = piped(text).values[-3:]
    assert fitness == fitness_of("out.sexp")
    assert "pickmove" in definitions or action == "(move-north)"
    assert "unused" not in Path("out.sexp").read_text()


def test_saving_keeps_comments_through_redefinition_and_back_coding(piped, mine):
    text = """(defun high () (> y 3)) (defun wander () (if (high) (mve) (pickmove)))
    (setf *limit* 3) (run) (back-code) (run) (save)"""
    fitness = piped(text, "mine.sexp").values[-2]
    saved = mine.read_text()
    assert fitness == fitness_of("mine.sexp")
    assert all(comment in saved for comment in ("; The whole", "; how far", "; low down"))
    assert (
        "; Which way?\n(defun wander () (if (high)" in saved and saved.count("(defun wander") == 1
    )


def test_a_saved_file_needs_neither_its_map_nor_its_library(piped):
    Path("from").mkdir()
    Path("from/a.maze").write_text("..G\nS..\n")
    Path("from/lib.sexp").write_text("; Guess.\n(defun guess () (pickmove))")
    Path("from/a.sexp").write_text('(in-world "a.maze") (load "lib.sexp") (guess)')
    fitness = piped('(run) (save "out.sexp")', "from/a.sexp").values[0]
    Path("from").rename("gone")
    assert fitness == fitness_of("out.sexp")
    assert "; Guess." in Path("out.sexp").read_text()


def test_no_other_file_is_overwritten_unasked(piped, mine):
    answer = piped('(load "section-3") (save) (save "mine.sexp")', failing=True)
    assert "has no file yet" in answer.messages and "already exists" in answer.messages
    assert mine.read_text() == FILE
    piped('(load "section-3") (save "mine.sexp" :overwrite t) (simplify) (save)')
    assert "(<= x 5)" in mine.read_text()


def test_undo_brings_back_the_controller_and_what_it_learned(piped, mine):
    text = "(step 60) (list (qtable) (now)) (back-code) (run) (undo) (list (qtable) (now))"
    answer = piped(text, "mine.sexp")
    assert answer.values[-5] == answer.values[-1]
    assert answer.values[-4] != answer.values[-2] == "(if (< y *limit*) (wander) (pickmove))"


def use_editor(monkeypatch, old, new):
    script = f"import sys, pathlib; p = pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace({old!r}, {new!r}))"  # noqa: E501
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", script]))


def test_editing_a_file_and_reloading(piped, mine, monkeypatch):
    use_editor(monkeypatch, "(pickmove)", "(mvs)")
    text = """(settings :alpha 0.5) (edit) (controller)
    (defcontroller (mvn)) (reload) (controller) (settings)"""
    values = piped(text, "mine.sexp").values
    assert values[2] == values[5] == "(if (< y *limit*) (wander) (mvs))"
    assert ":alpha 0.5" in values[6] and "(mvs)" in mine.read_text()


def test_loading_enters_the_files_world_but_reloading_does_not(piped, mine):
    text = '(in-world "large-maze") (reload) (world) (load "mine.sexp") (world)'
    assert piped(text, "mine.sexp").values[2::2] == ['"large-maze"', '"small-maze"']


def test_editing_a_controller_that_has_no_file(piped, monkeypatch):
    use_editor(monkeypatch, "(mvn)", "(mve)")
    text = (
        '(in-world "small-maze") (defun f () (mvn)) (defcontroller (f)) (edit) (step) (undo) (step)'
    )
    values = piped(text).values
    assert "move-east" in values[-3] and "move-north" in values[-1]


def test_a_users_function_may_take_a_commands_name(piped):
    text = (
        '(defun step (a) a) (defun set-controller ()) (in-world "small-maze") (defcontroller (mvn))'
    )
    values = piped(f"{text} (step 5) (rgp:step) (getf (step-episode) :steps)").values
    assert values[-3] == "5" and values[-2].startswith("(:step 1 ") and values[-1] == "50"


def test_switching_worlds_swaps_their_words(piped):
    text = '(in-world "small-maze") (mvn) (in-world "cartpole") (push-left) (mvn) x'
    answer = piped(text, failing=True)
    assert answer.values[-1].startswith("(:step 1 :action (push-left)")
    assert "function `mvn`" in answer.messages and "variable `x`" in answer.messages


def test_trace_follows_the_controllers_calls(piped):
    text = '(in-world "small-maze") (defun f (a) a) (defcontroller (act (f 2))) (trace f) (step)'
    assert piped(text).values[-3:-1] == ["  0: (f 2)", "  0: f returned 2"]


def test_the_expansion_numbers_choices_as_the_qtable_does(piped):
    text = """(in-world "small-maze") (defmacro twice (a) `(if (< x 1) ,a ,a)) (defun f () (mvs))
    (defcontroller (cond ((< y 1) (twice (mvn))) (t (f)))) (expand)"""
    assert piped(text).values[-1] == (
        "(progn (defun f nil (indexed-choice 0 (move-south))) (cond ((< y 1) (if (< x 1)"
        " (indexed-choice 1 (move-north)) (indexed-choice 2 (move-north)))) (t (f))))"
    )


def test_the_tools_take_forms_files_and_the_controller(piped, mine):
    text = """(simplify '(if (< x 1) (if (< x 2) (mvn) (mvs)) (mve))) (load "figure-8-evolved")
    (simplify) (diff (controller)) (diff '(mvn) '(mve)) (< 0 (length (diff)))
    (diff "mine.sexp" "mine.sexp") (export :to :python :file "out.py") (export '(mvn) :to :dot)"""
    values = piped(text).values
    assert values[0] == "(if (< x 1) (mvn) (mve))"
    assert values[3] == values[6] == "nil" and values[5] == "t"
    assert "(mvn) (mve)" in values[4] or "mvn mve" in values[4]
    assert any(line.startswith("digraph") for line in values)
    exported = {}
    exec(Path("out.py").read_text(), exported)
    assert exported["act"]((0, 0)) in range(4)


def test_evolving_gives_the_champion_and_writes_nothing(piped):
    text = """(load "figure-8-simplified")
    (equal (evolve :from t :paper t :population 20 :generations 2 :workers 1) (controller)) (run)"""
    is_current, fitness = piped(text).values[-2:]
    assert is_current == "t" and float(fitness) > 3.57
    assert not list(Path().iterdir())


def test_a_result_may_be_kept_under_the_name_of_a_controllers_parameter(piped):
    answer = piped(
        """(defun west-of (n) (< x n))
        (defcontroller (if (west-of 2) (mve) (pickmove)))
        (step 2) (defparameter n (step 3)) (getf (step) :step)""",
        world="small-maze",
    )
    assert answer.values[-1] == "6"


def test_a_plot_and_a_trace_replace_no_file(piped):
    answer = piped(
        """(in-world "motor" :max-steps 20) (defcontroller (act (integral 0.1)))
        (plot t '(act 1) 'volts) (run :trace "t.csv") (plot :file "t.csv")""",
        failing=True,
    )
    assert "volts  * controller  . (act 1)" in answer.messages
    assert "t.csv already exists" in answer.messages
    assert len(Path("t.csv").read_text().splitlines()) == 1 + 3 * 20
