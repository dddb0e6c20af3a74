"""What is bundled, and what can be set."""

import json
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table

from sexp_rgp import settings
from sexp_rgp.syntax.files import bundled, read_source
from sexp_rgp.syntax.tables import read_table


def catalog() -> dict[str, dict[str, str]]:
    """Each kind of thing, then each name with a line about it."""
    defaults = settings.as_table(settings.Settings())
    return {
        "worlds": {name: _about(path) for name, path in bundled("worlds", ".toml").items()},
        "programs": {name: _caption(p) for name, p in bundled("controllers", ".sexp").items()},
        "studies": {name: _about(path) for name, path in bundled("studies", ".toml").items()},
        "settings": {
            name: f"{settings.description(name)} [{json.dumps(defaults[name])}]"
            for name in settings.NAMES
        },
    }


def catalog_view() -> RenderableType:
    parts: list[RenderableType] = []
    for kind, entries in catalog().items():
        table = Table(kind.capitalize(), "", box=None, pad_edge=False)
        table.columns[0].min_width, table.columns[0].no_wrap = 22, True
        for name, about in entries.items():
            table.add_row(name, about)
        parts += [table, ""]
    return Group(*parts[:-1])


def _about(path: Path) -> str:
    return str(read_table(read_source(path)).get("about", ""))


def _caption(path: Path) -> str:
    """The last line of the comment that opens the file."""
    return read_source(path).text.partition("\n\n")[0].splitlines()[-1].lstrip("; ")
