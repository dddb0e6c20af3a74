"""A study's checkpoints: a file for each batch of finished runs, and one for each run under way.

Nothing finished is written twice, so saving costs the same late in a study as early.
"""

import secrets
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from sexp_rgp.runs import checkpoints
from sexp_rgp.runs.folders import Damaged, Record
from sexp_rgp.runs.studies.design import Trial
from sexp_rgp.runs.studies.tasks import Champion, StudyRun
from sexp_rgp.syntax.files import file_errors

CHECKPOINTS = "checkpoints"
HISTORY, SEARCH = "history.", "search."  # prefixes to the names of arrays


class _SavedRun(msgspec.Struct, array_like=True):
    trial: Annotated[int, Meta(ge=0)]
    rows: Annotated[int, Meta(ge=1)]
    champion: bytes  # as MessagePack, which has infinity


class _Batch(checkpoints.CheckpointHeader, kw_only=True):
    entries: Annotated[list[_SavedRun], Meta(min_length=1)]
    finished: bool


class StudyCheckpoints:
    def __init__(
        self, folder: Path, record: Record, trials: Sequence[Trial], columns: Sequence[str]
    ) -> None:
        self.folder, self.record, self.trials = folder, record, trials
        self.columns = (*columns, "seconds")
        self.finished: dict[int, StudyRun] = {}
        self._unsaved: dict[int, StudyRun] = {}
        self._digest = checkpoints.job_digest(record)

    def load(self, recover: bool) -> None:
        for path in sorted((self.folder / CHECKPOINTS).glob("*.npz")):
            try:
                runs = self._read(path).items()
            except Damaged as error:
                checkpoints.set_aside(path, error, self.folder, recover)
            else:
                self.finished |= {trial: one for trial, one in runs if one.snapshot is None}

    def under_way(self, trial: int) -> StudyRun | None:
        path = self._path(trial)
        return self._read(path).get(trial) if path.exists() else None

    def add(self, trial: int, run: StudyRun) -> None:
        if run.snapshot is None:
            self.finished[trial] = self._unsaved[trial] = run
        else:
            self._write(self._path(trial), {trial: run})

    def save(self) -> None:
        if self._unsaved:
            path = self.folder / CHECKPOINTS / f"finished-{secrets.token_hex(8)}.npz"
            self._write(path, self._unsaved)
            with file_errors("write in", path.parent):
                for trial in self._unsaved:
                    self._path(trial).unlink(missing_ok=True)
            self._unsaved = {}

    def _path(self, trial: int) -> Path:
        return self.folder / CHECKPOINTS / f"run-{trial + 1}.npz"

    def _write(self, path: Path, runs: Mapping[int, StudyRun]) -> None:
        arrays = {
            HISTORY + name: np.concatenate([one.history[name] for one in runs.values()])
            for name in self.columns
        }
        snapshot = next(iter(runs.values())).snapshot
        arrays |= {SEARCH + name: array for name, array in (snapshot or {}).items()}
        entries = [
            _SavedRun(trial, one.generations, msgspec.msgpack.encode(one.champion))
            for trial, one in runs.items()
        ]
        with file_errors("write in", path.parent):
            path.parent.mkdir(exist_ok=True)
        header = _Batch(job=self._digest, entries=entries, finished=snapshot is None)
        checkpoints.write_archive(path, header, arrays)

    def _read(self, path: Path) -> dict[int, StudyRun]:
        batch, arrays = checkpoints.read_archive(path, _Batch, self._digest)
        ends = list(accumulate(entry.rows for entry in batch.entries))
        history, snapshot = _under(HISTORY, arrays), _under(SEARCH, arrays)
        if set(history) != set(self.columns) or any(
            array.shape != (ends[-1],) or array.dtype.kind not in "biufU"
            for array in history.values()
        ):
            raise Damaged(path, "its history has the wrong shape")
        return {
            entry.trial: StudyRun(
                {name: history[name][end - entry.rows : end] for name in self.columns},
                self._champion(entry, batch.finished, path),
                None if batch.finished else snapshot,
            )
            for entry, end in zip(batch.entries, ends, strict=True)
        }

    def _champion(self, entry: _SavedRun, finished: bool, path: Path) -> Champion | None:
        if entry.trial >= len(self.trials):
            raise Damaged(path, "it holds a run that is not in this study")
        if not (finished and self.trials[entry.trial].case.champions):
            return None
        try:
            return msgspec.msgpack.decode(entry.champion, type=Champion)
        except (ValueError, msgspec.DecodeError):
            raise Damaged(path, "a champion in it cannot be read") from None


def _under(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {name[len(prefix) :]: one for name, one in arrays.items() if name.startswith(prefix)}
