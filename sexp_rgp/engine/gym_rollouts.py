"""Lifetimes in a world that only Python can step, with one compiled call for each step."""

import math
import pickle
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine import kernels
from sexp_rgp.engine.compiler import bound
from sexp_rgp.engine.genome import NODE, Genome, trimmed
from sexp_rgp.engine.population import Population, blank_results, genome_of, record_episode
from sexp_rgp.engine.rollouts import Round, describe, inherit
from sexp_rgp.engine.sampling import Sample, drain, new_sample, remember
from sexp_rgp.engine.stepping import STARTING
from sexp_rgp.engine.walking import new_agent
from sexp_rgp.engine.workers import Stopped, stop_event
from sexp_rgp.learning.q_lambda import lives_on
from sexp_rgp.learning.qtable import clear
from sexp_rgp.randomness import AGENT
from sexp_rgp.worlds.gym.reuse import Play, close_idle, reusing
from sexp_rgp.worlds.world import (
    HUGE,
    RUNNING,
    TERMINATED,
    TRUNCATED,
    Simulator,
    World,
    fitness_of,
    saturated,
)

SAMPLE_EVERY = 3  # steps; sampling in Python costs as much as a step of a quick world
STOP_CHECK_EVERY = 16

Done = tuple[Population, NDArray[np.float64]]


class Cut(NamedTuple):
    """What is left out of each episode."""

    horizon: int = 0  # the steps after which it is cut short, if any
    last_penalty: bool = False  # a negative reward for the step that terminates it


WHOLE = Cut()


class EvaluationTask(NamedTuple):
    """Some lifetimes, for any process to carry out."""

    world: bytes  # pickled, so that a worker can tell cheaply that it has not changed
    max_nodes: int
    round: Round
    population: Population
    sample_size: int
    sampled_lets: int = 0
    cut: Cut = WHOLE


def compress(fitness: NDArray[np.float64]) -> None:
    """A search adds and squares fitnesses. Huge ones keep their order, on a log scale."""
    sizes = np.abs(fitness)
    if (are_huge := (sizes > HUGE) & (sizes < math.inf)).any():
        scaled = HUGE * (1 + np.log(sizes[are_huge] / HUGE))
        fitness[are_huge] = np.copysign(scaled, fitness[are_huge])


class RolloutWorker:
    """One thread's copy of the world, and an agent to put in it."""

    def __init__(self, world: World, max_nodes: int) -> None:
        self.world, self.settings, self.continuous = world, world.settings, bool(world.controls)
        self.agent, self.respond = new_agent(world, max_nodes), responder(world)

    def live(
        self,
        simulator: Simulator,
        genome: Genome,
        seed: int,
        most: int,
        outcome: Any,
        records: Any,
        sample: Sample,
        cut: Cut = WHOLE,
    ) -> None:
        table, settings = self.agent.qtable, self.settings
        clear(table, kernels.derive(seed, AGENT))
        self.agent.failed[0] = False
        returns: list[float] = []
        all_steps, optional = 0, settings.multiple_episodes == "optional"
        while not returns or lives_on(table, most, optional):
            simulator.reset(seed, len(returns))
            total, steps, status = self.run_episode(simulator, genome, sample, cut)
            record_episode(records, len(returns), total, steps, status == TERMINATED)
            returns.append(total)
            all_steps += steps
        outcome["steps_taken"], outcome["hard_wired"] = all_steps, False
        outcome["fitness"] = fitness_of(simulator, returns, all_steps)
        describe(outcome, genome, self.agent)

    def run_episode(
        self, simulator: Simulator, genome: Genome, sample: Sample, cut: Cut
    ) -> tuple[float, int, int]:
        agent, respond, stop = self.agent, self.respond, stop_event()
        observe, step, observation = simulator.observe, simulator.step, agent.observation
        controls, sampling = agent.controls if self.continuous else None, len(sample.states) > 0
        total, reward, status = 0.0, 0.0, STARTING
        for steps in range(1, (cut.horizon or self.settings.max_steps) + 1):
            observe(observation)
            action = respond(genome, agent, reward, status)
            if sampling and steps % SAMPLE_EVERY == 1:
                remember(sample, genome, agent)
            reward, status = step(action if controls is None else controls)
            total += reward
            if status != RUNNING:
                break
            if not steps % STOP_CHECK_EVERY and stop.is_set():
                raise Stopped
        observe(observation)  # nothing acts on the last, but `rgp run` checks it
        respond(genome, agent, reward, TRUNCATED if status == RUNNING else status)
        if cut.last_penalty and status == TERMINATED:
            total -= min(reward, 0.0)
        return saturated(total), steps, status


def responder(world: World) -> Callable[..., int]:
    return bound(kernels.respond, (np.zeros(1, NODE), new_agent(world, 1), 0.0, 0))


_last = threading.local()


def run_task(task: EvaluationTask) -> Done:
    """The population with its outcomes and any back-coding, and the states sampled."""
    if getattr(_last, "key", None) != task[:2]:
        _last.worker = RolloutWorker(pickle.loads(task.world), task.max_nodes)
        _last.key = task[:2]
    worker: RolloutWorker = _last.worker
    if task.round.fresh or not len(task.population.starts) or not worker.world.is_external:
        close_idle()
        return _carry_out(task, worker, None)

    def live(shared: Simulator | None) -> tuple[Done, int, Play]:
        done = _carry_out(task, worker, shared)
        return done, len(task.population.starts), _best_play(task, worker, done[0])

    return reusing(task.world, worker.world, live)


def _carry_out(task: EvaluationTask, worker: RolloutWorker, shared: Simulator | None) -> Done:
    """Live the lifetimes in the `shared` simulator, or else each in a new one."""
    # Arrays can arrive read-only, and a task that is run twice must start from the same trees.
    population = Population(*(array.copy() for array in task.population))
    sample = new_sample(task.sample_size, len(worker.agent.observation), task.sampled_lets)
    episodes = task.round.episodes or worker.settings.episodes
    for individual, lifetime in enumerate(population.lifetimes.tolist()):
        if stop_event().is_set():
            raise Stopped
        genome, outcome = genome_of(population, individual), population.outcomes[individual]
        seed, records = kernels.derive(task.round.seed, lifetime), population.episodes[individual]
        with worker.world.opened() if shared is None else nullcontext(shared) as simulator:
            worker.live(simulator, genome, seed, episodes, outcome, records, sample, task.cut)
        if task.round.p_lamarck:
            inherit(genome, worker.agent, seed, task.round.p_lamarck)
    if not task.round.fresh:
        compress(population.outcomes["fitness"])
    return population, drain(sample)


def _best_play(task: EvaluationTask, worker: RolloutWorker, done: Population) -> Play:
    """An episode of the fittest, which goes where random actions seldom do."""
    best = int(done.outcomes["fitness"].argmax())
    genome = trimmed(genome_of(task.population, best)).copy()

    def run(simulator: Simulator, seed: int) -> object:
        # An agent of its own, since another thread may be the one to play this again.
        player, (outcome, records) = RolloutWorker(worker.world, len(genome)), blank_results(1)
        player.live(simulator, genome, seed, 1, outcome[0], records[0], new_sample(0, 0))
        return outcome[["fitness", "steps_taken"]].tolist(), player.agent.observation.tolist()

    return Play(run, kernels.derive(task.round.seed, int(done.lifetimes[best])))
