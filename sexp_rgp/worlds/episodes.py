"""An episode under a plain function of the state, which learns nothing."""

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
        action = policy(state)
        reward, status = simulator.step(action)
        simulator.observe(observation)
        next_state = world.state_of(observation)
        yield Transition(state, action, float(reward), status, next_state)
        if status != RUNNING:
            return
        state = next_state
