"""Small trees as nested tuples, which are easier to reshape than flat arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from sexp_rgp.agent.genome import Genome
from sexp_rgp.learning.qtable import NONE
from sexp_rgp.primitives import operators as op

Path: TypeAlias = tuple[int, ...]
TESTS = frozenset(range(op.IN_REGION, op.EQUAL + 1))
USER_WORD = 100  # the code of a user's function; the node's value says which


class Node(NamedTuple):
    """A CONSTANT is tuned; a COORDINATE is a number that stays as it is."""

    code: int
    value: float = 0.0
    args: tuple[Node, ...] = ()
    slot: int = NONE  # a constant's place in its lineage's tuner

    def at(self, path: Path) -> Node:
        node = self
        for position in path:
            node = node.args[position]
        return node

    def put(self, path: Path, new: Node) -> Node:
        if not path:
            return new
        args = list(self.args)
        args[path[0]] = args[path[0]].put(path[1:], new)
        return self._replace(args=tuple(args))

    def walk(self, path: Path = ()) -> Iterator[tuple[Path, Node]]:
        yield path, self
        for position, arg in enumerate(self.args):
            yield from arg.walk((*path, position))

    def parts(self) -> list[Node]:
        """Every node, level by level."""
        parts = [self]
        for part in parts:
            parts += part.args
        return parts

    def count_nodes(self) -> int:
        return len(self.parts())

    def constants(self) -> list[Node]:
        if self.code == op.CONSTANT:
            return [self]
        return [found for arg in self.args for found in arg.constants()]

    def with_constants(self, values: Sequence[float]) -> Node:
        """The tree with these values for its constants, which are numbered afresh in order."""
        numbered = enumerate(values)

        def rebuild(node: Node) -> Node:
            if node.code == op.CONSTANT:
                slot, value = next(numbered)
                return Node(op.CONSTANT, float(value), (), slot)
            return (
                Node(node.code, node.value, tuple(map(rebuild, node.args))) if node.args else node
            )

        return rebuild(self)


def form(code: int, *args: Node) -> Node:
    return Node(code, 0.0, args)


def constant(value: float) -> Node:
    return Node(op.CONSTANT, float(value))


def fixed(value: float) -> Node:
    return Node(op.COORDINATE, float(value))


def from_genome(genome: Genome) -> Node:
    done: list[Node] = []
    for code, _, arity, _, _, value in reversed(genome[: genome[0]["size"]].tolist()):
        done.append(Node(code, value, tuple(done.pop() for _ in range(arity))))
    return done[0]
