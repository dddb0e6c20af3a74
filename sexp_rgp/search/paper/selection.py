"""Downing's generational GP: ramped half-and-half, tournaments of two, and one elite."""

from typing import NamedTuple

from sexp_rgp.engine.genome import Genome, copy_nodes
from sexp_rgp.engine.population import Population, genome_of
from sexp_rgp.operators import Type
from sexp_rgp.randomness import below, derive, uniform
from sexp_rgp.search.crossover_and_mutation import Breeder, cross, grow, mutate

ACTION = int(Type.ACTION)
SHALLOWEST, RAMP = 2, 4  # first trees have depths 2 to 5


class Reproduction(NamedTuple):
    """How one generation is made from the last."""

    seed: int
    is_first: bool
    elite: int
    p_cross: float
    p_mut: float


def breed(
    breeder: Breeder,
    plan: Reproduction,
    parents: Population,
    children: Population,
    first: int,
    end: int,
) -> None:
    """Make children `first` to `end`. Each has its own stream, so any split gives the same."""
    start = first * breeder.max_nodes
    for individual in range(first, end):
        breeder.stream[0] = derive(plan.seed, individual)
        child = children.nodes[start:]
        if plan.is_first:
            ramped_half_and_half(breeder, individual, child)
        else:
            reproduce(breeder, plan, parents, individual == 0, child)
        children.starts[individual] = start
        start += int(child[0]["size"])


def ramped_half_and_half(breeder: Breeder, individual: int, child: Genome) -> None:
    depth, full = SHALLOWEST + individual % RAMP, individual % (2 * RAMP) < RAMP
    while not grow(breeder, ACTION, depth, full, True):
        depth -= 1
    copy_nodes(breeder.grown, child, breeder.grown[0]["size"])


def reproduce(
    breeder: Breeder, plan: Reproduction, parents: Population, is_elite: bool, child: Genome
) -> None:
    """Crossover and then mutation. One that would break a limit leaves the tree as it was."""
    tree = genome_of(parents, plan.elite if is_elite else tournament(breeder, parents))
    if not is_elite:
        if uniform(breeder.stream) < plan.p_cross:
            donor = genome_of(parents, tournament(breeder, parents))
            if cross(breeder, tree, donor, breeder.crossed):
                tree = breeder.crossed
        if uniform(breeder.stream) < plan.p_mut and mutate(breeder, tree, child):
            return
    copy_nodes(tree, child, tree[0]["size"])


def tournament(breeder: Breeder, population: Population) -> int:
    outcomes = population.outcomes
    one, other = below(breeder.stream, len(outcomes)), below(breeder.stream, len(outcomes))
    return one if outcomes[one]["fitness"] >= outcomes[other]["fitness"] else other
