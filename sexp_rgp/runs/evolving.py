"""Evolution as a run: what `rgp evolve`, the REPL and the API all call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sexp_rgp.engine.executor import Executor
from sexp_rgp.estimates import estimate
from sexp_rgp.runs import evaluation, loop
from sexp_rgp.runs.folders import Command
from sexp_rgp.runs.plans import Run, RunOptions
from sexp_rgp.search.job import Job, job_from_table, job_to_table, open_search
from sexp_rgp.search.performance import Evaluation, Samples, joined
from sexp_rgp.search.protocol import Generation, Search, SearchResult
from sexp_rgp.worlds.world import World


class OfGenerations:
    """The part of a `Plan` that follows from a history of `Generation`s."""

    columns: tuple[str, ...] = Generation._fields

    def tally(self, rows: Sequence[Generation]) -> dict[str, int]:
        return {
            "lifetimes": sum(row.lifetimes for row in rows),
            "steps": sum(row.steps for row in rows),
            "nodes": sum(round(row.mean_nodes * row.lifetimes) for row in rows),
        }

    def figures(self, run: Run) -> dict[str, Any]:
        lifetimes = run.totals["lifetimes"]
        return {
            "lifetimes": lifetimes,
            "steps": run.totals["steps"],
            "mean_nodes": run.totals["nodes"] / max(lifetimes, 1),
        }


class Evolution(OfGenerations):
    """A `Job` as a `Plan`."""

    command: Command = "evolve"

    def __init__(self, job: Job) -> None:
        self.job, self.seed = job, job.seed

    def with_seed(self, seed: int) -> "Evolution":
        return Evolution(replace(self.job, seed=seed))

    def to_table(self) -> dict[str, Any]:
        return job_to_table(self.job)

    def world_at(self, generation: int) -> World:
        return self.job.world_at(generation)

    def open(self, executor: Executor, on_compile: Callable[[], None]) -> Search:
        return open_search(self.job, executor, on_compile)

    def compared(self, search_result: SearchResult, executor: Executor) -> SearchResult:
        """The lifetimes are those of `rgp evaluate` with the run's seed, which no search sees."""
        starters, scores = self.job.seed_programs, self.job.lesson.scores if self.job.lesson else []
        if not (starters or scores):
            return search_result
        names = [f"starter {number}" for number in range(1, len(starters) + 1)]
        names = [*(["starter"] if len(starters) == 1 else names), "champion"]
        programs = zip(names, (*starters, search_result.champion.program), strict=True)
        rivals = [
            evaluation.NamedProgram(name, program, search_result.world)
            for name, program in programs
        ]
        try:
            teacher = self._affordable(scores, rivals[-1], executor) if scores else None
            lifetimes = len(teacher.fitness) if teacher else evaluation.brief_lifetimes(rivals)
            found = evaluation.evaluate(rivals, lifetimes, self.seed, executor, teacher=teacher)
        except evaluation.LifetimeFailed as error:  # which must not cost the user the champion
            return search_result._replace(comparison=error.message)
        return search_result._replace(comparison=found)

    def _affordable(
        self,
        scores: list[Samples[list[float]]],
        champion: evaluation.NamedProgram,
        executor: Executor,
    ) -> Samples[list[float]]:
        """The teacher's first lifetimes. A champion that lasts far longer cannot live them all."""
        [trial] = evaluation.evaluate([champion], 1, self.seed, executor).programs
        steps = joined(scores).steps * (100 if champion.world.is_compiled else 3)
        return joined(scores[: max(evaluation.BRIEF_LEAST_LIFETIMES, steps // trial.steps)])

    def figures(self, run: Run) -> dict[str, Any]:
        figures, lesson = super().figures(run), self.job.lesson
        if lesson:
            figures |= {"teacher": lesson.teacher, "imitation_steps": lesson.steps}
        if lesson and lesson.scores:
            figures["teacher_fitness"] = estimate(joined(lesson.scores).fitness).mean
            if isinstance(compared := run.search_result.comparison, Evaluation):
                teacher, *_, student = (one.fitness.mean for one in compared.programs)
                figures |= {"teacher_fitness": teacher, "student_fitness": student}
        return figures


def read_plan(
    table: dict[str, Any], *, trusted: bool = False, named: Sequence[str] = ()
) -> Evolution:
    return Evolution(job_from_table(table, trusted=trusted, named=named))


def evolve(
    job: Job,
    folder: Path | None = None,
    time_limit: float | None = None,
    options: RunOptions | None = None,
) -> Run:
    return loop.start(Evolution(job), folder, time_limit, options)
