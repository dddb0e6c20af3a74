"""Means with confidence intervals, and tests of whether two arms differ."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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


def band(samples: NDArray[Any]) -> Band:
    """The estimate over runs: from a value for each, or from a row for each."""
    if samples.ndim > 1:
        return Band(*np.array([band(column) for column in samples.T]).T)
    found = estimate(samples)
    if found.samples == 1:
        return Band(found.mean, np.nan, np.nan, np.nan)
    return Band(found.mean, found.standard_error, found.low, found.high)


def compare(samples: Mapping[str, NDArray[Any]], lower_wins: bool = False) -> list[Comparison]:
    """Every pair. The test is on ranks, since runs tend either to find the goal or not to."""
    from scipy import stats

    pairs = []
    for (first, ours), (second, theirs) in combinations(samples.items(), 2):
        test = stats.mannwhitneyu(ours, theirs)
        higher = float(test.statistic) / (len(ours) * len(theirs))
        # The test has no answer where every value is the same, which is no evidence at all.
        p = float(np.nan_to_num(test.pvalue, nan=1.0))
        difference, a12 = float(ours.mean() - theirs.mean()), 1 - higher if lower_wins else higher
        pairs.append(Comparison(first, second, difference, a12, p, p_holm=p))
    corrected = holm([pair.p for pair in pairs])
    return [pair._replace(p_holm=p) for pair, p in zip(pairs, corrected, strict=True)]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) correction, which bounds the chance of any false finding among these."""
    corrected, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = floor = max(floor, min(1.0, p_values[index] * (len(p_values) - rank)))
    return corrected
