"""From a tabular policy to a small controller that costs the same."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple, cast

import numpy as np

from sexp_rgp.agent.lifetime import live
from sexp_rgp.agent.plain import expected_cost
from sexp_rgp.agent.program import Program
from sexp_rgp.engine.executor import Executor
from sexp_rgp.estimates import estimate
from sexp_rgp.search.burton import kernels
from sexp_rgp.search.burton.environments import FRESH_EPISODES, fresh_seed, new_environment
from sexp_rgp.search.burton.policies import Policy
from sexp_rgp.search.protocol import Finalist
from sexp_rgp.syntax.errors import InternalError
from sexp_rgp.syntax.forms import Form, call, size
from sexp_rgp.trees.minimal import DEFAULT_BUDGET
from sexp_rgp.trees.minimal.states import tree_from_table
from sexp_rgp.trees.simplify import simplify_form
from sexp_rgp.worlds.benchmark_track import BenchmarkTrack
from sexp_rgp.worlds.episodes import Transition, transitions
from sexp_rgp.worlds.racetrack import Racetrack
from sexp_rgp.worlds.world import State, World

# A grid's cells that no run among this many meets are left for the tree to fill as it likes.
SURVEYED_EPISODES = 2000
REPLAYED_EPISODES = 20  # by the interpreter, where starts are random
# Most of the states that slips can lead to are hardly ever met, and would make most of the tree.
# It leaves out those that an episode meets this often in all, or fewer if that costs too much.
RARE_VISITS, TOLERATED_LOSS = (0.01, 0.001, 0.0), 0.005
MOST_STATES = 8000  # a tree for more might be too large to load


class PolicyTable(NamedTuple):
    """A policy as a table for `tree_from_table`, with its score."""

    exact: Mapping[State, list[int]]  # the policy's own actions
    loose: Mapping[State, list[int]]  # those and any others that do as well
    edges: list[list[float]] | None
    fitness: float
    standard_error: float
    returns: list[float]  # of the episodes for the interpreter to replay
    seed: int  # of those episodes


def champion(world: World, policy: Policy, seed: int, executor: Executor) -> Finalist:
    """The smallest tree that we can find. A hurried executor gets the first one instead."""
    if world.has_expected_cost:
        return _over_likely_states(cast(BenchmarkTrack, world), policy, executor)
    found = _over_states(world, policy) if world.period else _over_grid(world, policy, seed)
    best = plain = _tree(world, found.exact, 0, found.edges)
    if not executor.hurried:
        best = min(plain, _tree(world, found.loose, DEFAULT_BUDGET, found.edges), key=size)
    # Where the tree had a choice of actions, its own routes may need fewer states than these.
    while found.loose != found.exact and not executor.hurried:
        smaller = simplify_form(best, world, minimal=True, budget=DEFAULT_BUDGET).form
        if size(smaller) >= size(best):
            break
        best = smaller
    program, as_found = (Program.of(form).with_world(world) for form in (best, plain))
    _check_against_interpreter(program, found.returns, found.seed)
    return Finalist(program, as_found, size(best), found.fitness, found.standard_error)


def _tree(
    world: World,
    table: Mapping[State, list[int]],
    budget: int,
    edges: list[list[float]] | None = None,
) -> Form:
    leaves = [call(name) for name in world.actions]
    forms = {state: [leaves[action] for action in table[state]] for state in table}
    return tree_from_table(forms, world, budget, edges).tree


def _over_likely_states(track: BenchmarkTrack, policy: Policy, executor: Executor) -> Finalist:
    """Its fitness is the tree's own exact one, which the interpreter's actions give."""
    visits = track.expected_visits(policy)
    likeliest = np.argsort(-visits, kind="stable")
    from_here_on = visits[likeliest][::-1].cumsum()[::-1]
    counts = {min(int((from_here_on > rare).sum()), MOST_STATES) for rare in RARE_VISITS}
    budget = 0 if executor.hurried else DEFAULT_BUDGET // 5
    tolerated, tries = track.cost_of(policy) * (1 + TOLERATED_LOSS), []
    for count in sorted(counts):
        exact = {track.state_at(n): [int(policy[n])] for n in sorted(likeliest[:count].tolist())}
        loose = {state: track.actions_like(state, action) for state, (action,) in exact.items()}
        program = Program.of(_tree(track, loose, budget)).with_world(track)
        if (cost := expected_cost(program, program.require_world())) is None:
            raise InternalError("the program to be saved does not give one action in each state")
        tries.append((cost, program, exact))
        if cost <= tolerated or executor.hurried:
            break
    cost, program, exact = min(tries, key=lambda each: each[0])
    as_found = Program.of(_tree(track, exact, 0)).with_world(track)
    return Finalist(program, as_found, size(program.controller), -cost, 0.0)


def _check_against_interpreter(program: Program, returns: list[float], seed: int) -> None:
    """The program, in the world that it is saved with, must earn what the policy did."""
    world = program.require_world(changes={"episodes": len(returns)})
    episodes = live(program, world, seed).episodes
    for number, (episode, expected) in enumerate(zip(episodes, returns, strict=True), 1):
        if not math.isclose(episode.total, expected, abs_tol=1e-9):
            earned = f"the program to be saved earns {episode.total:g} in episode {number}"
            raise InternalError(f"{earned}, and its policy earned {expected:g}")


def _over_states(world: World, policy: Policy) -> PolicyTable:
    routes = [list(_route(world, policy, run)) for run in range(world.period)]
    visits = [visit for route in routes for visit in route]
    exact = {visit.state: [cast(int, visit.action)] for visit in visits}
    loose = exact
    if world.cycle_recipe == "track":
        loose = _equally_good(cast(Racetrack, world), routes)
    returns = [sum(visit.reward for visit in route) for route in routes]
    total = sum(visit.reward for visit in visits)
    fitness = world.simulator().fitness(total, len(visits), len(routes))
    return PolicyTable(exact, loose, None, fitness, standard_error=0.0, returns=returns, seed=0)


def _route(world: World, policy: Policy, run: int) -> Iterator[Transition]:
    simulator = world.simulator()
    return transitions(world, simulator, lambda _: int(policy[simulator.state_index()]), 0, run)


def _equally_good(track: Racetrack, routes: list[list[Transition]]) -> dict[State, list[int]]:
    """In each state on the routes, the actions that stay on them and leave the cost as it is."""
    to_go: dict[State, float] = {}
    for route in routes:
        cost = 0.0
        for visit in reversed(route):
            to_go[visit.state] = cost = track.rounded(cost - visit.reward)

    def does_as_well(state: State, action: int) -> bool:
        cost, following = track.outcome(state, action)
        rest = 0.0 if track.is_finish(following) else to_go.get(following, math.inf)
        return track.rounded(cost + rest) == to_go[state]

    actions = range(len(track.actions))
    return {state: [action for action in actions if does_as_well(state, action)] for state in to_go}


def _over_grid(world: World, policy: Policy, seed: int) -> PolicyTable:
    environment = new_environment(world, fresh_seed(seed))._replace(runs=SURVEYED_EPISODES)
    visited, costs = np.zeros(environment.states, np.bool_), np.zeros(environment.runs)
    kernels.survey(environment, policy, visited, costs)
    sides = [world.settings.grid] * len(world.observations)
    cells = map(tuple, np.argwhere(visited.reshape(sides)).tolist())
    actions = policy[: environment.states][visited].tolist()
    table: dict[State, list[int]] = {c: [a] for c, a in zip(cells, actions, strict=True)}
    returns, edges = (-costs[:FRESH_EPISODES]).tolist(), environment.edges.tolist()
    fitness, standard_error, _ = estimate(returns)
    replayed = returns[:REPLAYED_EPISODES]
    return PolicyTable(table, table, edges, fitness, standard_error, replayed, environment.seed)
