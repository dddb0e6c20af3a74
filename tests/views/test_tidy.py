"""What a person sees around a search: nothing empty, misleading or folded."""

import io
import threading
from pathlib import Path

import pytest
from rich.console import Console

import sexp_rgp
from sexp_rgp.search.protocol import Generation
from sexp_rgp.views.terminal import progress
from sexp_rgp.views.terminal.console import FittedTable
from sexp_rgp.views.terminal.runs import curves_in

STORED = Path(__file__).parent.parent / "evolution"


def charts_for(*rows):
    settings = STORED / "run-format-1" / "settings.json"
    Path("settings.json").write_bytes(settings.read_bytes())
    lines = [Generation._fields, *(Generation(n, *row, 9.0, 1, 1) for n, row in enumerate(rows, 1))]
    Path("history.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return {chart.title: len(chart.lines) for chart in curves_in(Path()).charts}


def test_a_run_s_curves_have_no_empty_chart_and_no_mean_above_the_best():
    assert charts_for((2, 1, 0), (3, 3, 1.5)) == {
        "Fitness": 2,
        "Learning effort": 1,
        "Size in nodes": 1,
    }
    apart = charts_for((2, 1, 0), (3, 3.5, 0))
    assert list(apart.values()) == [1, 1, 1] and "Learning effort" not in apart


@pytest.mark.parametrize(
    ("row", "line"),
    [
        ((2, 1, 1.5), "best 2, mean 1, learning effort 1.50, size 9"),
        ((2, 3, 0), "best 2, size 9"),
    ],
)
def test_a_line_of_progress_leaves_out_the_same(row, line):
    assert progress.describe_generation(Generation(1, *row, 9.0, 1, 1)) == line


def test_a_long_first_generation_is_not_silent(monkeypatch):
    said, has_spoken = [], threading.Event()
    monkeypatch.setattr(progress, "FIRST_GAP", 0.01)
    with progress.RunMeter() as meter:
        meter.say = lambda line: (said.append(line), has_spoken.set())
        meter.begin(0.0)
        assert has_spoken.wait(60)
    assert said[0].startswith("searching: no score yet")


def test_a_table_that_is_too_wide_goes_on_below_with_its_numbers_whole():
    console = Console(file=io.StringIO(), width=80)
    headings = ["returns", *"abcdefg", "terminated"]
    console.print(FittedTable(headings, [["mine.sexp", *["-0.00012345"] * 7, "100.0%"]]))
    words = console.file.getvalue().split()
    assert words.count("-0.00012345") == 7 and {"terminated", "100.0%"} <= set(words)


def test_an_episode_that_lasts_its_full_length_says_so():
    assert "full length" in repr(sexp_rgp.run("cartpole-champion", episodes=1, max_steps=5))
