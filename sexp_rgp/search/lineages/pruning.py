"""How a search with many weights ends: one lineage loses its least weights while it is tuned.

Each validation puts a sparser policy in the hall of fame, and the last steps go to the best of
that path.
"""

import math
from collections.abc import Sequence

from sexp_rgp.ir.tree import Node
from sexp_rgp.search.catalog import linear_weights
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.dense_tuning import (
    GROWN_STEP,
    NOISY,
    after_validation,
    keeps_up,
    tuned_densely,
)
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame, Member
from sexp_rgp.search.lineages.polishing import polished_lineage, share_left, slowing
from sexp_rgp.search.lineages.state import CYCLE, NO_RECORD, POLISHING, Lineage, SearchState
from sexp_rgp.search.lineages.tuning import new_lineage, trimmed
from sexp_rgp.worlds.world import World

# Of xNES, as a part of the lineage's first. Noise would drown what shorter steps show.
LAST_STEP, NOISY_LAST_STEP = 0.2, 0.35
FIRST_VISITS = 4  # episodes of the least horizon, in which a regulator still moves
STALL = 0.08  # of the steps, with no gain
KEPT = 0.92  # of the weights, in each cycle
LEVEL = 0.005  # of the gain over doing nothing: three trees so near the best show a stall
FEW = 2.75  # 29 of 36 weights, and 59 of 100, since more observations overlap more
# Of that gain, what having few weights may cost: while tuning may yet make it up, and in the end.
PASSING_LOSS, LASTING_LOSS = 0.15, 0.05
# By the part of the steps that is left: when a lineage that is far behind may first be given up,
# and when pruning ends.
FIRST_CHECK, LAST_TUNING = 0.8, 0.35


def prune(context: GenerationContext, state: SearchState) -> Lineage:
    """The polished lineage after one more generation."""
    lineage = polished_lineage(state) or _first(context, state)
    left = share_left(context.settings, state)
    if lineage.age % CYCLE == 0:
        lineage = _for_next_cycle(context, lineage, state, left)
    if left <= LAST_TUNING:
        lineage = lineage._replace(horizon=1.0)
    narrowing = (NOISY_LAST_STEP if lineage.noise > NOISY else LAST_STEP) ** (1 - left)
    return tuned_densely(context, lineage, narrowing, slowing(left))


def _for_next_cycle(
    context: GenerationContext, lineage: Lineage, state: SearchState, left: float
) -> Lineage:
    hall, most = state.hall, context.settings.constants
    step = min(lineage.step, GROWN_STEP)
    if left < FIRST_CHECK and NO_RECORD < lineage.record < hall.best.score - hall.lead / 2:
        lineage = _from_leader(context, state, step / 2)._replace(horizon=lineage.horizon)
    elif left <= LAST_TUNING and _is_too_sparse(context, lineage, hall):
        lineage = _from_leader(context, state, step)
    elif left > LAST_TUNING and lineage.age and _can_spare(context, lineage, state):
        most = min(most, int(KEPT * len(lineage.xnes.mean)))
    return trimmed(context, lineage, 0, most)


def has_few_weights(tree: Node, world: World) -> bool:
    """Whether it is within the user's limit, or else small beside full sums in all its leaves."""
    few = FEW * (linear_weights(world) * (tree.count_tests() + 1)) ** (2 / 3)
    return len(tree.constants()) <= (world.settings.max_constants or few)


def finalists(members: Sequence[Member], lead: float, world: World) -> list[Member]:
    """Those with few weights, and any other that is far better than all of them."""
    few = [one for one in members if has_few_weights(one.tree, world)]
    enough = max((one.score for one in few), default=-math.inf) + LASTING_LOSS * lead
    return [one for one in members if one in few or one.score > enough]


def _can_spare(context: GenerationContext, lineage: Lineage, state: SearchState) -> bool:
    """A tree that has few weights keeps them for as long as it is gaining."""
    if not has_few_weights(lineage.tree, context.world):
        return keeps_up(lineage.record, state.hall, PASSING_LOSS)
    is_idle = state.steps - state.steps_at_gain > STALL * context.settings.total_steps
    return (is_idle or _is_level(state.hall)) and keeps_up(lineage.record, state.hall)


def _is_level(hall: HallOfFame) -> bool:
    return sum(one.score >= hall.best.score - LEVEL * hall.lead for one in hall.members) >= 3


def _is_too_sparse(context: GenerationContext, lineage: Lineage, hall: HallOfFame) -> bool:
    leader, nodes = hall.ranked()[0], context.primitives.count_nodes(lineage.tree)
    if not has_few_weights(leader.tree, context.world):
        return not keeps_up(lineage.record, hall, PASSING_LOSS)
    lag = hall.penalised_fitness(leader) - (lineage.record - hall.parsimony * nodes)
    is_sparser = len(lineage.xnes.mean) < len(leader.tree.constants())
    return is_sparser and lag > 2 * leader.standard_error


def _first(context: GenerationContext, state: SearchState) -> Lineage:
    """A lineage that is on its way may be behind one that stands still, and so comes first."""
    grown = [one for one in state.lineages if one.age >= CYCLE and one.level]
    if field := grown if len(state.lineages) == 1 else state.lineages:
        best = max(field, key=lambda one: one.record)
        return best._replace(age=0, level=POLISHING, record=NO_RECORD)
    return _from_leader(context, state, GROWN_STEP)


def _from_leader(context: GenerationContext, state: SearchState, step: float) -> Lineage:
    leader = state.hall.ranked()[0]
    [states] = context.cut_short(0.0).visit([leader.tree], FIRST_VISITS)
    lineage = new_lineage(context, leader.tree, states, step)._replace(level=POLISHING)
    return after_validation(lineage, leader, state.hall)
