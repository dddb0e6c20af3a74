"""Scores programs on the same fresh lifetimes: on the engine, or else on the interpreter."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import Genome
from sexp_rgp.engine.population import blank_results, packed, record_episode
from sexp_rgp.engine.translation import engine_genome
from sexp_rgp.engine.workers import Stopped, stop_event
from sexp_rgp.estimates import estimate, paired_difference
from sexp_rgp.randomness import derive
from sexp_rgp.search.job import MAX_LIFETIME_STEPS
from sexp_rgp.search.performance import QUANTILES, Evaluation, Performance, Samples
from sexp_rgp.settings import LIFETIME_NAMES, TABLES, as_table
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World, mean_of

USUAL_EPISODES, MAX_EPISODES = 1000, 10**8
# A brief evaluation's most episodes and steps: all in compiled code, or partly in Python.
BRIEF_COMPILED, BRIEF_IN_PYTHON, BRIEF_LEAST_LIFETIMES = (1000, 1_500_000), (30, 30_000), 4
BATCH_EPISODES, BATCH_SECONDS = 2**17, 1.0  # batches grow until they pass either
TASKS_A_WORKER = 4  # enough to even out lifetimes of different lengths
# These say how a program is read and how it learns, so rivals need not share them.
OWN_SETTINGS = LIFETIME_NAMES[LIFETIME_NAMES.index("observations") :]

# Some lifetimes' outcomes, and the records of their episodes.
Results: TypeAlias = tuple[NDArray[Any], NDArray[Any]]


class NamedProgram(NamedTuple):
    name: str
    program: Program
    world: World  # with this program's own names


class LifetimeFailed(RgpError):
    """The interpreter's error, with the seed for which `rgp run` meets it too."""

    def __init__(self, cause: RgpError, candidate: NamedProgram, seed: int) -> None:
        note = f"\n{candidate.name} fails so in the lifetime with seed {seed}"
        super().__init__(cause.message + note, cause.span)
        self.candidate, self.seed = candidate, seed

    def __reduce__(self) -> tuple[Any, ...]:
        """From a worker it travels as a plain error."""
        return RgpError, (self.message, self.span)


class Observer(NamedTuple):
    """Hears how an evaluation goes."""

    compiling: Callable[[], None] = lambda: None  # before a compile that takes a while
    # With a program's name, the lifetimes that it has lived, and how many it will in all.
    evaluated: Callable[[str, int, int], None] = lambda *_: None


def candidates_of(
    programs: Sequence[tuple[str, Program]], worlds: Sequence[World | None]
) -> list[NamedProgram]:
    """Named programs, each in its world. One that has none takes that of the first that has."""
    if not programs:
        raise RgpError("there is no program to evaluate")
    host = next((world for world in worlds if world), None) or programs[0][1].require_world()
    found = [NamedProgram(*named, own or host) for named, own in zip(programs, worlds, strict=True)]
    for other in found[1:]:
        _check_same_problem(found[0], other)
    return found


def _check_same_problem(first: NamedProgram, other: NamedProgram) -> None:
    both, ours, theirs = f"{first.name} and {other.name}", first.world, other.world
    if _identity(ours) != _identity(theirs):
        worlds = f"{ours.name} and {theirs.name}"
        raise RgpError(f"{both} are for different worlds, {worlds}; name one with --world")
    tables = as_table(ours.settings), as_table(theirs.settings)
    for key in LIFETIME_NAMES:
        if key not in OWN_SETTINGS and tables[0][key] != tables[1][key]:
            values = f"`{key}` is {tables[0][key]} and {tables[1][key]}"
            written = f"{key}.NAME" if key in TABLES else key
            advice = f"name one with --world, or give both the same with --set {written}=VALUE"
            raise RgpError(f"{both} are for different worlds, where {values}; {advice}")


def _identity(world: World) -> object:
    return world.base if world.map is None else world.map.text.split()


def lifetimes_for(episodes: int | None, world: World) -> int:
    """The fewest lifetimes that have so many episodes. By default, enough for an interval."""
    each = world.settings.episodes
    if episodes is None:
        return max(2, -(-USUAL_EPISODES // each))
    if type(episodes) is not int or not 1 <= episodes <= MAX_EPISODES:
        raise RgpError(f"`episodes` is a whole number from 1 to {MAX_EPISODES:,}, not {episodes!r}")
    return -(-episodes // each)


def brief_lifetimes(candidates: Sequence[NamedProgram]) -> int:
    """A count that costs about as much as scoring one of a search's finalists."""
    settings = candidates[0].world.settings
    episodes, steps = BRIEF_IN_PYTHON if any(map(needs_python, candidates)) else BRIEF_COMPILED
    episodes = min(episodes, steps // settings.max_steps)
    return max(BRIEF_LEAST_LIFETIMES, episodes // settings.episodes)


def needs_python(candidate: NamedProgram) -> bool:
    """Whether its steps hold the GIL, so that they go to other processes, or to a cluster."""
    return not candidate.world.is_compiled or _genome(candidate) is None


def _genome(candidate: NamedProgram) -> Genome | None:
    """None for a program that is left to the interpreter."""
    settings = candidate.world.settings
    if settings.episodes * settings.max_steps > MAX_LIFETIME_STEPS:
        return None  # Ctrl-C would have to wait for the whole of it
    try:
        return engine_genome(candidate.program, candidate.world)
    except RgpError:
        return None


def check_loads(candidate: NamedProgram, seed: int = 0) -> None:
    """Raise the error of a program that cannot even begin a lifetime."""
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere:
        Phenotype(candidate.program.unshared(), candidate.world, seed=seed, output=nowhere)


def evaluate(
    candidates: Sequence[NamedProgram],
    lifetimes: int,
    seed: int,
    executor: Executor,
    observer: Observer | None = None,
    teacher: Samples[list[float]] | None = None,
) -> Evaluation:
    """Lifetime n has the seed `derive(seed, n)` for every program, on any count of workers.

    A `teacher` has lived those lifetimes already, and comes first.
    """
    for candidate in candidates:
        check_loads(candidate, derive(seed, 0))
    first: Samples[Any] | None = teacher
    performances = [_performance("teacher", teacher, None, False)] if teacher else []
    for candidate in candidates:
        evaluator = ProgramEvaluator(candidate, seed, executor, observer or Observer())
        samples = _samples(evaluator.batches(lifetimes), candidate.world)
        performances.append(_performance(candidate.name, samples, first, evaluator.compiled))
        first = first or samples
    return Evaluation(tuple(performances), candidates[0].world.name, seed, lifetimes)


class ProgramEvaluator:
    """Gives one program its lifetimes. Making one compiles whatever that needs."""

    def __init__(
        self, candidate: NamedProgram, seed: int, executor: Executor, observer: Observer
    ) -> None:
        self.candidate, self.seed, self.executor, self.observer = (
            candidate,
            seed,
            executor,
            observer,
        )
        genome = _genome(candidate)
        self.compiled = genome is not None
        self._live = self._interpret if genome is None else self._engine(genome)

    def batches(self, lifetimes: int) -> Iterator[Results]:
        """They start small, so that the executor learns their pace before it takes many."""
        most = max(self.executor.workers, BATCH_EPISODES // self.candidate.world.settings.episodes)
        done, size = 0, self.executor.pool.workers
        self.observer.evaluated(self.candidate.name, done, lifetimes)
        while done < lifetimes:
            began, numbers = perf_counter(), np.arange(done, min(done + size, lifetimes))
            yield self._live(numbers)
            done += len(numbers)
            self.observer.evaluated(self.candidate.name, done, lifetimes)
            if (
                size < TASKS_A_WORKER * self.executor.workers
                or perf_counter() - began < BATCH_SECONDS
            ):
                size = min(4 * size, most)

    def _engine(self, genome: Genome) -> Callable[[NDArray[np.int64]], Results]:
        from sexp_rgp.engine.compiler import announcing
        from sexp_rgp.engine.evaluator import open_evaluator
        from sexp_rgp.engine.rollouts import Round

        world = self.candidate.world
        with announcing(self.observer.compiling):
            evaluator = open_evaluator(world, self.executor, len(genome))

        def live_lifetimes(numbers: NDArray[np.int64]) -> Results:
            outcomes, episodes = blank_results(len(numbers), world.settings.episodes)
            copies = packed([genome], [len(numbers)])
            population = copies._replace(lifetimes=numbers, outcomes=outcomes, episodes=episodes)
            try:
                evaluator.live(population, Round(self.seed, fresh=True))
            except RgpError:
                self._interpret(numbers)  # which can tell in which lifetime the world fails
                raise
            if (failed := outcomes["failed"].copy()).any():
                outcomes[failed], episodes[failed] = self._interpret(numbers[failed])
            return outcomes, episodes

        return live_lifetimes

    def _interpret(self, numbers: NDArray[np.int64]) -> Results:
        """Of several lifetimes that fail, the earliest is reported, whichever worker had it."""
        _, program, world = self.candidate
        pool = self.executor.pool
        seeds = [derive(self.seed, number) for number in numbers.tolist()]
        size = -(-len(seeds) // (pool.workers * TASKS_A_WORKER))
        sent = world if pool.inline else pickle.dumps(world)
        tasks = [
            _Task(program, sent, seeds[first : first + size])
            for first in range(0, len(seeds), size)
        ]
        parts = []
        for part in pool.map(_interpreted, tasks):
            if isinstance(part, _Failure):
                raise LifetimeFailed(part.error, self.candidate, part.seed)
            parts.append(part)
        outcomes, episodes = zip(*parts, strict=True)
        return np.concatenate(outcomes), np.concatenate(episodes)


def interpreted_fitness(
    world: World, executor: Executor, programs: Sequence[Program], lifetimes: int, seed: int
) -> tuple[NDArray[np.float64], int]:
    """Each program's fitness in the same lifetimes, or minus infinity; and the steps in all."""
    sent = world if executor.pool.inline else pickle.dumps(world)
    seeds = [derive(seed, number) for number in range(lifetimes)]
    fitness, steps = np.full((len(programs), lifetimes), -np.inf), 0
    tasks = [_Task(program, sent, seeds) for program in programs]
    for row, part in zip(fitness, executor.pool.map(_interpreted, tasks), strict=True):
        if not isinstance(part, _Failure):
            row[:], steps = part[0]["fitness"], steps + int(part[1]["steps"].sum())
    return fitness, steps


class _Task(NamedTuple):
    program: Program
    world: World | bytes  # pickled for a worker, so that failing to open it is the task's error
    seeds: list[int]


class _Failure(NamedTuple):
    error: RgpError
    seed: int


def _interpreted(task: _Task) -> Results | _Failure:
    world = pickle.loads(task.world) if isinstance(task.world, bytes) else task.world
    outcomes, records = blank_results(len(task.seeds), world.settings.episodes)
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere:
        for index, seed in enumerate(task.seeds):
            if stop_event().is_set():
                raise Stopped
            try:
                lifetime = live(task.program.unshared(), world, seed, nowhere)
            except RgpError as error:
                return _Failure(RgpError(error.message, error.span), seed)
            outcomes["fitness"][index] = lifetime.fitness
            for number, one in enumerate(lifetime.episodes):
                record_episode(records[index], number, one.total, one.steps, one.terminated)
    return outcomes, records


def _samples(batches: Iterator[Results], world: World) -> Samples[Any]:
    def rounded(totals: NDArray[np.float64]) -> NDArray[np.float64]:
        return totals if world.cost_digits is None else totals.round(world.cost_digits)

    means, fitness, returns, terminated, steps = [], [], [], 0, 0
    for outcomes, episodes in batches:
        lived = episodes["steps"] > 0
        with np.errstate(over="ignore"):  # added in order, as a `Lifetime` adds them
            mean = rounded(episodes["return"].cumsum(axis=1)[:, -1]) / lived.sum(axis=1)
        for index in np.flatnonzero(np.isinf(mean)):
            mean[index] = mean_of(episodes["return"][index, lived[index]].tolist())
        means.append(mean)
        fitness.append(outcomes["fitness"].copy())
        returns.append(rounded(episodes["return"][lived]))
        terminated += int(episodes["terminated"].sum())
        steps += int(episodes["steps"].sum())
    joined = np.concatenate(means), np.concatenate(fitness), np.concatenate(returns)
    return Samples(*joined, terminated, steps)


def _performance(
    name: str, own: Samples[Any], first: Samples[Any] | None, compiled: bool
) -> Performance:
    return Performance(
        name,
        mean_return=estimate(own.mean_returns),
        fitness=estimate(own.fitness),
        difference=first and paired_difference(own.mean_returns, first.mean_returns),
        fitness_difference=first and paired_difference(own.fitness, first.fitness),
        quantiles=tuple(np.quantile(own.returns, QUANTILES, method="inverted_cdf").tolist()),
        terminated=own.terminated / len(own.returns),
        episodes=len(own.returns),
        steps=own.steps,
        compiled=compiled,
    )
