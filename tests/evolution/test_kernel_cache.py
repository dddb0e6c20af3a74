import os
import shutil
import subprocess
import sys

from support import ROOT

SCRIPT = """
from sexp_rgp.engine import compiler
from sexp_rgp.engine import kernels
with compiler.announcing(lambda: print("compiling")):
    print(kernels.derive(1, 2))
"""


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    shutil.copytree(ROOT / "sexp_rgp", "sexp_rgp", ignore=shutil.ignore_patterns("__pycache__"))
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def run(before=""):
        command = [sys.executable, "-c", before + SCRIPT]
        return subprocess.check_output(command, env=environment, text=True).split()

    notice, value = run()
    assert notice == "compiling"
    assert run() == [value]
    # `derive` never reaches the maze, but nothing that a kernel could reach goes unwatched.
    with (tmp_path / "sexp_rgp/worlds/maze.py").open("a") as source:
        source.write("# edited\n")
    assert run() == ["compiling", value]
    constants = tmp_path / "sexp_rgp/randomness.py"
    constants.write_text(constants.read_text().replace("0x94D049BB133111EB", "0x94D049BB133111ED"))
    notice, other = run()
    assert (notice, other != value) == ("compiling", True)
    (cached,) = tmp_path.rglob("derive.*.kernel")
    whole = cached.read_bytes()
    code = whole.index(b"\x7fELF") + 64 if b"\x7fELF" in whole else len(whole) // 2
    for damaged in whole[:100], whole[:code] + bytes(512) + whole[code + 512 :]:
        cached.write_bytes(damaged)
        assert run() == ["compiling", other]
    assert run() == [other]

    # A process that outlives an edit compiles the old code, which must not pass for the new.
    edit = "open(r.__file__, 'a').write('MIX_2 = np.uint64(3)')"
    late = "import sexp_rgp.randomness as r"
    assert run(f"{late}\n{edit}") == ["compiling", other]
    notice, third = run()
    assert (notice, third != other) == ("compiling", True)
