"""Workers that hold other code than the command does, and clusters that lose their workers."""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from run_support import cluster
from support import rgp, rgp_json

import sexp_rgp
from sexp_rgp.engine import workers as pools

ENVIRONMENT = """
import gymnasium as gym
import wages

class Shift(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        import tips
        return 0, wages.PAY + tips.TIP + 0, True, False, {}

gym.register("Shift-v0", entry_point=Shift)
"""
FILES = {"work.py": ENVIRONMENT, "wages.py": "PAY = 1\n", "tips.py": "TIP = 0\n"}
SMALL = ("--paper", "--population", 4, "--generations", 1)
SEARCH = ("evolve", "gym:work:Shift-v0", *SMALL)
STUDY = """
worlds = ["gym:work:Shift-v0"]
algorithms = ["gp"]
runs = 2
settings = {population = 4, generations = 1}
"""
LONG_LIVED = """
import importlib, sys
import sexp_rgp

def search(workers):
    try:
        settings = {"paper": True, "population": 4, "generations": 1, "workers": workers}
        print(sexp_rgp.evolve("gym:work:Shift-v0", **settings).fitness)
    except sexp_rgp.RgpError as error:
        print(error.message)

search(1)
open("wages.py", "w").write("PAY = 20")
search(1), search(2)
importlib.reload(sys.modules["wages"])
search(1), search(2)
open("tips.py", "w").write("TIP = 30")
search(1)
"""


@pytest.fixture(autouse=True)
def modules(scratch_folder):
    for name, text in FILES.items():
        Path(name).write_text(text)


def test_a_cluster_never_gives_the_old_code_s_result(tmp_path):
    Path("mine.toml").write_text(STUDY)
    edits = {"work": ("+ 0", "+ 50"), "wages": ("1", "20"), "tips": ("0", "30")}
    with cluster(tmp_path) as (address, _, workers):
        workers[1].kill()  # so that one worker has every module
        Path("wages.py").write_text("PAY = 1  # edited before any worker has imported it\n")
        assert rgp_json(*SEARCH, "--scheduler", address)["best_fitness"] == 1
        for module, edit in edits.items():
            before = (path := Path(f"{module}.py")).read_text()
            path.write_text(before.replace(*edit))
            command = ("study", "mine.toml") if module == "wages" else SEARCH
            done = rgp(*command, "--scheduler", address)
            assert done.returncode == 2, done.stdout
            assert f"another version of `{module}` than" in done.stderr
            path.write_text(before)


def test_a_long_lived_process_refuses_an_edited_module_until_it_is_reloaded():
    output = subprocess.check_output([sys.executable, "-c", LONG_LIVED], text=True)
    first, alone, shared, *reloaded, late = output.splitlines()
    assert first == "1.0" and reloaded == ["20.0", "20.0"]
    assert "`wages` has been edited" in alone and "`wages` has been edited" in shared
    assert "`tips` has been edited" in late


@pytest.mark.parametrize("module", ["sexp_rgp.randomness", "gymnasium.core", "numpy"])
def test_a_worker_with_another_release_is_refused(module):
    import gymnasium  # noqa: F401

    def upgrade(_):
        imported = __import__(module, fromlist=["*"])
        imported.__version__ = "0.1"
        if module != "numpy":
            imported.__spec__ = type(imported.__spec__)(module, None, origin=other)

    other = os.path.abspath("tips.py")  # noqa: PTH100
    __import__(module)
    with (
        closing(pools.Pool(2, threading.Event())) as pool,
        pytest.raises(sexp_rgp.RgpError, match=f"`{module}`"),
    ):
        pool.map(upgrade, [0])


def test_losing_the_last_worker_is_an_error_that_keeps_the_run(tmp_path, monkeypatch):
    def kill_workers():
        while not Path("run/checkpoint.npz").exists():
            time.sleep(0.01)
        for worker in workers:
            worker.kill()

    settings = {"paper": True, "population": 4, "generations": 10**5}
    with cluster(tmp_path) as (address, _, workers):
        monkeypatch.setattr(pools, "NO_WORKER_SECONDS", 1)
        threading.Thread(target=kill_workers, daemon=True).start()
        with pytest.raises(sexp_rgp.RgpError, match=r"(?s)no workers.*kept up to generation"):
            sexp_rgp.evolve("gym:FrozenLake-v1", scheduler=address, out="run", **settings)


def test_a_cluster_of_threads_leaves_standard_output_alone():
    from distributed import LocalCluster

    before = sys.stdout, os.fstat(1).st_ino
    settings = {"paper": True, "population": 40, "generations": 3, "seed": 1}
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, threads_per_worker=4, processes=False, **options) as threads:
        there = sexp_rgp.evolve("gym:CartPole-v1", scheduler=threads.scheduler_address, **settings)
    assert (sys.stdout, os.fstat(1).st_ino) == before
    assert there.history() == sexp_rgp.evolve("gym:CartPole-v1", workers=1, **settings).history()
