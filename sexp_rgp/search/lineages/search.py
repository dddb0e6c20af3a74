"""The lineage search as a run sees it: when it stops, and its result."""

import math

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.engine import kernels
from sexp_rgp.engine.evaluator import aimless_trees, open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import MAX_NODES
from sexp_rgp.engine.population import OUTCOME
from sexp_rgp.engine.translation import written
from sexp_rgp.estimates import Estimate
from sexp_rgp.ir.printing import state_definitions
from sexp_rgp.ir.tree import Node
from sexp_rgp.randomness import LIFETIME, derive
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.search.job import Job
from sexp_rgp.search.lineages.budget import Budget, planned_budget, stretched, with_idling_measured
from sexp_rgp.search.lineages.context import GenerationContext, visit, without_outliers
from sexp_rgp.search.lineages.generation import next_generation
from sexp_rgp.search.lineages.hall_of_fame import HallOfFame, Member
from sexp_rgp.search.lineages.memory import MemoryTerms
from sexp_rgp.search.lineages.mutation import is_whole
from sexp_rgp.search.lineages.polishing import can_polish, polished_lineage
from sexp_rgp.search.lineages.probing import Probe
from sexp_rgp.search.lineages.pruning import finalists
from sexp_rgp.search.lineages.state import (
    CYCLE,
    SearchSettings,
    SearchState,
    search_settings,
    sized,
)
from sexp_rgp.search.lineages.storage import state_in, state_out
from sexp_rgp.search.lineages.user_primitives import UserPrimitives
from sexp_rgp.search.protocol import Generation, SearchResult, Snapshot
from sexp_rgp.search.validation import (
    Candidate,
    Spent,
    best_version,
    learns,
    validate,
)
from sexp_rgp.syntax.recursion import deep_recursion

LEVEL_STEPS = 12_500_000
MAX_SEED_NODES = MAX_NODES - 2000  # leaves room to grow


class LineageSearch:
    def __init__(self, job: Job, executor: Executor) -> None:
        self.job, self.world = job, job.world
        self.planned: int | None = job.settings["generations"]
        self._primitives = UserPrimitives(self.world, job.vocabulary)
        self._seed_trees = [
            self._with_levels_fixed(tree) for tree in job.seed_trees(MAX_SEED_NODES)
        ]
        self._evaluator = open_evaluator(self.world, executor, MAX_NODES)
        states = without_outliers(self._evaluator.random_rollouts(job.seed))
        if self.world.settings.memory:
            self._primitives.memory = MemoryTerms(self.world, states)
            aimless = aimless_trees(self.world)
            states = np.concatenate(visit(self._evaluator, self._primitives, aimless, job.seed, 2))
        self._probe = Probe(self._primitives)
        self._settings = search_settings(job, self._evaluator.compiled)
        budget = Budget()
        if self._settings.is_dense:
            self._settings = with_idling_measured(self._settings, self._evaluator, job.seed)
            if self.planned is None and not self.world.settings.max_total_steps:
                budget = planned_budget(self.world, self._settings.total_steps)
        self._time_used, self._extra = 0.0, budget.extra
        hall = HallOfFame((), self._settings.parsimony, self._settings.idle_score)
        self.state = SearchState(0, (), hall, states, budget=budget.steps)

    @deep_recursion()
    def _with_levels_fixed(self, node: Node) -> Node:
        """A test of a whole observation against numbers gains nothing from fine tuning."""
        others = [arg for arg in node.args if arg.code != op.CONSTANT]
        if node.code in op.TESTS and all(is_whole(arg, self.world) for arg in others):
            return node.with_fixed_numbers()
        return node.with_args([self._with_levels_fixed(arg) for arg in node.args])

    @property
    def generation(self) -> int:
        return self.state.generation

    @property
    def finished(self) -> bool:
        state, budget = self.state, self._settings.total_steps
        if self.planned is not None:
            return state.generation >= self.planned
        idle_steps = state.steps - state.steps_at_gain
        # The same score in every episode is the sign of a ceiling, or of a world without chance.
        is_level = state.hall.spread == 0 and idle_steps >= max(
            min(budget / 8, LEVEL_STEPS), state.steps / 2
        )
        # Unless the best does the same thing everywhere, which means that nothing is found yet.
        is_level = is_level and bool(state.hall.ranked()[0].tree.effects.free)
        is_level = is_level and (state.generation % CYCLE == 0 or not self._settings.widens)
        if state.stalled_at and not can_polish(self._settings, state):
            return True
        return state.steps >= self._budget() or is_level

    def _budget(self) -> int:
        """All the steps to take. A search that has stalled only polishes, in proportion."""
        total, polishing = self._settings.total_steps, self._settings.polishing_steps
        stalled = self.state.stalled_at * total // (total - polishing)
        return min(self.state.budget + self.state.extra or total, stalled or total)

    def _noting_stall(self, state: SearchState) -> SearchState:
        is_stale = (
            state.retired_since_gain >= self._settings.patience
            and state.steps >= 2 * state.steps_at_gain
            and self.planned is None
            and not (state.stalled_at or polished_lineage(state))
        )
        return state._replace(stalled_at=state.steps) if is_stale else state

    def keep_pace(self, time_used: float) -> None:
        """With this part of a time limit gone, plan to polish in what is left of it."""
        self._time_used = time_used

    def _paced_settings(self) -> SearchSettings:
        settings, total = self._settings, self._budget()
        if 0 < self.state.steps < self._time_used * total:
            # The last generation is cut short by the limit, and so must still find steps left.
            total = int(self.state.steps / min(self._time_used, 0.999)) + 1
        polishing = -(-total * settings.polishing_steps // settings.total_steps)
        if self.state.extra:
            polishing = max(polishing, total - self.state.budget // 2)
        settings = settings._replace(total_steps=total, polishing_steps=polishing)
        if settings.is_dense and not self.generation:  # whose pace is yet unknown
            return settings._replace(tuning_budget=0)
        return sized(settings, self.state.episode_steps or self.world.settings.max_steps)

    @deep_recursion()
    def advance(self) -> Generation:
        seed = derive(self.job.seed, LIFETIME)
        context = GenerationContext(
            self._evaluator, self._probe, self._paced_settings(), derive(seed, self.generation + 1)
        )
        seed_trees = [] if self.generation else self._seed_trees
        state = next_generation(context, self.state, seed_trees, validation_seed=derive(seed, 0))
        self.state = stretched(self.state, self._noting_stall(state), self._extra)
        outcomes = np.frombuffer(
            bytearray().join(map(np.ndarray.tobytes, context.outcomes)), OUTCOME
        )
        _, _, mean, effort, nodes, steps = kernels.summarise(outcomes)
        best = self.state.hall.best.score
        return Generation(self.generation, best, mean, effort, nodes, len(outcomes), steps)

    @deep_recursion()
    def snapshot(self) -> Snapshot:
        return state_out(self.state, self._primitives)

    @deep_recursion()
    def restore(self, snapshot: Snapshot) -> None:
        state = state_in(snapshot, self._primitives)
        self.state = state._replace(hall=self.state.hall._replace(members=state.hall.members))

    @deep_recursion()
    def result(self) -> SearchResult:
        hall = self.state.hall
        members = list(hall.members)
        # It has had the most episodes of all, though luckier trees may keep it from the hall.
        if (polished := polished_lineage(self.state)) and polished.age >= CYCLE:
            tree = self._probe.tidy(polished.tree, polished.states)
            if constraints_of(self.world).allows(self._primitives.memory.bound(tree)):
                nodes = self._primitives.count_nodes(tree)
                members.append(Member(tree, nodes, polished.record, math.nan, math.nan))
        if self._settings.is_dense:
            members = finalists(members, hall.lead, self.world)
        candidates = [
            self._candidate(member.tree, Estimate(member.score, member.standard_error, 1))
            for member in members
        ]
        spent = Spent(steps=self.state.steps)
        return validate(candidates, self._evaluator, self.job.seed, spent, parsimony=hall.parsimony)

    def _candidate(self, evolved_tree: Node, score: Estimate) -> Candidate:
        primitives = self._primitives
        evolved_tree = primitives.memory.bound(evolved_tree)
        learned = best_version(
            primitives.flatten(evolved_tree).genome, self._evaluator, self.job.seed
        )
        tree = primitives.back_coded(evolved_tree, learned)
        if not learns(learned) and not self.world.monitored:
            tree = _unmonitored(tree)
        form, evolved = written(tree, self.world), written(evolved_tree, self.world)
        definitions = *primitives.definitions_for(evolved), *state_definitions(tree, evolved_tree)
        return Candidate(learned, form, evolved, score, definitions)


def _unmonitored(node: Node) -> Node:
    """`(push-left)` for `(choice (push-left))`: with nothing left to learn, they are the same."""
    code = op.ACT if node.code == op.MONITORED else node.code
    return node._replace(code=code, args=tuple([_unmonitored(arg) for arg in node.args]))
