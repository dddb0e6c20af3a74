"""What every search offers to the loop that runs it."""

from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

from numpy.typing import NDArray

from sexp_rgp.agent.program import Program
from sexp_rgp.search.performance import Evaluation
from sexp_rgp.worlds.world import World

# Named arrays: all that a search needs, beside its job, to go on exactly as it would have.
Snapshot: TypeAlias = dict[str, NDArray[Any]]


class Generation(NamedTuple):
    """One row of a run's history."""

    generation: int  # from 1
    best_fitness: float
    mean_fitness: float
    learning_effort: float  # the mean count of options over the choices that were visited
    mean_nodes: float
    lifetimes: int  # in this generation, as are the steps
    steps: int


class Finalist(NamedTuple):
    """A controller that has been scored on lifetimes that played no part in finding it."""

    program: Program  # simplified, and able to run anywhere
    evolved: Program  # as the search left it
    nodes: int
    fitness: float
    standard_error: float


class SearchResult(NamedTuple):
    world: World
    champion: Finalist
    front: list[Finalist]  # by size; each scores better than all that are smaller
    comparison: Evaluation | str | None = None  # with the starters, or why that failed


Row = TypeVar("Row", covariant=True)  # a named tuple: one line of the history


class SearchOf(Protocol[Row]):
    """A search. Making one compiles what it needs, so that `advance` can be timed."""

    @property
    def generation(self) -> int:
        """How many generations are complete."""

    @property
    def planned(self) -> int | None:
        """How many generations it will run at most, or None if it stops when it sees fit."""

    @property
    def finished(self) -> bool:
        """Whether it has run all its generations, or has stopped improving."""

    def advance(self) -> Row:
        """Run one generation, wholly or, if it raises, not at all."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None:
        """Take up a snapshot. It is checked first, since compiled code checks no bounds."""

    def result(self) -> SearchResult:
        """The best so far. Needs one generation, and changes nothing in the search.

        It should take well under a second when the executor is `hurried`.
        """


Search: TypeAlias = SearchOf[Generation]


@runtime_checkable
class Paced(Protocol):
    """A search that keeps something for its end, and so must know when that is near."""

    def keep_pace(self, time_used: float) -> None: ...
