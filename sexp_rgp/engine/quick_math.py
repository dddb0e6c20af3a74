"""Stand-ins that a processor can work out for several lanes at once. Only a search uses them.

A call to the library's `sin` would be made for one lane at a time. These are within 1e-9 of it.
"""

import math

import numpy as np

# Taylor's series, as far as it matters within a quarter turn of zero.
S3, S5, S7, S9, S11, S13 = (math.pow(-1, n) / math.factorial(2 * n + 1) for n in range(1, 7))


def floor(number: float) -> float:
    return float(np.floor(number))


def mod(number: float, divisor: float) -> float:
    return number - floor(number / divisor) * divisor


def sin(angle: float) -> float:
    half_turns = floor(angle * (1 / math.pi) + 0.5)
    x = angle - half_turns * math.pi
    x = x if floor(half_turns * 0.5) * 2 == half_turns else -x
    # Two short chains of multiplications overlap, where one long one would wait on itself.
    square = x * x
    fourth = square * square
    low, high = S3 + square * S5, (S7 + square * S9) + fourth * (S11 + square * S13)
    return x + x * square * (low + fourth * high)


def cos(angle: float) -> float:
    return sin(angle + math.pi / 2)
