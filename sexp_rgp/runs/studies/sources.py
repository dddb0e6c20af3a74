"""Finding a study's file, and the command whose runs it studies."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.files import bundled, read_source
from sexp_rgp.syntax.source import Source
from sexp_rgp.syntax.tables import place_of, read_table
from sexp_rgp.worlds import MAP_SUFFIXES


def study_source(name: str, folder: Path = Path()) -> Source:
    """A file, or else a bundled study."""
    known = bundled("studies", ".toml")
    if name.lower().endswith(MAP_SUFFIXES):
        raise RgpError(f'{name} is a world; a study is a .toml file with worlds = ["{name}"]')
    if name == "-" or os.path.isfile(folder / name):  # noqa: PTH113  (which never raises)
        return read_source(name if name == "-" else folder / name)
    if found := known.get(name.lower().removesuffix(".toml")):
        return read_source(found)
    advice = did_you_mean(name, known) or "; give a .toml file or a name from `rgp list`"
    raise RgpError(f"there is no study `{name}`{advice}")


def command_of(sources: Sequence[Source], known: Collection[str]) -> str:
    commands = [str(read_table(source).get("command", "evolve")).lower() for source in sources]
    for command, source in zip(commands, sources, strict=True):
        if command not in known:
            raise RgpError(f"`command` is one of {', '.join(known)}", place_of("command", source))
    if len(set(commands)) > 1:
        raise RgpError(f"studies of {' and of '.join(sorted(set(commands)))} cannot share a folder")
    return commands[0]
