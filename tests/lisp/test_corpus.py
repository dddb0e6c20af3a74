"""The corpus: each form is followed by a comment with what SBCL gives for it."""

import io
import shutil
import subprocess
from pathlib import Path

import pytest

from sexp_rgp.lisp.interpreter import Interpreter, LispError
from sexp_rgp.syntax.files import read_source
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read_all

CORPUS = Path(__file__).parent / "corpus"
FILES = sorted(CORPUS.glob("*.sexp"))


def result_of(interpreter, form, span):
    try:
        values = interpreter.evaluate_values(form, span)
    except LispError as error:
        assert error.span is not None
        return "error"
    return ", ".join(map(write, values)).replace("\n", "\\n")


def differences(path, watcher=None):
    source, interpreter = read_source(path), Interpreter(io.StringIO(), watcher)
    found = []
    for form, span in read_all(source):
        comment = source.text[span.end : source.text.index("\n", span.end)]
        expected = comment.split("; =>")[1].strip()
        if (result := result_of(interpreter, form, span)) != expected:
            found.append(f"{source.text[span.start : span.end]} gives {result}, not {expected}")
    return found


class Idle:
    def enter(self, form, span):
        pass

    def leave(self, form, span, value):
        pass


@pytest.mark.parametrize("watcher", [None, Idle()], ids=["plain", "watched"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_forms_give_the_expected_values(path, watcher):
    assert differences(path, watcher) == []


@pytest.mark.skipif(shutil.which("sbcl") is None, reason="SBCL is not installed")
def test_the_expected_values_are_sbcls():
    command = ["sbcl", "--script", CORPUS / "verify.lisp", *FILES]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.stdout, result.returncode) == ("", 0)
