import pytest
from support import program, rgp, rgp_json

from sexp_rgp.syntax.forms import size


@pytest.mark.parametrize(
    ("name", "options", "most", "fitness"),
    [
        ("figure-8-evolved", [], 36, 3.5706),
        ("figure-10-evolved", [], 42, 2.4596),
        ("figure-8-evolved", ["--minimal"], 22, 3.5706),
        ("figure-10-evolved", ["--minimal"], 28, 2.4596),
    ],
)
def test_the_paper_s_controllers(name, options, most, fitness):
    done = rgp("simplify", name, "--explain", *options)
    assert size(program(done.stdout).controller) <= most
    assert "; empty region" in done.stdout
    assert ("qstates" in done.stderr) == ("is proven least" in done.stderr) == bool(options)
    assert rgp_json("run", "-", input=done.stdout)["fitness"] == pytest.approx(fitness, abs=1e-4)


def test_comments_and_the_world_are_kept():
    text = """; Mine.
(in-world "small-maze")
(defun far () (> x (+ 1 2)))   ; far east
(if (far)
    (mvn) ; then up
    (if (< x 9) (mve) (mvw)))
"""
    expected = """; Mine.
(in-world "small-maze")
(defun far () (> x 3))   ; far east
; then up
(if (far) (mvn) (mve))
"""
    assert rgp("simplify", "-", input=text).stdout == expected


def test_a_result_names_the_world_that_it_holds_in():
    text = '(in-world "large-maze") (if (< x 7) (mve) (mvn))'
    result = rgp_json("simplify", "-", "--world", "small-maze", input=text)
    assert (result["before"], result["after"], result["check"]) == (6, 1, "proven")
    assert "large-maze" not in result["program"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("(if (< x 1) (mve)", [], ":1:"),
        ("(mve)", ["--world", "smal-maze"], "did you mean `small-maze`"),
        ("(if (< x 1) (mve))", ["--world", "small-maze", "--minimal"], "no action at x = 1"),
    ],
)
def test_bad_input_is_explained(text, options, message):
    done = rgp("simplify", "-", *options, input=text)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
