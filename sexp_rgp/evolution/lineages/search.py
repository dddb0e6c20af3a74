"""The lineage search as a run sees it: when it stops, and its verdict."""

import math

import numpy as np

from sexp_rgp.agent.genome import MAX_NODES
from sexp_rgp.evolution import kernels
from sexp_rgp.evolution.crew import Crew
from sexp_rgp.evolution.finals import (
    Contender,
    Score,
    best_version,
    hold_finals,
    learns,
    usual_lifetimes,
)
from sexp_rgp.evolution.job import Job
from sexp_rgp.evolution.lineages.bench import Bench
from sexp_rgp.evolution.lineages.generation import EXAM_EVERY, next_standing
from sexp_rgp.evolution.lineages.hall import Hall
from sexp_rgp.evolution.lineages.lexicon import Lexicon
from sexp_rgp.ir.tree import Node
from sexp_rgp.agent.translation import from_genome
from sexp_rgp.evolution.lineages.polishing import polished_lineage
from sexp_rgp.evolution.lineages.probing import Probe
from sexp_rgp.evolution.lineages.standing import Standing, effort_for
from sexp_rgp.evolution.lineages.storage import standing_in, standing_out
from sexp_rgp.evolution.population import OUTCOME
from sexp_rgp.evolution.search import Generation, Snapshot, Verdict
from sexp_rgp.evolution.starters import starting_genomes
from sexp_rgp.evolution.trials import open_trials
from sexp_rgp import operators as op
from sexp_rgp.randomness import LIFETIME, derive

FINALS_PART = 15  # through `gym:`, a round of the finals may add a part this small to the steps
MAX_STARTER_NODES = 1000


class LineageSearch:
    def __init__(self, job: Job, crew: Crew) -> None:
        self.job, self.world = job, job.world
        self.planned = job.chosen_generations
        self._lexicon = Lexicon(self.world, job.vocabulary)
        self._starters = [from_genome(tree) for tree in starting_genomes(job, MAX_STARTER_NODES)]
        self._trials = open_trials(self.world, crew, MAX_NODES)
        self._probe = Probe(self._lexicon)
        self._effort = effort_for(self.world, self._trials.compiled)
        self.standing = Standing(0, (), Hall(), self._trials.wander(job.seed), 0, 0, 0)

    @property
    def generation(self) -> int:
        return self.standing.generation

    @property
    def finished(self) -> bool:
        standing, budget = self.standing, self._effort.total_steps
        if self.planned is not None:
            return standing.generation >= self.planned
        idle_steps = standing.steps - standing.steps_at_gain
        is_stale = (
            standing.retired_since_gain >= self._effort.patience
            and idle_steps >= standing.steps_at_gain
            and polished_lineage(standing) is None
        )
        # The same score in every episode is the sign of a ceiling, or of a world without chance.
        is_level = standing.hall.spread == 0 and idle_steps >= max(budget / 8, standing.steps / 2)
        # Unless the best does the same thing everywhere, which means that nothing is found yet.
        is_level = is_level and self._lexicon.count_tests(standing.hall.ranked()[0].tree) > 0
        return standing.steps >= budget or is_stale or is_level

    def advance(self) -> Generation:
        seed = derive(self.job.seed, LIFETIME)
        bench = Bench(self._trials, self._probe, self._effort, derive(seed, self.generation + 1))
        starters = [] if self.generation else self._starters
        self.standing = next_standing(bench, self.standing, starters, exam_seed=derive(seed, 0))
        outcomes = np.frombuffer(bytearray().join(map(np.ndarray.tobytes, bench.outcomes)), OUTCOME)
        _, _, mean, effort, nodes, steps = kernels.summarise(outcomes)
        best = max(member.score for member in self.standing.hall.members)
        return Generation(self.generation, best, mean, effort, nodes, len(outcomes), steps)

    def snapshot(self) -> Snapshot:
        return standing_out(self.standing)

    def restore(self, snapshot: Snapshot) -> None:
        self.standing = standing_in(snapshot, self._lexicon)

    def verdict(self) -> Verdict:
        trials, hall, settings = self._trials, self.standing.hall, self.world.settings
        contenders = [
            self._contender(member.tree, Score(member.score, member.standard_error))
            for member in hall.members
        ]
        # It has had the most episodes of all, though luckier trees may keep it from the hall.
        if (polished := polished_lineage(self.standing)) and polished.age >= EXAM_EVERY:
            tree = self._probe.tidy(polished.tuner.tree, polished.states)
            contenders.append(self._contender(tree, Score(polished.record, math.nan)))
        lifetimes, steps = usual_lifetimes(trials), 0
        if not trials.compiled:
            steps = self.standing.steps // FINALS_PART
            affordable = steps // (len(contenders) * settings.episodes * settings.max_steps)
            lifetimes = max(lifetimes, min(affordable, 8 * self._effort.exam_lifetimes))
        return hold_finals(
            contenders,
            trials,
            self.job.seed,
            lifetimes=lifetimes,
            play_off_steps=steps,
            toll=hall.toll,
        )

    def _contender(self, evolved_tree: Node, score: Score) -> Contender:
        lexicon = self._lexicon
        learned = best_version(lexicon.flatten(evolved_tree).genome, self._trials, self.job.seed)
        tree = lexicon.back_coded(evolved_tree, learned)
        if not learns(learned) and not self.world.monitored:
            tree = _unmonitored(tree)
        form, evolved = lexicon.to_form(tree), lexicon.to_form(evolved_tree)
        return Contender(learned, form, evolved, score, lexicon.definitions_for(evolved))


def _unmonitored(node: Node) -> Node:
    """`(push-left)` for `(choice (push-left))`: with nothing left to learn, they are the same."""
    code = op.ACT if node.code == op.MONITORED else node.code
    return node._replace(code=code, args=tuple(map(_unmonitored, node.args)))
