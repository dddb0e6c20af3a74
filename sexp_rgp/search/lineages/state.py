"""What a lineage search knows between generations, and how much it spends in each."""

import math
from typing import NamedTuple

from sexp_rgp.ir.tree import Node
from sexp_rgp.search.catalog import LINEAGES, has_many_weights, linear_weights
from sexp_rgp.search.job import Job
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame
from sexp_rgp.search.lineages.horizons import FIRST_HORIZON
from sexp_rgp.search.lineages.probing import States
from sexp_rgp.search.lineages.xnes import Xnes, XnesRates
from sexp_rgp.worlds.world import World

CYCLE = 4  # generations from one validation to the next, and from widening to trimming
LEVELS = 4  # that a lineage passes through as it stalls, each with finer steps
POLISHING = LEVELS  # the level of the lineage that ends a search
NARROWING = 0.6
NO_RECORD = -1e300
FIRST_STEP, LATER_STEP = 0.5, 0.2  # of xNES, in units of each constant's scale
# By level. A young lineage seeks a good typical episode, and an old one heeds rare failures too.
# With many generations to spend, short steps gather less noise and so go further.
COMPILED_RATES = tuple(XnesRates(1.5, shaping) for shaping in (0.3, 0.5, 0.8, 1.0))
LANE_RATES = tuple(XnesRates(3.0, shaping) for shaping in (0.5, 0.8, 0.8, 1.0))
WALKING_COST = 8  # of a tree's step, in steps of a tape
USUAL_EPISODES = 4_000_000  # in a search in lanes
UNLIKE_LIFETIMES = 300  # that a validation needs where each has values of its own
USUAL_CONSTANTS = 24  # unless one linear policy has more
DENSE_GENERATIONS = 140  # if each went wholly to tuning
OUTSIDE_RATES = tuple(XnesRates(3.0, shaping) for shaping in (0.5, 0.8, 1.0, 1.0))


class Lineage(NamedTuple):
    tree: Node  # its constants are the mean of `xnes`, and their slots are their places in it
    xnes: Xnes
    states: States  # a sample of those that it meets
    age: int = 0
    level: int = 0
    record: float = NO_RECORD  # its best penalised fitness; in halving and polishing, its latest
    step: float = LATER_STEP  # of xNES, at its start
    # These are for a search with many weights.
    horizon: float = FIRST_HORIZON  # the part of each episode that its copies play
    start: int = 0  # its place in `STARTS`
    noise: float = 0.0  # its last validation's spread, as a part of the gain over doing nothing

    def moved(self, xnes: Xnes) -> "Lineage":
        return self._replace(tree=self.tree.with_constants(xnes.mean.tolist()), xnes=xnes)


class SearchState(NamedTuple):
    generation: int
    lineages: tuple[Lineage, ...]
    hall: HallOfFame
    states: States  # from all over the world, for new trees to be aimed by
    steps: int = 0
    steps_at_gain: int = 0
    retired_since_gain: int = 0
    stalled_at: int = 0  # the steps at which it gave up on other trees, to polish the best
    episode_steps: float = 0.0  # on average, in the last generation
    budget: int = 0  # the steps planned, where they depend on what was measured
    extra: int = 0  # more of them, for polishing in a noisy world


class SearchSettings(NamedTuple):
    lineages: int
    pairs: int  # of tuned copies for each lineage, if each had `episodes`
    episodes: int
    mutants: int  # for each lineage
    restart_candidates: int  # for a vacant place
    lifetimes: int  # for each candidate, at level 0
    validation_lifetimes: int
    max_tests: int
    total_steps: int
    polishing_steps: int  # the last of them
    patience: int  # lineages retired since the last gain
    rates: tuple[XnesRates, ...]
    parsimony: float = 0.001  # what a node must earn, in spreads of one episode's return
    depths: tuple[int, ...] = (1, 2, 4, 8, 4)  # by level, the multiple of the usual lifetimes
    pairs_a_start: int = 3  # enough to compare; beyond that, a new start tells more than a copy
    is_dense: bool = False  # it begins by halving, and prunes as it polishes
    idle_score: float = math.inf  # of doing nothing, if that has been measured
    survival_reward: float = 0.0  # of a step, which a young dense lineage goes without
    forgives: bool = False  # whether it also goes without the penalty that ends an episode
    tuning_steps: int = 1  # of xNES in each generation
    tuning_budget: float = math.inf  # the steps of the world after which it takes no more of them
    gain: float = 0.02  # less than this, in those spreads, is no progress
    # By level, how far behind the best a stalled lineage may be and go on. The dear levels are for
    # the leader alone: polishing its near relatives too would starve the search for other kinds.
    leeway: tuple[float, ...] = (0.7, 0.01, 0.0)
    catch_up: float = 0.05  # the part of its lag that a lineage must make up between validations
    constants: float = math.inf  # the most that a tree may keep
    rule_candidates: int = 0
    pruning_starts: int = 0
    learning_cost: int = 1  # the steps of the budget that a step of a tree with choices takes
    climbs_apart: bool = False  # each lineage on a thread of its own

    @property
    def widens(self) -> bool:
        """Whether there are steps enough to try products and rules."""
        return self.rule_candidates > 0


def search_settings(job: Job, compiled: bool) -> SearchSettings:
    """A step in Python costs hundreds of compiled ones, so such a world gets fewer of them."""
    world, settings = job.world, job.world.settings
    population, defaults = job.settings["population"], LINEAGES.defaults(world)
    lineages, episodes, validation_episodes = (4, 6, 600) if compiled else (3, 3, 90)
    if world.is_whole and not compiled:
        validation_episodes *= 8  # such worlds tend to have short episodes and rare rewards
    if "population" in world.chosen:
        lineages = max(1, min(population // 30, lineages + population // 500))
    steps = settings.max_total_steps or defaults["max_total_steps"]
    share = max(4, population // lineages)
    pairs = max(2, 3 * share // 10)
    found = SearchSettings(
        lineages=lineages,
        pairs=pairs,
        episodes=episodes,
        mutants=max(1, share - 2 * pairs),
        restart_candidates=population,
        lifetimes=max(1, round(episodes / settings.episodes)),
        validation_lifetimes=max(4, validation_episodes // settings.episodes),
        max_tests=settings.max_tests or defaults["max_tests"],
        total_steps=steps,
        polishing_steps=steps // (4 if compiled else 2),
        patience=100 if compiled else 30,
        rates=COMPILED_RATES if compiled else OUTSIDE_RATES,
        constants=settings.max_constants or math.inf,
    )
    if world.model:
        return _in_lanes(found, world, bool(world.model.definition.lifetime))
    return _starting_dense(found) if has_many_weights(world) else found


def _starting_dense(settings: SearchSettings) -> SearchSettings:
    """Many weights need many steps of xNES, so there are small batches, and little else."""
    return settings._replace(
        lineages=1,
        pairs=max(2, settings.pairs // 2),
        mutants=max(1, settings.mutants // 7),
        restart_candidates=max(4, settings.restart_candidates // 8),
        lifetimes=1,
        validation_lifetimes=max(4, settings.validation_lifetimes // 6),
        pairs_a_start=6,
        parsimony=0.0002,
        tuning_steps=48,
        depths=(1, 1, 2, 2, 1),
        leeway=(0.7, math.inf, math.inf),
        is_dense=True,
    )


def _in_lanes(settings: SearchSettings, world: World, has_lifetime: bool) -> SearchSettings:
    """Copies of one tree run ten times as fast as mutants, so tuning gets most of the steps."""
    affordable = settings.total_steps // (300 * world.settings.max_steps * world.settings.episodes)
    least = max(settings.validation_lifetimes, UNLIKE_LIFETIMES if has_lifetime else 0)
    return settings._replace(
        lineages=min(settings.lineages, 3),
        pairs=4 * settings.pairs,
        mutants=max(1, settings.mutants // 3),
        restart_candidates=max(4, settings.restart_candidates // 3),
        lifetimes=max(settings.lifetimes, 2 if has_lifetime else 1),
        validation_lifetimes=max(least, min(3 * settings.validation_lifetimes, affordable)),
        patience=24,
        rates=LANE_RATES,
        parsimony=0.0002,
        tuning_steps=8,
        gain=0.004,
        leeway=(0.2, 0.02, 0.0),
        catch_up=0.3,
        constants=world.settings.max_constants or max(USUAL_CONSTANTS, linear_weights(world)),
        rule_candidates=150 * settings.pairs,
        pruning_starts=5 * settings.pairs,
        learning_cost=1 if world.settings.max_total_steps else WALKING_COST,
        climbs_apart=True,
    )


def sized(settings: SearchSettings, episode_steps: float) -> SearchSettings:
    """For a budget of so many episodes. Their count and that of batches each grow as its root."""
    if settings.is_dense:
        return settings._replace(tuning_budget=settings.total_steps / DENSE_GENERATIONS)
    if not settings.widens:
        return settings
    scale = min(max(math.sqrt(settings.total_steps / episode_steps / USUAL_EPISODES), 0.15), 1.5)
    return settings._replace(
        pairs=max(2, round(scale * settings.pairs)),
        rule_candidates=max(16, round(scale * settings.rule_candidates)),
        pruning_starts=max(2, round(scale * settings.pruning_starts)),
    )
