"""Picks the champion on fresh lifetimes, so that one lucky lifetime cannot win."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.agent.genome import Genome
from sexp_rgp.agent.program import Program
from sexp_rgp.agent.translation import to_form
from sexp_rgp.evolution.front import Front
from sexp_rgp.evolution.search import Finalist, Verdict
from sexp_rgp.evolution.trials import Trials
from sexp_rgp import operators as op
from sexp_rgp.randomness import FRESH, derive
from sexp_rgp.syntax.forms import Form, size
from sexp_rgp.trees.simplify import simplify

# The episodes for one score, and the steps that those may take at most.
COMPILED_EPISODES, COMPILED_STEPS, HURRIED_STEPS = 3000, 1_500_000, 20_000
OUTSIDE_EPISODES = 30
BACK_CODINGS = 8  # lifetimes from which a contender is back-coded
MAX_FRONT, HURRIED_FRONT = 12, 3
PLAYERS, PLAY_OFF_EPISODES = 5, 1500  # the most in a play-off
BACK_CODING_ROUND, VERSION_ROUND, CHOOSING_ROUND, REPORTING_ROUND, PLAY_OFF_ROUND = range(5)


class Score(NamedTuple):
    mean: float
    standard_error: float


class Contender(NamedTuple):
    genome: Genome  # what `form` runs as
    form: Form
    evolved: Form  # before any back-coding
    score: Score  # from the search, which stands in if there is no time for a fresh one
    definitions: tuple[Form, ...] = ()


def score_of(fitness: NDArray[np.float64]) -> Score:
    if fitness.min() == fitness.max():
        return Score(float(fitness[0]), 0.0)
    return Score(float(fitness.mean()), float(fitness.std(ddof=1) / math.sqrt(len(fitness))))


def learns(genome: Genome) -> bool:
    is_choice = (genome["op"] >= op.CHOICE) & (genome["op"] <= op.PICKNUM4)
    return bool((genome["op"] == op.PICKMOVE).any() or (genome["arity"][is_choice] > 1).any())


def is_certain(genome: Genome, trials: Trials) -> bool:
    """Whether one lifetime tells all that there is to know about this tree."""
    return trials.world.period > 0 and not learns(genome) and op.RANDMOVE not in genome["op"]


def usual_lifetimes(trials: Trials) -> int:
    settings = trials.world.settings
    episodes = OUTSIDE_EPISODES
    if trials.compiled:
        steps = HURRIED_STEPS if trials.crew.hurried else COMPILED_STEPS
        # A maze's episodes are all alike, so its score settles sooner.
        episodes = COMPILED_EPISODES // (5 if trials.world.state_count else 1)
        episodes = min(episodes, steps // settings.max_steps)
    return max(2, episodes // settings.episodes)


def _fresh_outcomes(
    trees: Sequence[Genome], trials: Trials, seed: int, round_: int, lifetimes: int
) -> list[NDArray[Any]]:
    counts = [1 if is_certain(tree, trials) else lifetimes for tree in trees]
    return trials.compare(trees, counts, derive(derive(seed, FRESH), round_))


def fresh_scores(
    trees: Sequence[Genome], trials: Trials, seed: int, round_: int, lifetimes: int
) -> list[Score]:
    outcomes = _fresh_outcomes(trees, trials, seed, round_, lifetimes)
    return [score_of(lived["fitness"]) for lived in outcomes]


def _means_after_play_off(
    trees: Sequence[Genome], trials: Trials, seed: int, lifetimes: int, steps: int
) -> list[float]:
    """Fresh means. Trees too close to the best to tell apart share so many more steps."""
    outcomes = _fresh_outcomes(trees, trials, seed, CHOOSING_ROUND, lifetimes)
    means = [score_of(lived["fitness"]).mean for lived in outcomes]
    leader, *others = sorted(range(len(trees)), key=lambda index: -means[index])
    gaps = {i: score_of(outcomes[leader]["fitness"] - outcomes[i]["fitness"]) for i in others}
    players = [leader, *(i for i, (gap, error) in gaps.items() if gap < 3 * error)][:PLAYERS]
    cost = sum(outcomes[index]["steps_taken"].mean() for index in players)
    more = min(int(steps / max(cost, 1)), PLAY_OFF_EPISODES // trials.world.settings.episodes)
    if len(players) > 1 and more:
        again = fresh_scores([trees[i] for i in players], trials, seed, PLAY_OFF_ROUND, more)
        for index, (mean, _) in zip(players[1:], again[1:], strict=True):
            # As a gap from the leader, since these starts may be easier than the others' were.
            gap = lifetimes * gaps[index].mean + more * (again[0].mean - mean)
            means[index] = means[leader] - gap / (lifetimes + more)
    return means


def has_time(trials: Trials) -> bool:
    return trials.compiled or not trials.crew.hurried


def best_version(genome: Genome, trials: Trials, seed: int) -> Genome:
    """The genome back-coded, unless every back-coding scores worse than it does."""
    if not (learns(genome) and has_time(trials)):
        return genome
    lifetimes = max(2, usual_lifetimes(trials) // 4)
    clones = [genome] * min(BACK_CODINGS, lifetimes)
    versions = trials.back_coded(clones, derive(derive(seed, FRESH), BACK_CODING_ROUND))
    versions = list({tree.tobytes(): tree for tree in (*versions, genome)}.values())
    scores = fresh_scores(versions, trials, seed, VERSION_ROUND, lifetimes)
    return versions[int(np.argmax([score.mean for score in scores]))]


def contenders_of(
    trees: Sequence[Genome], fitness: Sequence[float], trials: Trials, seed: int
) -> list[Contender]:
    """Contenders from trees that have had one lifetime each."""
    contenders = []
    for tree, score in {t.tobytes(): (t, f) for t, f in zip(trees, fitness, strict=True)}.values():
        final = best_version(tree, trials, seed)
        forms = to_form(final, trials.world), to_form(tree, trials.world)
        contenders.append(Contender(final, *forms, Score(score, math.nan)))
    return contenders


def hold_finals(
    contenders: Sequence[Contender],
    trials: Trials,
    seed: int,
    *,
    lifetimes: int | None = None,
    play_off_steps: int = 0,
    toll: float = 0.0,
    minimal: bool = False,
) -> Verdict:
    """Choose on one set of fresh lifetimes, and report on another.

    A node must earn `toll` to keep its place. With `minimal`, the champion is rebuilt as the
    smallest tree for the states that it reaches.
    """
    world, lifetimes = trials.world, lifetimes or usual_lifetimes(trials)

    means = [contender.score.mean for contender in contenders]
    if has_time(trials):
        trees = [contender.genome for contender in contenders]
        means = _means_after_play_off(trees, trials, seed, lifetimes, play_off_steps)
    hurried = trials.crew.hurried
    front: Front[tuple[Contender, Program]] = Front()
    for place, (mean, contender) in enumerate(_shortlist(contenders, means, hurried)):
        rebuild = minimal and place == 0 and not hurried and is_certain(contender.genome, trials)
        program = Program.of(contender.form, contender.definitions)
        program = simplify(program, world, minimal=rebuild).program
        nodes = size(program.controller)
        front.offer(nodes, mean - toll * nodes, (contender, program))
    reported = [contender.score for contender, _ in front.members]
    if has_time(trials):
        trees = [contender.genome for contender, _ in front.members]
        reported = fresh_scores(trees, trials, seed, REPORTING_ROUND, lifetimes)
    finalists = [
        Finalist(
            program.with_world(world),
            Program.of(contender.evolved, contender.definitions).with_world(world),
            size(program.controller),
            *score,
        )
        for (contender, program), score in zip(front.members, reported, strict=True)
    ]
    return Verdict(world, finalists[-1], finalists)


def _shortlist(
    contenders: Sequence[Contender], means: Sequence[float], hurried: bool
) -> list[tuple[float, Contender]]:
    """Those worth simplifying, best first: some of the front, and any that tie with its leader."""
    front: Front[Contender] = Front()
    for contender, mean in zip(contenders, means, strict=True):
        front.offer(size(contender.form), mean, contender)
    places = _spread(len(front.members), HURRIED_FRONT if hurried else MAX_FRONT)
    chosen = [(front.scores[place], front.members[place]) for place in reversed(places)]
    best, leader = chosen[0]
    pairs = () if hurried else zip(means, contenders, strict=True)
    return chosen + [(mean, one) for mean, one in pairs if mean == best and one is not leader]


def _spread(count: int, most: int) -> list[int]:
    """Up to `most` of these indices, with both ends, and closer together towards the last."""
    if count <= most:
        return list(range(count))
    return sorted({round((count - 1) * (1 - t**1.5)) for t in np.linspace(0, 1, most).tolist()})
