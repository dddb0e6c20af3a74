"""Burton's simple genetic algorithm over tabular policies. Compiled by `kernels`."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.randomness import Stream, below, new_stream, next_bits, uniform
from sexp_rgp.search.burton.policies import SCORE, Policy, TabularEnvironment, evaluate, is_better
from sexp_rgp.settings import Settings

COINS = 64  # tosses in one draw


class MatingPool(NamedTuple):
    """A population of policies."""

    members: NDArray[np.uint8]  # by member and state
    scores: NDArray[Any]
    daughter: Policy
    son: Policy
    stream: Stream
    p_cross: float
    p_mut: float


def gene_count(environment: TabularEnvironment) -> int:
    """One for each state, and spare ones at the end so that crossover uses whole draws."""
    return -(-environment.states // COINS) * COINS


def new_pool(environment: TabularEnvironment, settings: Settings) -> MatingPool:
    genes = gene_count(environment)
    return MatingPool(
        np.zeros((settings.population, genes), np.uint8),
        np.zeros(settings.population, SCORE),
        np.zeros(genes, np.uint8),
        np.zeros(genes, np.uint8),
        new_stream(),
        settings.p_cross,
        settings.p_mut,
    )


def populate(
    environment: TabularEnvironment, pool: MatingPool, founder: Policy, at_random: bool
) -> int:
    """Make member n of N the founder mutated at rate n/N, or at rate 1. Gives the steps taken."""
    count, all_steps = len(pool.scores), 0
    for member in range(count):
        copy(founder, pool.daughter)
        mutate(environment, pool.stream, pool.daughter, 1.0 if at_random else member / count)
        cost, steps = evaluate(environment, pool.daughter)
        admit(pool, member, pool.daughter, cost, steps)
        all_steps += steps
    return all_steps


def breed(environment: TabularEnvironment, pool: MatingPool) -> int:
    """One generation: a mating for every two members. Gives the steps taken."""
    steps = 0
    for _ in range(len(pool.scores) // 2):
        mother, father = tournament(pool), tournament(pool)
        cross(pool, mother, father)
        steps += challenge(environment, pool, mother, pool.daughter)
        steps += challenge(environment, pool, father, pool.son)
    return steps


def tournament(pool: MatingPool) -> int:
    one, other = below(pool.stream, len(pool.scores)), below(pool.stream, len(pool.scores))
    score = pool.scores[one]
    return one if is_better(score["cost"], score["steps"], pool.scores[other]) else other


def cross(pool: MatingPool, mother: int, father: int) -> None:
    """Uniform crossover: a coin for each gene says whether the parents' genes are switched."""
    hers, his = pool.members[mother], pool.members[father]
    crossing = uniform(pool.stream) < pool.p_cross
    for first in range(0, len(hers), COINS):
        coins = next_bits(pool.stream) if crossing else np.uint64(0)
        for coin in range(COINS):
            gene = first + coin
            switched = (coins >> np.uint64(coin)) & np.uint64(1)
            her_gene, his_gene = hers[gene], his[gene]
            pool.daughter[gene] = his_gene if switched else her_gene
            pool.son[gene] = her_gene if switched else his_gene


def challenge(environment: TabularEnvironment, pool: MatingPool, parent: int, child: Policy) -> int:
    """Mutate a child, which replaces its parent only if it is better. Gives the steps taken."""
    mutate(environment, pool.stream, child, pool.p_mut)
    cost, steps = evaluate(environment, child)
    if is_better(cost, steps, pool.scores[parent]):
        admit(pool, parent, child, cost, steps)
    return steps


def mutate(environment: TabularEnvironment, stream: Stream, policy: Policy, rate: float) -> None:
    """Give each gene a random action, with this chance.

    The gaps between mutations are geometric, so drawing those spares a draw for every gene.
    """
    if rate == 0.0:
        return
    scale = 1.0 / math.log1p(-rate) if rate < 1.0 else 0.0
    gene = -1
    while True:
        gap = math.log(1.0 - uniform(stream)) * scale
        if not gap < environment.states - gene - 1:
            return
        gene += int(gap) + 1
        policy[gene] = below(stream, environment.actions)


def admit(pool: MatingPool, member: int, policy: Policy, cost: float, steps: int) -> None:
    copy(policy, pool.members[member])
    pool.scores[member]["cost"], pool.scores[member]["steps"] = cost, steps


def copy(source: Policy, target: Policy) -> None:
    for gene in range(len(source)):
        target[gene] = source[gene]
