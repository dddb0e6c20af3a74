"""Means with confidence intervals, and tests of whether two arms differ."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from sexp_rgp.estimates import estimate

SIGNIFICANCE = 0.05


class Band(NamedTuple):
    """Numbers, or an array of each along a curve. With a single run, all but the mean are NaN."""

    mean: Any
    standard_error: Any
    low: Any
    high: Any


class Comparison(NamedTuple):
    first: str
    second: str
    difference: float  # of the means, first less second
    a12: float  # Vargha and Delaney's: the chance that a run of the first beats one of the second
    p: float  # Mann and Whitney's test, two-sided
    p_holm: float

    @property
    def significant(self) -> bool:
        return self.p_holm < SIGNIFICANCE


def band(samples: NDArray[Any]) -> Band:
    """The estimate over runs: from a value for each, or from a row for each."""
    if samples.ndim > 1:
        return Band(*np.array([band(column) for column in samples.T]).T)
    found = estimate(samples)
    if found.samples == 1:
        return Band(found.mean, np.nan, np.nan, np.nan)
    return Band(found.mean, found.standard_error, found.low, found.high)


def abreast(curves: Sequence[NDArray[Any]], length: int) -> NDArray[Any]:
    """A row a run. One that stopped early keeps its last value, so that none drops out."""
    table = np.empty((len(curves), length))
    for row, curve in zip(table, curves, strict=True):
        row[: len(curve)], row[len(curve) :] = curve, curve[-1]
    return table


def compare(samples: Mapping[str, NDArray[Any]]) -> list[Comparison]:
    """Every pair. The test is on ranks, since runs tend either to find the goal or not to."""
    pairs = list(combinations(samples, 2))
    tests = [stats.mannwhitneyu(samples[first], samples[second]) for first, second in pairs]
    # The test has no answer where every value is the same, which is no evidence at all.
    p_values = [float(np.nan_to_num(test.pvalue, nan=1.0)) for test in tests]
    return [
        Comparison(
            first,
            second,
            float(samples[first].mean() - samples[second].mean()),
            float(test.statistic) / (len(samples[first]) * len(samples[second])),
            p,
            corrected,
        )
        for (first, second), test, p, corrected in zip(
            pairs, tests, p_values, holm(p_values), strict=True
        )
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) correction, which bounds the chance of any false finding among these."""
    corrected, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = floor = max(floor, min(1.0, p_values[index] * (len(p_values) - rank)))
    return corrected
