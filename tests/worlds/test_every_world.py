"""One suite over every kind of world."""

import math
import pickle
import random

import numpy as np
import pytest
from support import program

from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.program import parse_program
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.syntax.source import Source
from sexp_rgp.views.rollouts import watch
from sexp_rgp.views.sketches import SKETCHES
from sexp_rgp.views.terminal.console import as_text
from sexp_rgp.views.terminal.scenes import scene_view, world_policy_view
from sexp_rgp.worlds.catalog import bundled_worlds, open_world, world_from_table, world_to_table
from sexp_rgp.worlds.world import RUNNING, TERMINATED, TRUNCATED

OUTSIDE = ["gym:CartPole-v1", "gym:FrozenLake-v1"]


# These differ from `hopper` and `lunar-lander` only in their names.
ALIKE = {
    "half-cheetah",
    "inverted-double-pendulum",
    "lunar-lander-continuous",
    "swimmer",
    "walker-2d",
}


@pytest.fixture(params=[*sorted(bundled_worlds().keys() - ALIKE), *OUTSIDE], scope="module")
def world(request):
    return open_world(request.param, {"episodes": 2, "max_steps": 30})


def wander(world, simulator, seed=3, episode=0):
    """Each step's state, state index, reward and status, under random actions."""
    luck, observation = random.Random(0), np.zeros(len(world.observations))
    simulator.reset(seed, episode)
    for _ in range(100):
        simulator.observe(observation)
        index = simulator.state_index()
        controls = tuple(luck.uniform(c.low, c.high) for c in world.controls)
        reward, status = simulator.step(controls or luck.randrange(len(world.actions)))
        yield world.state_of(observation), index, reward, status
        if status != RUNNING:
            return


def any_controller(world):
    return program(f"(act{' 0.5' * len(world.controls)})" if world.controls else "(pickmove)")


def test_it_keeps_to_what_it_declares(world):
    assert bool(world.actions) != bool(world.controls)
    for episode in range(3):
        for state, index, reward, status in wander(world, world.simulator(), episode=episode):
            for variable, value in zip(world.observations, state, strict=True):
                assert variable.low <= value <= variable.high
            assert 0 <= index < world.state_count if world.state_count else index == -1
            assert math.isfinite(reward) and status in (RUNNING, TERMINATED, TRUNCATED)


def test_an_episode_depends_on_its_seed_and_number_alone(world):
    used = world.simulator()
    list(wander(world, used, seed=9, episode=4))
    assert list(wander(world, used)) == list(wander(world, world.simulator()))


def test_simulators_share_nothing(world):
    together = zip(
        wander(world, world.simulator()),
        wander(world, world.simulator()),
        strict=True,
    )
    assert all(first == second for first, second in together)


def test_it_survives_a_table_a_pickle_and_a_program(world):
    text = any_controller(world).with_world(world).text()
    twins = (
        world_from_table(world_to_table(world)),
        pickle.loads(pickle.dumps(world)),
        parse_program(Source("elsewhere.sexp", text)).require_world(),
    )
    for twin in twins:
        assert (twin.observations, twin.actions) == (world.observations, world.actions)
        assert twin.settings == world.settings
        assert list(wander(twin, twin.simulator())) == list(wander(world, world.simulator()))


def test_its_names_hide_nothing_in_lisp(world):
    names = [*world.actions, *(variable.name for variable in world.observations)]
    assert len(set(names)) == len(names)
    assert [name for name in names if Interpreter().look_up(name)] == []


def test_a_lifetime_keeps_to_its_limits(world):
    episodes = live(any_controller(world), world, 1).episodes
    assert len(episodes) == 2
    assert all(0 < episode.steps <= 30 for episode in episodes)


def test_it_can_be_drawn_in_a_terminal(world):
    rollout = watch(any_controller(world), world, 1)
    scene = as_text(scene_view(world, rollout.states[-1], rollout.states[:-1]))
    assert bool(scene.strip()) == bool(world.grid or world.drawing in SKETCHES)
    for trail in rollout.states, ():
        assert len(as_text(world_policy_view(rollout.lifetime.phenotype, trail)).splitlines()) > 2
