"""Gives trees their lifetimes: on threads in a compiled world, or else in other processes."""

import copy
import pickle
import threading
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine import kernels
from sexp_rgp.engine.executor import Executor, Task
from sexp_rgp.engine.genome import NODE, Genome, trimmed
from sexp_rgp.engine.gym_rollouts import WHOLE, Cut, EvaluationTask, compress, responder, run_task
from sexp_rgp.engine.lane_rollouts import LaneBuffers
from sexp_rgp.engine.lane_setup import (
    WALKED,
    TapedPolicy,
    lane_buffers,
    load_constants,
    machine_of,
    new_lanes,
    taped_policy,
)
from sexp_rgp.engine.lanes import LANES
from sexp_rgp.engine.population import (
    OUTCOME,
    Population,
    blank_results,
    genome_of,
    genomes,
    packed,
    part_of,
)
from sexp_rgp.engine.rollouts import Round, new_buffers
from sexp_rgp.engine.sampling import drain, new_sample
from sexp_rgp.engine.translation import to_genome
from sexp_rgp.ir.tree import Node, constant, operation
from sexp_rgp.randomness import WORLD, derive
from sexp_rgp.worlds.world import World

SAMPLE_SIZE = 256
LEAST_TAPED_LIFETIMES, LEAST_TAPED_EPISODES = 16, 48  # fewer do not repay the making of a tape
MAX_POLICIES = 1000
# Where a worker's share is cut into tasks. Each costs a millisecond, and short last ones even out
# episodes of different lengths.
TASK_ENDS = 0.65, 0.9
VISITING_TASKS = 4  # for a lone tree. It is fixed, so that the count of workers changes no sample

Runs: TypeAlias = list[tuple[int, TapedPolicy | None]]


class Evaluator(ABC):
    compiled: bool

    def __init__(self, world: World, executor: Executor, max_nodes: int) -> None:
        self.world, self.executor, self.max_nodes = world, executor, max_nodes

    @abstractmethod
    def live(self, population: Population, round_: Round, prepare: Task | None = None) -> None:
        """Fill in the outcomes. `prepare` is called on each individual just before its turn."""

    @abstractmethod
    def visit(
        self, trees: Sequence[Genome], seed: int, lifetimes: int, lets: int = 0
    ) -> list[NDArray[Any]]:
        """For each tree, a sample of the states that it meets, and of its first `lets` values."""

    def cut_short(self, cut: Cut) -> "Evaluator":
        """One that leaves this out of its episodes, where steps are dear enough to matter."""
        return self

    def compare(
        self, trees: Sequence[Genome], lifetimes: Sequence[int], seed: int, fresh: bool = False
    ) -> list[NDArray[Any]]:
        """Each tree's outcomes over its count of lifetimes. The nth has the same luck for all."""
        if not trees:
            return []
        population = packed(trees, lifetimes)
        self.live(population, Round(seed, fresh=fresh))
        ends = np.cumsum(lifetimes).tolist()
        return [population.outcomes[first:end] for first, end in pairwise([0, *ends])]

    def score_copies(
        self, tree: Genome, constants: NDArray[np.float64], lifetimes: NDArray[Any], round_: Round
    ) -> NDArray[Any]:
        """The outcomes of one tree with each row of values as its constants, in these lifetimes."""
        # As plain bytes, since numpy would copy records a field at a time.
        copies = np.tile(tree.view(np.uint8), (len(constants), 1)).view(NODE)
        copies["value"][:, tree["op"] == op.CONSTANT] = constants
        starts = np.arange(len(constants)) * len(tree)
        population = Population(copies.ravel(), starts, lifetimes, *blank_results(len(starts)))
        self.live(population, round_)
        return population.outcomes

    def back_coded(self, trees: Sequence[Genome], seed: int) -> list[Genome]:
        """Each tree as it is after one lifetime of learning."""
        population = packed(trees)
        self.live(population, Round(seed, 1.0))
        return genomes(population)

    def random_rollouts(self, seed: int) -> NDArray[np.float64]:
        """States met while acting with no plan."""
        trees = [to_genome(leaf) for leaf in aimless_trees(self.world)]
        return np.concatenate(self.visit(trees, derive(seed, WORLD), 2))


class CompiledEvaluator(Evaluator):
    compiled = True

    def __init__(self, world: World, executor: Executor, max_nodes: int) -> None:
        super().__init__(world, executor, max_nodes)
        self._buffers = [new_buffers(world, max_nodes) for _ in range(executor.threads)]
        nobody = part_of(packed([to_genome(Node(op.RANDMOVE))]), 0, 0)
        kernels.score(self._buffers[0], Round(0), nobody, 0, 0)

    def live(self, population: Population, round_: Round, prepare: Task | None = None) -> None:
        def live_lifetimes(worker: int, first: int, end: int) -> None:
            if prepare is not None:
                prepare(worker, first, end)
            kernels.score(self._buffers[worker], round_, population, first, end)

        self.executor.run(live_lifetimes, len(population.starts))

    def visit(
        self, trees: Sequence[Genome], seed: int, lifetimes: int, lets: int = 0
    ) -> list[NDArray[Any]]:
        sample, samples = new_sample(SAMPLE_SIZE, len(self.world.observations), lets), []
        buffers = new_buffers(self.world, max(map(len, trees)), sample)
        for tree in trees:
            kernels.score(buffers, Round(seed), packed([tree], [lifetimes]), 0, lifetimes)
            samples.append(drain(sample))
        return samples


class LaneEvaluator(Evaluator):
    """A round that is `fresh` computes as the interpreter does. Any other may round otherwise."""

    compiled = True

    def __init__(self, world: World, executor: Executor, max_nodes: int) -> None:
        super().__init__(world, executor, max_nodes)
        self._own = threading.local()
        self._policies: dict[tuple[bytes, bool], TapedPolicy | None] = {}
        population = packed([to_genome(Node(op.RANDMOVE))])
        self._machines = {quick: machine_of(world.model, quick) for quick in (False, True)}
        kernels.end_of_shape(population, 0)
        kernels.score_in_lanes(self._buffers_for(True, 1, 0), WALKED, Round(0), population, 0, 0)

    def live(self, population: Population, round_: Round, prepare: Task | None = None) -> None:
        # Only a walk notices whole numbers that outgrow a double.
        has_whole = any(variable.integer for variable in self.world.observations)
        is_walked = prepare is not None or (round_.fresh and has_whole)
        walked: Runs = [(len(population.starts), None)]
        runs = walked if is_walked else self._runs(population, round_)
        self._play(population, round_, runs, prepare)

    def score_copies(
        self, tree: Genome, constants: NDArray[np.float64], lifetimes: NDArray[Any], round_: Round
    ) -> NDArray[Any]:
        count, taped = len(constants), self._policy(tree.copy(), not round_.fresh)
        if taped is None:
            return super().score_copies(tree, constants, lifetimes, round_)
        population = Population(tree, np.zeros(count, np.int64), lifetimes, *blank_results(count))
        policy = taped.policy._replace(constants=np.ascontiguousarray(constants))
        self._play(population, round_, [(count, taped._replace(policy=policy))])
        return population.outcomes

    def _play(
        self, population: Population, round_: Round, runs: Runs, prepare: Task | None = None
    ) -> None:
        ends, quick = [end for end, _ in runs], not round_.fresh

        def live_in_lanes(worker: int, first: int, end: int) -> None:
            if prepare is not None:
                prepare(worker, first, end)
            while first < end:
                run_end, taped = runs[bisect_right(ends, first)]
                last = min(run_end, end)
                nodes = (
                    1 if taped else population.nodes["size"][population.starts[first:last]].max()
                )
                buffers = self._buffers_for(quick, nodes, taped.registers if taped else 0)
                if taped:
                    load_constants(buffers.lanes, taped.constants)
                policy = taped.policy if taped else WALKED
                kernels.score_in_lanes(buffers, policy, round_, population, first, last)
                first = last

        # Tapes are so much quicker than walks that the executor must learn each one's pace apart.
        live_in_lanes.__name__ += f" {quick} {all(taped for _, taped in runs)}"
        self.executor.run(live_in_lanes, ends[-1], least=LANES)
        if quick:
            compress(population.outcomes["fitness"])

    def visit(
        self, trees: Sequence[Genome], seed: int, lifetimes: int, lets: int = 0
    ) -> list[NDArray[Any]]:
        sample, samples = new_sample(SAMPLE_SIZE, len(self.world.observations), lets), []
        buffers = self._buffers_for(True, max(map(len, trees)), 0)._replace(sample=sample)
        for tree in trees:
            population = packed([tree], [lifetimes])
            kernels.score_in_lanes(buffers, WALKED, Round(seed), population, 0, lifetimes)
            samples.append(drain(sample))
        return samples

    def _runs(self, population: Population, round_: Round) -> Runs:
        """Where each run of individuals ends, with its tape if they have one shape and are many."""
        runs: Runs = []
        first, episodes = 0, round_.episodes or self.world.settings.episodes
        while first < len(population.starts):
            end = kernels.end_of_shape(population, first)
            is_worth_a_tape = end - first >= LEAST_TAPED_LIFETIMES
            is_worth_a_tape = is_worth_a_tape and (end - first) * episodes >= LEAST_TAPED_EPISODES
            taped = (
                self._policy(trimmed(genome_of(population, first)), not round_.fresh)
                if is_worth_a_tape
                else None
            )
            if runs and taped is None and runs[-1][1] is None:
                runs.pop()
            runs.append((end, taped))
            first = end
        return runs

    def _policy(self, shape: Genome, quick: bool) -> TapedPolicy | None:
        shape["value"][shape["op"] == op.CONSTANT] = 0.0
        key = shape.tobytes(), quick
        try:
            return self._policies[key]
        except KeyError:
            if len(self._policies) > MAX_POLICIES:
                self._policies = {}
            return self._policies.setdefault(key, taped_policy(self._machines[quick], shape))

    def _buffers_for(self, quick: bool, nodes: int, registers: int) -> LaneBuffers:
        """This thread's, made larger if need be."""
        kept: dict[bool, LaneBuffers] = vars(self._own).setdefault("buffers", {})
        buffers = kept.get(quick)
        if buffers is None or len(buffers.lanes.rows) < registers:
            lanes = new_lanes(self._machines[quick], 2 * registers)
            buffers = (
                buffers._replace(lanes=lanes) if buffers else lane_buffers(self.world, lanes, 63)
            )
        if buffers.agents.links.shape[1] <= nodes:
            buffers = lane_buffers(self.world, buffers.lanes, 2 * int(nodes))
        kept[quick] = buffers
        return buffers


class GymEvaluator(Evaluator):
    compiled = False

    def __init__(self, world: World, executor: Executor, max_nodes: int) -> None:
        super().__init__(world, executor, max_nodes)
        self._pickled, self._cut = pickle.dumps(world), WHOLE
        responder(world)  # compiled once here, so that the workers find it in the cache
        nobody = part_of(packed([np.zeros(1, NODE)]), 0, 0)
        executor.pool.map(run_task, [self._task(Round(0), nobody)] * executor.pool.workers)

    def cut_short(self, cut: Cut) -> Evaluator:
        brief = copy.copy(self)
        brief._cut = cut
        return brief

    def live(self, population: Population, round_: Round, prepare: Task | None = None) -> None:
        count, pool = len(population.starts), self.executor.pool
        if prepare is not None:
            prepare(0, 0, count)
        hands = [np.arange(count)] if pool.inline else _hands(count, pool.workers)
        tasks = [self._task(round_, _copy_of(population, hand)) for hand in hands]
        for hand, (done, _) in zip(hands, pool.map(run_task, tasks), strict=True):
            population.outcomes[hand], population.episodes[hand] = done.outcomes, done.episodes
            if round_.p_lamarck:
                for individual, tree in zip(hand.tolist(), genomes(done), strict=True):
                    genome_of(population, individual)[: len(tree)] = tree

    def visit(
        self, trees: Sequence[Genome], seed: int, lifetimes: int, lets: int = 0
    ) -> list[NDArray[Any]]:
        parts = min(VISITING_TASKS, lifetimes) if len(trees) == 1 else 1
        tasks = [
            self._task(Round(seed), _copy_of(whole, hand), SAMPLE_SIZE // parts, lets)
            for whole in (packed([tree], [lifetimes]) for tree in trees)
            for hand in np.array_split(np.arange(lifetimes), parts)
        ]
        samples = [states for _, states in self.executor.pool.map(run_task, tasks)]
        return samples if parts == 1 else [np.concatenate(samples)]

    def _task(
        self, round_: Round, population: Population, sample_size: int = 0, lets: int = 0
    ) -> EvaluationTask:
        return EvaluationTask(
            self._pickled, self.max_nodes, round_, population, sample_size, lets, self._cut
        )


def aimless_trees(world: World) -> list[Node]:
    """Trees that act at random, or the same way all the time."""
    if world.controls:
        lows, highs = np.clip([(c.low, c.high) for c in world.controls], -1e3, 1e3).T
        actions = [(lows + t * (highs - lows)).tolist() for t in (0, 0.3, 0.7, 1)]
        return [operation(op.CONTROL, *map(constant, action)) for action in actions]
    moves = [Node(op.ACT, action) for action in range(min(8, len(world.actions)))]
    return [Node(op.RANDMOVE)] * 2 + moves


def _hands(count: int, workers: int) -> list[NDArray[np.int64]]:
    """The individuals of each task, longest first. Neighbours are alike, so they are dealt out."""
    shares = [np.arange(first, count, workers) for first in range(workers)]
    cuts = [np.split(own, [round(end * len(own)) for end in TASK_ENDS]) for own in shares]
    return [hand for hands in zip(*cuts, strict=True) for hand in hands if len(hand)]


def _copy_of(population: Population, individuals: NDArray[np.int64]) -> Population:
    """Just these individuals, with no nodes but their own."""
    starts, trees = np.unique(population.starts[individuals], return_inverse=True)
    unique = packed([trimmed(population.nodes[start:]) for start in starts])
    own = (field[individuals] for field in population[2:])
    return Population(unique.nodes, unique.starts[trees], *own)


def open_evaluator(world: World, executor: Executor, max_nodes: int) -> Evaluator:
    """Evaluator in this world, with their kernels loaded and their workers started."""
    evaluator = (
        LaneEvaluator
        if world.model
        else CompiledEvaluator
        if world.engine_simulator
        else GymEvaluator
    )(world, executor, max_nodes)
    kernels.summarise(np.zeros(1, OUTCOME))
    kernels.derive(0, 0)
    return evaluator
