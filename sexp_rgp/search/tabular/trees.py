"""From a plan to ever smaller trees, each valued by the model."""

import math
from collections.abc import Iterator
from copy import copy
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.translation import seed_tree, written
from sexp_rgp.engine.workers import Stopped
from sexp_rgp.ir.interface import Variable
from sexp_rgp.ir.tree import Node, fixed, operation, truth
from sexp_rgp.search.lineages.probing import Probe
from sexp_rgp.search.lineages.q_initialisation import COMPRESSION_BUDGET
from sexp_rgp.search.lineages.user_primitives import UserPrimitives
from sexp_rgp.search.pareto import Front
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.tabular.counts import END, Ints
from sexp_rgp.search.tabular.model import Model, Plan
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.trees.minimal.states import tree_from_table
from sexp_rgp.worlds.world import World

TIES = (0.0, 0.5, 1.0, 2.0)  # actions within so many standard errors of the best count as ties
FIRST_PRICE, PRICE_GROWTH = 1e-6, 3  # of a node, in ranges of the rewards
PRUNING_WORK = 4 * 10**8  # for each tree, in transitions; about a second
LATE_EFFORT = 0.05  # the part of the usual work, once a time limit has passed
TRIED_EDITS = 3  # at each node

Flags = NDArray[np.bool_]


class _Subtree(NamedTuple):
    node: Node
    policy: Ints  # what it would do in every state
    nodes: int


@deep_recursion()
def front_of_trees(model: Model, plan: Plan, world: World, executor: Executor) -> Front[Node]:
    """For a user who is waiting, it has just the plan's own tree and the single actions."""
    states, (gaps, errors) = model.counts.states, model.gaps(plan)
    if plan.switch:  # until the trees are made, whether it is late is one more observation
        world = copy(world)
        world.observations += (Variable("#late", 0, 1, integer=True),)
        states = np.column_stack([np.tile(states, (2, 1)), np.arange(2).repeat(len(states))])
    front: Front[Node] = Front()
    pruner = _Pruner(model, plan.switch, states, world, executor)
    effort = 0.0 if executor.hurried else LATE_EFFORT if executor.is_out_of_time else 1.0
    for ties in TIES if effort and errors.any() else TIES[:1]:
        accepts = abs(gaps) <= ties * errors + model.resolution
        reached = _reached(model, accepts)
        tree = _compressed(states[reached], accepts.T[reached], world, effort)
        for subtree, value in pruner.path(tree, effort * PRUNING_WORK):
            front.offer(subtree.nodes, value, pruner.with_clock(subtree.node))
    for leaf in pruner.leaves:
        front.offer(1, model.value(leaf.policy, plan.switch), leaf.node)
    return front


def _reached(model: Model, accepts: Flags) -> Flags:
    """The states that these actions can lead to, at any time."""
    phases = accepts.reshape(len(accepts), -1, len(model.states))
    ever = np.asarray(phases.any(axis=1))
    seen, reached = model.counts.transitions, model.starts > 0
    seen = seen[ever[seen["action"], seen["state"]] & (seen["next"] != END)]
    while not reached[following := seen["next"][reached[seen["state"]]]].all():
        reached[following] = True
    return np.tile(reached, phases.shape[1])


def _compressed(states: Floats, accepts: Flags, world: World, effort: float) -> Node:
    """A small tree that takes, in each state, one of the actions in its row."""
    leaves = [written(Node(op.ACT, action), world) for action in range(len(world.actions))]
    table = {
        world.state_of(state): [leaves[action] for action in np.flatnonzero(own)]
        for state, own in zip(states, accepts, strict=True)
    }
    tree = tree_from_table(table, world, int(effort * COMPRESSION_BUDGET)).tree
    return seed_tree(Program.of(tree), world).with_fixed_numbers()


class _Pruner:
    """Cost-complexity pruning, in which a gradient proposes each edit and the model judges it."""

    def __init__(
        self, model: Model, switch: int, states: Floats, world: World, executor: Executor
    ) -> None:
        self.model, self.switch, self.stop = model, switch, executor.stop
        self.late = len(world.observations) - 1 if switch else None
        probe = Probe(UserPrimitives(world, None))
        self.holds = cache(lambda test: probe.values(test, states) != 0)
        self.leaves = [
            _Subtree(Node(op.ACT, action), np.full(len(states), action), 1)
            for action in range(len(world.actions))
        ]

    def with_clock(self, node: Node) -> Node:
        """The tree with its tests of whether it is late made into tests of `(clock)`."""
        if self.late not in node.effects.free:
            return node
        clock = Node(op.CLOCK), fixed(self.switch)
        if node.code == op.OBSERVATION:  # in a chain of comparisons with others
            return operation(op.IF, operation(op.LESS, *clock), fixed(0), fixed(1))
        if node.code not in op.TESTS or len(node.effects.free) > 1:
            return node.with_args([self.with_clock(arg) for arg in node.args])
        early, late = self.holds(node)[[0, -1]]
        if early == late:
            return truth(early)
        return operation(op.LESS if early else op.AT_LEAST, *clock)

    def path(self, tree: Node, work: float) -> Iterator[tuple[_Subtree, float]]:
        """The tree, and what is left of it as the price of a node rises, with their values."""
        model, everywhere = self.model, np.ones(len(self.leaves[0].policy), bool)
        self.limit, self.price = model.work + work, FIRST_PRICE * model.reward_range
        self.losses: dict[bytes, float] = {}  # of the changes that have been refused
        whole = self._whole(tree)
        self.policy, self.value = whole.policy, model.value(whole.policy, self.switch)
        yield whole, self.value
        changed = True
        while whole.nodes > 1 and model.work < self.limit and self.price < math.inf:
            if changed:
                self.gains = model.gains(self.policy, self.switch)
            before, whole = whole.node, self._pruned(whole.node, everywhere)
            if changed := whole.node != before:
                yield whole, self.value
            self.price *= PRICE_GROWTH

    def _whole(self, node: Node) -> _Subtree:
        if node.code != op.IF:
            return self.leaves[int(node.value)]
        return self._joined(node.args[0], *map(self._whole, node.args[1:]))

    def _joined(self, test: Node, then: _Subtree, otherwise: _Subtree) -> _Subtree:
        return _Subtree(
            operation(op.IF, test, then.node, otherwise.node),
            np.where(self.holds(test), then.policy, otherwise.policy),
            1 + test.count_nodes() + then.nodes + otherwise.nodes,
        )

    def _pruned(self, node: Node, rows: Flags) -> _Subtree:
        """From the leaves up. `rows` are the states that reach this node."""
        if self.stop.is_set():
            raise Stopped
        edits = [self.leaves[self.gains[:, rows].sum(axis=1).argmax()]]
        if node.code != op.IF:
            return self._best(self.leaves[int(node.value)], edits, rows)
        test, holds = node.args[0], self.holds(node.args[0])
        sides = self._pruned(node.args[1], rows & holds), self._pruned(node.args[2], rows & ~holds)
        edits += [*sides, *(self._joined(other, *sides) for other in _neighbours(test))]
        return self._best(self._joined(test, *sides), edits, rows)

    def _best(self, old: _Subtree, edits: list[_Subtree], rows: Flags) -> _Subtree:
        """The likeliest edit that proves to pay, or else the old subtree."""
        states = np.flatnonzero(rows)

        def promise(subtree: _Subtree) -> float:
            gain = self.gains[subtree.policy[states], states].sum()
            return float(gain - self.price * subtree.nodes)

        least = promise(old)
        for edit in sorted(edits, key=promise, reverse=True)[:TRIED_EDITS]:
            if promise(edit) <= least or self.model.work >= self.limit:
                break
            policy = np.where(rows, edit.policy, self.policy)
            change = np.flatnonzero(policy != self.policy)
            key = change.tobytes() + policy[change].tobytes()
            saving = self.price * (old.nodes - edit.nodes) - self.model.resolution
            if self.losses.get(key, -math.inf) < saving:
                value = self.model.value(policy, self.switch) if len(change) else self.value
                if self.value - value < saving:
                    self.policy, self.value = policy, value
                    return edit
                self.losses[key] = self.value - value
        return old


def _neighbours(test: Node) -> Iterator[Node]:
    """The test without one of its clauses, or with one of its numbers moved by 1."""
    if test.code == op.COORDINATE:
        yield from (test._replace(value=test.value + step) for step in (-1, 1))
    for place, arg in enumerate(test.args):
        if test.code in (op.AND, op.OR):
            rest = test.args[:place] + test.args[place + 1 :]
            yield test.with_args(rest) if rest[1:] else rest[0]
        yield from (test.put((place,), other) for other in _neighbours(arg))
