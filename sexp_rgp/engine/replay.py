"""Holds the engine against the interpreter, which defines what a saved program means.

The interpreter lives in the world, and each genome is shown the same states and rewards. So the
check also holds in a world that does not repeat from its seed.
"""

import io
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.agent.program import Program
from sexp_rgp.engine import kernels
from sexp_rgp.engine.genome import Genome
from sexp_rgp.engine.gym_rollouts import responder
from sexp_rgp.engine.population import Population, blank_results
from sexp_rgp.engine.rollouts import Round, new_buffers
from sexp_rgp.engine.stepping import STARTING
from sexp_rgp.engine.translation import engine_genome
from sexp_rgp.engine.walking import new_agent
from sexp_rgp.learning.qtable import NONE, clear
from sexp_rgp.randomness import AGENT, derive
from sexp_rgp.syntax.errors import InternalError, RgpError
from sexp_rgp.worlds.world import RUNNING, TERMINATED, TRUNCATED, Action, World, sum_of


def runs_alike(
    program: Program, genomes: Sequence[Genome], world: World, seed: int, steps: int
) -> bool:
    """False if the program fails within these steps. Raises if the first genome then does not.

    It is an internal error for any genome to take another action than the program.
    """
    respond, agents = responder(world), [new_agent(world, len(genome)) for genome in genomes]
    for agent in agents:
        clear(agent.qtable, derive(seed, AGENT))
    reward, status = 0.0, STARTING
    with closing(Lifetime(program.unshared(), world, seed, output=io.StringIO())) as lifetime:
        while not lifetime.over and lifetime.steps < steps:
            try:
                expected: Action | None = lifetime.phenotype.act(lifetime.state)
            except RgpError:
                expected = None
            for genome, agent in zip(genomes, agents, strict=True):
                agent.observation[:] = lifetime.state
                index = respond(genome, agent, reward, status)
                action = tuple(agent.controls.tolist()) if world.controls else index
                if expected is None and agent.failed[0]:
                    return False
                if action != expected:
                    raise _mismatch(lifetime, action, expected)
            episode = lifetime.episodes[-1]
            reward, status = lifetime.step(expected).reward, RUNNING
            if episode.over:
                for genome, agent in zip(genomes, agents, strict=True):
                    respond(genome, agent, reward, TERMINATED if episode.terminated else TRUNCATED)
                status = STARTING
    return True


def score_of(program: Program, world: World, seed: int) -> tuple[float, float] | None:
    """The fitness and mean return that the interpreter would give this lifetime on a map.

    None where the engine cannot run the program, or meets an error.
    """
    try:
        genome = engine_genome(program, world)
    except RgpError:
        return None
    outcomes, episodes = blank_results(1, world.settings.episodes)
    alone = Population(genome, np.zeros(1, np.int64), np.array([NONE]), outcomes, episodes)
    kernels.score(new_buffers(world, len(genome)), Round(seed), alone, 0, 1)
    returns = episodes["return"][episodes["steps"] > 0].tolist()
    mean = world.rounded(sum_of(returns)) / len(returns)
    return None if outcomes[0]["failed"] else (float(outcomes[0]["fitness"]), mean)


def _mismatch(lifetime: Lifetime, action: Action, expected: Action | None) -> InternalError:
    theirs = "signals an error" if expected is None else f"takes action {expected}"
    return InternalError(
        f"at {lifetime.world.describe(lifetime.state)}, in the lifetime with seed {lifetime.seed},"
        f" the search's tree takes action {action} but the program to be saved {theirs}:\n"
        f"{lifetime.phenotype.program.text().rstrip()}"
    )
