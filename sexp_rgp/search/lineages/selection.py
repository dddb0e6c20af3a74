"""One generation of each lineage: a step of xNES, then a race between its tree and its mutants."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from sexp_rgp.estimates import Estimate, paired_difference
from sexp_rgp.ir.tree import Node
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.dense_tuning import tuned_densely
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame
from sexp_rgp.search.lineages.rules import with_rule
from sexp_rgp.search.lineages.state import CYCLE, Lineage, SearchSettings
from sexp_rgp.search.lineages.tuning import pruned, trimmed, tuned, with_tree
from sexp_rgp.search.racing import Floats, race

MAX_TRIMMED = 30
DENSE_CONSTANTS = 8
LEAST_KEPT = 0.8  # of its constants, by a tree that is trimmed towards the limit
SPARE_CONSTANTS = 6  # over the limit, from widening until trimming
P_RULE = 0.6  # that a lineage which has stalled before is widened by a rule
RULE_STEP = 0.06  # of xNES, which is short since a rule may hold in a narrow region
CHALLENGERS = 2  # mutants that go on to a second round against their parent
SECOND_ROUND = 4  # times the lineage's usual lifetimes
# The standard errors by which a challenger must win. One that is smaller needs less proof.
PROOF_TO_GROW, PROOF_TO_SHRINK = 1.5, 0.5


def climb(
    context: GenerationContext, lineages: Sequence[Lineage], hall: HallOfFame
) -> list[Lineage]:
    if not context.settings.climbs_apart:
        return _climb(context, lineages, hall)
    branches = [(context.branch(), lineage) for lineage in lineages]
    # The deepest first, so that the threads finish together.
    branches.sort(key=lambda branch: -branch[1].level)
    climbed = context.evaluator.executor.map(lambda b: _climb(b[0], b[1:], hall), branches)
    for branch, _ in branches:
        context.outcomes += branch.outcomes
        context.lengths += branch.lengths
    return [lineage for [lineage] in climbed]


def _climb(
    context: GenerationContext, lineages: Sequence[Lineage], hall: HallOfFame
) -> list[Lineage]:
    older = [_older(context, lineage, hall) for lineage in lineages]
    if not any(_is_due_mutants(context.settings, lineage) for lineage in older):
        return older
    winners = _race_mutants(context, older, hall.parsimony)
    return [
        lineage if tree is None else with_tree(context, lineage, tree)
        for lineage, tree in zip(older, winners, strict=True)
    ]


def _is_due_mutants(settings: SearchSettings, lineage: Lineage) -> bool:
    """Where tuning gains far more for its cost, they race less often."""
    if settings.is_dense and len(lineage.xnes.mean) >= DENSE_CONSTANTS:
        return lineage.level > 1 and lineage.age % CYCLE == 1
    return not (settings.widens and lineage.age % 2 and len(lineage.xnes.mean))


def _older(context: GenerationContext, lineage: Lineage, hall: HallOfFame) -> Lineage:
    """Tuning moves the weights that matter away from zero, and the rest are trimmed again."""
    settings = context.settings
    if lineage.age % CYCLE == 0 and settings.widens:
        lineage = _widened(context, lineage, hall.parsimony)
    if settings.is_dense:
        lineage = tuned_densely(context, lineage)
    else:
        lineage = tuned(context, lineage, settings.rates[lineage.level])
    # A generation before validation too, so that the other constants can make up for the loss.
    left = -lineage.age % CYCLE
    is_at_ceiling = bool(hall.members) and hall.spread == 0
    if settings.widens and (is_at_ceiling or (left == 1 and lineage.level > 0)):
        lineage = pruned(context, trimmed(context, lineage, MAX_TRIMMED, math.inf), hall.parsimony)
    idle = MAX_TRIMMED if settings.widens and left == 0 else 0
    limit = max(settings.constants, int(LEAST_KEPT * len(lineage.xnes.mean)))
    return trimmed(context, lineage, idle, limit) if left <= 1 else lineage


def _widened(context: GenerationContext, lineage: Lineage, parsimony: float) -> Lineage:
    mutator, tree = context.mutator, lineage.tree
    has_room = context.primitives.count_tests(tree) < context.settings.max_tests
    wants_rule = lineage.level > 0 and has_room and mutator.can_sum and mutator.chance(P_RULE)
    if wants_rule and not tree.effects.chooses and (ruled := with_rule(context, tree, parsimony)):
        return with_tree(context, lineage, ruled, RULE_STEP)
    limit = context.settings.constants + SPARE_CONSTANTS
    if tree.effects.chooses:  # it is walked, so each node costs far more
        limit = min(limit, len(lineage.xnes.mean) + 3)
    tree = mutator.with_limits(tree, lineage.states)
    return with_tree(context, lineage, mutator.with_products(tree, lineage.states, limit))


def _race_mutants(
    context: GenerationContext, lineages: Sequence[Lineage], parsimony: float
) -> list[Node | None]:
    """For each lineage, the mutant that proves better than its tree, if one does."""
    groups = [_with_mutants(context, lineage) for lineage in lineages]
    trees = [tree for group in groups for tree in group]
    genomes, sizes = context.genomes(trees), list(map(context.primitives.count_nodes, trees))
    depths = [
        context.settings.depths[one.level]
        for one, own in zip(lineages, groups, strict=True)
        for _ in own
    ]
    families = [range(*ends) for ends in pairwise(accumulate(map(len, groups), initial=0))]
    seeds = context.next_seed(), context.next_seed()
    first_round: list[Floats] = []
    challengers: dict[int, list[int]] = {}  # by parent

    def advantage(results: list[Floats], mutant: int, parent: int) -> Estimate:
        gain = _gain(results[mutant], results[parent])
        return gain._replace(mean=gain.mean - parsimony * (sizes[mutant] - sizes[parent]))

    def play(playing: Sequence[int], lifetimes: int, round_: int) -> list[Floats]:
        # Most mutants are plainly worse, so at any level the first round is brief.
        counts = [lifetimes * depths[index] if round_ else lifetimes for index in playing]
        return context.live([genomes[index] for index in playing], counts, seeds[round_])

    def judge(results: list[Floats], playing: Sequence[int]) -> tuple[list[int], int]:
        if first_round:
            return [], 0
        first_round.extend(results)
        going_on = []
        for parent, *mutants in families:
            gains = {mutant: advantage(results, mutant, parent).mean for mutant in mutants}
            ranked = sorted(mutants, key=lambda mutant: -gains[mutant])
            challengers[parent] = [mutant for mutant in ranked[:CHALLENGERS] if gains[mutant] > 0]
            if challengers[parent]:
                going_on += [parent, *challengers[parent]]
        return going_on, SECOND_ROUND * context.settings.lifetimes

    results = race(len(trees), context.settings.lifetimes, play, judge)
    # The first round chose the challengers for their luck too, so only the second counts.
    second_round = [both[len(first) :] for both, first in zip(results, first_round, strict=True)]
    winners = []
    for parent, mutants in challengers.items():
        winner, widest = None, 0.0
        for mutant in mutants:
            gain, error, _ = advantage(second_round, mutant, parent)
            proof = PROOF_TO_SHRINK if sizes[mutant] < sizes[parent] else PROOF_TO_GROW
            if (margin := gain - proof * error) > widest:
                winner, widest = trees[mutant], margin
        winners.append(winner)
    return winners


def _gain(own: Floats, other: Floats) -> Estimate:
    """How much fitter one tree is than another, lifetime for lifetime."""
    if min(own.min(), other.min()) == -np.inf:  # a tree that fails loses to any that does not
        return Estimate(np.inf if own.min() > -np.inf else -np.inf, 0.0, len(own))
    return paired_difference(*np.broadcast_arrays(own, other))


def _with_mutants(context: GenerationContext, lineage: Lineage) -> list[Node]:
    """The lineage's tree, and then its mutants."""
    mutator, tree = context.mutator, lineage.tree
    sites = context.probe.actions(tree, lineage.states)
    mutations = mutator.growth + mutator.shrinkage * 2 + mutator.exchanges
    count = context.settings.mutants * (1 if tree.constants() else 3)
    mutants = [mutator.mutant(tree, sites, mutations) for _ in range(count)]
    return list(dict.fromkeys([tree, *context.inherit([tree, *mutants])]))
