"""How much of each episode the copies play, where steps are dear. Validation plays all of it.

A gait shows its speed, and a regulator its failures, long before the episode ends.
"""

from collections.abc import Sequence

import numpy as np

LEAST_STEPS = 100
USUAL_HORIZON = 0.25  # of an episode, unless the endings call for another
SHORTENING, QUICK_SHORTENING = 0.8, 0.5  # in a generation, with no early ending or with some


def horizon_steps(horizon: float, max_steps: int) -> int:
    return min(max(round(horizon * max_steps), LEAST_STEPS), max_steps)


def next_horizon(horizon: float, lengths: Sequence[int], max_steps: int) -> float:
    """Twice as far as most of the episodes went that ended by themselves."""
    if endings := [length for length in lengths if length < horizon_steps(horizon, max_steps)]:
        needed = max(2 * float(np.quantile(endings, 0.9)), LEAST_STEPS) / max_steps
        return min(max(needed, QUICK_SHORTENING * horizon), 1.0)
    return max(SHORTENING * horizon, min(horizon, USUAL_HORIZON))
