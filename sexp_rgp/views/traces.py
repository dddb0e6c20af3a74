"""A lifetime as CSV, with a row a step, written in constant memory."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from sexp_rgp.agent.lifetime import Lifetime, Move
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import check_writable, file_errors, write_atomically
from sexp_rgp.syntax.wording import printable
from sexp_rgp.views.signals import ACTION, Readings, SignalReader, labels_of

COUNTS = ("episode", "step")


def write_trace(lifetime: Lifetime, path: Path) -> None:
    """Finish the lifetime. After an error or Ctrl-C, the file has the steps up to there."""
    if path.suffix.lower() != ".csv":
        raise RgpError(f"a trace is written as CSV, so name a .csv file, not {path}")
    check_writable(path)
    reader = SignalReader(lifetime)
    with file_errors("write", path):
        spool = TemporaryFile(dir=path.parent)  # noqa: SIM115  (the world's errors are its own)
    with spool:
        rows = _Rows(spool, path)
        try:
            for move in lifetime.moves():
                readings = reader.read(move)
                if ACTION in readings:
                    readings[ACTION] = lifetime.world.raw_action(move.action)
                rows.add(move, readings)
        finally:
            if rows.channels:
                write_atomically(path, rows.lines())


class _Rows:
    """They wait in a file, since a variable that first has a value late still adds a column."""

    def __init__(self, spool: IO[bytes], path: Path) -> None:
        self.spool, self.path = spool, path
        self.channels: Readings = {}  # each with an empty cell
        self.count_by_width: Counter[int] = Counter()

    def add(self, move: Move, readings: Readings) -> None:
        row = self.channels | readings
        if len(row) > len(self.channels):
            self.channels = dict.fromkeys(row, "")
        cells = [_text_cell(value) if type(value) is str else str(value) for value in row.values()]
        self.count_by_width[len(row)] += 1
        with file_errors("write", self.path):
            self.spool.write(f"{move.episode + 1},{move.step},{','.join(cells)}\n".encode())

    def lines(self) -> Iterator[bytes]:
        labels = labels_of(self.channels, COUNTS)
        names = [*COUNTS, *(_text_cell(labels[channel]) for channel in self.channels)]
        yield f"{','.join(names)}\n".encode()
        self.spool.seek(0)
        for width, count in self.count_by_width.items():
            ending = b"," * (len(self.channels) - width) + b"\n"
            for line in islice(self.spool, count):
                yield line[:-1] + ending


def _text_cell(text: str) -> str:
    """A spreadsheet would take text that starts with one of these signs for a formula."""
    text = printable(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if set(text) & set(',;"') else text
