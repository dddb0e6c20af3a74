"""What a run has done so far: its totals, its history, and the checkpoints that save them."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from msgspec import Meta, field

from sexp_rgp.runs import checkpoints, results
from sexp_rgp.runs.folders import SETTINGS, Record, write_json
from sexp_rgp.runs.history import HISTORY, HistoryWriter, Mark
from sexp_rgp.runs.plans import Ending, Plan, Run
from sexp_rgp.search.protocol import SearchOf, SearchResult
from sexp_rgp.syntax.files import check_writable, file_errors

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class RunState(checkpoints.CheckpointHeader, kw_only=True):
    generation: Count = 0
    seconds: Annotated[float, Meta(ge=0)] = 0.0
    totals: dict[str, Count] = {}  # noqa: RUF012  (msgspec makes a new one each time)
    history: Mark = Mark()
    # Set once all the results are written.
    finalists: list[results.SavedFinalist] | None = field(default=None, name="verdict")
    comparison: str = "null"  # the result's, from `results.pack_comparison`


class Journal:
    """Without a folder it keeps the history in memory, and saves nothing."""

    def __init__(self, plan: Plan, record: Record, folder: Path | None, state: RunState) -> None:
        self.plan, self.record, self.folder, self.state = plan, record, folder, state

    @contextmanager
    def opened(self) -> Iterator[None]:
        path = (self.folder or Path()) / HISTORY
        if self.folder:
            check_writable(path)
        with file_errors("write", path):
            file: BinaryIO = path.open("ab", buffering=0) if self.folder else io.BytesIO()
        with file:
            self._history = HistoryWriter(file, path, self.plan.columns, self.state.history)
            yield

    def add(self, rows: list[Any], seconds: float) -> None:
        """Take these rows out of the list, and into the history."""
        self._history.append(rows)
        totals = Counter(self.state.totals)
        totals.update({name: int(count) for name, count in self.plan.tally(rows).items()})
        self.state.totals, self.state.history = dict(totals), self._history.mark
        self.state.generation += len(rows)
        self.state.seconds = seconds
        rows.clear()

    def checkpoint(self, search: SearchOf[Any]) -> None:
        if self.folder and self.state.generation:
            self._history.sync()
            checkpoints.save_checkpoint(self.folder, self.state, search.snapshot())

    def note_time_up(self) -> None:
        """Save the count of generations, which from now on stands in for the clock."""
        self.record.stopped_at = self.state.generation
        if self.folder:
            write_json(self.folder / SETTINGS, self.record)

    def conclude(self, search: SearchOf[Any], result: SearchResult, ending: Ending) -> Run:
        """Write the results. Only then does a checkpoint say that the run is over."""
        file = self._history.file
        run = self._run(result, ending, file.getvalue() if isinstance(file, io.BytesIO) else b"")
        if self.folder:
            results.write_results(run, self.folder)
            if ending in ("finished", "time limit"):
                self.state.finalists = results.pack_result(result)
                self.state.comparison = results.pack_comparison(result)
                self.checkpoint(search)
        return run

    def saved_run(self) -> Run:
        """The run that the checkpoint says is over."""
        world = self.plan.world_at(self.state.generation)
        result = results.unpack_result(self.state.finalists or [], self.state.comparison, world)
        return self._run(result, "time limit" if self.record.stopped_at else "finished", b"")

    def _run(self, result: SearchResult, ending: Ending, history: bytes) -> Run:
        generations, totals = self.state.generation, Counter(self.state.totals)
        seconds = self.state.seconds
        return Run(self.plan, result, ending, generations, totals, seconds, self.folder, history)
