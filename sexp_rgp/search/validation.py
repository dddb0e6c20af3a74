"""Picks the champion on fresh lifetimes, and scores the programs that are saved on others."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.agent.in_world import world_of_form
from sexp_rgp.agent.program import Program, parse_program
from sexp_rgp.engine.evaluator import Evaluator
from sexp_rgp.engine.genome import Genome
from sexp_rgp.engine.replay import runs_alike
from sexp_rgp.engine.translation import engine_genome, from_genome, to_genome, written
from sexp_rgp.estimates import Estimate, estimate, paired_difference
from sexp_rgp.ir.tree import Node, constant, operation
from sexp_rgp.randomness import FRESH, derive
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.search.pareto import Front
from sexp_rgp.search.protocol import Finalist, SearchResult
from sexp_rgp.search.racing import Floats, Judge, race
from sexp_rgp.settings import LIFETIME_NAMES, as_table
from sexp_rgp.syntax.errors import InternalError, RgpError
from sexp_rgp.syntax.forms import Form, size
from sexp_rgp.syntax.source import Source
from sexp_rgp.trees.export.freezing import best_back_coding
from sexp_rgp.trees.simplify import simplify
from sexp_rgp.worlds.world import World

# The episodes of a first look at a tree, and the steps that those may take at most.
COMPILED_EPISODES, COMPILED_STEPS, HURRIED_STEPS = 3000, 1_500_000, 20_000
LATE_STEPS = 300_000  # once a time limit has passed
OUTSIDE_EPISODES, OUTSIDE_STEPS, LATE_EPISODES = 30, 15_000, 9
# More follow while a standard error is over this part of the scores' size, or an order is in doubt.
PRECISION, SURE = 0.005, 3
# Equal scores may only mean that something rare has not yet happened, until there are so many.
CONVINCING_EPISODES = 600
MOST_EPISODES = 16_000  # which leave an error of under 1% of the spread of one episode
# Choosing and reporting may add these parts of the search's steps. After a short search, each may
# take as many as the search did, up to so many.
CHOOSING_SHARE, REPORTING_SHARE = 1 / 8, 1 / 15
LATE_SHARE = 1 / 50  # for each, once a time limit has passed
SHORT_COMPILED, SHORT_OUTSIDE = 5_000_000, 250_000
REPLAYED_STEPS, CHAMPIONS_REPLAYED_STEPS = 200, 1000
REPLAYED_COST = 30  # operations in a step, past which fewer steps are replayed
BACK_CODINGS = 8  # lifetimes from which a candidate is back-coded
MAX_FRONT, HURRIED_FRONT = 12, 3
BACK_CODING, VERSIONS, CHOOSING, REPORTING = range(4)  # each has lifetimes of its own


class Candidate(NamedTuple):
    genome: Genome  # what `form` runs as
    form: Form
    evolved: Form  # before any back-coding
    score: Estimate  # from the search, which stands in if there is no time for a fresh one
    definitions: tuple[Form, ...] = ()


class Spent(NamedTuple):
    """What a search cost: its steps, or its lifetimes where it has kept no count of steps."""

    steps: int = 0
    lifetimes: int = 0


class _Saved(NamedTuple):
    candidate: Candidate
    program: Program  # read back from the text that goes in its file
    genome: Genome  # of that program


def learns(genome: Genome) -> bool:
    is_multiway = np.isin(genome["op"], op.CHOICES) & (genome["arity"] > 1)
    return bool(is_multiway.any() or op.PICKMOVE in genome["op"])


def is_certain(genome: Genome, evaluator: Evaluator) -> bool:
    """Whether one lifetime tells all that there is to know about this tree."""
    return evaluator.world.period > 0 and not learns(genome) and op.RANDMOVE not in genome["op"]


def usual_lifetimes(evaluator: Evaluator) -> int:
    settings = evaluator.world.settings
    episodes = min(OUTSIDE_EPISODES, max(LATE_EPISODES, OUTSIDE_STEPS // settings.max_steps))
    episodes = LATE_EPISODES if evaluator.executor.is_out_of_time else episodes
    if evaluator.compiled:
        steps = HURRIED_STEPS if evaluator.executor.hurried else COMPILED_STEPS
        steps = min(steps, LATE_STEPS) if evaluator.executor.is_out_of_time else steps
        # A maze's episodes are all alike, so its score settles sooner.
        episodes = COMPILED_EPISODES // (5 if evaluator.world.state_count else 1)
        episodes = min(episodes, steps // settings.max_steps)
    return max(2, episodes // settings.episodes)


def has_time(evaluator: Evaluator) -> bool:
    return evaluator.compiled or not evaluator.executor.hurried


class _FreshLifetimes:
    """Plays a race's rounds on lifetimes that no search has seen, and keeps count of their cost."""

    def __init__(
        self, genomes: Sequence[Genome], evaluator: Evaluator, seed: int, stage: int
    ) -> None:
        self.genomes, self.evaluator, self.stage = genomes, evaluator, stage
        self.seed = derive(derive(seed, FRESH), stage)
        self.steps, self.lifetimes = np.zeros(len(genomes)), np.zeros(len(genomes))

    def play(self, playing: Sequence[int], lifetimes: int, round_: int) -> list[Floats]:
        genomes = [self.genomes[index] for index in playing]
        counts = [1 if is_certain(genome, self.evaluator) else lifetimes for genome in genomes]
        seed, fresh = derive(self.seed, round_), self.stage == REPORTING
        outcomes = self.evaluator.compare(genomes, counts, seed, fresh)
        self.steps[list(playing)] += [lived["steps_taken"].sum() for lived in outcomes]
        self.lifetimes[list(playing)] += counts
        return [np.resize(lived["fitness"], lifetimes) for lived in outcomes]

    def raced(self, lifetimes: int, judge: Judge = lambda *_: ((), 0)) -> list[Floats]:
        return race(len(self.genomes), lifetimes, self.play, judge)

    def is_convincing(self, fitness: Floats) -> bool:
        return len(fitness) * self.evaluator.world.settings.episodes >= CONVINCING_EPISODES

    def affordable(self, playing: Sequence[int], done: int, spent: Spent, share: float) -> int:
        """How many more lifetimes these can have. It is never over three times those done."""
        if self.evaluator.executor.hurried:
            return 0
        costs = self.steps / self.lifetimes
        searched = spent.steps + spent.lifetimes * costs.mean()
        short = min(searched, SHORT_COMPILED if self.evaluator.compiled else SHORT_OUTSIDE)
        allowed = max(share * searched, short)
        if self.evaluator.executor.is_out_of_time:
            allowed = LATE_SHARE * searched
        left = allowed - self.steps.sum()
        most = -(-MOST_EPISODES // self.evaluator.world.settings.episodes) - done
        return int(min(left / max(costs[list(playing)].sum(), 1), most, 3 * done))


def best_version(genome: Genome, evaluator: Evaluator, seed: int) -> Genome:
    """The genome back-coded, unless every back-coding scores worse than it does."""
    if not (learns(genome) and has_time(evaluator)):
        return genome
    lifetimes = max(2, usual_lifetimes(evaluator) // 4)
    clones = [genome] * min(BACK_CODINGS, lifetimes)
    versions = evaluator.back_coded(clones, derive(derive(seed, FRESH), BACK_CODING))
    return best_back_coding(
        [*versions, genome],
        lambda tree: tree.tobytes(),
        lambda distinct: _FreshLifetimes(distinct, evaluator, seed, VERSIONS).raced(lifetimes),
    )


def candidates_from(
    trees: Sequence[Genome], fitness: Sequence[float], evaluator: Evaluator, seed: int
) -> list[Candidate]:
    """Candidates from trees that have had one lifetime each."""
    candidates = []
    for tree, score in {t.tobytes(): (t, f) for t, f in zip(trees, fitness, strict=True)}.values():
        final = best_version(tree, evaluator, seed)
        form, evolved = (written(from_genome(each), evaluator.world) for each in (final, tree))
        candidates.append(Candidate(final, form, evolved, Estimate(score, math.nan, 1)))
    return candidates


def fixed_action(world: World) -> Node:
    """A tree that cannot fail, for when every other has."""
    if not world.controls:
        return Node(op.ACT)
    return operation(op.CONTROL, *[constant(0)] * len(world.controls))


def validate(
    candidates: Sequence[Candidate],
    evaluator: Evaluator,
    seed: int,
    spent: Spent,
    *,
    lifetimes: int | None = None,
    parsimony: float = 0.0,
    minimal: bool = False,
    are_ranked: bool = False,
) -> SearchResult:
    """Choose on one set of fresh lifetimes, and report on another. None that fails is kept.

    A node must earn `parsimony` to keep its place. With `minimal`, the champion is rebuilt as the
    smallest tree for the states that it reaches. If they `are_ranked`, their own scores are surer
    than fresh lifetimes would be, and so make the choice.
    """
    lifetimes = lifetimes or usual_lifetimes(evaluator)
    candidates = [candidate for candidate in candidates if candidate.score.mean > -math.inf]
    means = [candidate.score.mean for candidate in candidates]
    if has_time(evaluator) and not are_ranked:
        means = _chosen_means(candidates, evaluator, seed, lifetimes, spent)
    field = [(mean, one) for mean, one in zip(means, candidates, strict=True) if mean > -math.inf]
    while field:
        front, unfit = _saved_front(field, evaluator, parsimony, minimal)
        if not unfit:
            scores = _reported(front, evaluator, seed, lifetimes, spent)
            unfit = [one.candidate for one, score in zip(front, scores, strict=True) if not score]
        if not unfit:
            finalists = [
                _finalist(one, score, evaluator.world)
                for one, score in zip(front, filter(None, scores), strict=True)
            ]
            return SearchResult(evaluator.world, finalists[-1], finalists)
        field = [pair for pair in field if not any(pair[1] is one for one in unfit)]
    last_resort = to_genome(fixed_action(evaluator.world))
    if not has_time(evaluator) or any(
        np.array_equal(one.genome, last_resort) for one in candidates
    ):
        raise RgpError("every controller that the search has found so far fails")
    return validate(candidates_from([last_resort], [0.0], evaluator, seed), evaluator, seed, spent)


def _chosen_means(
    candidates: Sequence[Candidate], evaluator: Evaluator, seed: int, lifetimes: int, spent: Spent
) -> list[float]:
    """Fresh means. Those whose order is in doubt play on, unless a smaller one is surely better."""
    fresh = _FreshLifetimes(
        [candidate.genome for candidate in candidates], evaluator, seed, CHOOSING
    )
    sizes = [size(candidate.form) for candidate in candidates]

    def judge(results: list[Floats], played: Sequence[int]) -> tuple[list[int], int]:
        playing = [index for index in played if results[index].min() > -math.inf]
        beaten, doubts = set(), []
        for a, b in combinations(playing, 2):
            gap, error, _ = paired_difference(results[a], results[b])
            winner, loser = (a, b) if gap > 0 else (b, a)
            if abs(gap) < SURE * error or not (gap or fresh.is_convincing(results[a])):
                doubts.append({a, b})
            elif gap and sizes[winner] <= sizes[loser]:
                beaten.add(loser)
        playing = sorted({index for pair in doubts if not pair & beaten for index in pair})
        done = len(results[played[0]])
        return playing, fresh.affordable(playing, done, spent, CHOOSING_SHARE)

    results = fresh.raced(lifetimes, judge)
    sound = [fitness for fitness in results if fitness.min() > -math.inf]
    # As gaps from the longest record, since the later starts may have been easier.
    longest = max(sound, key=len, default=np.zeros(0))
    return [
        estimate(longest).mean + paired_difference(fitness, longest[: len(fitness)]).mean
        if len(fitness) < len(longest) and fitness.min() > -math.inf
        else estimate(fitness).mean
        for fitness in results
    ]


def _saved_front(
    field: Sequence[tuple[float, Candidate]], evaluator: Evaluator, parsimony: float, minimal: bool
) -> tuple[list[_Saved], list[Candidate]]:
    """The front as it would be saved, and any candidates whose text the engine cannot score."""
    world, hurried = evaluator.world, evaluator.executor.hurried
    front: Front[_Saved] = Front()
    unfit, allows = [], constraints_of(world).allows
    for place, (mean, candidate) in enumerate(_shortlist(field, hurried)):
        rebuild = minimal and place == 0 and not hurried and is_certain(candidate.genome, evaluator)
        found = Program.of(candidate.form, candidate.definitions)
        for version in (simplify(found, world, minimal=rebuild).program, found):
            program = parse_program(Source("<champion>", version.with_world(world).text()), Path())
            with suppress(RgpError):
                saved = _Saved(candidate, program, engine_genome(program, world))
                if version is not found and not allows(from_genome(saved.genome)):
                    continue  # simplifying can bring in an operator
                nodes = size(program.controller)
                front.offer(nodes, mean - parsimony * nodes, saved)
                break
        else:
            unfit.append(candidate)
    return front.members, unfit


def _reported(
    front: Sequence[_Saved], evaluator: Evaluator, seed: int, lifetimes: int, spent: Spent
) -> list[Estimate | None]:
    """Each saved program's score, once the interpreter has borne it out. None if it fails."""
    if not has_time(evaluator):
        return [one.candidate.score for one in front]
    fresh = _FreshLifetimes([one.genome for one in front], evaluator, seed, REPORTING)

    def judge(results: list[Floats], playing: Sequence[int]) -> tuple[Sequence[int], int]:
        scores = [estimate(fitness) for fitness in results]
        enough = PRECISION * max(abs(score.mean) for score in scores)
        is_precise = all(score.standard_error <= enough for score in scores)
        has_varied = all(score.standard_error for score in scores)
        if enough == math.inf or (is_precise and (has_varied or fresh.is_convincing(results[0]))):
            return (), 0
        return playing, fresh.affordable(playing, len(results[0]), spent, REPORTING_SHARE)

    scores = [estimate(fitness) for fitness in fresh.raced(lifetimes, judge)]
    world = _world_as_saved(front[0].program, evaluator.world)
    lengths = [REPLAYED_STEPS] * len(front)
    lengths[-1] = REPLAYED_STEPS if evaluator.executor.hurried else CHAMPIONS_REPLAYED_STEPS
    if world.model:  # whose every operation the interpreter must carry out too
        lengths = [min(steps, steps * REPLAYED_COST // world.model.cost + 10) for steps in lengths]
    return [
        score
        if score.mean > -math.inf
        and runs_alike(program, [genome, candidate.genome], world, fresh.seed, steps)
        else None
        for (candidate, program, genome), score, steps in zip(front, scores, lengths, strict=True)
    ]


def _world_as_saved(program: Program, searched: World) -> World:
    world = world_of_form(program.in_world, searched.folder, {}, searched.trusted, searched.base)
    saved, meant = as_table(world.settings), as_table(searched.settings)
    if lost := [name for name in LIFETIME_NAMES if saved[name] != meant[name]]:
        raise InternalError(f"the program to be saved has another `{lost[0]}` than the search had")
    return world


def _finalist(saved: _Saved, score: Estimate, world: World) -> Finalist:
    candidate, program, _ = saved
    evolved = Program.of(candidate.evolved, candidate.definitions).with_world(world)
    return Finalist(program, evolved, size(program.controller), score.mean, score.standard_error)


def _shortlist(
    field: Sequence[tuple[float, Candidate]], hurried: bool
) -> list[tuple[float, Candidate]]:
    """Those worth simplifying, best first: some of the front, and any that tie with its leader."""
    front: Front[Candidate] = Front()
    for mean, candidate in field:
        front.offer(size(candidate.form), mean, candidate)
    places = _spread(len(front.members), HURRIED_FRONT if hurried else MAX_FRONT)
    chosen = [(front.scores[place], front.members[place]) for place in reversed(places)]
    best, leader = chosen[0]
    ties = [(mean, one) for mean, one in field if mean == best and one is not leader]
    return chosen if hurried else chosen + ties


def _spread(count: int, most: int) -> list[int]:
    """Up to `most` of these indices, with both ends, and closer together towards the last."""
    if count <= most:
        return list(range(count))
    return sorted({round((count - 1) * (1 - t**1.5)) for t in np.linspace(0, 1, most).tolist()})
