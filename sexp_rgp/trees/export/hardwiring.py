"""Learning a program's choices once and for all, and what that does to its score."""

import math
from collections.abc import Iterable
from io import StringIO
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from sexp_rgp.agent.back_coding import back_code
from sexp_rgp.agent.choices import Choice
from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.randomness import BACK_CODING, FRESH, LIFETIME, derive
from sexp_rgp.worlds.world import RUNNING, World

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
    phenotype = Phenotype(program, world, output=StringIO())
    if not _multi_way(phenotype):
        score = _fixed_score(phenotype, _seeds(seed, FRESH, TRIAL_LIFETIMES))
        return Hardwired(program, score, score, 0, 0)
    results: list[tuple[float, float]] = []
    trials: dict[tuple[int, ...], float] = {}

    def learn(lifetime_seed: int) -> Phenotype:
        lifetime = live(program, world, lifetime_seed, output=StringIO())
        results.append((lifetime.fitness, lifetime.mean_return))
        return lifetime.phenotype

    def trial(candidate: Phenotype) -> float:
        picks = tuple(map(_pick, candidate.choices))
        if picks not in trials:
            trials[picks] = _fixed_score(
                candidate, _seeds(seed, BACK_CODING, TRIAL_LIFETIMES)
            ).fitness
        return trials[picks]

    best = max(map(learn, _seeds(seed, LIFETIME, LIFETIMES)), key=trial)
    learned = sum(choice.best_option is not None for choice in _multi_way(best))
    coded = Phenotype(back_code(best), world, output=StringIO())
    after = _fixed_score(coded, _seeds(seed, FRESH, LIFETIMES))
    return Hardwired(coded.program, _score(results), after, learned, len(_multi_way(coded)))


def _multi_way(phenotype: Phenotype) -> list[Choice]:
    return [choice for choice in phenotype.choices if len(choice.options) > 1]


def _seeds(seed: int, purpose: int, count: int) -> list[int]:
    return [derive(derive(seed, purpose), index) >> 32 for index in range(count)]


def _pick(choice: Choice | int) -> int:
    """The option that exported code takes: the best, or the first if none was tried."""
    return (isinstance(choice, Choice) and choice.best_option) or 0


def _fixed_score(phenotype: Phenotype, seeds: list[int]) -> Score:
    """The score with every choice fixed. Nothing is learned, so one phenotype serves throughout."""
    phenotype.learner.script = _pick
    return _score(
        _play(phenotype, seed) for seed in (seeds[:1] if phenotype.world.period else seeds)
    )


def _play(phenotype: Phenotype, seed: int) -> tuple[float, float]:
    """The fitness and mean return of one lifetime's episodes."""
    world, total, steps = phenotype.world, 0.0, 0
    simulator, observation = world.simulator(), np.zeros(len(world.observations))
    episodes = 1 if world.repeats else world.settings.episodes
    for episode in range(episodes):
        simulator.reset(seed, episode)
        for _ in range(world.settings.max_steps):
            simulator.observe(observation)
            reward, status = simulator.step(phenotype.act(world.state_of(observation)))
            total, steps = total + float(reward), steps + 1
            if status != RUNNING:
                break
    return simulator.fitness(total, steps, episodes), total / episodes


def _score(results: Iterable[tuple[float, float]]) -> Score:
    fitnesses, returns = zip(*results, strict=True)
    error = stdev(fitnesses) / math.sqrt(len(fitnesses)) if fitnesses[1:] else 0.0
    return Score(fmean(fitnesses), error, fmean(returns))
