"""What the memory operators and `defstate` mean in the interpreter, and how they lower."""

import os
from contextlib import suppress

import pytest
from random_programs import MemoryWriter
from small_worlds import Drift, Thrust
from support import maze, program

import sexp_rgp
from sexp_rgp.agent.lifetime import Lifetime, live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.plain import obstacle
from sexp_rgp.ir.interface import Variable
from sexp_rgp.ir.lowering import lower
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.trees.simplify import simplify
from sexp_rgp.views.rollouts import watch


class Wire(Thrust):
    """Its one control shows a number as it is."""

    controls = (Variable("out", -1e9, 1e9),)


def outputs(text, *episodes):
    """The control at each step, where `u` takes these values in each episode."""
    phenotype, found = Phenotype(program(text), Wire()), []
    for inputs in episodes or [[1.0, 3.0, -2.0]]:
        phenotype.begin_episode()
        found += [phenotype.act((u, 0.0, 0))[0] for u in inputs]
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(act (previous u))", [1, 1, 3]),
        ("(act (previous (previous u)))", [1, 1, 1]),
        ("(act (if (previous (> u 2)) 1 0))", [0, 0, 1]),
        ("(act (delta u))", [0, 2, -5]),
        ("(act (integral u))", [1, 4, 2]),
        ("(act (integral u 2.5))", [1, 2.5, 0.5]),
        ("(act (integral (- u) -2.5))", [-1, -2.5, -0.5]),
        ("(act (smooth 0.5 u))", [1, 2, 0]),
        ("(act (clock))", [0, 1, 2]),
        ("(act (if (< u 2) (integral u) 9))", [1, 9, -1]),
        ("(act (if (< u 0) (clock) 9))", [9, 9, 2]),
        ("(defun f (a) (integral a)) (act (+ (f u) (f 10)))", [11, 24, 32]),
        ("(defun f (a) (integral a)) (defun g (a) (f a)) (act (- (g u) (g 1)))", [0, 2, -1]),
        ("(flet ((f (a) (delta a))) (act (+ (f u) (f 7))))", [0, 2, -5]),
        ("(defmacro twice (a) `(+ ,a ,a)) (act (twice (integral u)))", [2, 8, 4]),
        ("(defun f (n) (if (= n 0) 0 (+ (integral n) (f (1- n))))) (act (f 2))", [3, 6, 9]),
        ("(let ((sum 0)) (dotimes (i 2) (setf sum (integral 1))) (act sum))", [2, 4, 6]),
        ("(defstate n 10) (act (incf n))", [11, 12, 13]),
        ("(defstate all (vector (list 0))) (act (incf (car (aref all 0))))", [1, 2, 3]),
        ("(defun f () (delta u)) (defun delta (a) (* 2 a)) (act (f))", [2, 6, -4]),
        ("(defmacro clock () 7) (act (clock))", [7, 7, 7]),
        ("(defun defstate (a) a) (act (defstate u))", [1, 3, -2]),
        ("(defvar integral 5) (let ((delta 1)) (act (+ integral delta (delta u))))", [6, 8, 1]),
    ],
)
def test_each_episode_gives_the_same(text, expected):
    assert outputs(text, [1.0, 3.0, -2.0], [1.0, 3.0, -2.0]) == expected * 2


def test_a_global_lasts_for_the_lifetime():
    assert outputs("(defvar *n* 0) (act (incf *n*))", [0.0, 0.0], [0.0]) == [1, 2, 3]
    lifetime = live(program("(defvar *n* 0) (act (incf *n*))"), Wire(), 0)
    assert lifetime.phenotype.memory() == [("*n*", lifetime.steps)]
    lifetime.live_again(0)
    assert lifetime.phenotype.memory() == [("*n*", lifetime.steps)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(act (delta t))", "`delta` needs a number"),
        ("(act (smooth nil u))", "`smooth` needs a number"),
        ("(act (integral u t))", "`integral` needs a number"),
        ("(act (integral 1e308))", "too large for a float"),
        ("(act (clock 1))", "takes 0 arguments"),
        ("(defstate u 0) (act u)", "read-only"),
    ],
)
def test_errors_name_their_cause(text, cause):
    with pytest.raises(RgpError, match=cause):
        outputs(text)


def test_memory_is_listed_with_labels_and_asking_leaves_no_mark():
    text = "(defstate n 0) (defvar *k* 2) (defun f (a) (integral a)) (act (+ (f u) (f (incf n))))"
    phenotype = Phenotype(program(text), Wire())
    for _ in range(2):
        phenotype.act((5.0, 0.0, 0))
        phenotype.options_at((7.0, 0.0, 0))
    assert phenotype.memory() == [("n", 2), ("(integral a) in f", 10), ("(integral a) in f #2", 3)]


def test_the_clock_counts_a_move_by_hand():
    lifetime = Lifetime(program("(act (clock))"), Drift(), 0)
    lifetime.step(1)
    assert [lifetime.step().action for _ in range(2)] == [1, 2]


@pytest.mark.parametrize(
    ("text", "remembers"),
    [
        ("(defvar *n* 0) (defun f () *n*) (if (< (f) 2) (act (incf *n*)) (act 0))", True),
        ("(defvar *n* 0) (defun unused () (incf *n*)) (act *n*)", False),
        ("(let ((a u)) (incf a) (when (> a 2) (setf a 2)) (act a))", False),
        ("(defun delta (a) a) (act (delta u))", False),
        ("(let ((unused (integral u))) (act 0))", True),
    ],
)
def test_lowering_tells_what_remembers(text, remembers):
    assert lower(program(text), Wire()).effects.remembers == remembers
    assert (obstacle(program(text), Wire()) is not None) == remembers


def test_random_programs_with_memory_lower():
    for seed in range(50):
        lower(program(MemoryWriter(Thrust(), seed).program()), Thrust())


@pytest.mark.parametrize("minimal", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "(if (< u 0) (act (integral v)) (act (integral v)))",
        "(defun f () (delta v)) (if (< u 0) (act (f)) (if (< u 1) (act 0) (act (f))))",
        "(defun g () (f)) (defun f () (delta v)) (if (< u 0) (act (g)) (act (g)))",
        "(if (< u 0) (act (funcall #'delta v)) (act (funcall #'delta v)))",
        "(act (- (previous v) (min (integral u) (integral u))))",
    ],
)
def test_simplify_keeps_cells_apart(text, minimal):
    simplified = simplify(program(text), Wire(), minimal=minimal)
    assert simplified.after == simplified.before


@pytest.mark.parametrize("world", [Drift(), Thrust()])
def test_simplify_keeps_the_lifetime_of_random_programs(world):
    def moves(controller):
        found = []
        with suppress(RgpError):
            found.extend(move.action for move in Lifetime(controller, world, 0).moves())
        return found

    saved = 0
    for seed in range(int(os.environ.get("RGP_CASES", 400)) // 16):
        controller = program(MemoryWriter(world, seed).program())
        simplified = simplify(controller, world)
        saved += simplified.before - simplified.after
        assert moves(simplified.program)[: len(moves(controller))] == moves(controller)
    assert saved


def test_a_controller_remembers_until_it_is_reset():
    text = "(defvar *calls* 0) (act (+ (* 0.001 (incf *calls*)) (integral tacho)))"
    controller = sexp_rgp.parse(text, "motor")
    first = [controller([0.0, 2.0])[0] for _ in range(2)]
    controller.reset()
    assert [*first, controller.act([0.0, 2.0])[0]] == pytest.approx([2.001, 4.002, 2.003])


def test_a_map_shows_the_moves_that_were_made_with_memory():
    world = maze("..G ... S..")
    rollout = watch(program("(if (evenp (clock)) (mve) (mvn))"), world, 0)
    shown = [rollout.lifetime.phenotype.greedy_options_at(state) for state in rollout.states[:-1]]
    assert shown == [{action} for action in rollout.actions] == [{0}, {2}, {0}, {2}]
    assert "It has memory" in rollout.policy_caption()
    assert "memory" not in watch(program("(mve)"), world, 0).policy_caption()
