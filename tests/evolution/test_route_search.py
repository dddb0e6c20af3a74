"""The route search on maps that are large or awkward."""

import math

import pytest
from support import maze

from sexp_rgp.engine.executor import Executor
from sexp_rgp.search.job import new_job, open_search
from sexp_rgp.search.routes import search as route_search
from sexp_rgp.syntax.errors import RgpError

WINDING = "S........ ########. ......... .######## ........G"  # 28 moves


def room(side):
    return " ".join(["." * (side - 1) + "G", *["." * side] * (side - 2), "S" + "." * (side - 1)])


def searched(world):
    search, rows = open_search(new_job(world, 1), Executor(1)), []
    while not search.finished:
        rows.append(search.advance())
    return rows


def best(world):
    return max(row.best_fitness for row in searched(world))


def test_the_steps_grow_as_the_cells_do():
    # Two children a generation, and no learners, leave mostly the steps of exploring.
    rows = searched(maze(room(120), population=2, algorithm="gp"))
    assert max(row.best_fitness for row in rows) == math.exp(10 / 238)
    assert sum(row.steps for row in rows) < 40 * 120**2


def test_exploring_keeps_to_max_steps_and_still_finds_the_route():
    assert best(maze(room(30), max_steps=58)) == math.exp(10 / 58)
    assert best(maze(room(30), max_steps=57)) == 1.0


@pytest.mark.parametrize("min_loop", [0, 3, 1000])
def test_a_subgoal_counts_once_and_only_on_a_route_that_a_tree_can_take(min_loop):
    # The one in the dead end would pay, but no tree can come back the way that it went.
    assert best(maze(".**.# .##.# S...G #*###", min_loop=min_loop)) == math.exp(10 / 4)
    assert best(maze("****** S....G", min_loop=min_loop)) == math.exp(22 / 7)


def test_a_route_that_no_tree_can_hold_is_an_error_unless_the_limit_is_the_users(monkeypatch):
    assert best(maze(WINDING, max_nodes=8, algorithm="gp")) < 1
    monkeypatch.setattr(route_search, "size", lambda form: 20_001)
    with pytest.raises(RgpError, match="28 moves, and so many turns"):
        searched(maze(WINDING))
