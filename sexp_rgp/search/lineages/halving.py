"""How a search with many weights begins: successive halving (Jamieson and Talwalkar, 2016).

Which gait a linear policy finds is mostly luck, and shows early. So many starts are tuned briefly,
each with its own step size, and the better ones go on. A generation tunes one of them.
"""

from collections.abc import Sequence

import numpy as np

from sexp_rgp.ir.tree import Node
from sexp_rgp.search.catalog import linear_weights
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.dense_tuning import STARTS, tuned_densely
from sexp_rgp.search.lineages.state import CYCLE, NO_RECORD, Lineage, SearchSettings, SearchState
from sexp_rgp.search.lineages.tuning import new_lineage

STARTS_SHARE = 0.17  # of the steps, for the first round; the others take a little more in all
WEIGHTS_A_START, LEAST_STARTS, MOST_STARTS = 4, 4, 24
KEPT = 0.6  # of the lineages, after each round
SEED_STEPS, FEW_SEEDS = (0.06, 0.15), 2  # of xNES; with more seeds, each gets only the first
RANKING_EPISODES = 4


def is_halving(settings: SearchSettings, state: SearchState) -> bool:
    return settings.is_dense and (len(state.lineages) > 1 or _takes_starts(settings, state))


def _takes_starts(settings: SearchSettings, state: SearchState) -> bool:
    is_early = state.steps < STARTS_SHARE * settings.total_steps
    return is_early and all(lineage.age <= CYCLE for lineage in state.lineages)


def halve(
    context: GenerationContext, state: SearchState, seed_trees: Sequence[Node], seed: int
) -> tuple[list[Lineage], list[Lineage]]:
    """The lineages that rest, and the one that was tuned if it is worth validating."""
    lineages = _field(context, state, seed_trees)
    # One that is part way through its round, or else the youngest.
    lineages.sort(key=lambda one: (one.age % CYCLE == 0, one.age))
    lineage, others = tuned_densely(context, lineages[0]), lineages[1:]
    if lineage.age % CYCLE == 0:
        lineage = lineage._replace(record=_progress(context, lineage, seed))
    leads = lineage.age % CYCLE == 0 and all(lineage.record > one.record for one in others)
    return (others, [lineage]) if leads or not state.generation else ([*others, lineage], [])


def _field(
    context: GenerationContext, state: SearchState, seed_trees: Sequence[Node]
) -> list[Lineage]:
    """The lineages, with a new start or without the worst, if all have ended a round."""
    lineages = [
        new_lineage(context, tree, states, step)._replace(level=1)
        for tree, states in zip(seed_trees, context.visit(seed_trees), strict=True)
        for step in (SEED_STEPS if len(seed_trees) <= FEW_SEEDS else SEED_STEPS[:1])
    ]
    lineages += state.lineages
    if len({one.age for one in lineages}) > 1 or any(o.age % CYCLE or not o.age for o in lineages):
        return lineages
    lineages.sort(key=lambda one: -one.record)
    most = min(LEAST_STARTS + linear_weights(context.world) // WEIGHTS_A_START, MOST_STARTS)
    if _takes_starts(context.settings, state) and len(lineages) < most:
        turn = len(lineages)
        repeats = turn >= len(STARTS) and turn % 3 != 0 and lineages[0].level == 0
        start = lineages[0].start if repeats else turn % len(STARTS)
        tree = context.mutator.linear_tree(state.states)
        lineage = new_lineage(context, tree, state.states, STARTS[start].step)
        return [*lineages, lineage._replace(start=start)]
    winner, *others = lineages[: round(KEPT * len(lineages))]
    return [winner, *others] if others else [winner._replace(level=1, record=NO_RECORD)]


def _progress(context: GenerationContext, lineage: Lineage, seed: int) -> float:
    """Its return without what survival earns and a fall costs, or standing still would win."""
    flat, cost = context.primitives.flatten(lineage.tree), context.settings.survival_reward
    grid = np.tile(lineage.xnes.mean, (RANKING_EPISODES, 1, 1))
    return float(context.cut_short(1.0, is_young=True).score(flat, grid, 1, cost, seed).mean())
