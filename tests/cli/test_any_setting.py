"""The command as a stranger meets it: help, completion, odd terminals, locales and pipes."""

import json
import os
import re
import resource
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import RGP, ROOT, rgp

from sexp_rgp.cli.app import COMMANDS, app

BARE_C_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def with_variables(**variables):
    return {**os.environ, **variables}


def test_a_wheel_gets_every_package_and_data_file():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    for package, folder in build["package-dir"].items():
        for path in (ROOT / folder).rglob("*.*"):
            if "__pycache__" not in path.parts and not path.name.startswith("."):
                parts = path.parent.relative_to(ROOT / folder).parts
                assert ".".join([package, *parts]) in build["packages"]
                assert any(map(path.match, ["*.py", *build["package-data"]["*"]]))


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_whose_options_exist(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["rgp", "help", name])
    with pytest.raises(SystemExit):
        app("rgp")
    usage, _, example = capsys.readouterr().out.partition("Example: ")
    assert example.startswith(f"rgp {name}")
    assert set(re.findall(r"--[\w-]+", example)) <= set(re.findall(r"--[\w-]+", usage))


def test_the_module_runs_as_the_command():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    shown = subprocess.check_output([sys.executable, "-m", "sexp_rgp", "--version"], text=True)
    assert shown == f"sexp-rgp {version}\n"


@pytest.mark.parametrize(
    ("typed", "offers"),
    [
        ("rgp ev", ["evaluate", "evolve"]),
        ("rgp evolve --pa", ["--paper"]),
        ("rgp evolve sm", ["small-maze", "smug.maze"]),
        ("rgp run sec", ["section-3"]),
        ("rgp run section-3 --set epis", ["episodes="]),
    ],
)
def test_the_shell_is_offered_completions(typed, offers):
    Path("smug.maze").touch()
    env = with_variables(
        _RGP_COMPLETE="complete_bash", COMP_WORDS=typed, COMP_CWORD=str(typed.count(" "))
    )
    assert rgp(env=env).stdout.split() == offers


@pytest.mark.parametrize("command", ["--help", "list", "run section-3 --json", "fmt -", "repl"])
def test_a_closed_pipe_ends_a_command_quietly(command):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [RGP, *command.split()], input=b"(+  1 2)", stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and a cap on memory")
def test_the_machines_limits_are_plain_errors():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([RGP, "list"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and done.stderr.endswith("No space left on device\n")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28))

    greedy = "(length (loop repeat 100 collect (make-array 3000000)))"
    done = subprocess.run([RGP], input=greedy, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == 2 and done.stderr.startswith("error: out of memory")


def test_a_narrow_terminal_loses_no_digits_and_a_pipe_gets_no_padding():
    narrow, wide = (
        rgp("run", "section-3", "--seed", 1, env=with_variables(COLUMNS=columns)).stdout
        for columns in ("20", "200")
    )
    assert narrow.split() == wide.split()
    assert " \n" not in wide + rgp("list").stdout


def test_accented_paths_work_in_the_bare_c_locale():
    Path("é.maze").write_text("S.#\n..G\n")
    Path("ü.sexp").write_text('(in-world "é.maze") (pickmove)', "utf-8")
    env = with_variables(**BARE_C_LOCALE)
    assert json.loads(rgp("run", "ü.sexp", "--json", env=env).stdout)["world"] == "é.maze"
    drawn = rgp("show", "ü.sexp", env=env).stdout
    assert drawn.isascii() and "###" in drawn
