"""What a lineage search knows between generations, and how much it spends in each."""

from typing import NamedTuple

from sexp_rgp.search.lineages.hall_of_fame import HallOfFame
from sexp_rgp.search.lineages.probing import States
from sexp_rgp.search.lineages.xnes import Pace, Tuner
from sexp_rgp.worlds.world import World

LEVELS = 4  # that a lineage passes through as it stalls, each with finer steps
POLISHING = LEVELS  # the level of the lineage that ends a search
DEPTHS = (1, 2, 4, 8, 4)  # by level, the multiple of the usual lifetimes
NARROWING = 0.6
FIRST_STEP, LATER_STEP = 0.5, 0.2  # a tuner's, in units of each constant's scale
# By level. A young lineage seeks a good typical episode, and an old one heeds rare failures too.
# With many generations to spend, short strides gather less noise and so go further.
COMPILED_PACES = tuple(Pace(1.5, temper) for temper in (0.3, 0.5, 0.8, 1.0))
OUTSIDE_PACES = tuple(Pace(3.0, temper) for temper in (0.5, 0.8, 1.0, 1.0))
REAL_TESTS, WHOLE_TESTS = 4, 24  # the default limits on tests


class Lineage(NamedTuple):
    tuner: Tuner
    states: States  # a sample of those that it meets
    age: int = 0
    level: int = 0
    record: float = -1e300  # its best worth in an exam or, while polishing, its latest score


class Standing(NamedTuple):
    generation: int
    lineages: tuple[Lineage, ...]
    hall: HallOfFame
    states: States  # from all over the world, for new trees to be aimed by
    steps: int
    steps_at_gain: int
    retired_since_gain: int


class Effort(NamedTuple):
    lineages: int
    pairs: int  # of tuned copies for each lineage, if each had `lifetimes`
    variants: int  # new shapes for each lineage
    nursery: int  # candidates for a vacant place
    lifetimes: int  # for each candidate, at level 0
    exam_lifetimes: int
    max_tests: int
    total_steps: int
    polishing_steps: int  # the last of them
    patience: int  # lineages retired since the last gain
    paces: tuple[Pace, ...]


def effort_for(world: World, compiled: bool) -> Effort:
    """A step in Python costs hundreds of compiled ones, so such a world gets fewer of them."""
    settings = world.settings
    population, lineages, episodes, exam, steps = (
        (200, 4, 6, 600, 100_000_000) if compiled else (100, 3, 3, 90, 20_000_000)
    )
    if world.is_whole and not compiled:
        # Such worlds tend to have short episodes and rare rewards, and few trees to try.
        exam, steps = 8 * exam, 2_500_000
    if "population" in world.chosen:
        population = settings.population
        lineages = max(1, min(population // 30, lineages + population // 500))
    steps = settings.max_total_steps or steps
    share = max(4, population // lineages)
    pairs = max(2, 3 * share // 10)
    return Effort(
        lineages,
        pairs,
        variants=max(1, share - 2 * pairs),
        nursery=population,
        lifetimes=max(1, round(episodes / settings.episodes)),
        exam_lifetimes=max(4, exam // settings.episodes),
        max_tests=settings.max_tests or (WHOLE_TESTS if world.is_whole else REAL_TESTS),
        total_steps=steps,
        polishing_steps=steps // (4 if compiled else 2),
        patience=100 if compiled else 30,
        paces=COMPILED_PACES if compiled else OUTSIDE_PACES,
    )
