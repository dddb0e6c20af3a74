"""A search meets an environment just as `rgp run` does."""

import json
import sys
import threading
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import program, rgp, rgp_json

import sexp_rgp
from sexp_rgp.agent.lifetime import live
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.population import packed
from sexp_rgp.engine.rollouts import Round
from sexp_rgp.engine.translation import engine_genome
from sexp_rgp.randomness import derive, reset_seed
from sexp_rgp.search.job import job_from_table, job_to_table, new_job
from sexp_rgp.settings import MAX_SEED
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.catalog import open_world

pytestmark = pytest.mark.usefixtures("own_envs")
GOOD = "(if (< obs-0 0) (act-1) (act-0))"


def named(kind):
    return f"gym:own_envs:own/{kind}-v0"


def kwargs(habits=""):
    return {"habits": habits, "log": str(Path("log").absolute())}


def line(habits, **settings):
    return open_world(named("Line"), {"kwargs": kwargs(habits), **settings})


def events():
    return [entry.split() for entry in Path("log").read_text().splitlines()]


def count_opened():
    """Having checked that each was closed, once."""
    opened, closed = (
        Counter(name for e, name in events() if e == kind) for kind in ("open", "close")
    )
    assert opened == closed
    return len(opened)


def searched(world, rounds=4, lifetimes=30, text=GOOD, fresh=False):
    """The fitness of each lifetime of each round, as a search finds it."""
    genome, fitness = engine_genome(program(text), world), []
    with Executor(1) as executor:
        evaluator = open_evaluator(world, executor, 64)
        for seed in range(rounds):
            population = packed([genome], [lifetimes])
            evaluator.live(population, Round(seed, fresh=fresh))
            fitness += population.outcomes["fitness"].tolist()
    return fitness


@pytest.mark.parametrize(
    "habits",
    ["", "wired-once", "wears", "periodic", "prize", "breaks", "global-seed noisy"]
    + [f"slow {habit}" for habit in ("wired-once", "wears", "prize")],
)
def test_a_search_has_the_lifetimes_of_run(habits):
    world = line(habits)
    seeds = [derive(seed, lifetime) for seed in range(3) for lifetime in range(25)]
    assert searched(world, 3, 25) == [live(program(GOOD), world, seed).fitness for seed in seeds]
    count_opened()


def test_a_lifetime_begins_at_an_instances_first_reset():
    """`GOOD` does well in every episode of a lifetime or in none, as the wiring fell."""
    settings = {"kwargs": kwargs("wired-once"), "episodes": 3, "max_steps": 40}
    world = open_world(named("Line"), settings)
    lives = [live(program(GOOD), world, seed).episodes for seed in range(30)]
    assert {sum(episode.total > -20 for episode in episodes) for episodes in lives} == {0, 3}
    assert count_opened() == 1 + 30  # one is made to read its spaces
    Path("good.sexp").write_text(GOOD)
    Path("log").unlink()
    Path("line.toml").write_text(f'world = "{named("Line")}"\nepisodes = 3')
    options = {"kwargs": kwargs("wired-once"), "episodes": 60, "seed": 1, "workers": 1}
    sexp_rgp.evaluate("good.sexp", "line.toml", **options)
    assert 20 <= count_opened() <= 23


@pytest.mark.parametrize("habits", ["", "slow", "slow counts", "slow noisy"])
def test_an_environment_that_carries_nothing_is_seldom_made(habits):
    assert len(searched(line(habits, episodes=1), 10, 50)) == 500
    assert count_opened() < 60
    assert [event for event, _ in events()] == ["open", "close"] * count_opened()


@pytest.mark.parametrize(("habits", "fresh"), [("slow drawn-when-made", False), ("slow", True)])
def test_each_lifetime_has_its_own_instance_if_need_be(habits, fresh):
    searched(line(habits, episodes=1), 2, 50, fresh=fresh)
    assert count_opened() > 100


def test_wear_does_not_make_a_result_depend_on_the_workers():
    def history(workers):
        settings = {"kwargs": kwargs("wears"), "generations": 2, "population": 30}
        result = sexp_rgp.evolve(named("Line"), seed=1, workers=workers, **settings)
        return result.fitness, result.history()["mean_fitness"]

    assert history(1) == history(2)
    count_opened()


@pytest.mark.parametrize(
    ("kind", "habits", "least", "most"),
    [
        ("Notches", "", -15, -15),
        ("Grid", "", -5, 0),
        ("Arrays", "", -5, 0),
        ("Line", "doom", -5, 0),
    ],
)
@pytest.mark.filterwarnings("error")
def test_awkward_environments_are_solved(kind, habits, least, most):
    settings = {"kwargs": {"habits": habits}, "generations": 4, "population": 60}
    result = sexp_rgp.evolve(named(kind), seed=1, workers=1, **settings)
    assert least <= result.fitness <= most
    assert np.isfinite(result.history()["mean_fitness"]).all()


def test_an_environments_warning_is_not_repeated():
    settings = {"kwargs": {"habits": "warns"}, "generations": 2, "population": 20, "max_steps": 10}
    sexp_rgp.evolve(named("Line"), seed=1, workers=1, **{**settings, "kwargs": {}})  # for imports
    with warnings.catch_warnings(record=True, action="default") as shown:
        sexp_rgp.evolve(named("Line"), seed=1, workers=1, **settings)
    assert [str(one.message) for one in shown] == ["the motor is hot"]


@pytest.mark.filterwarnings("error")
def test_returns_stop_at_the_largest_float():
    world = line("doom", max_steps=50)
    summary = live(program("(act-1)"), world, 0).summary()
    json.dumps(summary, allow_nan=False)
    assert summary["fitness"] == summary["mean_return"] == pytest.approx(-sys.float_info.max)
    assert searched(world, 1, 1, "(act-1)", fresh=True) == [summary["fitness"]]
    learner = "(if (< obs-0 0) (pickmove) (choice (act-1) (act-1)))"
    assert np.isfinite(live(program(learner), world, 0).fitness)
    controller = sexp_rgp.parse(learner, named("Line"), kwargs=kwargs("doom"))
    assert "nan" not in sexp_rgp.export(controller, force=True).split()


def test_a_search_checks_the_last_observation_too():
    settings = {"kwargs": {"fault": "nan"}, "max_steps": 2}
    with pytest.raises(RgpError, match="gave NaN as observation"):
        searched(open_world("gym:own_envs:Corridor-v0", settings), 1, 1, "(act-1)", fresh=True)


@pytest.mark.parametrize("seed", [0, 1, 41, 2**31, 2**32 - 1, 2**53, MAX_SEED - 800])
def test_neighbouring_seeds_share_no_episode(seed):
    longest = 10**6
    starts = np.sort([reset_seed(seed + offset, 0) for offset in range(800)])
    assert np.diff([*starts, starts[0] + 2**31]).min() > longest
    assert reset_seed(seed, longest) == (reset_seed(seed, 0) + longest) % 2**31
    assert 0 <= starts[0] < starts[-1] < 2**31


@pytest.mark.parametrize(
    ("name", "inner"),
    [("OldReset", None), ("OldStep", None), ("Wrapped", "OldReset"), ("Wrapped", "OldStep")],
)
@pytest.mark.filterwarnings("ignore")
def test_the_old_interface_is_named(name, inner):
    world = open_world(named(name), {"kwargs": {"inner": f"own/{inner}-v0"} if inner else {}})
    for attempt in (lambda: live(program(GOOD), world, 0), lambda: searched(world)):
        with pytest.raises(RgpError, match=r"old `gym` interface.*seed=None.*truncated"):
            attempt()


@pytest.mark.parametrize(("settings", "steps"), [({}, 200), ({"max_steps": 1000}, 1000)])
def test_max_steps_lifts_a_limit_within_wrappers(settings, steps):
    assert live(program("(act-1)"), open_world(named("Wrapped"), settings), 0).mean_return == -steps


def test_run_says_when_the_environment_cuts_max_steps_short():
    options = "--set", 'kwargs.fault="truncate"', "--set", "max_steps=50"
    done = rgp("run", "-", "-w", "gym:own_envs:Corridor-v0", *options, input="(act 1)")
    assert "itself truncated an episode after 2 steps" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "run a.sexp --json",
        "export a.sexp",
        "show a.sexp --out a.gif",
        "evolve --time-limit 0.5 --workers 2 --json",
        "repl",
    ],
)
def test_commands_close_all_and_keep_native_output_out_of_results(command):
    Path("a.sexp").write_text(GOOD)
    settings = f'{{habits = "native", log = {json.dumps(kwargs()["log"])}}}'
    Path("w.toml").write_text(f'world = "{named("Line")}"\nkwargs = {settings}')
    world = ["w.toml"] if command.startswith("evolve") else ["-w", "w.toml"]
    typed = '(load "a.sexp") (step 5) (back) (defcontroller (act-0)) (run) (undo) (step)'
    done = rgp(*command.split(), *world, input=typed)
    assert done.returncode == 0 and "banner" not in done.stdout
    assert "buffered banner" in done.stderr and "direct banner" in done.stderr
    assert count_opened() > 1


def test_the_api_closes_each_environment_before_it_opens_another():
    learner = sexp_rgp.parse("(pickmove)", named("Line"), kwargs=kwargs())
    lived = sexp_rgp.run(learner, seed=0)
    sexp_rgp.export(learner, force=True)
    assert sexp_rgp.diff(learner, lived.learned)
    assert [event for event, _ in events()] == ["open", "close"] * count_opened()


def test_a_clusters_workers_close_their_environments():
    from distributed import LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster:
        world = line("")
        with Executor(1, threading.Event(), cluster.scheduler_address) as executor:
            for seed in range(2):
                population = packed([engine_genome(program(GOOD), world)], [8])
                open_evaluator(world, executor, 64).live(population, Round(seed))
        assert count_opened() > 1


def test_actions_answer_to_their_numbers_in_every_tool():
    text = "(if (> (+ angle spin) 0) (if (> 1 0) (act-1) (act-0)) (act-0))"
    numbered = sexp_rgp.parse(text, "gym:CartPole-v1")
    plain = sexp_rgp.parse("(if (> (+ angle spin) 0) (push-right) (push-left))", "gym:CartPole-v1")
    assert sexp_rgp.run(numbered, seed=1).returns == sexp_rgp.run(plain, seed=1).returns
    assert sexp_rgp.diff(numbered, plain).same_behaviour
    assert "(> 1 0)" not in str(sexp_rgp.simplify(numbered))
    exec(sexp_rgp.export(numbered), exported := {})
    assert [exported["act"]([0, 0, angle, 0]) for angle in (-1, 1)] == [0, 1]
    assert rgp_json("run", "-", "-w", "cartpole", input="(act-1)")["mean_return"] < 15


def with_change(first, later):
    return new_job(open_world(first, {"changes": [{"generation": 2, "world": later}]}), 0)


@pytest.mark.parametrize(
    ("first", "later", "cause"),
    [
        ("gym:Pendulum-v1", "gym:MountainCarContinuous-v0", r"observations are \(pos vel\)"),
        ("gym:CartPole-v1", named("Line"), "observations"),
        (named("Arrays"), named("Grid"), "controls"),
        (named("Line"), named("Arrays"), "actions are none"),
    ],
)
def test_changes_between_worlds_that_do_not_fit_are_refused(first, later, cause):
    with pytest.raises(RgpError, match=f"`changes` cannot swap .*: its {cause}"):
        with_change(first, later)


def test_changes_may_alter_bounds():
    job = job_from_table(job_to_table(with_change("gym:FrozenLake-v1", "gym:FrozenLake8x8-v1")))
    assert [world.state_count for _, world in job.stages] == [16, 64]


def test_a_whole_box_is_bounded_by_its_dtype():
    world = open_world(named("Spaces"), {"kwargs": {"observation": "bytes"}})
    assert [(each.low, each.high) for each in world.observations] == [(0, 255)] * 2
