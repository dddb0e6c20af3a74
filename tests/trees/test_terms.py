import pytest

from sexp_rgp.syntax.forms import size
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read
from sexp_rgp.trees.terms import from_form, subterms, to_form

TEXTS = ["1", "1.0", "0.0", "-0.0", "1/2", '"a"', "a", "nil", "(a . b)", "(a b)", "#(a b)", "((a))"]


@pytest.mark.parametrize("text", TEXTS)
def test_a_form_has_one_term_that_no_other_form_has(text):
    term = from_form(read(text))
    assert [other for other in TEXTS if from_form(read(other)) is term] == [text]
    assert write(to_form(term)) == text
    assert term.size == size(read(text))


def test_depth_is_no_limit():
    text = "(f " * 9000 + "x" + ")" * 9000
    term = from_form(read(text))
    assert len(subterms(term)) == 9002
    assert write(to_form(term)) == text


def test_equal_subtrees_become_separate_forms():
    _, first, second = to_form(from_form(read("(f (mve) (mve))")))
    assert first is not second
