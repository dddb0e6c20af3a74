"""What a search with many weights measures of its world, and the steps that it then plans."""

import math
import random
from statistics import median
from time import perf_counter

from sexp_rgp.engine.evaluator import Evaluator
from sexp_rgp.engine.gym_rollouts import Cut
from sexp_rgp.engine.translation import to_genome
from sexp_rgp.search.catalog import NOISY_STRETCH
from sexp_rgp.search.lineages.state import SearchSettings, SearchState
from sexp_rgp.search.validation import fixed_action
from sexp_rgp.worlds.episodes import random_action
from sexp_rgp.worlds.gym.reuse import close_idle
from sexp_rgp.worlds.world import RUNNING, World

SURVIVAL_SHARE = 0.9  # of what a step earns for doing nothing
IDLE_LIFETIMES = 2
WORK, LEAST_STEPS = 1000, 200_000  # the seconds of one core that the steps may take, if over these
TIMED_STEPS, TIMING_SECONDS = 500, 1.0
NOISY = 0.03  # the spread of an episode, as a part of the best tree's gain over doing nothing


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


def first_budget(world: World, most: int) -> int:
    """The steps for a world with little noise, cut where they would be too much work.

    The cut is by powers of the root of two, so that the timing's own noise seldom matters.
    """
    steps = round(most / NOISY_STRETCH)
    cuts = max(0, math.ceil(2 * math.log2(steps * _step_seconds(world) / WORK)))
    return max(min(steps, LEAST_STEPS), round(steps / 2 ** (cuts / 2)))


def stretched(state: SearchState) -> SearchState:
    """With a longer budget, if the first is spent and the best tree's episodes are still noisy."""
    is_spent = 0 < state.budget <= state.steps and not state.is_stretched
    if is_spent and state.hall.spread > NOISY * state.hall.lead:
        return state._replace(budget=round(NOISY_STRETCH * state.budget), is_stretched=True)
    return state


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
