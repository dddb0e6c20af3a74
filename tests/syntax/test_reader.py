"""The reader: places, and what it says of text that is wrong."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sexp_rgp.syntax.errors import IncompleteInput, RgpError
from sexp_rgp.syntax.forms import symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import MAX_NESTING, MAX_PROGRAM_CHARACTERS, read, read_all
from sexp_rgp.syntax.source import Source


def refusal(text):
    with pytest.raises(RgpError) as caught:
        read_all(Source("file.sexp", text))
    return caught.value


def test_lists_and_their_elements_know_their_places():
    text = "; é\n(IF x\n\t'(a . b))  7"
    (form, span), (_, last) = read_all(Source("file.sexp", text))
    assert form.car is symbol("if")
    assert [str(span), str(form.cdr.car_span), str(last)] == [
        "file.sexp:2:1",
        "file.sexp:2:5",
        "file.sexp:3:13",
    ]
    quoted = form.cdr.cdr.car.span
    assert text[quoted.start : quoted.end] == "'(a . b)"


@pytest.mark.parametrize(
    ("text", "column"),
    [("(a (b c)", 1), ("(a (b", 4), ('(a "b', 4), ("a '", 3), ("#| a #| b |#", 1), ("|a", 1)],
)
def test_text_that_stops_inside_a_form_is_incomplete(text, column):
    error = refusal(text)
    assert (type(error), error.span.column) == (IncompleteInput, column)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("(a))", 4, "closes nothing"),
        ("(a ')", 4, "a form must follow '"),
        ("(. a)", 2, "a dot must"),
        ("(a . b c)", 8, "a dot must"),
        ("(a .)", 5, "a dot must"),
        ("(a ,b)", 4, "inside a backquote"),
        ("`(a ,,b)", 6, "inside a backquote"),
        ("#.(+ 1 2)", 1, "read-time evaluation"),
        ("#+sbcl a", 1, "not supported"),
        ("1/0", 1, "divides by zero"),
        ("1e999", 1, "too large"),
        ("#\\nosuch", 1, "unknown character"),
        ("(in-world \u201cmaze\u201d)", 11, "curly quote"),
        ("\u2019a", 1, "curly quote"),
        ("(in\u2013region)", 4, "typeset dash"),
        ("(\ufb01rst a)", 2, "ligature"),
        ("(mv\u00adn)", 4, "soft hyphen"),
        ("(\0a\0)\0", 2, "UTF-16"),
        pytest.param("9" * 100_001, 1, "100,000 digits", id="long number"),
        pytest.param("(" * (MAX_NESTING + 1), MAX_NESTING + 1, "nesting", id="deep lists"),
        pytest.param("'" * (MAX_NESTING + 1), MAX_NESTING + 1, "nesting", id="deep quotes"),
    ],
)
def test_a_mistake_has_a_cause_and_a_place(text, column, cause):
    error = refusal(text)
    assert (type(error), error.span.column) == (RgpError, column)
    assert cause in error.message


def test_indentation_shows_where_a_parenthesis_was_lost():
    error = refusal("(if (in-region 1 2 3 4)\n    (if (between 0 x 1) (mvn) (mve)\n    (mvs))")
    assert "the list at line 2, column 5 should end before line 3" in error.message


def test_an_oversized_program_is_refused():
    assert "4 MB" in refusal(" " * (MAX_PROGRAM_CHARACTERS + 1)).message


@pytest.mark.parametrize("text", ["", "a b"])
def test_read_wants_exactly_one_form(text):
    with pytest.raises(RgpError, match="expected one form"):
        read(text)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text("()'`,@#|\\\".;:/+-e10aZ \n\u00df\u0130\u0663\u2019", max_size=12))
def test_any_text_is_refused_with_a_place_or_reads_back_from_its_print(text):
    try:
        forms = read_all(Source("fuzz", text))
    except RgpError as error:
        assert error.span is not None
        return
    for form, _ in forms:
        assert write(read(write(form))) == write(form)
