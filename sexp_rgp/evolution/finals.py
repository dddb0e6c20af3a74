"""Picks the champion on fresh lifetimes, so that one lucky lifetime cannot win."""

import math
from collections.abc import Sequence

from sexp_rgp.agent.genome import Genome
from sexp_rgp.agent.program import Program
from sexp_rgp.agent.translation import to_form
from sexp_rgp.evolution import kernels
from sexp_rgp.evolution.front import Front
from sexp_rgp.evolution.population import Population, genomes, packed
from sexp_rgp.evolution.scoring import new_arena
from sexp_rgp.evolution.search import Finalist, Verdict
from sexp_rgp.randomness import FRESH, derive
from sexp_rgp.syntax.forms import size
from sexp_rgp.worlds.world import World

LIFETIMES = 200  # for each score, where the budget of steps allows
STEP_BUDGET = 200_000
BACK_CODINGS = 8  # lifetimes from which a contender is back-coded
BACK_CODING_ROUND, CHOOSING_ROUND, REPORTING_ROUND = range(3)


class Judge:
    def __init__(self, world: World, seed: int) -> None:
        self.world, self.seed = world, derive(seed, FRESH)
        self.arena = new_arena(world, world.settings.max_nodes)
        steps = world.settings.episodes * world.settings.max_steps
        self.lifetimes = max(2, min(LIFETIMES, STEP_BUDGET // steps))

    def score(self, genome: Genome, round_: int) -> tuple[float, float]:
        """Mean fitness and its standard error. Within a round, all meet the same luck."""
        outcome = self._live(genome, 1, round_, 0.0).outcomes[0]
        if outcome["hard_wired"]:
            return float(outcome["fitness"]), 0.0
        fitness = self._live(genome, self.lifetimes, round_, 0.0).outcomes["fitness"]
        if fitness.min() == fitness.max():
            return float(fitness[0]), 0.0
        return float(fitness.mean()), float(fitness.std(ddof=1) / math.sqrt(len(fitness)))

    def best_version(self, genome: Genome) -> tuple[float, Genome]:
        """The genome back-coded, unless every back-coding scores worse than it does."""
        count = min(BACK_CODINGS, self.lifetimes)
        versions = [*genomes(self._live(genome, count, BACK_CODING_ROUND, 1.0)), genome]
        scored = [(self.score(tree, CHOOSING_ROUND)[0], tree) for tree in distinct(versions)]
        return max(scored, key=lambda pair: pair[0])

    def _live(self, genome: Genome, count: int, round_: int, p_lamarck: float) -> Population:
        clones = packed([genome] * count)
        kernels.score(self.arena, clones, 0, count, derive(self.seed, round_), p_lamarck)
        return clones


def distinct(trees: Sequence[Genome]) -> list[Genome]:
    return list({tree.tobytes(): tree for tree in trees}.values())


def hold_finals(contenders: Sequence[Genome], world: World, seed: int) -> Verdict:
    judge = Judge(world, seed)
    front: Front[tuple[Genome, Genome]] = Front()
    for evolved in distinct(contenders):
        score, final = judge.best_version(evolved)
        front.offer(len(final), score, (evolved, final))
    # Simplifying changes the sizes, and so which of these deserve their place.
    simplified: Front[Finalist] = Front()
    for score, (evolved, final) in zip(front.scores, front.members, strict=True):
        program = Program.of(to_form(final, world))
        nodes = size(program.controller)
        as_evolved = Program.of(to_form(evolved, world)).with_world(world)
        reported = judge.score(final, REPORTING_ROUND)
        simplified.offer(
            nodes, score, Finalist(program.with_world(world), as_evolved, nodes, *reported)
        )
    return Verdict(world, simplified.members[-1], simplified.members)
