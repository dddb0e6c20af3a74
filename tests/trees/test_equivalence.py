from itertools import product

import pytest
from hypothesis import given, settings
from support import maze, maze_trees, program

from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.syntax.reader import read
from sexp_rgp.trees.equivalence import compare

FIELD = maze(".....G ...... ...... ...... ...... S.....")


@pytest.mark.parametrize(
    ("left", "right", "in_field", "anywhere"),
    [
        ("(if (< x 3) (mve) (mvn))", "(if (> x 2) (mvn) (mve))", "proven", "different"),
        ("(if (< x 9) (mve) (mvn))", "(move-east)", "proven", "different"),
        ("(if (< obs-0 3) (act 0) (mvn))", "(if (< x 3) (mve) (mvn))", "proven", "different"),
        ("(pickmove)", "(randmove)", "proven", "proven"),
        ("(choice (if p (mve) (mvn)) (mvn) (mve))", "(choice (mve) (mvn))", "proven", "proven"),
        ("(cond ((< x 1) a) (t b))", "(if (>= x 1) b a)", "proven", "proven"),
        ("(if (and p q) a b)", "(if (or (not q) (not p)) b a)", "proven", "proven"),
        ("(* v 2)", "(+ v v)", "sampled", "sampled"),
        ("(+ x 0)", "x", "sampled", "different"),
        ("(+ (+ a b) c)", "(+ a (+ b c))", "different", "different"),
        ("(not (not v))", "v", "different", "different"),
        ("(if (foo) a a)", "a", "different", "different"),
        ("(+ (foo) (bar))", "(+ (bar) (foo))", "different", "different"),
        ("(if (null (foo)) t nil)", "(if (null (bar)) t nil)", "different", "different"),
        ("(and (foo) (not (foo)))", "(progn (foo) nil)", "different", "different"),
        ("(let ((x 9)) (< x 7))", "(let ((x 9)) t)", "different", "different"),
        ("(* 0 (/ 1 (- x 2)))", "0", "different", "different"),
    ],
)
def test_verdicts(left, right, in_field, anywhere):
    verdicts = [compare(read(left), read(right), world).verdict for world in (FIELD, None)]
    assert verdicts == [in_field, anywhere]


def test_a_difference_at_one_real_number_is_found():
    comparison = compare(read("(if (< v 0.3) (a) (b))"), read("(if (<= v 0.3) (a) (b))"))
    [difference] = comparison.differences
    assert (difference.where(), difference.state) == ("v = 0.3", {"v": 0.3})
    assert comparison.complete
    assert not difference.certain


def test_a_difference_between_weighted_sums_has_a_counterexample():
    tree = "(if (< (+ a (* 2 b)) {}) (act 0) (act 1))"
    [difference] = compare(read(tree.format(1)), read(tree.format(2))).differences
    assert 1 <= difference.state["a"] + 2 * difference.state["b"] < 2
    assert (difference.left, difference.right) == (("(act 1)",), ("(act 0)",))


@settings(max_examples=60)
@given(maze_trees(), maze_trees())
def test_the_boxes_are_where_the_interpreter_finds_other_options(left, right):
    a, b = (Phenotype(program(text), FIELD) for text in (left, right))
    cells = list(product(range(6), repeat=2))
    comparison = compare(read(left), read(right), FIELD)
    boxed = {
        cell
        for cell, difference in product(cells, comparison.differences)
        if all(ends.low <= cell["xy".index(v)] <= ends.high for v, ends in difference.box.items())
    }
    assert boxed == {cell for cell in cells if a.options_at(cell) != b.options_at(cell)}
    assert comparison.complete
    assert comparison.verdict == ("different" if boxed else "proven")
