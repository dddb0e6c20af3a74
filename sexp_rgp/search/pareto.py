"""The size-against-score front: the best found at each size, where nothing smaller is as good."""

from bisect import bisect_right
from typing import Generic, TypeVar

Member = TypeVar("Member")


class Front(Generic[Member]):
    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.scores: list[float] = []
        self.members: list[Member] = []

    def admits(self, size: int, score: float) -> bool:
        place = bisect_right(self.sizes, size)
        return place == 0 or score > self.scores[place - 1]

    def offer(self, size: int, score: float, member: Member) -> None:
        if self.admits(size, score):
            first = bisect_right(self.sizes, size - 1)
            end = max(first, bisect_right(self.scores, score))
            self.sizes[first:end], self.scores[first:end] = [size], [score]
            self.members[first:end] = [member]
