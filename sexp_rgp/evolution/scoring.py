"""Lifetimes of flat genomes in a compiled world. Compiled by the engine."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.agent.genome import Genome, after, argument, copy_nodes, resize_ancestors
from sexp_rgp.agent.walking import Agent, descend, new_agent, perform, qstate_of
from sexp_rgp.evolution.population import Population, genome_of
from sexp_rgp.learning.q_lambda import begin_episode, end_episode, lives_on, reinforce
from sexp_rgp.learning.qtable import NONE, best_tried_option, clear
from sexp_rgp.primitives import operators as op
from sexp_rgp.randomness import AGENT, BACK_CODING, derive, uniform
from sexp_rgp.worlds.world import RUNNING, TERMINATED, Simulator, World

# Where a state leads in the tree before any choice is made. Good for one lifetime.
MEMO = np.dtype([("lifetime", np.int64), ("node", np.int64)])


class Arena(NamedTuple):
    """A world and an agent to put in it, for one thread."""

    simulator: Simulator
    agent: Agent
    memos: NDArray[Any]  # by state
    lifetimes: NDArray[np.int64]  # a single count
    episodes: int
    max_steps: int
    optional_episodes: bool
    repeats: bool


def new_arena(world: World, max_nodes: int) -> Arena:
    settings = world.settings
    return Arena(
        world.simulator(),
        new_agent(world, max_nodes),
        np.zeros(world.state_count, MEMO),
        np.zeros(1, np.int64),
        settings.episodes,
        settings.max_steps,
        settings.multiple_episodes == "optional",
        world.repeats,
    )


def score(
    arena: Arena, population: Population, first: int, end: int, seed: int, p_lamarck: float
) -> None:
    """Give individuals `first` to `end` a lifetime each, with seed `derive(seed, individual)`."""
    for individual in range(first, end):
        genome, own_seed = genome_of(population, individual), derive(seed, individual)
        outcome = population.outcomes[individual]
        live(arena, genome, own_seed, outcome)
        if p_lamarck > 0.0 and not outcome["hard_wired"]:
            stream = arena.agent.qtable.stream
            stream[0] = derive(own_seed, BACK_CODING)
            if uniform(stream) < p_lamarck:
                back_code(genome, arena.agent)


def live(arena: Arena, genome: Genome, seed: int, outcome: Any) -> None:
    table = arena.agent.qtable
    arena.lifetimes[0] += 1
    clear(table, derive(seed, AGENT))
    outcome["total_reward"] = 0.0
    outcome["steps"] = outcome["episodes"] = outcome["steps_taken"] = 0
    outcome["hard_wired"] = arena.repeats and live_hard_wired(arena, genome, outcome)
    going_on = not outcome["hard_wired"]
    while going_on:
        arena.simulator.reset(seed, outcome["episodes"])
        run_episode(arena, genome, outcome)
        going_on = lives_on(table, arena.episodes, arena.optional_episodes)
    outcome["fitness"] = arena.simulator.fitness(
        outcome["total_reward"], outcome["steps"], outcome["episodes"]
    )
    outcome["nodes"] = genome[0]["size"]
    outcome["active_choices"] = table.ledger[0]["qstates"]
    outcome["active_options"] = table.ledger[0]["saps"]


def run_episode(arena: Arena, genome: Genome, outcome: Any) -> None:
    table = arena.agent.qtable
    begin_episode(table)
    total, steps, status = 0.0, 0, RUNNING
    while status == RUNNING and steps < arena.max_steps:
        action = perform(genome, arena.agent, classify(arena, genome))
        reward, status = arena.simulator.step(action)
        reinforce(table, reward)
        total += reward
        steps += 1
    end_episode(table, status == TERMINATED)
    outcome["total_reward"] += total
    outcome["steps"] += steps
    outcome["steps_taken"] += steps
    outcome["episodes"] += 1


def live_hard_wired(arena: Arena, genome: Genome, outcome: Any) -> bool:
    """The shortcut for a world that repeats. False as soon as anything is left to chance.

    An agent that never meets a multi-way choice has no use for what it learns, and all its
    episodes are the same. So it runs one, without learning.
    """
    arena.simulator.reset(0, 0)
    total, steps, status = 0.0, 0, RUNNING
    while status == RUNNING and steps < arena.max_steps:
        node = classify(arena, genome)
        if genome[node]["op"] == op.MONITORED:
            qstate_of(arena.agent, node, 1)  # it still counts as an active choice
        elif genome[node]["op"] != op.ACT:
            return False
        reward, status = arena.simulator.step(int(genome[node]["value"]))
        total += reward
        steps += 1
    outcome["episodes"] = 1 if arena.optional_episodes else arena.episodes
    for _ in range(outcome["episodes"]):
        outcome["total_reward"] += total
    outcome["steps"], outcome["steps_taken"] = steps * outcome["episodes"], steps
    return True


def classify(arena: Arena, genome: Genome) -> int:
    """Where the current state leads in the tree. A numbered state is walked once a lifetime."""
    state = arena.simulator.state_index()
    arena.simulator.observe(arena.agent.observation)
    if state != NONE and arena.memos[state]["lifetime"] == arena.lifetimes[0]:
        return int(arena.memos[state]["node"])
    node = descend(genome, arena.agent, 0)
    if state != NONE:
        arena.memos[state]["lifetime"], arena.memos[state]["node"] = arena.lifetimes[0], node
    return node


def back_code(genome: Genome, agent: Agent) -> None:
    """Rewrite each visited multi-way choice, in place, as a one-way choice of its best option."""
    table = agent.qtable
    for node in range(genome[0]["size"] - 1, -1, -1):  # from the back, so no node due has moved
        qstate = agent.links[node]["qstate"]
        visited = qstate < table.ledger[0]["qstates"] and table.qstates[qstate]["choice"] == node
        if visited and table.qstates[qstate]["options"] > 1:
            keep_option(genome, node, best_tried_option(table, qstate))


def keep_option(genome: Genome, node: int, option: int) -> None:
    if genome[node]["op"] == op.PICKMOVE:
        genome[node]["op"], genome[node]["value"] = op.MONITORED, option
        return
    length, end, kept = genome[0]["size"], after(genome, node), argument(genome, node, option)
    size = genome[kept]["size"]
    copy_nodes(genome[kept:], genome[node + 1 :], size)
    copy_nodes(genome[end:], genome[node + 1 + size :], length - end)
    resize_ancestors(genome, node, node + 1 + size - end)
    genome[node]["arity"], genome[node]["size"] = 1, 1 + size
    if genome[node]["op"] != op.CHOICE:
        genome[node]["op"] = op.CHOICE_1
