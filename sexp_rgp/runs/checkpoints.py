"""Checkpoints: plain .npz archives, with no pickles, whose zip comment is their SHA-256."""

import hashlib
import io
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from sexp_rgp.runs.folders import (
    FORMAT,
    SETTINGS,
    Damaged,
    Record,
    decode,
    resume_command,
)
from sexp_rgp.search.protocol import Snapshot
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import check_writable, file_errors, write_atomically

LATEST, PREVIOUS = "checkpoint.npz", "checkpoint-previous.npz"
HEADER = "header.json"
DIGEST_LENGTH = 64
MAX_BYTES = 2**32

Loaded = TypeVar("Loaded")


class CheckpointHeader(msgspec.Struct, kw_only=True):
    """What every checkpoint says beside its arrays."""

    format: int = FORMAT
    job: str  # a digest, so that a checkpoint is never taken for another job's


def job_digest(record: Record) -> str:
    return hashlib.sha256(msgspec.json.encode(record.job, order="sorted")).hexdigest()


def write_archive(path: Path, header: CheckpointHeader, arrays: Snapshot) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(HEADER, msgspec.json.encode(header))
        archive.comment = bytes(DIGEST_LENGTH)
    body = buffer.getvalue()[:-DIGEST_LENGTH]
    write_atomically(path, body + _digest(body))


def read_archive(path: Path, shape: type[CheckpointHeader], job: str) -> tuple[Any, Snapshot]:
    with file_errors("read", path):
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise Damaged(path, f"it is not a file of under {MAX_BYTES >> 30} GB")
        data = path.read_bytes()
    if _digest(data[:-DIGEST_LENGTH]) != data[-DIGEST_LENGTH:]:
        raise Damaged(path, "its checksum is wrong")
    try:
        text, arrays = _unpack(data)
    except Exception:  # zipfile and numpy have a dozen ways to say so
        raise Damaged(path, "it is not an archive of plain arrays") from None
    header = decode(text, shape, path)
    if header.job != job:
        raise Damaged(path, f"it was not saved with what {SETTINGS} now holds")
    return header, arrays


def _unpack(data: bytes) -> tuple[bytes, Snapshot]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > len(data):
            raise ValueError("we never compress, so nothing grows as it is read")
        return archive.read(HEADER), {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
            for name in archive.namelist()
            if name != HEADER
        }


def _digest(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def save_checkpoint(folder: Path, header: CheckpointHeader, arrays: Snapshot) -> None:
    """Keep the one before, too. If this write fails, that is the one that will be loaded."""
    check_writable(folder / LATEST)
    check_writable(folder / PREVIOUS)
    with file_errors("write in", folder), suppress(FileNotFoundError):
        (folder / LATEST).replace(folder / PREVIOUS)
    write_archive(folder / LATEST, header, arrays)


def load_checkpoint(folder: Path, load: Callable[[Path], Loaded], recover: bool) -> Loaded | None:
    """What `load` makes of the newest checkpoint, or None if the run must start from its seed.

    A damaged one is an error, unless `recover` lets us set it aside.
    """
    for path in (folder / LATEST, folder / PREVIOUS):
        if path.exists():
            try:
                return load(path)
            except Damaged as error:
                set_aside(path, error, folder, recover)
    return None


def set_aside(path: Path, error: Damaged, folder: Path, recover: bool) -> None:
    """Rename a damaged checkpoint if the user has agreed to it, and otherwise say how to."""
    if not recover:
        command = f"{resume_command(folder)} --recover"
        advice = f"`{command}` does the missing work again, to the same result"
        raise RgpError(f"{error.message}. Nothing was changed; {advice}") from None
    with file_errors("rename", path):
        path.replace(path.with_suffix(".damaged"))
