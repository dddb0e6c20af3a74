"""Q-learning initialisation: a first tree that is learned, where states are few and whole.

Rare, noisy rewards hide the value of any one change to a tree. A tree with a `pickmove` for
every state learns them all at once, in one long lifetime, and what it learns is then compressed.
"""

import math
from collections.abc import Sequence
from itertools import product

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.genome import MAX_NODES
from sexp_rgp.engine.population import packed
from sexp_rgp.engine.rollouts import Round
from sexp_rgp.engine.translation import from_genome, seed_tree, written
from sexp_rgp.ir.tree import Node, fixed, operation
from sexp_rgp.search.job import MAX_LIFETIME_STEPS
from sexp_rgp.search.lineages.context import GenerationContext
from sexp_rgp.syntax.forms import Form
from sexp_rgp.trees.minimal import DEFAULT_BUDGET
from sexp_rgp.trees.minimal.states import tree_from_table
from sexp_rgp.worlds.catalog import with_settings
from sexp_rgp.worlds.world import State, World

MAX_STATES = MAX_NODES // 5  # a state costs a leaf, an `if` and a test of three nodes
EPISODES = 10_000
COMPRESSION_BUDGET = DEFAULT_BUDGET // 8
LEAVES = (op.PICKMOVE, op.MONITORED)


def can_q_initialise(world: World) -> bool:
    states = math.prod(variable.high - variable.low + 1 for variable in world.observations)
    is_table = world.is_whole and bool(world.actions) and states <= MAX_STATES
    return is_table and world.settings.algorithm == "lamarck"


def q_initialised_tree(context: GenerationContext) -> list[Node]:
    """The tree, unless it is over a limit on tests that the user set."""
    world, pick = context.world, context.mutator.pick
    ranges = [range(int(variable.low), int(variable.high) + 1) for variable in world.observations]
    steps = min(MAX_LIFETIME_STEPS, context.settings.total_steps // 2)
    # One-step Q-learning, at rates that are drawn afresh, since no one setting suits all worlds.
    learning = {
        "episodes": max(1, min(EPISODES, steps // world.settings.max_steps)),
        "multiple_episodes": "mandatory",
        "alpha": pick((0.03, 0.1, 0.1, 0.3)),
        "gamma": pick((0.97, 0.99, 0.99)),
        "epsilon": pick((0.1, 0.2, 0.4)),
        "lambda": 0.0,
    }
    learner = packed(context.genomes([_full_tree(ranges)]))
    evaluator = open_evaluator(
        with_settings(world, learning), context.evaluator.executor, MAX_NODES
    )
    evaluator.live(learner, Round(context.next_seed(), p_lamarck=1.0, fresh=True))
    context.outcomes.append(learner.outcomes)
    leaves = [node for _, node in from_genome(learner.nodes).walk() if node.code in LEAVES]
    forms = {leaf: written(leaf, world) for leaf in set(leaves)}
    table: dict[State, Form] = {
        state: forms[leaf]
        for state, leaf in zip(product(*ranges), leaves, strict=True)
        if leaf.code == op.MONITORED
    }
    tree = seed_tree(Program.of(tree_from_table(table, world, COMPRESSION_BUDGET).tree), world)
    is_too_large = 0 < world.settings.max_tests < context.primitives.count_tests(tree)
    return [] if is_too_large else [tree.with_fixed_numbers()]


def _full_tree(ranges: Sequence[range], axis: int = 0) -> Node:
    """A balanced tree with a `pickmove` for each state, in the order of `product(*ranges)`."""
    if axis == len(ranges):
        return Node(op.PICKMOVE)
    values = ranges[axis]
    if len(values) == 1:
        return _full_tree(ranges, axis + 1)
    middle = len(values) // 2
    halves = [
        [*ranges[:axis], half, *ranges[axis + 1 :]] for half in (values[:middle], values[middle:])
    ]
    test = operation(op.LESS, Node(op.OBSERVATION, axis), fixed(values[middle]))
    return operation(op.IF, test, *(_full_tree(half, axis) for half in halves))
