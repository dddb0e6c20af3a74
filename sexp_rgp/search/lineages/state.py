"""What a lineage search knows between generations, and how much it spends in each."""

from typing import NamedTuple

from sexp_rgp.ir.tree import Node
from sexp_rgp.search.catalog import LINEAGES
from sexp_rgp.search.job import Job
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame
from sexp_rgp.search.lineages.probing import States
from sexp_rgp.search.lineages.xnes import Xnes, XnesRates

LEVELS = 4  # that a lineage passes through as it stalls, each with finer steps
POLISHING = LEVELS  # the level of the lineage that ends a search
DEPTHS = (1, 2, 4, 8, 4)  # by level, the multiple of the usual lifetimes
NARROWING = 0.6
FIRST_STEP, LATER_STEP = 0.5, 0.2  # of xNES, in units of each constant's scale
# By level. A young lineage seeks a good typical episode, and an old one heeds rare failures too.
# With many generations to spend, short steps gather less noise and so go further.
COMPILED_RATES = tuple(XnesRates(1.5, shaping) for shaping in (0.3, 0.5, 0.8, 1.0))
LANE_RATES = tuple(XnesRates(3.0, shaping) for shaping in (0.5, 0.8, 0.8, 1.0))
CHEAP_STEP = 150  # operations
OUTSIDE_RATES = tuple(XnesRates(3.0, shaping) for shaping in (0.5, 0.8, 1.0, 1.0))


class Lineage(NamedTuple):
    tree: Node  # its constants are the mean of `xnes`, and their slots are their places in it
    xnes: Xnes
    states: States  # a sample of those that it meets
    age: int = 0
    level: int = 0
    record: float = -1e300  # its best penalised fitness or, while polishing, its latest score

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


class SearchSettings(NamedTuple):
    lineages: int
    pairs: int  # of tuned copies for each lineage, if each had `lifetimes`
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
    tuning_steps: int = 1  # of xNES in each generation
    # Sums are given products to try until a tree has so many constants. 0: they are not.
    max_constants: int = 0
    climbs_apart: bool = False  # each lineage on a thread of its own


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
        mutants=max(1, share - 2 * pairs),
        restart_candidates=population,
        lifetimes=max(1, round(episodes / settings.episodes)),
        validation_lifetimes=max(4, validation_episodes // settings.episodes),
        max_tests=settings.max_tests or defaults["max_tests"],
        total_steps=steps,
        polishing_steps=steps // (4 if compiled else 2),
        patience=100 if compiled else 30,
        rates=COMPILED_RATES if compiled else OUTSIDE_RATES,
    )
    return _in_lanes(found, world.model.cost) if world.model else found


def _in_lanes(settings: SearchSettings, cost: int) -> SearchSettings:
    """Copies of one tree run ten times as fast as mutants, so tuning gets most of the steps.

    Small batches make the most of each step, but in a cheap world the Python between them would
    take longer than they do.
    """
    return settings._replace(
        lineages=min(settings.lineages, 3),
        pairs=settings.pairs * (4 if cost < CHEAP_STEP else 2),
        mutants=max(1, settings.mutants * 3 // 5),
        restart_candidates=max(4, settings.restart_candidates // 3),
        validation_lifetimes=3 * settings.validation_lifetimes,
        rates=LANE_RATES,
        parsimony=0.0003,
        tuning_steps=8,
        max_constants=24,
        climbs_apart=True,
    )
