"""The default search for a world that repeats, such as a static maze.

Fitness says nothing until the goal is found, so this search also keeps the trees that reach
each state best. A child is such a tree with a new leaf at that state, so routes grow outwards
from the start, and every better way to a state is built on again.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.engine import kernels
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import MAX_NODES, Genome, join_trees, trimmed
from sexp_rgp.engine.population import Population, genome_of, new_population, packed
from sexp_rgp.engine.rollouts import Round, inheritance, new_buffers
from sexp_rgp.engine.translation import to_genome
from sexp_rgp.learning.qtable import NONE
from sexp_rgp.operators import Type
from sexp_rgp.randomness import BREEDING, LIFETIME, derive
from sexp_rgp.search.crossover_and_mutation import new_breeder
from sexp_rgp.search.job import Job
from sexp_rgp.search.pareto import Front
from sexp_rgp.search.primitive_set import action_primitives, leaf_of, tabulate
from sexp_rgp.search.protocol import Generation, SearchResult, Snapshot
from sexp_rgp.search.routes.archive import ARRIVAL, ARRIVALS_A_STATE
from sexp_rgp.search.routes.kernels import branch_out, record
from sexp_rgp.search.routes.mutation import FOOTPRINT, ORDER, SPLIT_NODES, RouteBuffers
from sexp_rgp.search.snapshots import BadSnapshot, array_in, front_in, front_out, trees_in
from sexp_rgp.search.validation import Spent, candidates_from, validate

FEWEST_CHILDREN = 32
# A child costs about its route's length times its tree's size. This keeps a generation short.
WORK_A_GENERATION = 4 * 10**7


class RouteSearch:
    def __init__(self, job: Job, executor: Executor) -> None:
        self.job, self.world, self.settings = job, job.world, job.world.settings
        world = self.world
        self.generation = self._next_id = 0
        self.planned: int | None = job.settings["generations"]
        self._max_nodes = job.settings["max_nodes"]
        max_depth = job.settings["max_depth"] or MAX_NODES
        leaves = [
            primitive for primitive in action_primitives(world) if primitive.result == Type.ACTION
        ]
        self._leaves = len(leaves)
        self._buffers = RouteBuffers(
            new_buffers(world, self._max_nodes),
            new_breeder(tabulate(leaves), max_depth, self._max_nodes),
            np.zeros(world.state_count, FOOTPRINT),
            float(max(variable.high for variable in world.observations)),
        )
        self._arrivals = np.zeros(world.state_count * ARRIVALS_A_STATE, ARRIVAL)
        self._arrivals["tree"] = NONE
        self._trees: dict[int, Genome] = {}
        # Apart, so that a learner's lucky lifetime cannot push out a certain result.
        self._hard_wired: Front[Genome] = Front()
        self._learners: Front[Genome] = Front()
        self._first_generation = [to_genome(tree) for tree in job.seed_trees(self._max_nodes)]
        self._first_generation += [leaf_of(primitive) for primitive in leaves]
        self._evaluator = open_evaluator(world, executor, self._max_nodes)
        self._record(
            self._breed(np.zeros(0, ORDER), self._first_generation)[0]
        )  # loads the kernels

    @property
    def finished(self) -> bool:
        if self.planned is not None:
            return self.generation >= self.planned
        return self.generation > 0 and not len(self._due())

    def advance(self) -> Generation:
        due, steps = self._due(), 0
        if self.generation == 0:
            children = packed(self._first_generation)
        else:
            children, steps = self._breed(*self._plan(due))
        count, seed = len(children.starts), derive(derive(self.job.seed, LIFETIME), self.generation)
        self._evaluator.live(children, Round(seed, inheritance(self.settings)))

        np.add.at(self._arrivals["tries"], due, 1)
        steps += self._record(children)
        self._update_fronts(children)
        self.generation += 1
        _, best, mean, effort, nodes, lived = kernels.summarise(children.outcomes)
        return Generation(self.generation, best, mean, effort, nodes, count, steps + lived)

    @property
    def _capacity(self) -> int:
        if "population" in self.world.chosen or not self._trees:
            return self.settings.population
        work = int(self._arrivals["steps"].max() + 1) * max(map(len, self._trees.values()))
        return min(self.settings.population, max(FEWEST_CHILDREN, WORK_A_GENERATION // work))

    def _due(self) -> NDArray[np.int64]:
        """The arrivals to build on now, nearest first, each once for every leaf left to try."""
        arrivals = self._arrivals
        slots = np.flatnonzero((arrivals["tree"] != NONE) & (arrivals["tries"] < self._leaves))
        slots = slots[np.argsort(arrivals["steps"][slots], kind="stable")]
        return slots.repeat(self._leaves - arrivals["tries"][slots])[: self._capacity]

    def _plan(self, due: NDArray[np.int64]) -> tuple[NDArray[Any], list[Genome]]:
        """Orders for these arrivals' children. Any more asked for are of the best trees."""
        is_full = "population" in self.world.chosen or not len(due)
        count = self._capacity if is_full else len(due)
        orders = np.zeros(count, ORDER)
        arrivals, (explorers, polishers) = self._arrivals[due], np.split(orders, [len(due)])
        ids, explorers["parent"] = np.unique(arrivals["tree"], return_inverse=True)
        _, firsts, groups = np.unique(due, return_index=True, return_inverse=True)
        explorers["leaf"] = arrivals["tries"] + np.arange(len(due)) - firsts[groups]
        explorers["step"] = arrivals["steps"]
        leaders = self._hard_wired.members[-2:] + self._learners.members[-1:]
        turns = np.arange(len(polishers)) + self.generation * len(polishers)
        polishers["parent"] = len(ids) + turns // self._leaves % len(leaders)
        polishers["leaf"], polishers["step"] = turns % self._leaves, NONE
        return orders, [self._trees[id_] for id_ in ids.tolist()] + leaders

    def _breed(self, orders: NDArray[Any], parents: list[Genome]) -> tuple[Population, int]:
        children = new_population(len(orders), max(map(len, parents)) + SPLIT_NODES)
        seed = derive(derive(self.job.seed, BREEDING), self.generation)
        return children, branch_out(self._buffers, orders, packed(parents), children, seed)

    def _record(self, children: Population) -> int:
        steps = record(self._buffers, children, self._next_id, self._arrivals)
        held = self._arrivals["tree"]
        ids = np.unique(held[held != NONE]).tolist()
        self._trees = {id_: self._trees[id_] for id_ in ids if id_ < self._next_id}
        for id_ in ids[len(self._trees) :]:
            self._trees[id_] = trimmed(genome_of(children, id_ - self._next_id))
        self._next_id += len(children.starts)
        return steps

    def _update_fronts(self, children: Population) -> None:
        scored = children.outcomes[["fitness", "nodes", "hard_wired"]].tolist()
        for index, (fitness, nodes, hard_wired) in enumerate(scored):
            front = self._hard_wired if hard_wired else self._learners
            if fitness > -np.inf and front.admits(nodes, fitness):
                front.offer(nodes, fitness, trimmed(genome_of(children, index)))

    def snapshot(self) -> Snapshot:
        slots = np.flatnonzero(self._arrivals["tree"] != NONE)
        return {
            "counts": np.array([self.generation, self._next_id], np.int64),
            "slots": slots.astype(np.int64),
            "arrivals": self._arrivals[slots],
            "trees": join_trees(list(self._trees.values())),
            **front_out("hard_wired", self._hard_wired),
            **front_out("learners", self._learners),
        }

    def restore(self, snapshot: Snapshot) -> None:
        counts = array_in(snapshot, "counts", np.int64, 2).tolist()
        self.generation, self._next_id = counts
        slots = array_in(snapshot, "slots", np.int64, None)
        arrivals = array_in(snapshot, "arrivals", ARRIVAL, len(slots))
        ids = np.unique(arrivals["tree"]).tolist()
        limits = [(slots, len(self._arrivals)), (arrivals["tree"], self._next_id)]
        limits += [(arrivals["tries"], self._leaves + 1), (arrivals["steps"], len(self._arrivals))]
        if min(counts) < 0 or any(((values < 0) | (values >= end)).any() for values, end in limits):
            raise BadSnapshot("its archive does not fit this world")
        self._arrivals[slots] = arrivals
        trees = trees_in(snapshot, "trees", self.world, self._max_nodes, len(ids))
        self._trees = dict(zip(ids, trees, strict=True))
        self._hard_wired = front_in(snapshot, "hard_wired", self.world, self._max_nodes)
        self._learners = front_in(snapshot, "learners", self.world, self._max_nodes)
        if self.generation and not self._hard_wired.members:
            raise BadSnapshot("its front is empty")

    def result(self) -> SearchResult:
        trees = self._hard_wired.members + self._learners.members[-2:]
        scores = self._hard_wired.scores + self._learners.scores[-2:]
        candidates = candidates_from(trees, scores, self._evaluator, self.job.seed)
        return validate(candidates, self._evaluator, self.job.seed, Spent(), minimal=True)
