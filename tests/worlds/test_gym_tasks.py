"""The bundled Gymnasium tasks: each name stands for what it says."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from support import program

import sexp_rgp
from sexp_rgp.api.controller import Controller
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.catalog import open_world

LEG = {"hip": "thigh", "knee": "leg", "ankle": "foot"}
CHEETAH_LEG = {"hip": "thigh", "knee": "shin", "ankle": "foot"}
JOINTS = {
    "hopper": {ours: f"{theirs}_joint" for ours, theirs in LEG.items()},
    "walker-2d": {f"right-{ours}": f"{theirs}_joint" for ours, theirs in LEG.items()}
    | {f"left-{ours}": f"{theirs}_left_joint" for ours, theirs in LEG.items()},
    "half-cheetah": {
        f"{end}-{ours}": end[0] + theirs
        for end in ("back", "front")
        for ours, theirs in CHEETAH_LEG.items()
    },
    "swimmer": {"front": "motor1_rot", "back": "motor2_rot"},
}


def observed(world, simulator):
    simulator.reset(1, 0)
    simulator.observe(numbers := np.zeros(len(world.observations)))
    return dict(zip((each.name for each in world.observations), numbers, strict=True))


@pytest.mark.parametrize("name", JOINTS)
def test_a_robots_names_are_its_joints(name):
    world = open_world(name)
    with world.opened() as simulator:
        seen, env = observed(world, simulator), simulator.env.unwrapped
        for control, (ours, theirs) in enumerate(JOINTS[name].items()):
            joint = env.data.joint(theirs)
            assert (seen[f"{ours}-angle"], seen[f"{ours}-spin"]) == (joint.qpos[0], joint.qvel[0])
            assert world.controls[control].name == f"{ours}-torque"
            assert env.model.actuator_trnid[control, 0] == joint.id
    assert not list(Path().iterdir())  # such as MuJoCo's log


@pytest.mark.parametrize("name", ["inverted-double-pendulum", "lunar-lander-continuous"])
def test_the_names_fit_in_count(name):
    world = open_world(name)
    assert not {"obs-0", "control-0"} & {each.name for each in world.observations + world.controls}


def test_taxi_is_unravelled_as_gymnasium_decodes_it():
    world, env = open_world("taxi"), gymnasium.make("Taxi-v4").unwrapped
    assert all(world.unravelled(state) == list(env.decode(state)) for state in range(500))
    with world.opened() as simulator:
        assert list(observed(world, simulator).values()) == list(env.decode(simulator.latest))


def test_a_controller_and_its_export_take_the_number_that_gymnasium_gives():
    text = '(in-world "frozen-lake-8x8") (act (mod (+ row (* 3 column)) 4))'
    controller, exported = Controller(program(text)), {}
    exec(sexp_rgp.export(controller), exported)
    for state in range(64):
        assert controller(state) == exported["act"](state) == (state // 8 + 3 * (state % 8)) % 4
    with pytest.raises(RgpError, match="64 is not among the states"):
        controller(64)


def test_a_bundled_task_is_saved_by_its_name_alone():
    saved = program("(pick-up)").with_world(open_world("taxi"))
    assert saved.text().startswith('(in-world "taxi")\n')
    assert len(saved.require_world("gym:Taxi-v4").observations) == 4


@pytest.mark.parametrize(
    "text",
    [
        "(if (< obs-0 17) (act-1) (act 0))",
        "(defun hit () (act 1)) (defun stick () (act 0)) (if (< obs-0 17) (hit) (stick))",
        "(defparameter player-sum 17) (act (if (< obs-0 player-sum) 1 0))",
        "(let ((usable-ace obs-0)) (act (if (< usable-ace 17) 1 0)))",
        "(defun stick () (act 1)) (if (< obs-0 17) (stick) (act 0))",
    ],
)
def test_a_program_from_before_the_names_keeps_its_meaning(text):
    controller = Controller(program(f'(in-world "gym:Blackjack-v1") {text}'))
    exec(sexp_rgp.export(controller), exported := {})
    for act in controller, exported["act"], sexp_rgp.simplify(controller):
        assert [act((total, 5, 0)) for total in (16, 17)] == [1, 0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gym:Taxi-v4", "make 25 states, but its observation has 500"),
        ("blackjack", "is one Discrete"),
        ("cartpole", "is for gym: worlds"),
    ],
)
def test_sizes_that_do_not_fit_are_refused(name, cause):
    with pytest.raises(RgpError, match=cause):
        open_world(name, {"unravel": [5, 5]})
