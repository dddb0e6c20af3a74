import os
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from support import ROOT, program, rgp

from sexp_rgp.runs.results import FrontEntry
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.views.planes import FAILS, SEVERAL, policy_plane
from sexp_rgp.views.plots.films import film
from sexp_rgp.views.plots.policies import picture
from sexp_rgp.views.rollouts import watch
from sexp_rgp.views.terminal.charts import Chart, Line
from sexp_rgp.views.terminal.console import as_text
from sexp_rgp.views.terminal.runs import front_view
from sexp_rgp.worlds.catalog import open_world

ROCK = "(if (< vel 0) (push-left) (push-right))"


def rollout(text, world, **settings):
    return watch(program(text), open_world(world, {"episodes": 1, **settings}), 1)


def plane(text, world, axes=(), trail=None):
    seen = rollout(text, world, max_steps=60)
    return policy_plane(
        seen.lifetime.phenotype, seen.states if trail is None else trail, axes, (9, 8)
    )


def test_a_maze_shows_its_arrows_and_route():
    Path("m.maze").write_text("#.G\nS.#\n")
    text = "(if (and (= x 1) (= y 0)) (mvn) (mve))"
    done = rgp(
        "show", "-", "-w", "m.maze", input=text, env={**os.environ, "PYTHONIOENCODING": "ascii"}
    )
    assert [line.rstrip() for line in done.stdout.splitlines()[:2]] == ["1 ### > G", "0 S>  ^ ###"]
    assert "terminates after 3 steps, with a return of 10" in done.stdout


def test_the_terminal_shows_the_chosen_axes():
    done = rgp("show", "-", "-w", "mountain-car", "--axes", "VEL,obs-0", "--seed", 1, input=ROCK)
    first, top, *_ = lines = done.stdout.splitlines()
    assert first.strip() == "pos" and "0 push-left   2 push-right   * the route" in lines
    assert top.partition("|")[2].startswith("000") and top.endswith("222")


def test_the_plane_is_over_the_observations_in_use():
    found = plane("; pos pos pos\n(if (> (+ spin angle) 0) (push-right) (push-left))", "cartpole")
    assert (found.across.name, found.up.name, found.held) == ("angle", "spin", "")
    assert (found.codes == (np.add.outer(found.up.values, found.across.values) > 0)).all()


def test_the_plane_marks_chance_and_errors():
    text = '(cond ((> vel 0.04) (error "fast")) ((< vel -0.04) (randmove)) (t (coast)))'
    found = plane(text, "mountain-car", trail=())
    assert found.codes[:, 0].tolist() == [SEVERAL] * 2 + [1] * 4 + [FAILS] * 2


def test_the_plane_has_continuous_controls():
    found = plane("(act (- spin))", "pendulum", ["cos-angle", "spin"])
    assert found.controls[:, 0, 0].tolist() == np.clip(np.negative(found.up.values), -2, 2).tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "a.jpg"], "name a .pdf, .png, .svg or .gif file"),
        (["--out", "nowhere/a.gif"], "cannot write"),
        (["--axes", "pos,vell"], "did you mean `vel`"),
        (["--axes", "pos,obs-0"], "two different observations"),
    ],
)
def test_bad_options_are_refused(options, cause):
    done = rgp("show", "-", "-w", "mountain-car", *options, input=ROCK)
    assert done.returncode == 2 and cause in done.stderr and not any(Path().iterdir())


def test_an_svg_keeps_a_name_as_text():
    Path(name := "$\\frac{<a>&$.sexp").write_text("(pickmove)")
    assert rgp("show", name, "-w", "door-maze", "--out", "a.SVG").returncode == 0
    assert ElementTree.parse("a.SVG").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("text", "world"),
    [(ROCK, "mountain-car"), ("(act spin)", "pendulum"), ("(pickmove)", "gym:FrozenLake-v1")],
)
def test_a_png_is_mostly_policy(text, world):
    Path("a.png").write_bytes(picture(rollout(text, world), "title", (), None, "png"))
    with Image.open("a.png") as image:
        assert (np.asarray(image.convert("L")) < 250).mean() > 0.5


@pytest.mark.parametrize(
    "world",
    ["cartpole", "mountain-car", "acrobot", "pursuit", "door-maze", "racetrack", "lunar-lander"],
)
def test_a_gif_has_a_frame_for_each_state(world):
    Path("a.gif").write_bytes(
        film(rollout("(act 0)" if world == "cartpole" else "(act 2)", world, max_steps=4))
    )
    with Image.open("a.gif") as image:
        scene = np.asarray(image.convert("L"))[:-24]
        assert image.n_frames == 5
        image.seek(4)
        assert (np.asarray(image.convert("L"))[:-24] != scene).any()


def test_an_environment_that_cannot_render_says_so():
    shutil.copy(ROOT / "tests" / "own_envs.py", ".")
    with pytest.raises(RgpError, match='no "rgb_array"'):
        film(rollout("(act 2)", "gym:own_envs:Corridor-v0"))


def line(habits, **settings):
    shutil.copy(ROOT / "tests" / "own_envs.py", ".")
    return rollout("(act 1)", "gym:own_envs:own/Line-v0", kwargs={"habits": habits}, **settings)


def test_a_gif_follows_an_environment_that_carries_state_between_episodes():
    seen = line("periodic", episodes=97, max_steps=3)
    assert seen.states[0][0] > 4  # only the 97th reset starts so far out
    Path("a.gif").write_bytes(film(seen))
    with Image.open("a.gif") as image:
        assert image.n_frames == 4


def test_an_environment_that_ignores_its_seed_is_not_filmed():
    with pytest.raises(RgpError, match="went differently"):
        film(line("drawn-when-made", episodes=2, max_steps=3))


def test_a_chart_s_axis_stays_straight_beside_long_labels():
    rows = as_text(Chart("title", "x", [Line("y", [1, 2], [-5.951e101, 3])])).splitlines()[1:-1]
    assert {row.index("|") for row in rows} == {len("-5.951e+101 ")}


def test_huge_scores_are_short():
    front = as_text(front_view([FrontEntry(3, -sys.float_info.max, 1e300, None)]))
    assert front.split()[-3:] == ["3", "-1.79769e+308", "1e+300"]
    shutil.copy(ROOT / "tests" / "own_envs.py", ".")
    Path("a.sexp").write_text("(act 1)")
    world = ["-w", "gym:own_envs:own/Line-v0", "--set", 'kwargs={habits="doom"}']
    assert "A: fitness -1.79769e+308," in rgp("diff", "a.sexp", "a.sexp", *world).stdout


def test_a_run_folder_shows_its_curves_and_champion():
    rgp("evolve", "easy-maze", "--paper", "--generations", 3, "--seed", 1, "--out", "run")
    shown = rgp("show", "run").stdout
    assert "Fitness" in shown and "Episode 10 of 10" in shown
    assert rgp("show", "run", "--out", "a.png").returncode == 0
    with Image.open("a.png") as image:
        assert image.width > 2 * image.height


def test_any_world_can_be_shown_unless_a_file_has_its_name():
    Path("mine.toml").write_text('world = "motor"\nobservations = ["wanted", "measured"]')
    for world, word in ("motor", "tacho"), ("mine.toml", "measured"), ("gym:Taxi-v4", "pick-up"):
        assert word in rgp("show", world).stdout
    Path("motor").write_text('(in-world "easy-maze") (mvn)')
    assert "Episode 10 of 10" in rgp("show", "motor").stdout
