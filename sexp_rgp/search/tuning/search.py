"""The search of `rgp tune`: rounds of xNES, each from the best of a wide random sample.

The sample finds a number's sign and its power of ten. xNES then works on the inverse hyperbolic
sine of each number, which is its logarithm far from zero, and yet can pass through zero.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from sexp_rgp.engine.executor import Executor
from sexp_rgp.estimates import estimate
from sexp_rgp.randomness import BREEDING, FRESH, LIFETIME, derive
from sexp_rgp.search.catalog import TUNE
from sexp_rgp.search.lineages.xnes import Xnes, XnesRates
from sexp_rgp.search.protocol import Finalist, Generation, SearchResult, Snapshot
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.snapshots import checking, value_in, value_out
from sexp_rgp.search.tuning.job import TuningJob
from sexp_rgp.search.tuning.scoring import Interpret, Scorer
from sexp_rgp.syntax.forms import size

RATES = XnesRates(step_size=2.0, shaping=1.0)
FIRST_STEP, NEAR_STEP = 0.6, 0.3  # of xNES, as natural logarithms
# The scale is linear below this part of a number's first size, or below this size if that is zero.
LINEAR_PART, ZERO_SCALE = 0.3, 0.01
DECADES = 3  # that the sample goes each way
LARGEST = 1e100
VALIDATE_EVERY = 4  # generations, and more with many numbers
# The validations with no gain that end a round: one that leads, and one that does not.
STALLS, STALLS_BEHIND = 5, 2
PATIENCE = 6  # rounds with no gain
OVERTIME = 3  # the multiple of the default steps that a round may take while it leads and climbs
NEGLIGIBLE, NEGLIGIBLE_GAIN = 0.0005, 0.02  # parts of the score's size, and of the whole gain
FEW_DIGITS, DIGITS = (2, 3, 4), 6
MOST_RESTORED = 40  # numbers, since each needs a validation of its own
INTERPRETED_STEPS = 500_000


class Effort(NamedTuple):
    pairs: int  # of mirrored candidates in a generation of xNES
    sample: int  # candidates for the start of a round
    lifetimes: int  # for each candidate, until its round stalls
    validation_lifetimes: int
    total_steps: int
    may_overrun: bool


class Round(msgspec.Struct):
    scales: list[float]  # a number is its scale times the sinh of the mean
    mean: list[float]
    covariance: list[list[float]]
    usual_gain: float = 0.0
    age: int = 0
    stalls: int = 0
    record: float = -math.inf
    is_rising: bool = False  # at its latest validation


class State(msgspec.Struct):
    best: list[float]
    generation: int = 0
    steps: int = 0
    score: float = -math.inf  # of `best`, on the validation lifetimes
    standard_error: float = 0.0
    start_score: float = -math.inf
    score_before_round: float = -math.inf
    rounds: int = 0
    idle_rounds: int = 0
    round: Round | None = None


class TuningSearch:
    def __init__(self, job: TuningJob, executor: Executor, interpret: Interpret) -> None:
        self.job, self.executor = job, executor
        self.scorer = Scorer(job.program, job.parameters, job.world, executor, interpret)
        self.start = np.array([one.value for one in job.parameters])
        self.is_whole = np.array([one.is_whole for one in job.parameters])
        self.planned: int | None = TUNE.settings_in(job.world)["generations"]
        self.effort = _effort(job, self.scorer)
        self.state = State(self.start.tolist())

    @property
    def generation(self) -> int:
        return self.state.generation

    @property
    def finished(self) -> bool:
        if self.planned is not None:
            return self.generation >= self.planned
        state, steps = self.state, self.effort.total_steps
        is_climbing = state.round and state.round.is_rising and state.round.record == state.score
        if is_climbing and self.effort.may_overrun:
            steps *= OVERTIME
        return state.steps >= steps or state.idle_rounds >= PATIENCE

    def advance(self) -> Generation:
        """The first generation scores the program as it is."""
        scorer, state = self.scorer, replace(self.state, generation=self.generation + 1)
        scorer.steps = scorer.lifetimes = 0
        seed = derive(derive(self.job.seed, LIFETIME), state.generation)
        random = np.random.default_rng(derive(seed, BREEDING))
        if state.generation == 1:
            state.start_score = self._validate(state, self.start)
            means = np.array([state.start_score])
        elif state.round is None:
            means = self._begin_round(state, random, seed)
        else:
            means = self._climb(state, state.round, random, seed)
        state.steps += scorer.steps
        self.state, sound = state, means[means > -np.inf]
        mean, nodes = sound.mean() if len(sound) else -np.inf, size(self.job.program.controller)
        return Generation(
            state.generation, state.score, float(mean), 0.0, nodes, scorer.lifetimes, scorer.steps
        )

    def _means(self, rows: Floats | Sequence[Floats], lifetimes: int, seed: int) -> Floats:
        return np.asarray((self.scorer.scores(np.array(rows), lifetimes, seed) / lifetimes).sum(1))

    def _validate(self, state: State, values: Floats) -> float:
        """The score on lifetimes that are the same each time. The best so far is kept."""
        values, seed = self._rounded(values, DIGITS), derive(self.job.seed, LIFETIME)
        [fitness] = self.scorer.scores(values[None], self.effort.validation_lifetimes, seed)
        score, error, _ = estimate(fitness)
        if score > state.score:
            state.best, state.score, state.standard_error = values.tolist(), score, error
        return score

    def _begin_round(self, state: State, random: np.random.Generator, seed: int) -> Floats:
        """Every second round starts afresh, since the best so far may be a local optimum."""
        is_afresh, count = state.rounds % 2 == 1, len(self.start)
        centre = self.start if is_afresh else np.array(state.best)
        shares = [0.7, 1] if is_afresh else [1 / count, 2 / count, 0.5, 1]
        others = self._scattered(centre, random)
        is_changed = random.random(others.shape) < random.choice(shares, (len(others), 1))
        rows = np.where(is_changed, others, centre)
        rows[0] = rows[0] if is_afresh else centre
        means = self._means(rows, self.effort.lifetimes, seed)
        leaders = rows[np.argsort(-means, kind="stable")[: max(2, len(rows) // 16)]]
        winner = leaders[self._means(leaders, 4 * self.effort.lifetimes, derive(seed, 0)).argmax()]
        scales = np.where(winner == 0, ZERO_SCALE, LINEAR_PART * np.abs(winner))
        scales = np.where(self.is_whole, np.maximum(scales, 2), scales)
        is_near = np.mean(winner == centre) > 0.5  # so the centre was already good
        covariance = (NEAR_STEP if is_near else FIRST_STEP) ** 2 * np.eye(count)
        mean = np.arcsinh(winner / scales)
        state.round = Round(scales.tolist(), mean.tolist(), covariance.tolist())
        state.score_before_round = state.score
        self._validate(state, winner)
        return means

    def _scattered(self, centre: Floats, random: np.random.Generator) -> Floats:
        shape = self.effort.sample, len(centre)
        sizes = np.where(centre == 0, 0.3, centre)
        # Part of each factor is shared, since gains are often all wrong by their units.
        decades = random.uniform(-DECADES, DECADES, (shape[0], 1)) * random.random((shape[0], 1))
        decades = decades + random.uniform(-DECADES, DECADES, shape) * random.random((shape[0], 1))
        flips = random.random(shape) < np.where(centre == 0, 0.5, random.random((shape[0], 1)))
        whole = centre + random.normal(0, 1 + np.abs(centre) / 2, shape)
        return self._legal(np.where(self.is_whole, whole, sizes * 10**decades * (1 - 2 * flips)))

    def _legal(self, values: Floats) -> Floats:
        """A whole number may count a loop's turns, so it stays near the program's own."""
        reach = 10 + 10 * np.abs(self.start)
        whole = np.clip(values, self.start - reach, self.start + reach).round()
        return np.where(self.is_whole, whole + 0.0, np.clip(values, -LARGEST, LARGEST))

    def _values(self, round_: Round, points: Floats | list[float]) -> Floats:
        return self._legal(np.sinh(np.clip(points, -100, 100)) * round_.scales)

    def _climb(self, state: State, round_: Round, random: np.random.Generator, seed: int) -> Floats:
        xnes = _xnes(round_)
        draws = xnes.sample(random, 1, self.effort.pairs)
        rows = self._values(round_, np.vstack([xnes.constants_at(draws[0]), xnes.mean]))
        lifetimes = self.effort.lifetimes * round(1.6**round_.stalls)
        *others, own = means = self._means(rows, lifetimes, seed)
        xnes = xnes.updated(draws, _utilities(np.array(others))[None], RATES)
        if np.mean(np.array(others) >= own) < 0.1:  # xNES is slow to shorten a step in many numbers
            xnes = xnes.narrowed(0.8)
        state.round = round_ = replace(
            round_,
            mean=xnes.mean.tolist(),
            covariance=xnes.covariance.tolist(),
            usual_gain=xnes.usual_gain,
            age=round_.age + 1,
        )
        if round_.age % (VALIDATE_EVERY + len(self.start) // 4) == 0:
            score = self._validate(state, self._values(round_, round_.mean))
            round_.is_rising = _gains(score, round_.record)
            round_.stalls += not round_.is_rising
            round_.record = max(round_.record, score)
        is_behind = _gains(state.score, round_.record)
        if round_.stalls >= (STALLS_BEHIND if is_behind else STALLS):
            has_gained = _gains(state.score, state.score_before_round)
            state.idle_rounds = 0 if has_gained else state.idle_rounds + 1
            state.round, state.rounds = None, state.rounds + 1
        return means

    def snapshot(self) -> Snapshot:
        return value_out("tuning", self.state)

    def restore(self, snapshot: Snapshot) -> None:
        state, count = value_in(snapshot, "tuning", State), len(self.start)
        with checking("its numbers are not those of this program"):
            rows = [state.best]
            if round_ := state.round:
                rows += [round_.scales, round_.mean, *_xnes(round_).root]
            if np.shape(rows)[1] != count or not np.isfinite(rows).all():
                raise ValueError
            if round_ and not 0 <= round_.stalls < STALLS:
                raise ValueError
        self.state = state

    def result(self) -> SearchResult:
        """Its score is the search's own. `runs/tuning.py` then scores the text afresh."""
        state, world = self.state, self.job.world
        values = np.array(state.best)
        program = self.scorer.text(values if self.executor.hurried else self._plainest(values))
        nodes = size(program.controller)
        champion = Finalist(
            program, program.with_world(world), nodes, state.score, state.standard_error
        )
        return SearchResult(world, champion, [champion._replace(program=champion.evolved)])

    def _plainest(self, best: Floats) -> Floats:
        """With the old values and the fewest digits that cost next to nothing."""
        state, lifetimes = self.state, self.effort.validation_lifetimes
        seed = derive(self.job.seed, FRESH)
        field = [best]
        if state.round:
            field.append(self._rounded(self._values(state.round, state.round.mean), DIGITS))
        means = self._means(field, lifetimes, seed)
        best = field[means.argmax()]
        if means.max() == -np.inf:
            return best
        gain = state.score - state.start_score
        least = means.max() - min(NEGLIGIBLE * abs(means.max()), NEGLIGIBLE_GAIN * gain)
        is_quick = len(best) <= MOST_RESTORED and not self.executor.is_out_of_time
        for index in np.flatnonzero(best != self.start) if is_quick else ():
            restored = np.where(np.arange(len(best)) == index, self.start, best)
            best = restored if self._means([restored], lifetimes, seed)[0] >= least else best
        for digits in FEW_DIGITS:
            if self._means([rounded := self._rounded(best, digits)], lifetimes, seed)[0] >= least:
                return rounded
        return best

    def _rounded(self, values: Floats, digits: int) -> Floats:
        rounded = [float(f"{value:.{digits}g}") for value in values]
        return np.where(self.is_whole | (values == self.start), values, rounded)


def _xnes(round_: Round) -> Xnes:
    return Xnes(np.array(round_.mean), np.array(round_.covariance), round_.usual_gain)


def _utilities(means: Floats) -> Floats:
    """By rank, as xNES has them. Equal scores share the lower rank."""
    ranks = (means[None, :] >= means[:, None]).sum(axis=1)
    return np.asarray(np.maximum(0, np.log(len(means) / 2 + 1) - np.log(ranks)))


def _gains(score: float, record: float) -> bool:
    return score - NEGLIGIBLE * abs(score) > record


def _effort(job: TuningJob, scorer: Scorer) -> Effort:
    """Fewer steps where each is slow, and fewer candidates where each must be lowered."""
    world, settings = job.world, TUNE.settings_in(job.world)
    population, steps = settings["population"], settings["max_total_steps"]
    steps = steps or TUNE.defaults(world)["max_total_steps"]
    is_compiled = scorer.evaluator is not None and scorer.evaluator.compiled
    episodes, validation, sample = (12, 300, 32) if is_compiled else (3, 30, 6)
    if is_compiled and not scorer.template:
        episodes, sample = 48, 8
    if world.is_whole and not is_compiled and scorer.evaluator:
        episodes, validation = 24, 600  # such worlds tend to have short episodes and rare rewards
    if scorer.evaluator is None and "max_total_steps" not in world.chosen:
        steps = INTERPRETED_STEPS
    each = world.settings.episodes
    lifetimes = max(2 if is_compiled else 1, episodes // each)
    pairs = max(2, population // 2)
    validation = max(8 * lifetimes, validation // each)
    may_overrun = is_compiled and "max_total_steps" not in world.chosen
    return Effort(pairs, sample * 2 * pairs, lifetimes, validation, steps, may_overrun)
