"""Lifetimes in a world that only Python can step, with one compiled call for each step."""

import pickle
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.agent.genome import NODE, Genome
from sexp_rgp.agent.walking import new_agent
from sexp_rgp.evolution import kernels
from sexp_rgp.evolution.compiler import bound
from sexp_rgp.evolution.pools import stop_event
from sexp_rgp.evolution.population import Population, genome_of
from sexp_rgp.evolution.sampling import Sample, drain, new_sample, remember
from sexp_rgp.evolution.scoring import Round, describe, inherit
from sexp_rgp.evolution.search import Stopped
from sexp_rgp.evolution.stepping import STARTING
from sexp_rgp.learning.q_lambda import lives_on
from sexp_rgp.learning.qtable import clear
from sexp_rgp.randomness import AGENT
from sexp_rgp.worlds.world import RUNNING, TRUNCATED, World

SAMPLE_EVERY = 3  # steps; sampling in Python costs as much as a step of a quick world
STOP_CHECK_EVERY = 16


class Errand(NamedTuple):
    """Some lifetimes, for any process to carry out."""

    world: bytes  # pickled, so that a worker can tell cheaply that it has not changed
    max_nodes: int
    round: Round
    population: Population
    sample_size: int


class Outpost:
    """One thread's copy of the world, and an agent to put in it."""

    def __init__(self, world: World, max_nodes: int) -> None:
        self.settings, self.continuous = world.settings, bool(world.controls)
        self.simulator, self.agent = world.simulator(), new_agent(world, max_nodes)
        self.respond = responder(world)

    def live(self, genome: Genome, seed: int, most: int, outcome: Any, sample: Sample) -> None:
        table, settings = self.agent.qtable, self.settings
        clear(table, kernels.derive(seed, AGENT))
        total_reward, all_steps, episodes = 0.0, 0, 0
        optional = settings.multiple_episodes == "optional"
        while not episodes or lives_on(table, most, optional):
            self.simulator.reset(seed, episodes)
            total, steps = self.run_episode(genome, sample)
            total_reward, all_steps, episodes = (
                total_reward + total,
                all_steps + steps,
                episodes + 1,
            )
        outcome["steps_taken"], outcome["hard_wired"] = all_steps, False
        outcome["fitness"] = self.simulator.fitness(total_reward, all_steps, episodes)
        describe(outcome, genome, self.agent)

    def run_episode(self, genome: Genome, sample: Sample) -> tuple[float, int]:
        agent, respond, stop = self.agent, self.respond, stop_event()
        observe, step, observation = self.simulator.observe, self.simulator.step, agent.observation
        controls, sampling = agent.controls if self.continuous else None, len(sample.states) > 0
        total, reward, status = 0.0, 0.0, STARTING
        for steps in range(1, self.settings.max_steps + 1):
            observe(observation)
            action = respond(genome, agent, reward, status)
            if sampling and steps % SAMPLE_EVERY == 1:
                remember(sample, observation)
            reward, status = step(action if controls is None else controls)
            total += reward
            if status != RUNNING:
                break
            if not steps % STOP_CHECK_EVERY and stop.is_set():
                raise Stopped
        respond(genome, agent, reward, TRUNCATED if status == RUNNING else status)
        return total, steps


def responder(world: World) -> Callable[..., int]:
    return bound(kernels.respond, (np.zeros(1, NODE), new_agent(world, 1), 0.0, 0))


_last = threading.local()


def run_errand(errand: Errand) -> tuple[Population, NDArray[np.float64]]:
    """The population with its outcomes and any back-coding, and the states sampled."""
    if getattr(_last, "key", None) != errand[:2]:
        _last.outpost = Outpost(pickle.loads(errand.world), errand.max_nodes)
        _last.key = errand[:2]
    outpost: Outpost = _last.outpost
    # Arrays can arrive read-only, and a task that is run twice must start from the same trees.
    population = Population(*(array.copy() for array in errand.population))
    sample = new_sample(errand.sample_size, len(outpost.agent.observation))
    episodes = errand.round.episodes or outpost.settings.episodes
    for individual, lifetime in enumerate(population.lifetimes.tolist()):
        if stop_event().is_set():
            raise Stopped
        genome, seed = (
            genome_of(population, individual),
            kernels.derive(errand.round.seed, lifetime),
        )
        outpost.live(genome, seed, episodes, population.outcomes[individual], sample)
        if errand.round.p_lamarck:
            inherit(genome, outpost.agent, seed, errand.round.p_lamarck)
    return population, drain(sample)
