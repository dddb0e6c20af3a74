"""What the shell offers for an argument. Where we offer nothing, it completes file names itself."""

from collections.abc import Iterable
from pathlib import Path

from sexp_rgp.syntax.files import bundled


def worlds(incomplete: str) -> list[str]:
    from sexp_rgp.worlds import MAP_SUFFIXES

    return _with_files(incomplete, bundled("worlds", ".toml"), (*MAP_SUFFIXES, ".toml"))


def programs(incomplete: str) -> list[str]:
    return _with_files(incomplete, bundled("controllers", ".sexp"), (".sexp",))


def studies(incomplete: str) -> list[str]:
    return _with_files(incomplete, bundled("studies", ".toml"), (".toml",))


def searches(incomplete: str) -> list[str]:
    from sexp_rgp.search.catalog import SEARCHES

    return list(SEARCHES)


def settings(incomplete: str) -> list[str]:
    from sexp_rgp.settings import NAMES

    return [f"{name}=" for name in NAMES]


def _with_files(incomplete: str, names: Iterable[str], suffixes: tuple[str, ...]) -> list[str]:
    offers = [name for name in names if name.startswith(incomplete)]
    files = [path for path in Path().iterdir() if path.suffix.lower() in suffixes or path.is_dir()]
    return offers and offers + sorted(path.name for path in files if path.name[0] != ".")
