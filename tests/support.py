"""What many tests share: the installed command, and random trees and mazes."""

import json
import os
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

from hypothesis import strategies as st

from sexp_rgp.agent.program import parse_program
from sexp_rgp.ir.inlining import inline
from sexp_rgp.ir.lowering import lower
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world

RGP = str(Path(sys.executable).with_name("rgp"))
ROOT = Path(__file__).parent.parent


def rgp(*arguments, input=None, cwd=None, env=None):
    """Run the installed command. Whatever happens, it must not show a traceback.

    Starting Python takes longer than most commands do, so this is a fork of one that has started,
    unless it needs other variables at its start. The manual's examples always start afresh.
    """
    command, input = [RGP, *map(str, arguments)], input or ""
    env = {name: str(value) for name, value in (os.environ if env is None else env).items()}
    if hasattr(os, "fork") and _read_at_start(env) == _read_at_start(_FIRST_ENVIRONMENT):
        done = _forked(command, input, Path(cwd or ".").absolute(), env)
    else:
        done = subprocess.run(
            command, input=input, cwd=cwd, env=env, capture_output=True, text=True, timeout=300
        )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def _read_at_start(env):
    prefixes = "PYTHON", "NUMBA", "LC_", "LANG", "HOME", "XDG_"
    return {name: value for name, value in env.items() if name.startswith(prefixes)}


_FIRST_ENVIRONMENT, _SERVING = dict(os.environ), threading.Lock()


@cache
def _fork_server():
    command = [sys.executable, Path(__file__).with_name("fork_server.py")]
    return subprocess.Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=ROOT, env=_FIRST_ENVIRONMENT, text=True
    )


def _forked(command, input, folder, env):
    with _SERVING, TemporaryDirectory() as streams:
        server = _fork_server()
        Path(streams, "0").write_text(input)
        print(json.dumps([command, str(folder), env, streams]), file=server.stdin, flush=True)
        status = server.stdout.readline()
        assert status, server.stderr.read()
        output, errors = (Path(streams, number).read_text() for number in "12")
    return subprocess.CompletedProcess(command, int(status), output, errors)


def rgp_json(*arguments, **options):
    done = rgp(*arguments, "--json", **options)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def program(text):
    return parse_program(Source("test.sexp", text))


def count_tests(controller, world):
    """The comparisons and range tests in a program, with its definitions written out."""
    return inline(lower(controller, world), world).count_tests()


def maze(rows, **settings):
    """A maze from its rows, which may be separated by spaces."""
    return open_world("test.maze", settings, map=Source("test.maze", "\n".join(rows.split())))


@st.composite
def maze_rows(draw, kinds="....##*"):
    """A random maze. Its bottom row and east column have no walls, so the goal is in reach."""
    width, height = draw(st.integers(2, 6)), draw(st.integers(2, 6))
    rows = [[draw(st.sampled_from(kinds)) for _ in range(width)] for _ in range(height)]
    for row, column in [(-1, x) for x in range(width)] + [(y, -1) for y in range(height)]:
        rows[row][column] = rows[row][column].replace("#", ".")
    rows[-1][0], rows[0][-1] = "S", "G"
    return " ".join("".join(row) for row in rows)


def _form(operator, *arguments):
    return st.tuples(*arguments).map(lambda parts: f"({operator} {' '.join(map(str, parts))})")


def maze_trees(inner_choices=False):
    """The text of a random controller for a maze of up to six cells a side."""
    number = st.integers(0, 5)
    coordinate = number | number | _form("picknum2", number, number) if inner_choices else number
    variable = st.sampled_from("xy")
    tests = st.recursive(
        _form("in-region", *[coordinate] * 4)
        | _form("between", number, variable, number)
        | st.one_of([_form(name, variable, number) for name in ("<", "<=", ">", ">=", "=")]),
        lambda test: _form("and", test, test) | _form("or", test, test) | _form("not", test),
        max_leaves=4,
    )
    move = st.sampled_from(["(move-east)", "(move-west)", "(move-north)", "(move-south)"])
    leaves = st.sampled_from(["(mve)", "(mvw)", "(mvn)", "(mvs)", "(pickmove)", "(pickmove)"])
    leaves |= move | _form("choice", move, move) | st.just("(randmove)")

    def branches(action):
        branch = _form("if", tests, action, action)
        return branch | branch | _form("choice-2", action, action) if inner_choices else branch

    return st.recursive(leaves, branches, max_leaves=12)
