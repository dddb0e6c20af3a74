"""New lineages: from the user's programs, from random trees, from the hall, or from a table."""

from collections.abc import Sequence

from sexp_rgp.ir.tree import Node
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame
from sexp_rgp.search.lineages.imitation import Imitator
from sexp_rgp.search.lineages.q_initialisation import can_school, schooled_tree
from sexp_rgp.search.lineages.state import FIRST_STEP, LATER_STEP, Lineage, SearchState
from sexp_rgp.search.lineages.xnes import new_xnes

P_IMITATION = 0.4  # that a founder is a member of the hall refitted in a new shape
P_KIN = 0.4  # failing that, that it is a changed member of the hall, and not a new tree
P_LEADER = 0.6  # that this member is one of the best three
P_SCHOOLED = 0.3
FIRST_TESTS = (1, 2, 3, 3)
P_EVERY_TERM = 0.75


def found(
    context: GenerationContext, state: SearchState, starters: Sequence[Node]
) -> list[Lineage]:
    """A lineage for each vacant place."""
    mutator, hall = context.mutator, state.hall
    count = context.settings.lineages - len(state.lineages)
    founders = [(tree, LATER_STEP) for tree in context.best_of(starters, count)]
    to_school = len(founders) < count and can_school(context.world)
    if to_school and (not hall.members or mutator.chance(P_SCHOOLED)):
        founders += [(tree, LATER_STEP) for tree in schooled_tree(context)]
    while len(founders) < count:
        if hall.members and not context.world.is_whole and mutator.chance(P_IMITATION):
            founders.append((_best_imitation(context, _parent(context, hall)), LATER_STEP))
        elif hall.members and mutator.chance(P_KIN):
            founders.append((_best_kin(context, _parent(context, hall)), LATER_STEP))
        else:
            # One count of tests for the whole nursery, or idle little trees would always win it.
            tests = mutator.pick(FIRST_TESTS) - bool(context.world.controls)
            trees = [mutator.new_tree(state.states, tests) for _ in range(context.settings.nursery)]
            founders.append((context.best_of(trees, 1)[0], FIRST_STEP))
    lineages = []
    samples = context.visit([tree for tree, _ in founders])
    for (tree, step), states in zip(founders, samples, strict=True):
        if mutator.chance(P_EVERY_TERM):
            tree = mutator.with_every_term(tree, states)
        lineages.append(Lineage(new_xnes(tree, step * context.probe.scales(tree, states)), states))
    return lineages


def _parent(context: GenerationContext, hall: HallOfFame) -> Node:
    mutator = context.mutator
    return mutator.pick(hall.ranked()[:3] if mutator.chance(P_LEADER) else hall.members).tree


def _best_imitation(context: GenerationContext, parent: Node) -> Node:
    imitator = Imitator(context.mutator, parent, context.visit([parent])[0])
    if not imitator.can_differ:
        return _best_kin(context, parent)
    return context.best_of([imitator.new_tree() for _ in range(context.settings.nursery // 2)], 1)[
        0
    ]


def _best_kin(context: GenerationContext, parent: Node) -> Node:
    """The best of many changes of one kind. It may be worse than its parent until it is tuned."""
    mutator = context.mutator
    sites = context.probe.actions(parent, context.visit([parent])[0])
    kinds = (mutator.growth, mutator.growth, mutator.shrinkage, mutator.exchanges)
    changes = mutator.pick(kinds)
    trees = [mutator.variant(parent, sites, changes) for _ in range(context.settings.nursery // 2)]
    return context.best_of(trees, 1)[0]
