"""Other tools' maps: racetracks with a size header, MovingAI's maps and micromouse mazes."""

import re
from pathlib import Path

import pytest
from support import program, rgp, rgp_json

import sexp_rgp
from sexp_rgp.agent.lifetime import live
from sexp_rgp.search.burton.optimum import optimal_cost
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.catalog import open_world, with_settings

YARD = "type octile\nheight 3\nwidth 5\nmap\n.G@WW\nSTOW.\n.....\n"
SCENARIOS = """version 1
0\tmaps/yard.map\t5\t3\t0\t0\t0\t0\t0
1\tmaps/yard.map\t5\t3\t1\t0\t4\t1\t7.41
0 maps/yard.map 5 3 4 0 3 1 1.41
"""
MOUSE = """o---o---o---o
|           |
o   o---o   o
|   |       |
o   o---o---o
|           |
o---o---o---o
"""


def opened(name, text, **settings):
    Path(name).write_bytes(text.encode())
    return open_world(name, settings)


def drawn(world):
    return " ".join(reversed(world.grid.rows))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.track", "3,4\n##FF\n....\nS#.."),
        ("a.txt", "\ufeff3, 4 \r\n\r\n##ff \r\n....\r\nS#..\r\n\r\n"),
        ("a.track", "dim: 3 4\nxxgg\n....\nsx..\n"),
        ("a.track", "4\n3\nXXGG\n    \nSX  "),
        ("a.txt", "4\n3\nXXGG\n\nSX\n\n\n"),  # as an editor that trims lines saves it
        ("a.track", "4\n3\nXXGG  \n      \nSX    \n  \n"),
    ],
)
def test_a_size_header_in_any_form(name, text):
    world = opened(name, text)
    assert drawn(world) == "##FF .... S#.."
    assert world.observations[2].low == -5


def test_a_scenario_is_found_chosen_and_turned_north_up():
    Path("maps").mkdir()
    Path("maps/yard.map.scen").write_text(SCENARIOS)
    world = opened("maps/yard.map", YARD)
    assert drawn(world) == ".S### .###G ....."
    assert drawn(with_settings(world, {"scenario": -1})) == "###.S ###G# #####"  # on the water
    assert drawn(open_world("maps/yard.map", {"goal": "2,0"})) == ".S### .###. ..G.."
    Path("other.scen").write_text(SCENARIOS)
    assert drawn(open_world("other.scen", {"scenario": 2})) == drawn(world)


def test_a_champion_takes_a_shortest_route_and_needs_no_files():
    Path("yard.scen").write_text(SCENARIOS)
    Path("yard.map").write_text(YARD)
    found = sexp_rgp.evolve("yard.map", seed=1, workers=1, out="run")
    Path("yard.scen").unlink()
    Path("yard.map").unlink()
    result = rgp_json("run", "run")
    assert (result["fitness"], result["episodes"][0]["steps"]) == (found.fitness, 8)
    assert sexp_rgp.resume("run").fitness == found.fitness


@pytest.mark.parametrize(
    "text", [MOUSE, MOUSE.replace("o", "+"), re.sub("(?m)([o| ])[- ]([- ]{2})", r"\1\2", MOUSE)]
)
def test_a_mouse_goes_from_the_corner_to_the_centre_and_bumps_into_thin_walls(text):
    world = opened("mouse.txt", text, episodes=1)
    assert drawn(world) == "... .G. S.."
    around = "(cond ((= x 0) (if (< y 2) (mvn) (mve))) ((= y 1) (mvw)) ((= x 1) (mve)) (t (mvs)))"
    assert [(e.steps, e.total) for e in live(program(around), world, 0).episodes] == [(6, 10)]
    assert world.successors((0, 1), 0) == {(0, 1)}
    assert world.successors((1, 0), 2) == {(1, 0)}
    assert optimal_cost(with_settings(world, {"max_steps": 5})) > -10


def test_marks_in_a_micromouse_maze_win_and_its_walls_are_drawn():
    Path("m.maze").write_text(MOUSE.replace("|           |", "| G   G   S |", 1))
    assert rgp("show", "m.maze").stdout.splitlines()[:3] == [
        "2 G  G  S",
        " +  +--+  +",
        "1  \u00b7| \u00b7  \u00b7",
    ]


@pytest.mark.parametrize(
    ("name", "text", "place", "cause"),
    [
        ("a.track", "3,4\n##FF\nS...\n", "1:1", "says 3 rows, and the map has 2"),
        ("a.track", "4\n3\nXXGG\nS   \n", "1:1", "says 3 rows, and the map has 2"),
        ("a.track", "2,4\n##FF\nS..\n", "3:4", "3 cells, where the header says 4"),
        ("a.track", "4\n2\nXXGG\nS P \n", "4:3", "'P' is not a cell"),
        ("a.track", "4\nXXGG\n", "1:1", "size header"),
        ("a.track", "1,3\nS#F\n", "2:3", "unreachable"),
        ("a.map", YARD, "5:1", "--set start=0,2 --set goal=4,0"),
        ("a.map", YARD.replace("width 5\n", ""), "3:1", "`width N` is missing"),
        ("a.map", YARD.replace("STO", "SxO"), "6:2", "'x' is not a cell"),
        ("a.scen", "version 1\n0 yard.map 5 3 1 0\n", "2:1", "a scenario has a bucket"),
        ("a.scen", "0 yard.map 6 3 1 0 0 0 1\n", "1:1", "for a map of 6 by 3"),
        ("a.scen", "0 yard.map 5 3 1 1 0 0 1\n", "1:1", r"start cannot be \(1, 1\)"),
        ("a.scen", "0 other.map 5 3 1 0 0 0 1\n", "1:1", "needs its map, other.map"),
        ("a.scen", "version 1\n", "1:1", "0 scenarios"),
        ("a.maze", MOUSE.replace("|   |", "|  | "), "4:4", "out of place"),
        ("a.maze", MOUSE[:-14], "6:1", "ends with a line of posts"),
        ("a.maze", MOUSE.replace("|   |       |", "|   |   |   |"), "4:7", "unreachable"),
        ("a.txt", "S..G\n", "1:1", "must end in .maze or .track"),
    ],
)
def test_a_bad_map_gets_its_place_and_cause(name, text, place, cause):
    Path("yard.map").write_text(YARD)
    with pytest.raises(RgpError, match=cause) as caught:
        opened(name, text)
    assert str(caught.value.span) == f"{name}:{place}"


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("racetrack", {"start": [1, 1]}, "`start` is for mazes"),
        ("small-maze", {"scenario": 1}, "`scenario` is for a .map"),
        ("yard.map", {"scenario": 1}, "there is no yard.map.scen"),
        ("small-maze", {"goal": "3"}, "takes an x and a y"),
        ("small-maze", {"goal": "30,1"}, "not a free cell"),
    ],
)
def test_a_setting_that_does_not_fit_the_map_is_refused(name, settings, cause):
    Path("yard.map").write_text(YARD)
    with pytest.raises(RgpError, match=cause):
        open_world(name, settings)
