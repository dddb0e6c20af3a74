"""The default search for a world that repeats, such as a static maze.

Fitness says nothing until the goal is found, so this search first plays episodes that seek out
untried moves, and remembers every step. An archive joins those steps into the best routes to each
state. The routes that end an episode are written as trees, which live beside mutants of the front.
"""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.agent.program import Program
from sexp_rgp.engine import kernels
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import MAX_NODES, Genome, trimmed
from sexp_rgp.engine.population import Population, genome_of, genomes, new_population, packed
from sexp_rgp.engine.rollouts import Round, inheritance, new_buffers
from sexp_rgp.engine.translation import from_genome, seed_tree, to_genome, written
from sexp_rgp.learning.qtable import NONE
from sexp_rgp.operators import Type
from sexp_rgp.randomness import BREEDING, LIFETIME, derive
from sexp_rgp.search.crossover_and_mutation import new_breeder
from sexp_rgp.search.job import Job
from sexp_rgp.search.pareto import Front
from sexp_rgp.search.primitive_set import action_primitives, leaf_of, tabulate
from sexp_rgp.search.protocol import Generation, SearchResult, Snapshot
from sexp_rgp.search.routes.archive import MOVES, SEEN, Archive, new_archive
from sexp_rgp.search.routes.exploring import Explorer
from sexp_rgp.search.routes.kernels import branch_out, explore, follow_arrival, grow_routes
from sexp_rgp.search.routes.mutation import FOOTPRINT, ORDER, SPLIT_NODES, RouteBuffers
from sexp_rgp.search.snapshots import BadSnapshot, array_in, front_in, front_out
from sexp_rgp.search.validation import Spent, candidates_from, validate
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import size
from sexp_rgp.trees.minimal.states import tree_from_table

# A generation explores for so many steps: the first figure, doubled each time up to the second.
FIRST_STEPS, MOST_STEPS = 2**4, 2**22
# Only subgoals make more than a few arrivals at a state. Those cost the square of their count.
ARRIVALS_A_STATE, ARCHIVE_WORK = 100, 40_000_000
TREE_BUDGET = 100_000  # enough to tell which of some short routes has the smallest tree
WRITTEN_STEPS = 500  # of the routes that become trees, beside the best
CHILDREN, CHILDRENS_STEPS = 50, 500_000  # the most in a generation, unless a count is asked for
# Nodes. A larger parent would fill the front with large trees that go part of its way.
LARGEST_PARENT = 200


class RouteSearch:
    def __init__(self, job: Job, executor: Executor) -> None:
        self.job, self.world, self.settings = job, job.world, job.world.settings
        world, states = self.world, self.world.state_count
        self.generation, self._is_explored = 0, False
        self.planned: int | None = job.settings["generations"]
        self._max_nodes = job.settings["max_nodes"]
        self._max_depth = job.settings["max_depth"] or MAX_NODES
        leaves = [
            primitive for primitive in action_primitives(world) if primitive.result == Type.ACTION
        ]
        self._leaves = [leaf_of(primitive) for primitive in leaves]
        self._buffers = RouteBuffers(
            new_buffers(world, self._max_nodes),
            new_breeder(tabulate(leaves), self._max_depth, self._max_nodes),
            np.zeros(states, FOOTPRINT),
            float(max(variable.high for variable in world.observations)),
        )
        simulator = world.simulator()
        self._explorer = Explorer(
            simulator,
            self.settings.max_steps,
            new_archive(states, states, 1),
            np.zeros(states, np.int64),
            np.zeros((states, len(world.observations))),
        )
        simulator.reset(0, 0)
        self._start = simulator.state_index()
        self._seen = np.zeros(states, SEEN)
        self._seen["next"], self._seen["is_met"][self._start] = NONE, True
        # Apart, so that a learner's lucky lifetime cannot push out a certain result.
        self._hard_wired: Front[Genome] = Front()
        self._learners: Front[Genome] = Front()
        self._starters = [to_genome(tree) for tree in job.seed_trees(self._max_nodes)]
        self._evaluator = open_evaluator(world, executor, self._max_nodes)
        # These load the kernels.
        self._mutants(0, self._leaves)
        archive = self._archive(self._seen, 1)
        explore(self._explorer, self._seen, archive, 0)
        follow_arrival(self._explorer, self._seen, archive, 0)

    @property
    def finished(self) -> bool:
        return self._is_explored if self.planned is None else self.generation >= self.planned

    def advance(self) -> Generation:
        seen, is_explored, steps = self._seen, self._is_explored, 0
        trees = [] if self.generation else self._starters + self._leaves
        if self.generation and not is_explored:
            seen = seen.copy()  # since the lifetimes may yet be cut short
            archive, is_explored, steps = self._explore(seen)
            trees, replayed = self._trees_of_routes(seen, archive, is_explored)
            steps += replayed
        if self.generation:
            trees = trees[: self.settings.population]
            mutants, followed = self._mutants(self._brood - len(trees), self._parents())
            trees, steps = trees + genomes(mutants), steps + followed
        children = packed(trees)
        seed = derive(derive(self.job.seed, LIFETIME), self.generation)
        self._evaluator.live(children, Round(seed, inheritance(self.settings)))

        self._seen, self._is_explored = seen, is_explored
        self._update_fronts(children)
        self.generation += 1
        _, best, mean, effort, nodes, lived = kernels.summarise(children.outcomes)
        return Generation(self.generation, best, mean, effort, nodes, len(trees), steps + lived)

    def _archive(self, seen: NDArray[Any], most: int) -> Archive:
        met = int(np.count_nonzero(seen["is_met"]))
        archive = new_archive(len(seen), met, min(most, isqrt(ARCHIVE_WORK // met)))
        grow_routes(archive, seen, self._start, self.settings.max_steps, False)
        return archive

    def _explore(self, seen: NDArray[Any]) -> tuple[Archive, bool, int]:
        """Play this generation's episodes. Gives the archive, whether all is tried, and the steps.

        Only the shortest routes are needed until then.
        """
        left, steps = min(FIRST_STEPS << min(self.generation, 32), MOST_STEPS), 0
        archive = self._archive(seen, 1)
        while left > 0:
            played = explore(self._explorer, seen, archive, left)
            if not played:
                return self._archive(seen, ARRIVALS_A_STATE), True, steps
            archive = self._archive(seen, 1)
            left, steps = left - played - int(archive.filled[0]), steps + played
        return archive, False, steps

    def _trees_of_routes(
        self, seen: NDArray[Any], archive: Archive, is_explored: bool
    ) -> tuple[list[Genome], int]:
        """Trees for the routes that end an episode, and the steps that it took to replay them."""
        endings, best = self._endings(seen, archive), self._hard_wired.scores[-1]
        is_news = bool(endings) and endings[0][0] > best
        turns = [archive.arrivals[arrival]["turns"] for _, arrival in endings]
        if not is_explored:  # then one that may well be too large is not worth the time
            is_due = is_news and turns[0] * SPLIT_NODES < self._max_nodes
            endings = endings[:1] if is_due else []
        trees: list[Genome] = []
        steps, straightest = 0, turns.index(min(turns)) if turns else 0
        for place, (_, arrival) in enumerate(endings):
            length = int(archive.arrivals[arrival]["steps"])
            is_last_hope = not trees and place == straightest
            if steps + length <= WRITTEN_STEPS or (is_news and (place == 0 or is_last_hope)):
                self._explorer.simulator.reset(0, 0)
                steps += follow_arrival(self._explorer, seen, archive, arrival)
                trees += self._tree_of_route(length)
        if is_explored and is_news and not trees and not self._has_own_limits:
            moves = archive.arrivals[endings[0][1]]["steps"]
            cause = f"the best route has {moves:,} moves, and so many turns that its tree"
            raise RgpError(f"{cause} is over the engine's limit of {MAX_NODES:,} nodes")
        return trees, steps

    @property
    def _has_own_limits(self) -> bool:
        return bool({"max_nodes", "max_depth"} & self.world.chosen)

    def _endings(self, seen: NDArray[Any], archive: Archive) -> list[tuple[float, int]]:
        """Each whole route's fitness and arrival, best first, unless a better is as straight."""
        arrivals, fitness = archive.arrivals[: archive.filled[0]], self._explorer.simulator.fitness
        ends = seen["ends"][arrivals["state"]] != 0
        ends |= arrivals["steps"] == self.settings.max_steps
        ends[0] = False
        rows = arrivals[ends][["reward", "steps", "turns"]].tolist()
        ranked = sorted(
            (-fitness(reward, steps, 1), turns, index)
            for (reward, steps, turns), index in zip(rows, ends.nonzero()[0].tolist(), strict=True)
        )
        endings, fewest = [], len(seen)
        for loss, turns, index in ranked:
            # Of two routes that score alike, the straighter may yet need the larger tree.
            if turns < fewest or loss == ranked[0][0]:
                endings.append((-loss, index))
                fewest = min(fewest, turns)
        return endings

    def _tree_of_route(self, length: int) -> list[Genome]:
        """A tree that takes the route just followed, unless that would break a limit."""
        world, explorer = self.world, self._explorer
        leaves = [written(from_genome(leaf), world) for leaf in self._leaves[:MOVES]]
        states = map(tuple, explorer.observations[:length].astype(int).tolist())
        table = dict(zip(states, [leaves[move] for move in explorer.moves[:length]], strict=True))
        form = tree_from_table(table, world, TREE_BUDGET).tree
        if size(form) > self._max_nodes:
            return []
        try:
            tree = to_genome(seed_tree(Program.of(form), world))
        except RgpError:  # the engine's tree is a little larger than the form
            return []
        fits = len(tree) <= self._max_nodes and tree["depth"].max() <= self._max_depth
        return [tree] if fits else []

    @property
    def _brood(self) -> int:
        """How many children a generation has."""
        if "population" in self.world.chosen:
            return self.settings.population
        affordable = CHILDRENS_STEPS // (self.settings.episodes * self.settings.max_steps)
        return min(self.settings.population, CHILDREN, max(1, affordable))

    def _parents(self) -> list[Genome]:
        front = self._hard_wired.members + self._learners.members[-1:]
        return [tree for tree in front if len(tree) <= LARGEST_PARENT] or self._leaves

    def _mutants(self, count: int, parents: list[Genome]) -> tuple[Population, int]:
        """Each parent in turn gets each leaf, at a random step of its route."""
        orders = np.zeros(max(count, 0), ORDER)
        turns = np.arange(len(orders)) + self.generation % 2**32 * len(orders)
        orders["parent"] = turns // len(self._leaves) % len(parents)
        orders["leaf"] = turns % len(self._leaves)
        children = new_population(len(orders), max(map(len, parents)) + SPLIT_NODES)
        seed = derive(derive(self.job.seed, BREEDING), self.generation)
        return children, branch_out(self._buffers, orders, packed(parents), children, seed)

    def _update_fronts(self, children: Population) -> None:
        scored = children.outcomes[["fitness", "nodes", "hard_wired"]].tolist()
        for index, (fitness, nodes, hard_wired) in enumerate(scored):
            front = self._hard_wired if hard_wired else self._learners
            if fitness > -np.inf and front.admits(nodes, fitness):
                front.offer(nodes, fitness, trimmed(genome_of(children, index)))

    def snapshot(self) -> Snapshot:
        return {
            "counts": np.array([self.generation, self._is_explored], np.int64),
            "seen": self._seen,
            **front_out("hard_wired", self._hard_wired),
            **front_out("learners", self._learners),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.generation, is_explored = array_in(snapshot, "counts", np.int64, 2).tolist()
        # One with `arrivals` has trees in place of steps. Its fronts go on, and it explores afresh.
        if "arrivals" not in snapshot:
            self._seen = array_in(snapshot, "seen", SEEN, len(self._seen)).copy()
            self._is_explored = bool(is_explored)
        targets, met = self._seen["next"][self._seen["next"] != NONE], self._seen["is_met"]
        is_sound = ((targets >= 0) & (targets < len(met))).all() and met[targets].all()
        # Written so that a reward which is not a number fails too.
        is_sound = is_sound and met[self._start] and (abs(self._seen["reward"]) < 100).all()
        if self.generation < 0 or not is_sound:
            raise BadSnapshot("its steps do not fit this world")
        self._hard_wired = front_in(snapshot, "hard_wired", self.world, self._max_nodes)
        self._learners = front_in(snapshot, "learners", self.world, self._max_nodes)
        if self.generation and not self._hard_wired.members:
            raise BadSnapshot("its front is empty")

    def result(self) -> SearchResult:
        trees = self._hard_wired.members + self._learners.members[-2:]
        scores = self._hard_wired.scores + self._learners.scores[-2:]
        candidates = candidates_from(trees, scores, self._evaluator, self.job.seed)
        return validate(candidates, self._evaluator, self.job.seed, Spent(), minimal=True)
