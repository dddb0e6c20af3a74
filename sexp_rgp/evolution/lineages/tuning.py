"""Tunes a tree's constants with an evolution strategy that learns their covariance.

This is the rank-mu update of CMA-ES (Hansen, 2016) alone. Its rule for the step size misreads
noisy ranks, so here the steps shrink only when the lineage stalls.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.evolution.lineages.nodes import Node
from sexp_rgp.learning.qtable import NONE

Floats = NDArray[np.float64]


class Tuner(NamedTuple):
    tree: Node  # its constants are the mean
    covariance: Floats

    @property
    def mean(self) -> Floats:
        return np.array([constant.value for constant in self.tree.constants()])

    def sample(self, random: np.random.Generator, pairs: int) -> Floats:
        """Steps from the mean, in mirrored pairs so that luck cancels."""
        deviations = np.sqrt(np.diag(self.covariance))
        correlation = self.covariance / np.outer(deviations, deviations)
        root = np.linalg.cholesky(correlation + 1e-9 * np.eye(len(deviations)))
        steps: Floats = random.standard_normal((pairs, len(deviations))) @ root.T * deviations
        return np.concatenate([steps, -steps])

    def updated(self, steps: Floats, scores: Floats, stride: float) -> "Tuner":
        """Move towards the better half of the steps. Equal scores share their weights."""
        count, size = steps.shape
        by_rank = np.maximum(0, np.log(count / 2 + 0.5) - np.log(np.arange(1, count + 1)))
        weights = np.empty(count)
        weights[np.argsort(-scores, kind="stable")] = by_rank / by_rank.sum()
        _, ties = np.unique(scores, return_inverse=True)
        weights = (np.bincount(ties, weights) / np.bincount(ties))[ties]
        rate = min(0.25, 6 / (weights**2).sum() / (size + 2) ** 2)
        covariance = (1 - rate) * self.covariance + rate * (steps.T * weights) @ steps
        return Tuner(
            self.tree.with_constants((self.mean + stride * weights @ steps).tolist()), covariance
        )

    def narrowed(self, factor: float) -> "Tuner":
        return self._replace(covariance=self.covariance * factor**2)


def new_tuner(tree: Node, deviations: Floats, parent: Tuner | None = None) -> Tuner:
    """A tuner for this tree. Constants that it has from `parent` keep what is known of them."""
    constants = tree.constants()
    covariance = np.diag(np.clip(deviations, 1e-12, 1e12) ** 2)
    if parent is not None:
        inherited = {c.slot: index for index, c in enumerate(constants) if c.slot != NONE}
        old, new = list(inherited), list(inherited.values())
        covariance[np.ix_(new, new)] = parent.covariance[np.ix_(old, old)]
    return Tuner(tree.with_constants([constant.value for constant in constants]), covariance)
