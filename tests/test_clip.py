"""`clip` is one entry in the operator table, and so works wherever arithmetic does."""

import ctypes
import shutil
import subprocess

import pytest
from support import rgp

import sexp_rgp

TEXT = "(if (= (clip x {low} 3) y) (mvn) (mve))"
CELLS = [(x, y) for x in range(5) for y in range(5)]


def expected(low):
    return [2 if min(max(x, low), 3) == y else 0 for x, y in CELLS]


def test_it_keeps_the_kind_of_number_and_gives_way_to_a_programs_own():
    forms = "(list (clip 5 0 1/2) (clip -1 0.0 1) (clip 1/3 0 1)) (defun clip (a) a) (clip 7)"
    assert rgp("repl", input=forms).stdout.split("\n")[::2][:2] == ["(1/2 0.0 1/3)", "7"]
    own = sexp_rgp.parse("(defun clip (a b c) c) (act (clip 0 0 2))", "small-maze")
    assert own((0, 0)) == sexp_rgp.simplify(own)((0, 0)) == 2
    assert sexp_rgp.parse("(clip)", "cartpole", actions=["stay", "clip"])([0] * 4) == 1


@pytest.mark.parametrize(("low", "value"), [("1", 1), ("1.0", 1), ("3/2", 1.5)])
def test_it_runs_simplifies_and_exports(low, value, tmp_path):
    controller, module = sexp_rgp.parse(TEXT.format(low=low), "small-maze"), {}
    exec(sexp_rgp.export(controller), module)
    for act in controller, sexp_rgp.simplify(controller), module["act"]:
        assert list(map(act, CELLS)) == expected(value)
    assert sexp_rgp.evaluate(controller, episodes=6).summary()["programs"][0]["compiled"]
    if shutil.which("cc"):
        command = "cc -shared -fPIC -x c - -o clip.so -lm"
        subprocess.run(
            command.split(), input=sexp_rgp.export(controller, to="c").encode(), check=True
        )
        act = ctypes.CDLL(str(tmp_path / "clip.so")).act
        assert [act((ctypes.c_double * 2)(*cell)) for cell in CELLS] == expected(value)


def test_it_differs():
    a, b = (sexp_rgp.parse(TEXT.format(low=low), "small-maze") for low in (0, 1))
    assert sexp_rgp.diff(a, b).changed_states
