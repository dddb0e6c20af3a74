"""How a search with many weights ends: one lineage loses its least weights while it is tuned.

Each validation puts a sparser policy in the hall of fame, and the last steps go to the best of
that path.
"""

import numpy as np

from sexp_rgp.search.catalog import linear_weights
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame
from sexp_rgp.search.lineages.horizons import USUAL_HORIZON
from sexp_rgp.search.lineages.polishing import polished_lineage, polishing_rates, share_left
from sexp_rgp.search.lineages.selection import CYCLE
from sexp_rgp.search.lineages.state import LATER_STEP, NO_RECORD, POLISHING, Lineage, SearchState
from sexp_rgp.search.lineages.tuning import (
    new_lineage,
    rewhitened,
    trimmed,
    tuned,
    with_shared,
    with_step_adapted,
)

LAST_STEP = 0.2  # of xNES, as a part of the lineage's first
KEPT = 0.92  # of the weights, in each cycle
TOLERANCE = 0.02  # of the best tree's gain over doing nothing, which pruning may lose for a time
LEVEL = 0.005  # of that gain: three trees that come so near the best show that tuning has stalled
FEW = 2.75  # 30 of 36 weights, and 60 of 100, since more observations overlap more
# By the part of the steps that is left: when a lineage that is far behind may first be given up,
# when its step ceases to adapt, and when pruning ends.
FIRST_CHECK, ADAPTING, LAST_TUNING = 0.8, 0.6, 0.35
LENGTHENING = 3  # of the horizon, when validation shows a loss or a stall


def prune(context: GenerationContext, state: SearchState) -> Lineage:
    """The polished lineage after one more generation."""
    lineage = polished_lineage(state) or _first(context, state)
    left = share_left(context.settings, state)
    if lineage.age % CYCLE == 0:
        lineage = _for_next_cycle(context, lineage, state, left)
    # A short horizon that early endings do not call for hides what comes of a long run.
    if left <= LAST_TUNING and lineage.horizon >= USUAL_HORIZON:
        lineage = lineage._replace(horizon=1.0)
    return tuned(context, lineage, polishing_rates(context.settings.rates[-1].step_size, left))


def _for_next_cycle(
    context: GenerationContext, lineage: Lineage, state: SearchState, left: float
) -> Lineage:
    hall, most = state.hall, context.settings.constants
    if left < FIRST_CHECK and NO_RECORD < lineage.record < hall.best.score - hall.lead / 2:
        lineage = _again(context, lineage, state, left, 0.5)
    elif left <= LAST_TUNING and _is_too_sparse(context, lineage, hall):
        lineage = _again(context, lineage, state, left, 1.0)
    elif left > LAST_TUNING and lineage.age and _can_spare(context, lineage, hall):
        most = min(most, int(KEPT * len(lineage.xnes.mean)))
    if left > ADAPTING and not lineage.xnes.learns_covariance:
        lineage = with_step_adapted(lineage, hall)
    if not _keeps_up(lineage, hall) or (_is_level(hall) and lineage.horizon >= USUAL_HORIZON):
        lineage = lineage._replace(horizon=min(LENGTHENING * lineage.horizon, 1.0))
    if not lineage.xnes.learns_covariance:
        lineage = rewhitened(context, lineage, lineage.step * LAST_STEP ** (1 - left))
    return trimmed(context, lineage, 0, most)


def _can_spare(context: GenerationContext, lineage: Lineage, hall: HallOfFame) -> bool:
    """A tree that has few weights for its world keeps them for as long as it is gaining."""
    few = FEW * linear_weights(context.world) ** (2 / 3) * (lineage.tree.count_tests() + 1)
    return _keeps_up(lineage, hall) and (len(lineage.xnes.mean) > few or _is_level(hall))


def _is_level(hall: HallOfFame) -> bool:
    return sum(one.score >= hall.best.score - LEVEL * hall.lead for one in hall.members) >= 3


def _keeps_up(lineage: Lineage, hall: HallOfFame) -> bool:
    least = hall.best.score - hall.best.standard_error - TOLERANCE * hall.lead
    return not NO_RECORD < lineage.record < least


def _is_too_sparse(context: GenerationContext, lineage: Lineage, hall: HallOfFame) -> bool:
    leader, nodes = hall.ranked()[0], context.primitives.count_nodes(lineage.tree)
    lag = hall.penalised_fitness(leader) - (lineage.record - hall.parsimony * nodes)
    is_sparser = len(lineage.xnes.mean) < len(leader.tree.constants())
    return is_sparser and lag > 2 * leader.standard_error


def _first(context: GenerationContext, state: SearchState) -> Lineage:
    """A lineage that is on its way may be behind one that stands still, and so comes first."""
    grown = [one for one in state.lineages if one.age >= CYCLE and one.level]
    if field := grown if len(state.lineages) == 1 else state.lineages:
        best = max(field, key=lambda one: one.record)
        return best._replace(age=0, level=POLISHING, record=NO_RECORD)
    return _from_leader(context, state, LATER_STEP)


def _from_leader(context: GenerationContext, state: SearchState, step: float) -> Lineage:
    tree = state.hall.ranked()[0].tree
    states = with_shared(context, context.visit([tree])[0], state)
    return new_lineage(context, tree, states, step)._replace(level=POLISHING)


def _again(
    context: GenerationContext, lineage: Lineage, state: SearchState, left: float, narrowing: float
) -> Lineage:
    """The leader in its place, with steps that search as great a volume, but for `narrowing`."""
    whitened = context.probe.covariance(lineage.tree, lineage.states)
    own, usual = (np.linalg.slogdet(each)[1] for each in (lineage.xnes.covariance, whitened))
    step = float(np.clip(narrowing * np.exp((own - usual) / (2 * max(len(whitened), 1))), 1e-3, 1))
    first_step = min(step / LAST_STEP ** (1 - left), 1.0)
    return _from_leader(context, state, step)._replace(step=first_step, horizon=lineage.horizon)
