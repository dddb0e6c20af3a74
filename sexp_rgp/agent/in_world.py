"""The form `(in-world "name" :setting value ... :map "rows")`. Nothing in it is evaluated."""

import json
import re
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

from sexp_rgp.settings import LIFETIME_NAMES, Settings, as_table, changed, overlaid, plain_name
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, T, from_items, symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.worlds.catalog import bundled_worlds, open_world, trace
from sexp_rgp.worlds.gym import is_gym, needs_trust
from sexp_rgp.worlds.world import World

EXAMPLE = '(in-world "small-maze" :episodes 10)'
MAX_NESTING = 16


def world_of_form(
    form: Cons, folder: Path, changes: Mapping[str, Any], trusted: bool = False
) -> World:
    """The world that a form names, with the user's `changes` on top of its own.

    A form is `trusted` only if the user typed it.
    """
    name, span, written, places = _parts_of(form)
    rows = written.pop("map", None)
    if rows is not None and not isinstance(rows, str):
        raise RgpError("`:map` takes the map's rows as one string", places.get("map"))
    for key in changes:
        places.pop(plain_name(key), None)
    map = None if rows is None else Source(f"{name} (the map in {span and span.source.name})", rows)
    settings = overlaid(written, changes)
    return open_world(
        name, settings, folder=folder, map=map, places=places, span=span, trusted=trusted
    )


def kept_settings(form: Cons, folder: Path, name: str) -> dict[str, Any]:
    """What a form still says once the user names a world with the same base beneath it.

    That is its names, unless the user's file has its own, and its keyword arguments, unless
    the user named a file. Naming a module's world only grants trust, so there it is everything.
    """
    named = trace(name)
    try:
        own_name, _, written, _ = _parts_of(form)
        own = trace(own_name, folder)
        settings: dict[str, Any] = {}
        for changes in (*(layer.changes for layer in own.layers), written):
            settings = overlaid(settings, changes)
    except RgpError:  # the form is overridden, so its faults no longer matter
        return {}
    if own.base != named.base:
        return {}
    kept = {"observations", "actions"}
    if not any(layer.chosen for layer in named.layers):
        kept |= set(LIFETIME_NAMES) if needs_trust(named.base) else {"kwargs"}
    kept -= {plain_name(key) for layer in named.layers for key in layer.changes}
    return {key: value for key, value in settings.items() if key in kept}


def _parts_of(form: Cons) -> tuple[str, Span | None, dict[str, Any], dict[str, Span]]:
    """The name and the settings, each with where it was written."""
    cell = form.cdr
    if type(cell) is not Cons or not isinstance(cell.car, str):
        raise RgpError(f"`in-world` takes a name in double quotes, as in {EXAMPLE}", form.span)
    name, span = cell.car, cell.car_span
    written: dict[str, Any] = {}
    places: dict[str, Span] = {}
    while (cell := cell.cdr) is not None:
        if not (type(cell) is Cons and _is_keyword(cell.car) and type(cell.cdr) is Cons):
            place = cell.car_span if type(cell) is Cons else form.span
            raise RgpError(f"`in-world` takes pairs of keyword and value, as in {EXAMPLE}", place)
        key = plain_name(cell.car.name[1:])
        written[key] = value_of(cell.cdr.car)
        if cell.car_span is not None:
            places[key] = cell.car_span
        cell = cell.cdr
    return name, span, written, places


def in_world_text(world: World) -> str:
    """The form that gives this world anywhere, with the settings that bear on a lifetime."""
    is_bundled = world.name.lower() in bundled_worlds()
    name = world.name.lower() if is_bundled else world.base
    map = None if is_bundled else world.map
    # A gym: world may not even open without its keyword arguments.
    plain = (
        changed(Settings(), world.defaults) if is_gym(name) else open_world(name, map=map).settings
    )
    usual, actual = as_table(plain), as_table(world.settings)
    parts = ["in-world", write(name)]
    for key in LIFETIME_NAMES:
        if actual[key] != usual[key]:
            parts += [":" + key.replace("_", "-"), write(_setting_form(actual[key]))]
    if map is not None:
        parts += [":map", write("\n" + map.text.strip("\n"))]
    return f"({' '.join(parts)})"


def value_of(form: Form, nesting: int = 0) -> Any:
    """A setting's value from its Lisp spelling. A list of keywords and values is a table."""
    if form is None or form is T:
        return form is T
    if type(form) is Symbol:
        return form.name.removeprefix(":")
    if type(form) is Cons:
        if nesting > MAX_NESTING:
            raise RgpError("this setting is nested too deeply", form.span)
        items = list(form)
        values = [value_of(item, nesting + 1) for item in items]
        if len(items) % 2 == 0 and all(_is_keyword(key) for key in items[::2]):
            return dict(zip(values[::2], values[1::2], strict=True))
        return values
    return float(form) if isinstance(form, Fraction) else form


def form_of(value: Any) -> Form:
    if isinstance(value, bool):
        return T if value else None
    if isinstance(value, dict):
        pairs = ((symbol(f":{key}"), form_of(item)) for key, item in value.items())
        return from_items(part for pair in pairs for part in pair)
    return from_items(map(form_of, value)) if isinstance(value, list) else value


def _setting_form(value: Any) -> Form:
    """In Lisp where that reads back the same, which needs no null and no capitals; else JSON."""
    return form_of(value) if _suits_lisp(value) else json.dumps(value)


def _suits_lisp(value: Any) -> bool:
    if isinstance(value, dict):
        plain_keys = all(re.fullmatch(r"[a-z_][a-z0-9_]*", key) for key in value)
        return plain_keys and _suits_lisp(list(value.values()))
    if isinstance(value, list):
        return bool(value) and all(map(_suits_lisp, value))
    return value is not None


def _is_keyword(form: Form) -> bool:
    return type(form) is Symbol and form.name.startswith(":")
