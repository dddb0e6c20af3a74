"""One generation of each lineage: a step of xNES, then a race between its tree and its mutants."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.estimates import Estimate, paired_difference
from sexp_rgp.ir.tree import NO_SLOT, Node
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.probing import States, without_zeros
from sexp_rgp.search.lineages.state import DEPTHS, LATER_STEP, NARROWING, Lineage
from sexp_rgp.search.lineages.sums import terms_of
from sexp_rgp.search.lineages.user_primitives import Flat
from sexp_rgp.search.lineages.xnes import XnesRates, new_xnes
from sexp_rgp.search.racing import Floats, race
from sexp_rgp.search.validation import is_certain, learns

PAIRS_A_START = 3  # enough to compare; beyond that, a new start tells more than another copy
CYCLE = 4  # generations from one validation to the next, and from widening to trimming
IDLE = 0.5  # a weight this few of its own deviations from zero does nothing
MAX_TRIMMED = 30
CHALLENGERS = 2  # mutants that go on to a second round against their parent
SECOND_ROUND = 4  # times the lineage's usual lifetimes
# The standard errors by which a challenger must win. One that is smaller needs less proof.
PROOF_TO_GROW, PROOF_TO_SHRINK = 1.5, 0.5


def climb(
    context: GenerationContext, lineages: Sequence[Lineage], parsimony: float
) -> list[Lineage]:
    if not context.settings.climbs_apart:
        return _climb(context, lineages, parsimony)
    branches = [(context.branch(), lineage) for lineage in lineages]
    # The deepest first, so that the threads finish together.
    branches.sort(key=lambda branch: -branch[1].level)
    climbed = context.evaluator.executor.map(lambda b: _climb(b[0], b[1:], parsimony), branches)
    context.outcomes += [lived for branch, _ in branches for lived in branch.outcomes]
    return [lineage for [lineage] in climbed]


def _climb(
    context: GenerationContext, lineages: Sequence[Lineage], parsimony: float
) -> list[Lineage]:
    settings = context.settings
    if settings.max_constants:
        lineages = [_widened(context, one) if one.age % CYCLE == 0 else one for one in lineages]
    older = tuned(context, lineages, [settings.rates[one.level] for one in lineages])
    if settings.max_constants:
        older = [
            trimmed(context, one, most=MAX_TRIMMED) if one.age % CYCLE == 0 else one
            for one in older
        ]
    winners = _race_mutants(context, older, parsimony)
    return [
        lineage if tree is None else with_tree(context, lineage, tree)
        for lineage, tree in zip(older, winners, strict=True)
    ]


def _widened(context: GenerationContext, lineage: Lineage) -> Lineage:
    """Tuning moves the weights that matter away from zero, and the rest are trimmed again."""
    limit = context.settings.max_constants
    tree = context.mutator.with_products(lineage.tree, lineage.states, limit)
    return with_tree(context, lineage, tree)


def trimmed(context: GenerationContext, lineage: Lineage, most: int = 1) -> Lineage:
    """The lineage without its most idle terms, if it has any."""
    for _ in range(most):
        xnes, sums = lineage.xnes, [node for node in lineage.tree.parts() if node.code == op.ADD]
        slots = [term.weight.slot for node in sums for term in terms_of(node) if term.weight]
        distances = np.abs(xnes.mean) / np.sqrt(np.diag(xnes.covariance))
        if not (idle := [slot for slot in slots if distances[slot] < IDLE]):
            break
        lineage = lineage.moved(xnes.given_zero(min(idle, key=distances.__getitem__)))
        lineage = with_tree(context, lineage, without_zeros(lineage.tree))
    return lineage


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
    """Each lineage a generation older, after that generation's steps of xNES."""
    return [_tuned(context, *pair) for pair in zip(lineages, rates, strict=True)]


def _tuned(context: GenerationContext, lineage: Lineage, rates: XnesRates) -> Lineage:
    flat, xnes = context.primitives.flatten(lineage.tree), lineage.xnes
    # Many copies with one episode each tell more than a few with many, unless they must learn.
    episodes = context.world.settings.episodes if learns(flat.genome) else 1
    starts, pairs = _grid(context, lineage, flat, episodes)
    for _ in range(context.settings.tuning_steps if len(xnes.mean) else 0):
        draws = xnes.sample(context.random, starts, pairs)
        xnes = xnes.updated(draws, context.score(flat, xnes.constants_at(draws), episodes), rates)
    return lineage.moved(xnes)._replace(age=lineage.age + 1)


def _grid(
    context: GenerationContext, lineage: Lineage, flat: Flat, episodes: int
) -> tuple[int, int]:
    """How many starts a step of xNES gets, and how many pairs of copies for each."""
    pairs = context.settings.pairs
    if is_certain(flat.genome, context.evaluator):
        return 1, pairs
    lifetimes = context.settings.lifetimes * DEPTHS[lineage.level]
    pairs *= lifetimes * context.world.settings.episodes // episodes
    return max(1, pairs // PAIRS_A_START), PAIRS_A_START


def _with_mutants(context: GenerationContext, lineage: Lineage) -> list[Node]:
    """The lineage's tree, and then its mutants."""
    mutator, tree = context.mutator, lineage.tree
    sites = context.probe.actions(tree, lineage.states)
    mutations = mutator.growth + mutator.shrinkage * 2 + mutator.exchanges
    count = context.settings.mutants + (0 if tree.constants() else 2 * context.settings.pairs)
    mutants = [mutator.mutant(tree, sites, mutations) for _ in range(count)]
    return list(dict.fromkeys([tree, *context.inherit([tree, *mutants])]))


def new_lineage(context: GenerationContext, tree: Node, states: States, step: float) -> Lineage:
    values = [constant.value for constant in tree.constants()]
    xnes = new_xnes(values, step * context.probe.scales(tree, states))
    return Lineage(tree.with_constants(values), xnes, states)


def with_tree(context: GenerationContext, lineage: Lineage, tree: Node) -> Lineage:
    """The lineage in a new shape. The constants that it keeps, keep what is known of them."""
    constants = tree.constants()
    kept = {one.slot: index for index, one in enumerate(constants) if one.slot != NO_SLOT}
    if len(kept) < len(constants):
        step = LATER_STEP * NARROWING**lineage.level
        xnes = new_lineage(context, tree, lineage.states, step).xnes
    else:
        xnes = new_xnes([one.value for one in constants], np.ones(len(kept)))
    old, new = list(kept), list(kept.values())
    xnes.covariance[np.ix_(new, new)] = lineage.xnes.covariance[np.ix_(old, old)]
    return lineage._replace(tree=tree).moved(xnes._replace(usual_gain=lineage.xnes.usual_gain))
