"""Tuning where a linear policy has many weights, and the episodes allow only some hundred updates.

That is too few for xNES to learn a covariance. So its steps are whitened by the states that the
lineage meets, and momentum pools what several small batches show.
"""

import math
from typing import NamedTuple

import numpy as np

from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame, Member
from sexp_rgp.search.lineages.horizons import lengthened, next_horizon
from sexp_rgp.search.lineages.probing import States, Whitening
from sexp_rgp.search.lineages.state import CYCLE, NO_RECORD, Lineage
from sexp_rgp.search.lineages.tuning import tuned
from sexp_rgp.search.lineages.xnes import XnesRates, better_half

# A young lineage follows its best copies, whatever becomes of the rest. A grown one goes by ranks,
# which ignore the falls that its own steps cause, unless its tree fails too: then it goes by gains.
BY_GAINS = XnesRates(2.5, 0.5, momentum=0.65, learns_covariance=False)
BY_RANKS = BY_GAINS._replace(shaping=0.0, utility=np.negative)
BY_BEST = BY_RANKS._replace(step_size=1.5, utility=better_half)

GROWN_STEP = 0.17  # of xNES, for controls whose size is their range
NIMBLE = 25  # weights. An update of more holds more noise, so a grown tree of more moves slower
SIZES = 0.1, 25.0  # of the controls before clipping, between which the step goes as their root
FIRST_CYCLES, YOUNG_RIDGE = 2, 5.0  # the first states are too unlike the last to whiten by
GROWN = Whitening(range=0.15)  # or a feature that is mostly still would get huge weights
VISITS, SEEN_HORIZON = 2, 0.25
NEW_STATES, STATES_KEPT = 128, 512
# The spread of an episode, as a part of the best tree's gain over doing nothing. Ranks are used up
# to the second, and as tuning slows, only up to the first.
NOISY, VERY_NOISY = 0.025, 0.08
TOLERANCE = 0.02  # of that gain, by which a lineage may fall behind for a time


class Start(NamedTuple):
    """How a young lineage is tuned."""

    step: float
    bias: float  # how freely its biases move in the first cycles
    rates: XnesRates


# With a free bias, one robot settles for a posture where feedback would have found a motion, and
# another needs it to stand. Long steps find gaits, and short ones the narrow range of a regulator.
STARTS = (
    Start(0.28, 1.0, BY_BEST),
    Start(0.55, 0.1, BY_BEST),
    Start(0.13, 0.1, BY_BEST),
    Start(0.35, 1.0, BY_GAINS._replace(step_size=1.5, shaping=0.8)),
)


def tuned_densely(
    context: GenerationContext, lineage: Lineage, narrowing: float = 1.0, slowing: float = 1.0
) -> Lineage:
    """The lineage a generation older. The factors are of its copies' steps and of its own."""
    start, is_young = STARTS[lineage.start], lineage.level == 0
    lineage = lineage._replace(states=_states_now(context, lineage))
    step, whitening = lineage.step, GROWN
    if is_young:
        bias = start.bias if lineage.age < FIRST_CYCLES * CYCLE else 1.0
        whitening = GROWN._replace(ridge=YOUNG_RIDGE, bias=bias)
    else:
        size = np.clip(context.probe.control_size(lineage.tree, lineage.states), *SIZES)
        step = narrowing * min(step, GROWN_STEP) * math.sqrt(size)
    covariance = step**2 * context.probe.covariance(lineage.tree, lineage.states, whitening)
    lineage = lineage._replace(xnes=lineage.xnes._replace(covariance=covariance))
    is_noisy = lineage.noise > max(NOISY, slowing * VERY_NOISY)
    rates = start.rates if is_young else BY_GAINS if is_noisy else BY_RANKS
    if not is_young:
        slowing *= math.sqrt(NIMBLE / max(len(lineage.xnes.mean), NIMBLE))
    rates, done = rates._replace(step_size=slowing * rates.step_size), len(context.outcomes)
    lineage = tuned(context.cut_short(lineage.horizon, is_young), lineage, rates)
    lengths = [n for lived in context.outcomes[done:] for n in lived["steps_taken"].tolist()]
    horizon = next_horizon(lineage.horizon, lengths, context.world.settings.max_steps)
    return lineage._replace(horizon=horizon)


def after_validation(lineage: Lineage, member: Member, hall: HallOfFame) -> Lineage:
    """A loss on whole episodes may come of something beyond the horizon."""
    horizon = lineage.horizon if keeps_up(member.score, hall) else lengthened(lineage.horizon)
    return lineage._replace(horizon=horizon, noise=member.spread / (hall.lead or math.inf))


def keeps_up(score: float, hall: HallOfFame, tolerance: float = TOLERANCE) -> bool:
    least = hall.best.score - hall.best.standard_error - tolerance * hall.lead
    return not NO_RECORD < score < least


def _states_now(context: GenerationContext, lineage: Lineage) -> States:
    """The latest that it has met. Those of its copies would count each fall that a step causes."""
    trees, xnes, brief = [lineage.tree], lineage.xnes, context.cut_short(SEEN_HORIZON)
    if lineage.level == 0:  # its own tree may yet do nothing
        copies = xnes.constants_at(context.random.standard_normal((VISITS, len(xnes.mean))))
        trees = [lineage.tree.with_constants(copy) for copy in copies.tolist()]
    seen = brief.visit(trees, VISITS // len(trees))
    if lifetimes := NEW_STATES // max(sum(map(len, seen)), 1):
        seen += brief.visit(trees, lifetimes)
    return np.concatenate([*seen, lineage.states])[:STATES_KEPT]
