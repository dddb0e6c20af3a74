"""Learning a program's choices once and for all, and what that does to its score."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from io import StringIO
from typing import NamedTuple, TypeVar

from numpy.typing import ArrayLike

from sexp_rgp.agent.back_coding import back_code
from sexp_rgp.agent.choices import Choice, copy_of
from sexp_rgp.agent.lifetime import Lifetime, live
from sexp_rgp.agent.plain import obstacle
from sexp_rgp.agent.program import Program
from sexp_rgp.estimates import estimate
from sexp_rgp.learning.qtable import QTable
from sexp_rgp.randomness import BACK_CODING, FRESH, LIFETIME, derive
from sexp_rgp.syntax.wording import decimals
from sexp_rgp.worlds.world import World, fitness_of, mean_of

# Lifetimes for each of the two scores, and for each candidate when the best is picked.
LIFETIMES, TRIAL_LIFETIMES = 20, 3
# A loss is clear when it is more than this many standard errors, and this share of the score.
STANDARD_ERRORS, TOLERANCE = 2, 0.05

Version = TypeVar("Version")


class MeanScore(NamedTuple):
    """The mean fitness of some lifetimes, its standard error, and their mean return."""

    fitness: float
    error: float
    mean_return: float

    def __str__(self) -> str:
        error = f" +/- {decimals(self.error)}" if self.error > 5e-5 else ""
        return f"fitness {decimals(self.fitness)}{error}, mean return {self.mean_return:.6g}"

    def clearly_beats(self, other: "MeanScore") -> bool:
        noise = STANDARD_ERRORS * math.hypot(self.error, other.error)
        return self.fitness - other.fitness > max(noise, TOLERANCE * abs(self.fitness))


class FrozenPolicy(NamedTuple):
    """A program that is to take the first option of each choice that it has left."""

    program: Program
    before: MeanScore
    at_last: MeanScore  # in each lifetime's last episodes, since its first ones go on exploring
    after: MeanScore
    learned: int  # multi-way choices that were back-coded
    unvisited: int  # those that no lifetime met

    @property
    def is_clear_loss(self) -> bool:
        return self.before.clearly_beats(self.after) or self.at_last.clearly_beats(self.after)


def best_back_coding(
    versions: Iterable[Version],
    identity: Callable[[Version], Hashable],
    fitnesses: Callable[[list[Version]], Iterable[ArrayLike]],
) -> Version:
    """How a learner is frozen, at either speed: of its back-codings, the best on fresh lifetimes.

    Versions with one `identity` are tried once. `fitnesses` gives each the same lifetimes, and the
    first wins a tie.
    """
    distinct: dict[Hashable, Version] = {}
    for version in versions:
        distinct.setdefault(identity(version), version)
    candidates = list(distinct.values())
    means = [estimate(fitness).mean for fitness in fitnesses(candidates)]
    return candidates[means.index(max(means))]


def freeze(program: Program, world: World, seed: int) -> FrozenPolicy:
    """The best of several lifetimes' back-coded programs, scored again on fresh episodes."""
    lifetime = Lifetime(program.unshared(), world, seed, output=StringIO())
    lifetime.close()
    phenotype, learner = lifetime.phenotype, lifetime.phenotype.learner
    choices = [choice for choice in phenotype.choices if len(choice.options) > 1]
    fresh = fresh_seeds(seed)
    if not choices:
        score = mean_score(_fixed_results(lifetime, learner.table, fresh))
        return FrozenPolicy(program, score, score, score, 0, 0)

    def picks(table: QTable) -> Hashable:
        learner.table = table
        return tuple(map(_pick, choices))

    def fitnesses(tables: list[QTable]) -> Iterator[list[float]]:
        seeds = _seeds(seed, BACK_CODING, TRIAL_LIFETIMES)
        for table in tables:
            yield [fitness for fitness, _ in _fixed_results(lifetime, table, seeds)]

    wholes, endings, tables = [], [], []
    for lived in _learning_lifetimes(lifetime, program, _seeds(seed, LIFETIME, LIFETIMES)):
        wholes.append((lived.fitness, lived.mean_return))
        endings.append(_ending(lived))
        tables.append(lived.phenotype.learner.table)
    after = _fixed_results(lifetime, best_back_coding(tables, picks, fitnesses), fresh)
    learned = sum(choice.best_option is not None for choice in choices)
    scores = mean_score(wholes), mean_score(endings), mean_score(after)
    return FrozenPolicy(back_code(phenotype), *scores, learned, len(choices) - learned)


def _learning_lifetimes(
    lifetime: Lifetime, program: Program, seeds: list[int]
) -> Iterator[Lifetime]:
    """Without memory, a blank qtable is as good as a new phenotype, and far cheaper."""
    learner, world = lifetime.phenotype.learner, lifetime.world
    blank, may_remember = learner.table, obstacle(program, world) is not None
    for seed in seeds:
        if may_remember:
            yield live(program.unshared(), world, seed, StringIO())
        else:
            learner.table = copy_of(blank)
            lifetime.live_again(seed)
            yield lifetime


def _ending(lifetime: Lifetime) -> tuple[float, float]:
    """The fitness and mean return of the last episode, or of the last from each start."""
    episodes = lifetime.episodes[-max(1, lifetime.world.period) :]
    returns, steps = [each.total for each in episodes], sum(each.steps for each in episodes)
    return fitness_of(lifetime.simulator, returns, steps), mean_of(returns)


def fresh_seeds(seed: int) -> list[int]:
    """Those of the lifetimes that score what is exported."""
    return _seeds(seed, FRESH, LIFETIMES)


def _seeds(seed: int, purpose: int, count: int) -> list[int]:
    return [derive(derive(seed, purpose), index) >> 32 for index in range(count)]


def _pick(choice: Choice | int) -> int:
    """The option that exported code takes: the best, or the first if none was tried."""
    return (isinstance(choice, Choice) and choice.best_option) or 0


def _fixed_results(
    lifetime: Lifetime, table: QTable, seeds: list[int]
) -> list[tuple[float, float]]:
    """The fitness and mean return of lifetimes with each choice fixed, as this qtable has it."""
    learner, results = lifetime.phenotype.learner, []
    learner.table, learner.script = table, cache(_pick)
    for seed in seeds[:1] if lifetime.world.period else seeds:
        lifetime.live_again(seed)
        results.append((lifetime.fitness, lifetime.mean_return))
    learner.script = None
    return results


def mean_score(results: Iterable[tuple[float, float]]) -> MeanScore:
    fitness, returns = map(estimate, zip(*results, strict=True))
    return MeanScore(fitness.mean, fitness.standard_error, returns.mean)
