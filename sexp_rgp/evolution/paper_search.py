"""Downing's search, exactly: a generational GP in which every individual lives one lifetime."""

import numpy as np

from sexp_rgp.agent.genome import Genome, trimmed
from sexp_rgp.evolution import kernels
from sexp_rgp.evolution.breeding import Brood
from sexp_rgp.evolution.crew import Crew
from sexp_rgp.evolution.finals import hold_finals
from sexp_rgp.evolution.front import Front
from sexp_rgp.evolution.job import Job
from sexp_rgp.evolution.population import genome_of, genomes, new_population, put
from sexp_rgp.evolution.scoring import Arena, new_arena
from sexp_rgp.evolution.search import Generation, Snapshot, Verdict
from sexp_rgp.evolution.snapshots import array_in, join_trees, trees_in
from sexp_rgp.evolution.starters import starting_genomes
from sexp_rgp.evolution.variation import new_breeder
from sexp_rgp.evolution.vocabulary import paper_vocabulary
from sexp_rgp.randomness import BREEDING, LIFETIME, derive

CONTENDERS = 8  # of the last generation, beside the front


def lifetime_seed(seed: int, generation: int, individual: int) -> int:
    """The seed with which `rgp run` gives an individual the lifetime that it had in a search."""
    return derive(derive(derive(seed, LIFETIME), generation), individual)


class PaperSearch:
    def __init__(self, job: Job, crew: Crew) -> None:
        self.job, self.crew = job, crew
        self.settings = settings = job.world.settings
        self.generation, self.planned = 0, settings.generations
        self.front: Front[Genome] = Front()
        self.parents = new_population(settings.population, settings.max_nodes)
        self._children = new_population(settings.population, settings.max_nodes)
        self._elite = 0
        self._starters = starting_genomes(job)[: settings.population]
        self._seeds = derive(job.seed, BREEDING), derive(job.seed, LIFETIME)
        vocabulary = paper_vocabulary([world for _, world in job.stages])
        self._breeders = [new_breeder(vocabulary, settings) for _ in range(crew.workers)]
        self._arenas: dict[int, list[Arena]] = {
            id(world): [new_arena(world, settings.max_nodes) for _ in range(crew.workers)]
            for _, world in job.stages
        }
        self._make_generation(count=0)

    @property
    def finished(self) -> bool:
        return self.generation >= self.settings.generations

    def advance(self) -> Generation:
        count = self.settings.population
        self._make_generation(count)
        self.parents, self._children = self._children, self.parents
        self.generation += 1
        if self.job.world_at(self.generation) is not self.job.world_at(self.generation - 1):
            self.front = Front()
        self._elite, best, mean, effort, nodes, steps = kernels.summarise(self.parents.outcomes)
        elite = genome_of(self.parents, self._elite)
        if self.front.admits(size := int(elite[0]["size"]), best):
            self.front.offer(size, best, trimmed(elite))
        return Generation(self.generation, best, mean, effort, nodes, count, steps)

    def _make_generation(self, count: int) -> None:
        """Breed and score the children. With a count of 0 it only loads the kernels."""
        settings, number = self.settings, self.generation + 1
        breeding_seed, seed = (kernels.derive(seed, number) for seed in self._seeds)
        brood = Brood(breeding_seed, number == 1, self._elite, settings.p_cross, settings.p_mut)
        p_lamarck = settings.p_lamarck if settings.algorithm == "lamarck" else 0.0
        arenas, children = self._arenas[id(self.job.world_at(number))], self._children

        def breed_and_score(worker: int, first: int, end: int) -> None:
            founders = self._starters[first:end] if number == 1 else []
            for individual, starter in enumerate(founders, first):
                put(children, individual, starter)
            bred = first + len(founders)
            kernels.breed(self._breeders[worker], brood, self.parents, children, bred, end)
            kernels.score(arenas[worker], children, first, end, seed, p_lamarck)

        if count:
            self.crew.run(breed_and_score, count)
        else:
            breed_and_score(0, 0, 0)
            kernels.summarise(children.outcomes)

    def snapshot(self) -> Snapshot:
        return {
            "generation": np.array([self.generation]),
            "trees": join_trees(genomes(self.parents) if self.generation else []),
            "fitness": self.parents.outcomes["fitness"].copy(),
            "front_trees": join_trees(self.front.members),
            "front_fitness": np.array(self.front.scores, np.float64),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.generation = int(array_in(snapshot, "generation", np.int64, 1)[0])
        if self.generation:
            count = self.settings.population
            for individual, tree in enumerate(trees_in(snapshot, "trees", self.job.world, count)):
                put(self.parents, individual, tree)
            self.parents.outcomes["fitness"] = array_in(snapshot, "fitness", np.float64, count)
            self._elite = kernels.summarise(self.parents.outcomes)[0]
        members = trees_in(snapshot, "front_trees", self.job.world)
        scores = array_in(snapshot, "front_fitness", np.float64, len(members))
        self.front = Front()
        for tree, score in zip(members, scores.tolist(), strict=True):
            self.front.offer(len(tree), score, tree)

    def verdict(self) -> Verdict:
        leaders = np.argsort(-self.parents.outcomes["fitness"], kind="stable")[:CONTENDERS]
        contenders = [trimmed(genome_of(self.parents, leader)) for leader in leaders]
        world = self.job.world_at(self.generation)
        return hold_finals(self.front.members + contenders, world, self.job.seed)
