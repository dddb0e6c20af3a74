"""From what a user calls a world to the world itself, with its settings."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from sexp_rgp.settings import ENDS, Settings, as_table, changed, overlaid, plain_name, setting_of
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.files import bundled, read_source
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.tables import place_of, read_table
from sexp_rgp.worlds import TEXT_SUFFIX, map_files, scenarios
from sexp_rgp.worlds.gym import PREFIX, is_given, is_gym, needs_trust
from sexp_rgp.worlds.gym.world import GymWorld
from sexp_rgp.worlds.lisp.bundled import BUNDLED, bundled_world
from sexp_rgp.worlds.lisp.world import LispWorld
from sexp_rgp.worlds.names import rename
from sexp_rgp.worlds.world import World

MAX_CHAIN = 16  # .toml files that name one another

# By suffix. Each opens a file's text, given the settings and where each of those was written.
FILE_KINDS: dict[str, Callable[[Source, Settings, Mapping[str, Span]], World]] = {
    ".maze": map_files.open_maze,
    ".track": map_files.open_track,
    **dict.fromkeys(scenarios.SUFFIXES, map_files.open_movingai),
    ".world": lambda source, settings, _: LispWorld(source, settings.globals),
}


def bundled_worlds() -> dict[str, Path]:
    return bundled("worlds", ".toml")


class Layer(NamedTuple):
    """Changes to settings, and where each was written."""

    changes: Mapping[str, Any]
    places: Mapping[str, Span]
    chosen: bool = True  # by the user, as against a bundled file


class Origin(NamedTuple):
    """What lies beneath a world's name. Working this out opens no environment."""

    base: str
    folder: Path
    span: Span | None  # where the base was named
    layers: tuple[Layer, ...]  # the .toml files' settings, the weakest first


def trace(name: str, folder: Path = Path(), span: Span | None = None) -> Origin:
    base: Any = name
    layers: tuple[Layer, ...] = ()
    while not is_gym(base) and (path := _toml_path(base, folder)):
        source = _read(path, span)
        if len(layers) >= MAX_CHAIN:
            raise RgpError("these world files name each other in a circle", span)
        table = read_table(source)
        table.pop("about", None)
        base, folder, span = table.pop("world", None), path.parent, place_of("world", source)
        if not isinstance(base, str):
            raise RgpError('a world file needs a line like world = "rooms.maze"', span)
        base, places = base.strip(), {key: place_of(key, source) for key in table}
        is_bundled = path in bundled_worlds().values()
        layers = (Layer(anchored(table, folder), places, not is_bundled), *layers)
        if is_bundled and base in BUNDLED:
            break
    if is_gym(base) and not base.startswith(PREFIX):
        base = PREFIX + base[len(PREFIX) :]
    return Origin(base, folder, span, layers)


def open_world(
    name: str,
    changes: Mapping[str, Any] | None = None,
    *,
    folder: Path = Path(),
    map: Source | None = None,
    places: Mapping[str, Span] | None = None,
    span: Span | None = None,
    trusted: bool = True,
) -> World:
    """The world of this name, with `changes` made to its settings.

    A path is relative to `folder`. `map` stands in for the file of that name. `places` and
    `span` say where the changes and the name were written, for errors. Only a name that the
    user gave is `trusted`; any other may not import a module.
    """
    origin = trace(name, folder, span) if map is None else Origin(name, folder, span, ())
    layers = (*origin.layers, Layer(changes or {}, places or {}))
    if needs_trust(origin.base) and not trusted:
        cause = f"{origin.base} imports Python code, which a file may not ask for by itself"
        advice = f"if you trust that code, name the world: --world {shlex.quote(origin.base)}"
        raise RgpError(f"{cause}; {advice}", span)
    given = applied(layers, Settings())
    if origin.base == "pendulum" and given.kwargs:  # stored files give it Gymnasium's arguments
        origin = origin._replace(base=PREFIX + BUNDLED["pendulum"].mirrors)
    if _has_scenarios(origin.base):
        with _placed(origin.span):
            map, scenario = scenarios.with_scenario(origin.folder / origin.base, map, given)
        if scenario:
            ends = {key: getattr(scenario, key) for key in ENDS if not getattr(given, key)}
            layers = (*layers, Layer(ends, dict.fromkeys(ends, scenario.line), chosen=False))
            given = applied(layers, Settings())
    places = {plain_name(k): at for layer in layers for k, at in layer.places.items()}
    world = _make(origin, map, given, places)
    own = anchored(dict(world.defaults), (origin.folder / origin.base).parent)
    is_users = bool(world.default_places) and origin.base not in BUNDLED
    layers = (Layer(own, world.default_places, is_users), *layers)
    settings, places = applied(layers, Settings()), {**world.default_places, **places}
    if settings.globals != given.globals:  # its own `:settings` has some
        world = _make(origin, world.map, settings, places)
    world.name, world.folder, world.trusted = str(name), origin.folder.absolute(), trusted
    world.base = origin.base if world.is_external else Path(origin.base).name
    if _has_scenarios(origin.base):  # so that another scenario can be found from the bare name
        world.folder = (world.folder / origin.base).parent
    world.chosen = frozenset(
        setting_of(k) for layer in layers if layer.chosen for k in layer.changes
    )
    world.settings = settings
    _give_names(world, places)
    return world


def with_settings(world: World, changes: Mapping[str, Any]) -> World:
    """The same world with some settings changed."""
    settings = overlaid(as_table(world.settings), changes)
    twin = open_world(
        world.base, settings, folder=world.folder, map=world.map, trusted=world.trusted
    )
    twin.name, twin.chosen = world.name, world.chosen | {setting_of(key) for key in changes}
    return twin


def world_to_table(world: World) -> dict[str, Any]:
    """The world as plain JSON values that need no other file."""
    return {
        "name": world.name,
        "base": str(world.base),
        "map": world.map and world.map.text,
        "settings": as_table(world.settings),
        "chosen": sorted(world.chosen),
    }


def world_from_table(
    table: Mapping[str, Any], *, trusted: bool = False, named: Iterable[str] = ()
) -> World:
    """A table from a file is not `trusted`, unless its world is among those the user `named`."""
    base = table["base"]
    origins = [origin for name in named if stands_for((origin := trace(name)).base, base)]
    world = open_world(
        origins[0].base if origins else base,
        table["settings"],
        folder=origins[0].folder if origins else Path(),
        map=None if table["map"] is None else Source(base, table["map"]),
        trusted=trusted or bool(origins),
    )
    world.name, world.chosen = table["name"], frozenset(table["chosen"])
    return world


def stands_for(named: str, stored: str) -> bool:
    """An environment that was given from Python has no name, so the user says what it was."""
    return named == stored or (is_given(stored) and is_gym(named))


def applied(layers: Iterable[Layer], settings: Settings) -> Settings:
    for layer in layers:
        settings = changed(settings, layer.changes, layer.places)
    return settings


def _has_scenarios(base: str) -> bool:
    return not is_gym(base) and base.lower().endswith(scenarios.SUFFIXES)


def _give_names(world: World, places: Mapping[str, Span]) -> None:
    if world.settings.scenario and not _has_scenarios(world.base):
        message = f"`scenario` is for a .map or .scen file, and {world.base} is not one"
        raise RgpError(message, places.get("scenario"))
    for key in ENDS:
        if getattr(world.settings, key) and not world.states_are_cells:
            raise RgpError(f"`{key}` is for mazes, and {world.base} is not one", places.get(key))
    for key in ("kwargs", "unravel"):
        if getattr(world.settings, key) and not world.is_external:
            message = f"`{key}` is for gym: worlds, and {world.base} is not one"
            raise RgpError(message, places.get(key))
    if (names := list(world.settings.globals)) and not world.model:
        message = f"`{names[0]}` would be a global of a .world file, and {world.base} is not one"
        raise RgpError(message, places.get(names[0]) or places.get("globals"))
    for kind in ("observations", "actions"):
        if given := getattr(world.settings, kind):
            if world.grid:
                raise RgpError(f"a map's `{kind}` cannot be renamed", places.get(kind))
            rename(world, kind, given, places.get(kind))


def _toml_path(name: str, folder: Path) -> Path | None:
    if name.lower().endswith(".toml"):
        return folder / name
    return bundled_worlds().get(name.lower())


def anchored(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The table, with the paths in its `changes` made relative to the file that holds them."""
    changes = table.get("changes")
    for change in changes if isinstance(changes, list) else ():
        name = str(change.get("world", "")) if isinstance(change, dict) else ""
        if Path(name).suffix and not is_gym(name):
            change["world"] = str(folder / name)
    return table


def _make(
    origin: Origin, map: Source | None, settings: Settings, places: Mapping[str, Span]
) -> World:
    name, folder, span, _ = origin
    if is_gym(name):
        with _placed(span):
            return GymWorld(name, settings.kwargs, folder, settings.unravel)
    if name in BUNDLED:
        with _placed_at_global(places):
            return bundled_world(name, settings.globals)
    kind = {**FILE_KINDS, TEXT_SUFFIX: map_files.open_text}.get(Path(name).suffix.lower())
    if kind is None:
        raise RgpError(f"unknown world `{name}`{_advice(name, folder)}", span)
    source = map or _read(folder / name, span)
    with _placed_at_global(places):
        world = kind(source, settings, places)
    world.map = source
    return world


def _advice(name: str, folder: Path) -> str:
    kinds = f"{', '.join(FILE_KINDS)} or .toml"
    if os.path.isfile(folder / name):  # noqa: PTH113  (never raises)
        return f"; the name of a world's file must end in {kinds}"
    for suffix in (*FILE_KINDS, ".toml"):
        if os.path.lexists(folder / (name + suffix)):
            return f"; did you mean `{name}{suffix}`?"
    usual = f"; give a name from `rgp list`, or a {kinds} file, or gym:ID"
    return did_you_mean(name, bundled_worlds()) or usual


def _read(path: Path, span: Span | None) -> Source:
    with _placed(span):
        return read_source(path)


@contextmanager
def _placed_at_global(places: Mapping[str, Span]) -> Iterator[None]:
    """The error for an unknown global names it first, but knows no place."""
    try:
        yield
    except RgpError as error:
        name = error.message.partition("`")[2].partition("`")[0]
        error.span = error.span or places.get(name) or places.get("globals")
        raise


@contextmanager
def _placed(span: Span | None) -> Iterator[None]:
    try:
        yield
    except RgpError as error:
        error.span = error.span or span
        raise
