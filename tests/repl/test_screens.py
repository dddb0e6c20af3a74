import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from support import maze, maze_trees, program

from sexp_rgp.repl.debugger.screen import StepScreen
from sexp_rgp.repl.debugger.timeline import Timeline
from sexp_rgp.syntax.forms import size
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import read
from sexp_rgp.views.terminal.code import path_lines
from sexp_rgp.worlds.catalog import open_world

CHAIN = "".join(f"(if (> x {n + 9}) (mve) " for n in range(200)) + "(pickmove)" + ")" * 200


def bushy(depth):
    return (
        f"(if (in-region 0 {depth} 0 1) {bushy(depth - 1)} {bushy(depth - 1)})"
        if depth
        else "(pickmove)"
    )


def stepped(text, steps=3, world="large-maze"):
    timeline = Timeline(program(text), open_world(world), 1, print)
    timeline.go_to(steps)
    return timeline


def screen(timeline, width, height, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    Console(file=file, width=width, height=height).print(StepScreen(timeline))
    file.seek(0)
    return file.read().splitlines()


@pytest.mark.parametrize("text", [CHAIN, bushy(8)], ids=["chain", "bushy"])
@pytest.mark.parametrize(("width", "height"), [(80, 24), (200, 50), (120, 30)])
def test_a_large_tree_is_folded_to_fit(text, width, height):
    assert size(read(text)) > 1000
    lines = screen(stepped(text), width, height)
    assert len(lines) <= height - 4 and max(map(len, lines)) <= width
    assert sum("\u00bb(pickmove)" in line for line in lines) == 1


@pytest.mark.parametrize("width", [1, 8, 20, 45])
@pytest.mark.parametrize("height", [2, 24])
def test_a_tiny_terminal_does_no_harm(width, height):
    assert max(map(len, screen(stepped(CHAIN), width, height))) <= width


def test_a_large_map_is_cut_down_around_the_agent():
    rows = ["." * 99 + "G", *["." * 100] * 40, "." * 60 + "S" + "." * 39, *["." * 100] * 30]
    timeline = Timeline(program("(mvn)"), maze(" ".join(rows)), 1, print)
    for _ in range(20):
        timeline.advance()
        lines = screen(timeline, 80, 24)
        (row,) = (line for line in lines if "@" in line)
        assert len(lines) <= 20 and int(row.split()[0]) == timeline.state[1]


@pytest.mark.parametrize(("p_o", "is_shut"), [(0, True), (1, False)])
def test_a_shut_door_is_marked(p_o, is_shut):
    timeline = Timeline(program("(mvn)"), maze("..G SD.", p_o=p_o), 1, print)
    assert ("D#" in "".join(screen(timeline, 80, 24))) == is_shut


def test_an_ascii_terminal_gets_the_same_marks():
    assert ">(pickmove)" in "\n".join(screen(stepped(bushy(8)), 80, 24, "ascii"))


@settings(max_examples=40)
@given(maze_trees(True), st.integers(20, 120))
def test_code_that_fits_is_shown_whole(tree, width):
    timeline = stepped(tree, 1, "small-maze")
    code = timeline.lifetime.phenotype.program
    text = "\n".join(line.plain[2:] for line in path_lines(code, timeline.recorder, width, 1000))
    assert text.count("\u00bb") == 1
    assert write(read(text.replace("\u00bb", ""))) == write(code.controller)


def test_the_path_runs_through_functions(piped):
    text = """(in-world "small-maze") (defun low () "a\n  b" (< y 1)) (defun idle () (mvs))
    (defcontroller (cond ((not (low)) (idle)) (t (mvn)))) (step)"""
    shown = piped(text).messages
    assert "(defun low ()" in shown and "(defun idle" not in shown and "\u00bb(mvn)" in shown


def test_dead_branches_are_marked_by_characters(piped):
    text = """(in-world "small-maze") (defun never () (mvs))
    (defcontroller (let ((high (> y 0))) (if (> x 3) (never) (if high (mvw) (mvn)))))
    (step 3) (hits)"""
    answer = piped(text)
    given = [list(each) for each in read(answer.values[-1])]
    assert [(count, str(form.car)) for count, form in given] == [
        *((0, "defun"), (0, "mvs"), (3, "let"), (3, "if"), (0, "never"), (3, "if")),
        *((2, "mvw"), (1, "mvn")),
    ]
    assert answer.messages.splitlines()[-8:] == [
        "0 \u00d7(defun never ()",
        "0    (mvs))",
        "3 (let ((high (> y 0)))",
        "3   (if (> x 3)",
        "0       \u00d7(never)",
        "3       (if high",
        "2           (mvw)",
        "1           (mvn))))",
    ]


def test_an_update_is_explained_with_the_numbers_of_the_rule(piped):
    text = '(in-world "small-maze") (defcontroller (mvw)) (step 2) (step)'
    # Q is -0.1 after one bump, so the second's error is -1 + 0.9 * -0.1 + 0.1.
    assert piped(text).messages.splitlines()[-4:] == [
        "update for the last choice: reward -1, TD error -0.99",
        "  choice 0 move-west: Q -0.1 \u2192 -0.199, trace 1",
        "choice 0 picks move-west on visit 3: its only option",
        "  Q  [move-west -0.199]",
    ]


def test_the_policy_shows_arrows_and_regions(piped):
    text = '(in-world "a.maze" :map "..G\nS.#") (defcontroller (if (< y 1) (mvn) (mve))) (policy)'
    assert [line.split() for line in piped(text).messages.splitlines()[:2]] == [
        ["1", "\u2192", "\u2192", "G", "1", "1", "1", "G"],
        ["0", "S\u2191", "\u2191", "\u2588" * 3, "0", "S0", "0", "\u2588" * 3],
    ]


def test_the_policy_of_a_maze_refuses_what_is_no_observation(piped):
    text = '(in-world "easy-maze") (defcontroller (mvn)) (policy :file "policy.png")'
    assert "has no observation `file`" in piped(text, failing=True).messages


def test_a_large_controller_shows_its_opening_before_the_first_step(piped):
    screen = piped('(load "figure-10-evolved") (show)').messages
    assert screen.count("in-region") > 5 and "(source) shows it all" in screen
