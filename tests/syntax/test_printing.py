"""The printer and the formatter: both must keep the forms."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.fmt import format_source
from sexp_rgp.syntax.forms import PREFIXES, Character, Cons, from_items, symbol
from sexp_rgp.syntax.printer import brief, pretty, write
from sexp_rgp.syntax.reader import read, read_all, tokens
from sexp_rgp.syntax.source import Source

quick = settings(derandomize=True, max_examples=200, deadline=None)
OPERATORS = ["if", "let", "defun", "loop", "setf", "flet", "cond", ":key", *PREFIXES.values()]

atoms = st.one_of(
    st.none(),
    st.integers(),
    st.floats(allow_nan=False, allow_infinity=False),
    st.just(Fraction(-2, 3)),
    st.text(max_size=4),
    st.sampled_from("a( \n;\\").map(Character),
    st.sampled_from(OPERATORS).map(symbol),
    st.text("aB1.#@:| ", max_size=3).map(symbol),
)
forms = st.recursive(
    atoms,
    lambda parts: st.builds(from_items, st.lists(parts, max_size=5), st.none() | parts),
    max_leaves=40,
)


def shape(form):
    return (shape(form.car), shape(form.cdr)) if type(form) is Cons else (type(form), form)


@quick
@given(forms, st.integers(10, 100))
def test_printing_round_trips(form, width):
    assert shape(read(write(form))) == shape(form)
    assert shape(read(pretty(form, width))) == shape(form)


def test_a_deep_tree_prints_in_space_that_grows_only_with_its_size():
    text = "(if a b " * 10_000 + "c" + ")" * 10_000
    indented = pretty(read(text))
    assert write(read(indented)) == text
    assert len(indented) < 30 * len(text)


def test_a_circular_list_has_a_brief_form():
    circle = Cons(1, None)
    circle.cdr = circle
    assert brief(circle, 12) == "(1 1 1 1..."


FORMATTED = """\
;;; A heading.

(in-world "small-maze") ; a remark

(defun score (items &key (limit 1.50))
  "Documented."
  ;; Why.
  (let ((total 0))
    (loop for item in items
          when (> item limit)
          do (incf total item)
          finally (return (list total limit))) ; trailing

    #| block |#
    (cond ((zerop total) 'NONE)
          (t `(,total . #xFF)))))

(if (in-region 1 3 3 4)
    (if (in-region 3 3 0 3) (mvn) (mvw))
    (pickmove))
"""


def formatted(text, width=88):
    return format_source(Source("file.sexp", text), width)


def test_formatting_restores_indentation_and_keeps_comments_and_spellings():
    flattened = "\n".join(line.strip() for line in FORMATTED.splitlines())
    assert formatted(flattened) == FORMATTED


def test_formatting_refuses_what_does_not_read():
    with pytest.raises(RgpError, match="never closed"):
        formatted("(a")


def comments(text):
    return [each.form for each in tokens(Source("", text)) if each.type.endswith("COMMENT")]


@quick
@given(st.lists(forms, max_size=3), st.randoms(use_true_random=True), st.integers(10, 100))
def test_formatting_is_idempotent_and_loses_nothing(program, random, width):
    gaps = [" ", " ", " ", "\n", "\n\n\n", " ; note\n", "\n;; line\n", " #| a\n b |# ", " #|c|#"]
    plain = Source("", " ".join(map(write, program)))
    text = "".join(random.choice(gaps) + token.form for token in tokens(plain))
    once = formatted(text, width)
    assert [shape(form) for form, _ in read_all(Source("", once))] == list(map(shape, program))
    assert comments(once) == comments(text)
    assert formatted(once, width) == once


def test_an_empty_parameter_list_is_laid_out_as_a_list():
    text = "(defun f () (list (lambda () nil) nil))"
    assert pretty(read(text)).split() == text.split()


def test_a_property_list_is_printed_as_pairs():
    form = read("((:step 5 :action (act 1.5) :reason :greedy :state (0.25 0.5)) (:a 1 :b 2))")
    assert pretty(form, 30).splitlines() == [
        "((:step 5",
        "  :action (act 1.5)",
        "  :reason :greedy",
        "  :state (0.25 0.5))",
        " (:a 1 :b 2))",
    ]
