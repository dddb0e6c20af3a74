"""Downing's search, exactly: a generational GP in which every individual lives one lifetime."""

import numpy as np

from sexp_rgp.engine import kernels
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import Genome, join_trees, trimmed
from sexp_rgp.engine.population import genome_of, genomes, new_population, put
from sexp_rgp.engine.rollouts import Round, inheritance
from sexp_rgp.engine.translation import to_genome
from sexp_rgp.randomness import BREEDING, LIFETIME, derive
from sexp_rgp.search.crossover_and_mutation import new_breeder
from sexp_rgp.search.job import Job
from sexp_rgp.search.paper.kernels import breed
from sexp_rgp.search.paper.selection import Reproduction
from sexp_rgp.search.pareto import Front
from sexp_rgp.search.primitive_set import paper_primitives, threshold_primitives
from sexp_rgp.search.protocol import Generation, SearchResult, Snapshot
from sexp_rgp.search.snapshots import array_in, front_in, front_out, trees_in
from sexp_rgp.search.validation import Spent, candidates_from, validate

CANDIDATES = 8  # of the last generation, beside the front


class PaperSearch:
    def __init__(self, job: Job, executor: Executor) -> None:
        self.job = job
        self.settings = settings = job.world.settings
        self.generation, self.planned = 0, settings.generations
        self.front: Front[Genome] = Front()
        self.parents = new_population(settings.population, settings.max_nodes)
        self._children = new_population(settings.population, settings.max_nodes)
        self._elite = 0
        seeds = job.seed_trees(settings.max_nodes)[: settings.population]
        self._seed_trees = [to_genome(tree) for tree in seeds]
        self._seeds = derive(job.seed, BREEDING), derive(job.seed, LIFETIME)
        self._evaluator = {
            id(w): open_evaluator(w, executor, settings.max_nodes) for _, w in job.stages
        }
        if job.world.monitored:
            primitive_set = paper_primitives([world for _, world in job.stages])
        else:
            states = self._evaluator[id(job.world)].random_rollouts(job.seed)
            primitive_set = threshold_primitives(job.world, states)
        self._breeders = [
            new_breeder(primitive_set, settings.max_depth, settings.max_nodes)
            for _ in range(executor.threads)
        ]
        plan = Reproduction(seed=0, is_first=True, elite=0, p_cross=0.0, p_mut=0.0)
        breed(self._breeders[0], plan, self.parents, self._children, 0, 0)  # loads it

    @property
    def finished(self) -> bool:
        return self.generation >= self.settings.generations

    def advance(self) -> Generation:
        self._make_children()
        self.parents, self._children = self._children, self.parents
        self.generation += 1
        if self.job.world_at(self.generation) is not self.job.world_at(self.generation - 1):
            self.front = Front()
        self._elite, best, mean, effort, nodes, steps = kernels.summarise(self.parents.outcomes)
        elite = genome_of(self.parents, self._elite)
        if self.front.admits(size := int(elite[0]["size"]), best):
            self.front.offer(size, best, trimmed(elite))
        count = self.settings.population
        return Generation(self.generation, best, mean, effort, nodes, count, steps)

    def _make_children(self) -> None:
        settings, number, children = self.settings, self.generation + 1, self._children
        breeding_seed, seed = (kernels.derive(seed, number) for seed in self._seeds)
        plan = Reproduction(
            breeding_seed, number == 1, self._elite, settings.p_cross, settings.p_mut
        )

        def breed_block(worker: int, first: int, end: int) -> None:
            seeded = self._seed_trees[first:end] if number == 1 else []
            for individual, tree in enumerate(seeded, first):
                put(children, individual, tree)
            bred = first + len(seeded)
            breed(self._breeders[worker], plan, self.parents, children, bred, end)

        evaluator = self._evaluator[id(self.job.world_at(number))]
        evaluator.live(children, Round(seed, inheritance(settings)), breed_block)

    def snapshot(self) -> Snapshot:
        return {
            "generation": np.array([self.generation], np.int64),
            "trees": join_trees(genomes(self.parents) if self.generation else []),
            "fitness": self.parents.outcomes["fitness"].copy(),
            **front_out("front", self.front),
        }

    def restore(self, snapshot: Snapshot) -> None:
        world, count, room = self.job.world, self.settings.population, self.settings.max_nodes
        self.generation = int(array_in(snapshot, "generation", np.int64, 1)[0])
        if self.generation:
            for individual, tree in enumerate(trees_in(snapshot, "trees", world, room, count)):
                put(self.parents, individual, tree)
            self.parents.outcomes["fitness"] = array_in(snapshot, "fitness", np.float64, count)
            self._elite = kernels.summarise(self.parents.outcomes)[0]
        self.front = front_in(snapshot, "front", world, room)

    def result(self) -> SearchResult:
        fitness = self.parents.outcomes["fitness"]
        leaders = np.argsort(-fitness, kind="stable")[:CANDIDATES]
        trees = self.front.members + [trimmed(genome_of(self.parents, i)) for i in leaders]
        scores = self.front.scores + fitness[leaders].tolist()
        evaluator = self._evaluator[id(self.job.world_at(self.generation))]
        candidates = candidates_from(trees, scores, evaluator, self.job.seed)
        spent = Spent(lifetimes=self.generation * self.settings.population)
        return validate(candidates, evaluator, self.job.seed, spent)
