"""The mean of independent samples, with its standard error and its confidence interval."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: float
    standard_error: float
    samples: int

    @property
    def margin(self) -> float:
        """Half the width of Student's interval. One sample alone bounds nothing."""
        if self.samples < 2:
            return math.inf
        return _critical_t(self.samples - 1) * self.standard_error if self.standard_error else 0.0

    @property
    def low(self) -> float:
        return self.mean - self.margin if self.margin < math.inf else -math.inf

    @property
    def high(self) -> float:
        return self.mean + self.margin if self.margin < math.inf else math.inf


@lru_cache
def _critical_t(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit  # `scipy.stats` takes far longer to import

    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))


def estimate(values: ArrayLike) -> Estimate:
    """From one value or more. If they are all equal, the error is exactly zero.

    Otherwise an infinite value makes the error infinite. A mean that has no value, as with
    infinities of both signs, counts as the worst.
    """
    samples = np.asarray(values, dtype=np.float64)
    count, least, most = len(samples), float(samples.min()), float(samples.max())
    if least == most:
        return Estimate(least, 0.0, count)
    if not (math.isfinite(least) and math.isfinite(most)):
        return Estimate(math.inf if math.isfinite(least) else -math.inf, math.inf, count)
    # Dividing by a power of two is exact, and keeps the sum and the squares within range.
    scale = math.ldexp(0.5, math.frexp(max(-least, most))[1])
    scaled = samples / scale
    mean = float(scaled.sum()) / count
    variance = float(np.square(scaled - mean).sum()) / (count - 1)
    return Estimate(min(max(mean * scale, least), most), math.sqrt(variance / count) * scale, count)


def paired_difference(values: ArrayLike, baseline: ArrayLike) -> Estimate:
    """Of each value less its partner, which had the same luck. Equal infinities differ by 0."""
    first, second = np.asarray(values, dtype=np.float64), np.asarray(baseline, dtype=np.float64)
    # The difference of two halves cannot overflow.
    halves = np.subtract(first / 2, second / 2, out=np.zeros(len(first)), where=first != second)
    mean, standard_error, count = estimate(halves)
    return Estimate(2 * mean, 2 * standard_error, count)
