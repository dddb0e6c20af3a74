"""Each rule, and each rewrite that looks right and is not."""

from itertools import product

import pytest
from support import maze, program

from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read
from sexp_rgp.trees.meanings import ARITHMETIC, ARITIES, SEALED, TESTS_OF_ONE
from sexp_rgp.trees.rewriting import walk
from sexp_rgp.trees.rewriting.log import Rewrite
from sexp_rgp.trees.simplify import simplify, simplify_form

ROWS = ".....G ...... ...... ...... ...... S....."
FIELD = maze(ROWS)

ANYWHERE = [
    ("(foo (+ 1 2) (/ 1 4) (* 2 0.5))", "(foo 3 1/4 1.0)", "constant folding"),
    ("(+ 1 2 v 3 4)", "(+ 3 v 3 4)", "constant folding"),
    ("(- (- (* 1 (/ (- v 0) 1))))", "v", "exact arithmetic"),
    ("(abs (- (abs v)))", "(abs v)", "exact arithmetic"),
    ("(* 2 (* v 3))", "(* 6 v)", "exact arithmetic"),
    ("(- (sin v) (sin v))", "0.0", "exact arithmetic"),
    ("(< (+ v 0) 3)", "(< v 3)", "idle arithmetic"),
    ("(< (+ v (* 0 w)) (- u u))", "(< v 0)", "idle arithmetic"),
    ("(act (* 3 (+ 0 (if p (- 0 v) w))))", "(act (* 3 (if p (- v) w)))", "idle arithmetic"),
    ("(let ((i (integral v 0.282)) (d (delta v))) d)", "(let ((d (delta v))) d)", "unused binding"),
    ("(let* ((i (clock)) (j (smooth 0.5 i))) (f) v)", "(progn (f) v)", "unused binding"),
    ("(if (and p t) a b)", "(if p a b)", "Boolean identity"),
    ("(or nil p (or q nil))", "(or p q)", "Boolean identity"),
    ("(if (< v 1) t nil)", "(< v 1)", "Boolean identity"),
    ("(and (foo) nil (bar))", "(and (foo) nil)", "Boolean identity"),
    ("(if (not (not p)) a b)", "(if p a b)", "double negation"),
    ("(not (< v 1))", "(>= v 1)", "negated comparison"),
    ("(and (not p) (not q))", "(not (or p q))", "De Morgan"),
    ("(if (in-region 3 1 0 4) a b)", "b", "empty region"),
    ("(if (< v 1) (if (< v 2.5) a b) c)", "(if (< v 1) a c)", "decided by context"),
    ("(if (< a b) (if (>= a b) 1 2) 3)", "(if (< a b) 2 3)", "decided by context"),
    ("(if (< (* a b) 1) (if (> (* a b) 2) 1 2) 3)", "(if (< (* a b) 1) 2 3)", "dead branch"),
    ("(and (< v 5) p (< v 3))", "(and p (< v 3))", "redundant conjunct"),
    ("(or (< v 3) (< v 5))", "(< v 5)", "redundant disjunct"),
    ("(and (>= v 1) (<= v 2.5))", "(<= 1 v 2.5)", "simpler test"),
    ("(if (not (foo)) a b)", "(if (foo) b a)", "flipped branches"),
    ("(if (< v 1) (foo a) (foo a))", "(foo a)", "equal branches"),
    ("(if (foo) (+ a b) (+ a b))", "(progn (foo) (+ a b))", "equal branches"),
    ("(if p (mve) (if q (mve) (mvn)))", "(if (or p q) (mve) (mvn))", "shared branch"),
    ("(if (< v 1) a (if (< v 2) a b))", "(if (< v 2) a b)", "covered branch"),
    ("(choice (move-east) (move-east))", "(mve)", "repeated options"),
    ("(choice-1 (if p (mve) (mvn)))", "(if p (mve) (mvn))", "one-way choice"),
    ("(cond ((> 1 2) a) (p b) (t c) (q d))", "(if p b c)", "shorter form"),
    ("(when (< v 1) (unless (< v 2) (foo)) (bar))", "(when (< v 1) nil (bar))", "dead branch"),
    (
        "(let ((a (+ 1 1))) (lambda (b) (* b 1 a)))",
        "(let ((a 2)) (lambda (b) (* b a)))",
        "exact arithmetic",
    ),
]
IN_FIELD = [
    ("(if (< x 6) (mve) (mvn))", "(mve)", "decided by bounds"),
    ("(if (> x 2) (if (>= obs-0 3) a b) c)", "(if (> x 2) a c)", "decided by context"),
    ("(if (in-region 0 5 2 9) a b)", "(if (>= y 2) a b)", "simpler test"),
    ("(and (> x 0) (< x 3) (> y 1) (< y 4))", "(in-region 1 2 2 3)", "simpler test"),
    ("(foo (+ x 0) (* x 0) (- y y))", "(foo x 0 0)", "exact arithmetic"),
    ("(foo (- (+ 1 (* 3 x) y 2) x y))", "(foo (+ (* 2 x) 3))", "exact arithmetic"),
    ("(< (+ x 1) 3)", "(< x 2)", "shifted threshold"),
    ("(choice (move-east) (move-west) (move-north) (move-south))", "(pickmove)", "named choice"),
]


@pytest.mark.parametrize(
    ("world", "text", "expected", "rule"),
    [(None, *case) for case in ANYWHERE] + [(FIELD, *case) for case in IN_FIELD],
)
def test_a_rule_applies_and_is_explained(world, text, expected, rule):
    result = simplify_form(read(text), world)
    assert write(result.form) == expected
    assert rule in [step.rule for step in result.steps]
    assert (result.steps[0].before, result.steps[-1].after) == (result.before, result.after)


def test_every_rule_is_shown_above():
    asked_for = {"minimal tree", "collected terms", "linear test", "inlined call"}
    assert {rule for *_, rule in ANYWHERE + IN_FIELD} == set(Rewrite) - asked_for


@pytest.mark.parametrize(
    "text",
    [
        *("(+ v 0)", "(* v 0)", "(* v 1.0)", "(- v v)", "(/ v v)", "(+ (+ v 1) 2)", "(- 0 v)"),
        *("(/ 1 0)", "(sqrt -1)", "(* 1e308 10)", "(if (< (/ 1 v) 1) a a)", "(not (< (* a b) 1))"),
        *("(not (not v))", "(and v t)"),
        *("'(+ 1 2)", "`(+ 1 2)", "(case k ((+ 1 2) a))", "(if)", "(not a b)", "(+ 1 . 2)"),
        *("(* 3 (* 5 v))", "(* 0.5 (* 3 v))", "(* 2.0 (* 3 v))", "(< (+ (/ v 3) (* 0 w)) 1)"),
        *("(< (atan (+ v 0) -1) 0)", "(< (foo (+ v 0)) 0)", "(< (* 0 (/ 1 v)) 1)"),
        *("(< (* 0 (picknum2 1 2)) 1)", "(< (- (delta v) (delta v)) 1)"),
        *("(let ((i (integral (/ 1 v)))) w)", "(let ((i (delta (picknum2 1 2)))) w)"),
        *("(let ((i (integral))) w)", "(let* ((i (delta v)) (j (foo i))) w)"),
        "(let ((x 1)) (in-region 0 1 0 1))",
        "(and (foo) (foo))",
        "(and (/= d 0) (> (/ 1 d) 1) (> d 0))",
        "(if (> v 2) (if (>= v 3) a b) c)",
        "(if (< v 1) (progn (foo) (if (< v 2) a b)) c)",
        "(if (< v 1) (progn (setq v 5) (if (< v 2) a b)) c)",
        "(if (< v 1) (let ((v 5)) (if (< v 2) a b)) c)",
        "(if (< v 1) (lambda nil (if (< v 2) a b)) c)",
        "(if (< i 1) (while (< i 5) (incf i)))",
        "(if p (if q (mve) (mve)) (pickmove))",
        "(if p (pickmove) (pickmove))",
        "(if p (choice (mve) (mve)) (randmove))",
        "(choice (move-east) (move-east) (move-west))",
        "(if (in-region (picknum2 3 4) 1 0 0) (mve) (mvn))",
    ],
)
def test_what_would_change_a_result_is_left(text):
    result = simplify_form(read(text))
    assert (write(result.form), result.notes) == (write(read(text)), ())


@pytest.mark.parametrize(
    "text",
    [
        "(let ((x 9)) (if (< x 6) (mve) (mvn)))",
        "(defun f (x) (if (< x 6) (mve) (mvn))) (f 9)",
        "(defun between (a b c) t) (if (between 3 x 1) (mve) (mvn))",
        "(defun between (a b c) t) (if (and (> x 1) (< x 4)) (mve) (mvn))",
        "(defvar *k* 1) (defun f () (act *k*)) (let ((*k* 2)) (f))",
        "(defmacro go-on () '(act k)) (let ((k (clock))) (go-on))",
        "(defun integral (v) (print v)) (let ((i (integral x))) (mve))",
        "(defparameter *k* 1/3) (if (< (+ *k* 0.0) 1/3) (mve) (mvn))",
        "(defmacro show (form) `',form) (show (+ 1 2))",
        "(defmacro east () '(mve)) (if (< x 1) (pickmove) (if (< y 1) (east) (east)))",
        "(defun f (v) (* (floor v) 1)) (multiple-value-list (f 2.5))",
    ],
)
def test_a_program_s_own_meanings_are_respected(text):
    result = simplify(program(text), FIELD)
    assert (result.program.text(), result.notes) == (text + "\n", ())


def test_a_choice_in_a_function_is_one_qstate_already():
    text = "(defun f () (pickmove)) (if (< x 1) (f) (f))"
    assert write(simplify(program(text), FIELD).program.controller) == "(f)"


def test_a_choice_among_equal_options_still_makes_an_optional_episode():
    form = read("(choice (move-east) (move-east))")
    assert simplify_form(form, maze(ROWS, multiple_episodes="optional")).after == 3


def test_the_checker_stops_a_faulty_rule(monkeypatch):
    monkeypatch.setattr(walk, "simplify_choice", lambda term, *_: term.args[0])
    text = "(if (in-region 4 4 1 1) (choice (mve) (mvn)) (mvs))"
    result = simplify_form(read(text), FIELD)
    assert write(result.form) == text
    assert "x = 4, y = 1" in result.notes[0]


@pytest.mark.parametrize(
    ("opening", "last", "size"),
    [
        ("(not ", "(< v 1)", 3),
        ("(- ", "v", 1),
        ("(and p{} ", "q", 3002),
        ("(if (< v {}) a ", "b", 6),
    ],
)
def test_depth_is_no_limit(opening, last, size):
    text = "".join(map(opening.format, range(3000))) + last + ")" * 3000
    assert simplify(program(text), None).after == size


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(f (expt 2 -1) (rem 7 2) (signum -3) (float 1))", "(f 1/2 1 -1 1.0)"),
        ("(f (floor 7 2) (log 0) (mod 1.0 1))", "(f (floor 7 2) (log 0) (mod 1.0 1))"),
        (
            "(f (1+ v) (min 1 2 v) (max v v v) (unknown v v))",
            "(f (1+ v) (min 1 v) v (unknown v v))",
        ),
    ],
)
def test_all_of_the_table_s_arithmetic_is_known_and_no_other(text, expected):
    result = simplify_form(read(text))
    assert (write(result.form), result.notes) == (expected, ())


def test_no_macro_of_the_language_is_taken_for_a_function():
    forms = {d.name for d in Interpreter().definitions() if d.kind not in ("function", "variable")}
    assert {name for name in forms if name[0] != "%"} - SEALED - ARITIES.keys() == set()


@pytest.mark.parametrize("name", sorted(ARITHMETIC | TESTS_OF_ONE))
def test_the_checker_and_the_interpreter_agree_on_constants(name):
    numbers = ["0", "-0.0", "1.0", "-3", "1/2", "1e308"]
    for arguments in [*product(numbers), *product(numbers, repeat=2)]:
        assert simplify_form(read(f"(f ({name} {' '.join(arguments)}))")).notes == ()
