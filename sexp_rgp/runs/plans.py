"""What the loop is told about a search, and what it tells in return."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from sexp_rgp.engine.executor import Executor
from sexp_rgp.runs.folders import Command
from sexp_rgp.runs.history import HISTORY, Columns, read_history
from sexp_rgp.search.protocol import SearchOf, SearchResult
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.worlds.gym import is_given, needs_trust
from sexp_rgp.worlds.world import World

Ending: TypeAlias = Literal["finished", "time limit", "interrupted", "failed"]


class Plan(Protocol):
    """One kind of job, as the loop sees it."""

    command: Command  # that starts such a run
    columns: tuple[str, ...]  # of the history: the fields of what `advance` returns

    @property
    def seed(self) -> int: ...

    def with_seed(self, seed: int) -> "Plan": ...

    def to_table(self) -> dict[str, Any]:
        """Plain JSON values, from which the plan can be made again with no other file."""

    def world_at(self, generation: int) -> World: ...

    def open(self, executor: Executor, on_compile: Callable[[], None]) -> SearchOf[Any]:
        """A search at generation 0."""

    def compared(self, search_result: SearchResult, executor: Executor) -> SearchResult:
        """The result, with the champion measured against any programs that the run began with."""

    def tally(self, rows: Sequence[Any]) -> dict[str, int]:
        """What these rows add to the run's totals. Whole numbers, which add up exactly."""

    def figures(self, run: "Run") -> dict[str, Any]:
        """What this kind of run reports, beside what every run does. No times."""


def names_to_repeat(plan: Plan) -> list[str]:
    """What `rgp resume` must be given as `--world`."""
    world = plan.world_at(1)
    if is_given(world.base):
        return ["gym:MODULE:FUNCTION"]
    if not needs_trust(world.base):
        return []
    return [world.name if Path(world.name).is_file() else world.base]


class Progress(NamedTuple):
    generation: int
    row: Any  # the latest
    planned: int | None  # generations in all, where that is known
    seconds: float
    seconds_left: float | None  # an estimate; None where the search stops when it sees fit


def _ignore(*_arguments: object) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How to run. None of this changes the result."""

    workers: int | None = None
    scheduler: str | None = None
    stop: threading.Event | None = None  # setting it is like Ctrl-C
    on_compile: Callable[[], None] = _ignore  # before a compile that takes a while
    on_note: Callable[[str], None] = _ignore  # something that the user would want to know
    on_begin: Callable[[float], None] = _ignore  # with the seconds spent before this resume
    on_progress: Callable[[Progress], None] = _ignore  # some ten times a second, and at the end


@dataclass(frozen=True)
class Run:
    plan: Plan
    search_result: SearchResult
    ending: Ending
    generations: int
    totals: dict[str, int]
    seconds: float  # in generations, over all resumes: not start-up, compiling or validation
    folder: Path | None
    history_text: bytes = b""  # where there is no folder to hold it

    def history(self, most: int | None = None) -> Columns:
        """Each column by name: every generation, or about `most` of them."""
        return read_history(self.folder / HISTORY if self.folder else self.history_text, most)


class RunFailed(RgpError):
    """The world failed in the middle of a run. `run` is the best so far, if it could be judged."""

    def __init__(self, cause: RgpError, note: str, run: Run | None) -> None:
        super().__init__(cause.message + note, cause.span)
        self.run = run
