"""The settings that narrow what a search may build."""

import json
from pathlib import Path

import pytest
from support import program

import sexp_rgp
from sexp_rgp.engine.translation import seed_tree
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.search.job import new_job
from sexp_rgp.settings import parse_assignments
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import names_in
from sexp_rgp.worlds.catalog import open_world

LEAN = "(if (> (+ angle (* 0.3 spin)) 0) (push-right) (push-left))"


@pytest.mark.parametrize(
    ("assignment", "fault"),
    [
        ("allowed_observations=ANGLE, obs-3", None),
        ("allowed_observations=angle", "reads `spin`"),
        ("operators=+,*,<", None),
        ("operators=+", "uses `*`"),
        ("operators=if", "uses `+`"),
        ("max_constants=2", None),
        ("max_constants=1", "has 2 constants"),
    ],
)
def test_a_tree_is_held_to_each_constraint(assignment, fault):
    world = open_world("cartpole", parse_assignments([assignment]))
    assert constraints_of(world).allows(seed_tree(program(LEAN), world)) == (fault is None)
    if fault:
        with pytest.raises(RgpError) as refusal:
            new_job(world, 1, seed_programs=(program(LEAN),)).seed_trees(100)
        assert fault in refusal.value.message


@pytest.mark.parametrize(
    ("world", "options", "cause"),
    [
        ("cartpole", {"allowed_observations": "angel"}, "did you mean `angle`"),
        ("cartpole", {"allowed_observations": ["obs-4"]}, "does not observe"),
        ("cartpole", {"operators": ["+", "tanhh"]}, "did you mean `tanh`"),
        ("cartpole", {"operators": ["choice-2"]}, "`functions`"),
        ("cartpole", {"operators": 3}, "a list of names"),
        ("cartpole", {"paper": True, "max_constants": 3}, "for `--search lineages`"),
        ("easy-maze", {"search": "routes", "operators": "and"}, "no effect"),
        ("easy-maze", {"paper": True, "allowed_observations": "x"}, "reads both"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(world, options, cause):
    with pytest.raises(RgpError, match=cause):
        sexp_rgp.evolve(world, out="run", workers=1, **options)
    assert not Path("run").exists()


def test_a_constraint_in_a_worlds_file_calls_for_a_search_that_takes_it():
    Path("mine.toml").write_text('world = "easy-maze"\nmax_constants = 4\n')
    assert new_job(open_world("mine.toml"), 1).search == "lineages"


def test_the_papers_search_keeps_to_them_and_stores_them():
    limits = {"allowed_observations": ["pos", "angle"], "operators": ["if"]}
    size = {"generations": 6, "population": 60, "max_steps": 60}
    found = sexp_rgp.evolve("cartpole", paper=True, seed=1, workers=1, out="run", **limits, **size)
    used = {
        name.name for one in found.front for name in names_in(one.controller.program.controller)
    }
    assert "angle" in used and not used & {"vel", "spin", "and", "or", "not"}
    stored = json.loads(Path("run/settings.json").read_text())["job"]["worlds"][0]["settings"]
    assert stored.items() >= limits.items()
