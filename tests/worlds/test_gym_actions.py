"""Composite action spaces, action masks, and environments that are given from Python."""

import ctypes
import shutil
import subprocess
import threading
from functools import partial
from itertools import product
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import sexp_rgp as rgp
from sexp_rgp.agent.lifetime import Lifetime

QUICK = {"seed": 1, "workers": 1, "generations": 2, "population": 20, "max_steps": 30}
NESTED = spaces.Dict(
    [
        ("gear_box", spaces.Discrete(3, start=-1)),
        ("arm", spaces.Tuple([spaces.Box(-1, 1, (1,), np.float64), spaces.MultiBinary(2)])),
    ]
)


class Recorder(gym.Env):
    observation_space = spaces.Box(-1, 1, (1,))

    def __init__(self, space, mask=None, sent=None):
        self.action_space, self.sent = space, [] if sent is None else sent
        self.info = {} if mask is None else {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        return np.zeros(1), self.info

    def step(self, action):
        assert self.action_space.contains(action), action
        self.sent.append(action)
        return np.zeros(1), 0.0, True, False, self.info


def plain(action):
    if isinstance(action, dict):
        return {key: plain(part) for key, part in action.items()}
    return tuple(map(plain, action)) if isinstance(action, tuple) else np.asarray(action).tolist()


ACTIONS = [
    (spaces.MultiDiscrete([3, 2], start=[1, -1]), None, "1.6 9", [2, 0]),
    (spaces.MultiDiscrete([[2, 2], [2, 3]]), None, "0 1 0.4 2", [[0, 1], [0, 2]]),
    (spaces.MultiBinary(3), None, "0.6 -2 0.4", [1, 0, 0]),
    (spaces.Tuple([spaces.Discrete(4)]), None, "2.7", (3,)),
    (NESTED, None, "-0.8 0.25 1 0", {"gear_box": -1, "arm": ([0.25], [1, 0])}),
    (spaces.Discrete(4, start=2), np.array([0, 1, 0, 1]), "2", 3),
    (spaces.Discrete(3), [True, False, True], "2", 2),
    (spaces.MultiDiscrete([3, 2]), (np.array([0, 0, 1]), np.array([1, 1])), "0 1", [2, 1]),
    (spaces.MultiDiscrete([3, 2]), np.array([1, 0, 1, 1, 0]), "1.2 1", [0, 0]),
    (spaces.MultiBinary(3), np.array([0, 1, 2]), "1 0 1", [0, 1, 1]),
    (
        NESTED,
        {"gear_box": np.array([0, 1, 1]), "arm": (None, np.array([0, 2]))},
        "-0.8 0.25 1 1",
        {"gear_box": 0, "arm": ([0.25], [0, 1])},
    ),
]


@pytest.mark.parametrize(("space", "mask", "numbers", "expected"), ACTIONS)
def test_the_same_action_is_sent_at_every_speed(space, mask, numbers, expected):
    sent = []
    controller = rgp.parse(f"(act {numbers})", lambda: Recorder(space, mask, sent), episodes=1)
    rgp.run(controller)
    assert rgp.evaluate(controller, episodes=1, workers=1).programs[0].compiled
    sent.append(controller(np.zeros(1), mask))
    assert [plain(action) for action in sent] == [expected] * 3
    for learning in False, True:
        exec(rgp.export(controller, learning=learning), exported := {})
        for act in exported["Controller"]().act, exported.get("act"):
            action = act([0.0], *([] if mask is None else [mask])) if act else sent[0]
            assert plain(action) == expected and space.contains(action)
    sent.clear()
    rgp.export(controller, float=True)
    assert plain(sent[-1]) == expected


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize("name", [None, "pump"])
@pytest.mark.parametrize("counts", [[4], [4, 2]])
def test_c_makes_the_same_actions_legal(counts, name):
    space = (
        spaces.MultiDiscrete(counts, start=[-1, 3]) if counts[1:] else spaces.Discrete(4, start=-1)
    )
    flags = sum(counts)
    controller = rgp.parse(f"(act{' 1' * len(counts)})", Recorder(space, [1] * flags))
    Path("c.c").write_text(rgp.export(controller, to="c", name=name))
    path = Path(f"c{flags}{name}.so").resolve()
    strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *strict, "c.c", "-o", path, "-lm"], check=True)
    legal = getattr(ctypes.CDLL(str(path)), f"{name}_legal" if name else "legal")
    for *mask, first in product(*[(0, 1)] * flags, range(4)):
        if not any(mask[:4]) or (counts[1:] and not any(mask[4:])):
            continue
        if counts[1:]:
            legal(action := (ctypes.c_double * 2)(first - 1, 4), bytes(mask))
            assert tuple(action) == controller.world.legal_action((first - 1, 4), mask)
        else:
            assert legal(first - 1, bytes(mask)) == controller.world.legal_action(first, mask) - 1


def test_keys_name_the_controls():
    controls = rgp.parse("1", Recorder(NESTED)).world.controls
    assert [each.name for each in controls] == ["gear-box", "arm-0-0", "arm-1-0", "arm-1-1"]


def test_a_move_records_the_action_that_was_sent():
    controller = rgp.parse("(act 1)", Recorder(spaces.Discrete(3), [0, 0, 1]))
    assert Lifetime(controller.program, controller.world, 0).step().action == 2


@pytest.mark.parametrize(
    ("mask", "cause"), [([0, 0, 0], "allows no action"), ([1, 1], "2 flags in place of 3")]
)
def test_a_mask_that_cannot_be_met_is_an_error(mask, cause):
    with pytest.raises(rgp.RgpError, match=f"{cause}.*seed"):
        rgp.run(rgp.parse("(act 1)", Recorder(spaces.Discrete(3), mask)))


def test_masks_can_be_ignored_and_taxis_are():
    sent = []
    make = partial(Recorder, spaces.Discrete(2), [1, 0], sent)
    rgp.run(rgp.parse("(act 1)", make), episodes=1, action_mask=False)
    assert sent == [1]
    stuck = rgp.parse("(drop-off)", "taxi")
    assert rgp.run(stuck, seed=1).mean_return == -2000
    assert rgp.run(stuck, seed=1, action_mask=True).mean_return >= -200


@pytest.mark.parametrize("text", ["(pickmove)", "(randmove)"])
def test_learning_and_chance_keep_to_the_mask(own_envs, text):
    controller = rgp.parse(f"(if (> obs-0 0) {text} (act 2))", "gym:own_envs:own/Masked-v0")
    assert rgp.run(controller, seed=1).mean_return > -30
    assert rgp.evaluate(controller, episodes=6, seed=1, workers=1).programs[0].compiled


def test_a_search_finds_a_good_controller_with_no_registering(own_envs):
    settings = QUICK | {"population": 60, "generations": 2, "max_steps": 15}
    assert rgp.evolve("gym:own_envs:Pump", **settings).fitness > -6  # doing nothing earns -7.5


def thermostat(target):
    class Thermostat(gym.Env):
        observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Box(-9, 9, (1,))

        def reset(self, *, seed=None, options=None):
            return np.zeros(1), {}

        def step(self, action):
            return np.zeros(1), -abs(float(action[0]) - target), True, False, {}

    return Thermostat()


def test_a_closure_reaches_the_workers_and_must_be_given_again(tmp_path):
    target = 4.0
    env = thermostat(target)
    found = rgp.evolve(lambda: type(env)(), out="run", **QUICK | {"workers": 2})
    assert found.fitness == pytest.approx(-abs(found.best([0.0])[0] - target))
    for reopen in rgp.run, rgp.resume:
        with pytest.raises(rgp.RgpError, match=r"given from Python.*gym:MODULE:FUNCTION"):
            reopen("run")
    assert rgp.resume("run", thermostat(target), workers=1).fitness == found.fitness
    assert rgp.run("run", thermostat(target)).mean_return == pytest.approx(found.fitness)


def test_two_instances_of_one_class_stay_apart():
    low, high = (rgp.parse("(act 0)", thermostat(target)) for target in (1.0, 5.0))
    assert [rgp.run(each, episodes=2).mean_return for each in (low, high)] == [-1, -5]
    assert not rgp.diff(low, rgp.simplify(low))


def test_what_cannot_be_copied_needs_a_function_and_one_worker():
    lock = threading.Lock()
    make = partial(Recorder, spaces.Discrete(2), None, [lock])
    with pytest.raises(rgp.RgpError, match=r"cannot be copied.*pass a function"):
        rgp.parse("(act 0)", make())
    assert rgp.evaluate(rgp.parse("(act 0)", make), episodes=3, workers=1).lifetimes == 1


def test_a_function_that_gives_one_instance_does_not_share_it():
    env = Recorder(spaces.Discrete(2))
    rgp.run(rgp.parse("(act 0)", lambda: env))
    assert env.sent == []


def test_a_copy_that_would_lose_a_change_is_refused():
    env = gym.make("Hopper-v5")
    assert rgp.parse("(act hip-angle 0 0)", env).world.settings.max_steps == 1000
    env.unwrapped.model.opt.gravity[2] = -1.6
    with pytest.raises(rgp.RgpError, match="behaves differently"):
        rgp.parse("(act 0 0 0)", env)


@pytest.mark.parametrize(
    ("world", "cause"),
    [(3, "not int"), (lambda: 3, "expected a gymnasium.Env"), (Recorder, "missing 1 required")],
)
def test_what_is_no_environment_is_refused(world, cause):
    with pytest.raises(rgp.RgpError, match=cause):
        rgp.evolve(world)
