"""Puts choices in a tree, so that it can learn what differs from one lifetime to another."""

from collections.abc import Iterable

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Node, constant, operation
from sexp_rgp.search.lineages.mutation import Mutator
from sexp_rgp.search.lineages.probing import FAR, Site, controls_at
from sexp_rgp.search.lineages.sums import ONE, WeightedTerm, sum_of, terms_of

OPTIONS = (2, 2, 3, 3, 4)
P_EVERY_LEAF = 0.5


def with_choices(mutator: Mutator, tree: Node, sites: list[Site]) -> Node:
    """A leaf, or every leaf, picks among the actions, or among offsets or gains for a control."""
    leaves = [site for site in sites if site.share > 0 and site.node.code in (op.ACT, op.CONTROL)]
    if leaves and not mutator.chance(P_EVERY_LEAF):
        leaves = [mutator.pick(leaves)]
    for leaf in leaves:
        if leaf.node.code == op.ACT:
            tree = tree.put(leaf.path, Node(op.PICKMOVE))
        else:
            control = mutator.pick(list(controls_at(leaf)))
            tree = tree.put(control.path, _number_with_choice(mutator, control))
    return tree


def _number_with_choice(mutator: Mutator, control: Site) -> Node:
    terms, count = terms_of(control.node), mutator.pick(OPTIONS)
    gains = [term for term in terms if term.feature != ONE]
    if gains and mutator.chance(0.5):
        factors = mutator.pick([np.array([1.0, -1.0]), 3 ** np.linspace(-1, 1, count)])
        scaled = operation(op.MULTIPLY, _choice(factors), sum_of(gains))
        return sum_of([WeightedTerm(None, scaled), *(t for t in terms if t.feature == ONE)])
    bounds = mutator.world.controls[control.path[-1]]
    reach = min((bounds.high - bounds.low) / 2, FAR) * mutator.random.uniform(0.1, 1)
    offset = sum(term.factor for term in terms if term.feature == ONE)
    options = _choice(offset + np.linspace(-reach, reach, count))
    return sum_of([*gains, WeightedTerm(None, options)])


def _choice(numbers: Iterable[float]) -> Node:
    return operation(op.CHOICE, *map(constant, numbers))
