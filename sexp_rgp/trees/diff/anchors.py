"""Subtrees that two trees plainly share, from which the likeness of any two parts is guessed."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate

from sexp_rgp.trees.diff.nodes import NumberedTree

# Smaller subtrees, such as (mvn) or (< x 3), turn up all over an evolved tree by chance.
LEAST_DISTINCTIVE = 4


class Anchors:
    """The largest subtrees that occur equally often in both trees, paired in order."""

    def __init__(self, a: NumberedTree, b: NumberedTree) -> None:
        self._a, self._b = a, b
        in_a, in_b = Counter(a.identities), Counter(b.identities)
        self._balanced = {identity: n for identity, n in in_a.items() if in_b[identity] == n}
        pairs = self._pair()
        self._starts = [node for node, _ in pairs]
        self._loose_a = _loose_before(a, self._starts)
        self._loose_b = _loose_before(b, [partner for _, partner in pairs])
        # A Fenwick tree over the anchors in A's order. Each entry holds its anchors in B's order,
        # with running totals of their sizes.
        self._fenwick: list[tuple[list[int], list[int]]] = [([], [0])]
        for end in range(1, len(pairs) + 1):
            partners = sorted(partner for _, partner in pairs[end & (end - 1) : end])
            totals = accumulate((b.sizes[partner] for partner in partners), initial=0)
            self._fenwick.append((partners, list(totals)))

    def is_distinctive(self, tree: NumberedTree, node: int) -> bool:
        """Whether this subtree is of some size, and occurs exactly once in each tree."""
        large = tree.sizes[node] >= LEAST_DISTINCTIVE
        return large and self._balanced.get(tree.identities[node]) == 1

    def unshared(self, a: int, b: int) -> int:
        """A guess at how many nodes of these two subtrees have no counterpart in the other."""
        end_a, end_b = self._a.end(a), self._b.end(b)
        first, last = bisect_left(self._starts, a), bisect_left(self._starts, end_a)
        anchored = 0
        while last != first:
            if last > first:
                anchored += self._weight(last, b, end_b)
                last &= last - 1
            else:
                anchored -= self._weight(first, b, end_b)
                first &= first - 1
        # Nothing is known of the nodes outside anchors, so half are taken to find a counterpart.
        loose = min(
            self._loose_a[end_a] - self._loose_a[a], self._loose_b[end_b] - self._loose_b[b]
        )
        size_a, size_b = end_a - a, end_b - b
        return max(size_a + size_b - 2 * anchored - loose, abs(size_a - size_b))

    def _weight(self, entry: int, low: int, high: int) -> int:
        partners, totals = self._fenwick[entry]
        return totals[bisect_left(partners, high)] - totals[bisect_left(partners, low)]

    def _pair(self) -> list[tuple[int, int]]:
        in_b = defaultdict(list)
        for node in reversed(range(len(self._b.sizes))):
            in_b[self._b.identities[node]].append(node)
        pairs, covered = [], 0
        for node, identity in enumerate(self._a.identities):
            if identity in self._balanced:
                partner = in_b[identity].pop()
                if node >= covered and (self._a.sizes[node] > 2 or self._balanced[identity] == 1):
                    pairs.append((node, partner))
                    covered = self._a.end(node)
        return pairs


def _loose_before(tree: NumberedTree, anchors: list[int]) -> list[int]:
    """For each node number, how many earlier nodes lie outside every anchor."""
    loose = bytearray([1]) * len(tree.sizes)
    for node in anchors:
        loose[node : tree.end(node)] = bytes(tree.sizes[node])
    return list(accumulate(loose, initial=0))
