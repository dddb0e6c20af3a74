"""Several lineages, each one tree, climb side by side and are replaced when they stall.

In a generation each lineage tries new constants and new shapes, all on the same starts. Every
few generations it is examined on a fixed set. If it has not gained, it either goes on with finer
steps and more episodes, or, if it is no contender, gives way to a new one.
"""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.agent.genome import Genome
from sexp_rgp.evolution.finals import is_certain, learns, score_of
from sexp_rgp.evolution.lineages.hall import Hall, Member
from sexp_rgp.evolution.lineages.nodes import Node
from sexp_rgp.evolution.lineages.probing import Probe, States
from sexp_rgp.evolution.lineages.reshaping import Reshaper
from sexp_rgp.evolution.lineages.tuning import Floats, Tuner, new_tuner
from sexp_rgp.evolution.scoring import inheritance
from sexp_rgp.evolution.trials import Trials
from sexp_rgp.randomness import BREEDING, FRESH, LIFETIME, derive


def E(name, default):
    return type(default)(os.environ.get(name, default))


EXAM_EVERY = E("EXAM", 6)  # generations
# At each level, how far behind the best a stalled lineage may be and go on, in spreads.
LEEWAY = (E("L0", 1.5), E("L1", 0.5), E("L2", 0.15))
NARROWING = E("NARROW", 0.6)
FIRST_STEP, LATER_STEP = E("S0", 0.5), E("S1", 0.2)  # in scales
CHALLENGERS = 2  # new shapes that get more episodes against their parent
GAIN = 0.02  # in spreads: less than this is no progress


class Effort(NamedTuple):
    """How much a search spends on each of its parts. Counts of lifetimes are at level 0."""

    lineages: int
    pairs: int  # of steps for each tuner
    variants: int  # new shapes for each lineage
    nursery: int  # candidates for a vacant place
    lifetimes: int
    exam_lifetimes: int
    max_tests: int


class Lineage(NamedTuple):
    tuner: Tuner
    states: States
    age: int = 0
    level: int = 0
    record: float = -1e300  # its best worth in an exam


class Standing(NamedTuple):
    """Everything that one generation hands to the next."""

    generation: int
    lineages: tuple[Lineage, ...]
    hall: Hall
    states: States  # from all over the world, for new trees to be aimed by
    steps: int
    steps_at_gain: int
    retired_since_gain: int


class Turn:
    """The work of one generation. It changes nothing, so it can be abandoned at any point."""

    def __init__(
        self, trials: Trials, probe: Probe, effort: Effort, seed: int, before: Standing
    ) -> None:
        self.trials, self.probe, self.effort, self.before = trials, probe, effort, before
        self.lexicon = probe.lexicon
        self.random = np.random.default_rng(derive(derive(seed, BREEDING), before.generation))
        self.reshaper = Reshaper(probe, self.random, effort.max_tests)
        self.outcomes: list[NDArray[Any]] = []
        self._seed = derive(derive(seed, LIFETIME), before.generation)
        self._exam_seed = derive(derive(seed, LIFETIME), -1 % 2**62)

    def run(self, starters: Sequence[Node]) -> Standing:
        before = self.before
        lineages = [
            *before.lineages,
            *self.found(self.effort.lineages - len(before.lineages), starters),
        ]
        lineages = self.climb(lineages)
        is_due = [not before.generation or not one.age % EXAM_EVERY for one in lineages]
        due = self.look_around([one for one, due in zip(lineages, is_due, strict=True) if due])
        members = self.examine(
            [self.probe.tidy(one.tuner.tree, one.states) for one in due] + list(starters)
        )
        hall = before.hall.joined_by(members)
        survivors = [self.judge(*pair, hall) for pair in zip(due, members, strict=False)]
        lineages = [one for one, due in zip(lineages, is_due, strict=True) if not due]
        lineages += [one for one in survivors if one is not None]
        steps = before.steps + sum(int(lived["steps_taken"].sum()) for lived in self.outcomes)
        states = np.concatenate([before.states, *(one.states[:16] for one in due)])
        states = states[self.random.permutation(len(states))[: len(before.states)]]
        after = Standing(before.generation + 1, tuple(lineages), hall, states, steps, steps, 0)
        best = hall.worth(hall.ranked()[0])
        if (
            before.hall.members
            and best <= max(map(hall.worth, before.hall.members)) + GAIN * hall.spread
        ):
            retired = before.retired_since_gain + survivors.count(None)
            return after._replace(steps_at_gain=before.steps_at_gain, retired_since_gain=retired)
        return after

    def live(
        self, genomes: Sequence[Genome], lifetimes: Sequence[int], seed: int | None = None
    ) -> list[Floats]:
        """Each genome's fitnesses. Without a seed, they all meet starts that none has met."""
        if self.trials.world.period:
            lifetimes = [
                1 if is_certain(g, self.trials) else n
                for g, n in zip(genomes, lifetimes, strict=True)
            ]
        outcomes = self.trials.compare(
            genomes, lifetimes, self.next_seed() if seed is None else seed
        )
        self.outcomes += outcomes
        return [lived["fitness"] for lived in outcomes]

    def next_seed(self) -> int:
        self._seed = derive(self._seed, FRESH)
        return self._seed

    def genomes(self, trees: Sequence[Node]) -> list[Genome]:
        return [self.lexicon.flatten(tree).genome for tree in trees]

    def inherit(self, trees: list[Node]) -> list[Node]:
        """The trees, with some of those that learn replaced by what they learn in a lifetime."""
        if not (chance := inheritance(self.trials.world.settings)):
            return trees
        genomes = self.genomes(trees)
        heirs = [
            i for i, genome in enumerate(genomes) if learns(genome) and self.reshaper.chance(chance)
        ]
        if heirs:
            coded = self.trials.back_coded([genomes[i] for i in heirs], self.next_seed())
            for index, genome in zip(heirs, coded, strict=True):
                trees[index] = self.lexicon.back_coded(trees[index], genome)
        return trees

    def found(self, count: int, starters: Sequence[Node]) -> list[Lineage]:
        """New lineages: the user's programs, the best of random trees, or of the hall's kin."""
        if count <= 0:
            return []
        hall, reshaper = self.before.hall, self.reshaper
        founders = [(tree, LATER_STEP) for tree in self.best_of(list(starters), count)]
        while len(founders) < count:
            if hall.members and reshaper.chance(E("KIN", 0.6)):
                parent = reshaper.pick(
                    hall.ranked()[:3] if reshaper.chance(0.6) else hall.members
                ).tree
                (states,) = self.trials.visit(
                    self.genomes([parent]), self.next_seed(), self.effort.lifetimes * 2
                )
                sites = self.probe.actions(parent, states)
                changes = reshaper.pick(
                    (reshaper.growth, reshaper.growth, reshaper.shrinkage, reshaper.exchanges)
                )
                trees = [
                    reshaper.variant(parent, sites, changes)
                    for _ in range(self.effort.nursery // 2)
                ]
                founders += [(tree, LATER_STEP) for tree in self.best_of(trees, 1)]
            else:
                trees = [reshaper.new_tree(self.before.states) for _ in range(self.effort.nursery)]
                wanted = 1 if hall.members else count - len(founders)
                founders += [(tree, FIRST_STEP) for tree in self.best_of(trees, wanted)]
        samples = self.trials.visit(
            self.genomes([tree for tree, _ in founders]),
            self.next_seed(),
            self.effort.lifetimes * 2,
        )
        lineages = []
        for (tree, step), states in zip(founders, samples, strict=True):
            if reshaper.chance(E("DENSE", 0.5)):
                tree = reshaper.with_every_term(tree, states)
            lineages.append(
                Lineage(new_tuner(tree, step * self.probe.scales(tree, states)), states)
            )
        return lineages

    def best_of(self, trees: list[Node], count: int) -> list[Node]:
        """The winners of a race in which the field shrinks as the episodes grow."""
        trees, lifetimes = self.inherit(list(dict.fromkeys(trees))), self.effort.lifetimes
        while len(trees) > count:
            results = self.live(self.genomes(trees), [lifetimes] * len(trees))
            # Of several that did exactly alike, one is enough.
            order = sorted(
                range(len(trees)), key=lambda i: (-results[i].mean(), trees[i].count_nodes())
            )
            unlike = list({results[i].tobytes(): i for i in reversed(order)}.values())
            kept = sorted(unlike, key=order.index)[: max(count, len(trees) // 8)]
            trees, lifetimes = [trees[i] for i in kept], lifetimes * 4
        return trees

    def climb(self, lineages: list[Lineage]) -> list[Lineage]:
        """One step of tuning for each lineage, or a change of shape where one proves better."""
        reshaper, effort = self.reshaper, self.effort
        changes = reshaper.growth + reshaper.shrinkage * 2 + reshaper.exchanges
        plans, genomes, lifetimes = [], [], []
        for lineage in lineages:
            tree = lineage.tuner.tree
            steps, tuned = self.samples(lineage.tuner)
            sites = self.probe.actions(tree, lineage.states)
            wanted = effort.variants + (0 if len(tuned) else 2 * effort.pairs)
            shapes = [reshaper.variant(tree, sites, changes) for _ in range(wanted)]
            shapes = list(dict.fromkeys([tree, *self.inherit([tree, *shapes])]))
            plans.append((steps, shapes))
            genomes += [*tuned, *self.genomes(shapes)]
            lifetimes += [effort.lifetimes << lineage.level] * (len(tuned) + len(shapes))
        results = iter(self.live(genomes, lifetimes))
        tuned_lineages, fields = [], []
        for lineage, (steps, shapes) in zip(lineages, plans, strict=True):
            scores = np.array([next(results).mean() for _ in steps])
            tuner = lineage.tuner.updated(steps, scores) if len(steps) else lineage.tuner
            tuned_lineages.append(lineage._replace(tuner=tuner, age=lineage.age + 1))
            fields.append(self.challengers(shapes, [next(results) for _ in shapes]))
        return self.contest(tuned_lineages, fields)

    def samples(self, tuner: Tuner) -> tuple[Floats, list[Genome]]:
        if not len(tuner.covariance):
            return np.zeros((0, 0)), []
        steps, (genome, slots) = (
            tuner.sample(self.random, self.effort.pairs),
            self.lexicon.flatten(tuner.tree),
        )
        copies, tuned = np.tile(genome, (len(steps), 1)), np.flatnonzero(slots >= 0)
        copies["value"][:, tuned] = (tuner.mean + steps)[:, slots[tuned]]
        return steps, list(copies)

    def advantage(
        self, tree: Node, results: Floats, rival: Node, rivals: Floats
    ) -> tuple[float, float]:
        """How much more the tree is worth than its rival, and the standard error of that."""
        mean, error = score_of(results - rivals)
        return mean - self.before.hall.toll * (tree.count_nodes() - rival.count_nodes()), error

    def challengers(self, shapes: list[Node], results: list[Floats]) -> list[Node]:
        """The new shapes that look best. The first of `shapes` is their parent."""
        gains = [
            self.advantage(*pair, shapes[0], results[0])[0]
            for pair in zip(shapes, results, strict=True)
        ]
        order = np.argsort(gains, kind="stable")[::-1][:CHALLENGERS]
        return [shapes[index] for index in order if gains[index] > 0]

    def contest(self, lineages: list[Lineage], fields: list[list[Node]]) -> list[Lineage]:
        """Let each lineage defend itself against its challengers, on more episodes."""
        trees, lifetimes = [], []
        for lineage, field in zip(lineages, fields, strict=True):
            entrants = [lineage.tuner.tree, *field] if field else []
            trees += entrants
            lifetimes += [E("CONTEST", 4) * self.effort.lifetimes << lineage.level] * len(entrants)
        results, winners = iter(self.live(self.genomes(trees), lifetimes)), []
        for lineage, field in zip(lineages, fields, strict=True):
            holder, own = lineage.tuner.tree, next(results) if field else np.zeros(0)
            margins = []
            for tree in field:
                gain, error = self.advantage(tree, next(results), holder, own)
                margins.append(
                    gain
                    - error
                    * (E("Z", 1.5) if tree.count_nodes() >= holder.count_nodes() else E("ZS", 0.5))
                )
            if field and max(margins) > 0:
                tree, step = field[int(np.argmax(margins))], LATER_STEP * NARROWING**lineage.level
                tuner = new_tuner(
                    tree, step * self.probe.scales(tree, lineage.states), lineage.tuner
                )
                lineage = lineage._replace(tuner=tuner)
            winners.append(lineage)
        return winners

    def look_around(self, lineages: list[Lineage]) -> list[Lineage]:
        if not lineages:
            return []
        genomes = self.genomes([lineage.tuner.tree for lineage in lineages])
        samples = self.trials.visit(genomes, self.next_seed(), self.effort.lifetimes * 2)
        return [one._replace(states=states) for one, states in zip(lineages, samples, strict=True)]

    def examine(self, trees: list[Node]) -> list[Member]:
        lifetimes = [self.effort.exam_lifetimes] * len(trees)
        members = []
        for tree, results in zip(
            trees, self.live(self.genomes(trees), lifetimes, self._exam_seed), strict=True
        ):
            mean, error = score_of(results)
            spread = error * np.sqrt(len(results) * self.trials.world.settings.episodes)
            members.append(Member(tree, tree.count_nodes(), mean, error, float(spread)))
        return members

    def judge(self, lineage: Lineage, member: Member, hall: Hall) -> Lineage | None:
        """The lineage as it goes on after an exam, or None if it is retired."""
        worth, best = hall.worth(member), hall.worth(hall.ranked()[0])
        if E("TRACE", 0):
            print(
                self.before.generation,
                self.before.steps,
                "age",
                lineage.age,
                "lvl",
                lineage.level,
                "nodes",
                member.nodes,
                "tests",
                self.lexicon.count_tests(member.tree),
                round(member.score, 1),
                "best",
                round(best, 1),
                flush=True,
            )
        # The further behind it is, the faster it has to climb.
        if worth - lineage.record > GAIN * hall.spread + E("PACE", 0.05) * (best - worth):
            return lineage._replace(record=worth)
        if (
            lineage.level == len(LEEWAY)
            or best - max(worth, lineage.record) > LEEWAY[lineage.level] * hall.spread
        ):
            return None
        return lineage._replace(tuner=lineage.tuner.narrowed(NARROWING), level=lineage.level + 1)
