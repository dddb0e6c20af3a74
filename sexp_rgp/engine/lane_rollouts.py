"""Lifetimes in lanes. A lane that finishes takes up the next. Compiled by the engine.

Copies of one tree that differ only in their constants act through a tape, as the world does. Any
other trees are walked a lane at a time, each by an agent of its own, so they may learn.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine.lanes import Lanes, observe_lane, play, reset_lane
from sexp_rgp.engine.population import Population, genome_of, record_episode
from sexp_rgp.engine.rollouts import Round, describe, inherit
from sexp_rgp.engine.sampling import Sample, remember
from sexp_rgp.engine.stepping import STARTING, respond
from sexp_rgp.engine.tape import Tape
from sexp_rgp.engine.walking import Agent
from sexp_rgp.learning.q_lambda import lives_on
from sexp_rgp.learning.qtable import QTable, clear
from sexp_rgp.randomness import AGENT, derive
from sexp_rgp.worlds.world import RUNNING, TERMINATED, TRUNCATED

# The loops work on this many lanes at a time, and take longer over a remainder than over them all.
VECTOR = 16
LIFE = np.dtype(
    [(name, np.int64) for name in ("individual", "seed", "agent", "episodes", "steps")]
    + [("total", np.float64)],
    align=True,
)
START = np.dtype([("seed", np.int64), ("episode", np.int64), ("stream", np.uint64)])
TAPED_CELL = np.dtype(
    [("register", np.int64), ("initial", np.float64), ("lasts_lifetime", np.bool_)], align=True
)


class Policy(NamedTuple):
    """A tree's tape, which is empty if the trees are to be walked."""

    tape: Tape
    nodes: NDArray[np.int64]  # where its constants are in a genome
    registers: NDArray[np.int64]  # and where they go
    # A row for each individual, to use in place of those. With no rows, the genomes have them.
    constants: NDArray[np.float64] = np.zeros((0, 0))
    memory: NDArray[Any] = np.zeros(0, TAPED_CELL)


class LaneBuffers(NamedTuple):
    """What one thread needs."""

    lanes: Lanes
    agents: Agent  # each array has a row for each lane
    lives: NDArray[Any]  # for each lane, the lifetime that it is in
    returns: NDArray[np.float64]  # and its episode's return and steps so far
    steps: NDArray[np.float64]
    are_over: NDArray[np.int64]
    last_start: NDArray[Any]  # a single START, and the world's variables as it left them
    last_state: NDArray[np.float64]
    sample: Sample
    episodes: int
    max_steps: int
    optional_episodes: bool


def agent_at(agents: Agent, row: int) -> Agent:
    tables = agents.qtable
    table = QTable(
        tables.qstates[row],
        tables.saps[row],
        tables.traces[row],
        tables.transitions[row],
        tables.status[row],
        tables.stream[row],
        tables.rates,
    )
    return Agent(
        table,
        agents.links[row],
        agents.cells[row],
        agents.observation[row],
        agents.controls[row],
        agents.control_bounds[row],
        agents.actions,
        agents.failed[row],
    )


def score_in_lanes(
    buffers: LaneBuffers,
    policy: Policy,
    round_: Round,
    population: Population,
    first: int,
    end: int,
) -> None:
    """Give individuals `first` to `end` a lifetime each. No lane's luck depends on another's."""
    lanes, lives = buffers.lanes, buffers.lives
    busy = min(end - first, len(lives))
    for lane in range(busy):
        lives[lane]["agent"] = lane
        begin_lifetime(buffers, policy, round_, population, lane, first + lane)
    waiting = first + busy
    while busy:
        width = busy if busy <= 4 else min(-(-busy // VECTOR) * VECTOR, lanes.rows.shape[1])
        if len(policy.tape):
            play(lanes, policy.tape, 0, width)
        else:
            walk_trees(buffers, population, busy)
        play(lanes, lanes.step_tape, 0, width)
        # From the back, so that a lane that is moved into a gap has had its turn.
        lane = busy
        for _ in range(count_step(buffers, busy)):
            lane -= 1
            while not buffers.are_over[lane]:
                lane -= 1
            if end_episode(buffers, policy, round_, population, lane):
                if waiting < end:
                    begin_lifetime(buffers, policy, round_, population, lane, waiting)
                    waiting += 1
                else:
                    busy -= 1
                    move_lane(buffers, policy, busy, lane)


def walk_trees(buffers: LaneBuffers, population: Population, busy: int) -> None:
    lanes = buffers.lanes
    for lane in range(busy):
        life = buffers.lives[lane]
        agent = agent_at(buffers.agents, life["agent"])
        observe_lane(lanes, lane, agent.observation)
        status = RUNNING if buffers.steps[lane] else STARTING
        genome = genome_of(population, life["individual"])
        lanes.rows[lanes.inputs[0], lane] = respond(
            genome, agent, lanes.rows[lanes.reward, lane], status
        )
        remember(buffers.sample, genome, agent)
        for index in range(len(agent.controls)):
            lanes.rows[lanes.inputs[index], lane] = agent.controls[index]


def count_step(buffers: LaneBuffers, busy: int) -> int:
    """Add up the rewards, and count the episodes that are over."""
    lanes, rows, over = buffers.lanes, buffers.lanes.rows, 0
    for lane in range(busy):
        buffers.returns[lane] += rows[lanes.reward, lane]
        buffers.steps[lane] += 1.0
    for lane in range(busy):
        # A failure is NaN, and so makes the sum differ from zero as being done does.
        has_ended = rows[lanes.done, lane] + rows[lanes.failure, lane] != 0.0
        buffers.are_over[lane] = has_ended | (buffers.steps[lane] >= buffers.max_steps)
        over += buffers.are_over[lane]
    return over


def begin_lifetime(
    buffers: LaneBuffers,
    policy: Policy,
    round_: Round,
    population: Population,
    lane: int,
    individual: int,
) -> None:
    life, genome = buffers.lives[lane], genome_of(population, individual)
    life["individual"], life["seed"] = (
        individual,
        derive(round_.seed, population.lifetimes[individual]),
    )
    life["episodes"], life["steps"], life["total"] = 0, 0, 0.0
    agent = agent_at(buffers.agents, life["agent"])
    clear(agent.qtable, derive(life["seed"], AGENT))
    agent.failed[0] = False
    for index in range(len(policy.nodes)):
        value = genome[policy.nodes[index]]["value"]
        if len(policy.constants):
            value = policy.constants[individual, index]
        buffers.lanes.rows[policy.registers[index], lane] = value
    begin_episode(buffers, policy, lane)


def begin_episode(buffers: LaneBuffers, policy: Policy, lane: int) -> None:
    life = buffers.lives[lane]
    lanes, last = buffers.lanes, buffers.last_start[0]
    # Copies of a tree come in rows that share a start, and to draw one takes as long as 20 steps.
    if last["seed"] == life["seed"] and last["episode"] == life["episodes"]:
        lanes.streams[lane] = last["stream"]
        for register in range(lanes.variables):
            lanes.rows[register, lane] = buffers.last_state[register]
    else:
        reset_lane(lanes, lane, life["seed"], life["episodes"])
        last["seed"], last["episode"] = life["seed"], life["episodes"]
        last["stream"] = lanes.streams[lane]
        for register in range(lanes.variables):
            buffers.last_state[register] = lanes.rows[register, lane]
    buffers.returns[lane] = buffers.steps[lane] = 0.0
    for cell in policy.memory:
        if not (cell["lasts_lifetime"] and life["episodes"]):
            buffers.lanes.rows[cell["register"], lane] = cell["initial"]


def end_episode(
    buffers: LaneBuffers, policy: Policy, round_: Round, population: Population, lane: int
) -> bool:
    """Begin the next episode, or else fill in the lifetime's outcome and say that it is over."""
    lanes, life = buffers.lanes, buffers.lives[lane]
    individual, total, steps = life["individual"], buffers.returns[lane], int(buffers.steps[lane])
    genome, agent = genome_of(population, individual), agent_at(buffers.agents, life["agent"])
    terminated = lanes.rows[lanes.done, lane] != 0.0
    record_episode(population.episodes[individual], life["episodes"], total, steps, terminated)
    life["episodes"] += 1
    life["steps"] += steps
    life["total"] += total
    agent.failed[0] |= not math.isfinite(total + lanes.rows[lanes.failure, lane])
    for register in range(lanes.variables):
        agent.failed[0] |= not math.isfinite(lanes.rows[register, lane])
    for cell in policy.memory:
        agent.failed[0] |= not math.isfinite(lanes.rows[cell["register"], lane])
    most = round_.episodes or buffers.episodes
    if len(policy.tape):
        goes_on = life["episodes"] < most and not buffers.optional_episodes
    else:
        respond(
            genome, agent, lanes.rows[lanes.reward, lane], TERMINATED if terminated else TRUNCATED
        )
        goes_on = lives_on(agent.qtable, most, buffers.optional_episodes)
    if goes_on and not agent.failed[0]:
        begin_episode(buffers, policy, lane)
        return False
    outcome = population.outcomes[individual]
    outcome["fitness"] = life["total"] / life["episodes"]
    outcome["steps_taken"], outcome["hard_wired"] = life["steps"], False
    describe(outcome, genome, agent)
    if round_.p_lamarck > 0.0:
        inherit(genome, agent, life["seed"], round_.p_lamarck)
    return True


def move_lane(buffers: LaneBuffers, policy: Policy, source: int, target: int) -> None:
    """Keep the busy lanes together, so that the last few episodes cost less."""
    rows, streams = buffers.lanes.rows, buffers.lanes.streams
    for register in range(buffers.lanes.variables):
        rows[register, target] = rows[register, source]
    for register in policy.registers:
        rows[register, target] = rows[register, source]
    for cell in policy.memory:
        rows[cell["register"], target] = rows[cell["register"], source]
    streams[target], buffers.lives[target] = streams[source], buffers.lives[source]
    buffers.returns[target], buffers.steps[target] = buffers.returns[source], buffers.steps[source]


def end_of_shape(population: Population, first: int) -> int:
    """The first individual from here whose tree differs from this one's in more than constants."""
    model = genome_of(population, first)
    for individual in range(first + 1, len(population.starts)):
        if population.starts[individual] != population.starts[individual - 1]:
            genome = genome_of(population, individual)
            for node in range(model[0]["size"]):
                own, usual = genome[node], model[node]
                if own["op"] != usual["op"] or own["size"] != usual["size"]:
                    return individual
                if own["op"] != op.CONSTANT and own["value"] != usual["value"]:
                    return individual
    return len(population.starts)
