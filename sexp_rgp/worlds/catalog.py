"""From what a user calls a world to the world itself, with its settings."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sexp_rgp.settings import Settings, as_table, changed, plain_name
from sexp_rgp.syntax.bundled import bundled
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.files import read_source
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.tables import place_of, read_table
from sexp_rgp.worlds.acrobot import Acrobot
from sexp_rgp.worlds.cartpole import CartPole
from sexp_rgp.worlds.maze import Maze
from sexp_rgp.worlds.mountain_car import MountainCar
from sexp_rgp.worlds.pursuit import Pursuit
from sexp_rgp.worlds.racetrack import Racetrack
from sexp_rgp.worlds.world import World

MAP_KINDS: dict[str, Callable[[Source], World]] = {".maze": Maze, ".track": Racetrack}
# Each of these has a bundled .toml file of the same name, which gives its settings.
BUILT_IN: dict[str, Callable[[], World]] = {
    "cartpole": CartPole,
    "mountain-car": MountainCar,
    "acrobot": Acrobot,
    "pursuit": Pursuit,
}
MAX_CHAIN = 16  # .toml files that name one another


def bundled_worlds() -> dict[str, Path]:
    return bundled("worlds", ".toml")


def open_world(
    name: str,
    changes: Mapping[str, Any] | None = None,
    *,
    folder: Path = Path(),
    map: Source | None = None,
    places: Mapping[str, Span] | None = None,
    span: Span | None = None,
) -> World:
    """The world of this name, with `changes` made to its settings.

    A path is relative to `folder`. `map` stands in for the file of that name. `places` and
    `span` say where the changes and the name were written, for errors.
    """
    layers = [(changes or {}, places or {})]
    base, chosen = name, set(changes or ())
    while map is None and (path := _toml_path(base, folder)):
        source = _read(path, span)
        if len(layers) > MAX_CHAIN:
            raise RgpError("these world files name each other in a circle", span)
        table = read_table(source)
        table.pop("about", None)
        base, folder, span = table.pop("world", None), path.parent, place_of("world", source)
        if not isinstance(base, str):
            raise RgpError('a world file needs a line like world = "rooms.maze"', span)
        chosen.update(() if path in bundled_worlds().values() else table)
        layers.append((_anchored(table, folder), {key: place_of(key, source) for key in table}))
        if base in BUILT_IN and path == bundled_worlds()[base]:
            break
    world = _make(base, folder, map, span)
    world.name, world.base = name, Path(base).name
    world.chosen = frozenset(plain_name(key) for key in chosen)
    world.settings = changed(Settings(), world.defaults)
    for layer, layer_places in reversed(layers):
        world.settings = changed(world.settings, layer, layer_places)
    return world


def with_settings(world: World, changes: Mapping[str, Any]) -> World:
    """The same world with some settings changed."""
    table = world_to_table(world)
    twin = world_from_table({**table, "settings": {**table["settings"], **changes}})
    twin.chosen = world.chosen | {plain_name(key) for key in changes}
    return twin


def world_to_table(world: World) -> dict[str, Any]:
    """The world as plain JSON values that need no other file."""
    return {
        "name": world.name,
        "base": world.base,
        "map": world.map and world.map.text,
        "settings": as_table(world.settings),
        "chosen": sorted(world.chosen),
    }


def world_from_table(table: Mapping[str, Any]) -> World:
    map = None if table["map"] is None else Source(table["base"], table["map"])
    world = open_world(table["base"], table["settings"], map=map)
    world.name, world.chosen = table["name"], frozenset(table["chosen"])
    return world


def _toml_path(name: str, folder: Path) -> Path | None:
    if name.lower().endswith(".toml"):
        return folder / name
    return bundled_worlds().get(name.lower())


def _anchored(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The table, with the paths in its `changes` made relative to the file that holds them."""
    changes = table.get("changes")
    for change in changes if isinstance(changes, list) else ():
        if isinstance(change, dict) and Path(str(change.get("world", ""))).suffix:
            change["world"] = str(folder / str(change["world"]))
    return table


def _make(name: str, folder: Path, map: Source | None, span: Span | None) -> World:
    if name in BUILT_IN:
        return BUILT_IN[name]()
    kind = MAP_KINDS.get(Path(name).suffix.lower())
    if kind is None:
        advice = did_you_mean(name, bundled_worlds()) or (
            f"; give a name from `rgp list`, or a {', '.join(MAP_KINDS)} or .toml file"
        )
        raise RgpError(f"unknown world `{name}`{advice}", span)
    source = map or _read(folder / name, span)
    world = kind(source)
    world.map = source
    return world


def _read(path: Path, span: Span | None) -> Source:
    try:
        return read_source(path)
    except RgpError as error:
        error.span = error.span or span
        raise
