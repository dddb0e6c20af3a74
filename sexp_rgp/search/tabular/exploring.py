"""Episodes under a table of action values, for any process to play."""

import pickle
import random
from collections import defaultdict
from contextlib import nullcontext
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine.gym_rollouts import STOP_CHECK_EVERY
from sexp_rgp.engine.workers import Stopped, stop_event
from sexp_rgp.randomness import derive
from sexp_rgp.search.racing import Floats
from sexp_rgp.worlds.gym.reuse import Play, reusing
from sexp_rgp.worlds.world import HUGE, RUNNING, TRUNCATED, Simulator, World

STEP = np.dtype(
    [
        ("state", np.int64),
        ("action", np.int64),
        ("reward", np.float64),
        ("next", np.int64),
        ("status", np.int64),
        ("time", np.int64),  # 1 for an episode's first step
    ]
)
RESET_STEPS = 2  # what beginning an episode counts as

Steps = NDArray[Any]


class Explorer(NamedTuple):
    """It takes the action of most value, and learns as it goes, so that no lure holds it long."""

    states: Floats
    values: Floats  # by action and state
    counts: Floats  # the steps that each value is the mean of
    hope: float  # the value of an action in any other state
    discount: float
    epsilon: float = 0.0  # the chance of a random action


class ExplorationTask(NamedTuple):
    world: bytes  # pickled
    explorer: Explorer
    seed: int
    work: int  # in steps; the episode that passes it is the last


def explore(task: ExplorationTask) -> tuple[Floats, Steps]:
    """The explorer's states with any new ones after them, and the steps among those."""
    world = _unpickled(task.world)

    def live(shared: Simulator | None) -> tuple[tuple[Floats, Steps], int, Play]:
        player = _Player(world, task.explorer)
        for lifetime in count(1):
            seed = derive(task.seed, lifetime)
            with world.opened() if shared is None else nullcontext(shared) as simulator:
                for episode in range(world.settings.episodes):
                    if player.work < task.work:
                        player.play(simulator, seed, episode)
            if player.work >= task.work:
                break
        found = np.array(list(player.numbers)), np.array(player.steps, STEP)
        return found, lifetime, Play(replay, seed)

    def replay(simulator: Simulator, seed: int) -> object:
        player = _Player(world, task.explorer)
        player.play(simulator, seed, 0)
        return hash((*player.steps, *player.numbers))

    return reusing(task.world, world, live)


@lru_cache(1)
def _unpickled(world: bytes) -> World:
    return pickle.loads(world)  # type: ignore[no-any-return]


class _Player:
    def __init__(self, world: World, explorer: Explorer) -> None:
        self.world, self.work = world, 0
        self.discount, self.epsilon = explorer.discount, explorer.epsilon
        self.numbers = {tuple(state): row for row, state in enumerate(explorer.states.tolist())}
        actions = len(world.actions)
        self.values = defaultdict(
            lambda: [explorer.hope] * actions, enumerate(explorer.values.T.tolist())
        )
        self.counts = defaultdict(lambda: [1.0] * actions, enumerate(explorer.counts.T.tolist()))
        self.steps: list[tuple[int, int, float, int, int, int]] = []

    def play(self, simulator: Simulator, seed: int, episode: int) -> None:
        numbers, observation = self.numbers, np.zeros(len(self.world.observations))
        last, stop = self.world.settings.max_steps, stop_event()
        chance = random.Random(derive(seed, episode)) if self.epsilon else None
        simulator.reset(seed, episode)
        simulator.observe(observation)
        state = numbers.setdefault(tuple(observation.tolist()), len(numbers))
        for time in range(1, last + 1):
            if time % STOP_CHECK_EVERY == 1 and stop.is_set():
                raise Stopped
            values, counts = self.values[state], self.counts[state]
            action = values.index(max(values))
            if chance and chance.random() < self.epsilon:
                action = chance.randrange(len(values))
            reward, status = simulator.step(action)
            reward = min(max(reward, -HUGE), HUGE)
            simulator.observe(observation)
            following = numbers.setdefault(tuple(observation.tolist()), len(numbers))
            to_come = self.discount * max(self.values[following]) if status == RUNNING else 0.0
            counts[action] += 1
            values[action] += (reward + to_come - values[action]) / counts[action]
            status = TRUNCATED if time == last and status == RUNNING else status
            self.steps.append((state, action, reward, following, status, time))
            if status != RUNNING:
                break
            state = following
        self.work += RESET_STEPS + time
