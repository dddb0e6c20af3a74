"""The input history, kept between sessions wherever that is possible."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prompt_toolkit.history import FileHistory

MAX_RECALLED = 10_000


class SavedHistory(FileHistory):
    """If its file cannot be read or written, it still serves this session."""

    def __init__(self) -> None:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
        self._path = Path(state, "sexp-rgp", "history")
        super().__init__(self._path)

    def load_history_strings(self) -> Iterable[str]:
        try:
            return list(islice(super().load_history_strings(), MAX_RECALLED))
        except OSError:
            return []

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            super().store_string(string)
