"""One generation of each lineage: a step of xNES, then a race between its tree and its mutants."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from sexp_rgp.engine.genome import Genome
from sexp_rgp.estimates import Estimate, paired_difference
from sexp_rgp.ir.tree import Node
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.state import DEPTHS, LATER_STEP, NARROWING, Lineage
from sexp_rgp.search.lineages.xnes import XnesRates, new_xnes
from sexp_rgp.search.racing import Floats, race
from sexp_rgp.search.validation import is_certain, learns

PAIRS_A_START = 3  # enough to compare; beyond that, a new start tells more than another copy
CHALLENGERS = 2  # mutants that go on to a second round against their parent
SECOND_ROUND = 4  # times the lineage's usual lifetimes
# The standard errors by which a challenger must win. One that is smaller needs less proof.
PROOF_TO_GROW, PROOF_TO_SHRINK = 1.5, 0.5


def climb(
    context: GenerationContext, lineages: Sequence[Lineage], parsimony: float
) -> list[Lineage]:
    older = tuned(context, lineages, [context.settings.rates[one.level] for one in lineages])
    winners = _race_mutants(context, older, parsimony)
    return [
        lineage if tree is None else with_tree(context, lineage, tree)
        for lineage, tree in zip(older, winners, strict=True)
    ]


def _race_mutants(
    context: GenerationContext, lineages: Sequence[Lineage], parsimony: float
) -> list[Node | None]:
    """For each lineage, the mutant that proves better than its tree, if one does."""
    groups = [_with_mutants(context, lineage) for lineage in lineages]
    trees = [tree for group in groups for tree in group]
    genomes, sizes = context.genomes(trees), [tree.count_nodes() for tree in trees]
    depths = [DEPTHS[one.level] for one, own in zip(lineages, groups, strict=True) for _ in own]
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


def tuned(
    context: GenerationContext, lineages: Sequence[Lineage], rates: Sequence[XnesRates]
) -> list[Lineage]:
    """Each lineage a generation older, after one step of xNES."""
    genomes = context.genomes([lineage.xnes.tree for lineage in lineages])
    # Many copies with one episode each tell more than a few with many, unless they must learn.
    episodes = context.world.settings.episodes if any(map(learns, genomes)) else 1
    plans = [_tuned_copies(context, lineage, episodes) for lineage in lineages]
    scores = context.live_in_rows([copies for _, copies in plans], episodes)
    return [
        lineage._replace(xnes=lineage.xnes.updated(draws, grid, own), age=lineage.age + 1)
        for lineage, (draws, _), grid, own in zip(lineages, plans, scores, rates, strict=True)
    ]


def _tuned_copies(
    context: GenerationContext, lineage: Lineage, episodes: int
) -> tuple[Floats, Genome]:
    """xNES's draws and a genome for each, in a row for each start."""
    xnes = lineage.xnes
    genome, slots = context.primitives.flatten(xnes.tree)
    pairs = context.settings.pairs
    if not len(xnes.covariance):
        starts = 0
    elif is_certain(genome, context.evaluator):
        starts = 1
    else:
        lifetimes = context.settings.lifetimes * DEPTHS[lineage.level]
        pairs *= lifetimes * context.world.settings.episodes // episodes
        starts, pairs = max(1, pairs // PAIRS_A_START), PAIRS_A_START
    draws = xnes.sample(context.random, starts, pairs)
    # As plain bytes, since numpy would copy records a field at a time.
    copies = np.tile(genome.view(np.uint8), (*draws.shape[:2], 1)).view(genome.dtype)
    constants = np.flatnonzero(slots >= 0)
    copies["value"][..., constants] = xnes.constants_at(draws)[..., slots[constants]]
    return draws, copies


def _with_mutants(context: GenerationContext, lineage: Lineage) -> list[Node]:
    """The lineage's tree, and then its mutants."""
    mutator, tree = context.mutator, lineage.xnes.tree
    sites = context.probe.actions(tree, lineage.states)
    mutations = mutator.growth + mutator.shrinkage * 2 + mutator.exchanges
    count = context.settings.mutants + (0 if tree.constants() else 2 * context.settings.pairs)
    mutants = [mutator.mutant(tree, sites, mutations) for _ in range(count)]
    return list(dict.fromkeys([tree, *context.inherit([tree, *mutants])]))


def with_tree(context: GenerationContext, lineage: Lineage, tree: Node) -> Lineage:
    deviations = LATER_STEP * NARROWING**lineage.level * context.probe.scales(tree, lineage.states)
    return lineage._replace(xnes=new_xnes(tree, deviations, lineage.xnes))
