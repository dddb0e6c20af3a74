"""How a search with many weights begins: successive halving (Jamieson and Talwalkar, 2016).

Which gait a linear policy finds is mostly luck, and shows early. So many starts are tuned briefly,
each with its own step size, and the better ones go on. A generation tunes one of them.
"""

from collections.abc import Sequence

import numpy as np

from sexp_rgp.ir.tree import Node
from sexp_rgp.search.catalog import linear_weights
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame
from sexp_rgp.search.lineages.probing import FULL, Whitening
from sexp_rgp.search.lineages.selection import CYCLE
from sexp_rgp.search.lineages.state import NO_RECORD, Lineage, SearchSettings, SearchState
from sexp_rgp.search.lineages.tuning import new_lineage, rewhitened, tuned, with_step_adapted

STARTS_SHARE = 0.17  # of the steps, for the first round; the others take a little more in all
WEIGHTS_A_START, LEAST_STARTS, MOST_STARTS = 4, 4, 24
KEPT = 0.6  # of the lineages, after each round
SEED_STEPS = (0.06, 0.15)  # of xNES
# By a start's step, how freely its biases move in the first rounds. With a free bias, one robot
# settles for a posture where feedback would have found a motion, and another needs it to stand.
BIASES = {0.3: 0.8, 0.7: 0.1, 0.12: 0.1, 0.25: 0.1}
FIRST_ROUNDS, FIRST_RIDGE = 2, 10.0  # the first states are too unlike the last to whiten by
FIRST_HORIZON = 0.2  # of an episode; each round adds as much again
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
    lineage, others = _older(context, lineages[0], state.hall), lineages[1:]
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
        for step in SEED_STEPS
    ]
    lineages += state.lineages
    if len({one.age for one in lineages}) > 1 or any(o.age % CYCLE or not o.age for o in lineages):
        return lineages
    lineages.sort(key=lambda one: -one.record)
    most = min(LEAST_STARTS + linear_weights(context.world) // WEIGHTS_A_START, MOST_STARTS)
    if _takes_starts(context.settings, state) and len(lineages) < most:
        turn, steps = len(lineages), list(BIASES)
        repeats = turn >= len(steps) and turn % 3 != 0 and lineages[0].step in steps
        step = lineages[0].step if repeats else steps[turn % len(steps)]
        tree = context.mutator.linear_tree(state.states)
        return [*lineages, new_lineage(context, tree, state.states, step)]
    winner, *others = lineages[: round(KEPT * len(lineages))]
    return [winner, *others] if others else [winner._replace(level=1, record=NO_RECORD)]


def _older(context: GenerationContext, lineage: Lineage, hall: HallOfFame) -> Lineage:
    rounds = lineage.age // CYCLE
    if rounds >= FIRST_ROUNDS and lineage.age % CYCLE == 0:
        lineage = with_step_adapted(lineage, hall)
    lineage = lineage._replace(horizon=min(FIRST_HORIZON * (rounds + 1), 1.0))
    # The states change fastest at first.
    if not rounds or (lineage.age % CYCLE == 0 and not lineage.xnes.learns_covariance):
        is_new = lineage.level == 0 and rounds < FIRST_ROUNDS
        whitening = Whitening(FIRST_RIDGE, BIASES.get(lineage.step, 1.0)) if is_new else FULL
        lineage = rewhitened(context, lineage, lineage.step, whitening)
    return tuned(context, lineage, context.settings.rates[0])


def _progress(context: GenerationContext, lineage: Lineage, seed: int) -> float:
    """Its return without what survival earns and a fall costs, or standing still would win."""
    flat, cost = context.primitives.flatten(lineage.tree), context.settings.survival_reward
    grid = np.tile(lineage.xnes.mean, (RANKING_EPISODES, 1, 1))
    return float(context.cut_short(1.0, is_young=True).score(flat, grid, 1, cost, seed).mean())
