"""`rgp diff` as people use it: its text, its JSON, its verdicts on behaviour, and under git."""

import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from rich.console import Console
from small_worlds import Drift, Thrust
from support import RGP, maze, maze_trees, program, rgp, rgp_json

from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.syntax.source import Source
from sexp_rgp.trees.diff.difference import diff
from sexp_rgp.views.terminal.diff import DiffView

WORLD = maze("...G .#.. S...")


def shown(difference, width=80):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(DiffView(difference))
    return capture.get()


def files(old, new):
    Path("a.sexp").write_text(old)
    Path("b.sexp").write_text(new)
    return "a.sexp", "b.sexp"


def test_exit_codes():
    assert rgp("diff", *files("(if a b c)", "; note\n(if a\n b c)")).returncode == 0
    assert rgp("diff", *files("(if a b c)", "(if a b d)")).returncode == 1
    broken = rgp("diff", *files("(if a b c)", "(if a b"))
    assert (broken.returncode, "b.sexp:1:1" in broken.stderr) == (2, True)
    assert rgp("diff", *files("(mvn)", "(mvnn)"), "--world", "small-maze").returncode == 2


def test_json_without_a_world():
    result = rgp_json("diff", *files("(f 1)\n(g 2)", "(f 1)\n\n(g  3)"))
    old, new = {"form": "2", "line": 2, "column": 4}, {"form": "3", "line": 3, "column": 5}
    assert result["edits"] == [{"kind": "changed", "old": old, "new": new}]


def test_json_lists_the_changed_cells():
    Path("m.maze").write_text("..G\nS#.\n")
    names = files("(if (< y 1) (mvn) (mve))", "(if (< y 1) (if (< x 1) (mvn) (mvs)) (move-east))")
    result = rgp_json("diff", *names, "--world", "m.maze")
    assert result["changed_states"] == [[2, 0]]
    assert result["behaviour"]["changes"] == [
        {"state": [2, 0], "a": [2], "b": [3], "reached": False, "region": None}
    ]


def test_the_papers_two_forms_are_proven_the_same():
    done = rgp("diff", "figure-8-evolved", "figure-8-simplified")
    assert done.returncode == 1
    assert "same behaviour, proven" in done.stdout
    assert "may still learn differently" in done.stdout
    assert done.stdout.count("fitness 3.5706") == 2


def test_files_whose_own_world_is_missing_still_get_their_edits():
    done = rgp("diff", *files('(in-world "gone.maze") (mvn)', '(in-world "gone.maze") (mve)'))
    assert (done.returncode, "[-(mvn)-]" in done.stdout) == (1, True)
    assert "Behaviour is not compared" in done.stderr


def test_as_a_git_difftool():
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*arguments):
        done = subprocess.run(
            ["git", *arguments], env=environment, capture_output=True, text=True, check=True
        )
        return done.stdout

    git("init")
    git("config", "difftool.rgp.cmd", f'"{RGP}" diff "$LOCAL" "$REMOTE"')
    Path("best.sexp").write_text('(in-world "small-maze")\n(if (< x 2) (mve) (mvn))\n')
    git("add", "best.sexp")
    assert "2 inserted" in git("difftool", "--cached", "-y", "-t", "rgp")
    Path("best.sexp").write_text('(in-world "small-maze")\n(if (< x 30) (mve) (mvn))\n')
    output = git("difftool", "-y", "-t", "rgp")
    assert "{+30+}" in output
    assert "different behaviour" in output


@pytest.mark.parametrize("width", [40, 80, 200])
def test_long_unchanged_stretches_are_left_out(width):
    chain = "(if (< x 1) (mvn) " * 1200 + "{}" + ")" * 1200
    text = shown(diff(program(chain.format("(mve)")), program(chain.format("(mvs)"))), width)
    assert "[-(mve)-]" in text
    assert "{+(mvs)+}" in text
    assert "unchanged lines" in text
    assert len(text.splitlines()) < 20
    assert max(map(len, text.splitlines())) <= width


def test_users_text_cannot_steer_the_terminal():
    text = shown(diff(Source("[red]\x1b[2J", '(f "a")'), Source("b", '(f "\x1b[2J[bold]")')))
    assert "\x1b" not in text
    assert "[bold]" in text


@settings(max_examples=30)
@given(maze_trees(inner_choices=True), maze_trees())
def test_changes_are_the_states_where_the_options_differ(old, new):
    difference = diff(program(old), program(new), WORLD)
    a, b = (Phenotype(program(text), WORLD) for text in (old, new))
    expected = [state for state in WORLD.states() if a.options_at(state) != b.options_at(state)]
    assert [change.state for change in difference.behaviour.changes] == expected
    assert ("same behaviour, proven" in shown(difference)) == (not expected)


def test_reachable_changes_are_told_apart_and_a_failure_is_a_change():
    old, new = "(if (< x 3) (mve) (mvn))", "(cond ((= y 2) (mvs)) ((< x 3) (mve)) ((= y 0) (mvn)))"
    behaviour = diff(program(old), program(new), WORLD).behaviour
    assert [change.state for change in behaviour.changes if change.reached] == [(3, 1)]
    assert len(behaviour.changes) == 4
    assert "no action" in behaviour.scores[1].error


def test_choices_that_both_may_fail_are_never_proven_the_same():
    old, new = program("(choice (mvn) nil)"), program("(choice (mve) nil)")
    assert diff(old, new, WORLD).behaviour.verdict != "proven"


LOOP = "(defun twice (a) (loop repeat 2 sum a))"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (
            "(if (< u 1) (left) (right))",
            "(defun f () (>= obs-0 1)) (if (f) (act 2) (act 0))",
            "proven",
        ),
        ("(if (< u 9) (left) (right))", "(left)", "proven"),
        ("(progn (/ 1 (- v 0.123)) (left))", "(left)", "sampled"),
        ("(if (< (/ u v) 1) (left) (stay))", "(if (not (< (/ u v) 1)) (stay) (left))", "proven"),
        ("(if (< u 1) (left) (right))", "(if (<= u 1) (left) (right))", "different"),
        ("(if (< (+ u v) 1) (left) (stay))", "(if (< (+ u v) 2) (left) (stay))", "different"),
        (
            "(if (< (* 2 v) 1) (left) (stay))",
            f"{LOOP} (if (< (twice v) 1) (left) (stay))",
            "unknown",
        ),
        ("(if (< v 1) (left) (stay))", f"{LOOP} (if (< (twice v) 1) (left) (stay))", "different"),
        (
            "(if (< (+ u (* 30 v)) 0.14) (left) (stay))",
            "(if (< (+ v (* 0.033333 u)) 0.0046667) (left) (stay))",
            "different",
        ),
        (
            "(if (< (+ u (* 3 v)) 1) (left) (stay))",
            "(if (< u (- 1 v v v)) (left) (stay))",
            "sampled",
        ),
    ],
)
def test_real_valued_states(old, new, verdict):
    difference = diff(program(old), program(new), Drift())
    assert difference.behaviour.verdict == verdict
    assert verdict.replace("unknown", "cannot tell") in shown(difference)
    a, b = (Phenotype(program(text), Drift()) for text in (old, new))
    for change in difference.behaviour.changes:
        assert a.options_at(change.state) == change.a != change.b == b.options_at(change.state)


@pytest.mark.parametrize("text", ["(if (< (/ 1 v) 9) (left) (left))", "(let ((a (/ 1 v))) (left))"])
def test_an_error_in_a_value_that_goes_unused_is_a_change(text):
    [change] = diff(program(text), program("(left)"), Drift()).behaviour.changes
    assert (change.state[1], change.a, change.b) == (0, set(), {0})


def test_a_slightly_moved_jump_in_a_continuous_action_is_found():
    old, new = (f"(act (if (< (+ u (* {w} v)) 0.3) -2 2) (abs v))" for w in (0.5, 0.500001))
    assert diff(program(old), program(new), Thrust()).behaviour.verdict == "different"


def test_a_region_behind_a_weighted_sum_is_known_to_be_reached():
    frame = "(if (< (+ u (* 0.1 v)) 9) (if (< k {}) (left) (stay)) (right))"
    (change,) = diff(program(frame.format(2)), program(frame.format(3)), Drift()).behaviour.changes
    assert change.reached
    assert "k = 2" in change.region


def test_the_box_where_continuous_actions_differ():
    old, new = (program(f"(if (< u {edge}) (act 5 1) (act 0 v))") for edge in (0.5, 1.5))
    text = shown(diff(old, new, Thrust()))
    assert "0.5 <= u < 1.5" in text
    assert "B (act 2.0 1.0)" in text
