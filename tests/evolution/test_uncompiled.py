"""As plain Python, the kernels do numpy's arithmetic in narrow types. Results must not change."""

import os
from pathlib import Path

import pytest
from support import rgp, rgp_json

UNCOMPILED = {**os.environ, "NUMBA_DISABLE_JIT": "1"}


def test_the_route_search_finds_the_optimum():
    found = rgp_json("evolve", "small-maze", "--seed", 1, env=UNCOMPILED)
    assert found["best_fitness"] == pytest.approx(3.5706, abs=1e-4)


@pytest.mark.parametrize(
    "command",
    [
        "evolve door-maze --paper --algorithm lamarck --population 24 --set max_steps=8",
        "cycle mountain-car --population 2 --set ga_generations=1 --set td_episodes=2"
        " --set max_steps=12",
    ],
)
def test_a_search_goes_the_same_way(command):
    def outcome(folder, env):
        done = rgp(*command.split(), "--generations", 2, "--seed", 1, "--out", folder, env=env)
        assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
        return Path(folder, "best.sexp").read_text()

    assert outcome("plain", UNCOMPILED) == outcome("compiled", None)
