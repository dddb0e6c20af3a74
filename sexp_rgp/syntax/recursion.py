"""Room for functions that recurse over deep forms."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Calls between Python functions use no C stack, so only this count stands in their way.
PYTHON_FRAMES = 500_000


@contextmanager
def deep_recursion() -> Iterator[None]:
    frames = sys.getrecursionlimit()
    sys.setrecursionlimit(max(frames, PYTHON_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(frames)
