"""A fixed program as an arm of a study. Each of its runs scores it on fresh lifetimes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sexp_rgp.agent.program import Program
from sexp_rgp.engine.executor import Executor
from sexp_rgp.runs import evaluation
from sexp_rgp.runs.evolving import Evolution
from sexp_rgp.search.job import Job, job_from_table
from sexp_rgp.search.performance import Performance
from sexp_rgp.search.protocol import Finalist, Generation, Search, SearchResult, Snapshot
from sexp_rgp.search.snapshots import BadSnapshot, value_in, value_out
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import size
from sexp_rgp.trees.diff.naming import with_own_names


class Baseline(Evolution):
    """A job whose one starter never changes."""

    def with_seed(self, seed: int) -> "Baseline":
        return Baseline(replace(self.job, seed=seed))

    def to_table(self) -> dict[str, Any]:
        return {**super().to_table(), "baseline": True}

    def open(self, executor: Executor, on_compile: Callable[[], None]) -> Search:
        return _FixedProgram(self.job, executor, on_compile)


def new_baseline(job: Job, name: str, program: Program) -> Baseline:
    """The program, in the worlds that this job's search would meet."""
    last = job.world.settings.generations
    stages = tuple((at, with_own_names(world, program)) for at, world in job.stages if at <= last)
    evaluation.check_loads(evaluation.NamedProgram(name, program, stages[0][1]))
    return Baseline(replace(job, stages=stages, seed_programs=(program,)))


def read_plan(
    table: dict[str, Any], *, trusted: bool = False, named: Sequence[str] = ()
) -> Evolution:
    """Any arm of a study of evolution."""
    job = job_from_table(table, trusted=trusted, named=named)
    if not table.get("baseline"):
        return Evolution(job)
    if len(job.seed_programs) != 1:
        raise RgpError("the saved job is damaged: a baseline has one program")
    return Baseline(job)


class _FixedProgram:
    """A `Search` that scores its program anew whenever the world changes, and ends at the last."""

    def __init__(self, job: Job, executor: Executor, on_compile: Callable[[], None]) -> None:
        self.job, self.executor, self.program = job, executor, job.seed_programs[0]
        self.generation, self.planned = 0, job.stages[-1][0]
        self._performances: dict[int, Performance] = {}
        first = evaluation.NamedProgram("the baseline", self.program, job.world)
        evaluation.ProgramEvaluator(first, job.seed, executor, evaluation.Observer(on_compile))

    @property
    def finished(self) -> bool:
        return self.generation >= self.planned

    def advance(self) -> Generation:
        number = self.generation + 1
        start = max(start for start, _ in self.job.stages if start <= number)
        found = self._performance(start)
        work = (found.fitness.samples, found.steps) if number == start else (0, 0)
        self.generation, fitness = number, found.fitness.mean
        nodes = float(size(self.program.controller))
        return Generation(number, fitness, fitness, 0.0, nodes, *work)

    def snapshot(self) -> Snapshot:
        return value_out("generation", [self.generation])

    def restore(self, snapshot: Snapshot) -> None:
        (self.generation,) = value_in(snapshot, "generation", tuple[int])
        if not 0 < self.generation < self.planned:
            raise BadSnapshot("a baseline's count of generations is out of range")

    def result(self) -> SearchResult:
        start, world = self.job.stages[-1]
        fitness, error, _ = self._performance(start).fitness
        program = self.program.with_world(world)
        champion = Finalist(program, program, size(program.controller), fitness, error)
        return SearchResult(world, champion, [champion])

    def _performance(self, start: int) -> Performance:
        if start not in self._performances:
            alone = [
                evaluation.NamedProgram("the baseline", self.program, self.job.world_at(start))
            ]
            lifetimes = evaluation.brief_lifetimes(alone)
            found = evaluation.evaluate(alone, lifetimes, self.job.seed, self.executor)
            self._performances[start] = found.programs[0]
        return self._performances[start]
