"""Every example in the manual runs, and prints what the manual says. `...` matches anything."""

import doctest
import os
import re
import subprocess
from pathlib import Path

import pytest
from support import RGP, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```([\w-]*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(RGP).parent}{os.pathsep}{os.environ['PATH']}",
    "COLUMNS": "80",
    "PYTHONUTF8": "1",
}


def pages_with(*kinds):
    pages = [p for p in PAGES if any(b[0] in kinds for b in BLOCK.findall(p.read_text("utf-8")))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def blocks(page):
    """Each block's kind and text. One with a title is saved under that name on the way."""
    for kind, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).parent.mkdir(exist_ok=True)
            Path(title).write_text(text, "utf-8")
        yield kind, text


def assert_matches(expected, actual):
    expected, actual = (re.sub(r"(?m) +$", "", text).strip("\n") for text in (expected, actual))
    if not doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS):
        assert actual == expected


def shell(command, **streams):
    return subprocess.run(
        command, shell=True, env=ENVIRONMENT, stdout=subprocess.PIPE, encoding="utf-8", **streams
    )


@pages_with("console", "pycon")
def test_commands_and_python(page, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.syspath_prepend(Path.cwd())
    names = {"__name__": "__main__"}
    for kind, text in blocks(page):
        if kind == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert runner.run(test, clear_globs=False).failed == 0
            names = test.globs
        for example in re.split(r"(?m)^\$ ", text)[1:] if kind == "console" else ():
            command, _, expected = example.replace("\\\n", "").partition("\n")
            done = shell(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
            assert "Traceback" not in done.stderr
            assert done.returncode in (0, 1) or "2>&1" in command, done.stderr
            assert_matches(expected, done.stdout)


@pages_with("lisp-repl")
def test_transcripts(page):
    typed, shown = [], []
    for kind, text in blocks(page):
        for example in re.split(r"(?m)^rgp> ", text)[1:] if kind == "lisp-repl" else ():
            form, *lines = example.splitlines()
            while form.count("(") > form.count(")") and lines and lines[0].startswith(" " * 5):
                form += "\n" + lines.pop(0)[5:]
            typed.append(form)
            shown += lines
    done = shell("rgp", input="\n".join(typed) + "\n", stderr=subprocess.STDOUT)
    assert_matches("\n".join(shown), done.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
