"""Pictures do not depend on the user's settings for matplotlib, and leave them as they were."""

import os
import subprocess
import sys
from pathlib import Path

from support import rgp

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


def test_pictures_are_the_same_under_any_settings():
    def pictures(folder, env):
        show = ("show", "figure-8-simplified", "--world", "small-maze", "--seed", 1)
        for arguments, name in (STUDY, ""), (show, "route.png"), (show, "route.gif"):
            done = rgp(*arguments, "--out", Path(folder, name), env=env)
            assert done.returncode == 0 and "font" not in done.stderr, done.stderr
        names = "figure-11.png", "route.png", "route.gif"
        return [Path(folder, name).read_bytes() for name in names]

    plain = pictures("plain", os.environ)
    Path("matplotlibrc").write_text(SETTINGS)
    inline = {**os.environ, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    assert pictures("styled", inline) == plain


def test_the_user_s_settings_hold_afterwards():
    Path("matplotlibrc").write_text(SETTINGS)
    env = {**os.environ, "MPLBACKEND": "pdf"}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=env, text=True)
    assert output.split() == ["False", "True", "pdf", "pdf"]


def test_a_study_keeps_its_tables_when_a_picture_fails():
    Path("matplotlib.py").write_text("raise ImportError('a broken install')")
    done = rgp(*STUDY, "--out", "study", env={**os.environ, "PYTHONPATH": str(Path.cwd())})
    assert done.returncode == 0 and "figure-11.png was not drawn" in done.stderr
    assert all(Path("study", name).exists() for name in ("runs.csv", "summary.txt", "result.json"))
    assert rgp("resume", "study").returncode == 0
    assert Path("study/figure-11.png").read_bytes().startswith(b"\x89PNG")
