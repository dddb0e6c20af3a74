"""Where one generation's trees are tried: it hands out seeds and keeps count of the work."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine.evaluator import Evaluator
from sexp_rgp.engine.genome import Genome
from sexp_rgp.engine.gym_rollouts import Cut
from sexp_rgp.engine.rollouts import Round, inheritance
from sexp_rgp.ir.tree import Node
from sexp_rgp.randomness import BREEDING, FRESH, RUN, derive
from sexp_rgp.search.lineages.horizons import horizon_steps
from sexp_rgp.search.lineages.mutation import Mutator
from sexp_rgp.search.lineages.probing import Probe, States
from sexp_rgp.search.lineages.state import SearchSettings
from sexp_rgp.search.lineages.user_primitives import Flat, UserPrimitives
from sexp_rgp.search.racing import Floats, Judge, race
from sexp_rgp.search.validation import is_certain, learns

LARGEST, OUTLYING = 1e30, 100  # of any sampled number; times the size that is usual for it


class GenerationContext:
    def __init__(
        self, evaluator: Evaluator, probe: Probe, settings: SearchSettings, seed: int
    ) -> None:
        self.evaluator, self.probe, self.settings = evaluator, probe, settings
        self.world, self.primitives = evaluator.world, probe.primitives
        self.random = np.random.default_rng(derive(seed, BREEDING))
        self.mutator = Mutator(probe, self.random, settings.max_tests)
        self.outcomes: list[NDArray[Any]] = []
        self.lengths: list[float] = []  # of an episode, in each batch of copies
        self._seed = seed

    @property
    def steps(self) -> int:
        """What counts towards the budget."""
        steps = sum(int(lived["steps_taken"].sum()) for lived in self.outcomes)
        if extra := self.settings.learning_cost - 1:
            learners = (
                lived["steps_taken"][lived["active_choices"] > 0] for lived in self.outcomes
            )
            steps += extra * sum(int(own.sum()) for own in learners)
        return steps

    def next_seed(self) -> int:
        self._seed = derive(self._seed, FRESH)
        return self._seed

    def branch(self) -> "GenerationContext":
        """One for another thread, with luck of its own. Its outcomes are for the caller to add."""
        return GenerationContext(
            self.evaluator, self.probe, self.settings, derive(self.next_seed(), RUN)
        )

    def cut_short(self, horizon: float, is_young: bool = False) -> "GenerationContext":
        """One with this part of each episode. Its work counts here too."""
        brief, steps = copy.copy(self), horizon_steps(horizon, self.world.settings.max_steps)
        brief.evaluator = self.evaluator.cut_short(Cut(steps, is_young and self.settings.forgives))
        brief._seed = derive(self.next_seed(), RUN)
        return brief

    def genomes(self, trees: Sequence[Node]) -> list[Genome]:
        return [self.primitives.flatten(tree).genome for tree in trees]

    def live(
        self, genomes: Sequence[Genome], lifetimes: Sequence[int], seed: int | None = None
    ) -> list[Floats]:
        """Each genome's fitnesses, on common starts. Without a seed, those are new ones."""
        pairs = zip(genomes, lifetimes, strict=True)
        counts = [1 if is_certain(genome, self.evaluator) else count for genome, count in pairs]
        outcomes = self.evaluator.compare(
            genomes, counts, self.next_seed() if seed is None else seed
        )
        self.outcomes += outcomes
        return [lived["fitness"] for lived in outcomes]

    def score(
        self,
        flat: Flat,
        constants: Floats,
        episodes: int,
        step_cost: float = 0.0,
        seed: int | None = None,
    ) -> Floats:
        """A tree's fitness with each vector of a grid as its constants. A row shares its start."""
        starts, copies, count = constants.shape
        slots = flat.slots[flat.genome["op"] == op.CONSTANT]
        outcomes = self.evaluator.score_copies(
            flat.genome,
            constants.reshape(-1, count).take(slots, axis=1),
            np.arange(starts).repeat(copies),
            Round(self.next_seed() if seed is None else seed, episodes=episodes),
        )
        self.outcomes.append(outcomes)
        self.lengths.append(float(outcomes["steps_taken"].mean()) / episodes)
        fitness = outcomes["fitness"] - step_cost * outcomes["steps_taken"] / episodes
        return _with_failures_last(fitness).reshape(starts, copies)

    def visit(self, trees: Sequence[Node], lifetimes: int = 0) -> list[States]:
        lifetimes = lifetimes or (1 if self.settings.is_dense else 2 * self.settings.lifetimes)
        return visit(self.evaluator, self.primitives, trees, self.next_seed(), lifetimes)

    def inherit(self, trees: Sequence[Node]) -> list[Node]:
        """The trees, with some of those that learn replaced by what they learn in a lifetime."""
        trees = list(trees)
        if chance := inheritance(self.world.settings):
            learners = {i: g for i, g in enumerate(self.genomes(trees)) if learns(g)}
            if heirs := [index for index in learners if self.mutator.chance(chance)]:
                coded = self.evaluator.back_coded([learners[i] for i in heirs], self.next_seed())
                for index, genome in zip(heirs, coded, strict=True):
                    trees[index] = self.primitives.back_coded(trees[index], genome)
        return trees

    def best_of(self, trees: Sequence[Node], count: int) -> list[Node]:
        """The winners of a race in which the field shrinks as the episodes grow."""
        field = self.inherit(list(dict.fromkeys(trees)))
        if len(field) <= count:
            return field
        genomes, sizes = self.genomes(field), [tree.count_nodes() for tree in field]
        winners: list[int] = []

        def judge(results: list[Floats], playing: Sequence[int]) -> tuple[list[int], int]:
            unlike: dict[bytes, int] = {}  # of several that did exactly alike, one is enough
            for index in sorted(playing, key=lambda i: (-results[i].mean(), sizes[i])):
                unlike.setdefault(results[index].tobytes(), index)
            winners[:] = list(unlike.values())[: max(count, len(playing) // 8)]
            return winners[:] if len(winners) > count else [], 4 * len(results[playing[0]])

        self.race(genomes, self.settings.lifetimes, judge)
        return [field[index] for index in winners]

    def race(
        self, genomes: Sequence[Genome], lifetimes: int, judge: Judge, seed: int | None = None
    ) -> list[Floats]:
        """With a seed, the lifetimes are the same each time."""

        def play(playing: Sequence[int], lifetimes: int, round_: int) -> list[Floats]:
            entrants = [genomes[index] for index in playing]
            own = None if seed is None else seed + round_
            return self.live(entrants, [lifetimes] * len(entrants), own)

        return race(len(genomes), lifetimes, play, judge)


def visit(
    evaluator: Evaluator,
    primitives: UserPrimitives,
    trees: Sequence[Node],
    seed: int,
    lifetimes: int,
) -> list[States]:
    """For each tree, a sample of the states that it meets, with every memory term's value."""
    memory = primitives.memory
    plain = [memory.watched(primitives.expanded(memory.bound(tree))) for tree in trees]
    genomes = [primitives.flatten_plain(tree).genome for tree in plain]
    samples = evaluator.visit(genomes, seed, lifetimes, len(memory.terms)) if trees else []
    return [without_outliers(sample) for sample in samples]


def without_outliers(states: States) -> States:
    """A plant that diverges passes through a few states that would swamp every scale."""
    states = np.nan_to_num(states).clip(-LARGEST, LARGEST)
    usual = np.quantile(np.abs(states), 0.9, axis=0) if len(states) else 0.0
    bounds = np.where(usual > 0, OUTLYING * usual, LARGEST)
    return np.asarray(states.clip(-bounds, bounds))


def _with_failures_last(fitness: Floats) -> Floats:
    """xNES needs finite scores, so a copy that fails gets one below the worst of the rest."""
    sound = fitness[fitness > -np.inf]
    if len(sound) == len(fitness):
        return fitness
    return np.maximum(fitness, sound.min() - (np.ptp(sound) or 1.0) if len(sound) else 0.0)
