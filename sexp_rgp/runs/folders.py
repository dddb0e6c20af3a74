"""The folder of a run or a study: claiming it, locking it, and the settings that it holds."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Meta

from sexp_rgp.settings import MAX_SEED
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import file_errors, read_source, write_atomically

FORMAT = 1
SETTINGS, LOCK, PARTIAL = "settings.json", ".lock", ".*.partial"
DEFAULT_PARENT = Path("runs")

Command: TypeAlias = Literal["evolve", "cycle", "tune", "study"]
Shape = TypeVar("Shape")


class Damaged(RgpError):
    """One of our own files is not as we wrote it."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged: {cause}")


class Record(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """What `settings.json` holds: enough to do the work again from nothing."""

    format: int = FORMAT
    version: str
    command: Command  # the one that made the folder
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)]
    time_limit: Annotated[float, Meta(gt=0)] | None = None
    stopped_at: Annotated[int, Meta(ge=1)] | None = None  # the generations that the limit allowed
    job: dict[str, Any]


class _Versioned(msgspec.Struct):
    format: int


def new_record(
    command: Command, seed: int, job: dict[str, Any], time_limit: float | None = None
) -> Record:
    from importlib.metadata import version

    ours = version("sexp-rgp")
    return Record(version=ours, command=command, seed=seed, time_limit=time_limit, job=job)


def write_json(path: Path, value: object) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def read_record(folder: Path) -> Record:
    path = folder / SETTINGS
    with file_errors("read", folder):
        if not folder.is_dir():
            raise RgpError(f"there is no folder {folder}")
        if not path.is_file():
            advice = "one that was stopped before it began must be started again"
            raise RgpError(f"{folder} has no {SETTINGS}, so it is not a run or a study; {advice}")
    return decode(read_source(path).text, Record, path)


def decode(text: str | bytes, shape: type[Shape], path: Path) -> Shape:
    """JSON of this shape, in a format that we know."""
    try:
        found = msgspec.json.decode(text, type=_Versioned).format
        if found == FORMAT:
            return msgspec.json.decode(text, type=shape)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Damaged(path, str(error)) from None
    raise RgpError(f"{path} is in format {found}; this version of rgp reads format {FORMAT}")


def converted(job: dict[str, Any], shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(job, shape)
    except msgspec.ValidationError as error:
        raise RgpError(f"the saved job is damaged: {error}") from None


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Within this, bad input can only have come from that file."""
    try:
        yield
    except RgpError as error:
        raise Damaged(path, error.message) from None


def fresh_folder(name: str, parent: Path = DEFAULT_PARENT) -> Path:
    """A new, empty folder such as runs/small-maze-3, which no other process will be given."""
    stem = Path(name).stem if Path(name).suffix[1:].isalpha() else Path(name).name
    stem = re.sub(r"\W+", "-", stem).strip("-")[:40] or "run"
    with file_errors("make a folder in", parent):
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (folder := parent / f"{stem}-{number}").mkdir()
                break
    return folder


def _our_paths(folder: Path, patterns: Sequence[str]) -> list[Path]:
    """What the folder holds under these names, and all within that. No link is followed."""
    with file_errors("read", folder):
        found = [path for path in folder.iterdir() if any(fnmatch(path.name, p) for p in patterns)]
        folders = [path for path in found if not path.is_symlink() and path.is_dir()]
    return found + [path for inner in folders for path in _our_paths(inner, ["*"])]


def _refuse_links(paths: Iterable[Path]) -> None:
    """A folder may come from a stranger, whose link would have us write to any file of ours."""
    for path in paths:
        if path.is_symlink():
            advice = "put a copy in its place, or remove it"
            raise RgpError(f"{path} is a symbolic link, which is never written through; {advice}")
        if not (path.is_file() or path.is_dir()):
            raise RgpError(f"cannot write {path}: it is not a regular file")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out. The system lets go of the lock however this one ends."""
    from filelock import FileLock, Timeout

    _refuse_links(_our_paths(folder, [LOCK, SETTINGS]))
    lock = FileLock(folder / LOCK)
    with file_errors("write in", folder):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise RgpError(f"another process is working in {folder}; let it end first") from None
    try:
        yield
    finally:
        lock.release()


def check_holds_no_run(folder: Path) -> None:
    if (folder / SETTINGS).exists():
        advice = f"name another folder, or go on with `{resume_command(folder)}`"
        raise RgpError(f"{folder} already holds a run, which is never overwritten; {advice}")


@contextmanager
def claimed(folder: Path, record: Record, patterns: Sequence[str]) -> Iterator[None]:
    """Lock a folder for new work that will write such files, and save its settings."""
    with file_errors("make the folder", folder):
        folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        check_holds_no_run(folder)
        if clashes := _our_paths(folder, patterns):
            _refuse_links(clashes)
            raise RgpError(f"{clashes[0]} already exists; name another folder")
        write_json(folder / SETTINGS, record)
        yield


@contextmanager
def abandoned_on_error(folder: Path | None) -> Iterator[None]:
    """Undo `claimed` if the work is refused before it begins, so that the name can be used."""
    try:
        yield
    except RgpError:
        if folder:
            with suppress(OSError):
                (folder / SETTINGS).unlink()
                (folder / LOCK).unlink(missing_ok=True)
                folder.rmdir()
        raise


@contextmanager
def reopened(folder: Path, patterns: Sequence[str]) -> Iterator[Record]:
    """Lock a folder to go on writing such files, and clear away any that are half written."""
    read_record(folder)  # so that no lock is left in a folder that is not ours
    with locked(folder):
        ours = _our_paths(folder, [*patterns, PARTIAL])
        _refuse_links(ours)
        with file_errors("write in", folder):
            for path in ours:
                if fnmatch(path.name, PARTIAL):
                    path.unlink()
        yield read_record(folder)


def resume_command(folder: Path, named: Iterable[str] = ()) -> str:
    """`named` are the worlds that import a module, and that the user has already named."""
    import shlex

    options = [word for name in named for word in ("--world", name)]
    return shlex.join(["rgp", "resume", str(folder), *options])
