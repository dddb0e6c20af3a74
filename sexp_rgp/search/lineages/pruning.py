"""How a search with many weights ends: one lineage loses its least weights while it is tuned.

Each validation puts a sparser policy in the hall of fame, and the last steps go to the best of
that path.
"""

import numpy as np

from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame
from sexp_rgp.search.lineages.polishing import polished_lineage, polishing_rates, share_left
from sexp_rgp.search.lineages.selection import CYCLE
from sexp_rgp.search.lineages.state import LATER_STEP, NO_RECORD, POLISHING, Lineage, SearchState
from sexp_rgp.search.lineages.tuning import new_lineage, rewhitened, trimmed, tuned, with_shared

LAST_STEP = 0.25  # of xNES, as a part of the lineage's first
KEPT = 0.92  # of the weights, in each cycle
TOLERANCE = 0.02  # of the best tree's gain over doing nothing, which pruning may lose for a time
# With so much of the steps left, a lineage that is far behind is given up; and then pruning ends.
FIRST_CHECK, LAST_TUNING = 0.8, 0.3
LEAST_HORIZON, SHORTENING = 0.25, 0.8  # of an episode; and of the horizon, in a generation


def prune(context: GenerationContext, state: SearchState) -> Lineage:
    """The polished lineage after one more generation."""
    lineage = polished_lineage(state) or _first(context, state)
    left = share_left(context.settings, state)
    if lineage.age % CYCLE == 0:
        lineage = _for_next_cycle(context, lineage, state, left)
    brief = context.cut_short(lineage.horizon if left > LAST_TUNING else 1)
    batches = len(context.outcomes)
    lineage = tuned(brief, lineage, polishing_rates(context.settings.rates[-1].step_size, left))
    lengths = [n for lived in context.outcomes[batches:] for n in lived["steps_taken"].tolist()]
    endings = [length for length in lengths if length < brief.horizon]
    if endings:  # twice as far as most of those that end
        needed = 2 * float(np.quantile(endings, 0.9)) / context.world.settings.max_steps
    else:  # a loss that short episodes do not show must come later
        needed = 0.0 if _keeps_up(lineage, state.hall) else 1.0
    return lineage._replace(
        horizon=min(max(needed, SHORTENING * lineage.horizon, LEAST_HORIZON), 1)
    )


def _for_next_cycle(
    context: GenerationContext, lineage: Lineage, state: SearchState, left: float
) -> Lineage:
    hall, most = state.hall, context.settings.constants
    if left < FIRST_CHECK and NO_RECORD < lineage.record < hall.best.score - hall.lead / 2:
        lineage = _from_leader(context, state, _present_step(context, lineage) / 2, left)
    elif left <= LAST_TUNING and _is_too_sparse(context, lineage, hall):
        lineage = _from_leader(context, state, _present_step(context, lineage), left)
    elif left > LAST_TUNING and lineage.age and _keeps_up(lineage, hall):
        most = min(most, int(KEPT * len(lineage.xnes.mean)))
    if not lineage.xnes.learns_covariance:
        brief = context.cut_short(lineage.horizon)
        lineage = rewhitened(brief, lineage, lineage.step * LAST_STEP ** (1 - left))
    return trimmed(context, lineage, 0, most)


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
    return _from_leader(context, state, LATER_STEP, 1.0)


def _from_leader(
    context: GenerationContext, state: SearchState, step: float, left: float
) -> Lineage:
    tree = state.hall.ranked()[0].tree
    states = with_shared(context, context.visit([tree])[0], state)
    lineage = new_lineage(context, tree, states, step)
    return lineage._replace(level=POLISHING, step=min(step / LAST_STEP ** (1 - left), 1))


def _present_step(context: GenerationContext, lineage: Lineage) -> float:
    """The step that would search as great a volume as the lineage now does."""
    whitened = context.probe.covariance(lineage.tree, lineage.states)
    own, usual = (np.linalg.slogdet(each)[1] for each in (lineage.xnes.covariance, whitened))
    return float(np.clip(np.exp((own - usual) / (2 * max(len(whitened), 1))), 1e-3, 1))
