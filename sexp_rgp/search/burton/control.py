"""One-step TD control: Q(lambda) with lambda 0 and a qstate for each state. Compiled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.learning.q_lambda import begin_episode, decide, end_episode, reinforce
from sexp_rgp.learning.qtable import QTable, add_qstate, best_tried_option, best_value
from sexp_rgp.search.burton.policies import Policy, TabularEnvironment, locate
from sexp_rgp.worlds.world import RUNNING, TERMINATED

HAIR = 1e-9  # enough to break a tie, and far too little to count in a cost


class AlphaDecay(NamedTuple):
    """A value's learning rate falls as 1/n with its updates, so that it averages noise out."""

    half_life: int  # 0 for a constant rate
    updates: NDArray[np.uint32]  # by state-action pair


def add_qstates(environment: TabularEnvironment, table: QTable) -> None:
    for state in range(environment.states):
        add_qstate(table, state, environment.actions)


def seed_values(table: QTable, policy: Policy, head_start: float) -> None:
    """Make the policy the greedy one, and keep the value that each state has so far.

    Its action takes that value, and the others are held at least `head_start` below it.
    """
    for state in range(len(table.qstates)):
        first, value = table.qstates[state]["first_sap"], best_value(table, state)
        for action in range(table.qstates[state]["options"]):
            sap = table.saps[first + action]
            sap["value"] = min(sap["value"], value - head_start - HAIR)
        own = table.saps[first + policy[state]]
        own["value"], own["tried"] = value, True


def practise(
    environment: TabularEnvironment,
    table: QTable,
    decay: AlphaDecay,
    last_episode: int,
    enough_steps: int,
) -> int:
    """Learn from whole episodes until either limit is reached. Gives the steps taken."""
    steps = 0
    while table.status[0]["episodes"] < last_episode and steps < enough_steps:
        environment.simulator.reset(environment.seed, table.status[0]["episodes"])
        begin_episode(table)
        status, last_step = RUNNING, steps + environment.max_steps
        while status == RUNNING and steps < last_step:
            state = locate(environment)
            # No change, but it lets the values be fetched without first waiting for the qstate.
            table.qstates[state]["first_sap"] = state * environment.actions
            table.qstates[state]["options"] = environment.actions
            reward, status = environment.simulator.step(decide(table, state)[0])
            if decay.half_life > 0:
                scale_update(table, decay)
            reinforce(table, reward)
            steps += 1
        end_episode(table, status == TERMINATED)
    return steps


def scale_update(table: QTable, decay: AlphaDecay) -> None:
    """The waiting update is alpha times the eligibility of the one trace, so scale that."""
    trace = table.traces[0]
    trace["eligibility"] = decay.half_life / (decay.half_life + decay.updates[trace["sap"]])
    decay.updates[trace["sap"]] += 1


def extract(table: QTable, policy: Policy) -> None:
    for state in range(len(table.qstates)):
        adopt(table, policy, state)


def extract_routes(environment: TabularEnvironment, table: QTable, policy: Policy) -> None:
    """As `extract`, but only in the states that decide the policy's cost."""
    for run in range(environment.runs):
        environment.simulator.reset(environment.seed, run)
        for _ in range(environment.max_steps):
            state = locate(environment)
            adopt(table, policy, state)
            if environment.simulator.step(int(policy[state]))[1] != RUNNING:
                break


def adopt(table: QTable, policy: Policy, state: int) -> None:
    """Give the policy the best action tried in this state. One never visited keeps its own."""
    if table.qstates[state]["visits"] > 0:
        policy[state] = best_tried_option(table, state)


def expected_cost(environment: TabularEnvironment, table: QTable) -> float:
    """What the values say that one run from each start will cost."""
    cost = 0.0
    for run in range(environment.runs):
        environment.simulator.reset(environment.seed, run)
        cost -= best_value(table, locate(environment))
    return cost
