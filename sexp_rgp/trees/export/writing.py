"""An export's files on disk. C with declarations gets a header beside it."""

import re
from pathlib import Path

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import check_writable, file_errors, write_atomically

MARK = "exported by sexp-rgp."  # ends the first line of each file but plain mathematics
_DECLARATIONS = re.compile(r"^#ifndef (RGP_\w+_H)$.*?^#endif /\* \1 \*/$", re.MULTILINE | re.DOTALL)


def files_for(path: Path, text: str) -> dict[Path, str]:
    """The text of each file to write. A header comes first, and takes the declarations."""
    found = _DECLARATIONS.search(text)
    if not found:
        return {path: text}
    if path.suffix.lower() in ("", ".h"):
        raise RgpError(f"C goes in a file such as {path.stem}.c, with its header beside it")
    header = path.with_suffix(".h")
    if not header.name.isprintable() or re.search(r'["\\]|\?\?', header.name):
        raise RgpError(f"C cannot include a file named {header.name!r}; choose another name")
    about, rest = text[: found.start()], text[found.end() :]
    return {header: f"{about}{found[0]}\n", path: f'{about}#include "{header.name}"{rest}'}


def write_export(path: Path, text: str, overwrite: bool) -> list[Path]:
    """An earlier export is replaced. Any other file needs `overwrite`.

    That is no leave to replace a header, which the user did not name.
    """
    files = files_for(path, text)
    for each, content in files.items():
        check_writable(each)
        if each != path and _would_lose(each, content):
            raise RgpError(f"{each} is not a header of ours; move it, or choose another name")
        if not overwrite and _would_lose(each, content):
            raise RgpError(f"{each} is not an export of ours; add --overwrite to replace it")
    for each, content in files.items():
        write_atomically(each, content)
    return list(files)


def _would_lose(path: Path, text: str) -> bool:
    with file_errors("read", path):
        old = path.read_bytes() if path.exists() else b""
    return old not in (b"", text.encode()) and MARK.encode() not in old.partition(b"\n")[0]
