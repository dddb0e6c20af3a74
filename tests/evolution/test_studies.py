"""Studies: their files, their statistics, and the same result however they are run."""

import csv
import json
import os
import shutil
import signal
from collections import defaultdict
from pathlib import Path
from statistics import mean

import numpy as np
import pytest
from run_support import background, cluster, press_ctrl_c, results_in, wait_until
from support import ROOT, rgp, rgp_json

from sexp_rgp.runs.evolving import evolve
from sexp_rgp.runs.plans import RunOptions
from sexp_rgp.runs.resuming import resume
from sexp_rgp.runs.studies import runner, tasks
from sexp_rgp.runs.studies.analysis import FITNESS_CURVES, analyse
from sexp_rgp.runs.studies.reading import read_study
from sexp_rgp.runs.studies.statistics import band, compare, holm
from sexp_rgp.search.job import job_from_table
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.views.studies import report

STUDY = ("study", "figure-11", "--runs", 40, "--seed", 2)


def cases_of(name, runs=None, **settings):
    return read_study([name], runs, settings).cases


def cases_in(text):
    Path("mine.toml").write_text(text)
    return cases_of("mine.toml")


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def saved(folder):
    return list(Path(folder, "checkpoints").glob("*.npz"))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder, rgp_json(*STUDY, "--workers", 1, "--out", folder)


def test_the_json_and_the_tables_agree(unbroken):
    folder, result = unbroken
    best = defaultdict(list)
    for row in rows_of(folder / "history.csv"):
        best[row["algorithm"], int(row["generation"])].append(float(row["best_fitness"]))
    assert list(result["algorithms"]) == ["gp", "gp-random", "rgp", "lamarck"]
    for name, entry in result["algorithms"].items():
        assert entry["best_by_generation"] == pytest.approx(
            [mean(best[name, g + 1]) for g in range(50)]
        )
        assert len(best[name, 50]) == 40
    assert len({row["seed"] for row in rows_of(folder / "runs.csv")}) == 160
    assert len(rows_of(folder / "comparisons.csv")) == 12
    assert "gp-random vs lamarck" in (folder / "summary.txt").read_text()
    assert (folder / "figure-11.png").read_bytes().startswith(b"\x89PNG")


def test_any_run_can_be_repeated_alone_from_its_seed(unbroken):
    row = rows_of(unbroken[0] / "runs.csv")[-1]
    rgp("evolve", "easy-maze", "--paper", "--algorithm", "lamarck", "--seed", row["seed"])
    alone = Path("runs/easy-maze-1/history.csv").read_text().splitlines()[1:]
    inside = (unbroken[0] / "history.csv").read_text().splitlines()[-50:]
    assert inside == [f"figure-11,lamarck,40,{line}" for line in alone]


def test_kill_then_damage_then_ctrl_c(unbroken):
    with background(*STUDY, "--workers", 2, "--out", "study") as process:
        wait_until(lambda: saved("study"), process)
        process.kill()
    os.truncate(saved("study")[0], 100)
    refused = rgp("resume", "study")
    assert refused.returncode == 2 and "rgp resume study --recover" in refused.stderr
    with background("resume", "study", "--workers", 2, "--recover") as process:
        assert any(" of 160 runs" in line for line in process.stderr)
        assert "To go on: rgp resume study" in press_ctrl_c(process)[1]
    assert rgp_json("resume", "study", "--workers", 2) == {**unbroken[1], "folder": "study"}
    assert results_in("study") == results_in(unbroken[0])


def test_dask_survives_a_killed_worker_and_a_lost_scheduler_is_an_error(unbroken, tmp_path):
    with cluster(tmp_path) as (address, scheduler, workers):
        with background(*STUDY, "--scheduler", address, "--out", "study") as process:
            wait_until(lambda: saved("study"), process)
            workers[0].kill()
            assert not Path("study/result.json").exists()
            errors = process.communicate()[1]
        assert process.returncode == 0, errors
        assert results_in("study") == results_in(unbroken[0])

        lake = ("evolve", "gym:FrozenLake-v1", "--paper", "--population", 10, "--generations", 2)
        rgp(*lake, "--seed", 1, "--scheduler", address, "--out", "there")
        rgp(*lake, "--seed", 1, "--workers", 1, "--out", "here")
        assert results_in("there") == results_in("here") and Path("there/best.sexp").exists()

        compiled = rgp("evolve", "easy-maze", "--paper", "--scheduler", address)
        assert compiled.returncode == 0 and "The scheduler is not used" in compiled.stderr

        with background("study", "figure-13", "--scheduler", address, "--out", "lost") as process:
            wait_until(lambda: saved("lost"), process)
            scheduler.kill()
            errors = process.communicate()[1]
    assert process.returncode == 2 and "Traceback" not in errors, errors
    assert "scheduler has gone away" in errors and "rgp resume lost" in errors


def test_the_printed_command_resumes_a_study_of_an_own_environment():
    Path("lab").mkdir()
    shutil.copy(ROOT / "tests" / "own_envs.py", "lab")
    Path("lab/mine.toml").write_text(
        'worlds = ["gym:own_envs:Corridor-v0"]\npaper = true\nruns = 2\n'
        "settings = {population = 4, generations = 2, max_steps = 5}"
    )
    with background("study", "lab/mine.toml", "--workers", 2, "--out", "study") as process:
        assert any("0 of 8 runs" in line for line in process.stderr)
        errors = press_ctrl_c(process)[1]
    assert errors.endswith("To go on: rgp resume study --world lab/mine.toml\n")
    assert rgp("resume", "study").returncode == 2
    assert rgp_json("resume", "study", "--world", "lab/mine.toml", "--workers", 2)["runs"] == 8


def test_long_runs_are_saved_as_they_go_and_keep_their_champions(monkeypatch):
    def interrupt(_progress):
        if list(Path("study/checkpoints").glob("run-*.npz")):
            signal.raise_signal(signal.SIGINT)

    text = 'worlds = ["cartpole"]\nalgorithms = ["gp", "rgp"]\nruns = 2\n'
    text += "\nsettings = {generations = 3, max_steps = 20, population = 20}"
    (case,) = cases_in(text)
    result = runner.start_study(["mine.toml"], 1, Path("unbroken"), RunOptions(workers=1))
    values, summary = result.summary(), report(result)
    monkeypatch.setattr(tasks, "STRETCH_SECONDS", 0)
    monkeypatch.setattr(runner, "TICK_SECONDS", 0)
    options = RunOptions(workers=1, on_progress=interrupt)
    with pytest.raises(KeyboardInterrupt, match="rgp resume study"):
        runner.start_study(["mine.toml"], 1, Path("study"), options)
    report(resume(Path("study"), options=RunOptions(workers=1)))
    assert results_in("study") == results_in("unbroken")
    assert not list(Path("study/checkpoints").glob("run-*.npz"))

    row = rows_of("study/runs.csv")[-1]
    alone = evolve(job_from_table({**case.arms[1].job, "seed": int(row["seed"])}))
    assert Path("study", row["champion"]).read_text() == alone.search_result.champion.program.text()
    assert float(row["champion_fitness"]) == alone.search_result.champion.fitness
    assert "fresh lifetimes" in summary and "champion_fitness" in values["algorithms"]["gp"]


def test_the_bundled_studies_are_the_papers():
    cases = {case.name: case for case in cases_of("paper")}
    figures = (7, 9, 11, 12, 13, 15, 16, 17, 18, 19)
    assert list(cases) == [*(f"figure-{number}" for number in figures), "picknum"]
    jobs = {name: job_from_table(case.arms[-1].job) for name, case in cases.items()}
    assert all(job.search == "paper" for job in jobs.values())
    doors = [jobs[f"figure-{number}"].world.settings for number in (15, 16, 17, 18)]
    assert [(s.multiple_episodes, s.episodes, s.t_u, s.p_o) for s in doors] == [
        ("optional", 10, 4, 0.2),
        ("mandatory", 10, 4, 0.2),
        ("mandatory", 25, 4, 0.2),
        ("mandatory", 25, 1, 0.1),
    ]
    stages = [(at, world.name, world.settings.max_steps) for at, world in jobs["figure-19"].stages]
    assert stages[1:] == [(20, "medium-maze", 15), (40, "hard-maze", 20), (60, "easy-maze", 15)]
    assert jobs["picknum"].world.settings.functions == ("picknum2", "picknum4")


def test_varied_settings_make_cases_or_with_one_algorithm_rivals():
    Path("hall.maze").write_text("S..G")
    common = 'worlds = ["easy-maze", "hall.maze"]\npaper = true\nvary.p_mut = [0.1, 0.9]\n'
    cases = cases_in(common + 'algorithms = ["gp", "RGP"]')
    assert [case.name for case in cases[1:3]] == [
        "mine_easy-maze_p_mut=0.9",
        "mine_hall.maze_p_mut=0.1",
    ]
    _, hall = cases_in(common + 'algorithms = ["rgp"]')
    rates = {arm.label: job_from_table(arm.job).world.settings.p_mut for arm in hall.arms}
    assert rates == {"rgp p_mut=0.1": 0.1, "rgp p_mut=0.9": 0.9}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("run = 3", "2:1: error: a study has no `run`; did you mean `runs`?"),
        ("p_mut = 0.1", "settings belong under [settings]"),
        ("runs = 0", "2:1: error: `runs` takes a whole number"),
        ('algorithms = ["lamark"]', "did you mean `lamarck`?"),
        ('algorithms = ["gp", "GP"]', "lists something twice"),
        ("[settings]\nepisods = 3", "3:1: error: unknown setting `episods`"),
        ("[settings]\nepisodes = 2020-01-01", "3:1: error: `episodes` cannot be"),
        ('[settings]\nalgorithm = "gp"', "in the list `algorithms`"),
        ("[vary]\np_mut = 0.5", "a table of lists"),
        ("[vary]\np_mut = [0.5, 2]", "3:1: error: `p_mut` cannot be 2"),
        ('[variants."=1+1"]', "a variant's name"),
        ('include = ["mine.toml"]', "in a circle"),
        ('include = ["figure-111"]', "2:1: error: there is no study `figure-111`"),
        (f"[vary]\nepisodes = {[*range(1, 99)]}\nt_u = {[*range(1, 99)]}", "the limit is 1,000"),
        ("paper = true\nsettings.generations = 99999999", "the limit is 10,000,000"),
    ],
)
def test_a_bad_study_gets_its_cause_and_place(line, complaint):
    with pytest.raises(RgpError) as caught:
        cases_in(f'worlds = ["easy-maze"]\n{line}')
    assert complaint in str(caught.value)


def test_one_run_of_one_generation_with_awkward_words():
    Path("=my study.toml").write_text(
        'about = "$\\\\frac$ [red] \u8ff7"\nworlds = ["easy-maze"]\npaper = true'
    )
    done = rgp(
        "study",
        "=my study.toml",
        "--runs",
        1,
        "--set",
        "generations=1",
        "--workers",
        1,
        "--out",
        "study",
    )
    assert "_my_study: $\\frac$ [red]" in done.stdout and "Warning" not in done.stderr
    assert json.loads(Path("study/result.json").read_text())["runs"] == 4


def test_statistics_against_worked_examples():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    # Student's t with 4 degrees of freedom has its 97.5th percentile at 2.776.
    assert band(np.arange(1.0, 6.0)) == pytest.approx((3, 0.7071, 1.0368, 4.9632), abs=1e-4)
    # Of the 20 ways to rank two threes, two are this far apart.
    (apart,) = compare({"a": np.array([4.0, 5, 6]), "b": np.array([1.0, 2, 3])})
    assert (apart.difference, apart.a12, apart.p) == (3, 1, pytest.approx(0.1))
    (alike,) = compare({"a": np.ones(20), "b": np.ones(20)})
    assert (alike.a12, alike.p_holm) == (0.5, 1)
    (costs,) = compare({"a": np.array([4.0, 5, 6]), "b": np.array([1.0, 2, 3])}, lower_wins=True)
    assert (costs.difference, costs.a12) == (3, 0)


def test_a_run_that_ends_early_keeps_its_last_values():
    def run(*values):
        columns = dict.fromkeys([*FITNESS_CURVES, "seconds"], np.array(values))
        return tasks.StudyRun({**columns, "generation": np.arange(len(values)) + 1})

    Path("mine.toml").write_text('worlds = ["easy-maze"]\nalgorithms = ["gp"]')
    study = read_study(["mine.toml"], 2, {})
    (case,) = analyse(study, list(zip(study.trials(1), [run(1, 2, 5), run(3)], strict=True)))
    assert case.arms["gp"].best_by_generation.tolist() == [2, 2.5, 4]
