"""A generation's trees, packed end to end, and how each one fared."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine.genome import NODE, Genome, join_trees, trimmed

OUTCOME = np.dtype(
    [
        ("fitness", np.float64),
        ("steps_taken", np.int64),  # leaving out any that a shortcut spared the world
        ("nodes", np.int32),
        ("active_choices", np.int32),
        ("active_options", np.int32),
        ("hard_wired", np.bool_),  # another lifetime is certain to go the same way
        ("failed", np.bool_),  # the engine met an error, and the fitness is minus infinity
    ],
    align=True,
)
# One that was never lived has no steps.
EPISODE = np.dtype(
    [("return", np.float64), ("steps", np.int32), ("terminated", np.bool_)], align=True
)


class Population(NamedTuple):
    """A thread packs its share from `first * max_nodes` on, so only used pages are touched."""

    nodes: Genome
    starts: NDArray[np.int64]
    lifetimes: NDArray[np.int64]  # which of a round's lifetimes each individual gets
    outcomes: NDArray[Any]
    episodes: NDArray[Any]  # a row each, which is empty unless a record of them is wanted


def new_population(count: int, max_nodes: int) -> Population:
    nodes = np.empty(count * max_nodes, NODE)
    return Population(nodes, np.zeros(count, np.int64), np.arange(count), *blank_results(count))


def blank_results(count: int, episodes: int = 0) -> tuple[NDArray[Any], NDArray[Any]]:
    """Outcomes for `count` lifetimes, and room to record so many episodes of each."""
    return np.zeros(count, OUTCOME), np.zeros((count, episodes), EPISODE)


def genome_of(population: Population, individual: int) -> Genome:
    return population.nodes[population.starts[individual] :]


def genomes(population: Population) -> list[Genome]:
    return [trimmed(genome_of(population, index)) for index in range(len(population.starts))]


def packed(trees: Sequence[Genome], lifetimes: Sequence[int] | None = None) -> Population:
    """These trees. With `lifetimes`, each stands that many times in a row, sharing its nodes."""
    starts = np.cumsum([0, *(len(tree) for tree in trees[:-1])], dtype=np.int64)
    numbers = np.arange(len(trees))
    if lifetimes is not None:
        starts, counts = starts.repeat(lifetimes), np.asarray(lifetimes)
        numbers = np.arange(len(starts)) - (counts.cumsum() - counts).repeat(counts)
    return Population(join_trees(trees), starts, numbers, *blank_results(len(starts)))


def part_of(population: Population, first: int, end: int) -> Population:
    """A view of some individuals."""
    return Population(population.nodes, *(field[first:end] for field in population[1:]))


def put(population: Population, individual: int, tree: Genome) -> None:
    """Place a tree at the start of the room that is this individual's alone."""
    start = individual * (len(population.nodes) // len(population.starts))
    population.starts[individual] = start
    population.nodes[start : start + len(tree)] = tree


def record_episode(records: Any, episode: int, total: float, steps: int, terminated: bool) -> None:
    """Fill in one episode of a lifetime's row, if the row has room for it."""
    if episode < len(records):
        record = records[episode]
        record["return"], record["steps"], record["terminated"] = total, steps, terminated


def summarise(outcomes: NDArray[Any]) -> tuple[int, float, float, float, float, int]:
    """The first of the fittest, its fitness, mean fitness, learning effort, mean size, steps.

    The mean fitness leaves out those that failed, unless all did.
    """
    best, fitness, scored, choices, options, nodes, steps = 0, 0.0, 0, 0, 0, 0, 0
    for individual in range(len(outcomes)):
        outcome = outcomes[individual]
        best = individual if outcome["fitness"] > outcomes[best]["fitness"] else best
        if not outcome["failed"]:
            fitness, scored = fitness + outcome["fitness"], scored + 1
        choices += int(outcome["active_choices"])
        options += int(outcome["active_options"])
        nodes += int(outcome["nodes"])
        steps += outcome["steps_taken"]
    count, effort = len(outcomes), options / max(choices, 1)
    mean = fitness / scored if scored else -np.inf
    return best, outcomes[best]["fitness"], mean, effort, nodes / count, steps
