"""The interpreter as a host program uses it."""

import io
import sys

import pytest

from sexp_rgp.lisp.interpreter import Interpreter, LispError
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import read_source
from sexp_rgp.syntax.forms import Cons, call, symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read
from sexp_rgp.syntax.source import Source


@pytest.fixture
def lisp():
    return Interpreter(io.StringIO())


def run(lisp, text):
    return write(lisp.load(Source("test.sexp", text)))


def failure(action, *arguments):
    with pytest.raises(LispError) as caught:
        action(*arguments)
    error = caught.value
    return error, error.span.source.text[error.span.start : error.span.end]


def test_interpreters_share_nothing_and_start_alike():
    text = "(list (fboundp 'f) (defun f ()) (dolist (x '(1) (gensym))) (random 1000000))"
    assert run(Interpreter(), text) == run(Interpreter(), text)


def test_random_draws_from_the_hosts_source(lisp):
    lisp.random = lambda: 0.75
    assert run(lisp, "(list (random 4) (random 2.0))") == "(3 1.5)"


def test_a_host_function_gets_the_arguments_given_and_can_be_replaced(lisp):
    def describe(count=1, *, free_trials=0):
        return f"{count} {free_trials}"

    lisp.define_function("f", describe, parameters="&optional n &key free-trials", help="F.")
    compiled = lisp.check(read("(list (f) (f 2 :free-trials 3))"))
    assert write(compiled()) == '("1 0" "2 3")'
    lisp.define_function("f", lambda *_: True, parameters="&rest all", help="F.")
    assert write(compiled()) == "(t t)"
    lisp.undefine("f")
    assert "unknown function `f`" in failure(compiled)[0].message


def test_a_host_variable_is_read_only_and_can_be_shadowed(lisp):
    lisp.define_variable("x", lambda: 3, help="East.")
    assert run(lisp, "(defun f () x) (let ((x 1)) (list x (f)))") == "(1 3)"
    assert "read-only" in failure(run, lisp, "(incf x)")[0].message


def test_a_hosts_exception_passes_through_and_unwinds_bindings(lisp):
    def interrupt():
        raise KeyboardInterrupt

    lisp.define_function("stop", interrupt, parameters="", help="Stop.")
    frames = sys.getrecursionlimit()
    with pytest.raises(KeyboardInterrupt):
        run(
            lisp, "(defvar *a* 1) (let ((*a* 2)) (ignore-errors (mapcar (lambda (x) (stop)) '(1))))"
        )
    assert (run(lisp, "*a*"), sys.getrecursionlimit()) == ("1", frames)


def test_a_hosts_error_is_placed_at_the_call(lisp):
    def refuse():
        raise RgpError("no")

    lisp.define_function("refuse", refuse, parameters="", help="Refuse.")
    assert failure(run, lisp, "(when t (list (refuse)))")[1] == "(refuse)"


def with_choices(lisp):
    """Define a choice that takes its last option, and return the uses that get expanded."""
    uses = []

    def expand(form):
        uses.append(form)
        return Cons(symbol("%select"), Cons(lambda: -1, form.cdr))

    lisp.define_form("choice", expand, parameters="&rest options", help="Choose.")
    return uses


@pytest.mark.parametrize(
    "template",
    [
        "(cond ({} {}) ({}) (t {}))",
        "(case {} (1 {}) (t {}))",
        "(dolist (a {} {}) {})",
        "(dotimes (a {} {}) {})",
        "(loop for a in {} for b = {} then {} repeat {} when {} maximize {} finally {})",
        "(setf (car {}) {} a {})",
        "(push {} (nth {} {}))",
        "(decf (gethash {} {}) {})",
        "(lambda (&optional (a {}) &key (b {})) {})",
        "(multiple-value-bind (a b) {} {})",
        "(flet ((f () {})) `(,{} ,@{}))",
    ],
)
def test_each_use_is_expanded_once(lisp, template):
    uses, count = with_choices(lisp), template.count("{}")
    lisp.expand(read(template.format(*(f"(choice {index})" for index in range(count)))))
    assert sorted(use.cdr.car for use in uses) == list(range(count))


def test_expanders_get_the_users_own_forms_and_the_source_is_untouched(lisp):
    uses, steps = with_choices(lisp), []
    lisp.define_macro("one", lambda form: call("choice", 1), parameters="", help="One.")
    lisp.on_expand = lambda use, expansion: steps.append(use) or expansion
    form = read(text := "(when (choice (error 'unchosen) t) (one))")
    assert lisp.macroexpand_1(form.cdr.car) == (form.cdr.car, False)
    assert lisp.evaluate(form) == 1
    assert (uses[0], steps, write(form)) == (form.cdr.car, [form, form.cdr.cdr.car], text)


def test_an_expansion_can_itself_be_evaluated(lisp):
    form = read("(labels ((f (n &key (k 1)) (loop repeat n sum k))) (f 3 :k 2))")
    assert lisp.evaluate(lisp.expand(form)) == 6


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("(if t 1 (lsit 2))", "(lsit 2)", "did you mean `list`?"),
        ("(if t 1 (reached))", "totl", "did you mean `total`?"),
        ("(if t 1 (mapcar #'reached nil))", "totl", "unbound variable"),
        ("(if t 1 (car 1 2))", "(car 1 2)", "takes 1 argument, but got 2"),
        ("(flet ((f (a) a)) (if t 1 (f)))", "(f)", "takes 1 argument, but got 0"),
        ("(if t 1 (find 1 nil :tset 2))", "(find 1 nil :tset 2)", "no keyword :tset"),
        ("(cond (t 1) (car 2))", "car", "it is an operator"),
        ("(remove-\n  duplicates)", "(remove-\n  duplicates)", "`remove-duplicates` is split"),
        ("(if t 1 (lsit totl))", "(lsit totl)", "did you mean `list`?"),
    ],
)
def test_check_finds_mistakes_on_branches_that_never_run(lisp, text, place, cause):
    run(lisp, "(defvar total 0) (defun reached () (reached) totl) (defun unreached () (nothing))")
    error, shown = failure(lisp.check, read(text))
    assert shown == place
    assert cause in error.message


def test_check_accepts_what_the_form_itself_defines(lisp):
    assert lisp.check(read("(progn (defun f () n) (setq n 2) (f))"))() == 2


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("(list (+ 1 'a))", "(+ 1 'a)", "`+` needs a number, not a"),
        ("(unless nil (setf a missing))", "missing", "unbound variable `missing`"),
        ("(list (dolist (x) x))", "(dolist (x) x)", "needs a list like"),
        ("(list (when))", "(when)", "takes at least 1 argument"),
        ("(let ((a 1 2)) a)", "(a 1 2)", "a binding is (name value)"),
        ("(defun list ())", "list", "is built in"),
        ("((car nil))", "(car nil)", "a `(` too many"),
        ("(loop for i form 1)", "(loop for i form 1)", "did you mean `from`?"),
        ("(list (pairlis '(1) nil))", "(pairlis '(1) nil)", "as many values as keys"),
    ],
)
def test_an_error_points_at_the_users_form(lisp, text, place, cause):
    error, shown = failure(run, lisp, text)
    assert shown == place
    assert cause in error.message


def test_a_backtrace_is_short_and_names_each_call(lisp):
    error, _ = failure(run, lisp, "(defun f (n) (if (= n 0) (car 'a) (f (1- n))))\n(f 999)")
    assert error.backtrace[:2] == ["(f 0) at test.sexp:1:35", "(f 1) at test.sexp:1:35"]
    assert error.backtrace[8:] == ["... and 992 more"]


def test_a_watcher_hears_of_the_users_expressions_only():
    events = []

    class Recorder:
        def enter(self, form, span):
            events.append(span.source.text[span.start : span.end])

        def leave(self, form, span, value):
            events.append(value)

    run(Interpreter(watcher=Recorder()), text := "(let ((a 1)) (when a (1+ a)))")
    assert events == [text, "(when a (1+ a))", "a", 1, "(1+ a)", "a", 1, 2, 2, 2]


def test_load_finds_a_file_beside_the_one_that_names_it(lisp, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "main.sexp").write_text('(load "lib/a.sexp") (f)')
    (tmp_path / "lib" / "a.sexp").write_text('(load "b.sexp")')
    (tmp_path / "lib" / "b.sexp").write_text("(defun f () 7)")
    assert lisp.load(read_source(tmp_path / "main.sexp")) == 7
    (tmp_path / "lib" / "b.sexp").write_text('(load "a.sexp")')
    assert "load itself" in failure(lisp.load, read_source(tmp_path / "main.sexp"))[0].message


def test_trace_prints_calls_through_redefinition_until_untrace(lisp):
    run(lisp, "(defun f (n)) (trace f) (defun f (n) (if (> n 0) (f 0) 'z)) (f 1) (untrace) (f 1)")
    lines = ["  0: (f 1)", "    1: (f 0)", "    1: f returned z", "  0: f returned z"]
    assert lisp.output.getvalue().splitlines() == lines


def test_every_builtin_has_help_and_a_users_definition_has_its_source(lisp):
    assert [each.name for each in lisp.definitions() if not each.help] == []
    run(lisp, '(defun twice (n) "Doubles." (* 2 n)) (describe \'twice) (apropos "twic")')
    [twice] = lisp.look_up("twice")
    assert (twice.usage, twice.origin, twice.source.car.name) == ("(twice n)", "user", "defun")
    assert lisp.output.getvalue().splitlines() == [
        "(twice n) is a function.",
        "  Doubles.",
        "  Defined at test.sexp:1:1.",
        "twice  Doubles.",
    ]


@pytest.mark.parametrize(
    "text",
    ["(lsit (princ 1))", "(list (lsit (princ 1)))", "(list (lsit (princ 1) a))", "(lsit ((a 1)))"],
)
def test_an_unknown_operator_is_reported_before_its_arguments_are_evaluated(lisp, text):
    error, _ = failure(lisp.evaluate, read(text))
    assert "unknown function `lsit`" in error.message
    assert lisp.output.getvalue() == ""
