"""The form `(in-world "name" :setting value ... :map "rows")`. Nothing in it is evaluated."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sexp_rgp.settings import LIFETIME_NAMES, Settings, as_table, changed, overlaid, plain_name
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, T, from_items, symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.source import Source, Span, spliced
from sexp_rgp.worlds.catalog import bundled_worlds, open_world, trace
from sexp_rgp.worlds.gym import needs_trust
from sexp_rgp.worlds.keywords import read_settings
from sexp_rgp.worlds.world import World

EXAMPLE = '(in-world "small-maze" :episodes 10)'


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
    return cell.car, cell.car_span, *read_settings(form, cell.cdr, EXAMPLE)


class Naming(NamedTuple):
    """What an `in-world` form is to say. With no name, only these settings are to change."""

    name: str | None
    settings: Mapping[str, Any]


def standalone_naming(world: World, form: Form = None) -> Naming:
    """What gives this world anywhere, with the settings that bear on a lifetime.

    If `form` has the right name, it need only be brought up to date.
    """
    is_bundled = world.name.lower() in bundled_worlds() and trace(world.name).base == world.base
    name = world.name.lower() if is_bundled else world.base
    map = None if is_bundled else world.map
    if world.is_external:  # which may not even open without its keyword arguments
        plain = changed(Settings(), world.defaults)
    else:
        plain = open_world(name, map=map).settings
    own_name, written = _said_by(form)
    is_named = name == (own_name.lower() if is_bundled else own_name)
    usual, actual = as_table(plain), as_table(world.settings)
    settings = {
        key: actual[key]
        for key in LIFETIME_NAMES
        if actual[key] != usual[key] or (is_named and key in written)
    }
    if map is not None:
        settings["map"] = "\n" + map.text.strip("\n")
    return Naming(None if is_named and (map or "map" not in written) else name, settings)


def lifetime_settings(world: World, names: Iterable[str]) -> dict[str, Any]:
    """The world's values for those of these settings that a program keeps."""
    table = as_table(world.settings)
    return {key: table[key] for key in map(plain_name, names) if key in LIFETIME_NAMES}


def world_name_in(form: Form) -> str:
    return _said_by(form)[0]


def _said_by(form: Form) -> tuple[str, dict[str, Any]]:
    """The name and settings in a form. One that is missing, or has a fault, says nothing."""
    with suppress(RgpError):
        if form is not None:
            name, _, written, _ = _parts_of(form)
            return name, written
    return "", {}


def in_world_text(naming: Naming, form: Form = None) -> str:
    """A form that says this. It keeps the comments of `form`, and whatever that says rightly."""
    own_name, written = _said_by(form)
    spelled = {key: write(_setting_form(value)) for key, value in naming.settings.items()}
    added = "".join(
        f" :{key.replace('_', '-')} {text}" for key, text in spelled.items() if key not in written
    )
    if not own_name:
        return f"(in-world {write(naming.name)}{added})"
    cell, edits = form.cdr, []
    if naming.name not in (None, own_name):
        edits.append((cell.car_span.start, cell.car_span.end, write(naming.name)))
    while cell.cdr is not None:
        end, keyword, cell = cell.car_span.end, cell.cdr, cell.cdr.cdr
        key, start = plain_name(keyword.car.name[1:]), keyword.car_span.start
        if key not in spelled and naming.name is not None:
            has_comment = form.span.source.text[end:start].strip()
            edits.append((start if has_comment else end, cell.car_span.end, ""))
        elif key in spelled and not _means(key, written[key], naming.settings[key]):
            edits.append((cell.car_span.start, cell.car_span.end, spelled[key]))
    edits.append((cell.car_span.end, cell.car_span.end, added))
    return spliced(form.span.source.text[: form.span.end], edits)[form.span.start :]


def _means(key: str, written: Any, value: Any) -> bool:
    if key == "map":
        return bool(str(written).strip("\n") == value.strip("\n"))
    try:
        return bool(as_table(changed(Settings(), {key: written}))[key] == value)
    except RgpError:
        return False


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
