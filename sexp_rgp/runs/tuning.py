"""Tuning as a run, which ends with the tuned text against the original."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sexp_rgp.engine.executor import Executor
from sexp_rgp.runs import evaluation
from sexp_rgp.runs.evolving import OfGenerations
from sexp_rgp.runs.folders import Command
from sexp_rgp.runs.plans import Run
from sexp_rgp.search.performance import Evaluation, Performance
from sexp_rgp.search.protocol import Search, SearchResult
from sexp_rgp.search.tuning.job import TuningJob, tuning_job_from_table
from sexp_rgp.worlds.world import World

ORIGINAL, TUNED = "original", "tuned"
# While the gain is in doubt, a comparison that took under so many steps is made four times as long.
COMPILED_STEPS, PYTHON_STEPS = 5_000_000, 100_000


class Tuning(OfGenerations):
    """A `TuningJob` as a `Plan`."""

    command: Command = "tune"

    def __init__(self, job: TuningJob) -> None:
        self.job, self.seed = job, job.seed

    def with_seed(self, seed: int) -> "Tuning":
        return Tuning(self.job._replace(seed=seed))

    def to_table(self) -> dict[str, Any]:
        return self.job.to_table()

    def world_at(self, generation: int) -> World:
        return self.job.world

    def open(self, executor: Executor, on_compile: Callable[[], None]) -> Search:
        from sexp_rgp.engine.compiler import announcing
        from sexp_rgp.search.tuning.search import TuningSearch

        interpret = partial(evaluation.interpreted_fitness, self.job.world, executor)
        with announcing(on_compile):
            return TuningSearch(self.job, executor, interpret)

    def compared(self, search_result: SearchResult, executor: Executor) -> SearchResult:
        """The original stays unless the tuned text clearly beats it, or it fails."""
        world, found = self.job.world, search_result.champion
        original = evaluation.NamedProgram(ORIGINAL, self.job.program, world)
        tuned = evaluation.NamedProgram(TUNED, found.program, world)
        comparison: Evaluation | str
        try:
            comparison = self._evaluated([original, tuned], executor)
            score = comparison.programs[_has_gained(comparison.programs[1])]
        except evaluation.LifetimeFailed as error:
            other = tuned if error.candidate is original else original
            comparison, [score] = error.message, self._evaluated([other], executor).programs
        champion = found._replace(
            program=found.program if score.name == TUNED else original.program,
            fitness=score.fitness.mean,
            standard_error=score.fitness.standard_error,
        )
        alone = champion._replace(program=champion.program.with_world(world))
        return SearchResult(world, champion, [alone], comparison)

    def _evaluated(self, rivals: list[evaluation.NamedProgram], executor: Executor) -> Evaluation:
        """On the lifetimes of `rgp evaluate` with the run's seed, which the search never sees."""
        lifetimes = evaluation.brief_lifetimes(rivals)
        most = PYTHON_STEPS if any(map(evaluation.needs_python, rivals)) else COMPILED_STEPS
        while True:
            found = evaluation.evaluate(rivals, lifetimes, self.seed, executor)
            gap, steps = found.programs[-1].fitness_difference, found.programs[0].steps
            is_in_doubt = gap is not None and gap.low < 0 < gap.high
            if not is_in_doubt or steps >= most or executor.is_out_of_time:
                return found
            lifetimes *= 4

    def is_kept(self, run: Run) -> bool:
        """Whether the run ended with the original."""
        return run.search_result.champion.program.text() == self.job.program.text()

    def start_fitness(self, run: Run) -> float:
        """On the champion's lifetimes. Minus infinity if the original fails."""
        champion, comparison = run.search_result.champion, run.search_result.comparison
        if comparison is None:  # as after Ctrl-C, when both scores are the search's own
            return float(run.history(most=1)["best_fitness"][0])
        if isinstance(comparison, str):
            return champion.fitness if self.is_kept(run) else float("-inf")
        return comparison.programs[0].fitness.mean

    def figures(self, run: Run) -> dict[str, Any]:
        own = {"start_fitness": self.start_fitness(run), "kept_original": self.is_kept(run)}
        return super().figures(run) | own


def _has_gained(tuned: Performance) -> bool:
    return tuned.fitness_difference is not None and tuned.fitness_difference.low > 0


def read_plan(table: dict[str, Any], named: Sequence[str] = ()) -> Tuning:
    return Tuning(tuning_job_from_table(table, named))
