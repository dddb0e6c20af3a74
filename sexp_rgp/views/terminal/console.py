"""The two consoles. Neither reads markup, so users' text stays text; style with `Text`."""

from typing import Any

from rich.console import Console


class _Console(Console):
    def __init__(self, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def print(self, *objects: Any, **options: Any) -> None:
        """rich pads tables with spaces, which a file or a pipe is better without."""
        if self.is_terminal:
            super().print(*objects, **options)
            return
        with self.capture() as capture:
            super().print(*objects, **options)
        lines = [line.rstrip(" ") for line in capture.get().split("\n")]
        print("\n".join(lines), end="", file=self.file, flush=True)


def results(least_width: int = 60) -> Console:
    """Standard output. A very narrow terminal wraps the lines, where rich would cut numbers off."""
    console = _Console(stderr=False)
    if console.width < least_width:
        console.width = least_width
    return console


def messages() -> Console:
    """Standard error, for progress and notes."""
    return _Console(stderr=True)
