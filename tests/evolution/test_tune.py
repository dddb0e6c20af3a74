"""`rgp tune`: which numbers it takes, that it keeps the text, and that its scores are true."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import program, rgp, rgp_json

import sexp_rgp
from sexp_rgp.agent.lifetime import live
from sexp_rgp.engine.executor import Executor
from sexp_rgp.randomness import derive
from sexp_rgp.runs.tuning import Tuning
from sexp_rgp.search.tuning.job import new_tuning_job
from sexp_rgp.search.tuning.parameters import parameters_of
from sexp_rgp.search.tuning.search import TuningSearch
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.catalog import open_world

TANK = """(defworld tank
  (:state (level (uniform 0.0 2.0)))
  (:controls (flow -50.0 50.0))
  (:step (incf level (* 0.5 (- flow 0.4))))
  (:reward (- (abs (- level 1.0))))
  (:settings :max-steps 8 :episodes 2))
"""
# The best controller of the tank is (act (+ 0.4 (* 2 (- 1 level)))), which scores 0.
LINEAR = "(defparameter *k* {})\n(defparameter *bias* {})\n(act (+ *bias* (* *k* (- 1 level))))\n"
QUICK = {"seed": 1, "workers": 1}


@pytest.fixture(autouse=True)
def tank(scratch_folder):
    Path("tank.world").write_text(TANK)


def tuned(text, **options):
    return sexp_rgp.tune(sexp_rgp.parse(text), "tank.world", **QUICK | options)


def picked(text, world="tank.world", only=()):
    """The text, with each number to be tuned as R, or as W if it stays whole."""
    for one in reversed(parameters_of(program(text), open_world(world), only)):
        text = text[: one.span.start] + "RW"[one.is_whole] + text[one.span.end :]
    return text


@pytest.mark.parametrize(
    ("world", "marked"),
    [
        ("tank.world", "(defparameter *k* R) (defconstant b R) (act (+ b (* *k* *k* 3 level)))"),
        ("tank.world", "(defparameter *idle* 1) (defun f () (* R level)) (act (+ R (f)))"),
        ("tank.world", "(defvar *k* R) (defvar *sum* 0.0) (act (* *k* (incf *sum* level)))"),
        ("tank.world", "(defstate s 0.0) (defmacro add (x) `(incf s ,x)) (act (* R (add level)))"),
        ("tank.world", "(defvar *k* R) (defvar *j* (* 2 *k*)) (act *j*)"),
        ("tank.world", "(defvar *w* #(R R)) (act (+ (aref *w* 0) (* level (aref *w* 1))))"),
        ("tank.world", "(defvar *w* (list 0 0)) (act (* R (incf (nth 1 *w*) level)))"),
        ("tank.world", "(act (* R (expt level 2))) ; 5 and #|6|#"),
        ("tank.world", "(defvar *n* W) (defvar *k* R) (act (* *k* (expt level *n*)))"),
        ("tank.world", "(defun each (n) (= (mod (clock) n) 0)) (act (if (each 3) R R))"),
        ("tank.world", "(act (if (< (clock) W) R (loop repeat 3 sum (* R level))))"),
        ("tank.world", "(act (* R (gcd 4 6)))"),
        ("cartpole", "(act (if (> (* R angle) R) 1 0))"),
        ("cartpole", "(case (floor angle R) ((0 1) (act 1)) (t (act 0)))"),
        ("easy-maze", "(defun far (n) (> x n)) (if (or (far W) (in-region W W W W)) (mvn) (mve))"),
    ],
)
def test_the_numbers_that_it_takes(world, marked):
    assert picked(re.sub("[RW]", "1", marked), world) == marked


def test_only_takes_globals_with_or_without_stars_and_functions():
    text = "(defvar *a* 1) (defvar *b* (* 1 *a*)) (defun f () 1) (act (+ *b* (f) 1))"
    assert picked(text, only=["b", "f"]) == text.replace("* 1 *a", "* R *a").replace(
        ") 1) (", ") R) ("
    )


OWN_WORLD = "(defparameter *goal* 1.0)" + TANK.replace("level 1.0", "level *goal*")


def test_the_worlds_own_numbers_are_left_alone():
    text = f"{OWN_WORLD}(act (* 0.1 (- *goal* level)))"
    found = sexp_rgp.tune(sexp_rgp.parse(text), **QUICK, generations=12)
    assert found.best.text.startswith(OWN_WORLD) and found.fitness > found.start_fitness


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (LINEAR.format(1, 1), {"only": "*k*,*bais*"}, "did you mean `\\*bias\\*`"),
        (LINEAR.format(1, 1), {"only": ","}, "takes the names"),
        (LINEAR.format(1, 1), {"p_mut": 0.1}, "no effect on the search `tune`"),
        ("(defvar *a* 1) (act 1)", {"only": "a"}, "does not use `\\*a\\*`"),
        ("(defvar *a* 1) (defvar *b* *a*) (act *b*)", {"only": "b"}, "no number of its own"),
        (f"{OWN_WORLD}(act *goal*)", {"only": "goal"}, "belongs to the world"),
        ("(act level)", {}, "no number to tune"),
        ("(act (* 2 levl))", {}, "unbound variable"),
    ],
)
def test_what_cannot_be_tuned_is_refused(text, options, cause):
    with pytest.raises(RgpError, match=cause):
        tuned(text, out="run", **options)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("text", "way"),
    [
        ("(act (+ *a* (* *b* *a* level)))", "template"),
        ("(defvar *c* (/ *a* 4)) (act (* *b* *c*))", "lowered"),
        ("(defvar *c* (max *a* -50)) (act (* *b* *c*))", "lowered"),
        ("(defmacro m () (if (> *a* 0) 'level '*b*)) (act (m))", "lowered"),
        ("(act (apply #'* (list *a* *b* level)))", "interpreted"),
    ],
)
def test_each_way_of_scoring_gives_what_the_text_means(text, way):
    job = new_tuning_job(
        program(f"(defvar *a* 1) (defvar *b* 1) {text}"), open_world("tank.world"), 1
    )
    rows = np.array([[0.5, -0.25], [-70.0, 0.01], [0.0, 3.0]])
    with Executor(1) as executor:
        scorer = Tuning(job).open(executor, lambda: None).scorer
        scores = scorer.scores(rows, 2, 7)
    assert way == (
        "template" if scorer.template else "lowered" if scorer.evaluator else "interpreted"
    )
    for row, fitness in zip(rows, scores, strict=True):
        expected = [live(scorer.text(row), job.world, derive(7, n)).fitness for n in range(2)]
        assert fitness == pytest.approx(expected)


@pytest.mark.parametrize("start", [(0, 0), (200, 40), (0.02, 0.004), (-2, -0.4)])
def test_it_finds_the_optimum_from_a_bad_guess_and_writes_it_briefly(start):
    found = tuned(LINEAR.format(*start), generations=60)
    assert found.best.text == LINEAR.format(2.0, 0.4)
    assert found.fitness == pytest.approx(0, abs=1e-9) and found.start_fitness < -1


def test_an_original_that_is_no_worse_is_kept():
    found = tuned(text := LINEAR.format("2", "4e-1"), generations=8)
    assert found.kept_original and found.best.text == text
    assert found.fitness == found.start_fitness and "original is kept" in repr(found)


def test_an_original_that_fails_is_mended():
    found = tuned("(defvar *k* 0.0) (act (/ (- 1 level) *k*))", generations=8)
    assert found.start_fitness == -np.inf and found.fitness > -3
    assert "division by zero" in found.summary()["comparison"]["error"]


def test_the_command_keeps_every_other_byte_and_reports_the_saved_texts_score():
    text = "\ufeff; Gain 1.5\r\n(DEFPARAMETER  *K*\t1/10) ; é\n(defvar *b* 0)\r\n\r\n(act (+ *b* (* *k* (- 1 level))))"  # fmt: skip # noqa: E501
    Path("mine.sexp").write_bytes(text.encode())
    options = ("--world", "tank.world", "--seed", 1, "--workers", 1, "--generations", 10)
    found = rgp_json("tune", "mine.sexp", *options, "--only", "*k*", "--in-place")
    saved = Path(found["best_program"]).read_bytes()
    before, after = map(re.escape, text.split("1/10"))
    assert re.fullmatch(rf"{before}\d\.\d{{1,5}}{after}", saved.decode())
    assert Path("mine.sexp").read_bytes() == saved
    Path("old.sexp").write_bytes(text.encode())
    episodes = found["comparison"]["programs"][0]["episodes"]
    again = sexp_rgp.evaluate(["old.sexp", "mine.sexp"], "tank.world", episodes=episodes, **QUICK)
    assert [one.fitness.mean for one in again.programs] == [
        found["start_fitness"],
        found["best_fitness"],
    ]
    assert sexp_rgp.load(Path(found["folder"], "evolved.sexp")).world.name == "tank.world"
    alone = sexp_rgp.evaluate(found["folder"], episodes=episodes, **QUICK)
    assert alone.programs[0].fitness.mean == found["best_fitness"]
    assert "file of your own" in rgp("tune", "-", "--in-place", input="(act 1)").stderr


def test_an_interrupted_run_resumes_to_the_result_of_an_unbroken_one(monkeypatch):
    Path("mine.sexp").write_bytes(original := LINEAR.format(0, 0).replace("\n", "\r\n").encode())
    whole = sexp_rgp.tune("mine.sexp", "tank.world", **QUICK, generations=14, out="whole")
    advance = TuningSearch.advance

    def advance_until_ctrl_c(search):
        if search.generation == 6:
            search.executor.interrupt()
        return advance(search)

    with monkeypatch.context() as patch:
        patch.setattr(TuningSearch, "advance", advance_until_ctrl_c)
        broken = sexp_rgp.tune("mine.sexp", "tank.world", **QUICK, generations=14, out="broken")
    assert broken.ending == "interrupted" and broken.fitness > broken.start_fitness
    assert sexp_rgp.resume("broken", workers=2).fitness == whole.fitness
    for name in ("best.sexp", "history.csv", "result.json"):
        assert Path("broken", name).read_bytes() == Path("whole", name).read_bytes()
    assert sexp_rgp.resume("whole").start_fitness == whole.start_fitness
    assert Path("mine.sexp").read_bytes() == original


def test_it_tunes_through_gym():
    text = "(defparameter *lead* -1) (act (if (> (+ angle (* *lead* spin)) 0) 1 0))"
    found = sexp_rgp.tune(
        sexp_rgp.parse(text), "gym:CartPole-v1", **QUICK, generations=2, max_steps=40
    )
    assert found.start_fitness < 15 and found.fitness == 40


def test_at_the_prompt_save_writes_the_new_numbers_and_undo_takes_them_back():
    text = '(in-world "tank.world")\n; Mine.\n' + LINEAR
    Path("mine.sexp").write_text(text.format(0, 0.4))
    typed = "(tune :only '(*k*) :generations 30 :workers 1) (save) (list *k*) (undo) (list *k*)"
    lines = rgp("repl", "mine.sexp", "--seed", 1, input=typed).stdout.splitlines()
    assert (lines[-3], lines[-1]) == ("(2.0)", "(0)")
    assert Path("mine.sexp").read_text() == text.format(2.0, 0.4)
