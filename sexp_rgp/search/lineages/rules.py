"""Puts a rule before a tree, as in a decision list: where its tests hold, it takes its own action.

Tuning cannot find a small region in which quite another action pays. Thousands of random rules
can, and as they all have one shape, they race at the speed of tuned copies.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.estimates import paired_difference
from sexp_rgp.ir.tree import Node, constant, operation
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.probing import without_zeros
from sexp_rgp.search.lineages.sums import WeightedTerm, sum_of
from sexp_rgp.search.racing import Floats

MAX_FEATURES = 6  # in one race; each test weighs a few of them
TERMS = (1, 1, 2, 3)
MARGINS = -5, -1  # how far past its state a test's boundary lies, in deviations, as powers of two
P_ONE_TEST = 0.2
FIRST_STARTS, SURVIVORS, MORE_STARTS = 4, 1 / 5, 4
PROOF = 1.5  # the standard errors by which the winner must beat the tree alone
NEIGHBOURS = 4


def with_rule(context: GenerationContext, tree: Node, parsimony: float) -> Node | None:
    """The tree after the best of many rules, if that earns its nodes. It must have its slots."""
    mutator, random = context.mutator, context.random
    states = np.concatenate(context.visit([tree] * 3))
    features = [mutator.features[i] for i in random.permutation(len(mutator.features))]
    features = features[:MAX_FEATURES]
    columns = np.column_stack([context.probe.values(feature, states) for feature in features])
    count, leaf = context.settings.rule_candidates, _leaf(context)
    anchors = columns[random.choice(len(states), count, p=_chances(columns))]
    first, second = (_tests(columns, anchors, random) for _ in range(2))
    second[random.random(count) < P_ONE_TEST] = 0.0  # which always holds
    rules = np.hstack([first, second, _controls(context, count)])

    def shape(rule: Sequence[float], is_dense: bool) -> Node:
        ends = range(0, 2 * len(features) + 3, len(features) + 1)
        rows = [rule[a:b] for a, b in pairwise(ends)]
        tests = [_test(features, row) for row in rows if is_dense or any(row)]
        test = operation(op.AND, *tests) if tests[1:] else tests[0]
        action = leaf.with_args([constant(value) for value in rule[ends[-1] :]])
        return operation(op.IF, test if is_dense else without_zeros(test), action, tree)

    own = [one.value for one in tree.constants()]
    flat = context.primitives.flatten(shape(rules[0], True).with_constants([*rules[0], *own]))
    never = np.zeros(rules.shape[1])
    never[len(features)] = 1.0
    starts, totals = FIRST_STARTS, np.zeros(count)
    while True:
        rows = np.hstack([np.vstack([rules, never]), np.tile(own, (len(rules) + 1, 1))])
        scores = context.score(flat, np.broadcast_to(rows, (starts, *rows.shape)), 1)
        if len(rules) == 1:
            break
        gains = scores[:, :-1] - scores[:, -1:]
        # A rule that has changed nothing so far yields to one whose gains and losses cancel.
        totals += gains.sum(axis=0) - 1e-9 * ~gains.any(axis=0)
        best = np.argsort(-totals, kind="stable")[: max(1, int(len(rules) * SURVIVORS))]
        rules, totals, starts = rules[best], totals[best], min(starts * MORE_STARTS, count // 2)
    ruled = shape(rules[0].tolist(), False)
    gain, error, _ = paired_difference(*scores.T)
    cost = parsimony * (ruled.count_nodes() - tree.count_nodes())
    return ruled if gain - PROOF * error > cost / 2 and mutator.is_allowed(ruled, tree) else None


def _leaf(context: GenerationContext) -> Node:
    if context.world.controls:
        return operation(op.CONTROL)
    return Node(op.ACT, int(context.random.integers(len(context.world.actions))))


def _controls(context: GenerationContext, count: int) -> Floats:
    """For each rule, its continuous action. Most controls are at one of their bounds."""
    bounds = context.mutator.bounds
    parts = np.clip(context.random.uniform(-1, 2, (count, len(bounds))), 0, 1)
    return np.asarray(bounds[:, 0] + parts * (bounds[:, 1] - bounds[:, 0]))


def _chances(columns: Floats) -> Floats:
    """Of each state, that a rule is aimed at it. Most of an episode may be spent in one place."""
    scaled = columns / (columns.std(axis=0) + 1e-12)
    squares = (scaled**2).sum(axis=1)
    distances = np.maximum(squares[:, None] + squares - 2 * scaled @ scaled.T, 0)
    nearest = min(NEIGHBOURS, len(columns) - 1)
    room = np.sqrt(np.partition(distances, nearest, axis=1)[:, nearest])
    weights = room + room.mean() / 4 + 1e-12
    return np.asarray(weights / weights.sum())


def _tests(columns: Floats, anchors: Floats, random: np.random.Generator) -> Floats:
    """For each anchor, sparse weights and then a threshold, which its sum is a little over."""
    ranks = random.random(anchors.shape).argsort(axis=1)
    is_used = ranks < random.choice(TERMS, (len(anchors), 1))
    spreads = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1.0)
    weights = is_used * random.standard_normal(anchors.shape)
    margins = np.linalg.norm(weights, axis=1) * 2 ** random.uniform(*MARGINS, len(anchors))
    weights /= spreads
    return np.column_stack([weights, (weights * anchors).sum(axis=1) - margins])


def _test(features: Sequence[Node], row: Sequence[float]) -> Node:
    terms = [WeightedTerm(constant(w), f) for w, f in zip(row, features, strict=False)]
    return operation(op.AT_LEAST, sum_of(terms), constant(row[-1]))
