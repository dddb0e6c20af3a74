"""A .world file is a world like any other: it has settings, and programs and folders carry it."""

import json
from pathlib import Path

import pytest
from support import program, rgp

import sexp_rgp
from sexp_rgp.agent.in_world import Naming
from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.program import load_program
from sexp_rgp.settings import overlaid, parse_assignments
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.fmt import format_source
from sexp_rgp.trees.simplify import simplify
from sexp_rgp.worlds.catalog import open_world, with_settings, world_from_table, world_to_table

DEFINITIONS = """; Each step pays "the wage".
(defparameter *day-wage* 2.0)
(defparameter bonus 0)
(defun pay () (+ bonus (* *day-wage* effort)))
"""
DEFWORLD = """(defworld cartpole
  (:state (day 0))
  (:controls (effort 0 1))
  (:step (incf day))
  (:reward (pay))
  (:settings :max-steps 5 :episodes 1))"""
TEXT = f"{DEFINITIONS}{DEFWORLD} ; the end\n"


@pytest.fixture(autouse=True)
def world_file(scratch_folder):
    Path("cartpole.world").write_text(TEXT)


def earned(world, text="(act 1)"):
    return live(program(text), world, 0).fitness


def earned_alone(text):
    return earned(program(text).require_world(), text)


def test_its_settings_are_defaults_and_its_name_claims_nothing():
    world = open_world("cartpole.world")
    assert (earned(world), world.drawing, world.cycle_recipe) == (10, "", "")
    assert earned(open_world("cartpole.world", {"max_steps": 2})) == 4
    assert earned(open_world("cartpole.world", {"observations": ["n"]}), "(act (/ n 4))") == 5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (":episodez 1", "did you mean `episodes`"),
        (":episodes 0", "`episodes` cannot be 0"),
        (":episodes", "pairs of keyword and value"),
        (":*day-wag* 1", r"did you mean `\*day-wage\*`"),
        (':*day-wage* "high"', "it takes a finite number"),
    ],
)
def test_a_bad_setting_is_located(settings, cause):
    Path("bad.world").write_text(TEXT.replace(":episodes 1", settings))
    with pytest.raises(RgpError, match=cause) as caught:
        open_world("bad.world")
    assert str(caught.value.span) == "bad.world:10:27"


def test_every_way_of_changing_a_global_changes_it():
    Path("a.toml").write_text('world = "cartpole.world"\n"*DAY-WAGE*" = 3\n[globals]\nbonus = 1')
    Path("b.world").write_text(TEXT.replace(":episodes 1", ":*day-wage* 4"))
    worlds = [
        open_world("a.toml"),
        open_world("b.world"),
        open_world("cartpole.world", parse_assignments(["*day-wage*=3", "globals.bonus=1"])),
        program('(in-world "a.toml" :*day-wage* 3.5 :globals (:bonus 0.5)) 0').require_world(),
        with_settings(open_world("a.toml", {"*day-wage*": 9}), {"globals": {"*day-wage*": 3}}),
    ]
    Path("cartpole.world").unlink()
    for world in worlds:
        assert earned(world) == earned(world_from_table(world_to_table(world))) == 20
        assert earned_alone(program("(act 1)").with_world(world).text()) == 20


def test_the_later_of_two_spellings_wins():
    single, table = {"*day-wage*": 1}, {"globals": {"*day-wage*": 3}}
    assert earned(open_world("cartpole.world", overlaid(single, table))) == 15
    assert earned(open_world("cartpole.world", overlaid(overlaid(single, table), single))) == 5


@pytest.mark.parametrize("name", ["small-maze", "gym:CartPole-v1"])
def test_only_a_lisp_world_has_globals(name):
    with pytest.raises(RgpError, match="is not one"):
        open_world(name, {"*dt*": 1})


def test_a_saved_program_holds_the_world_and_shares_no_name_with_it():
    text = "(defun pay () 0.5) (act (pay))"
    saved = program(text).with_world(open_world("cartpole.world", {"*day-wage*": 4}))
    assert all(line in saved.text() for line in TEXT.splitlines())
    plain = open_world("cartpole.world")
    Path("cartpole.world").unlink()
    assert earned_alone(saved.text()) == earned_alone(format_source(saved.source)) == 10
    assert saved.with_world(saved.require_world()).text() == saved.text()
    assert earned_alone(saved.with_world(plain).text()) == 5
    assert earned_alone(saved.with_naming(Naming(None, {"max_steps": 1})).text()) == 2
    assert saved.with_world(open_world("motor")).text() == f'(in-world "motor")\n\n{text}\n'
    with pytest.raises(RgpError, match="bonus"):
        earned_alone(saved.text().replace("(act (pay))", "(act bonus)"))


@pytest.mark.parametrize("frame", ['(in-world "w.world"\n{})\n0', "(defun mine ()\n1) {}\n0"])
def test_a_mistake_in_a_programs_world_is_placed_in_the_program(frame):
    with pytest.raises(RgpError, match="dya") as caught:
        program(frame.format(TEXT.replace("(incf day)", "(incf day dya)"))).require_world()
    assert str(caught.value.span).startswith("test.sexp:9:")


def test_a_program_runs_in_its_own_defworld():
    text = f"{TEXT}(defun rest-day () (= day 0))\n(act (if (rest-day) 0 (/ *day-wage* 4)))"
    own = program(text)
    assert earned_alone(text) == 4
    assert earned_alone(f'(in-world "cartpole" :max-steps 3) {text}') == 2
    assert own.with_world(own.require_world()).text() == own.text()
    assert earned_alone(own.with_world(own.require_world(None, {"max_steps": 3})).text()) == 2
    assert own.with_world(open_world("cartpole")).require_world().actions
    with pytest.raises(RgpError, match="no controller"):
        program(TEXT)


@pytest.mark.parametrize("minimal", [False, True])
def test_simplifying_leaves_the_world_its_definitions(minimal):
    shared = """(defun toll (n) (if (< n 0) 1 (* 1 n)))
      (defworld road (:state (x 0)) (:actions stay go) (:step (incf x action)) (:reward (toll x)))
    """
    Path("own.sexp").write_text(f"{shared}(if (< (toll x) 3) (go) (if (< x 9) (stay) (stay)))")
    text = simplify(
        own := load_program("own.sexp"), own.require_world(), minimal=minimal
    ).program.text()
    assert text.startswith(shared) and "(< x 9)" not in text
    assert earned_alone(text) == earned_alone(own.text())


def test_the_commands_that_need_no_controller_take_the_file():
    Path("other.world").write_text(TEXT.replace("2.0", "   2.5"))
    assert rgp("fmt", "other.world").returncode == 0
    assert "*day-wage* 2.5)" in Path("other.world").read_text()
    assert rgp("diff", "cartpole.world", "other.world").returncode == 1
    assert "0 to 1" in rgp("show", "other.world").stdout


def test_a_run_folder_needs_no_other_file():
    settings = {"generations": 2, "population": 10, "*day-wage*": 3}
    found = sexp_rgp.evolve("cartpole.world", seed=1, workers=1, out="run", **settings)
    Path("cartpole.world").unlink()
    assert earned_alone(Path("run/best.sexp").read_text()) == found.fitness > 10
    assert json.dumps(TEXT) in Path("run/settings.json").read_text()


@pytest.mark.parametrize("kwargs", [{}, {"g": 2.0}])
def test_a_stored_pendulum_stays_gymnasiums(kwargs):
    table = {"name": "pendulum", "base": "gym:Pendulum-v1", "map": None, "chosen": []}
    stored = world_from_table({**table, "settings": {"kwargs": kwargs}})
    saved = program("(act spin)").with_world(stored).text()
    assert earned_alone(saved) == earned(stored, "(act spin)")
    assert open_world("pendulum", {"kwargs": kwargs}).is_external == bool(kwargs)
