"""How much of each episode the copies play, where steps are dear. Validation plays all of it.

A gait shows its speed, and a regulator its failures, long before the episode ends. A horizon never
shrinks, or tuning would learn again and again to fall just after it.
"""

from collections.abc import Sequence

LEAST_STEPS = 100
FIRST_HORIZON = 0.25  # of an episode
LATE_ENDINGS = 0.2  # the part of the episodes that may end by themselves in the second half
LENGTHENING = 1.5


def horizon_steps(horizon: float, max_steps: int) -> int:
    return min(max(round(horizon * max_steps), LEAST_STEPS), max_steps)


def lengthened(horizon: float) -> float:
    return min(LENGTHENING * horizon, 1.0)


def next_horizon(horizon: float, lengths: Sequence[int], max_steps: int) -> float:
    """A longer one, if many of the episodes ended shortly before it."""
    steps = horizon_steps(horizon, max_steps)
    late = sum(steps / 2 < length < steps for length in lengths)
    return lengthened(horizon) if late > LATE_ENDINGS * len(lengths) else horizon
