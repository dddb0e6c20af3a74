import os
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from support import program, rgp, rgp_json

import sexp_rgp
from sexp_rgp.agent.lifetime import live
from sexp_rgp.randomness import reset_seed
from sexp_rgp.search.job import job_from_table, job_to_table, new_job
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.catalog import open_world

pytestmark = pytest.mark.usefixtures("own_envs")
CORRIDOR, SPACES = "gym:own_envs:Corridor-v0", "gym:own_envs:own/Spaces-v0"


def corridor(**kwargs):
    return open_world(CORRIDOR, {"kwargs": kwargs, "episodes": 1})


def test_each_episodes_seed_repeats_it_in_gymnasium():
    text = "(if (> obs-2 0) (act 1) (act 0))"
    result = rgp_json("run", "-", "-w", "gym:CartPole-v1", "--seed", 40, input=text)
    env, expected = gymnasium.make("CartPole-v1"), []
    for seed in [episode["seed"] for episode in result["episodes"]]:
        observation, steps, terminated = env.reset(seed=seed)[0], 0, False
        while not terminated:
            observation, _, terminated, _, _ = env.step(int(observation[2] > 0))
            steps += 1
        expected.append({"steps": steps, "return": steps, "terminated": True, "seed": seed})
    assert result["episodes"] == expected


@pytest.mark.parametrize(
    ("kwargs", "action", "steps", "terminated"),
    [
        ({}, 2, 5, True),
        ({"fault": "truncate"}, 2, 2, False),
        ({"fault": "truncate", "Length": 2}, 2, 2, True),
        ({}, 1, 1000, False),
        ({"max_episode_steps": 7}, 1, 7, False),
    ],
)
def test_how_episodes_end(kwargs, action, steps, terminated):
    [episode] = live(program(f"(act-{action})"), corridor(**kwargs), 0).episodes
    assert (episode.steps, episode.terminated) == (steps, terminated)


def test_max_steps_can_exceed_the_environments_limit():
    world = open_world(SPACES, {"max_steps": 33, "episodes": 1})
    assert live(program("(act 1)"), world, 0).total == 33 * 6


def numbers_in(value):
    if isinstance(value, dict | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers_in(part)]
    return np.ravel(value).tolist()


@pytest.mark.parametrize(
    "kind", ["discrete", "scalar", "matrix", "bytes", "multi-discrete", "multi-binary", "nested"]
)
def test_observations_are_flattened_alike_at_every_door(kind):
    kwargs = {"observation": kind, "action": "scalar"}
    world = open_world(SPACES, {"kwargs": kwargs})
    weights = [0.5 ** (index + 9) for index in range(len(world.observations))]
    terms = " ".join(f"(* {weight!r} obs-{index})" for index, weight in enumerate(weights))
    controller = sexp_rgp.parse(f"(act (+ {terms}))", SPACES, kwargs=kwargs)
    exec(sexp_rgp.export(controller), exported := {})
    simulator, observation = world.simulator(), np.zeros(len(weights))
    for seed in range(5):
        simulator.reset(seed, 0)
        simulator.observe(observation)
        raw = simulator.latest
        assert observation.tolist() == numbers_in(raw)
        expected = pytest.approx(np.dot(weights, numbers_in(raw)))
        assert controller(raw) == expected and exported["act"](raw) == expected


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("discrete", "(act 1)", 6),
        ("vector", "(act 0.5 -7)", [0.5, -1]),
        ("scalar", "(act 1/4)", 0.25),
        ("matrix", "(act 0 0.5 1 2)", [[0, 0.5], [1, 1]]),
        ("whole", "(act 1.7 -9)", [2, -3]),
    ],
)
def test_actions_are_what_step_takes(kind, text, expected):
    controller = sexp_rgp.parse(text, SPACES, kwargs={"action": kind})
    assert sexp_rgp.run(controller, seed=0).mean_return == 20 * np.sum(expected)
    exec(sexp_rgp.export(controller), exported := {})
    for act in (controller, exported["act"]):
        assert np.asarray(act(0)).tolist() == expected


def test_keys_become_names_where_they_can():
    def names(kind):
        return [v.name for v in open_world(SPACES, {"kwargs": {"observation": kind}}).observations]

    assert names("nested") == ["zone-id", "arm-0-0", "arm-0-1", "arm-1-on-0"]
    assert names("awkward-keys") == ["obs-0", "obs-1"]


def test_simplifying_does_not_rely_on_bounds_that_are_overstepped():
    controller = sexp_rgp.parse("(if (> obs-0 2) (act 1) (act 2))", CORRIDOR, max_steps=20)
    assert sexp_rgp.run(sexp_rgp.simplify(controller), seed=0).mean_return == -20


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("reset", r"failed in reset: OSError: no sensor \(.*own_envs.py, line \d+\)"),
        ("step", r"failed in step: ZeroDivisionError: gearbox \(.*own_envs.py, line \d+\)"),
        ("exit", "failed in step: SystemExit"),
        ("old-api", r"did not return \(observation, info\)"),
        ("nan", "gave NaN as observation `obs-1`"),
        ("inf", "gave inf as observation `obs-0`"),
        ("short", "does not fit its space"),
        ("nan-reward", "gave NaN as a reward"),
        ("no-reward", "failed in step: TypeError"),
    ],
)
def test_a_failing_environment_is_explained(fault, cause):
    with pytest.raises(RgpError, match=f"{cause}.*reset with seed {reset_seed(7, 0)}"):
        live(program("(act 2)"), corridor(fault=fault), 7)


@pytest.mark.parametrize(
    ("name", "kwargs", "cause"),
    [
        (SPACES, {"observation": "text"}, "Text observation space is not supported"),
        (SPACES, {"observation": "sequence"}, "Sequence observation space"),
        (SPACES, {"observation": "image"}, "12,000,000 numbers"),
        (SPACES, {"action": "text"}, "Text action space is not supported"),
        (CORRIDOR, {"length": 3}, "unexpected keyword argument 'length'"),
        ("gym:CartPol-v1", {}, "Did you mean: `CartPole`"),
        ("gym:no_such.module:A-v0", {}, "no Python module `no_such.module`"),
    ],
)
def test_a_world_that_cannot_open_says_why(name, kwargs, cause):
    with pytest.raises(RgpError, match=f"cannot open {name}: .*{cause}"):
        open_world(name, {"kwargs": kwargs})


@pytest.mark.parametrize(
    ("module", "world", "extra"),
    [
        ("gymnasium", "taxi", "gym"),
        ("gymnasium", "hopper", "mujoco"),
        ("Box2D", "lunar-lander", "gym"),
        ("mujoco", "hopper", "mujoco"),
    ],
)
def test_a_missing_extra_names_its_install_command(module, world, extra):
    Path("sitecustomize.py").write_text(f"import sys; sys.modules[{module!r}] = None")
    env = {**os.environ, "PYTHONPATH": "."}
    done = rgp("run", "-", "-w", world, input="(coast)", env=env)
    assert done.returncode == 2 and f'pip install ".[{extra}]"' in done.stderr
    assert rgp("run", "-", "-w", "mountain-car", input="(coast)", env=env).returncode == 0


def test_a_module_beside_its_toml_is_found_and_its_prints_are_not_results(own_envs):
    Path("mine").mkdir()
    shutil.move(own_envs, "mine")
    Path("mine/w.toml").write_text(f'world = "{CORRIDOR}"\nkwargs = {{Length = 3, chatty = true}}')
    assert rgp_json("run", "-", "-w", "mine/w.toml", input="(act 2)")["mean_return"] == -3


@pytest.mark.parametrize(
    "kwargs",
    [{"chatty": False, "fault": "None"}, {"Length": 2}, {"fault": None}, {"fault": [[], {}]}],
)
def test_names_and_keyword_arguments_travel_with_a_program(kwargs):
    settings = {"kwargs": kwargs, "actions": ["a", "b", "c"], "max_steps": 8}
    world = open_world(CORRIDOR, settings)
    saved = program(program("(c)").with_world(world).text())
    assert saved.require_world(CORRIDOR).settings == world.settings


def test_a_named_file_is_not_given_a_programs_keyword_arguments():
    Path("w.toml").write_text('world = "gym:FrozenLake-v1"')
    saved = program(
        '(in-world "gym:FrozenLake-v1" :observations ("s") :kwargs (:map_name "8x8")) 1'
    )
    assert saved.require_world("gym:FrozenLake-v1").state_count == 64
    world = saved.require_world("w.toml")
    assert (world.state_count, world.observations[0].name) == (16, "s")


@pytest.fixture
def telltale():
    """A module that leaves a file behind if it is imported."""
    Path("telltale.py").write_text("import own_envs; open('imported', 'w').close()")
    Path("w.toml").write_text('world = "GYM:telltale:Corridor-v0"')
    return "gym:telltale:Corridor-v0"


@pytest.mark.parametrize("command", ["run", "simplify", "export", "show"])
def test_a_program_cannot_import_a_module(telltale, command):
    for name in telltale, "w.toml":
        done = rgp(command, "-", input=f'(in-world "{name}") (act 2)')
        assert done.returncode == 2 and f"--world {telltale}" in done.stderr
    assert not Path("imported").exists()


def test_the_user_can_vouch_for_a_module(telltale):
    text = f'(in-world "{telltale}" :kwargs "{{\\"Length\\": 2}}" :actions (a b c)) (c)'
    assert rgp_json("run", "-", "--world", telltale, input=text)["mean_return"] == -2
    assert Path("imported").exists()


def test_diff_keeps_a_programs_names():
    Path("a.sexp").write_text(f'(in-world "{CORRIDOR}" :actions (a b c) :max-steps 9) (c)')
    result = rgp_json("diff", "-", "a.sexp", "--world", CORRIDOR, input="(act 2)")
    assert result["changed_states"] == []


def test_a_saved_job_and_a_programs_changes_cannot_import_a_module(telltale):
    table = job_to_table(new_job(corridor(), 0))
    table["worlds"][0]["base"] = telltale
    with pytest.raises(RgpError, match="imports Python code"):
        job_from_table(table, named=[CORRIDOR])
    form = f'(in-world "gym:CartPole-v1" :changes ((:generation 2 :world "{telltale}"))) 1'
    with pytest.raises(RgpError, match="imports Python code"):
        new_job(program(form).require_world(), 0, "paper")
    assert not Path("imported").exists()
