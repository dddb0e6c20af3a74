"""Every example in the manual runs, and prints what the manual says. `...` matches anything."""

import doctest
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support import RGP, ROOT, rgp, rgp_json

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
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


def typed_in(page, command):
    """Starting Python costs more than most examples do, so only the README's all pay for it."""
    words = shlex.split(command.removesuffix(" 2>&1"))
    if page == README or words[0] != "rgp" or {"|", ">", "<", "&&"} & {*words}:
        return shell(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
    done = rgp(*words[1:])
    if command.endswith(" 2>&1"):
        done.stdout = done.stderr + done.stdout
    return done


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
            done = typed_in(page, command)
            assert "Traceback" not in done.stderr
            assert done.returncode in (0, 1) or "2>&1" in command, done.stderr
            assert_matches(expected, done.stdout)


def test_the_readme_shows_what_its_search_finds():
    """Another processor may round its way to other digits, so the two are compared by score."""
    list(blocks(README))
    command = re.search(r"`rgp (evolve crane[^`]*)`", README.read_text("utf-8"))[1]
    found = rgp_json(*command.split(), "--workers", 1)["best_program"]
    scores = rgp_json("evaluate", found, "found.sexp", "--seed", 1)["programs"]
    assert scores[0]["mean_return"] == pytest.approx(scores[1]["mean_return"], rel=0.02)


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


def assert_exists(path, anchor):
    assert path.exists()
    if anchor:
        headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", path.read_text("utf-8")).lower())
        assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], path


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for target, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', prose):
        assert_exists(page.parent / target if target else page, anchor)


def test_pages_that_the_source_and_its_help_name_exist():
    folders = "sexp_rgp", "programs", "grammar", "benchmarks", "docs"
    suffixes = ".py", ".lisp", ".lark", ".sexp", ".toml", ".world", ".ipynb"
    paths = [p for folder in folders for p in (ROOT / folder).rglob("*") if p.suffix in suffixes]
    text = "\n".join(path.read_text("utf-8") for path in paths)
    named = re.findall(r"docs/([\w-]+\.md)#?([\w-]*)", text)
    assert named
    for name, anchor in named:
        assert_exists(ROOT / "docs" / name, anchor)


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"(docs/{p.name})" not in README.read_text("utf-8")] == []
