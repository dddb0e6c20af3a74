"""What is bundled, and what can be set."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from sexp_rgp import settings
from sexp_rgp.search.catalog import COMMANDS, SEARCHES, choose_search, search_name, searches_taking
from sexp_rgp.syntax.files import bundled, read_source
from sexp_rgp.syntax.tables import read_table
from sexp_rgp.syntax.wording import counted

if TYPE_CHECKING:
    from sexp_rgp.ir.interface import Variable
    from sexp_rgp.worlds.world import World


def catalog() -> dict[str, dict[str, str]]:
    """Each kind of thing, then each name with a line about it."""
    return {
        "worlds": {name: _about(path) for name, path in bundled("worlds", ".toml").items()},
        "programs": {name: _caption(p) for name, p in bundled("controllers", ".sexp").items()},
        "studies": {name: _about(path) for name, path in bundled("studies", ".toml").items()},
        "searches": {spec.name: spec.about for spec in (SEARCHES | COMMANDS).values()},
        "settings": _described(settings.as_table(settings.Settings())),
    }


def catalog_view(found: dict[str, dict[str, str]]) -> RenderableType:
    note = "Defaults depend on the world and the search. `rgp list WORLD` shows those in force."
    return Group(*(_section(kind.capitalize(), rows) for kind, rows in found.items()), note)


def world_catalog(world: World, search: str | None) -> dict[str, Any]:
    """The search that this world gets, or else the one named, and its settings there."""
    if search is not None and search.lower() in COMMANDS:
        spec = COMMANDS[search.lower()]
        spec.check_world(world)
    else:
        spec = choose_search(world, search_name(search))
    return {"world": world.name, "search": spec.name, "settings": spec.settings_in(world)}


def world_catalog_view(found: dict[str, Any]) -> RenderableType:
    heading = Text(f"{found['world']}, with the search `{found['search']}`\n")
    return Group(heading, _section("Settings", _described(found["settings"])))


def interface_view(world: World) -> RenderableType:
    """What a controller sees and does in a world."""

    def ranges(variables: Sequence[Variable]) -> dict[str, str]:
        return {one.name: f"{one.low:g} to {one.high:g}" for one in variables}

    actions = {name: f"(act {index})" for index, name in enumerate(world.actions)}
    observed = ranges(world.observations)
    for name, (low, high) in zip(observed, world.stated_bounds, strict=False):
        observed[name] = f"{low:g} to {high:g}"
    return Group(
        Text(f"{(world.model and world.model.definition.help) or world.name}\n"),
        _section("Observations", observed),
        _section("Actions", actions) if actions else _section("Controls", ranges(world.controls)),
        f"An episode has up to {counted(world.settings.max_steps, 'step')}.",
    )


def _section(title: str, rows: dict[str, str]) -> RenderableType:
    table = Table(title, "", box=None, pad_edge=False)
    table.columns[0].min_width, table.columns[0].no_wrap = 22, True
    for name, about in rows.items():
        table.add_row(name, Text(about))
    return Group(table, "")


def _described(values: dict[str, Any]) -> dict[str, str]:
    """Each setting's help and value, after the searches that take it if some do not."""
    lines = {}
    for name, value in values.items():
        takers = [spec.name for spec in searches_taking(name)]
        scope = f"{', '.join(takers)}: " if takers and SEARCHES.keys() - takers else ""
        shown = "no limit" if value is None else json.dumps(value)
        lines[name] = f"{scope}{settings.description(name)} [{shown}]"
    return lines


def _about(path: Path) -> str:
    return str(read_table(read_source(path)).get("about", ""))


def _caption(path: Path) -> str:
    """The last line of the comment that opens the file."""
    return read_source(path).text.partition("\n\n")[0].splitlines()[-1].lstrip("; ")
