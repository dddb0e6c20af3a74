"""The `rgp` command, also run as `python -m sexp_rgp`."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

from sexp_rgp.syntax.errors import SYSTEM_FAILURES, RgpError, report
from sexp_rgp.syntax.streams import reserve_standard_output

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        _restart_in_utf8_mode()
    reserve_standard_output()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Nothing here does linear algebra, and starting its threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python would otherwise search all of a large program for cycles as it exits.
    atexit.register(gc.freeze)
    try:
        _run()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        _leave(CLOSED_PIPE)
    except (RgpError, *SYSTEM_FAILURES) as error:
        with suppress(OSError):
            print(report(error), file=sys.stderr)
        _leave(BAD_INPUT)


def _restart_in_utf8_mode() -> NoReturn:
    """In the bare C locale, Python cannot name a file with an accent. The output stays ASCII."""
    environment = {"PYTHONIOENCODING": "ascii", **os.environ, "PYTHONUTF8": "1"}
    os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], environment)


def _run() -> None:
    try:
        _dispatch()
    except SystemExit as leaving:
        # typer and rich answer a closed pipe with status 1, which here means "they differ".
        if isinstance(leaving.__context__, BrokenPipeError):
            raise leaving.__context__ from None
        raise
    finally:
        print(end="", flush=True)


def _leave(status: int) -> NoReturn:
    # Python flushes once more as it exits, and would complain again of an output that has failed.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


def _dispatch() -> None:
    # A shell that wants completions gives no arguments, and sets this variable.
    if sys.argv[1:] in ([], ["repl"]) and "_RGP_COMPLETE" not in os.environ:
        # There is nothing to parse, and importing typer would take as long as all the rest.
        from sexp_rgp.repl.starting import start

        sys.exit(0 if start() else BAD_INPUT)
    from sexp_rgp.cli.app import app

    app(prog_name="rgp")


if __name__ == "__main__":
    main()
