"""Users' names and words, made safe to stand in generated code."""

import re
import unicodedata
from collections.abc import Iterable

MAX_NAME, MAX_COMMENT = 40, 88


def identifier(name: str) -> str:
    """Lower-case ASCII words joined by underscores, starting with a letter."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    joined = "_".join(re.findall(r"[a-z0-9]+", plain))[:MAX_NAME] or "value"
    return joined if joined[0].isalpha() else f"n{joined}"


def comment(text: str) -> str:
    """One line of ASCII that ends no comment or string, in Python or in C."""
    line = re.sub(r"[^ -~]|\\", "_", " ".join(text.split())).replace('"', "'")[:MAX_COMMENT]
    # A C comment's marks, a trigraph, and a line that Python would read as naming an encoding.
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)|(?<=coding)(?=[:=])", " ", line)


class Names:
    """Hands out identifiers. A local one may be used again, but only in another function."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._globals = set(reserved)
        self._all_locals: set[str] = set()
        self._counts: dict[str, int] = {}

    def new_global(self, wanted: str) -> str:
        name = self._unused(wanted, self._all_locals, self._counts)
        self._globals.add(name)
        return name

    def new_local(self, wanted: str, taken: dict[str, int]) -> str:
        """`taken` is the function's own record of its names, which starts empty."""
        name = self._unused(wanted, taken, taken)
        taken.setdefault(name, 1)
        self._all_locals.add(name)
        return name

    def _unused(
        self, wanted: str, others: set[str] | dict[str, int], counts: dict[str, int]
    ) -> str:
        name = wanted
        while name in self._globals or name in others:
            counts[wanted] = counts.get(wanted, 1) + 1
            name = f"{wanted}_{counts[wanted]}"
        return name
