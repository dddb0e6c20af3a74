"""Several lineages, each one tree, climb side by side and are replaced when they stall.

Every few generations a lineage is validated on a fixed set of lifetimes. If it has not gained,
it goes on with finer steps and more episodes or, if it is far behind, gives way to a restart.
"""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from sexp_rgp.estimates import Estimate, estimate
from sexp_rgp.ir.tree import Node
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.dense_tuning import after_validation
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame, Member
from sexp_rgp.search.lineages.halving import halve, is_halving
from sexp_rgp.search.lineages.polishing import is_polishing, polish, polished_lineage
from sexp_rgp.search.lineages.pruning import prune
from sexp_rgp.search.lineages.restarts import restart_lineages
from sexp_rgp.search.lineages.selection import climb
from sexp_rgp.search.lineages.state import CYCLE, LEVELS, NARROWING, POLISHING, Lineage, SearchState
from sexp_rgp.search.lineages.tuning import trimmed, with_tree
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.validation import fixed_action

P_WIDEN = 0.5  # that a lineage gets every term to tune when it first stalls
SHARED_STATES = 16  # from each validated lineage, for new trees to be aimed by


def next_generation(
    context: GenerationContext,
    before: SearchState,
    seed_trees: Sequence[Node],
    validation_seed: int,
) -> SearchState:
    """One generation. It changes nothing that it is given, so it can be abandoned at any point."""
    polishing = is_polishing(context.settings, before)
    halving = not polishing and is_halving(context.settings, before)
    if polishing:
        last = (prune if context.settings.is_dense else polish)(context, before)
        resting, due = _by_turn([last], before)
    elif halving:
        resting, due = halve(context, before, seed_trees, validation_seed)
    else:
        if polished_lineage(before):  # the search has been given longer to run
            before = before._replace(lineages=())
        restarts = restart_lineages(context, before, seed_trees)
        resting, due = _by_turn(climb(context, [*before.lineages, *restarts], before.hall), before)

    samples = context.visit([one.tree for one in due])
    if not context.settings.is_dense:  # or else tuning keeps them up to date
        due = [one._replace(states=states) for one, states in zip(due, samples, strict=True)]
    within = [trimmed(context, one, 0, context.settings.constants) for one in due]
    trees = [context.probe.tidy(one.tree, one.states) for one in within]
    members = _validate(context, [*trees, *seed_trees], validation_seed, before.hall)
    hall = before.hall.joined_by(members)
    if not hall.members:  # they have all failed
        last_resort = [fixed_action(context.world)]
        hall = hall.joined_by(_validate(context, last_resort, validation_seed, hall))
    survivors = due  # halving drops lineages by its own ranking
    if not halving:
        pairs = zip(due, members, strict=False)
        judged = [_judge(context, one, member, hall) for one, member in pairs]
        survivors = [one for one in judged if one is not None]

    steps = before.steps + context.steps
    states = np.concatenate([before.states, *(sample[:SHARED_STATES] for sample in samples)])
    best_before = max(map(hall.penalised_fitness, before.hall.members), default=-math.inf)
    has_gained = (
        hall.penalised_fitness(hall.ranked()[0]) > best_before + context.settings.gain * hall.spread
    )
    retired = len(due) - len(survivors)
    return before._replace(
        generation=before.generation + 1,
        lineages=(*resting, *survivors),
        hall=hall,
        states=context.random.permutation(states)[: len(before.states)],
        steps=steps,
        episode_steps=fmean(context.lengths) if context.lengths else before.episode_steps,
        steps_at_gain=steps if has_gained else before.steps_at_gain,
        retired_since_gain=0 if has_gained else before.retired_since_gain + retired,
    )


def _by_turn(lineages: list[Lineage], before: SearchState) -> tuple[list[Lineage], list[Lineage]]:
    """Those that rest, and those that are due to be validated."""
    if before.generation == 0:  # so that the hall of fame is never empty
        return [], lineages
    resting = [one for one in lineages if one.age % CYCLE]
    return resting, [one for one in lineages if not one.age % CYCLE]


def _validate(
    context: GenerationContext, trees: list[Node], seed: int, hall: HallOfFame
) -> list[Member]:
    """A race of two rounds. A tree that is far behind after the first is spared the second."""
    genomes, total = context.genomes(trees), context.settings.validation_lifetimes
    first = max(2, total // 5)

    def judge(results: list[Floats], playing: Sequence[int]) -> tuple[list[int], int]:
        if judged:
            return [], 0
        judged.extend(map(estimate, results))
        best = max([*(score.mean for score in judged), *(one.score for one in hall.members)])
        cut = best - context.settings.leeway[0] * hall.spread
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
        if not context.mutator.constraints.allows(context.primitives.memory.bound(tree)):
            mean = -math.inf
        members.append(Member(tree, context.primitives.count_nodes(tree), mean, error, spread))
    return members


def _judge(
    context: GenerationContext, lineage: Lineage, member: Member, hall: HallOfFame
) -> Lineage | None:
    """The lineage as it goes on after validation, or None if it is retired."""
    if member.score == -math.inf:
        return None
    if context.settings.is_dense:
        lineage = after_validation(lineage, member, hall)
    if lineage.level == POLISHING:
        return lineage._replace(record=member.score)
    fitness, best = hall.penalised_fitness(member), hall.penalised_fitness(hall.ranked()[0])
    if (
        fitness - lineage.record
        > context.settings.gain * hall.spread + context.settings.catch_up * (best - fitness)
    ):
        return lineage._replace(record=fitness)
    behind = best - max(fitness, lineage.record)
    if lineage.level == LEVELS - 1 or behind > context.settings.leeway[lineage.level] * hall.spread:
        return None
    lineage = lineage._replace(xnes=lineage.xnes.narrowed(NARROWING), level=lineage.level + 1)
    if (
        lineage.level == 1
        and not (context.settings.widens or context.settings.is_dense)
        and context.mutator.chance(P_WIDEN)
    ):
        tree = context.mutator.with_every_term(lineage.tree, lineage.states)
        return with_tree(context, lineage, tree)
    return lineage
