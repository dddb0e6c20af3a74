"""Two tests of whether the observations are all that there is to the state."""

import math
from collections.abc import Iterator

import numpy as np

from sexp_rgp.estimates import estimate
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.tabular.counts import Ints
from sexp_rgp.search.tabular.exploring import Steps
from sexp_rgp.search.tabular.model import Model, Plan

SURE = 5  # standard errors
# A slight departure does little harm, as with a natural in blackjack. This part of the variance may
# be explained by the past, and a forecast may be out by this part of the spread.
SLIGHT = 0.05
LEAST_EXPLAINED = 25  # a few rare outcomes can explain less than this by chance
LANDMARKS = 24  # the states whose visits are tested: those in most nearly half the episodes


def past_matters(model: Model, plan: Plan, steps: Steps) -> bool:
    """By analysis of variance: whether the past tells which steps will go better than usual."""
    values = np.append(plan.values.max(axis=0), 0.0)
    outcomes = steps["reward"] + values[steps["next"]]
    pairs = np.ravel_multi_index((steps["action"], steps["state"]), model.shape)
    is_better = (outcomes > _means(outcomes, pairs) + model.resolution).astype(float)
    shares, sizes = _means(is_better, pairs), np.bincount(pairs)[pairs]
    variances = shares * (1 - shares) * sizes / np.maximum(sizes - 1, 1)
    for histories in _histories(steps, pairs):
        explained = ((_means(is_better, histories) - shares) ** 2).sum()
        # Each history but one of a pair explains one step's variance by chance.
        freedom = 1 / np.bincount(histories)[histories] - 1 / sizes
        error = math.sqrt(2 * max((freedom * variances**2).sum(), 0.0))
        least = max(SURE * error, SLIGHT * variances.sum(), LEAST_EXPLAINED)
        if explained - (freedom * variances).sum() > least:
            return True
    return False


def _histories(steps: Steps, pairs: Ints) -> Iterator[Ints]:
    """Ways to divide each pair's steps: by the step before, or by whether a state was visited."""
    earlier = np.where(steps["time"] > 1, np.roll(pairs, 1) + 1, 0)
    yield np.unique(pairs * (pairs.max() + 2) + earlier, return_inverse=True)[1]
    places = np.arange(len(steps))
    firsts, states = places + 1 - steps["time"], int(steps["state"].max()) + 1
    visitors = np.bincount(np.unique(firsts * states + steps["state"]) % states)
    half = np.count_nonzero(steps["time"] == 1) / 2
    for state in np.argsort(abs(visitors - half), kind="stable")[:LANDMARKS]:
        latest = np.maximum.accumulate(np.where(steps["state"] == state, places, -1))
        yield 2 * pairs + (latest >= firsts)


def _means(numbers: Floats, groups: Ints) -> Floats:
    """For each number, the mean of its group."""
    return np.asarray(np.bincount(groups, numbers)[groups] / np.bincount(groups)[groups])


def forecast_fails(model: Model, plan: Plan, returns: Floats) -> bool:
    """Whether the plan's returns in fresh episodes are far from what the model gave for it."""
    own, spread = (plan.policy, model.states), max(model.spread(plan), float(returns.std()))
    # Any pair may have an outcome that has not yet been seen, and the plan favours the lucky.
    reach = float(np.ptp(np.append(plan.values.max(axis=0), 0.0))) + model.reward_range
    visits = model.visits(plan.policy)
    unseen = reach * float((visits / (model.tries[own] + 1)).sum())
    error = math.hypot(spread / math.sqrt(len(returns)), *(visits * plan.errors[own]).tolist())
    slack = SURE * (error + model.regret(plan)) + unseen + SLIGHT * spread
    return abs(estimate(returns).mean - plan.value) > slack
