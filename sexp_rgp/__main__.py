"""The `rgp` command, also run as `python -m sexp_rgp`."""

import atexit
import gc
import os
import sys

from sexp_rgp.syntax.errors import RgpError

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Nothing here does linear algebra, and starting its threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python would otherwise search all of a large program for cycles as it exits.
    atexit.register(gc.freeze)
    try:
        try:
            _dispatch()
        finally:
            sys.stdout.flush()
    except RgpError as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(CLOSED_PIPE)


def _dispatch() -> None:
    if sys.argv[1:] in ([], ["repl"]):
        # There is nothing to parse, and importing typer would take as long as all the rest.
        from sexp_rgp.repl.starting import start

        sys.exit(0 if start() else BAD_INPUT)
    from sexp_rgp.cli.app import app

    app(prog_name="rgp")


if __name__ == "__main__":
    main()
