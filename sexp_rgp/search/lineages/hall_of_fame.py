"""The best trees so far, all scored on one fixed set of lifetimes."""

import math
from typing import NamedTuple

from sexp_rgp.ir.tree import Node
from sexp_rgp.search.pareto import Front

RUNNERS_UP = 6  # kept beside the front, since the order at the top is partly luck
LEAD_PARSIMONY = 0.00015  # the part of the lead that a node must earn


class Member(NamedTuple):
    tree: Node
    nodes: int
    score: float
    standard_error: float
    spread: float  # of one episode's score


class HallOfFame(NamedTuple):
    members: tuple[Member, ...] = ()
    strictness: float = 0.0  # the parsimony, in spreads
    idle_score: float = math.inf  # of doing nothing, if that has been measured

    @property
    def best(self) -> Member:
        return max(self.members, key=lambda member: member.score)

    @property
    def spread(self) -> float:
        return self.best.spread if self.members else 0.0

    @property
    def lead(self) -> float:
        """The best tree's gain over doing nothing."""
        return max(self.best.score - self.idle_score, 0.0) if self.members else 0.0

    @property
    def parsimony(self) -> float:
        return max(self.strictness * self.spread, LEAD_PARSIMONY * self.lead) + 1e-9

    def penalised_fitness(self, member: Member) -> float:
        return member.score - self.parsimony * member.nodes

    def ranked(self) -> list[Member]:
        parsimony = self.parsimony
        return sorted(self.members, key=lambda member: parsimony * member.nodes - member.score)

    def joined_by(self, newcomers: list[Member]) -> "HallOfFame":
        """Of two with the same size and score, the older stays. None that fails gets in."""
        sound = [member for member in (*newcomers, *self.members) if member.score > -math.inf]
        everyone = self._replace(members=tuple({(m.nodes, m.score): m for m in sound}.values()))
        front: Front[Member] = Front()
        for member in everyone.members:
            front.offer(member.nodes, member.score, member)
        others = [
            member for member in everyone.ranked()[:RUNNERS_UP] if member not in front.members
        ]
        return self._replace(members=(*front.members, *others))
