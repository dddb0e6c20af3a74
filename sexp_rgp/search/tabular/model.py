"""The Markov decision process that the counts describe, and its solution by dynamic programming.

An array of pairs has a row for each action and a column for each state. A policy is an action for
each state. With a `switch`, all the states are listed twice: before that time, and from it on.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from sexp_rgp.search.racing import Floats
from sexp_rgp.search.tabular.counts import END, Counts, Ints

# What a reward loses by waiting a whole horizon, as a power of e. No one of them suits all worlds.
IMPATIENCES = (1.0, 4.0, 0.25, 0.01)
SWEPT_HORIZONS, LEAST_SWEEPS = 3, 50  # the most that value iteration looks ahead
CONVERGED = 1e-7  # of the rewards' range
TINY = 1e-150
IMPROVEMENTS = 12
CLOCK_GAIN = 0.03  # what a clock must earn, in spreads of an episode's return
# Where fewer episodes end by themselves, the time limit is no deadline, but a window on the task.
ENDED_SHARE = 0.05
SWITCHES = (0.6, 0.8, 0.4, 0.93, 0.98)  # to try, as parts of the horizon
TIMING_WORK = 10**9  # in transitions
CHECK_EVERY = 12  # steps, so that loops of most short lengths come round
SWEEP_WORK = 5000  # what the calls for one sweep cost, in transitions


class Plan(NamedTuple):
    policy: Ints
    value: float  # its mean return, undiscounted and within the horizon
    discount: float
    values: Floats  # of the pairs, at that discount
    errors: Floats  # their standard errors, given the values of the states that follow
    switch: int = 0


class _Phase(NamedTuple):
    """A stretch of an episode in which each state has one action."""

    chances: csr_array
    rewards: Floats
    steps: int


class Model:
    """A pair that has not been tried is never chosen. A state with none tried ends the episode."""

    def __init__(self, counts: Counts, actions: int) -> None:
        self.counts, self.horizon, seen = counts, counts.horizon, counts.transitions
        self.shape = actions, len(counts.states)
        self.states = np.arange(len(counts.states))
        self.starts = counts.starts / counts.starts.sum()
        self._pairs = seen["action"] * len(self.states) + seen["state"]
        self.tries = self._summed(seen["count"])
        self.is_open = (self.tries > 0) | ~self.tries.any(axis=0)
        self.rewards = self._mean(seen["rewards"])
        means = seen["rewards"] / seen["count"]
        self.reward_range = float(np.ptp(means) or np.abs(means).max() or 1.0)
        self.resolution = CONVERGED * self.reward_range  # values that differ by less are equal
        self._open_rewards = np.where(self.is_open, self.rewards, -np.inf)
        chances, goes_on = seen["count"] / self.tries.flat[self._pairs], seen["next"] != END
        places = self._pairs[goes_on], seen["next"][goes_on]
        self._chances = csr_array((chances[goes_on], places), (self.tries.size, len(self.states)))
        self._ended_share = seen["count"][~goes_on].sum() / counts.starts.sum()  # of the episodes
        self.work = 0  # of following policies, in transitions

    def _summed(self, by_transition: Floats) -> Floats:
        sums = np.bincount(self._pairs, by_transition, math.prod(self.shape))
        return np.asarray(sums, float).reshape(self.shape)

    def _mean(self, by_transition: Floats) -> Floats:
        return np.asarray(self._summed(by_transition) / np.maximum(self.tries, 1))

    def _expected(self, values: Floats) -> Floats:
        """For each pair, the mean of these over the states that follow."""
        return np.asarray(self._chances @ values).reshape(self.shape)

    def iterated(self, rewards: Floats, discounts: Floats | float) -> Floats:
        """The values of the pairs, by value iteration."""
        # Where nothing ends, a change that all states share alters no choice.
        is_endless = not self._ended_share and self.tries.any(axis=0).all()
        is_shared = is_endless and isinstance(discounts, float)
        values = np.zeros(len(self.states))
        for _ in range(max(SWEPT_HORIZONS * self.horizon, LEAST_SWEEPS)):
            pairs = rewards + discounts * self._expected(values)
            change = pairs.max(axis=0) - values
            values += change
            if (np.ptp(change) if is_shared else abs(change).max()) < self.resolution:
                break
        return pairs

    def variances(self, values: Floats) -> Floats:
        """For each pair, that of its reward plus the value of the state that follows."""
        seen = self.counts.transitions
        after = np.append(values, 0.0)[seen["next"]]
        after -= (self.rewards + self._expected(values)).flat[self._pairs]
        squares = seen["squares"] + after * (2 * seen["rewards"] + after * seen["count"])
        variances = self._mean(squares)
        return np.where(variances > (self.resolution) ** 2, variances, 0.0)

    def plan(self, discount: float) -> Plan:
        values = self.iterated(self._open_rewards, discount)
        errors = np.sqrt(self.variances(values.max(axis=0)) / np.maximum(self.tries, 1))
        policy = values.argmax(axis=0)
        return Plan(policy, self.value(policy), discount, values, errors)

    def best_plan(self) -> Plan:
        """The best that is found of those that act alike at all times."""
        plans = [self.plan(math.exp(-each / self.horizon)) for each in IMPATIENCES]
        least = max(plan.value for plan in plans) - self.resolution
        return self._improved(next(plan for plan in plans if plan.value >= least))

    def timed_plan(self, plan: Plan) -> Plan | None:
        """One that acts otherwise once time is short, if there is a deadline and that pays."""
        least = plan.value + CLOCK_GAIN * self.spread(plan) + self.resolution
        values = np.zeros(len(self.states))
        for _ in range(self.horizon):  # backward induction, for the most that a clock could give
            values = (self._open_rewards + self._expected(values)).max(axis=0)
        if self._ended_share < ENDED_SHARE or (self.starts * values).sum() < least:
            return None
        best, limit = plan, self.work + TIMING_WORK
        for switch in dict.fromkeys(int(share * self.horizon) for share in SWITCHES):
            if switch and self.work < limit:
                timed = self._improved(plan._replace(policy=np.tile(plan.policy, 2), switch=switch))
                best = max(best, timed, key=lambda each: each.value)
        if best.value < least:
            return None
        advantages = self.gains(best.policy, best.switch)
        advantages /= np.maximum(self.visits(best.policy, best.switch), TINY)
        advantages[~np.tile(self.is_open, 2)] = -np.inf
        advantages[best.policy, np.arange(len(best.policy))] = 0.0
        return best._replace(values=advantages, errors=np.tile(plan.errors, 2))

    def _improved(self, plan: Plan) -> Plan:
        """Change the states that promise a gain: all of them, or else ever fewer of the best."""
        for _ in range(IMPROVEMENTS):
            gains = self.gains(plan.policy, plan.switch)
            most = gains.max(axis=0)
            changed = np.argsort(-most, kind="stable")[: np.count_nonzero(most > self.resolution)]
            while len(changed):
                policy = plan.policy.copy()
                policy[changed] = gains.argmax(axis=0)[changed]
                if (value := self.value(policy, plan.switch)) > plan.value + self.resolution:
                    plan = plan._replace(policy=policy, value=value)
                    break
                changed = changed[: len(changed) // 2]
            else:
                break
        return plan

    def _phases(self, policy: Ints, switch: int) -> Iterator[_Phase]:
        """An untried action is taken to go nowhere, for the worst of rewards."""
        durations = (switch, self.horizon - switch) if switch else (self.horizon,)
        for own, steps in zip(np.split(policy, len(durations)), durations, strict=True):
            chances = self._chances[own * len(self.states) + self.states]
            rewards, untried = self.rewards[own, self.states], ~self.is_open[own, self.states]
            if untried.any():
                places = (self.states[untried],) * 2
                chances += csr_array((np.ones(untried.sum()), places), chances.shape)
                rewards[untried] = self.rewards.min()
            yield _Phase(chances, rewards, steps)

    def _stepped(self, onward: csr_array, here: Floats, steps: int) -> list[Floats]:
        """The chance of being in each state, now and after each step until all is over."""
        found = [here, onward @ here]
        while len(found) <= steps and found[-1].any():
            found.append(onward @ found[-1])
        self.work += len(found) * (SWEEP_WORK + onward.nnz)
        return found

    def _visits(self, phases: Iterable[_Phase]) -> Iterator[Floats]:
        here = self.starts
        for chances, _, left in phases:
            visits, onward = np.zeros(len(self.states)), chances.T
            while left:
                *before, here = self._stepped(onward, here, min(left, CHECK_EVERY))
                repeats = 1
                if abs(here - before[0]).sum() < CONVERGED / self.horizon:
                    repeats = left // len(before)
                visits, left = visits + repeats * sum(before), left - repeats * len(before)
            yield visits

    def visits(self, policy: Ints, switch: int = 0) -> Floats:
        """To each state, in a mean episode."""
        return np.concatenate(list(self._visits(self._phases(policy, switch))))

    def value(self, policy: Ints, switch: int = 0) -> float:
        phases = list(self._phases(policy, switch))
        pairs = zip(self._visits(phases), phases, strict=True)
        return sum(float((visits * phase.rewards).sum()) for visits, phase in pairs)

    def gains(self, policy: Ints, switch: int = 0) -> Floats:
        """For each pair, what changing to it adds to the policy's value, to first order."""
        phases, here, occupancies = list(self._phases(policy, switch)), self.starts, []
        for chances, _, steps in phases:
            *before, here = self._stepped(chances.T, here, steps)
            occupancies.append(before)
        values, found = np.zeros(len(self.states)), list[Floats]()
        for chances, rewards, steps in reversed(phases):
            gains, before = np.zeros(self.shape), occupancies.pop()
            for _ in range(steps - len(before)):
                values, later = rewards + chances @ values, values
                self.work += SWEEP_WORK + chances.nnz
                if np.array_equal(values, later):
                    break
            for here in reversed(before):
                values, later = rewards + chances @ values, values
                gains += here * (self.rewards + self._expected(later) - values)
                self.work += SWEEP_WORK + self._chances.nnz
            found.insert(0, np.where(self.is_open, gains, np.minimum(gains.min(axis=0), 0.0)))
        return np.hstack(found)

    def gaps(self, plan: Plan) -> tuple[Floats, Floats]:
        """How far each pair's value is below that of the plan's action, and the standard error."""
        own = plan.policy, np.arange(len(plan.policy))
        errors = np.hypot(plan.errors, plan.errors[own])
        errors[own] = 0.0
        return plan.values[own] - plan.values, errors

    def regret(self, plan: Plan) -> float:
        """What the plan can be expected to lose, for want of more steps."""
        gaps, errors = self.gaps(plan)
        z = np.minimum(abs(gaps) / np.maximum(errors, TINY), 10)
        losses = errors * (np.exp(-z * z / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z))
        return float((self.visits(plan.policy) * losses.max(axis=0)).sum())

    def spread(self, plan: Plan) -> float:
        """About the standard deviation of an episode's return."""
        own, values = (plan.policy, self.states), plan.values.max(axis=0)
        of_starts = (self.starts * (values - (self.starts * values).sum()) ** 2).sum()
        of_steps = self.visits(plan.policy) * (plan.errors**2 * self.tries)[own]
        return math.sqrt(of_starts + of_steps.sum())
