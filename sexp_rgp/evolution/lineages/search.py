"""The lineage search as a run sees it: its budget, when it stops, and its verdict."""

import numpy as np

from sexp_rgp.agent.genome import MAX_NODES
from sexp_rgp.evolution import kernels
from sexp_rgp.evolution.crew import Crew
from sexp_rgp.evolution.finals import Contender, Score, best_version, hold_finals, usual_lifetimes
from sexp_rgp.evolution.job import Job
from sexp_rgp.evolution.lineages.generation import E, Effort, Standing, Turn
from sexp_rgp.evolution.lineages.hall import Hall
from sexp_rgp.evolution.lineages.lexicon import Lexicon
from sexp_rgp.evolution.lineages.nodes import from_genome
from sexp_rgp.evolution.lineages.probing import Probe
from sexp_rgp.evolution.lineages.storage import standing_in, standing_out
from sexp_rgp.evolution.search import Generation, Snapshot, Verdict
from sexp_rgp.evolution.starters import starting_genomes
from sexp_rgp.evolution.trials import open_trials
from sexp_rgp.worlds.world import World

# Steps in all, by default: about the same time in a compiled world as in a minute's Python.
COMPILED_BUDGET, OUTSIDE_BUDGET = E("CB", 200_000_000), E("OB", 30_000_000)
PATIENCE = E("PAT", 12)  # lineages retired since the last gain
MAX_STARTER_NODES = 400
REAL_TESTS, WHOLE_TESTS = 4, 24  # the default limits on tests


def effort_for(world: World, compiled: bool) -> Effort:
    settings = world.settings
    population = (
        settings.population if "population" in world.chosen else E("POP", 200 if compiled else 100)
    )
    lineages = max(1, min(population // 30, E("K", 4 if compiled else 3) + population // 500))
    share = max(4, population // lineages)
    pairs = max(2, int(share * E("TUNE", 0.3)))
    is_whole = all(variable.integer for variable in world.observations)
    return Effort(
        lineages,
        pairs,
        variants=max(1, share - 2 * pairs),
        nursery=population,
        lifetimes=max(1, round(E("EP", 6 if compiled else 3) / settings.episodes)),
        exam_lifetimes=max(4, E("EX", 600 if compiled else 90) // settings.episodes),
        max_tests=settings.max_tests or (WHOLE_TESTS if is_whole else REAL_TESTS),
    )


class LineageSearch:
    def __init__(self, job: Job, crew: Crew) -> None:
        self.job, self.world = job, job.world
        settings = self.world.settings
        self.planned = settings.generations if "generations" in self.world.chosen else None
        self._lexicon = Lexicon(self.world, job.vocabulary)
        self._starters = [from_genome(tree) for tree in starting_genomes(job, MAX_STARTER_NODES)]
        self._trials = open_trials(self.world, crew, MAX_NODES)
        self._probe = Probe(self._lexicon)
        self._effort = effort_for(self.world, self._trials.compiled and not E("ASGYM", 0))
        self._budget = settings.max_total_steps or (
            COMPILED_BUDGET if self._trials.compiled and not E("ASGYM", 0) else OUTSIDE_BUDGET
        )
        self.standing = Standing(0, (), Hall(), self._trials.wander(job.seed), 0, 0, 0)

    @property
    def generation(self) -> int:
        return self.standing.generation

    @property
    def finished(self) -> bool:
        standing = self.standing
        if self.planned is not None:
            return standing.generation >= self.planned
        is_stale = (
            standing.retired_since_gain >= PATIENCE and standing.steps >= 2 * standing.steps_at_gain
        )
        return is_stale or standing.steps >= self._budget

    def advance(self) -> Generation:
        turn = Turn(self._trials, self._probe, self._effort, self.job.seed, self.standing)
        self.standing = turn.run([] if self.generation else self._starters)
        outcomes = np.frombuffer(
            bytearray().join(lived.tobytes() for lived in turn.outcomes), turn.outcomes[0].dtype
        )
        _, _, mean, effort, nodes, steps = kernels.summarise(outcomes)
        best = self.standing.hall.ranked()[0].score
        return Generation(self.generation, best, mean, effort, nodes, len(outcomes), steps)

    def snapshot(self) -> Snapshot:
        return standing_out(self.standing)

    def restore(self, snapshot: Snapshot) -> None:
        self.standing = standing_in(snapshot, self._lexicon)

    def verdict(self) -> Verdict:
        lexicon, trials, hall = self._lexicon, self._trials, self.standing.hall
        contenders = []
        for member in hall.members:
            learned = best_version(lexicon.flatten(member.tree).genome, trials, self.job.seed)
            tree = lexicon.back_coded(member.tree, learned)
            form, evolved = lexicon.to_form(tree), lexicon.to_form(member.tree)
            score = Score(member.score, member.standard_error)
            contenders.append(
                Contender(learned, form, evolved, score, lexicon.definitions_for(evolved))
            )
        lifetimes = usual_lifetimes(trials)
        if not trials.compiled:
            # The finals may add about a tenth to the steps of the search.
            lifetime_steps = self.world.settings.episodes * self.world.settings.max_steps
            affordable = self.standing.steps // (10 * len(contenders) * lifetime_steps)
            lifetimes = max(lifetimes, min(affordable, 4 * self._effort.exam_lifetimes))
        return hold_finals(contenders, trials, self.job.seed, lifetimes=lifetimes, toll=hall.toll)
