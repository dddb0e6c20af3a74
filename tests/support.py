"""What many tests share: the installed command, and random trees and mazes."""

import json
import subprocess
import sys
from pathlib import Path

from hypothesis import strategies as st

from sexp_rgp.agent.program import parse_program
from sexp_rgp.ir.inlining import inline
from sexp_rgp.ir.lowering import lower
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds.catalog import open_world

RGP = str(Path(sys.executable).with_name("rgp"))
ROOT = Path(__file__).parent.parent


def rgp(*arguments, input=None, cwd=None, env=None):
    """Run the installed command. Whatever happens, it must not show a traceback."""
    done = subprocess.run(
        [RGP, *map(str, arguments)],
        input=input or "",
        cwd=cwd,
        env=env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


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
