"""Deep programs work, and endless or senseless ones end in a located error."""

import io
import random

import pytest

from sexp_rgp.lisp.interpreter import Interpreter, LimitError, LispError
from sexp_rgp.syntax.forms import Cons, from_items
from sexp_rgp.syntax.reader import read, read_all
from sexp_rgp.syntax.source import Source, Span


def run(text, work=float("inf")):
    lisp = Interpreter(io.StringIO())
    with lisp.limit(work):
        return lisp.load(Source("test.sexp", text))


@pytest.mark.parametrize(
    "step",
    [
        "(funcall #'f (1- n))",
        "(apply #'f (list (1- n)))",
        "(car (mapcar (lambda (m) (f m)) (list (1- n))))",
        "(reduce #'+ (list (1- n)) :key #'f)",
        "(loop repeat 1 sum (f (1- n)))",
    ],
)
def test_recursion_ten_thousand_deep_works(step):
    assert run(f"(defun f (n) (if (= n 0) 0 (1+ {step}))) (f 10000)") == 10_000


@pytest.mark.parametrize("opening", ["(+ 0 ", "(when t ", "(let ((a 0)) "])
def test_source_ten_thousand_deep_works(opening):
    assert run(opening * 10_000 + "1" + ")" * 10_000) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(defun f () (handler-case (f) (error () (f)))) (f)", "40,000 nested calls"),
        ("(defun f () (sort (list 1 2) (lambda (a b) (f)))) (f)", "40,000 nested calls"),
        ("(defmacro m () '(list (m))) (m)", "expand for ever"),
        ("(let ((n 2/3)) (loop (setq n (* n n))))", "100,000 digits"),
        ("(expt 7 (expt 9 20))", "100,000 digits"),
        ("(make-list (expt 10 12))", "4,000,000 elements"),
        ('(format nil "~999999999a" 1)', "4,000,000 elements"),
        ("(let ((a (list 1))) (length (nconc a a)))", "circular"),
    ],
)
def test_a_runaway_ends_even_with_no_limit_on_work(text, cause):
    with pytest.raises(LimitError, match=cause) as caught:
        run(text)
    assert caught.value.span is not None


SHARED = "(defun shared (n) (if (= n 0) 1 (let ((a (shared (1- n)))) (cons a a))))"


@pytest.mark.parametrize(
    "text",
    [
        "(loop)",
        "(loop (ignore-errors (loop)))",
        "(loop (unwind-protect (loop) (go-on)))",
        '(let ((s "a")) (loop (setq s (concatenate \'string s s))))',
        "(let ((n (expt 7 9999))) (loop (ignore-errors (car n))))",
        "(let ((a (list 1))) (member 2 (nconc a a)))",
        f"{SHARED} (equal (shared 99) (shared 99))",
        f"{SHARED} (copy-tree (shared 99))",
        f"{SHARED} (gethash (shared 99) (make-hash-table :test 'equal))",
    ],
)
def test_a_limit_on_work_ends_any_program(text):
    with pytest.raises(LimitError, match="limit on work") as caught:
        run(text, 100_000)
    assert caught.value.span is not None


def test_inner_work_counts_against_an_outer_limit():
    lisp = Interpreter()
    step = lisp.check(read("(dotimes (i 100))"))
    with pytest.raises(LimitError), lisp.limit(10_000):
        for _ in range(1000):
            with lisp.limit(5000):
                step()
    assert step() is None


ODD_ARGUMENTS = """
    nil t 0 1 -1 2 40 1.5 -0.0 1e308 2/3 (expt 10 400) "" "ab" "~a~d" #\\a 'a :key :test :start :end
    :count :from-end :initial-value '(1 2) '(1 . 2) '((a . 1) nil) (list 1) (vector 1 2) #'car #'+
    #'list (make-hash-table) 'list 'string a (a) (a 1) ((a 1)) (a . b) &rest (&key . 1) for in do
    (declare . 1) (declare (special a)) (setf a) *standard-output*
"""


def test_no_operator_fails_in_python_whatever_it_is_given():
    lisp, generator = Interpreter(io.StringIO()), random.Random(0)
    odd = list(read(f"({ODD_ARGUMENTS})"))
    for name in list(lisp.builtins):
        for count in [0, 1, 1, 2, 2, 2, 3, 3, 4, 5] * 2:
            form = Cons(name, from_items(generator.choices(odd, k=count)))
            try:
                with lisp.limit(20_000):
                    lisp.evaluate(form, Span(Source("fuzz", "x"), 0, 1))
            except LispError as error:
                assert error.span is not None


def test_a_long_controller_gets_more_work_to_expand(monkeypatch):
    """The allowance is cut down here, to stand for a megabyte of macros."""
    monkeypatch.setattr("sexp_rgp.lisp.interpreter.DEFAULT_WORK", 30_000)
    lisp = Interpreter()
    lisp.load(Source("macro", "(defmacro leaf () 1)"))
    [(form, span)] = read_all(Source("tree", "(+" + " (leaf)" * 300 + ")"))
    with lisp.limit(30_000):
        assert lisp.check(form, span)() == 300
