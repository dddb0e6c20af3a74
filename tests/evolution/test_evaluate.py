import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import RGP, maze, program, rgp, rgp_json

import sexp_rgp
from sexp_rgp.agent.lifetime import live
from sexp_rgp.engine.executor import Executor
from sexp_rgp.randomness import derive
from sexp_rgp.runs.evaluation import NamedProgram, evaluate

LEAN = "(if (< {angle} 0) ({left}) ({right}))"
LEANING = LEAN.format(angle="angle", left="push-left", right="push-right")
COUNTING = "(defvar n 0) (progn (print n) (if (< (incf n) (random 30)) (push-left) (push-right)))"


def save(name, text):
    Path(name).write_text(text)
    return name


def lifetimes_of(controller, count, seed):
    world = controller.world
    return [live(controller.program.unshared(), world, derive(seed, n)) for n in range(count)]


@pytest.mark.parametrize(
    ("text", "world", "settings", "compiled"),
    [
        (LEANING, "cartpole", {"episodes": 4}, True),
        ("(if (< x 3) (pickmove) (mvn))", "small-maze", {}, True),
        ("(if (< x 3) (mve) (mvn))", "easy-maze", {}, True),
        ("(pickmove)", "easy-maze", {"multiple_episodes": "optional", "free_trials": 2}, True),
        (LEANING, "gym:CartPole-v1", {"episodes": 2, "max_steps": 40}, True),
        (COUNTING, "cartpole", {"episodes": 4}, False),
        ("(defvar l '(0)) (if (< (incf (car l)) 9) (mve) (mvn))", "easy-maze", {}, False),
    ],
)
def test_every_figure_is_that_of_the_interpreters_lifetimes(text, world, settings, compiled):
    controller = sexp_rgp.parse(text, world, **settings)
    each = controller.world.settings.episodes
    result = sexp_rgp.evaluate(controller, episodes=11 * each + 1, seed=5, workers=1)
    (found,), lived = result.programs, lifetimes_of(controller, 12, 5)
    means, fitness = [one.mean_return for one in lived], [one.fitness for one in lived]
    episodes = [episode for one in lived for episode in one.episodes]
    returns = sorted(episode.total for episode in episodes)
    assert (result.lifetimes, found.episodes, found.compiled) == (12, len(episodes), compiled)
    for estimate, values in (found.mean_return, means), (found.fitness, fitness):
        assert estimate == pytest.approx((np.mean(values), np.std(values, ddof=1) / 12**0.5, 12))
    assert found.quantiles[::3] == (returns[0], returns[(len(returns) - 1) // 2], returns[-1])
    assert found.terminated == np.mean([episode.terminated for episode in episodes])
    assert found.steps == sum(one.steps for one in lived)


def test_intervals_cover_a_known_mean():
    # One move in four reaches the goal, for 10, and the others hit a wall, for -1.
    gambler = [NamedProgram("gambler", program("(randmove)"), maze("SG", max_steps=1, episodes=10))]
    with Executor(1) as executor:
        found = [
            evaluate(gambler, 16, seed, executor).programs[0].mean_return for seed in range(1000)
        ]
    assert 930 <= sum(one.low <= 1.75 <= one.high for one in found) <= 970


def test_differences_are_paired_and_each_program_keeps_its_names():
    renamed = '(in-world "cartpole" :observations "a b tilt d" :actions "west east")'
    save("a.sexp", f'(in-world "cartpole") {LEANING}')
    save("b.sexp", renamed + LEAN.format(angle="tilt", left="west", right="east"))
    save("c.sexp", LEANING.replace("angle", "spin"))
    for options in [], ["--world", "cartpole"]:
        command = "evaluate", "a.sexp", "b.sexp", "c.sexp", "--episodes", 20, "--seed", 3, *options
        first, same, other = rgp_json(*command, "--set", "episodes=2")["programs"]
        assert "difference" not in first and first["standard_error"] > 0
        assert same["difference"] == {"mean": 0, "standard_error": 0, "low": 0, "high": 0}
    a, c = (sexp_rgp.load(name, "cartpole", episodes=2) for name in ("a.sexp", "c.sexp"))
    pairs = zip(lifetimes_of(a, 10, 3), lifetimes_of(c, 10, 3), strict=True)
    gaps = [new.mean_return - old.mean_return for old, new in pairs]
    margin = 2.262157 * np.std(gaps, ddof=1) / 10**0.5
    assert other["difference"]["mean"] == pytest.approx(np.mean(gaps))
    assert other["difference"]["low"] == pytest.approx(np.mean(gaps) - margin)


def test_workers_change_nothing_and_printing_stays_out_of_the_result():
    names = save("a.sexp", LEANING), save("b.sexp", COUNTING)
    command = "evaluate", *names, "--world", "cartpole", "--episodes", 100, "--seed", 1
    assert rgp_json(*command, "--workers", 1) == rgp_json(*command, "--workers", 3)


@pytest.mark.parametrize(
    ("text", "world"),
    [
        ("(act (sqrt (+ spin 3)))", "gym:Pendulum-v1"),
        ("(if (< (/ 1 (random 300)) 0.01) (push-left) (push-right))", "cartpole"),
        ("(if (< (sqrt (+ pos 0.04)) 0.3) (push-left) (push-right))", "cartpole"),
    ],
)
def test_a_failure_comes_with_the_command_that_repeats_it(text, world):
    command = "evaluate", save("bad.sexp", text), "-w", world, "--set", "episodes=2"
    done = rgp(*command, "--seed", 1, "--workers", 2)
    assert done.returncode == 2 and not done.stdout
    (place,) = re.findall(r"(?m)^bad.sexp:1:\d+: error: .*$", done.stderr)
    (repeat,) = re.findall(r"To repeat it: rgp (.*)", done.stderr)
    assert place in rgp(*shlex.split(repeat)).stderr
    assert repeat in rgp(*command, "--seed", 1, "--workers", 1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cartpole-champion", "acrobot-champion"], "are for different worlds"),
        (["cartpole-champion", "short.sexp"], "--set max_steps=VALUE"),
        (["lost.sexp"], "this controller has no world"),
        (["lost.sexp", "--world", "acrobot"], "lost.sexp:1:"),
        (["cartpole-champion", "--episodes", 0], "`episodes` is a whole number from 1"),
        (["-", "-"], "only one of the programs"),
    ],
)
def test_bad_input(arguments, message):
    save("short.sexp", f'(in-world "cartpole" :max-steps 9) {LEANING}')
    save("lost.sexp", LEANING)
    done = rgp("evaluate", *arguments)
    assert done.returncode == 2 and message in done.stderr


def test_one_lifetime_has_no_interval():
    result = sexp_rgp.evaluate(sexp_rgp.parse(LEANING, "cartpole"), episodes=1, seed=1)
    (found,) = result.summary()["programs"]
    assert found["mean_return"] > 0
    assert found["standard_error"] is found["low"] is found["high"] is None
    assert "needs two lifetimes" in repr(result)


@pytest.mark.parametrize("name", ["cartpole-champion", "slow.sexp"])
def test_ctrl_c(name):
    save("slow.sexp", f'(in-world "cartpole") {COUNTING}')
    command = [RGP, "evaluate", name, "--episodes", "100000000", "--workers", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            assert any(" lifetimes: " in line for line in process.stderr)
            os.killpg(process.pid, signal.SIGINT)
            output, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode in (130, -signal.SIGINT) and not output and "Traceback" not in errors


def test_at_the_prompt():
    save("b.sexp", '(in-world "cartpole" :actions "west east") (west)')
    typed = f"""(in-world "cartpole") (defcontroller {LEANING})
        (getf (first (evaluate :episodes 30 :seed 4)) :mean-return)
        (getf (getf (second (evaluate "b.sexp" t :episodes 30 :seed 4)) :difference) :mean)"""
    *_, alone, gap = rgp(input=typed).stdout.splitlines()
    programs = ["b.sexp", sexp_rgp.parse(LEANING, "cartpole")]
    expected = sexp_rgp.evaluate(programs, episodes=30, seed=4).programs[1]
    assert (float(alone), float(gap)) == (expected.mean_return.mean, expected.difference.mean)


def test_a_search_ends_by_comparing_its_champion_with_its_starter():
    save("start.sexp", LEANING)
    options = "--from", "start.sexp", "--generations", 2, "--seed", 1, "--out", "run"
    found = rgp_json("evolve", "cartpole", *options)["comparison"]
    starter, champion = found["programs"]
    assert champion["difference"]["low"] > 0
    assert json.loads(Path("run/result.json").read_text())["comparison"] == found
    assert sexp_rgp.resume("run").comparison.summary() == found
    assert "champion has a higher mean return than starter" in rgp("resume", "run").stdout
    again = sexp_rgp.evaluate(
        {"starter": "start.sexp", "champion": "run"}, episodes=starter["episodes"], seed=1
    )
    assert again.summary() == found


def test_a_starter_that_fails_does_not_cost_the_champion():
    options = {"population": 9, "generations": 1, "max_steps": 5, "seed": 1, "workers": 1}
    starter = sexp_rgp.parse("(act (sqrt spin))")
    found = sexp_rgp.evolve("gym:Pendulum-v1", starters=starter, paper=True, out="run", **options)
    assert found.comparison is None and found.fitness > -100
    assert "starter fails" in found.summary()["comparison"]["error"]
    assert "cannot be compared" in repr(sexp_rgp.resume("run"))


def test_a_study_with_baselines():
    Path("study").mkdir()
    save("study/east.sexp", "(if (< x 4) (mve) (mvn))")
    save("study/drunk.sexp", "(if (< (random 1.0) 0.5) (mve) (mvn))")
    study = """worlds = ["easy-maze"]
        algorithms = ["rgp"]
        baselines = ["east.sexp", "drunk.sexp"]
        runs = 3
        paper = true
        champions = true
        [settings]
        generations = 4
        changes = [{generation = 3, world = "hard-maze"}]"""
    name = save("study/s.toml", study)
    result = rgp_json("study", name, "--seed", 1, "--workers", 1, "--out", "out")
    early, late = (sexp_rgp.run("study/east.sexp", w).fitness for w in ("easy-maze", "hard-maze"))
    east, drunk = result["algorithms"]["east"], result["algorithms"]["drunk"]
    assert early != late and east["best_by_generation"] == [early, early, late, late]
    assert east["champion_fitness"]["mean"] == late
    assert drunk["champion_fitness"]["standard_error"] > 0
    assert ("rgp", "east") in [(pair["first"], pair["second"]) for pair in result["comparisons"]]
    for path in [*Path("study").iterdir(), *Path("out/checkpoints").iterdir()]:
        path.unlink()
    assert rgp_json("resume", "out", "--workers", 2) == result


@pytest.mark.parametrize(
    ("baseline", "message"),
    [("none.sexp", "s.toml:2:"), ("gp.sexp", "two rivals called `gp`"), ("bad.sexp", "bad.sexp:1")],
)
def test_bad_baselines(baseline, message):
    save("gp.sexp", "(mve)")
    save("bad.sexp", "(push-left)")
    done = rgp("study", save("s.toml", f'worlds = ["easy-maze"]\nbaselines = ["{baseline}"]'))
    assert done.returncode == 2 and message in done.stderr
