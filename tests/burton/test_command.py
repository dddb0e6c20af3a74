"""`rgp cycle` and its study, and what the other commands make of their folders."""

import csv
import signal
import subprocess
import time

import pytest
from PIL import Image
from support import RGP, rgp, rgp_json
from tracks import TURN

from sexp_rgp.runs import loop
from sexp_rgp.runs.cycling import new_cycle
from sexp_rgp.runs.resuming import resume
from sexp_rgp.runs.studies.reading import read_study
from sexp_rgp.search.burton import saving
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import call
from sexp_rgp.worlds.catalog import open_world


def write_turn(folder):
    (folder / "turn.track").write_text("\n".join(TURN.split()))


def history(folder):
    """Without the times."""
    with (folder / "history.csv").open() as file:
        return [{**row, "cpu_seconds": None} for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    """A finished run on a user's track, whose file has since gone."""
    folder = tmp_path_factory.mktemp("race")
    write_turn(folder)
    result = rgp_json("cycle", "turn.track", "--seed", 1, "--out", "run", cwd=folder)
    (folder / "turn.track").unlink()
    return folder, result


def test_the_saved_controller_runs_anywhere_at_the_reported_cost(race):
    folder, result = race
    assert result["best_cost"] == result["optimal_cost"] == 1.3
    assert rgp_json("run", folder / result["best_program"])["cost"] == 1.3
    assert rgp_json("resume", "run", cwd=folder) == result


def test_minimal_cannot_shrink_it(race):
    folder, _ = race
    smaller = rgp("simplify", folder / "run", "--minimal").stdout
    assert rgp_json("run", "-", input=smaller)["nodes"] == race[1]["nodes"]


def test_it_can_be_exported_compared_and_drawn(race):
    folder, _ = race
    exported = {}
    exec(rgp("export", folder / "run", "--to", "python").stdout, exported)
    assert exported["act"]((0, 0, 0, 0)) in range(9)
    assert rgp_json("diff", folder / "run", "-", input="(coast)")["edits"]
    shown = rgp("show", folder / "run").stdout
    assert "S0" in shown
    assert "The total cost is 1.3." in " ".join(shown.split())


def test_the_repl_steps_it_on_a_drawn_track(race):
    session = rgp("repl", race[0] / "run" / "best.sexp", input="(step 2)\n")
    assert session.returncode == 0, session.stderr
    assert "@" in session.stdout + session.stderr


def test_an_interrupted_run_resumes_to_the_same_result(tmp_path):
    write_turn(tmp_path)
    arguments = ["cycle", "turn.track", "--paper", "--seed", "2", "--generations", "4000"]
    arguments += ["--set", "patience=9999", "--set", "td_episodes=9000"]
    with subprocess.Popen([RGP, *arguments, "--out", "cut"], cwd=tmp_path) as process:
        rows = tmp_path / "cut" / "history.csv"
        while process.poll() is None and not (rows.exists() and rows.stat().st_size > 200):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
    assert 0 < len(history(tmp_path / "cut")) < 4000
    rgp("resume", "cut", cwd=tmp_path)
    assert "Cost 1.3, the least possible" in rgp(*arguments, "--out", "whole", cwd=tmp_path).stdout
    assert history(tmp_path / "cut") == history(tmp_path / "whole")
    for name in ("best.sexp", "result.json"):
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.mark.parametrize("name", ["small-maze", "mountain-car"])
def test_a_champion_unlike_its_policy_is_an_error_that_keeps_the_run(name, tmp_path, monkeypatch):
    def wrong_tree(*arguments):
        return right_tree(*arguments)._replace(tree=call(world.actions[0]))

    world, right_tree = open_world(name, {"generations": 10, "grid": 4}), saving.tree_from_table
    with monkeypatch.context() as patch, pytest.raises(RgpError, match=r"(?s)internal.*is kept"):
        patch.setattr(saving, "tree_from_table", wrong_tree)
        loop.start(new_cycle(world, "sga", 1), tmp_path / "run")
    assert not (tmp_path / "run" / "best.sexp").exists()
    assert resume(tmp_path / "run").ending == "finished"


def test_a_mazes_cost_is_minus_its_return(tmp_path):
    result = rgp_json("cycle", "small-maze", "--seed", 1, "--generations", 500, cwd=tmp_path)
    lifetime = rgp_json("run", result["best_program"], cwd=tmp_path)
    assert result["best_cost"] == result["optimal_cost"] == -lifetime["mean_return"] == -14
    assert result["best_fitness"] == lifetime["fitness"] == pytest.approx(3.5706, abs=1e-4)


def test_mountain_cars_cost_is_that_of_fresh_episodes(tmp_path):
    arguments = ("--seed", 1, "--generations", 120, "--set", "grid=6")
    result = rgp_json("cycle", "mountain-car", *arguments, cwd=tmp_path)
    fresh = ("--episodes", result["fresh_episodes"], "--seed", result["fresh_seed"])
    lifetime = rgp_json("run", result["best_program"], *fresh, cwd=tmp_path)
    assert result["best_cost"] == -lifetime["mean_return"] < 200
    assert result["optimal_cost"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("door-maze", "this is a door"),
        ("small-maze --set random_start=true", "not `random_start`"),
        ("cartpole", "use `rgp evolve`"),
        ("racetrack --method hybird", "did you mean `hybrid`"),
        ("racetrack --set lambda=0.5", "one-step"),
        ("racetrack --set max_steps=5", "at least 62"),
        ("racetrack --set episodes=1000", "td_episodes"),
        ("racetrack --population 100000", "the limit is"),
    ],
)
def test_what_it_cannot_do_is_refused_before_a_folder_is_made(arguments, cause, tmp_path):
    done = rgp("cycle", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert cause in done.stderr


STUDY = """command = "cycle"
world = "turn.track"
runs = 3
[figures.both]
paper = true
[figures.both.curves]
alone = { method = "sga", generations = 6 }
cycled = { cycles = 2, ga_generations = 3, td_episodes = 3000 }
"""


def test_a_study_averages_its_runs_and_marks_the_switches(tmp_path):
    write_turn(tmp_path)
    (tmp_path / "mine.toml").write_text(STUDY)
    result = rgp_json("study", "mine.toml", "--seed", 1, "--workers", 1, "--out", "s", cwd=tmp_path)
    alone, cycled = result["algorithms"].values()
    assert (len(alone["switches"]), len(cycled["switches"])) == (0, 3)
    rows = [row for row in history(tmp_path / "s") if row["algorithm"] == "alone"]
    lasts = [float(row["best_cost"]) for row in rows if row["round"] == "6"]
    assert alone["best_by_generation"][-1] == pytest.approx(sum(lasts) / 3)
    assert Image.open(tmp_path / "s" / "both.png").width > 500


@pytest.mark.parametrize(
    ("right", "wrong", "complaint", "line"),
    [
        ("cycles", "cycels", "did you mean `cycles`", 8),
        ("paper", "papre", "did you mean `paper`", 5),
        ("runs = 3", "runs = 0", "takes a whole number", 3),
        ("runs = 3", "alpha = 1", "in a figure's `curves`", 3),
        ('world = "turn.track"', "", "needs `world`", 1),
    ],
)
def test_a_studys_mistake_has_its_line(tmp_path, right, wrong, complaint, line):
    write_turn(tmp_path)
    (tmp_path / "mine.toml").write_text(STUDY.replace(right, wrong))
    with pytest.raises(RgpError, match=complaint) as caught:
        read_study([str(tmp_path / "mine.toml")], None, {})
    assert caught.value.span.line == line


def test_the_bundled_study_has_his_three_figures():
    cases = read_study(["burton"], None, {}).cases
    methods = {case.name: {arm.job["method"] for arm in case.arms} for case in cases}
    assert [methods[f"figure-{n}"] for n in (2, 3, 4)] == [{"sga"}, {"td"}, {"hybrid"}]
