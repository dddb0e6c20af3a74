"""A write changes a file's content as asked, and nothing else about it or about any other file."""

import os
import shutil
from pathlib import Path

import pytest
from support import ROOT, rgp

from sexp_rgp.runs import folders
from sexp_rgp.runs.resuming import resume
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import read_source, write_atomically, write_source
from sexp_rgp.syntax.fmt import require_lisp
from sexp_rgp.syntax.source import Source


@pytest.fixture
def file():
    Path("a.sexp").write_text("(  mvn)")
    return Path("a.sexp")


def test_links_and_permissions_are_kept(file):
    file.chmod(0o640)
    Path("soft").symlink_to(file)
    write_atomically(Path("soft"), "one")
    assert Path("soft").is_symlink() and file.read_text() == "one"
    os.link(file, "hard")
    write_atomically(file, "2")
    assert Path("hard").read_text() == "2" and file.stat().st_mode & 0o777 == 0o640
    assert {path.name for path in Path().iterdir()} == {"a.sexp", "hard", "soft"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only the superuser can give a file away")
def test_the_owner_is_kept(file):
    os.chown(file, 1234, 5678)
    write_atomically(file, "new")
    assert (file.stat().st_uid, file.stat().st_gid, file.read_text()) == (1234, 5678, "new")


def test_a_pipe_is_not_replaced():
    os.mkfifo("pipe")
    with pytest.raises(RgpError, match="not a regular file"):
        write_atomically(Path("pipe"), "new")
    assert Path("pipe").is_fifo()


def test_an_interrupted_write_leaves_only_the_old_file(file):
    def blocks():
        yield b"half"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_atomically(file, blocks())
    assert list(Path().iterdir()) == [file] and file.read_text() == "(  mvn)"


def test_each_line_keeps_its_own_end(file):
    file.write_bytes(b"a\r\nb\nc\r\nd")
    write_source(file, read_source(file)._replace(text="new\na\nb\nc\nd"))
    assert file.read_bytes() == b"new\r\na\r\nb\nc\r\nd"


def test_fmt_keeps_the_bom_and_line_ends_and_skips_what_is_not_for_it(file):
    file.chmod(0o444)
    Path("b.sexp").write_bytes(b"\xef\xbb\xbf; Hi\r\n(  MVN)\r\n")
    others = {"c.sexp": "sin(X0)", "d.maze": "S.G\n\n\n...", "a.sexp": "(  mvn)"}
    for name in ("c.sexp", "d.maze"):
        Path(name).write_text(others[name])
    done = rgp("fmt", *others, "b.sexp")
    assert done.returncode == 2
    assert all(cause in done.stderr for cause in ("read-only", "`rgp import`", "is a world"))
    assert {name: Path(name).read_text() for name in others} == others
    assert Path("b.sexp").read_bytes() == b"\xef\xbb\xbf; Hi\r\n(MVN)\r\n"


@pytest.mark.parametrize(
    "text",
    [
        "sin(X0)",
        "add(x, mul(y, 2))",
        "; From a tool\n(mvn)\n-2*cos(x)",
        "(sin(x0) + 1)",
        "((x0 * sin(x1)) / 2)",
        "(add(x, y), 1)",
        "x0 + 1",
    ],
)
def test_other_notations_are_told_from_lisp(text):
    with pytest.raises(RgpError, match="rgp import"):
        require_lisp(Source("a", text))


def test_tight_lisp_is_formatted():
    text = "(let((x 1))x)(defun f(x) x)(if(< x 1)(+ x(f y))(* 2(f y)))`(when(f),x)#(1)(f '+) x"
    assert rgp("fmt", "-", input=text).stdout.splitlines() == [
        "(let ((x 1)) x)",
        "(defun f (x)",
        "  x)",
        "(if (< x 1) (+ x (f y)) (* 2 (f y)))",
        "`(when (f) ,x)",
        "#(1)",
        "(f '+)",
        "x",
    ]


@pytest.mark.parametrize(
    "name",
    ["history.csv", "best.sexp", "checkpoint.npz", "result.json", "front/1-nodes.sexp", ".lock"],
)
@pytest.mark.parametrize("target", ["a.sexp", "missing"])
def test_a_link_in_a_run_folder_is_refused(file, name, target):
    link = shutil.copytree(ROOT / "tests/evolution/run-format-1", Path("run")) / name
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(Path(target).absolute())
    with pytest.raises(RgpError, match=f"{name} is a symbolic link"):
        resume(Path("run"))
    assert file.read_text() == "(  mvn)" and not Path("missing").exists()


@pytest.mark.parametrize("name", ["champions", "champions/maze", "checkpoints", "maze.png"])
def test_a_link_in_a_study_folder_is_refused(name):
    Path("mine").mkdir()
    Path("mine/.a.partial").touch()
    Path("study", name).parent.mkdir(parents=True)
    Path("study", name).symlink_to(Path("mine").absolute())
    folders.write_json(Path("study/settings.json"), folders.new_record("study", 1, {}))
    with pytest.raises(RgpError, match=f"{name} is a symbolic link"):
        resume(Path("study"))
    assert Path("mine/.a.partial").exists()


@pytest.mark.parametrize("name", ["best.sexp", "settings.json"])
def test_a_new_run_is_refused_where_a_link_leads_nowhere(name):
    Path("run").mkdir()
    Path("run", name).symlink_to("../missing")
    done = rgp("evolve", "small-maze", "--out", "run")
    assert done.returncode == 2 and "symbolic link" in done.stderr and not Path("missing").exists()


def test_a_link_of_the_users_own_is_left_alone():
    Path("mine").mkdir()
    Path("mine/.a.partial").touch()
    with folders.claimed(Path("run"), folders.new_record("evolve", 1, {}), ["front"]):
        Path("run/notes").symlink_to("../mine")
    with folders.reopened(Path("run"), ["front"]):
        assert Path("run/notes/.a.partial").exists()
