"""New lineages: from the user's programs, from random trees, from the hall, or from a table."""

from collections.abc import Sequence

from sexp_rgp.evolution.lineages.bench import Bench
from sexp_rgp.evolution.lineages.hall import Hall
from sexp_rgp.evolution.lineages.imitation import Imitator
from sexp_rgp.evolution.lineages.schooling import can_school, schooled_tree
from sexp_rgp.evolution.lineages.standing import FIRST_STEP, LATER_STEP, Lineage, Standing
from sexp_rgp.evolution.lineages.tuning import new_tuner
from sexp_rgp.ir.tree import Node

P_IMITATION = 0.4  # that a founder is a member of the hall refitted in a new shape
P_KIN = 0.4  # failing that, that it is a changed member of the hall, and not a new tree
P_LEADER = 0.6  # that this member is one of the best three
P_SCHOOLED = 0.3
FIRST_TESTS = (1, 2, 3, 3)
P_EVERY_TERM = 0.75


def found(bench: Bench, standing: Standing, starters: Sequence[Node]) -> list[Lineage]:
    """A lineage for each vacant place."""
    reshaper, hall = bench.reshaper, standing.hall
    count = bench.effort.lineages - len(standing.lineages)
    founders = [(tree, LATER_STEP) for tree in bench.best_of(starters, count)]
    to_school = len(founders) < count and can_school(bench.world)
    if to_school and (not hall.members or reshaper.chance(P_SCHOOLED)):
        founders += [(tree, LATER_STEP) for tree in schooled_tree(bench)]
    while len(founders) < count:
        if hall.members and not bench.world.is_whole and reshaper.chance(P_IMITATION):
            founders.append((_best_imitation(bench, _parent(bench, hall)), LATER_STEP))
        elif hall.members and reshaper.chance(P_KIN):
            founders.append((_best_kin(bench, _parent(bench, hall)), LATER_STEP))
        else:
            # One count of tests for the whole nursery, or idle little trees would always win it.
            tests = reshaper.pick(FIRST_TESTS) - bool(bench.world.controls)
            trees = [reshaper.new_tree(standing.states, tests) for _ in range(bench.effort.nursery)]
            founders.append((bench.best_of(trees, 1)[0], FIRST_STEP))
    lineages = []
    samples = bench.visit([tree for tree, _ in founders])
    for (tree, step), states in zip(founders, samples, strict=True):
        if reshaper.chance(P_EVERY_TERM):
            tree = reshaper.with_every_term(tree, states)
        lineages.append(Lineage(new_tuner(tree, step * bench.probe.scales(tree, states)), states))
    return lineages


def _parent(bench: Bench, hall: Hall) -> Node:
    reshaper = bench.reshaper
    return reshaper.pick(hall.ranked()[:3] if reshaper.chance(P_LEADER) else hall.members).tree


def _best_imitation(bench: Bench, parent: Node) -> Node:
    imitator = Imitator(bench.reshaper, parent, bench.visit([parent])[0])
    if not imitator.can_differ:
        return _best_kin(bench, parent)
    return bench.best_of([imitator.new_tree() for _ in range(bench.effort.nursery // 2)], 1)[0]


def _best_kin(bench: Bench, parent: Node) -> Node:
    """The best of many changes of one kind. It may be worse than its parent until it is tuned."""
    reshaper = bench.reshaper
    sites = bench.probe.actions(parent, bench.visit([parent])[0])
    kinds = (reshaper.growth, reshaper.growth, reshaper.shrinkage, reshaper.exchanges)
    changes = reshaper.pick(kinds)
    trees = [reshaper.variant(parent, sites, changes) for _ in range(bench.effort.nursery // 2)]
    return bench.best_of(trees, 1)[0]
