"""Reading the files that users give us, and writing ours so that none is ever half there."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source, Span

MAX_FILE_BYTES = 16 * 2**20


def read_source(path: str | Path) -> Source:
    """The UTF-8 text of a file, or of standard input for `-`, with plain line ends."""
    piped = str(path) == "-"
    name = "<stdin>" if piped else str(path)
    try:
        with open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise RgpError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise RgpError(f"{name} is over the limit of {MAX_FILE_BYTES // 2**20} MB for a file")
    try:
        return Source(name, data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError as error:
        start = len(error.object[: error.start].decode())
        span = Span(Source(name, error.object.decode(errors="replace")), start, start + 1)
        raise RgpError("this file is not UTF-8 text; save it as UTF-8", span) from None


def write_atomically(path: Path, content: str | bytes | Iterator[bytes]) -> None:
    """Replace the file in one step: after a crash or a full disk, the old content is whole."""
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            data = content.encode() if isinstance(content, str) else content
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        raise RgpError(f"cannot write {path}: {error.strerror}") from None
