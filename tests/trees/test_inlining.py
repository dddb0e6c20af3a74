"""Inlining: plain trees that offer the same options, and refusals by name and place."""

import pytest
from small_worlds import Drift
from support import count_tests, maze, program

from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.plain import plain_form
from sexp_rgp.agent.program import load_program
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.printer import write

WORLD = maze("...G .... S...")


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("(if (in-region 0 1 0 1) (pickmove) (choice (mvn) (move-west)))", None),
        ("(cond ((< obs-0 1) (mve)) (t (mvn)))", "(if (< x 1) (mve) (mvn))"),
        ("(progn (when (zerop y) (mvn)) (mvs))", "(if (= y 0) (mvn) (mvs))"),
        ("(or (and (> x 1) (mvn)) (mve))", "(if (> x 1) (mvn) (mve))"),
        ("(case x ((0 1) (mve)) (t (mvn)))", "(if (or (= x 0) (= x 1)) (mve) (mvn))"),
        ("(let ((x y) (y x)) (if (< x y) (mve) (mvn)))", "(if (< y x) (mve) (mvn))"),
        (
            "(let ((x 3)) (if (in-region x 3 0 0) (mve) (mvn)))",
            "(if (in-region 3 3 0 0) (mve) (mvn))",
        ),
        ("(defun f () x) (let ((x 1)) (act (- (f) (f) x -1)))", "(act (- x x 1 -1))"),
        ("(defvar *a* 1) (setq *a* 2) (act *a*)", "(move-north)"),
        ("(defparameter *w* '(3 1)) (act (nth 1 *w*))", "(move-west)"),
        ("(defun f (a &optional (b 2) &key (c a)) (+ a b c)) (act (f 0))", "(act (+ 0 2 0))"),
        ("(defmacro both (m) `(choice ,m ,m)) (both (mvn))", "(choice (mvn) (mvn))"),
        ("(let ((a 1)) (flet ((f (b) (+ a b))) (act (f (f 0)))))", "(act (+ 1 (+ 1 0)))"),
        ("(defun loops () (loops)) (mvn)", "(mvn)"),
    ],
)
def test_plain_trees(text, plain):
    assert write(plain_form(program(text), WORLD)) == (plain or text)
    before, after = (Phenotype(program(each), WORLD) for each in (text, plain or text))
    assert all(before.options_at(state) == after.options_at(state) for state in WORLD.states())


@pytest.mark.parametrize(
    ("text", "words", "column"),
    [
        ("(defun f (n) (f n)) (act (f 1))", "`f` .* recursive", 14),
        ("(defvar *n* 0) (act (incf *n*))", "`\\*n\\*` remembers", 21),
        ("(progn (print x) (mvn))", "`print`", 8),
        ("(progn (dotimes (i 3) i) (mvn))", "`dotimes`", 8),
        ("(act (random 4))", "`random`", 6),
        ("(defvar *n* (random 4)) (act *n*)", "random numbers", 30),
        ("(defvar *n* 0) (let ((*n* 1)) (act *n*))", "rebinding the global `\\*n\\*`", 16),
        ("(let ((x 1)) (defun f () x)) (act (f))", "`f` .* top level", 35),
        ("(let ((a (choice 0 1))) (flet ((f () a)) (act (+ (f) (f)))))", "`a` holds a", 38),
        ("(act (+ 1 (mvn)))", "action where a value is wanted", 11),
        ("(mvnn)", "did you mean `mvn`", 1),
        ("(if (between 1 x) (mvn))", "takes 3 arguments", 5),
    ],
)
def test_refusals(text, words, column):
    with pytest.raises(RgpError, match=words) as caught:
        plain_form(program(text), WORLD)
    assert caught.value.span.column == column


def test_case_on_a_real_number_is_refused_since_eql_is_not_equality():
    with pytest.raises(RgpError, match="whole numbers"):
        plain_form(program("(case u (0 (left)) (t (right)))"), Drift())


def test_exponential_inlining_is_refused():
    doubling = "".join(f"(defun f{n + 1} (a) (+ (f{n} a) (f{n} a)))" for n in range(60))
    with pytest.raises(RgpError, match="over the limit"):
        plain_form(program(f"(defun f0 (a) a) {doubling} (act (f60 x))"), WORLD)


def test_deep_trees():
    text = "(if (< x 1) (mvn) " * 5000 + "(mve)" + ")" * 5000
    assert count_tests(program(text), WORLD) == 5000


def test_tests_are_counted_with_definitions_inlined():
    text = "(defun low (a) (and (< a 1) (between 0 a 2))) (if (or (low x) (low y)) (mvn) (mve))"
    assert count_tests(program(text), WORLD) == 4
    assert count_tests(load_program("figure-8-simplified"), WORLD) == 5
