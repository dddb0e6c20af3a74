"""Tunes a vector of constants with an evolution strategy that learns their covariance.

The update is that of xNES (Glasmachers and others, 2010), but by default from gains and not from
ranks. Ranks seek the best typical episode, and would take a small steady gain at the price of a
rare disaster.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sexp_rgp.search.racing import Floats

MEMORY = 0.9  # of the usual gain, from one step to the next
FORGOTTEN = 1e12  # a usual gain this many times the present one would stall tuning for good
LEARNING, FASTEST = 2.0, 0.5  # the covariance's rate for each draw and entry, and its limit


class XnesRates(NamedTuple):
    step_size: float  # the mean's move, in deviations, if the scores lie on a perfect slope
    shaping: float  # fitness shaping: gains count to this power, so a low one mutes disasters
    utility: Callable[[Floats], Floats] | None = None  # of ranks from 0 to 1, in place of gains
    momentum: float = 0.0  # the part of the mean's last move that it makes again
    learns_covariance: bool = True


def better_half(ranks: Floats) -> Floats:
    """The utilities of xNES and CMA-ES."""
    return np.asarray(np.maximum(-np.log(2 * ranks), 0.0))


class _Fields(NamedTuple):
    mean: Floats
    covariance: Floats
    usual_gain: float = 0.0  # a running root mean square
    velocity: Floats | None = None  # the mean's last move, where there is momentum


class Xnes(_Fields):
    @cached_property
    def root(self) -> Floats:
        """The covariance's Cholesky factor, which holds for constants of very unlike sizes."""
        deviations = np.sqrt(np.diag(self.covariance))
        correlation = self.covariance / np.outer(deviations, deviations)
        root = np.linalg.cholesky(correlation + 1e-9 * np.eye(len(deviations)))
        return np.asarray(root * deviations[:, np.newaxis])

    def sample(self, random: np.random.Generator, starts: int, pairs: int) -> Floats:
        """For each start, its own standard normal draws, in mirrored pairs so that luck cancels."""
        draws = random.standard_normal((starts, pairs, len(self.covariance)))
        return np.concatenate([draws, -draws], axis=1)

    def constants_at(self, draws: Floats) -> Floats:
        steps = draws.reshape(-1, len(self.mean)) @ self.root.T  # quicker than a stack of products
        steps += self.mean
        return steps.reshape(draws.shape)

    def updated(self, draws: Floats, scores: Floats, rates: XnesRates) -> "Xnes":
        """Move towards the draws that beat the others from the same start."""
        scores = scores - scores[:, :1]  # so that equal scores give gains of exactly zero
        gains = (scores - scores.mean(axis=1, keepdims=True)).ravel()
        if not gains.any():
            return self
        draws = draws.reshape(len(gains), -1)
        now = float(np.sqrt(np.mean(gains**2)))
        before = self.usual_gain if 0 < self.usual_gain < FORGOTTEN * now else now
        usual = math.hypot(MEMORY**0.5 * before, (1 - MEMORY) ** 0.5 * now)
        if rates.utility:
            weights = rates.utility(_ranks(scores)).ravel()
        else:
            weights = np.sign(gains) * np.abs(gains / now) ** rates.shaping
        weights = (weights - weights.mean()) / (weights.std() * len(weights))
        # Or else steps that meet no disaster would count as much as those that do.
        weights *= (now / usual) ** rates.shaping
        covariance = self._stretched(draws, weights) if rates.learns_covariance else self.covariance
        mean = self.constants_at((1 - rates.momentum) * rates.step_size * weights @ draws)
        if self.velocity is not None:
            mean += rates.momentum * self.velocity
        return Xnes(mean, covariance, usual, mean - self.mean if rates.momentum else None)

    def _stretched(self, draws: Floats, weights: Floats) -> Floats:
        rate = min(FASTEST, LEARNING * len(draws) / (len(self.covariance) + 2) ** 2)
        stretches, axes = np.linalg.eigh((draws.T * weights) @ draws)
        axes = self.root @ axes
        return np.asarray((axes * np.exp(rate * stretches)) @ axes.T)

    def given_zero(self, slot: int) -> "Xnes":
        """With this constant held at zero, and those that go with it moved to make up for it."""
        pull = self.covariance[slot] / self.covariance[slot, slot]
        root = self.root - np.outer(pull, self.root[slot])
        covariance = root @ root.T
        covariance[slot, slot] = self.covariance[slot, slot]  # so that it still has a root
        velocity = None if self.velocity is None else self.velocity - pull * self.velocity[slot]
        return Xnes(self.mean - pull * self.mean[slot], covariance, self.usual_gain, velocity)

    def narrowed(self, factor: float) -> "Xnes":
        return self._replace(covariance=self.covariance * factor**2)


def _ranks(scores: Floats) -> Floats:
    """Within each row, from near 0 for the best to near 1. Equal scores share a rank."""
    signs = np.sign(scores[:, np.newaxis, :] - scores[:, :, np.newaxis])
    return np.asarray((1 + signs.mean(axis=2)) / 2)
