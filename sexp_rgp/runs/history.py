"""`history.csv`: a row a generation, written as the run goes and never held in memory."""

import csv
import io
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import msgspec

from sexp_rgp.runs.folders import Damaged
from sexp_rgp.syntax.files import file_errors

HISTORY = "history.csv"
BLOCK = 2**20

Columns: TypeAlias = dict[str, list[Any]]


class Mark(msgspec.Struct, frozen=True):
    """How much history there was at a checkpoint."""

    length: int = 0
    crc32: int = 0


class HistoryWriter:
    """Appends to a file, after cutting off whatever follows `mark`."""

    def __init__(self, file: BinaryIO, path: Path, names: Sequence[str], mark: Mark) -> None:
        self.file, self.path, self.mark = file, path, mark
        with file_errors("write", path):
            file.truncate(mark.length)
        if not mark.length:
            self._write(f"{','.join(names)}\n".encode())

    def append(self, rows: Sequence[tuple[Any, ...]]) -> None:
        """Rows of numbers, and of words that need no quoting."""
        if rows:
            line = ",".join(["%s"] * len(rows[0])) + "\n"
            self._write("".join([line % row for row in rows]).encode())

    def sync(self) -> None:
        with file_errors("write", self.path):
            os.fsync(self.file.fileno())

    def _write(self, data: bytes) -> None:
        with file_errors("write", self.path):
            written = 0
            while written < len(data):
                written += self.file.write(data[written:])
        self.mark = Mark(self.mark.length + len(data), zlib.crc32(data, self.mark.crc32))


def check_history(path: Path, mark: Mark) -> None:
    """Refuse a file that does not begin with what it held at the mark."""
    crc32, left = 0, mark.length
    if path.is_file():
        with file_errors("read", path), path.open("rb") as file:
            while left > 0 and (block := file.read(min(left, BLOCK))):
                crc32, left = zlib.crc32(block, crc32), left - len(block)
    if left or crc32 != mark.crc32:
        raise Damaged(path, "it is not what was written before the checkpoint")


def read_history(source: Path | bytes, most: int | None = None) -> Columns:
    """Each column by name. With `most`, about that many evenly spaced rows, and the last."""
    name = source if isinstance(source, Path) else Path(HISTORY)
    with (
        file_errors("read", name),
        source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file,
    ):
        count = sum(block.count(b"\n") for block in iter(lambda: file.read(BLOCK), b"")) - 1
        file.seek(0)
        # Counting line ends leaves out a last row that a killed run had only half written.
        lines = _thinned(islice(file, count + 1), count, -(-count // most) if most else 1)
        try:
            names, *rows = csv.reader(line.decode("utf-8-sig") for line in lines)
            columns = zip(*rows, strict=True) if rows else [()] * len(names)
            return dict(zip(names, map(_values, columns), strict=True))
        except (ValueError, csv.Error):
            raise Damaged(name, "it is not a table with a header") from None


def _thinned(lines: Iterable[bytes], count: int, step: int) -> Iterator[bytes]:
    for index, line in enumerate(lines):
        if index in (0, count) or (index - 1) % step == 0:
            yield line


def _values(texts: Sequence[str]) -> list[Any]:
    for kind in (int, float):
        try:
            return [kind(text) for text in texts]
        except ValueError:
            continue
    return list(texts)
