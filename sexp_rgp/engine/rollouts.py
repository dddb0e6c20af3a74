"""Lifetimes of flat genomes in a compiled world. Compiled by the engine."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine.genome import Genome, after, argument, copy_nodes, resize_ancestors
from sexp_rgp.engine.population import Population, genome_of, record_episode
from sexp_rgp.engine.sampling import Sample, new_sample, remember
from sexp_rgp.engine.walking import (
    Agent,
    clear_memory,
    clock_of,
    descend,
    descend_regions,
    is_settled,
    new_agent,
    offer_of,
    open_leaf,
    take_up,
)
from sexp_rgp.learning.q_lambda import begin_episode, decide, end_episode, lives_on, reinforce
from sexp_rgp.learning.qtable import NONE, best_tried_option, clear
from sexp_rgp.randomness import AGENT, BACK_CODING, derive, uniform
from sexp_rgp.settings import Settings
from sexp_rgp.worlds.world import RUNNING, TERMINATED, Simulator, World

# What the tree offers in a state. With only pure tests on the way, it is good for a lifetime.
MEMO = np.dtype([("lifetime", np.int64), ("qstate", np.int32), ("action", np.int32)])
REACH = 8  # how many cells a memo spreads each way, so that a large map costs no more
UNSETTLED = -1  # how a rehearsal ends when it meets memory, or something left to chance


class RolloutBuffers(NamedTuple):
    """A world and an agent to put in it, for one thread."""

    simulator: Simulator
    agent: Agent
    memos: NDArray[Any]  # first one for states that have no number, then one for each number
    lifetimes: NDArray[np.int64]  # a single count
    sample: Sample
    episodes: int
    max_steps: int
    optional_episodes: bool
    repeats: bool
    columns: int  # of the map over which memos spread, or 0 if they do not
    rows: int


def new_buffers(world: World, max_nodes: int, sample: Sample | None = None) -> RolloutBuffers:
    settings = world.settings
    # A sample is drawn from the states in which the tree is run, so then it must run in each.
    grid = world.grid if world.states_are_cells and not sample else None
    return RolloutBuffers(
        world.simulator(),
        new_agent(world, max_nodes),
        np.zeros(world.state_count + 1, MEMO),
        np.zeros(1, np.int64),
        sample or new_sample(0, 0),
        settings.episodes,
        settings.max_steps,
        settings.multiple_episodes == "optional",
        world.repeats,
        grid.width if grid else 0,
        grid.height if grid else 0,
    )


class Round(NamedTuple):
    """The lifetimes to give: lifetime n has the seed `derive(seed, n)`, whoever lives it.

    In a compiled map, lifetime NONE has `seed` itself.
    """

    seed: int
    p_lamarck: float = 0.0
    episodes: int = 0  # in a lifetime, if not as many as the world gives
    fresh: bool = False  # whether each lifetime must have a newly made outside environment


def inheritance(settings: Settings) -> float:
    """The chance that an individual is back-coded. Only `lamarck` does that."""
    return settings.p_lamarck if settings.algorithm == "lamarck" else 0.0


def score(
    buffers: RolloutBuffers, round_: Round, population: Population, first: int, end: int
) -> None:
    """Give individuals `first` to `end` a lifetime each."""
    for individual in range(first, end):
        genome, outcome = genome_of(population, individual), population.outcomes[individual]
        number = population.lifetimes[individual]
        seed = round_.seed if number == NONE else derive(round_.seed, number)
        most = round_.episodes or buffers.episodes
        live(buffers, genome, seed, most, outcome, population.episodes[individual])
        if round_.p_lamarck > 0.0 and not outcome["hard_wired"]:
            inherit(genome, buffers.agent, seed, round_.p_lamarck)


def inherit(genome: Genome, agent: Agent, seed: int, p_lamarck: float) -> None:
    """After the lifetime with this seed, back-code the genome with chance `p_lamarck`."""
    agent.qtable.stream[0] = derive(seed, BACK_CODING)
    if uniform(agent.qtable.stream) < p_lamarck:
        back_code(genome, agent)


def live(
    buffers: RolloutBuffers, genome: Genome, seed: int, most: int, outcome: Any, records: Any
) -> None:
    """One lifetime of `most` episodes. In a world that repeats, it starts as a rehearsal.

    An agent that never meets a multi-way choice has no use for what it learns, and there all
    its episodes are the same. So a rehearsal that gets to its end stands for the whole lifetime.
    """
    table = buffers.agent.qtable
    buffers.lifetimes[0] += 1
    take_up(buffers.agent)
    buffers.agent.failed[0] = False
    clear(table, derive(seed, AGENT))
    total_reward, all_steps, episodes = 0.0, 0, 0
    rehearsing, going_on = buffers.repeats, True
    while going_on:
        buffers.simulator.reset(seed, episodes)
        total, steps, status = run_episode(buffers, genome, rehearsing)
        if status == UNSETTLED:
            rehearsing = False
            continue
        record_episode(records, episodes, total, steps, status == TERMINATED)
        total_reward, all_steps, episodes = total_reward + total, all_steps + steps, episodes + 1
        going_on = not rehearsing and lives_on(table, most, buffers.optional_episodes)
    outcome["steps_taken"], outcome["hard_wired"] = all_steps, rehearsing
    while rehearsing and episodes < most and not buffers.optional_episodes:
        record_episode(records, episodes, total, steps, status == TERMINATED)
        total_reward, all_steps, episodes = total_reward + total, all_steps + steps, episodes + 1
    outcome["fitness"] = buffers.simulator.fitness(total_reward, all_steps, episodes)
    describe(outcome, genome, buffers.agent)


def describe(outcome: Any, genome: Genome, agent: Agent) -> None:
    outcome["failed"] = agent.failed[0]
    if agent.failed[0]:
        outcome["fitness"] = -np.inf
    outcome["nodes"] = genome[0]["size"]
    outcome["active_choices"] = agent.qtable.status[0]["qstates"]
    outcome["active_options"] = agent.qtable.status[0]["saps"]


def run_episode(
    buffers: RolloutBuffers, genome: Genome, rehearsing: bool
) -> tuple[float, int, int]:
    """The return, the steps and how it ended. A rehearsal learns nothing and draws nothing."""
    table = buffers.agent.qtable
    begin_episode(table)
    clear_memory(buffers.agent)
    total, steps, status = 0.0, 0, RUNNING
    while status == RUNNING and steps < buffers.max_steps:
        memo = current_memo(buffers)
        if not is_fresh(buffers, memo) and not classify(buffers, genome, memo, steps, rehearsing):
            return total, steps, UNSETTLED
        if rehearsing or memo["qstate"] == NONE:
            reward, status = buffers.simulator.step(memo["action"])
            if not rehearsing:
                reinforce(table, reward)
            total, steps = total + reward, steps + 1
        else:
            total, steps, status = stay_in_qstate(buffers, memo, total, steps)
    if not rehearsing:
        end_episode(table, status == TERMINATED)
    return total, steps, status


def stay_in_qstate(
    buffers: RolloutBuffers, memo: Any, total: float, steps: int
) -> tuple[float, int, int]:
    """Go on with an episode for as long as it keeps to this memo's qstate.

    In a loop of its own, a step can start on the qstate's values before the last has ended.
    """
    table, qstate, first_action = buffers.agent.qtable, memo["qstate"], memo["action"]
    option = decide(table, qstate)[0]
    while True:
        reward, status = buffers.simulator.step(first_action + option)
        reinforce(table, reward)
        total, steps, memo = total + reward, steps + 1, current_memo(buffers)
        is_over = status != RUNNING or steps == buffers.max_steps
        if is_over or not is_fresh(buffers, memo) or memo["qstate"] != qstate:
            return total, steps, status
        option = decide(table, qstate)[0]  # last in the loop, so the reward is still in a register


def current_memo(buffers: RolloutBuffers) -> Any:
    return buffers.memos[buffers.simulator.state_index() + 1]


def is_fresh(buffers: RolloutBuffers, memo: Any) -> bool:
    return bool(memo["lifetime"] == buffers.lifetimes[0])


def classify(
    buffers: RolloutBuffers, genome: Genome, memo: Any, steps: int, rehearsing: bool
) -> bool:
    """Run the tree in the current state, and fill in the memo. False if a rehearsal must stop."""
    buffers.simulator.observe(buffers.agent.observation)
    if buffers.columns and classify_box(buffers, genome, rehearsing):
        return True
    return classify_state(buffers, genome, memo, steps, rehearsing)


def classify_state(
    buffers: RolloutBuffers, genome: Genome, memo: Any, steps: int, rehearsing: bool
) -> bool:
    """The same for any tree."""
    node = descend(genome, buffers.agent)
    settled = is_settled(genome, node)
    if rehearsing and (not settled or genome[node]["op"] == op.PICKMOVE):
        return False
    clock_of(buffers.agent)["value"] = steps
    memo["qstate"], memo["action"] = open_leaf(genome, buffers.agent, node)
    remember(buffers.sample, genome, buffers.agent)
    if settled and buffers.simulator.state_index() != NONE:
        memo["lifetime"] = buffers.lifetimes[0]
    return True


def classify_box(buffers: RolloutBuffers, genome: Genome, rehearsing: bool) -> bool:
    """Fill in the memos of a box of cells around this one, if plain regions lead to a leaf."""
    agent = buffers.agent
    x, y = agent.observation[0], agent.observation[1]
    columns = max(x - REACH, 0.0), min(x + REACH, buffers.columns - 1.0)
    rows = max(y - REACH, 0.0), min(y + REACH, buffers.rows - 1.0)
    node, ((left, right), (bottom, top)) = descend_regions(genome, agent, (columns, rows))
    if not is_settled(genome, node) or (rehearsing and genome[node]["op"] == op.PICKMOVE):
        return False
    lifetime, (qstate, action) = buffers.lifetimes[0], offer_of(genome, agent, node)
    for row in range(int(bottom), int(top) + 1):
        for column in range(int(left), int(right) + 1):
            memo = buffers.memos[row * buffers.columns + column + 1]
            memo["lifetime"], memo["qstate"], memo["action"] = lifetime, qstate, action
    return True


def back_code(genome: Genome, agent: Agent) -> None:
    """Rewrite each visited multi-way choice, in place, as a one-way choice of its best option."""
    table = agent.qtable
    for node in range(genome[0]["size"] - 1, -1, -1):  # from the back, so no node due has moved
        qstate = agent.links[node]["qstate"]
        visited = qstate < table.status[0]["qstates"] and table.qstates[qstate]["choice"] == node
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
    for later in range(node + 1, genome[0]["size"]):  # a variable's `let` may have moved
        place = genome[later]["value"]
        if genome[later]["op"] == op.VARIABLE and place > node:
            genome[later]["value"] -= kept - node - 1 if place < end else end - node - 1 - size
