"""Stand-ins that a processor can work out for several lanes at once. Only a search uses them.

A call to the library's `sin` would be made for one lane at a time. These are within 1e-8 of it.
"""

import math

import numpy as np

# The sine of up to a quarter of a turn, with the least relative error that never passes 1.
S1, S3, S5 = 6.283185269629175, -41.34167506607467, 81.60201524660108
S7, S9 = -76.56887542416659, 39.65734361896712


def floor(number: float) -> float:
    return float(np.floor(number))


def mod(number: float, divisor: float) -> float:
    return number - floor(number / divisor) * divisor


def sin(angle: float) -> float:
    turns = _turns(angle)
    turns = 0.5 - turns if 0.5 - turns < turns else turns
    return _sine(-0.5 - turns if -0.5 - turns > turns else turns)


def cos(angle: float) -> float:
    return _sine(0.25 - abs(_turns(angle)))


def _turns(angle: float) -> float:
    turns = angle * (1 / math.tau)
    return float(turns - np.rint(turns))


def _sine(turns: float) -> float:
    square = turns * turns
    return turns * (S1 + square * (S3 + square * (S5 + square * (S7 + square * S9))))
