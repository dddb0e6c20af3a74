"""What an evaluation found: how each program performed, and how it compares with the first."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar

from sexp_rgp.estimates import Estimate

QUANTILES = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)


Column = TypeVar("Column")  # an array, or a list where it is to be stored


class Samples(NamedTuple, Generic[Column]):
    mean_returns: Column  # one for each lifetime
    fitness: Column
    returns: Column  # one for each episode
    terminated: int
    steps: int


def joined(parts: Sequence[Samples[list[float]]]) -> Samples[list[float]]:
    means, fitness, returns, terminated, steps = zip(*parts, strict=True)
    lists = ([*chain(*means)], [*chain(*fitness)], [*chain(*returns)])
    return Samples(*lists, sum(terminated), sum(steps))


class Lesson(NamedTuple):
    """What a run keeps of its teacher, so that it never needs that again."""

    teacher: str  # its name, which is never opened
    students: tuple[str, ...]  # each a program's text
    steps: int  # that imitation took
    scores: list[Samples[list[float]]]  # the teacher's in each lifetime, if it can act


class Performance(NamedTuple):
    """The estimates have a sample for each lifetime, since its episodes share what it learned."""

    name: str
    mean_return: Estimate
    fitness: Estimate
    difference: Estimate | None  # in mean return: this program's less the first's, paired
    fitness_difference: Estimate | None
    quantiles: tuple[float, ...]  # of the episodes' returns, at each of `QUANTILES`
    terminated: float  # the share of episodes that did not time out
    episodes: int
    steps: int
    compiled: bool  # whether the engine ran it, and not the interpreter

    def summary(self) -> dict[str, Any]:
        differences = {"difference": self.difference, "fitness_difference": self.fitness_difference}
        return {
            "program": self.name,
            "mean_return": self.mean_return.mean,
            **_uncertainty(self.mean_return),
            "fitness": self.fitness.mean,
            **{f"fitness_{key}": value for key, value in _uncertainty(self.fitness).items()},
            **{
                key: {"mean": gap.mean, **_uncertainty(gap)}
                for key, gap in differences.items()
                if gap is not None
            },
            "quantiles": {f"{at:g}": q for at, q in zip(QUANTILES, self.quantiles, strict=True)},
            "terminated": self.terminated,
            "episodes": self.episodes,
            "mean_steps": self.steps / self.episodes,
            "compiled": self.compiled,
        }


class Evaluation(NamedTuple):
    programs: tuple[Performance, ...]
    world: str
    seed: int
    lifetimes: int  # of each program

    def summary(self) -> dict[str, Any]:
        """As plain JSON values."""
        return {**self._asdict(), "programs": [program.summary() for program in self.programs]}


def _uncertainty(found: Estimate) -> dict[str, float | None]:
    values = {"standard_error": found.standard_error, "low": found.low, "high": found.high}
    return {key: value if found.samples > 1 else None for key, value in values.items()}
