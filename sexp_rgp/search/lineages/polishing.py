"""The last part of a search, which goes to one lineage that only tunes and trims the best tree.

The best of many exam scores is partly luck, and hides rare failures. Long tuning on ever new
starts meets those failures, and so removes them.
"""

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.search.lineages.climbing import reshaped, tuned
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.probing import without_zeros
from sexp_rgp.search.lineages.state import POLISHING, Effort, Lineage, Standing
from sexp_rgp.search.lineages.sums import terms_of
from sexp_rgp.search.lineages.xnes import Pace, new_tuner

FIRST_STEP, LAST_STEP = 0.12, 0.065  # the tuner's, in units of each constant's scale
STRIDE, FIRST_TEMPER = 4.0, 0.7
SLOWING = 0.6  # the last part of the steps, in which strides shorten so that their noise dies away
TRIM_FROM = 30  # generations, by which a weight that matters has left zero
IDLE = 0.5  # a weight this few of its own deviations from zero does nothing


def is_polishing(effort: Effort, standing: Standing) -> bool:
    is_late = 0 < effort.total_steps - standing.steps <= effort.polishing_steps
    return is_late and standing.hall.spread > 0 and bool(standing.hall.ranked()[0].tree.constants())


def polish(context: GenerationContext, standing: Standing) -> Lineage:
    """The polished lineage after one more generation."""
    lineage = polished_lineage(standing) or _from_leader(context, standing)
    left = (context.effort.total_steps - standing.steps) / context.effort.polishing_steps
    pace = Pace(STRIDE * min(1, left / SLOWING + 0.05), 1 - (1 - FIRST_TEMPER) * left**2)
    [lineage] = tuned(context, [lineage], [pace])
    narrowing = (LAST_STEP / FIRST_STEP) ** min(1, context.steps / context.effort.polishing_steps)
    lineage = lineage._replace(tuner=lineage.tuner.narrowed(narrowing))
    return _trimmed(context, lineage) if lineage.age >= TRIM_FROM else lineage


def polished_lineage(standing: Standing) -> Lineage | None:
    return next((one for one in standing.lineages if one.level == POLISHING), None)


def _from_leader(context: GenerationContext, standing: Standing) -> Lineage:
    tree = standing.hall.ranked()[0].tree
    [states] = context.visit([tree])
    tree = context.mutator.with_every_term(tree, states)
    tuner = new_tuner(tree, FIRST_STEP * context.probe.scales(tree, states))
    return Lineage(tuner, states, level=POLISHING)


def _trimmed(context: GenerationContext, lineage: Lineage) -> Lineage:
    """The lineage without its most idle term, if it has one."""
    tuner = lineage.tuner
    sums = [node for node in tuner.tree.parts() if node.code == op.ADD]
    slots = [term.weight.slot for node in sums for term in terms_of(node) if term.weight]
    distances = np.abs(tuner.mean) / np.sqrt(np.diag(tuner.covariance))
    if not (idle := [slot for slot in slots if distances[slot] < IDLE]):
        return lineage
    tuner = tuner.given_zero(min(idle, key=distances.__getitem__))
    return reshaped(context, lineage._replace(tuner=tuner), without_zeros(tuner.tree))
