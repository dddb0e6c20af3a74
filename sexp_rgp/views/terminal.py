"""The two consoles. Neither reads markup, so users' text stays text; style with `Text`."""

from rich.console import Console


def results() -> Console:
    """Standard output."""
    return Console(markup=False, emoji=False, highlight=False)


def messages() -> Console:
    """Standard error, for progress and notes."""
    return Console(stderr=True, markup=False, emoji=False, highlight=False)
