"""An episode under a plain function of the state, which learns nothing."""

import math
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sexp_rgp.worlds.world import RUNNING, Action, Simulator, State, World


class Transition(NamedTuple):
    state: State
    action: Action
    reward: float
    status: int
    next_state: State


def transitions(
    world: World, simulator: Simulator, policy: Callable[[State], Action], seed: int, episode: int
) -> Iterator[Transition]:
    """Each step, until the episode ends or `max_steps` is reached."""
    observation = np.zeros(len(world.observations))
    simulator.reset(seed, episode)
    simulator.observe(observation)
    state = world.state_of(observation)
    for _ in range(world.settings.max_steps):
        action = world.action_sent(simulator, policy(state))
        reward, status = simulator.step(action)
        simulator.observe(observation)
        next_state = world.state_of(observation)
        yield Transition(state, action, float(reward), status, next_state)
        if status != RUNNING:
            return
        state = next_state


def random_action(world: World, chance: random.Random) -> Action:
    if world.actions:
        return chance.randrange(len(world.actions))
    return tuple(
        chance.uniform(low, high)
        if math.isfinite(high - low)
        else min(max(chance.uniform(-1, 1), low), high)
        for _, low, high, _ in world.controls
    )
