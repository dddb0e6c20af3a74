"""Learning a program's choices once and for all, and what that does to its score."""

import math
from collections.abc import Iterable
from io import StringIO
from statistics import fmean, stdev
from typing import NamedTuple

from sexp_rgp.agent.back_coding import back_code
from sexp_rgp.agent.choices import Choice
from sexp_rgp.agent.lifetime import Lifetime, live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.randomness import BACK_CODING, FRESH, LIFETIME, derive
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.world import World

# Lifetimes for each of the two scores, and for each candidate when the best is picked.
LIFETIMES, TRIAL_LIFETIMES = 20, 3
# A loss is clear when it is more than this many standard errors, and this share of the score.
STANDARD_ERRORS, TOLERANCE = 2, 0.05


class Score(NamedTuple):
    """The mean fitness of some lifetimes, its standard error, and their mean return."""

    fitness: float
    error: float
    mean_return: float

    def __str__(self) -> str:
        error = f" +/- {self.error:.4f}" if self.error > 5e-5 else ""
        return f"fitness {self.fitness:.4f}{error}, mean return {self.mean_return:.6g}"


class Hardwired(NamedTuple):
    """A program that is to take the first option of each choice that it has left."""

    program: Program
    before: Score
    after: Score
    learned: int  # multi-way choices that were back-coded
    unvisited: int  # those that no lifetime met

    @property
    def is_clear_loss(self) -> bool:
        noise = STANDARD_ERRORS * math.hypot(self.before.error, self.after.error)
        loss = self.before.fitness - self.after.fitness
        return loss > max(noise, TOLERANCE * abs(self.before.fitness))


def hardwire(program: Program, world: World, seed: int) -> Hardwired:
    """The best of several lifetimes' back-coded programs, scored again on fresh episodes."""
    if not _multi_way(Phenotype(program, world, output=StringIO())):
        score = _fixed_score(program, world, _seeds(seed, FRESH, TRIAL_LIFETIMES))
        return Hardwired(program, score, score, 0, 0)
    results, candidates = [], {}
    for each in _seeds(seed, LIFETIME, LIFETIMES):
        lifetime = live(program, world, each, output=StringIO())
        results.append((lifetime.fitness, lifetime.mean_return))
        coded = back_code(lifetime.phenotype)
        learned = sum(choice.best_option is not None for choice in _multi_way(lifetime.phenotype))
        candidates[coded.text()] = coded, learned
    trials = _seeds(seed, BACK_CODING, TRIAL_LIFETIMES)
    best, learned = max(candidates.values(), key=lambda each: _trial(each[0], world, trials))
    after = _fixed_score(best, world, _seeds(seed, FRESH, LIFETIMES))
    unvisited = len(_multi_way(Phenotype(best, world, output=StringIO())))
    return Hardwired(best, _score(results), after, learned, unvisited)


def _multi_way(phenotype: Phenotype) -> list[Choice]:
    return [choice for choice in phenotype.choices if len(choice.options) > 1]


def _seeds(seed: int, purpose: int, count: int) -> list[int]:
    return [derive(derive(seed, purpose), index) >> 32 for index in range(count)]


def _trial(program: Program, world: World, seeds: list[int]) -> float:
    try:
        return _fixed_score(program, world, seeds).fitness
    except RgpError:
        return -math.inf


def _fixed_score(program: Program, world: World, seeds: list[int]) -> Score:
    """The score with each choice held to its first option, as it is in the exported code."""
    results = []
    for seed in seeds[:1] if world.repeats else seeds:
        lifetime = Lifetime(program, world, seed, output=StringIO())
        lifetime.phenotype.learner.script = lambda choice: 0
        while not lifetime.over:
            lifetime.step()
        results.append((lifetime.fitness, lifetime.mean_return))
    return _score(results)


def _score(results: Iterable[tuple[float, float]]) -> Score:
    fitnesses, returns = zip(*results, strict=True)
    error = stdev(fitnesses) / math.sqrt(len(fitnesses)) if fitnesses[1:] else 0.0
    return Score(fmean(fitnesses), error, fmean(returns))
