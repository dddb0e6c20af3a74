"""A study's TOML file: finding it, and checking its keys."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta

from sexp_rgp.runs.studies.design import MAX_RUNS
from sexp_rgp.search.catalog import search_name
from sexp_rgp.settings import Algorithm
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.files import bundled, read_source
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.tables import place_of, read_table
from sexp_rgp.worlds import is_map

ALGORITHMS: tuple[str, ...] = get_args(Algorithm)

Table = TypeVar("Table", bound=msgspec.Struct)
Names = Annotated[list[str], Meta(min_length=1)]


class EvolutionFile(msgspec.Struct):
    about: str = ""
    command: Literal["evolve"] = "evolve"
    include: list[str] = []
    worlds: list[str] = []
    algorithms: Names = msgspec.field(default_factory=lambda: list(ALGORITHMS))
    baselines: list[str] = []
    runs: Annotated[int, Meta(ge=1, le=MAX_RUNS)] = 10
    search: str | None = None
    paper: bool = False
    champions: bool | None = None
    settings: dict[str, Any] = {}
    vary: dict[str, Annotated[list[Any], Meta(min_length=1)]] = {}
    variants: dict[str, dict[str, Any]] = {}


class CycleFile(msgspec.Struct):
    command: str
    world: str
    figures: Annotated[dict[str, dict[str, Any]], Meta(min_length=1)]  # each is a `FigureTable`
    about: str = ""
    runs: Annotated[int, Meta(ge=1, le=MAX_RUNS)] = 5


class FigureTable(msgspec.Struct):
    curves: Annotated[dict[str, dict[str, Any]], Meta(min_length=1)]
    about: str = ""
    paper: bool = False


SHAPES = {
    "about": "a string",
    "command": '"evolve" in a study that includes or is included',
    "include": 'a list like ["figure-11", "mine.toml"]',
    "worlds": 'a list like ["easy-maze", "rooms.maze"]',
    "algorithms": 'a list like ["gp", "rgp"]',
    "baselines": 'a list of programs, like ["pid.sexp"]',
    "runs": f"a whole number from 1 to {MAX_RUNS:,}",
    "search": 'a name like "lineages"',
    "paper": "true or false",
    "champions": "true or false",
    "settings": "a table of settings",
    "vary": "a table of lists, like p_mut = [0.1, 0.5]",
    "variants": "a table of settings for each, like [variants.bold]",
    "world": 'a name like "racetrack"',
    "figures": "a table for each, like [figures.rates]",
    "curves": 'a table of settings for each, like alone = { method = "td" }',
}


def study_source(name: str, folder: Path = Path()) -> Source:
    """A file, or else a bundled study."""
    known = bundled("studies", ".toml")
    if is_map(name):
        raise RgpError(f'{name} is a world; a study is a .toml file with worlds = ["{name}"]')
    if name == "-" or os.path.isfile(folder / name):  # noqa: PTH113  (which never raises)
        return read_source(name if name == "-" else folder / name)
    if found := known.get(name.lower().removesuffix(".toml")):
        return read_source(found)
    advice = did_you_mean(name, known) or "; give a .toml file or a name from `rgp list`"
    raise RgpError(f"there is no study `{name}`{advice}")


def command_of(source: Source) -> Literal["evolve", "cycle"]:
    """The command whose runs it studies."""
    command = str(read_table(source).get("command", "evolve")).lower()
    if command not in ("evolve", "cycle"):
        raise RgpError("`command` is one of evolve, cycle", place_of("command", source))
    return "cycle" if command == "cycle" else "evolve"


def checked(table: dict[str, Any], shape: type[Table], source: Source) -> Table:
    fields = {field.name: field for field in msgspec.structs.fields(shape)}
    for key, value in table.items():
        if key not in fields:
            home = "under [settings]" if "settings" in fields else "in a figure's `curves`"
            advice = did_you_mean(key, fields) or f"; settings belong {home}"
            raise RgpError(f"a study has no `{key}`{advice}", place_of(key, source))
        try:
            msgspec.convert(value, fields[key].type)
        except msgspec.ValidationError:
            raise RgpError(f"`{key}` takes {SHAPES[key]}", place_of(key, source)) from None
    for key, field in fields.items():
        if field.required and key not in table:
            raise RgpError(f"this study needs `{key}`, {SHAPES[key]}", Span(source, 0, 1))
    return msgspec.convert(table, shape)


def evolution_file(source: Source) -> EvolutionFile:
    table = read_table(source)
    file = checked(table, EvolutionFile, source)
    if not file.worlds and not file.include:
        raise RgpError('a study needs a line like worlds = ["easy-maze"]', Span(source, 0, 1))
    if not file.worlds and (
        stray := next(iter(table.keys() - {"about", "command", "include"}), None)
    ):
        message = f"`{stray}` does not reach included studies, and this one has no `worlds`"
        raise RgpError(message, place_of(stray, source))
    file.variants = {name.lower(): settings for name, settings in file.variants.items()}
    if "algorithms" not in table and file.variants:
        file.algorithms = list(file.variants)
    file.algorithms = [name.lower() for name in file.algorithms]
    with placed_at("search", source):
        file.search = search_name(file.search, file.paper)
    _check_names(file, source)
    return file


def _check_names(file: EvolutionFile, source: Source) -> None:
    known = [*ALGORITHMS, *file.variants]
    for name in file.algorithms:
        if name not in known:
            advice = did_you_mean(name, known) or f"; there are {', '.join(known)}"
            raise RgpError(f"unknown algorithm `{name}`{advice}", place_of("algorithms", source))
    for name in file.variants:
        if not re.fullmatch(r"[^\W_][\w.-]{0,39}", name):
            message = "a variant's name has up to 40 letters, digits and hyphens"
            raise RgpError(message, place_of(name, source))
        if name not in file.algorithms:
            raise RgpError(f"`{name}` is not listed in `algorithms`", place_of(name, source))
    for key, values in [
        ("worlds", file.worlds),
        ("algorithms", file.algorithms),
        *file.vary.items(),
    ]:
        if len(set(map(repr, values))) < len(values):
            raise RgpError(f"`{key}` lists something twice", place_of(key, source))


@contextmanager
def placed_at(key: str, source: Source) -> Iterator[None]:
    """Give the place of this key to an error that has none."""
    try:
        yield
    except RgpError as error:
        error.span = error.span or place_of(key, source)
        raise
