"""From the command line to a running REPL."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from sexp_rgp.repl.answering import load_files
from sexp_rgp.repl.commands.catalog import Quit, new_session
from sexp_rgp.repl.conversation import converse
from sexp_rgp.repl.piped import PipedRepl


def start(
    files: Sequence[str] = (),
    world: str | None = None,
    seed: int | None = None,
    changes: Mapping[str, Any] | None = None,
) -> bool:
    """Run the REPL until its input ends. Says whether piped input ran without an error."""
    on_terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()
    session = new_session(on_terminal)
    session.setting_changes = changes or {}
    if seed is not None:
        session.seed = seed
    if world is not None:
        from sexp_rgp.worlds.catalog import open_world

        session.enter_world(open_world(world, changes))
        session.fixed_world = world
    if on_terminal:
        with suppress(Quit):
            converse(session, files)
        return True
    repl = PipedRepl(session)
    with suppress(Quit):
        repl.has_failed = not load_files(session, [file for file in files if file != "-"])
        repl.run()
    return not repl.has_failed
