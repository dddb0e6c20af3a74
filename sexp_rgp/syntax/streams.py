"""Keeps standard output for results, even from C code that writes to file descriptor 1."""

import os
import sys
import threading
from contextlib import AbstractContextManager, nullcontext, redirect_stdout

_reserved: int | None = None


def reserve_standard_output() -> None:
    """Move `sys.stdout` to a descriptor of its own. Only for a process that is wholly ours."""
    global _reserved
    if sys.stdout is not None:
        while (copy := os.dup(1)) <= 2:  # standard input or standard error was closed
            os.dup2(os.open(os.devnull, os.O_RDWR), copy)
        _reserved = copy
        buffering = 1 if sys.stdout.line_buffering or sys.stdout.write_through else -1  # type: ignore[union-attr]
        sys.stdout = os.fdopen(copy, "w", buffering, sys.stdout.encoding, closefd=False)


def reserved_output() -> int | None:
    """The `stdout` for a child process that the user is to see, such as an editor."""
    return _reserved


def divert_native_output() -> None:
    """Send descriptor 1 to standard error, if it was reserved.

    This is for good, since a library may keep its text in a buffer until the process ends.
    """
    if _reserved is not None:
        os.dup2(2, 1)


def may_swap_stdout() -> bool:
    """In another's process, threads that each swapped it and put it back would leave it swapped."""
    return _reserved is not None or threading.current_thread() is threading.main_thread()


def prints_diverted() -> AbstractContextManager[object]:
    """Send what other people's Python code prints to standard error."""
    return redirect_stdout(sys.stderr) if may_swap_stdout() else nullcontext()
