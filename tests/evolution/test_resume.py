"""However a run is stopped, `rgp resume` ends it as if it had not been."""

import json
import os
import resource
import shutil
import signal
from pathlib import Path

import pytest
from run_support import background, press_ctrl_c, results_in, wait_until
from support import rgp, rgp_json

from sexp_rgp.runs import evolving, loop
from sexp_rgp.runs.plans import RunFailed, RunOptions
from sexp_rgp.runs.resuming import resume
from sexp_rgp.search.job import new_job
from sexp_rgp.worlds.catalog import open_world

ENDLESS = ("door-maze", "--paper", "--generations", 10**7, "--seed", 3)
FIXTURE = Path(__file__).with_name("run-format-1")

FLAKY_ENVIRONMENT = """
import os, gymnasium
from gymnasium.envs.toy_text import FrozenLakeEnv

class Flaky(FrozenLakeEnv):
    def step(self, action):
        if os.path.exists("broken"):
            raise ValueError("the sensor fell off")
        return super().step(action)

open("imported", "w").close()
gymnasium.register("Flaky-v0", Flaky, max_episode_steps=20, kwargs={"is_slippery": False})
"""


class Killed(BaseException):
    """Stands for kill -9: nothing in the product catches it."""


def job(generations=30, world="door-maze", paper=True):
    changes = {"generations": generations, "population": 20, "max_steps": 20}
    return new_job(open_world(world, changes), 3, "paper" if paper else None)


def outcome_in(folder):
    """The results, apart from what says how many generations were asked for."""
    files = results_in(folder)
    del files["settings.json"]
    return {**files, "result.json": {**json.loads(files["result.json"]), "ending": None}}


@pytest.fixture
def every_generation(monkeypatch):
    """Report and checkpoint after each generation."""
    monkeypatch.setattr(loop, "TICK_SECONDS", 1e-6)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "CHECKPOINT_SHARE", 1e9)


def interrupted_at(generation):
    def press(progress):
        if progress.generation == generation and not pressed:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)

    pressed = []
    return RunOptions(workers=1, on_progress=press)


def test_ctrl_c_then_kill_then_the_time_limit():
    """One run meets them all, and ends as an unbroken run of that many generations does."""
    folder = Path("run")
    with background("evolve", *ENDLESS, "--time-limit", 2, "--out", folder, "--json") as process:
        history = folder / "history.csv"
        wait_until(lambda: history.exists() and history.stat().st_size > 100, process)
        process.send_signal(signal.SIGSTOP)
        second = rgp("resume", folder)
        assert second.returncode == 2 and "another process" in second.stderr
        process.kill()
    size = history.stat().st_size
    with background("resume", folder, "--json") as process:
        wait_until(lambda: history.stat().st_size > size + 100, process)
        output, errors = press_ctrl_c(process)
    so_far = json.loads(output)
    assert so_far["ending"] == "interrupted" and "rgp resume run" in errors
    assert rgp_json("run", so_far["best_program"])["nodes"] == so_far["nodes"]

    result = rgp_json("resume", folder)
    count = result["generations"]
    assert result["ending"] == "time limit" and count >= so_far["generations"]
    assert json.loads((folder / "settings.json").read_text())["stopped_at"] == count
    rgp("evolve", *ENDLESS, "--generations", count, "--out", "unbroken")
    assert outcome_in(folder) == outcome_in("unbroken")


@pytest.mark.parametrize(
    ("world", "paper"), [("door-maze", True), ("hard-maze", False), ("cartpole", False)]
)
def test_every_search_goes_on_exactly_after_ctrl_c(every_generation, world, paper):
    evolving.evolve(job(4, world, paper), Path("unbroken"))
    stopped = evolving.evolve(job(4, world, paper), Path("run"), options=interrupted_at(1))
    assert stopped.ending == "interrupted" and stopped.generations < 4
    assert resume(Path("run")).ending == "finished"
    assert results_in("run") == results_in("unbroken")


def test_death_at_every_rename(every_generation, monkeypatch):
    """Every file appears by a rename, so these are all the states that a kill can leave."""
    replace, left = os.replace, [0]

    def mortal(source, target):
        left[0] -= 1
        if left[0] == 0:
            raise Killed
        replace(source, target)

    monkeypatch.setattr(os, "replace", mortal)
    evolving.evolve(job(3), Path("unbroken"))
    renames = -left[0]
    assert renames > 10
    for fatal in range(1, renames + 1):
        left[0], folder = fatal, Path(f"run-{fatal}")
        with pytest.raises(Killed):
            evolving.evolve(job(3), folder)
        if fatal == 1:  # nothing was saved, so the same command is simply given again
            evolving.evolve(job(3), folder)
        else:
            with (folder / "history.csv").open("a") as history:
                history.write("4,0.5")
            resume(folder)
        assert results_in(folder) == results_in("unbroken"), fatal


@pytest.mark.parametrize(
    "victims",
    [["checkpoint.npz"], ["checkpoint.npz", "checkpoint-previous.npz"], ["history.csv"]],
)
def test_damage_is_an_error_until_the_user_asks_to_recover(every_generation, victims):
    evolving.evolve(job(), Path("unbroken"))
    evolving.evolve(job(), Path("run"), options=interrupted_at(10))
    for victim in victims:
        os.truncate(Path("run", victim), 300)
    before = {path: path.read_bytes() for path in Path("run").glob("*.*")}
    done = rgp("resume", "run")
    assert done.returncode == 2
    assert f"{victims[0]} is damaged" in done.stderr and "--recover" in done.stderr
    assert before == {path: path.read_bytes() for path in Path("run").glob("*.*")}
    resume(Path("run"), recover=True)
    assert results_in("run") == results_in("unbroken")


def test_a_full_disk_loses_nothing(every_generation):
    evolving.evolve(job(), Path("unbroken"))
    evolving.evolve(job(), Path("run"), options=interrupted_at(10))
    for room in (1000, 5000):  # too little for the history, then for a checkpoint

        def limit(room=room):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        with background("resume", "run", preexec_fn=limit) as process:
            errors = process.communicate()[1]
        assert process.returncode == 2 and "error: cannot write run/" in errors
    resumed_at = []
    resume(Path("run"), options=RunOptions(on_progress=resumed_at.append))
    assert resumed_at[0].generation > 10
    assert results_in("run") == results_in("unbroken")


def test_a_failing_world_keeps_the_run_and_must_be_named_again(every_generation):
    Path("flaky_lake.py").write_text(FLAKY_ENVIRONMENT)
    name, alone = "gym:flaky_lake:Flaky-v0", RunOptions(workers=1)
    evolving.evolve(job(3, name, False), Path("unbroken"), options=alone)
    breaking = RunOptions(workers=1, on_progress=lambda _: Path("broken").touch())
    with pytest.raises(RunFailed, match=rf"(?s)fell off.*up to generation 1.* --world {name}`"):
        evolving.evolve(job(3, name, False), Path("run"), options=breaking)
    assert Path("run/best.sexp").exists()

    Path("broken").unlink()
    Path("imported").unlink()
    refused = rgp("resume", "run")
    assert refused.returncode == 2 and f"--world {name}" in refused.stderr
    assert not Path("imported").exists()
    assert rgp("resume", "run", "--world", name, "--workers", 1).returncode == 0
    assert results_in("run") == results_in("unbroken")


def test_a_folder_in_format_1_still_resumes():
    shutil.copytree(FIXTURE, "run")
    saved = json.loads(Path("run/result.json").read_text())
    earlier = Path("run/history.csv").read_bytes()
    assert saved["ending"] == "interrupted"
    result = rgp_json("resume", "run")
    assert result["ending"] == "finished" and result["generations"] == 30 > saved["generations"]
    assert Path("run/history.csv").read_bytes().startswith(earlier)
    assert result["lifetimes"] == 600 and rgp_json("run", "run")["nodes"] == result["nodes"]


def test_what_is_not_a_run_is_left_alone():
    Path("empty").mkdir()
    assert "there is no folder nowhere" in rgp("resume", "nowhere").stderr
    assert "not a run or a study" in rgp("resume", "empty").stderr
    assert not list(Path("empty").iterdir())
