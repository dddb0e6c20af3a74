"""Turns Ctrl-C into a request to stop, so that it cannot land in the middle of a change."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_interrupt(request_stop: Callable[[], None]) -> Iterator[None]:
    """Within this, the first Ctrl-C calls `request_stop`, and a second raises as usual."""
    if threading.current_thread() is not threading.main_thread():
        yield  # signals go to the main thread alone
        return

    def handle(_signal: int, _frame: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        request_stop()

    before = signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
