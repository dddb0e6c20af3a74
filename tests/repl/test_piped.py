import subprocess
import sys
from pathlib import Path

import pytest
from support import RGP, rgp, rgp_json

from sexp_rgp.repl.commands.catalog import GROUPS

COMMANDS = {name: command for group in GROUPS for name, command in group.commands.items()}


def test_each_value_has_one_line_and_errors_do_not_stop_the_rest():
    done = rgp(input='(+ 1\n 2) \'(A "b" . 1/2)\n(car 5)\n(floor 7 2) (values) (princ "hi")')
    assert done.stdout == '3\n(a "b" . 1/2)\n3\nnil\nhi\n"hi"\n'
    assert done.stderr.startswith("<stdin>:3:1: error:") and "^^^^^^^" in done.stderr
    assert done.returncode == 2


@pytest.mark.parametrize(
    ("text", "values", "place"),
    [
        ("1 ) 2", ["1", "2"], "<stdin>:1:3"),
        ("1\n#.(print 5) 2", ["1", "2"], "<stdin>:2:1"),
        ("(a . b c) 2", ["2"], "<stdin>:1:8"),
        ("1 (list ,a\n b) 2\n3", ["1", "2", "3"], "<stdin>:1:9"),
        ("1\n\n(list 2", ["1"], "<stdin>:3:1"),
        ('1 "never closed\n2', ["1"], "<stdin>:1:3"),
    ],
)
def test_a_form_that_cannot_be_read_costs_only_itself(piped, text, values, place):
    answer = piped(text, failing=True)
    assert answer.values == values
    assert answer.messages.startswith(f"{place}: error:")


def test_strings_comments_and_prefixes_may_span_lines(piped):
    text = '(length "a(\n;b")\n#| (\n #| " |#\n|# \'\nx ; )\n#\\( (list #\\))'
    assert piped(text).values == ["5", "x", "#\\(", "(#\\))"]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_other_line_ends_and_a_byte_order_mark(piped, line_end):
    answer = piped("\ufeff; a comment\n1\n)".replace("\n", line_end), failing=True)
    assert answer.values == ["1"] and answer.messages.startswith("<stdin>:3:1")


def test_a_form_is_answered_before_the_input_ends():
    with subprocess.Popen([RGP], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        for form, value in [("(defun f (a)\n (* a a))", "f"), ("(f 7)", "49")]:
            print(form, file=child.stdin, flush=True)
            assert child.stdout.readline() == value + "\n"
    assert child.returncode == 0


def test_plain_lisp_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sexp_rgp"]
    done = subprocess.run(command, input="(+ 1 2)", capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "3\n" and "lark" in imported
    assert imported.isdisjoint({"prompt_toolkit", "rich", "numpy", "msgspec", "numba"})


def test_the_last_three_values(piped):
    assert piped("1 2 3 (list * ** ***) (* 2 (car *))").values[3:] == ["(3 2 1)", "6"]


def test_an_error_has_a_backtrace(piped):
    answer = piped("(defun f (a) (car a))\n(defun g (a) (f (1+ a)))\n(g 1)", failing=True)
    assert "  in (f 2) at <stdin>:2:14\n  in (g 1) at <stdin>:3:1" in answer.messages


def test_a_seed_gives_the_lifetime_of_rgp_run():
    expected = rgp_json("run", "section-3", "--world", "large-maze", "--seed", 5)["fitness"]
    done = rgp(
        "--world", "large-maze", "--seed", 5, input='(load "section-3") (step 9) (back) (run)'
    )
    assert float(done.stdout.splitlines()[-1]) == expected


def test_a_file_on_the_command_line_is_loaded():
    Path("mine.sexp").write_text('(in-world "small-maze") (defun f () 7) (mvn)')
    assert rgp("mine.sexp", input="(f) (controller) y").stdout == "7\n(mvn)\n0\n"


def test_help_covers_every_command(piped):

    overview = " ".join(piped("(help)").values).split()
    assert set(COMMANDS) <= set(overview)
    assert all(command.help for command in COMMANDS.values())
    text = "\n".join(piped("(help back) (help 'mapcar) (help stepping) (help keys)").values)
    assert all(part in text for part in ("(back &optional count)", "(mapcar ", "(jump step)", "F8"))


def test_no_command_takes_a_name_from_the_language():
    from sexp_rgp.lisp.interpreter import Interpreter

    assert {each.name for each in Interpreter().definitions()} & set(COMMANDS) == {"load", "break"}


@pytest.mark.parametrize("argument", ["-1", "1.5", '"x"', "'a", ":a", "'(1 . 2)", "#'car", "t"])
def test_no_argument_breaks_a_command(piped, argument):

    names = sorted(set(COMMANDS) - {"edit", "evolve", "quit", "exit"})
    calls = [f"({name}{f' {argument}' * count})" for name in names for count in (1, 2)]
    calls += [f"(evolve {key} {argument} :population 0)" for key in (":seed", ":from", ":out")]
    calls += [f"(export :to {argument}) (settings :alpha {argument}) (run :seed {argument})"]
    setup = '(in-world "small-maze" :max-steps 3) (defcontroller (pickmove))'
    assert piped(f"{setup} {' '.join(calls)} 42", failing=True).values[-1] == "42"


def test_fmt_rewrites_checks_and_filters():
    untidy, tidy = (
        "; a\n(if   (< x 1) ; b\n(mvn)\n(mve))",
        "; a\n(if (< x 1) ; b\n    (mvn)\n    (mve))\n",
    )
    Path("a.sexp").write_text(untidy)
    Path("bad.sexp").write_text("(a")
    assert rgp("fmt", "--check", "a.sexp").returncode == 1
    assert rgp("fmt", "-", input=untidy).stdout == tidy
    assert Path("a.sexp").read_text() == untidy
    assert rgp("fmt", "bad.sexp", "a.sexp").returncode == 2
    assert (Path("a.sexp").read_text(), Path("bad.sexp").read_text()) == (tidy, "(a")
    assert rgp("fmt", "--check", "a.sexp").returncode == 0
