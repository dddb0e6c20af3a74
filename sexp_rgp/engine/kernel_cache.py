"""Keeps compiled kernels on disk, under names that change whenever their sources do.

numba's own cache watches only the file that defines a kernel, so it would miss an edit to a
callee. It also keeps one index for all signatures, which two processes can corrupt.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.runtime.nrt import rtsys

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import write_atomically
from sexp_rgp.worlds.loaded_code import edited

PACKAGE = Path(__file__).parent.parent
CHECKSUM_BYTES = hashlib.sha256().digest_size
IMPORT = re.compile(r"^from sexp_rgp([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """numba chooses the folder and what is stored; we choose the file names."""

    def __init__(self, function: Callable[..., Any], home: Path) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function.__name__, sources_digest(home))

    def load_overload(self, signature: object, context: object) -> Any:
        """As numba's, but without first importing all that it would need in order to compile."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class _Files:
    def __init__(self, folder: Path, kernel: str, digest: str) -> None:
        self.folder, self.kernel, self.digest = folder, kernel, digest

    def load(self, key: object) -> Any:
        """None for a damaged file too. Its machine code would load, and then crash or mislead."""
        path = self._path(key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, pickled = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
        return pickle.loads(pickled) if checksum == _checksum(path, pickled) else None

    def save(self, key: object, compiled: object) -> None:
        if edited("sexp_rgp"):  # old code has been compiled, and would pass for the new
            return
        # A cache that cannot be written costs the next run some time, and nothing else.
        with suppress(OSError, RgpError):
            for path in self.folder.glob(f"{self.kernel}.*.kernel"):
                if self.digest not in path.name:
                    path.unlink(missing_ok=True)
            path, pickled = self._path(key), serialize.dumps(compiled)
            write_atomically(path, _checksum(path, pickled) + pickled)

    def _path(self, key: object) -> Path:
        versions = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        signature = _digest(f"{key} {versions}".encode())
        return self.folder / f"{self.kernel}.{self.digest}.{signature}.kernel"


@cache
def sources_digest(path: Path) -> str:
    """A digest of this module and of every module of ours that it imports, however indirectly."""
    texts: dict[Path, str] = {}
    waiting = [path]
    while waiting:
        path = waiting.pop()
        if path not in texts and path.is_file():
            texts[path] = path.read_text("utf-8")
            for module, names in IMPORT.findall(texts[path]):
                base = PACKAGE.joinpath(*module.split("."))
                waiting += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
                waiting.append(base.with_suffix(".py"))
    return _digest("".join(texts.values()).encode())


def _checksum(path: Path, pickled: bytes) -> bytes:
    """It covers the name, since a whole file of another kernel's would do as much harm."""
    return hashlib.sha256(path.name.encode() + pickled).digest()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
