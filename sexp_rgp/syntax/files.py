"""Reading the files that users give us, and writing ours so that none is ever half there."""

import os
import re
import stat
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.source import Source, Span

MAX_FILE_BYTES = 16 * 2**20
BOM = "\ufeff"

_LINE_END = re.compile(r"\r\n|\r|\n")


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
        data.decode("utf-8-sig")  # so that an error's place leaves out the BOM
        return stored_source(name, data.decode())
    except UnicodeDecodeError as error:
        start = len(error.object[: error.start].decode())
        span = Span(Source(name, error.object.decode(errors="replace")), start, start + 1)
        raise RgpError("this file is not UTF-8 text; save it as UTF-8", span) from None


def stored_source(name: str, stored: str) -> Source:
    return Source(name, _LINE_END.sub("\n", stored.removeprefix(BOM)), stored=stored)


def write_source(path: Path, source: Source) -> None:
    """Write a text with the BOM and line ends that it was read with, unless it is there already."""
    data = _as_stored(source).encode()
    with file_errors("write", path):
        if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
            return
    write_atomically(path, data)


def _as_stored(source: Source) -> str:
    """Where line ends are mixed, an old line keeps its own, and a new one gets the commonest."""
    if source.stored is None:
        return source.text
    old_ends = _LINE_END.findall(source.stored)
    lines = source.text.split("\n")
    ends = [Counter(old_ends or "\n").most_common(1)[0][0]] * (len(lines) - 1)
    if len(set(old_ends)) > 1:
        from difflib import SequenceMatcher

        old_lines = _LINE_END.split(source.stored.removeprefix(BOM))
        matcher = SequenceMatcher(None, old_lines[:-1], lines[:-1])
        for _, old, old_end, new, new_end in matcher.get_opcodes():
            if old_end - old == new_end - new:  # the same lines, or ones edited in place
                ends[new:new_end] = old_ends[old:old_end]
    text = "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True))
    return BOM + text if source.stored.startswith(BOM) else text


def is_same_file(a: Path, b: Path) -> bool:
    """Whether two paths lead to one file, or would if it were there."""
    try:
        return a.samefile(b)
    except OSError:
        return os.path.realpath(a) == os.path.realpath(b)


def check_writable(path: Path) -> None:
    """Refuse a read-only file, and what is no file at all. Renaming would replace either."""
    with file_errors("write", path), suppress(FileNotFoundError):
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            raise RgpError(f"cannot write {path}: it is not a regular file")
        # The superuser has access to anything, but means as much by a file's mode.
        if not (mode & 0o222 and os.access(path, os.W_OK)):
            raise RgpError(f"cannot write {path}: it is read-only")


def write_atomically(path: Path, content: str | bytes | Iterator[bytes]) -> None:
    """Replace the file in one step: after a crash or a full disk, the old content is whole.

    The file keeps its permissions, its owner and its links. Where a new file could not have them
    all, the content is first written whole beside it, and then copied in.
    """
    import shutil

    check_writable(path)
    target = path.resolve()
    partial = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.partial")
    data = content.encode() if isinstance(content, str) else content
    with file_errors("write", path), ExitStack() as on_failure:
        with partial.open("xb") as file:
            on_failure.callback(partial.unlink, missing_ok=True)
            if target.exists():
                shutil.copystat(target, partial)
            _write_through(file, [data] if isinstance(data, bytes) else data)
        if _can_stand_in(partial, target):
            partial.replace(target)
            return
        on_failure.pop_all()
    with file_errors("write", path, f"; the new content is in {partial}"):
        with partial.open("rb") as whole, target.open("wb") as file:
            _write_through(file, whole)
        partial.unlink()


def _write_through(file: BinaryIO, blocks: Iterable[bytes]) -> None:
    file.writelines(blocks)
    file.flush()
    os.fsync(file.fileno())


def _can_stand_in(new: Path, old: Path) -> bool:
    if not old.exists():
        return True
    ours, theirs = new.stat(), old.stat()
    return theirs.st_nlink == 1 and (ours.st_uid, ours.st_gid) == (theirs.st_uid, theirs.st_gid)


@contextmanager
def file_errors(verb: str, path: Path, advice: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RgpError(f"cannot {verb} {path}: {error.strerror}{advice}") from None


def bundled(folder: str, suffix: str) -> dict[str, Path]:
    """The files of one kind that ship in `programs/`, by name."""
    paths = Path(str(files("sexp_rgp.programs") / folder)).glob(f"*{suffix}")
    return {path.stem: path for path in sorted(paths)}
