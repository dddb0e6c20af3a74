"""Searches by name, and the settings that each takes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import program, rgp, rgp_json

import sexp_rgp
from sexp_rgp.runs.studies.reading import read_study
from sexp_rgp.search.catalog import searches_taking
from sexp_rgp.search.job import job_from_table, job_to_table, new_job
from sexp_rgp.settings import LIFETIME_NAMES, NAMES
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.views.terminal.catalog import world_catalog
from sexp_rgp.worlds.catalog import open_world

VOCABULARY = program("(defun far () (+ x y))")


def test_every_setting_belongs_to_a_lifetime_or_to_a_search():
    assert [name for name in NAMES if not searches_taking(name)] == list(LIFETIME_NAMES)


@pytest.mark.parametrize(
    ("world", "settings", "vocabulary", "search"),
    [
        ("easy-maze", {}, None, "routes"),
        ("easy-maze", {}, VOCABULARY, "lineages"),
        ("easy-maze", {"functions": "choice-2"}, None, "paper"),
        ("door-maze", {}, None, "lineages"),
        ("cartpole", {"changes": [{"generation": 2, "world": "cartpole"}]}, None, "paper"),
    ],
)
def test_a_job_that_names_no_search_gets_the_first_that_fits(world, settings, vocabulary, search):
    table = job_to_table(new_job(open_world(world, settings), 1, vocabulary=vocabulary))
    assert table.pop("search") == search
    assert job_from_table(table | {"paper": False}).search == search  # as format 1 stored it


@pytest.mark.parametrize(
    ("world", "options", "cause"),
    [
        ("cartpole", {"search": "routes"}, "needs a maze with one start"),
        ("door-maze", {"search": "routes"}, "door-maze is not one"),
        ("cartpole", {"search": "lineage"}, "did you mean `lineages`"),
        ("cartpole", {"search": "cycle"}, "`rgp cycle`"),
        ("cartpole", {"search": "lineages", "paper": True}, "give one of them"),
        ("cartpole", {"p_mut": 0.1}, "`lineages`; it is for `--search paper` or `rgp cycle`"),
        ("easy-maze", {"MAX-TESTS": 2}, "`routes`; it is for `--search lineages`"),
        ("easy-maze", {"paper": True, "grid": 4}, "`paper`; it is for `rgp cycle`"),
        ("easy-maze", {"search": "routes", "functions": "choice-2"}, "for `--search paper`"),
    ],
)
def test_a_search_refuses_what_it_cannot_take(world, options, cause):
    with pytest.raises(RgpError, match=cause):
        sexp_rgp.evolve(world, out="run", **options)
    assert not Path("run").exists()


def test_the_cycle_and_the_repl_refuse_an_ignored_setting():
    assert "on the search `cycle`" in rgp("cycle", "easy-maze", "--set", "max_depth=3").stderr
    done = rgp("repl", input='(in-world "easy-maze") (evolve :search :lineages :p-mut 0.1)')
    assert "`p_mut` has no effect on the search `lineages`" in done.stderr


def test_a_named_search_is_stored_and_a_world_file_may_hold_the_settings_of_others():
    Path("mine.toml").write_text('world = "easy-maze"\np_mut = 0.1\npatience = 3\n')
    options = ("--search", "Lineages", "--generations", 1, "--population", 8, "--out", "run")
    found = rgp_json("evolve", "mine.toml", *options)
    assert json.loads(Path("run/settings.json").read_text())["job"]["search"] == "lineages"
    assert sexp_rgp.resume("run").fitness == found["best_fitness"]


def searches_in(text, **overrides):
    Path("mine.toml").write_text(f'worlds = ["easy-maze"]\n{text}')
    cases = read_study(["mine.toml"], None, overrides).cases
    return [arm.job["search"] for case in cases for arm in case.arms]


def test_a_study_compares_searches_and_a_shared_setting_need_bear_on_only_one():
    variants = '[variants.old]\nsearch = "paper"\n[variants.new]\nmax_tests = 3'
    text = f'search = "lineages"\nsettings.p_mut = 0.1\n{variants}'
    assert searches_in(text, p_cross=0.5) == ["paper", "lineages"]
    assert searches_in('algorithms = ["gp"]\nvary.search = ["routes", "paper"]') == [
        "routes",
        "paper",
    ]
    for wrong, line in [("vary.p_mut = [0.1, 0.2]", 2), (variants, 4), ('search = "best"', 2)]:
        with pytest.raises(RgpError, match=r"has no effect|unknown search") as refusal:
            searches_in(wrong)
        source, start, _ = refusal.value.span
        assert source.text[:start].count("\n") + 1 == line
    with pytest.raises(RgpError, match="`grid` has no effect"):
        searches_in(text, grid=4)


@pytest.mark.parametrize(
    ("world", "search", "expected"),
    [
        ("cartpole", None, {"algorithm": "gp", "population": 200, "generations": None}),
        ("gym:FrozenLake-v1", None, {"algorithm": "lamarck", "max_total_steps": 2_500_000}),
        ("easy-maze", None, {"max_nodes": 20_000, "max_steps": 15, "p_mut": "absent"}),
        ("easy-maze", "paper", {"max_nodes": 2000, "generations": 50, "p_mut": 0.5}),
        ("racetrack", "cycle", {"alpha": 1, "population": 10, "algorithm": "absent"}),
    ],
)
def test_the_listing_has_the_defaults_that_a_world_gets(world, search, expected):
    settings = world_catalog(open_world(world), search)["settings"]
    assert {name: settings.get(name, "absent") for name in expected} == expected


def test_the_plain_listing_starts_without_numpy():
    code = "import sys, sexp_rgp.views.terminal.catalog as c; c.catalog(); print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
