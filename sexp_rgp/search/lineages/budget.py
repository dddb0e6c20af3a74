"""What a search with many weights measures of its world, and the steps that it then plans."""

import math
import random
from statistics import median
from time import perf_counter
from typing import NamedTuple

from sexp_rgp.engine.evaluator import Evaluator
from sexp_rgp.engine.gym_rollouts import Cut
from sexp_rgp.engine.translation import to_genome
from sexp_rgp.search.catalog import NOISY_STRETCH, episode_scale
from sexp_rgp.search.lineages.dense_tuning import NOISY
from sexp_rgp.search.lineages.state import SearchSettings, SearchState
from sexp_rgp.search.validation import fixed_action
from sexp_rgp.worlds.episodes import random_action
from sexp_rgp.worlds.gym.reuse import close_idle
from sexp_rgp.worlds.world import RUNNING, World

SURVIVAL_SHARE = 0.9  # of what a step earns for doing nothing
IDLE_LIFETIMES = 2
# The seconds of one core that the usual steps may take, and that noise may raise them to.
WORK, NOISY_WORK = 1250, 500
LEAST_STEPS = 200_000  # however dear they are
TIMED_STEPS, TIMING_SECONDS = 500, 1.0


class Budget(NamedTuple):
    steps: int = 0
    extra: int = 0  # for polishing, if episodes prove noisy


def with_idling_measured(
    settings: SearchSettings, evaluator: Evaluator, seed: int
) -> SearchSettings:
    """With what comes of doing nothing."""
    world = evaluator.world
    idle = [to_genome(fixed_action(world))]
    [lived], [forgiven] = (
        each.compare(idle, [IDLE_LIFETIMES], seed)
        for each in (evaluator, evaluator.cut_short(Cut(last_penalty=True)))
    )
    score = float(lived["fitness"].mean())
    length = float(lived["steps_taken"].mean()) / world.settings.episodes
    return settings._replace(
        idle_score=score,
        survival_reward=SURVIVAL_SHARE * max(score / length, 0.0),
        # Where living costs, only that penalty keeps a controller from ending it all at once.
        forgives=bool(forgiven["fitness"].mean() >= 0),
    )


def planned_budget(world: World, most: int) -> Budget:
    seconds = _step_seconds(world) / episode_scale(world)
    steps = _within(round(most / NOISY_STRETCH), WORK / seconds)
    return Budget(steps, max(_within(most, NOISY_WORK / seconds) - steps, 0))


def stretched(before: SearchState, state: SearchState, extra: int) -> SearchState:
    """With the extra steps, if the best tree's episodes are still noisy when polishing is due."""
    is_due = before.steps < state.budget / 2 <= state.steps
    is_noisy = state.hall.spread > NOISY * state.hall.lead
    return state._replace(extra=extra) if is_due and is_noisy else state


def _within(steps: int, affordable: float) -> int:
    """Cut by powers of the root of two, so that the timing's own noise seldom matters."""
    cuts = max(0, math.ceil(2 * math.log2(steps / affordable)))
    return max(min(steps, LEAST_STEPS), round(steps / 2 ** (cuts / 2)))


def _step_seconds(world: World) -> float:
    """The median over some steps of random actions, which a busy machine hardly changes."""
    close_idle()  # since a simulator may hold a port or a licence
    timings, chance = list[float](), random.Random(0)
    with world.opened() as simulator:
        status = RUNNING
        while len(timings) < TIMED_STEPS and sum(timings) < TIMING_SECONDS:
            if status != RUNNING or len(timings) % world.settings.max_steps == 0:
                simulator.reset(0, len(timings))
            action, began = random_action(world, chance), perf_counter()
            _, status = simulator.step(action)
            timings.append(perf_counter() - began)
    return median(timings)
