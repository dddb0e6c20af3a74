"""The bundled control worlds against Gymnasium itself, or else against their definitions."""

import itertools
import math
import random

import gymnasium
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.stats import ks_2samp
from support import program

from sexp_rgp.agent.lifetime import live
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.lisp.bundled import BUNDLED
from sexp_rgp.worlds.world import RUNNING, TERMINATED

TWINS = {name: extras.mirrors for name, extras in BUNDLED.items() if extras.mirrors}


def physical_state(name, simulator):
    """Gymnasium's `state`, which begins each of these worlds' own."""
    names = [entry.name for entry in simulator.model.definition.state if entry.name != "cost"]
    return np.array([simulator.values[name] for name in names])


def placed(name, **state):
    simulator = open_world(name).simulator()
    simulator.reset(0, 0)
    for variable, value in state.items():
        simulator.values[variable.replace("_", "-")] = float(value)
    return simulator


def seen(simulator):
    observation = np.zeros(len(simulator.model.observations))
    simulator.observe(observation)
    return observation


@pytest.mark.parametrize("name", TWINS)
def test_steps_match_gymnasium(name):
    """Both start alike and then go their own ways, so that an error would add up."""
    world, env = open_world(name), gymnasium.make(TWINS[name])
    assert world.settings.max_steps == env.spec.max_episode_steps
    bounds = np.float32([(variable.low, variable.high) for variable in world.observations])
    assert (
        bounds.T.tolist()
        == np.array([env.observation_space.low, env.observation_space.high]).tolist()
    )
    for control in world.controls:
        assert (control.low, control.high) == (env.action_space.low, env.action_space.high)
    simulator, luck, endings = world.simulator(), random.Random(0), 0
    # Gymnasium keeps the continuous car's state in single precision.
    tolerance = 1e-5 if name == "mountain-car-continuous" else 1e-6
    for episode in range(6):
        simulator.reset(0, episode)
        env.reset()
        env.unwrapped.state = physical_state(name, simulator)
        for _ in range(150):
            # Mostly push with the motion, so as to reach the walls, the goal and high speeds.
            speed = seen(simulator)[1 if name == "cartpole" else -1]
            push = luck.uniform(-1, 1) if luck.random() < 0.1 else math.copysign(1, speed)
            action = [push * control.high for control in world.controls]
            action = action or round((push + 1) / 2 * (len(world.actions) - 1))
            reward, status = simulator.step(action)
            expected, expected_reward, terminated, _, _ = env.step(world.raw_action(action))
            assert seen(simulator) == pytest.approx(expected, abs=tolerance)
            assert (reward, status == TERMINATED) == (pytest.approx(expected_reward), terminated)
            if terminated:
                endings += 1
                break
    assert endings >= 3 or (name == "pendulum" and abs(speed) > 7)


def test_the_acrobot_has_gymnasiums_top_speeds():
    simulator = placed("acrobot", angle_1=0, angle_2=0, spin_1=12.5, spin_2=28)
    env, at_top_speed = gymnasium.make("Acrobot-v1").unwrapped, 0
    env.state = physical_state("acrobot", simulator)
    for _ in range(3):
        simulator.step(2)
        expected = env.step(2)[0]
        assert seen(simulator) == pytest.approx(expected, rel=1e-6)
        at_top_speed += (abs(expected[4:]) == env.observation_space.high[4:]).any()
    assert at_top_speed


@pytest.mark.parametrize("name", TWINS)
def test_starts_are_distributed_as_gymnasiums(name):
    simulator, env = open_world(name).simulator(), gymnasium.make(TWINS[name]).unwrapped
    ours, theirs = [], []
    for episode in range(300):
        simulator.reset(1, episode)
        env.reset(seed=episode)
        ours.append(physical_state(name, simulator))
        theirs.append(env.state)
    assert ks_2samp(ours, theirs).pvalue.min() > 0.001


@pytest.mark.parametrize("name", TWINS)
def test_gymnasium_has_the_same_names(name):
    ours, theirs = open_world(name), open_world(f"gym:{TWINS[name]}")
    assert (ours.actions, ours.controls) == (theirs.actions, theirs.controls)
    assert [one.name for one in ours.observations] == [one.name for one in theirs.observations]
    assert [one[1:3] for one in theirs.observations] == list(theirs.stated_bounds)


def chase(ahead, left, action):
    simulator = placed("pursuit", ahead=ahead, left=left, distance=math.hypot(ahead, left))
    return simulator.step(action), seen(simulator).tolist()


def test_a_far_prey_flees_straight():
    assert chase(10, 0, 1) == ((-1, RUNNING), pytest.approx([9.4, 0, 9.4]))


def test_turning_left_puts_the_prey_to_the_right():
    turn = math.radians(15)
    expected = [10.4 * math.cos(turn) - 1, -10.4 * math.sin(turn)]
    assert chase(10, 0, 0)[1][:2] == pytest.approx(expected)


def test_a_near_prey_makes_for_the_turning_circle():
    assert chase(0, -2, 1)[1][:2] == pytest.approx([-1, -2.4])


def test_a_prey_in_reach_is_caught():
    assert chase(1.5, 0, 1)[0] == (-1, TERMINATED)


def test_pursuit_needs_more_than_steering_at_the_prey():
    world, steer = open_world("pursuit", {"episodes": 60}), "(if (> left 0) (act 0) (act 2))"
    draw_off = f"(if (and (< distance 6) (< ahead 0)) (go-straight) {steer})"
    assert not all(episode.terminated for episode in live(program(steer), world, 0).episodes)
    assert all(episode.terminated for episode in live(program(draw_off), world, 0).episodes)


def mean_return(text, name):
    world = open_world(name, {"episodes": 1})
    return np.mean([live(program(text), world, seed).fitness for seed in range(4)])


def test_a_linear_controller_flies_the_quadrotor_and_doing_nothing_does_not():
    linear = """(let ((climb (- (* -1.2 y) (* 0.6 vel-y)))
                      (turn (- (+ (* 0.6 x) (* 0.35 vel-x)) (* 1.2 tilt) (* 0.2 spin))))
                  (act (- climb turn) (+ climb turn)))"""
    assert mean_return(linear, "quadrotor") > 180 > 60 > mean_return("(act 0 0)", "quadrotor")


def test_the_motor_settles_at_its_gain_times_the_volts_left_by_its_load():
    simulator = placed("motor", gain=10, drag=1)
    for _ in range(15):  # one time constant
        simulator.step([5.0])
    assert simulator.values["speed"] == pytest.approx(40 * (1 - math.exp(-1)))


@pytest.mark.parametrize(
    ("name", "parent", "kept", "action"),
    [
        ("cartpole-positions", "cartpole", [0, 2], 1),
        ("pendulum-no-velocity", "pendulum", [0, 1], [1]),
    ],
)
def test_a_variant_is_its_parent_with_less_to_see(name, parent, kept, action):
    variant, whole = placed(name), placed(parent)
    for _ in range(20):
        assert variant.step(action) == whole.step(action)
        assert seen(variant).tolist() == seen(whole)[kept].tolist()


def two_pole_rates(_, state, force):
    """From Lagrange's equations for two uniform rods, as against Wieland's solved form."""
    angles, spins = state[2::2], state[3::2]
    masses, halves = np.array([0.1, 0.01]), np.array([0.5, 0.05])
    inertia = np.diag([1 + masses.sum(), *(4 / 3 * masses * halves**2)])
    inertia[0, 1:] = inertia[1:, 0] = masses * halves * np.cos(angles)
    levers = masses * halves * np.sin(angles)
    forces = [force + levers @ spins**2, *(9.8 * levers - 2e-6 * spins)]
    return np.column_stack([state[1::2], np.linalg.solve(inertia, forces)]).ravel()


def test_two_poles_follow_their_equations_until_one_falls():
    simulator = placed("two-poles")
    state, luck = physical_state("two-poles", simulator), random.Random(0)
    for step in itertools.count():
        force = luck.uniform(-10, 10)
        state = solve_ivp(two_pole_rates, (0, 0.02), state, args=(force,), rtol=1e-10).y[:, -1]
        ending = simulator.step([force])[1]
        # One step of Runge-Kutta in place of two would miss this.
        assert physical_state("two-poles", simulator) == pytest.approx(state, 2e-5, 2e-5)
        assert (ending == TERMINATED) == (max(abs(state[2::2])) > math.radians(36))
        if ending == TERMINATED:
            assert step > 5
            break


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (0, [0, 0, 4.5, 0]),
        (1, [-1.944, -1.215, -3.24, -7.74]),
        (1 + 125 * 1 + 25 * 2 + 5 * 3 + 4, [-1.08, 0, 1.8, 7.74]),
        (625, [1.944, 1.215, 3.24, 7.74]),
    ],
)
def test_two_poles_have_the_standard_starts(start, expected):
    simulator = open_world("two-poles", {"*start*": start}).simulator()
    simulator.reset(0, 0)
    state = physical_state("two-poles", simulator)
    assert [*state[:2], *np.degrees(state[2:])] == pytest.approx([*expected, 0, 0])


@pytest.mark.parametrize("change", [{"*start*": 626}, {"*start*": 1.5}, {"*substeps*": 0}])
def test_two_poles_refuse_what_they_do_not_have(change):
    with pytest.raises(RgpError):
        live(program("(act 0)"), open_world("two-poles", change), 0)


@pytest.mark.parametrize("length", [1, 100])
def test_the_t_maze_pays_only_for_remembering(length):
    world = open_world("t-maze", {"episodes": 10, "*length*": length})
    latch = "(defvar *side* 0) (progn (when (/= cue 0) (setf *side* cue)) (act (max 0 *side*)))"
    episodes = live(program(latch), world, 0).episodes
    assert {(episode.steps, episode.total) for episode in episodes} == {(length + 1, 1)}
    forgetful = live(program("(act (max 0 cue))"), world, 0).episodes
    assert {episode.total for episode in forgetful} == {-1, 1}


@pytest.mark.parametrize(
    ("name", "template", "options"),
    [
        ("crossed-wiring", "(if (> (* {} pos) 0) (press-red) (press-blue))", ["-1", "1"]),
        ("unknown-load", "(act (- {} gauge))", ["2", "5", "8"]),
    ],
)
def test_a_choice_beats_each_of_its_options(name, template, options):
    def mean(form):
        world = open_world(name, {"episodes": 6})
        return np.mean([live(program(template.format(form)), world, s).fitness for s in range(6)])

    assert mean(f"(choice {' '.join(options)})") > max(map(mean, options))
