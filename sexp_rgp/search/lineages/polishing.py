"""The last part of a search, which goes to one lineage that only tunes and trims the best tree.

The best of many validation scores is partly luck, and hides rare failures. Long tuning on ever new
starts meets those failures, and so removes them.
"""

from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.state import CYCLE, POLISHING, Lineage, SearchSettings, SearchState
from sexp_rgp.search.lineages.tuning import new_lineage, pruned, trimmed, tuned
from sexp_rgp.search.lineages.xnes import XnesRates

FIRST_STEP, LAST_STEP = 0.12, 0.065  # of xNES, in units of each constant's scale
STEP_SIZE, FIRST_SHAPING = 4.0, 0.7
SLOWING = 0.6  # the last part of the steps, in which the step size falls so that noise dies away
TRIM_FROM = 30  # steps of xNES, by which a weight that matters has left zero


def is_polishing(settings: SearchSettings, state: SearchState) -> bool:
    is_late = 0 < settings.total_steps - state.steps <= settings.polishing_steps
    return is_late and can_polish(settings, state)


def can_polish(settings: SearchSettings, state: SearchState) -> bool:
    """Without chance there are no rare failures to remove, but there may be weights."""
    has_work = state.hall.spread > 0 or (settings.is_dense and bool(state.hall.members))
    return has_work and bool(state.hall.ranked()[0].tree.constants())


def polish(context: GenerationContext, state: SearchState) -> Lineage:
    """The polished lineage after one more generation."""
    lineage = polished_lineage(state) or _from_leader(context, state)
    left = share_left(context.settings, state)
    rates = XnesRates(STEP_SIZE * slowing(left), 1 - (1 - FIRST_SHAPING) * left**2)
    lineage = tuned(context, lineage, rates)
    narrowing = (LAST_STEP / FIRST_STEP) ** min(1, context.steps / context.settings.polishing_steps)
    lineage = lineage._replace(xnes=lineage.xnes.narrowed(narrowing))
    if context.settings.widens and lineage.age % CYCLE == 2 and left > 1 - SLOWING:
        lineage = pruned(context, lineage, state.hall.parsimony)
    is_ripe = lineage.age * context.settings.tuning_steps >= TRIM_FROM
    return trimmed(context, lineage, 1, context.settings.constants) if is_ripe else lineage


def share_left(settings: SearchSettings, state: SearchState) -> float:
    return (settings.total_steps - state.steps) / settings.polishing_steps


def slowing(left: float) -> float:
    return min(1, left / SLOWING + 0.05)


def polished_lineage(state: SearchState) -> Lineage | None:
    return next((one for one in state.lineages if one.level == POLISHING), None)


def _from_leader(context: GenerationContext, state: SearchState) -> Lineage:
    tree = state.hall.ranked()[0].tree
    [states] = context.visit([tree])
    if not context.settings.widens:  # or else they have had their trial
        tree = context.mutator.with_every_term(tree, states)
    return new_lineage(context, tree, states, FIRST_STEP)._replace(level=POLISHING)
