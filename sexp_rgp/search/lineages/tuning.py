"""A lineage's constants: tuning them, adding weights of zero to tune, and trimming the idle."""

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import NO_SLOT, Node
from sexp_rgp.search.constraints import count_constants
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.probing import States, without_zeros
from sexp_rgp.search.lineages.state import LATER_STEP, NARROWING, Lineage
from sexp_rgp.search.lineages.sums import terms_of
from sexp_rgp.search.lineages.user_primitives import Flat
from sexp_rgp.search.lineages.xnes import Xnes, XnesRates
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.validation import is_certain, learns

IDLE = 0.5  # a weight this few of its own deviations from zero does nothing
MAX_PRUNED, MORE_STARTS = 8, 8  # in the second round of pruning


def new_lineage(context: GenerationContext, tree: Node, states: States, step: float) -> Lineage:
    mean = np.array([constant.value for constant in tree.constants()], float)
    xnes = Xnes(mean, step**2 * context.probe.covariance(tree, states))
    return Lineage(tree.with_constants(mean.tolist()), xnes, states, step=step)


def with_tree(
    context: GenerationContext, lineage: Lineage, tree: Node, step: float = LATER_STEP
) -> Lineage:
    """The lineage in a new shape. The constants that it keeps, keep what is known of them."""
    constants = tree.constants()
    kept = {one.slot: index for index, one in enumerate(constants) if one.slot != NO_SLOT}
    old, new = list(kept), list(kept.values())
    known = lineage.xnes.covariance[np.ix_(old, old)]
    covariance = known
    if new != list(range(len(constants))):
        fresh = context.probe.covariance(tree, lineage.states)
        covariance = _with_block(fresh * (step * NARROWING**lineage.level) ** 2, new, known)
    mean = np.array([constant.value for constant in constants], float)
    xnes = Xnes(mean, covariance, lineage.xnes.usual_gain)
    if lineage.xnes.velocity is not None:
        velocity = np.zeros(len(mean))
        velocity[new] = lineage.xnes.velocity[old]
        xnes = xnes._replace(velocity=velocity)
    return lineage._replace(tree=tree).moved(xnes)


def _with_block(covariance: Floats, rows: list[int], block: Floats) -> Floats:
    """With this block for these rows. The others stay as they are, given the values of those."""
    others = [row for row in range(len(covariance)) if row not in rows]
    deviations = np.sqrt(np.diag(covariance))
    units = np.outer(deviations[others], deviations[others])
    # A new weight moves the old ones that it resembles the other way, so that it adds what is new.
    own = covariance[np.ix_(others, others)]
    pull = covariance[np.ix_(rows, others)] / deviations[others] @ np.linalg.pinv(own / units)
    mixing = np.zeros((len(covariance), len(others)))
    mixing[others], mixing[rows] = np.eye(len(others)), pull / deviations[others]
    result = mixing @ own @ mixing.T
    result[np.ix_(rows, rows)] += block
    return np.asarray(result)


def tuned(context: GenerationContext, lineage: Lineage, rates: XnesRates) -> Lineage:
    """The lineage a generation older, after that generation's steps of xNES."""
    flat, xnes = context.primitives.flatten(lineage.tree), lineage.xnes
    episodes = _episodes(context, flat)
    starts, pairs = _grid(context, lineage, flat, episodes)
    # Or else it may learn to stand still, and never find that moving pays more.
    step_cost = context.settings.survival_reward if lineage.level == 0 else 0.0
    steps = context.settings.tuning_steps
    steps = -(-steps // 2) if learns(flat.genome) else steps  # it cannot run on a tape
    enough = context.steps + context.settings.tuning_budget
    for _ in range(steps if len(xnes.mean) else 0):
        draws = xnes.sample(context.random, starts, pairs)
        scores = context.score(flat, xnes.constants_at(draws), episodes, step_cost)
        if np.ptp(scores) == 0:  # as at a ceiling
            break
        xnes = xnes.updated(draws, scores, rates)
        if context.steps >= enough:
            break
    return lineage.moved(xnes)._replace(age=lineage.age + 1)


def _episodes(context: GenerationContext, flat: Flat) -> int:
    """Many copies with one episode each tell more than a few with many, unless they must learn."""
    return context.world.settings.episodes if learns(flat.genome) else 1


def _grid(
    context: GenerationContext, lineage: Lineage, flat: Flat, episodes: int
) -> tuple[int, int]:
    """How many starts a step of xNES gets, and how many pairs of copies for each."""
    pairs = context.settings.pairs
    if is_certain(flat.genome, context.evaluator):
        return 1, pairs
    pairs = pairs * context.settings.episodes * context.settings.depths[lineage.level] // episodes
    return max(2, pairs // context.settings.pairs_a_start), context.settings.pairs_a_start


def trimmed(context: GenerationContext, lineage: Lineage, idle: int, limit: float) -> Lineage:
    """Without up to so many idle terms, nor any more that it must lose to be within the limit."""
    xnes, zeroed = lineage.xnes, list[int]()
    excess = count_constants(context.primitives.memory.bound(lineage.tree)) - limit
    while len(zeroed) < max(idle, excess) and (slots := _weights(lineage.tree, zeroed)):
        distances = np.abs(xnes.mean[slots]) / np.sqrt(np.diag(xnes.covariance)[slots])
        if distances.min() >= IDLE and len(zeroed) >= excess:
            break
        zeroed.append(slots[distances.argmin()])
        xnes = xnes.given_zero(zeroed[-1])
    return _without_zeros(context, lineage, xnes) if zeroed else lineage


def pruned(context: GenerationContext, lineage: Lineage, parsimony: float) -> Lineage:
    """Without the terms that a race shows not to earn their nodes.

    A weight that does nothing can wander far from zero, so trimming alone would leave it.
    """
    flat, xnes = context.primitives.flatten(lineage.tree), lineage.xnes
    if not (slots := _weights(lineage.tree, [])):
        return lineage
    episodes = _episodes(context, flat)

    def scores(versions: list[Xnes], starts: int) -> Floats:
        means, starts = np.array([one.mean for one in versions]), max(2, starts // episodes)
        grid = np.broadcast_to(means, (starts, *means.shape))
        return np.asarray(context.score(flat, grid, episodes).mean(axis=0))

    starts = 1 if is_certain(flat.genome, context.evaluator) else context.settings.pruning_starts
    alone = scores([xnes.given_zero(slot) for slot in slots], starts)
    path, zeroed = [xnes], list[int]()
    for slot in np.array(slots)[np.argsort(-alone, kind="stable")[:MAX_PRUNED]].tolist():
        if slot in _weights(lineage.tree, zeroed):
            zeroed.append(slot)
            path.append(path[-1].given_zero(slot))
    sizes = [context.primitives.count_nodes(without_zeros(lineage.moved(x).tree)) for x in path]
    best = int(np.argmax(scores(path, MORE_STARTS * starts) - parsimony * np.array(sizes)))
    return _without_zeros(context, lineage, path[best]) if best else lineage


def _weights(tree: Node, zeroed: list[int]) -> list[int]:
    """The slots of the terms that could go next. A sum keeps its last."""
    sums = [terms_of(node) for node in tree.parts() if node.code == op.ADD]
    sums = [[t for t in terms if not (t.weight and t.weight.slot in zeroed)] for terms in sums]
    return [term.weight.slot for terms in sums if terms[1:] for term in terms if term.weight]


def _without_zeros(context: GenerationContext, lineage: Lineage, xnes: Xnes) -> Lineage:
    lineage = lineage.moved(xnes)
    return with_tree(context, lineage, without_zeros(lineage.tree))
