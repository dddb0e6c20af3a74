"""The form `(in-world "name" :setting value ... :map "rows")`. Its settings are not evaluated.

In place of a map, it may end with the forms of a .world file.
"""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sexp_rgp.agent.own_world import own_world
from sexp_rgp.settings import (
    ENDS,
    LIFETIME_NAMES,
    Settings,
    as_table,
    changed,
    is_global,
    overlaid,
    plain_name,
    setting_of,
)
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, T, defined_name, from_items, operator_of, symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.source import Source, Span, spliced
from sexp_rgp.worlds import LISP_WORLD_SUFFIX
from sexp_rgp.worlds.catalog import (
    applied,
    bundled_worlds,
    open_world,
    stands_for,
    trace,
    with_settings,
)
from sexp_rgp.worlds.gym import is_given, needs_trust
from sexp_rgp.worlds.keywords import read_settings
from sexp_rgp.worlds.world import World

GLOBALS = ("defvar", "defparameter", "defconstant")
EXAMPLE = '(in-world "small-maze" :episodes 10)'


def world_of_form(
    form: Form, folder: Path, changes: Mapping[str, Any], trusted: bool = False, base: str = ""
) -> World:
    """The world that a form names, with the user's `changes` on top of its own.

    A form is `trusted` only if the user typed it. `base` is that of a world that is open, which
    brings along an environment that was given from Python.
    """
    name, span, written, places = _parts_of(form)
    name = base if name == base else name
    rows = written.pop("map", None)
    if not isinstance(rows, str | Source | None):
        raise RgpError("`:map` takes the map's rows as one string", places.get("map"))
    for key in changes:
        places.pop(plain_name(key), None)
    label = f"{name} (the map in {span and span.source.name})"
    map = Source(label, rows) if isinstance(rows, str) else rows
    if map is None and (own := own_world(form.span.source)) and _is_called(own.name, name):
        name, map = own.name + LISP_WORLD_SUFFIX, own.source
    settings = overlaid(written, changes)
    return open_world(
        name, settings, folder=folder, map=map, places=places, span=span, trusted=trusted
    )


def making_way(world: World, definitions: Iterable[Form]) -> World:
    """An observation that we named for Gymnasium gives its name up to a program's own global."""
    if not world.is_external or world.settings.observations:
        return world
    taken = {str(defined_name(form)) for form in definitions if operator_of(form) in GLOBALS}
    names = [variable.name for variable in world.observations]
    free = [f"obs-{index}" if name in taken else name for index, name in enumerate(names)]
    return world if free == names else with_settings(world, {"observations": free})


def _is_called(defworld: str, name: str) -> bool:
    return name.lower().removesuffix(LISP_WORLD_SUFFIX) == defworld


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
    if not stands_for(named.base, own.base):
        return {}
    kept = {"unravel", "observations", "actions"}
    if not any(layer.chosen for layer in named.layers):
        is_only_opened_so = needs_trust(named.base) or is_given(own.base)
        kept |= set(LIFETIME_NAMES) if is_only_opened_so else {"kwargs"}
    given = {plain_name(key) for layer in named.layers for key in layer.changes}
    if "unravel" in given:  # the form's names were for other numbers
        given.add("observations")
    kept -= given
    return {key: value for key, value in settings.items() if key in kept}


def _parts_of(form: Form) -> tuple[str, Span | None, dict[str, Any], dict[str, Span]]:
    """The name and the settings, each with where it was written."""
    cell = form.cdr
    if operator_of(form) == "defworld":
        return f"{defined_name(form) or ''}{LISP_WORLD_SUFFIX}", form.span, {}, {}
    if type(cell) is not Cons or not isinstance(cell.car, str):
        raise RgpError(f"`in-world` takes a name in double quotes, as in {EXAMPLE}", form.span)
    last = _last_before_body(form)
    written, places = read_settings(form, cell.cdr, EXAMPLE, end=last and last.cdr)
    if last is not None:
        body = form.span._replace(start=last.car_span.end, end=form.span.end - 1)
        written["map"] = Source(body.source.name, " " * (body.column - 1) + body.text, body.line)
    return cell.car, cell.car_span, written, places


def _last_before_body(form: Cons) -> Form:
    """The cell of the name or of the last setting, if the forms of a .world file follow it."""
    cell = form.cdr
    while (
        form.cdr.car.lower().endswith(LISP_WORLD_SUFFIX)
        and type(cell) is Cons
        and type(cell.cdr) is Cons
    ):
        if type(cell.cdr.car) is Cons:
            return cell
        cell = cell.cdr.cdr
    return None


class Naming(NamedTuple):
    """What an `in-world` form is to say. With no name, only these settings are to change."""

    name: str | None
    settings: Mapping[str, Any]


def standalone_naming(world: World, form: Form = None) -> Naming:
    """What gives this world anywhere, with the settings that bear on a lifetime.

    If `form` has the right name, it need only be brought up to date.
    """
    is_bundled = world.name.lower() in bundled_worlds() and trace(world.name).base == world.base
    name = world.name.lower() if is_bundled else str(world.base)
    map = None if is_bundled else world.map
    own = form and own_world(form.span.source)
    if own and is_bundled and world.model and _is_called(own.name, name):  # it hides the name
        is_bundled, name, map = False, name + LISP_WORLD_SUFFIX, world.model.source
    if world.is_external or world.grid:  # which may not open without keywords, or a start
        plain = applied(trace(name).layers, changed(Settings(), world.defaults))
    else:
        plain = open_world(name, map=map).settings
    own_name, written = _said_by(form)
    is_own = False  # whether the program's own `defworld` gives it
    if own and map and "map" not in written and _is_called(own.name, own_name):
        is_own = _means("map", own.source, map.text)
    is_named = is_own or name == (own_name.lower() if is_bundled else own_name)
    usual, actual = as_table(plain), as_table(world.settings)
    settings = {
        key: actual[key]
        for key in LIFETIME_NAMES
        if actual[key] != usual[key] or (is_named and key in {setting_of(each) for each in written})
    }
    if map is not None and not is_own:
        settings["map"] = "\n" + map.text.strip("\n")
    return Naming(None if is_named and (map or "map" not in written) else name, settings)


def lifetime_settings(world: World, names: Iterable[str]) -> dict[str, Any]:
    """The world's values for those of these settings that a program keeps."""
    table, keys = as_table(world.settings), list(map(setting_of, names))
    keys += ENDS if "scenario" in keys else ()
    return {key: table[key] for key in keys if key in LIFETIME_NAMES}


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
    name, settings = naming.name or own_name, _with_globals_spread(naming.settings)
    if operator_of(form) == "defworld":
        added = f"\n\n{in_world_text(Naming(name, settings))}" if naming.name or settings else ""
        return f"{form.span.text}{added}"
    old_body = written.pop("map") if isinstance(written.get("map"), Source) else None
    body = settings.pop("map", None) if name.lower().endswith(LISP_WORLD_SUFFIX) else None
    spelled = {key: write(_setting_form(value)) for key, value in settings.items()}
    added = "".join(
        f" :{key if is_global(key) else key.replace('_', '-')} {text}"
        for key, text in spelled.items()
        if key not in written
    )
    if not own_name:
        return f"(in-world {write(name)}{added}{_indented(body)})"
    cell, edits = form.cdr, []
    if name != own_name:
        edits.append((cell.car_span.start, cell.car_span.end, write(name)))
    replaced = {*map(setting_of, naming.settings)}
    while cell.cdr is not None and type(cell.cdr.car) is not Cons:
        end, keyword, cell = cell.car_span.end, cell.cdr, cell.cdr.cdr
        key, start = plain_name(keyword.car.name[1:]), keyword.car_span.start
        if key not in spelled and (naming.name is not None or setting_of(key) in replaced):
            has_comment = form.span.source.text[end:start].strip()
            edits.append((start if has_comment else end, cell.car_span.end, ""))
        elif key in spelled and not _means(key, written[key], settings[key]):
            edits.append((cell.car_span.start, cell.car_span.end, spelled[key]))
    end = cell.car_span.end
    keeps_body = _means("map", old_body, body) if body else naming.name is None
    if not keeps_body:
        added, end = added + _indented(body), form.span.end - 1 if old_body else end
    edits.append((cell.car_span.end, end, added))
    return spliced(form.span.source.text[: form.span.end], edits)[form.span.start :]


def _with_globals_spread(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`*dt*` is a keyword of its own. A global with a plainer name stays in the table."""
    spread = dict(settings)
    for name, value in spread.pop("globals", {}).items():
        (spread if is_global(name) else spread.setdefault("globals", {}))[name] = value
    return spread


def _indented(body: str | None) -> str:
    """The text of a .world file, as the end of a form."""
    if body is None:
        return ""
    text = re.sub(r"\n\s*\n", "\n\n", textwrap.dedent(body).strip())
    may_end_in_comment = ";" in text.rpartition("\n")[2]
    return "\n" + textwrap.indent(text, "  ") + ("\n  " if may_end_in_comment else "")


def _means(key: str, written: Any, value: Any) -> bool:
    if isinstance(written, Source):
        return bool(written.text.split() == value.split())
    if key == "map":
        return bool(str(written).strip("\n") == value.strip("\n"))
    if is_global(key):
        return repr(written) == repr(value)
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
