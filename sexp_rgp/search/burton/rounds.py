"""What a cycle's history records."""

from typing import NamedTuple

GA, TD = "ga", "td"


class Round(NamedTuple):
    """A generation of the GA, or a batch of TD's episodes."""

    round: int  # from 1, as is the cycle
    cycle: int
    phase: str
    cost: float  # of the population's best, or of TD's greedy policy
    best_cost: float  # so far
    steps: int  # in this round
    cpu_seconds: float  # so far: the one column that a seed does not fix
