"""One generation of each lineage: a step of tuning, or a new shape where one proves better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sexp_rgp.agent.genome import Genome
from sexp_rgp.evolution.finals import Score, score_of
from sexp_rgp.evolution.lineages.bench import Bench
from sexp_rgp.evolution.lineages.nodes import Node
from sexp_rgp.evolution.lineages.standing import LATER_STEP, NARROWING, Lineage
from sexp_rgp.evolution.lineages.tuning import Floats, Tuner, new_tuner

DAMPING = 0.7  # of the mean's moves at each level, which averages away more of the noise
CHALLENGERS = 2  # new shapes that get more episodes against their parent
CONTEST_LENGTH = 4  # times the usual lifetimes
# The standard errors by which a challenger must win. One that is smaller needs less proof.
PROOF_TO_GROW, PROOF_TO_SHRINK = 1.5, 0.5


class Result(NamedTuple):
    tree: Node
    fitness: Floats

    def advantage(self, rival: "Result", toll: float) -> Score:
        """How much more this tree is worth than its rival, lifetime for lifetime."""
        mean, error = score_of(self.fitness - rival.fitness)
        return Score(mean - toll * (self.tree.count_nodes() - rival.tree.count_nodes()), error)


def climb(bench: Bench, lineages: Sequence[Lineage], toll: float) -> list[Lineage]:
    plans, genomes, lifetimes = [], [], []
    for lineage in lineages:
        steps, tuned = _tuned_copies(bench, lineage.tuner)
        shapes = _shapes(bench, lineage, 2 * bench.effort.pairs - len(tuned))
        plans.append((steps, shapes))
        genomes += [*tuned, *bench.genomes(shapes)]
        # Most new shapes are plainly worse, so at any level a first look at them is brief.
        lifetimes += [bench.effort.lifetimes << lineage.level] * len(tuned)
        lifetimes += [bench.effort.lifetimes] * len(shapes)
    results = iter(bench.live(genomes, lifetimes))
    older, fields = [], []
    for lineage, (steps, shapes) in zip(lineages, plans, strict=True):
        scores = np.array([next(results).mean() for _ in steps])
        tuner = (
            lineage.tuner.updated(steps, scores, DAMPING**lineage.level)
            if len(steps)
            else lineage.tuner
        )
        older.append(lineage._replace(tuner=tuner, age=lineage.age + 1))
        parent, *others = (Result(shape, next(results)) for shape in shapes)
        gains = [(other.advantage(parent, toll).mean, other.tree) for other in others]
        gains.sort(key=lambda pair: -pair[0])
        fields.append([tree for gain, tree in gains[:CHALLENGERS] if gain > 0])
    return _contest(bench, older, fields, toll)


def _tuned_copies(bench: Bench, tuner: Tuner) -> tuple[Floats, list[Genome]]:
    if not len(tuner.covariance):
        return np.zeros((0, 0)), []
    steps = tuner.sample(bench.random, bench.effort.pairs)
    genome, slots = bench.lexicon.flatten(tuner.tree)
    copies, constants = np.tile(genome, (len(steps), 1)), np.flatnonzero(slots >= 0)
    copies["value"][:, constants] = (tuner.mean + steps)[:, slots[constants]]
    return steps, list(copies)


def _shapes(bench: Bench, lineage: Lineage, extra: int) -> list[Node]:
    """The lineage's tree, and then other shapes of it."""
    reshaper, tree = bench.reshaper, lineage.tuner.tree
    sites = bench.probe.actions(tree, lineage.states)
    changes = reshaper.growth + reshaper.shrinkage * 2 + reshaper.exchanges
    shapes = [reshaper.variant(tree, sites, changes) for _ in range(bench.effort.variants + extra)]
    return list(dict.fromkeys([tree, *bench.inherit([tree, *shapes])]))


def _contest(
    bench: Bench, lineages: list[Lineage], fields: list[list[Node]], toll: float
) -> list[Lineage]:
    """Let each lineage defend itself against its challengers, on more episodes."""
    trees, lifetimes = [], []
    for lineage, field in zip(lineages, fields, strict=True):
        if field:
            trees += [lineage.tuner.tree, *field]
            count = CONTEST_LENGTH * bench.effort.lifetimes << lineage.level
            lifetimes += [count] * (1 + len(field))
    results = map(Result, trees, bench.live(bench.genomes(trees), lifetimes))
    winners = []
    for lineage, field in zip(lineages, fields, strict=True):
        if field:
            holder = next(results)
            margins = [_margin(next(results), holder, toll) for _ in field]
            if max(margins) > 0:
                lineage = reshaped(bench, lineage, field[int(np.argmax(margins))])
        winners.append(lineage)
    return winners


def _margin(challenger: Result, holder: Result, toll: float) -> float:
    gain, error = challenger.advantage(holder, toll)
    is_smaller = challenger.tree.count_nodes() < holder.tree.count_nodes()
    return gain - error * (PROOF_TO_SHRINK if is_smaller else PROOF_TO_GROW)


def reshaped(bench: Bench, lineage: Lineage, tree: Node) -> Lineage:
    deviations = LATER_STEP * NARROWING**lineage.level * bench.probe.scales(tree, lineage.states)
    return lineage._replace(tuner=new_tuner(tree, deviations, lineage.tuner))
