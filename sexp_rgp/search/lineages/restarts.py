"""Restarts: new lineages from seed programs, random trees, the hall of fame or Q-learning."""

from collections.abc import Sequence

from sexp_rgp.ir.tree import Node
from sexp_rgp.search.lineages.choices import with_choices
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame
from sexp_rgp.search.lineages.imitation import Imitator
from sexp_rgp.search.lineages.mutation import adds_choices
from sexp_rgp.search.lineages.q_initialisation import can_q_initialise, q_initialised_tree
from sexp_rgp.search.lineages.state import FIRST_STEP, LATER_STEP, NARROWING, Lineage, SearchState
from sexp_rgp.search.lineages.tuning import new_lineage

P_IMITATION = 0.4  # that a restart is a member of the hall refitted in a new shape
P_MUTANT = 0.4  # failing that, that it is a mutated member of the hall, and not a new tree
P_LEADER = 0.6  # that this member is one of the best three
P_Q_INITIALISED = 0.3
P_CHOICES = 0.15  # that it is given choices, where trees do not all have them
FIRST_TESTS = (1, 2, 3, 3)
FIRST_CONTROL_TESTS = (0, 1, 2, 2)  # a continuous action can do much with no test
P_EVERY_TERM = 0.75


def restart_lineages(
    context: GenerationContext, state: SearchState, seed_trees: Sequence[Node]
) -> list[Lineage]:
    """A lineage for each vacant place."""
    mutator, settings, hall = context.mutator, context.settings, state.hall
    count = settings.lineages - len(state.lineages)
    starts = [(tree, LATER_STEP) for tree in context.best_of(seed_trees, count)]
    seeds = len(starts)
    # The later it is, the less time a new tree has to catch up, and the more a second try pays.
    lateness = state.steps / max(settings.total_steps - settings.polishing_steps, 1)
    while settings.widens and len(starts) < count and mutator.chance(min(lateness, 0.9)):
        starts.append((mutator.pick(hall.ranked()[:3]).tree, LATER_STEP * NARROWING**2))
    given = len(starts)
    may_learn = len(starts) < count and can_q_initialise(context.world)
    if may_learn and (not hall.members or mutator.chance(P_Q_INITIALISED)):
        starts += [(tree, LATER_STEP) for tree in q_initialised_tree(context)]
    while len(starts) < count:
        is_first = not hall.members and len(starts) == count - 1
        if adds_choices(context.world) and (is_first or mutator.chance(P_CHOICES)):
            starts.append((_best_learner(context, state), LATER_STEP))
        elif hall.members and not context.world.is_whole and mutator.chance(P_IMITATION):
            starts.append((_best_imitation(context, _parent(context, hall)), LATER_STEP))
        elif hall.members and mutator.chance(P_MUTANT):
            starts.append((_best_mutant(context, _parent(context, hall)), LATER_STEP))
        else:
            # One count of tests for all the candidates, or idle little trees would always win.
            tests = mutator.pick(FIRST_CONTROL_TESTS if context.world.controls else FIRST_TESTS)
            trees = [
                mutator.new_tree(state.states, tests) for _ in range(settings.restart_candidates)
            ]
            starts.append((context.best_of(trees, 1)[0], FIRST_STEP))
    lineages = []
    samples = context.visit([tree for tree, _ in starts])
    for index, ((tree, step), states) in enumerate(zip(starts, samples, strict=True)):
        is_grown = seeds <= index < given  # and so is spared the long steps
        if not is_grown and mutator.chance(P_EVERY_TERM):
            tree = mutator.with_every_term(tree, states)
        lineages.append(new_lineage(context, tree, states, step)._replace(level=int(is_grown)))
    return lineages


def _parent(context: GenerationContext, hall: HallOfFame) -> Node:
    mutator = context.mutator
    return mutator.pick(hall.ranked()[:3] if mutator.chance(P_LEADER) else hall.members).tree


def _best_learner(context: GenerationContext, state: SearchState) -> Node:
    """The best of some new trees and old ones, with choices put in."""
    mutator, trees = context.mutator, []
    for _ in range(context.settings.restart_candidates // 2):
        tree = mutator.new_tree(state.states, mutator.pick((0, 1, 1, 2)))
        if state.hall.members and mutator.chance(0.5):
            tree = _parent(context, state.hall)
        trees.append(with_choices(mutator, tree, context.probe.actions(tree, state.states)))
    return context.best_of(trees, 1)[0]


def _best_imitation(context: GenerationContext, parent: Node) -> Node:
    imitator = Imitator(context.mutator, parent, context.visit([parent])[0])
    if not imitator.can_differ:
        return _best_mutant(context, parent)
    return context.best_of(
        [imitator.new_tree() for _ in range(context.settings.restart_candidates // 2)], 1
    )[0]


def _best_mutant(context: GenerationContext, parent: Node) -> Node:
    """The best of many mutations of one kind. It may be worse than its parent until it is tuned."""
    mutator = context.mutator
    sites = context.probe.actions(parent, context.visit([parent])[0])
    kinds = (mutator.growth, mutator.growth, mutator.shrinkage, mutator.exchanges)
    mutations, count = mutator.pick(kinds), context.settings.restart_candidates // 2
    trees = [mutator.mutant(parent, sites, mutations) for _ in range(count)]
    return context.best_of(trees, 1)[0]
