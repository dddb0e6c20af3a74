"""Idle arithmetic by default, and `--algebraic`: what goes, what must stay, and random trees."""

from contextlib import suppress
from random import Random

import pytest
from support import maze, program, rgp

import sexp_rgp
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read
from sexp_rgp.trees.equivalence import compare
from sexp_rgp.trees.rewriting import algebra, arithmetic, polynomials, walk
from sexp_rgp.trees.simplify import simplify, simplify_form
from sexp_rgp.worlds.catalog import open_world

PROTECTED = """(defun div (a b) "gplearn's." (if (> (abs b) 0.001) (/ a b) 1.0))
(defun % (a b) (cond ((= b 0) 1) (t (/ a b))))
(defun square (a) (let ((b a)) (* a b)))
"""
FIELD = maze(".....G ...... S.....")


@pytest.fixture(scope="module")
def motor():
    return open_world("motor")


def algebraic(text, world=None):
    return simplify(program(PROTECTED + text), world, algebraic=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(act (+ (- tacho tacho) (* 0 tacho) (+ setpoint 0)))", "(act setpoint)"),
        ("(defun f (e) (+ e 0)) (act (f (delta (+ tacho 0))))", "(act (f (delta tacho)))"),
        ("(let ((i (integral tacho 0.282))) (act (+ tacho (* 0 i))))", "(act tacho)"),
        ("(let ((i (integral tacho))) (if (< 2 1) (act i) (act 1)))", "(act 1)"),
        ("(act (atan (+ tacho 0) -1))", "(act (atan (+ tacho 0) -1))"),
    ],
)
def test_by_default_what_changes_no_action_goes(motor, text, expected):
    result = simplify(program(text), motor)
    assert (write(result.form), result.notes, result.exact) == (expected, (), True)


def test_the_checker_tells_an_unused_cell_from_a_used_one(motor):
    def verdict(left, right):
        return compare(read(left), read(right), motor).verdict

    bound = "(let ((i (integral tacho))) {})".format
    assert verdict(bound("(act tacho)"), "(act tacho)") == "proven"
    assert verdict(bound("(act i)"), "(act 0)") == "different"
    branch = "(if (< tacho 0) {} (act 0))".format
    assert verdict(bound(branch("(act i)")), branch(bound("(act i)"))) == "different"


def test_the_checker_stops_a_zero_that_loses_its_sign(motor, monkeypatch):
    monkeypatch.setattr(walk._Walk, "_signs_matter_to", lambda *_: False)
    result = simplify(program("(act (atan (+ tacho 0) -1))"), motor)
    assert result.after == result.before
    assert "not applied" in result.notes[0]


def test_the_checker_stops_a_false_zero(motor, monkeypatch):
    monkeypatch.setattr(arithmetic.Arithmetic, "_is_zero", lambda _, term: term.head == "-")
    assert "not applied" in simplify(program("(act (- tacho setpoint))"), motor).notes[0]


@pytest.mark.parametrize(
    ("text", "expected", "rule"),
    [
        ("(* 3 (* 5 x))", "(* 15 x)", "collected terms"),
        ("(+ (- x x) (* 0 y) (+ y 0))", "y", "collected terms"),
        ("(+ x 0.1 x 0.2 x)", "(+ (* 3.0 x) 0.3)", "collected terms"),
        ("(+ (* a x) (* x b) (* c x))", "(* x (+ a b c))", "collected terms"),
        ("(- (* (+ x 1) (1+ x)) (* x x))", "(+ (* 2 x) 1)", "collected terms"),
        ("(/ (* x y 2) (* 6 y))", "(/ x 3)", "collected terms"),
        ("(/ (- (* x x) 1) (- x 1))", "(+ x 1)", "collected terms"),
        ("(- (sin (+ a b)) (sin (+ b a)))", "0", "collected terms"),
        ("(cos (- (log (exp x))))", "(cos x)", "collected terms"),
        ("(- (square x) (* x x))", "0", "collected terms"),
        ("(+ (div a b) (div a b) (div a b))", "(* 3 (div a b))", "collected terms"),
        ("(+ (* 3 (delta x)) (* 0 (integral y)) 1 2)", "(+ (* 3 (delta x)) 3)", "collected terms"),
        ("(* 3 (* 5 (picknum2 1 2)))", "(* 15 (picknum2 1 2))", "collected terms"),
        ("(< (+ (* 2 x) (* 4 y) 1) 7)", "(< (+ x (* 2 y)) 3)", "linear test"),
        ("(<= (- 3 (* 2 x)) x)", "(>= x 1)", "linear test"),
        ("(> (- a b) 0)", "(> a b)", "linear test"),
        ("(if (< (+ x 1) x) a b)", "b", "linear test"),
        ("(if (< (* 3 x) 3) (if (< (+ x 1) 5) a b) c)", "(if (< x 1) a c)", "decided by context"),
        ("(+ (* x x) (div (- y y) -0.523))", "(* x x)", "inlined call"),
        ("(f (div x x) (div x 0.0005) (% x (- y y)))", "(f 1 1.0 1)", "inlined call"),
    ],
)
def test_algebra_applies_and_is_explained(text, expected, rule):
    result = algebraic(text)
    assert write(result.form) == expected
    assert rule in [step.rule for step in result.steps]
    assert result.steps[-1].after == result.after
    assert not result.exact
    assert "last bits" in result.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        *("(div (* x y) y)", "(% 0 x)", "(* y (% x y))", "(unknown x x)", "'(* 3 (* 5 x))"),
        *("(- (delta x) (delta x))", "(* (+ (picknum2 1 2) 1) (- (picknum2 1 2) 1))"),
        *("(* 0 (picknum2 1 2))", "(* 0 (foo))", "(- (+ x (foo)) x)", "(/ 1 0)"),
        "(+ (* x (foo)) (* (bar) x))",
        "(% 1 (- (+ x 0.1) x 0.1))",  # the divisor is rounding error, which is seldom 0
        "(* 1e200 (* 1e200 x))",
        "(* 1e-200 (* 1e-200 x))",
    ],
)
def test_what_algebra_would_change_is_left(text):
    result = algebraic(text)
    assert (write(result.form), result.exact) == (write(read(text)), True)


def test_a_refused_step_costs_no_other():
    result = algebraic("(% (* 3 (* 5 y)) (- (+ x 0.1) x 0.1))")
    assert write(result.form) == "(% (* 15 y) (- (+ x 0.1) x 0.1))"


def test_a_whole_observation_stays_on_its_side_of_a_threshold():
    assert write(algebraic("(< (* 3 x) 4)", FIELD).form) == "(< x 2)"
    assert algebraic("(<= (* 0.1 x) 0.3)", FIELD).exact  # at 3 the product is above 0.3


def test_a_program_s_own_operators_are_not_taken_for_algebra():
    result = simplify_form(read("(+ x x x x)"), None, [read("(defun * (a b) a)")], algebraic=True)
    assert result.exact


@pytest.mark.parametrize("text", ["(+ x x x 1)", "(< (* 3 x) (+ y y y 6))"])
def test_the_checker_stops_faulty_algebra(monkeypatch, text):
    def faulty(*parts):
        return {m: c if m else c + 1 for m, c in correct(*parts).items()}

    correct = polynomials.combined
    monkeypatch.setattr(polynomials, "combined", faulty)
    monkeypatch.setattr(algebra, "combined", faulty)
    assert algebraic(text).exact


def test_depth_is_no_limit():
    assert write(algebraic("(+ x " * 1100 + "1" + ")" * 1100).form) == "(+ (* 1100 x) 1)"


LEAVES = ["tacho", "setpoint"] * 2 + ["0", "0.0", "1", "2", "-1", "0.5", "0.3"]
CALLS = "+ _ _|+ _ _ _|- _ _|- _ _|* _ _|* _ _|- _|div _ _|% _ _|/ _ 4|sin _|square _|max _ _"
CALLS += "|if (< _ _) _ _|delta _|integral _ 2.0|let ((k _)) _|let ((k (previous _))) (* k _)"


def random_number(random, depth):
    if depth == 0 or random.random() < 0.15:
        return random.choice(LEAVES)
    first, *rest = random.choice(CALLS.split("|")).split("_")
    return f"({first}{''.join(random_number(random, depth - 1) + text for text in rest)})"


def controls(source, world, states):
    phenotype, found = Phenotype(source.unshared(), world), []
    with suppress(RgpError):
        found.extend(phenotype.act(state)[0] for state in states)
    return found


def check_random_tree(seed, world):
    random = Random(seed)
    original = program(f"{PROTECTED}(act {random_number(random, 4)})")
    states = [(random.uniform(-2, 2), random.uniform(-2, 2)) for _ in range(6)] + [(0.0, -0.0)]
    exact, real = simplify(original, world), simplify(original, world, algebraic=True)
    assert (exact.notes, len(real.notes)) == ((), 1)
    assert real.after <= exact.after <= exact.before
    assert real.before - sum(step.before - step.after for step in real.steps) == real.after
    expected = controls(original, world, states)
    assert controls(exact.program, world, states) == expected
    assert controls(real.program, world, states) == pytest.approx(expected, rel=1e-6, abs=1e-9)
    return exact.after - real.after


def test_random_trees_keep_their_controls(motor):
    assert sum(check_random_tree(seed, motor) for seed in range(20)) > 20


def test_the_command_the_prompt_and_the_function():
    text = "(act (- (* 3 (+ setpoint 1)) (* 3 tacho) 3))"
    expected = "(act (* 3 (- setpoint tacho)))"
    done = rgp("simplify", "-", "--world", "motor", "--algebraic", input=text)
    assert done.stdout == expected + "\n"
    assert "11 nodes to 6, by algebra" in done.stderr
    assert "last bits" in done.stderr
    assert expected in rgp("repl", input=f"(simplify '{text} :algebraic t)").stdout
    small = sexp_rgp.simplify(sexp_rgp.parse(text, "motor"), algebraic=True)
    assert write(small.program.controller) == expected
    assert "last bits" in small.notes[0]
