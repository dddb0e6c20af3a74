"""One generation of each lineage: a step of tuning, or a new shape where one proves better."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from sexp_rgp.engine.genome import Genome
from sexp_rgp.estimates import Estimate, paired_difference
from sexp_rgp.ir.tree import Node
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.state import DEPTHS, LATER_STEP, NARROWING, Lineage
from sexp_rgp.search.lineages.xnes import XnesRates, new_xnes
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.validation import is_certain, learns

PAIRS_A_START = 3  # enough to compare; beyond that, a new start tells more than another copy
CHALLENGERS = 2  # new shapes that get more episodes against their parent
CONTEST_LENGTH = 4  # times the usual lifetimes
# The standard errors by which a challenger must win. One that is smaller needs less proof.
PROOF_TO_GROW, PROOF_TO_SHRINK = 1.5, 0.5


class Result(NamedTuple):
    tree: Node
    fitness: Floats

    def advantage(self, rival: "Result", toll: float) -> Estimate:
        """How much more this tree is worth than its rival, lifetime for lifetime."""
        own, other = self.fitness, rival.fitness
        if min(own.min(), other.min()) == -np.inf:  # a tree that fails loses to any that does not
            return Estimate(np.inf if own.min() > -np.inf else -np.inf, 0.0, len(own))
        gain = paired_difference(*np.broadcast_arrays(own, other))
        growth = self.tree.count_nodes() - rival.tree.count_nodes()
        return gain._replace(mean=gain.mean - toll * growth)


def climb(context: GenerationContext, lineages: Sequence[Lineage], toll: float) -> list[Lineage]:
    older = tuned(
        context, lineages, [context.settings.rates[lineage.level] for lineage in lineages]
    )
    families = [_shapes(context, lineage) for lineage in older]
    trees = [tree for family in families for tree in family]
    # Most new shapes are plainly worse, so at any level a first look at them is brief.
    lifetimes = [context.settings.lifetimes] * len(trees)
    results = map(Result, trees, context.live(context.genomes(trees), lifetimes))
    fields = []
    for family in families:
        parent, *others = islice(results, len(family))
        gains = [(other.advantage(parent, toll).mean, other.tree) for other in others]
        gains.sort(key=lambda pair: -pair[0])
        fields.append([tree for gain, tree in gains[:CHALLENGERS] if gain > 0])
    return _contest(context, older, fields, toll)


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
        pairs *= _lifetimes(context, lineage) * context.world.settings.episodes // episodes
        starts, pairs = max(1, pairs // PAIRS_A_START), PAIRS_A_START
    draws = xnes.sample(context.random, starts, pairs)
    copies, constants = np.tile(genome, (*draws.shape[:2], 1)), np.flatnonzero(slots >= 0)
    copies["value"][..., constants] = xnes.constants_at(draws)[..., slots[constants]]
    return draws, copies


def _lifetimes(context: GenerationContext, lineage: Lineage) -> int:
    return context.settings.lifetimes * DEPTHS[lineage.level]


def _shapes(context: GenerationContext, lineage: Lineage) -> list[Node]:
    """The lineage's tree, and then other shapes of it."""
    mutator, tree = context.mutator, lineage.xnes.tree
    sites = context.probe.actions(tree, lineage.states)
    changes = mutator.growth + mutator.shrinkage * 2 + mutator.exchanges
    count = context.settings.variants + (0 if tree.constants() else 2 * context.settings.pairs)
    shapes = [mutator.variant(tree, sites, changes) for _ in range(count)]
    return list(dict.fromkeys([tree, *context.inherit([tree, *shapes])]))


def _contest(
    context: GenerationContext, lineages: list[Lineage], fields: list[list[Node]], toll: float
) -> list[Lineage]:
    """Let each lineage defend itself against its challengers, on more episodes."""
    trees, lifetimes = [], []
    for lineage, field in zip(lineages, fields, strict=True):
        if field:
            trees += [lineage.xnes.tree, *field]
            count = CONTEST_LENGTH * _lifetimes(context, lineage)
            lifetimes += [count] * (1 + len(field))
    results = map(Result, trees, context.live(context.genomes(trees), lifetimes))
    winners = []
    for lineage, field in zip(lineages, fields, strict=True):
        if field:
            holder = next(results)
            margins = [_margin(next(results), holder, toll) for _ in field]
            if max(margins) > 0:
                lineage = reshaped(context, lineage, field[int(np.argmax(margins))])
        winners.append(lineage)
    return winners


def _margin(challenger: Result, holder: Result, toll: float) -> float:
    gain, error, _ = challenger.advantage(holder, toll)
    is_smaller = challenger.tree.count_nodes() < holder.tree.count_nodes()
    return gain - error * (PROOF_TO_SHRINK if is_smaller else PROOF_TO_GROW)


def reshaped(context: GenerationContext, lineage: Lineage, tree: Node) -> Lineage:
    deviations = LATER_STEP * NARROWING**lineage.level * context.probe.scales(tree, lineage.states)
    return lineage._replace(xnes=new_xnes(tree, deviations, lineage.xnes))
