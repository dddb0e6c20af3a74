"""The environments that a controller lives in."""

import os
import re

LISP_WORLD_SUFFIX = ".world"
# The keys of `catalog.FILE_KINDS`, for code that must start without numpy.
MAP_SUFFIXES = (".maze", ".track", ".map", ".scen", LISP_WORLD_SUFFIX)

# Other people's maps are often published under this suffix, and are known by how they begin.
TEXT_SUFFIX = ".txt"
_OPENINGS = {
    ".track": r"(dim:\s*)?[0-9]+[\s,]+[0-9]+\s*\n",
    ".map": r"type\s+octile",
    ".maze": r"[o+][-\s]+[o+]-",
}


def suffix_by_opening(text: str) -> str | None:
    """The usual suffix for a text that begins as another tool's map does."""
    opening = re.sub(r";.*", "", text[:4096]).lstrip().lower()
    return next((suffix for suffix, form in _OPENINGS.items() if re.match(form, opening)), None)


def is_map(name: str) -> bool:
    """Whether a file, given where a program is usual, is a map."""
    if name.lower().endswith(TEXT_SUFFIX) and os.path.isfile(name):  # noqa: PTH113  (never raises)
        from sexp_rgp.syntax.files import read_source

        return suffix_by_opening(read_source(name).text) is not None
    return name.lower().endswith(MAP_SUFFIXES)


def is_world_file(name: str) -> bool:
    return is_map(name) or name.lower().endswith(".toml")
