"""The lineage search, begun with a model where one may serve. If it does, no lineage is needed."""

import math
import pickle
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sexp_rgp.agent.program import Program
from sexp_rgp.engine.evaluator import open_evaluator
from sexp_rgp.engine.executor import Executor
from sexp_rgp.engine.genome import MAX_NODES
from sexp_rgp.engine.translation import to_genome, written
from sexp_rgp.estimates import Estimate
from sexp_rgp.ir.tree import Node
from sexp_rgp.randomness import AGENT, LIFETIME, derive
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.search.job import Job
from sexp_rgp.search.lineages.q_initialisation import MAX_STATES
from sexp_rgp.search.lineages.search import MAX_SEED_NODES, LineageSearch
from sexp_rgp.search.protocol import Generation, SearchResult, Snapshot
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.snapshots import value_in, value_out
from sexp_rgp.search.tabular.counts import Counts, counts_in, counts_out
from sexp_rgp.search.tabular.exploring import (
    RESET_STEPS,
    ExplorationTask,
    Explorer,
    Steps,
    explore,
)
from sexp_rgp.search.tabular.markov import SLIGHT, forecast_fails, past_matters
from sexp_rgp.search.tabular.model import Model, Plan
from sexp_rgp.search.tabular.trees import front_of_trees
from sexp_rgp.search.validation import Candidate, Spent, validate
from sexp_rgp.syntax.recursion import deep_recursion

MAX_PAIRS = 40_000
ROUNDS = 8  # of exploring in a generation, with a new plan for each
# A round's steps: at least so many, then this part of those so far, up to this part of the budget.
LEAST_ROUND, ROUND_GROWTH, LARGEST_ROUND = 2000, 1 / 16, 1 / 100
LEAST_TASKS, TASK_STEPS = 4, 2000
BONUS, NOISE = 0.5, 1.5  # in standard errors: added to every reward, and drawn for each task
LEAST_WORK = 100_000  # before it may end
HASTY_ROUNDS, HASTE = (4, 8), 4  # these discount so many times as much, as when time is short
# Until `LEAST_WORK`, these stray from the plan, so that the effects of other histories show.
STRAYING_ROUNDS, EPSILON = (2, 6), 0.5
NEGLIGIBLE = 0.001  # of the spread of an episode's return
# The front has the smallest trees that lose these parts of what the best gains on a single action.
LOSSES = (1.0, 0.3, 0.05, 0.01)
TIMED_LOSS = 0.1  # the part of a clock's gain that may be given up for a smaller tree


class Standing(NamedTuple):
    generation: int = 0
    steps: int = 0
    work: int = 0  # the steps, and those that the resets count as
    work_at_change: int = 0
    value: float = 0.0  # of the plan then
    is_settled: bool = False


class Valued(NamedTuple):
    tree: Node
    value: float  # by the model


class ModelSearch:
    """Once it has `lineages`, the model has been given up, and they do everything."""

    def __init__(self, job: Job, executor: Executor) -> None:
        self.job, self.world, self.executor = job, job.world, executor
        self.planned: int | None = job.settings["generations"]
        self.standing, self.counts = Standing(), Counts.empty(self.world)
        self.lineages: LineageSearch | None = None
        self._evaluator = open_evaluator(self.world, executor, MAX_NODES)
        self._pickled = pickle.dumps(self.world)
        # Of the default, half is left for the lineages.
        self._budget = self.world.settings.max_total_steps or job.settings["max_total_steps"] // 2
        self._time_used = 0.0

    @property
    def generation(self) -> int:
        return (self.lineages or self.standing).generation

    @property
    def finished(self) -> bool:
        return self.lineages.finished if self.lineages else self._is_over(self.standing)

    def _is_over(self, standing: Standing) -> bool:
        if self.planned is not None:
            return standing.generation >= self.planned
        return standing.is_settled or standing.work >= self._budget

    def keep_pace(self, time_used: float) -> None:
        self._time_used = time_used
        if self.lineages:
            self.lineages.keep_pace(time_used)

    def advance(self) -> Generation:
        if self.lineages:
            return self.lineages.advance()
        counts, batches = self.counts, list[Steps]()
        seed = derive(derive(self.job.seed, LIFETIME), self.generation + 1)
        suited = self._model(counts).best_plan().discount if self.generation else 0.0
        for round_ in range(1, ROUNDS + 1):
            discount = suited or math.exp(-1 / counts.horizon)
            discount **= HASTE if round_ in HASTY_ROUNDS else 1
            explorer, errors = self._optimist(counts, discount)
            if round_ in STRAYING_ROUNDS and self.standing.work < LEAST_WORK:
                explorer = explorer._replace(epsilon=EPSILON)
            counts, steps = self._played(counts, explorer, errors, derive(seed, round_))
            batches.append(steps)
            if len(counts.states) > min(MAX_STATES, MAX_PAIRS / len(self.world.actions)):
                return self._hand_over([], np.concatenate(batches))

        model = self._model(counts)
        plan = model.best_plan()
        chosen = np.eye(len(self.world.actions))[plan.policy].T
        follower = Explorer(counts.states, chosen, np.full(model.shape, np.inf), 0.0, 0.0)
        counts, trial = self._played(counts, follower, 0 * chosen, derive(seed, 0))
        explored = np.concatenate(batches)
        steps, returns = np.concatenate([explored, trial]), _returns(trial)
        standing = self._standing_after(steps, model, plan)
        is_misled = past_matters(model, plan, explored) or forecast_fails(model, plan, returns)
        if is_misled and not self.generation:
            return self._hand_over([], steps)
        has_limits = self.world.settings.max_tests or self.world.settings.max_constants
        if is_misled or (has_limits and self._is_over(standing) and self.planned is None):
            tree, value = self._path(counts)[-1]
            # Within tight limits, a tree with sums may do better than any that was pruned.
            if is_misled or value < plan.value - SLIGHT * model.spread(plan) - model.resolution:
                return self._hand_over([tree], steps)
        self.standing, self.counts = standing, counts
        best, lived = float(returns.mean()), _returns(steps)
        lifetimes = -(-len(lived) // self.world.settings.episodes)
        return Generation(
            self.generation, best, float(lived.mean()), 0.0, 0.0, lifetimes, len(steps)
        )

    def _model(self, counts: Counts) -> Model:
        return Model(counts, len(self.world.actions))

    def _optimist(self, counts: Counts, discount: float) -> tuple[Explorer, Floats]:
        """It counts one more try of each pair, which went better than any. Also gives errors."""
        if not len(counts.states):
            nothing = np.zeros((len(self.world.actions), 0))
            return Explorer(counts.states, nothing, nothing, 1.0, discount), nothing
        model = self._model(counts)
        plan, tries = model.plan(discount), model.tries + 1
        hope = float(plan.values.max()) + model.reward_range
        rewards = (model.tries * model.rewards + hope) / tries + BONUS * plan.errors
        # A state that is met only as time runs out would be a lure for ever.
        values = model.iterated(rewards * model.tries.any(axis=0), discount * model.tries / tries)
        values[:, ~model.tries.any(axis=0)] = hope
        return Explorer(counts.states, values, tries, hope, discount), plan.errors

    def _played(
        self, counts: Counts, explorer: Explorer, errors: Floats, seed: int
    ) -> tuple[Counts, Steps]:
        """One round. How it is divided does not depend on the count of workers."""
        standing = self.standing
        work = min(ROUND_GROWTH * standing.work, LARGEST_ROUND * self._budget)
        work = LEAST_ROUND if standing.is_settled else max(work, LEAST_ROUND)
        if self.planned is None:
            work = min(work, (self._budget - standing.work) / (ROUNDS + 1))
        count = max(LEAST_TASKS, 2 * int(work / TASK_STEPS / 2))
        noises = np.random.default_rng(derive(seed, AGENT)).normal(0, NOISE, (count, *errors.shape))
        tasks = [
            ExplorationTask(
                self._pickled,
                explorer._replace(values=explorer.values + noise * errors),
                derive(derive(seed, LIFETIME), index),
                math.ceil(work / count),
            )
            for index, noise in enumerate(noises)
        ]
        return counts.joined_by(self.executor.pool.map(explore, tasks), self.world)

    def _standing_after(self, steps: Steps, model: Model, plan: Plan) -> Standing:
        """It is settled when little is in doubt, and half of the steps have changed nothing."""
        before = self.standing
        work = before.work + len(steps) + RESET_STEPS * np.count_nonzero(steps["time"] == 1)
        standing = before._replace(
            generation=before.generation + 1, steps=before.steps + len(steps), work=int(work)
        )
        spread, tries = model.spread(plan), model.tries[:, model.tries.any(axis=0)]
        noise = 3 * spread / math.sqrt(model.counts.starts.sum()) + model.resolution
        if not before.generation or abs(plan.value - before.value) > noise:
            standing = standing._replace(work_at_change=standing.work, value=plan.value)
        has_found_nothing = np.ptp(model.counts.transitions["rewards"]) == 0
        is_explored = tries.all() and not has_found_nothing
        is_stale = work >= max(LEAST_WORK, 2 * standing.work_at_change)
        is_sure = model.regret(plan) <= NEGLIGIBLE * spread + model.resolution
        return standing._replace(is_settled=bool(is_explored and is_stale and is_sure))

    @deep_recursion()
    def _hand_over(self, trees: list[Node], steps: Steps) -> Generation:
        """The lineages' first generation, which begins from these trees."""
        seeds = tuple(Program.of(written(tree, self.world)) for tree in trees)
        lineages = LineageSearch(replace(self.job, seed_programs=seeds), self.executor)
        spent, generation = self.standing.steps + len(steps), self.generation + 1
        lineages.state = lineages.state._replace(steps=spent, steps_at_gain=spent)
        lineages.keep_pace(self._time_used)
        row = lineages.advance()
        lineages.state = lineages.state._replace(generation=generation)
        self.lineages = lineages
        return row._replace(generation=generation, steps=row.steps + len(steps))

    def snapshot(self) -> Snapshot:
        if self.lineages:
            return self.lineages.snapshot()
        return value_out("model", self.standing) | counts_out(self.counts)

    def restore(self, snapshot: Snapshot) -> None:
        if "model" in snapshot:
            standing = value_in(snapshot, "model", Standing)
            self.standing, self.counts = standing, counts_in(snapshot, self.world)
            self.lineages = None
        else:
            lineages = LineageSearch(self.job, self.executor)
            lineages.restore(snapshot)
            self.lineages = lineages

    @deep_recursion()
    def result(self) -> SearchResult:
        if self.lineages:
            return self.lineages.result()
        may_tell_time = "memory" not in self.world.chosen and not self.executor.hurried
        candidates = []
        for tree, value in self._path(self.counts, may_tell_time):
            form = written(tree, self.world)
            candidates.append(Candidate(to_genome(tree), form, form, Estimate(value, math.nan, 1)))
        spent = Spent(steps=self.standing.steps)
        return validate(candidates, self._evaluator, self.job.seed, spent, are_ranked=True)

    def _path(self, counts: Counts, may_tell_time: bool = False) -> list[Valued]:
        """A few ever better trees, up to the first that the model cannot tell from its best."""
        model = self._model(counts)
        plan = model.best_plan()
        slack = min(model.regret(plan), NEGLIGIBLE * model.spread(plan)) / 2
        trees = self._trees(model, plan)
        gain = trees[-1].value - trees[0].value
        losses = [*(max(share * gain, slack) for share in LOSSES), slack]
        path = [_smallest(trees, loss + model.resolution) for loss in losses]
        if may_tell_time and (timed := model.timed_plan(plan)):
            loss = slack + TIMED_LOSS * (timed.value - plan.value)
            found = _smallest(self._trees(model, timed), loss)
            if found.value > (timed.value + path[-1].value) / 2:
                path.append(found)
        return list(dict.fromkeys(path))

    def _trees(self, model: Model, plan: Plan) -> list[Valued]:
        front = front_of_trees(model, plan, self.world, self.executor)
        return [one for one in map(Valued, front.members, front.scores) if self._allows(one.tree)]

    def _allows(self, tree: Node) -> bool:
        has_room = not 0 < self.world.settings.max_tests < tree.count_tests()
        fits = has_room and tree.count_nodes() <= MAX_SEED_NODES
        return fits and constraints_of(self.world).allows(tree)


def _returns(steps: Steps) -> Floats:
    return np.asarray(np.add.reduceat(steps["reward"], np.flatnonzero(steps["time"] == 1)))


def _smallest(front: list[Valued], loss: float) -> Valued:
    return next(one for one in front if one.value >= front[-1].value - loss)
