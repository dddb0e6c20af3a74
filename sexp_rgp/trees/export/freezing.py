"""Learning a program's choices once and for all, and what that does to its score."""

import math
from collections.abc import Iterable
from functools import cache
from io import StringIO
from typing import NamedTuple

from sexp_rgp.agent.back_coding import back_code
from sexp_rgp.agent.choices import Choice, copy_of
from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.estimates import estimate
from sexp_rgp.learning.qtable import QTable
from sexp_rgp.randomness import BACK_CODING, FRESH, LIFETIME, derive
from sexp_rgp.syntax.wording import decimals
from sexp_rgp.trees.purity import obstacle
from sexp_rgp.worlds.episodes import transitions
from sexp_rgp.worlds.world import World, fitness_of, mean_of, saturated, sum_of

# Lifetimes for each of the two scores, and for each candidate when the best is picked.
LIFETIMES, TRIAL_LIFETIMES = 20, 3
# A loss is clear when it is more than this many standard errors, and this share of the score.
STANDARD_ERRORS, TOLERANCE = 2, 0.05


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


def freeze(program: Program, world: World, seed: int) -> FrozenPolicy:
    """The best of several lifetimes' back-coded programs, scored again on fresh episodes."""
    lifetime = Lifetime(program.unshared(), world, seed, output=StringIO())
    lifetime.close()
    phenotype, learner = lifetime.phenotype, lifetime.phenotype.learner
    choices = [choice for choice in phenotype.choices if len(choice.options) > 1]
    if not choices:
        score = _fixed_score(phenotype, _seeds(seed, FRESH, LIFETIMES))
        return FrozenPolicy(program, score, score, score, 0, 0)
    blank, trial_seeds = learner.table, _seeds(seed, BACK_CODING, TRIAL_LIFETIMES)
    wholes, endings, steady = [], [], obstacle(program, world) is None
    trials: dict[tuple[int, ...], tuple[float, QTable]] = {}
    for lifetime_seed in _seeds(seed, LIFETIME, LIFETIMES):
        if steady:  # a blank qtable is as good as a new phenotype, and far cheaper
            learner.table = copy_of(blank)
            lifetime.begin_again(lifetime_seed)
        else:
            lifetime = Lifetime(program.unshared(), world, lifetime_seed, output=StringIO())
        lifetime.finish()
        learner.table = lifetime.phenotype.learner.table
        wholes.append((lifetime.fitness, lifetime.mean_return))
        endings.append(_ending(lifetime))
        if (picks := tuple(map(_pick, choices))) not in trials:
            trials[picks] = _fixed_score(phenotype, trial_seeds).fitness, learner.table
    learner.table = max(trials.values(), key=lambda trial: trial[0])[1]
    learned = sum(choice.best_option is not None for choice in choices)
    after = _fixed_score(phenotype, _seeds(seed, FRESH, LIFETIMES))
    scores = _score(wholes), _score(endings), after
    return FrozenPolicy(back_code(phenotype), *scores, learned, len(choices) - learned)


def _ending(lifetime: Lifetime) -> tuple[float, float]:
    """The fitness and mean return of the last episode, or of the last from each start."""
    episodes = lifetime.episodes[-max(1, lifetime.world.period) :]
    returns, steps = [each.total for each in episodes], sum(each.steps for each in episodes)
    return fitness_of(lifetime.simulator, returns, steps), mean_of(returns)


def _seeds(seed: int, purpose: int, count: int) -> list[int]:
    return [derive(derive(seed, purpose), index) >> 32 for index in range(count)]


def _pick(choice: Choice | int) -> int:
    """The option that exported code takes: the best, or the first if none was tried."""
    return (isinstance(choice, Choice) and choice.best_option) or 0


def _fixed_score(phenotype: Phenotype, seeds: list[int]) -> MeanScore:
    """The score with every choice fixed. Nothing is learned."""
    phenotype.learner.script = cache(_pick)
    results = [_play(phenotype, seed) for seed in (seeds[:1] if phenotype.world.period else seeds)]
    phenotype.learner.script = None
    return _score(results)


def _play(phenotype: Phenotype, seed: int) -> tuple[float, float]:
    """The fitness and mean return of one lifetime's episodes."""
    world, returns, steps = phenotype.world, [], 0
    with world.opened() as simulator:
        for episode in range(1 if world.repeats else world.settings.episodes):
            played = transitions(world, simulator, phenotype.act, seed, episode)
            rewards = [transition.reward for transition in played]
            returns.append(saturated(sum_of(rewards)))
            steps += len(rewards)
    return fitness_of(simulator, returns, steps), mean_of(returns)


def _score(results: Iterable[tuple[float, float]]) -> MeanScore:
    fitness, returns = map(estimate, zip(*results, strict=True))
    return MeanScore(fitness.mean, fitness.standard_error, returns.mean)
