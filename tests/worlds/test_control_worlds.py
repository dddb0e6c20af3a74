"""The compiled worlds against Gymnasium itself, and pursuit against its definition."""

import math
import random

import gymnasium
import numpy as np
import pytest
from scipy.stats import ks_2samp
from support import program

from sexp_rgp.agent.lifetime import live
from sexp_rgp.worlds.catalog import open_world
from sexp_rgp.worlds.world import RUNNING, TERMINATED

TWINS = {"cartpole": "CartPole-v1", "mountain-car": "MountainCar-v0", "acrobot": "Acrobot-v1"}


def physical_state(name, simulator):
    return simulator.state[[6, 7, 4, 5]] if name == "acrobot" else simulator.state.copy()


@pytest.mark.parametrize("name", TWINS)
def test_steps_match_gymnasium(name):
    world, env = open_world(name), gymnasium.make(TWINS[name])
    assert world.settings.max_steps == env.spec.max_episode_steps
    bounds = [(variable.low, variable.high) for variable in world.observations]
    assert bounds == list(zip(env.observation_space.low, env.observation_space.high, strict=True))
    simulator, observation = world.simulator(), np.zeros(len(world.observations))
    luck, endings = random.Random(0), 0
    for episode in range(12):
        simulator.reset(0, episode)
        env.reset()
        for _ in range(150):
            env.unwrapped.state = physical_state(name, simulator)
            # Mostly push with the motion, so as to reach the walls, the goal and high speeds.
            action = (len(world.actions) - 1) * int(observation[5 if name == "acrobot" else 1] > 0)
            action = luck.randrange(len(world.actions)) if luck.random() < 0.1 else action
            reward, status = simulator.step(action)
            simulator.observe(observation)
            expected, expected_reward, terminated, _, _ = env.step(action)
            assert observation == pytest.approx(expected, rel=2e-7, abs=1e-12)
            assert (observation == observation.astype(np.float32)).all()
            assert (reward, status == TERMINATED) == (expected_reward, terminated)
            if terminated:
                endings += 1
                break
    assert endings >= 6


def test_the_acrobot_has_gymnasiums_top_speeds():
    simulator, env = open_world("acrobot").simulator(), gymnasium.make("Acrobot-v1").unwrapped
    env.state = np.array([0, 0, 12.5, 28.0])
    simulator.state[:] = 1, 0, 1, 0, 12.5, 28.0, 0, 0
    simulator.step(2)
    expected = env.step(2)[0]
    assert simulator.state[:6] == pytest.approx(expected, rel=1e-6)
    assert (abs(expected[4:]) == env.observation_space.high[4:]).any()


@pytest.mark.parametrize("name", TWINS)
def test_starts_are_distributed_as_gymnasiums(name):
    simulator, env = open_world(name).simulator(), gymnasium.make(TWINS[name]).unwrapped
    ours, theirs = [], []
    for episode in range(500):
        simulator.reset(1, episode)
        env.reset(seed=episode)
        ours.append(physical_state(name, simulator))
        theirs.append(env.state)
    assert ks_2samp(ours, theirs).pvalue.min() > 0.001


@pytest.mark.parametrize("name", TWINS)
def test_gymnasium_has_the_same_names(name):
    ours, theirs = open_world(name), open_world(f"gym:{TWINS[name]}")
    assert (ours.observations, ours.actions) == (theirs.observations, theirs.actions)


def chase(ahead, left, action):
    simulator = open_world("pursuit").simulator()
    simulator.state[:] = ahead, left, math.hypot(ahead, left)
    return simulator.step(action), simulator.state.tolist()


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
