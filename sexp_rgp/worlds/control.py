"""What the compiled worlds of real numbers share."""

import numpy as np

from sexp_rgp.ir.interface import Variable
from sexp_rgp.randomness import Stream, uniform


def single(value: float) -> float:
    """Rounded to single precision, as Gymnasium's observations are."""
    return float(np.float32(value))


def within(name: str, low: float, high: float) -> Variable:
    """An observation of a quantity in this range. Rounding can carry it past either end."""
    return Variable(name, single(low), single(high))


def clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def draw(stream: Stream, low: float, high: float) -> float:
    return low + (high - low) * uniform(stream)
