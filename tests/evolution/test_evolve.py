"""`rgp evolve`, as a user meets it."""

import csv
import json
from pathlib import Path

import pexpect
import pyte
import pytest
from run_support import results_in
from support import RGP, rgp, rgp_json

SMALL = ("easy-maze", "--paper", "--generations", 12, "--seed", 5)


def test_the_json_agrees_with_the_folder():
    result = rgp_json("evolve", *SMALL, "--out", "run")
    rows = list(csv.DictReader(Path("run/history.csv").read_text().splitlines()))
    assert [int(row["generation"]) for row in rows] == list(range(1, 13))
    assert (result["generations"], result["lifetimes"], result["seed"]) == (12, 600, 5)
    assert result["steps"] == sum(int(row["steps"]) for row in rows)
    assert result["mean_nodes"] == pytest.approx(sum(float(r["mean_nodes"]) for r in rows) / 12)
    assert result["seconds"] > 0

    replay = rgp_json("run", result["best_program"], "--seed", 1)
    assert (replay["fitness"], replay["nodes"]) == (result["best_fitness"], result["nodes"])
    programs = [Path(entry["program"]) for entry in result["front"]]
    assert sorted(programs) == sorted(Path("run/front").iterdir())
    assert programs[-1].read_text() == Path("run/best.sexp").read_text()


def test_a_fresh_seed_is_shown_and_saved_and_gives_the_same_run_on_any_workers():
    done = rgp("evolve", "door-maze", "--paper", "--generations", 8, "--workers", 3)
    seed = json.loads(Path("runs/door-maze-1/settings.json").read_text())["seed"]
    assert f"seed {seed}" in done.stderr
    assert "Saved as runs/door-maze-1/best.sexp" in done.stdout
    assert "generation 8 of 8: best" in done.stderr and "\x1b" not in done.stderr
    rgp("evolve", "door-maze", "--paper", "--generations", 8, "--workers", 1, "--seed", seed)
    assert results_in("runs/door-maze-1") == results_in("runs/door-maze-2")


def test_a_terminal_gets_a_live_line_then_the_code_and_the_arrows():
    child = pexpect.spawn(RGP, ["evolve", *map(str, SMALL)], dimensions=(100, 80), timeout=240)
    raw = child.read()
    screen = pyte.Screen(80, 100)
    pyte.ByteStream(screen).feed(raw)
    shown = "\n".join(screen.display)
    assert b"searching" in raw and "searching" not in shown
    assert shown.count("learning effort") == 1
    assert "(if " in shown and "\u2191" in shown and "on fresh lifetimes" in shown
    assert not screen.cursor.hidden


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["easy-mace"], "did you mean `easy-maze`"),
        (["easy-maze", "--algorithm", "sga"], "one of gp, gp-random"),
        (["easy-maze", "--population", 1], "from 2 to"),
        (["easy-maze", "--time-limit", 0], "a time limit is more than 0"),
        (["easy-maze", "--time-limit", "nan"], "a time limit is more than 0"),
        (["easy-maze", "--seed", -1], "a seed is a whole number"),
        (["easy-maze", "--from", "bad.sexp"], "bad.sexp:1:"),
        (["easy-maze", "--out", "bad.sexp"], "cannot make the folder"),
    ],
)
def test_bad_arguments_are_refused_and_leave_no_run(arguments, complaint):
    Path("bad.sexp").write_text("(mvnn)")
    done = rgp("evolve", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
    assert not list(Path().glob("runs/*"))


def test_nothing_is_overwritten():
    Path("mine").mkdir()
    Path("mine/best.sexp").write_text("(mvn)")
    assert "best.sexp already exists" in rgp("evolve", *SMALL, "--out", "mine").stderr
    assert results_in("mine") == {"best.sexp": b"(mvn)"}

    first = rgp_json("evolve", *SMALL, "--out", "run")
    before = results_in("run")
    again = rgp("evolve", "hard-maze", "--out", "run")
    assert again.returncode == 2 and "rgp resume run" in again.stderr
    assert rgp_json("resume", "run") == first
    assert results_in("run") == before
