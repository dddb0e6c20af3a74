"""Several lineages, each one tree, climb side by side and are replaced when they stall.

Every few generations a lineage is examined on a fixed set of lifetimes. If it has not gained,
it goes on with finer steps and more episodes or, if it is no contender, gives way to a new one.
"""

import math
from collections.abc import Sequence

import numpy as np

from sexp_rgp.estimates import Estimate, estimate
from sexp_rgp.ir.tree import Node
from sexp_rgp.search.lineages.climbing import climb, reshaped
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame, Member
from sexp_rgp.search.lineages.polishing import is_polishing, polish, polished_lineage
from sexp_rgp.search.lineages.restarts import found
from sexp_rgp.search.lineages.state import LEVELS, NARROWING, POLISHING, Lineage, SearchState
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.validation import fixed_action

EXAM_EVERY = 4  # generations
# These are in spreads: standard deviations of one episode's score, for the best tree so far.
GAIN = 0.02  # less than this is no progress
# By level, how far behind the best a stalled lineage may be and go on. The dear levels are for
# the leader alone: polishing its near relatives too would starve the search for other kinds.
LEEWAY = (0.7, 0.01, 0.0)
PACE = 0.05  # the part of its distance from the best that a lineage must make up between exams
P_WIDEN = 0.5  # that a lineage gets every term to tune when it first stalls
SHARED_STATES = 16  # from each examined lineage, for new trees to be aimed by


def next_generation(
    context: GenerationContext, before: SearchState, starters: Sequence[Node], exam_seed: int
) -> SearchState:
    """One generation. It changes nothing that it is given, so it can be abandoned at any point."""
    if is_polishing(context.settings, before):
        lineages = [polish(context, before)]
    else:
        if polished_lineage(before):  # the search has been given longer to run
            before = before._replace(lineages=())
        founders = found(context, before, starters)
        lineages = climb(context, [*before.lineages, *founders], before.hall.toll)
    resting = [one for one in lineages if before.generation and one.age % EXAM_EVERY]
    due = [one for one in lineages if not (before.generation and one.age % EXAM_EVERY)]
    samples = context.visit([one.xnes.tree for one in due])
    due = [one._replace(states=states) for one, states in zip(due, samples, strict=True)]
    trees = [context.probe.tidy(one.xnes.tree, one.states) for one in due]
    members = _examine(context, [*trees, *starters], exam_seed, before.hall)
    hall = before.hall.joined_by(members)
    if not hall.members:  # they have all failed
        hall = hall.joined_by(_examine(context, [fixed_action(context.world)], exam_seed, hall))
    judged = [_judge(context, one, member, hall) for one, member in zip(due, members, strict=False)]
    survivors = [one for one in judged if one is not None]

    steps = before.steps + context.steps
    states = np.concatenate([before.states, *(sample[:SHARED_STATES] for sample in samples)])
    states = context.random.permutation(states)[: len(before.states)]
    after = SearchState(
        before.generation + 1, (*resting, *survivors), hall, states, steps, steps, 0
    )
    best_before = max(map(hall.worth, before.hall.members), default=-math.inf)
    if hall.worth(hall.ranked()[0]) > best_before + GAIN * hall.spread:
        return after
    retired = before.retired_since_gain + len(due) - len(survivors)
    return after._replace(steps_at_gain=before.steps_at_gain, retired_since_gain=retired)


def _examine(
    context: GenerationContext, trees: list[Node], seed: int, hall: HallOfFame
) -> list[Member]:
    """The exam has two parts. A tree that is far behind after the first is spared the second."""
    genomes, total = context.genomes(trees), context.settings.exam_lifetimes
    first = max(2, total // 5)

    def judge(results: list[Floats], playing: Sequence[int]) -> tuple[list[int], int]:
        if judged:
            return [], 0
        judged.extend(map(estimate, results))
        best = max([*(score.mean for score in judged), *(one.score for one in hall.members)])
        cut = best - LEEWAY[0] * hall.spread
        going_on = [
            i for i, score in enumerate(judged) if score.mean + 3 * score.standard_error >= cut
        ]
        return going_on, total - first

    judged: list[Estimate] = []
    results = context.race(genomes, first, judge, seed)
    members = []
    for tree, fitness in zip(trees, results, strict=True):
        mean, error, _ = estimate(fitness)
        spread = error * math.sqrt(len(fitness) * context.world.settings.episodes)
        members.append(Member(tree, tree.count_nodes(), mean, error, spread))
    return members


def _judge(
    context: GenerationContext, lineage: Lineage, member: Member, hall: HallOfFame
) -> Lineage | None:
    """The lineage as it goes on after an exam, or None if it is retired."""
    if member.score == -math.inf:
        return None
    if lineage.level == POLISHING:
        return lineage._replace(record=member.score)
    worth, best = hall.worth(member), hall.worth(hall.ranked()[0])
    if worth - lineage.record > GAIN * hall.spread + PACE * (best - worth):
        return lineage._replace(record=worth)
    behind = best - max(worth, lineage.record)
    if lineage.level == LEVELS - 1 or behind > LEEWAY[lineage.level] * hall.spread:
        return None
    lineage = lineage._replace(xnes=lineage.xnes.narrowed(NARROWING), level=lineage.level + 1)
    if lineage.level == 1 and context.mutator.chance(P_WIDEN):
        tree = context.mutator.with_every_term(lineage.xnes.tree, lineage.states)
        return reshaped(context, lineage, tree)
    return lineage
