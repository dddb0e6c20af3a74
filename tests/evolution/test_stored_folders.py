"""Folders that the first release stored open whole: finished ones read, and stopped ones go on."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from run_support import results_in

from sexp_rgp.runs.plans import Run, RunOptions
from sexp_rgp.runs.results import summary
from sexp_rgp.runs.resuming import resume
from sexp_rgp.views.studies import report

STORED = Path(__file__).with_name("folders-format-1")


def resumed(name):
    result = resume(Path(shutil.copytree(STORED / name, name)), options=RunOptions(workers=1))
    if isinstance(result, Run):
        return summary(result)
    report(result)
    return result.summary()


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 9))


def untimed_history(folder):
    with Path(folder, "history.csv").open() as file:
        return [{**row, "cpu_seconds": None} for row in csv.DictReader(file)]


@pytest.mark.parametrize("kind", ["cycle", "cycle-study", "evolve-study"])
def test_a_finished_folder_is_read_and_left_as_it_is(kind):
    name = f"{kind}-finished"
    result, stored = resumed(name), json.loads((STORED / name / "result.json").read_text())
    assert results_in(name) == results_in(STORED / name)
    if kind == "cycle-study":
        stored["comparisons"][0]["measure"] = "best_cost"
    for key in stored.keys() - {"format", "folder", "best_program", "front"}:
        assert rounded(result[key]) == rounded(stored[key]), key


@pytest.mark.parametrize("kind", ["cycle", "cycle-study", "evolve-study"])
def test_a_stopped_folder_ends_as_its_unbroken_twin_did(kind):
    resumed(f"{kind}-stopped")
    assert untimed_history(f"{kind}-stopped") == untimed_history(STORED / f"{kind}-finished")
    assert results_in(f"{kind}-stopped").keys() >= results_in(STORED / f"{kind}-finished").keys()


def test_a_stopped_run_with_a_vocabulary_and_a_seed_program_goes_on():
    result = resumed("vocabulary-stopped")
    assert (result["generations"], result["ending"]) == (8, "finished")
    before = (STORED / "vocabulary-stopped" / "history.csv").read_text()
    assert Path("vocabulary-stopped/history.csv").read_text().startswith(before)
    assert "(defun lean" in Path(result["best_program"]).read_text()
    assert len(result["comparison"]["programs"]) == 2
