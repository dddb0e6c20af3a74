"""Pictures do not depend on the user's settings for matplotlib, and leave them as they were."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import rgp

from sexp_rgp.agent.program import load_program
from sexp_rgp.views.plots.drawing import default_style
from sexp_rgp.views.plots.films import film
from sexp_rgp.views.plots.policies import picture
from sexp_rgp.views.rollouts import watch
from sexp_rgp.worlds.catalog import open_world

SETTINGS = """
text.usetex: True
backend: qtagg
savefig.dpi: 10
savefig.bbox: tight
font.family: no-such-font
axes.facecolor: black
image.origin: lower
"""
STUDY = ("study", "figure-11", "--runs", 2, "--set", "generations=2", "--seed", 1, "--workers", 1)
SCRIPT = """
import os
from sexp_rgp.views.plots.drawing import default_style
with default_style():
    import matplotlib
    print(matplotlib.rcParams["text.usetex"])
print(matplotlib.rcParams["text.usetex"], matplotlib.get_backend(), os.environ["MPLBACKEND"])
"""


def styled():
    Path("matplotlibrc").write_text(SETTINGS)
    return {**os.environ, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}


@pytest.mark.parametrize("format", ["png", "gif"])
def test_a_route_is_the_same_under_any_settings(format):
    name = "figure-8-simplified"
    rollout = watch(load_program(name), open_world("small-maze"), 1)
    with default_style():
        title = f"{name} in small-maze"
        plain = film(rollout) if format == "gif" else picture(rollout, title, (), None, format)
    done = rgp("show", name, "-w", "small-maze", "--seed", 1, "--out", f"a.{format}", env=styled())
    assert done.returncode == 0 and "font" not in done.stderr, done.stderr
    assert Path(f"a.{format}").read_bytes() == plain


def test_the_user_s_settings_hold_afterwards():
    Path("matplotlibrc").write_text(SETTINGS)
    env = {**os.environ, "MPLBACKEND": "pdf"}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=env, text=True)
    assert output.split() == ["False", "True", "pdf", "pdf"]


def test_a_study_outlasts_a_failed_picture_and_redraws_it_alike_under_any_settings():
    Path("matplotlib.py").write_text("raise ImportError('a broken install')")
    done = rgp(*STUDY, "--out", "study", env={**os.environ, "PYTHONPATH": str(Path.cwd())})
    assert done.returncode == 0 and "figure-11.png was not drawn" in done.stderr
    assert all(Path("study", name).exists() for name in ("runs.csv", "summary.txt", "result.json"))
    assert rgp("resume", "study").returncode == 0
    figure = Path("study/figure-11.png")
    plain = figure.read_bytes()
    assert plain.startswith(b"\x89PNG")
    figure.unlink()
    done = rgp("resume", "study", env=styled())
    assert done.returncode == 0 and "font" not in done.stderr, done.stderr
    assert figure.read_bytes() == plain
