"""Linear and logistic regression, dense and sparse, for trees that imitate."""

from typing import NamedTuple

import numpy as np

from sexp_rgp.search.racing import Floats


class Scaling(NamedTuple):
    """Fits are made on standardised columns and a last column of ones, and then folded back."""

    centres: Floats
    spreads: Floats  # infinite for a column that never varies, which so gets no weight

    @staticmethod
    def of(columns: Floats) -> "Scaling":
        spreads = np.where(np.ptp(columns, axis=0) == 0, np.inf, columns.std(axis=0))
        return Scaling(columns.mean(axis=0), spreads)

    def inputs(self, columns: Floats) -> Floats:
        return np.column_stack([(columns - self.centres) / self.spreads, np.ones(len(columns))])

    def folded(self, weights: Floats) -> tuple[Floats, float]:
        """The slopes and the bias that do on plain columns what these weights do on `inputs`."""
        slopes = weights[:-1] / self.spreads
        return slopes, float(weights[-1] - slopes @ self.centres)


def logistic(
    inputs: Floats, targets: Floats, ridge: float, steps: int, importance: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """The weights after so many of Newton's steps, and the curvature of the loss about them."""
    weights = np.zeros(inputs.shape[1])
    for _ in range(steps):
        guesses = (1 + np.tanh(inputs @ weights / 2)) / 2
        slopes = importance * guesses * (1 - guesses)
        curvature = (inputs.T * slopes) @ inputs + ridge * np.eye(len(weights))
        gradient = inputs.T @ (importance * (targets - guesses)) - ridge * weights
        weights += np.linalg.solve(curvature, gradient)
    return weights, curvature


def elimination(weights: Floats, curvature: Floats) -> list[tuple[float, int]]:
    """Backward elimination of all but the bias: each input as it goes, after the loss by then.

    That is the most that any step so far has added to a quadratic loss, so it never falls.
    """
    weights, inverse = weights.copy(), np.linalg.inv(curvature)
    left, path, worst = list(range(len(weights) - 1)), [], 0.0
    while left:
        costs = weights[left] ** 2 / inverse[left, left]
        index, worst = left.pop(int(costs.argmin())), max(worst, float(costs.min()))
        pull = inverse[index] / inverse[index, index]
        weights -= weights[index] * pull
        inverse -= np.outer(pull, inverse[index])
        path.append((worst, index))
    return path
