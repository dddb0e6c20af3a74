"""Choosing a world, its settings and the seed."""

import os
from collections.abc import Iterable
from pathlib import Path

from sexp_rgp.repl.commands.arguments import setting_values, string, whole
from sexp_rgp.repl.commands.binding import Group
from sexp_rgp.repl.commands.controllers import as_written
from sexp_rgp.repl.commands.loading import load_file
from sexp_rgp.repl.session import Session
from sexp_rgp.repl.trust import refusal
from sexp_rgp.syntax.forms import Cons, Form, call, operator_of
from sexp_rgp.syntax.source import Source
from sexp_rgp.worlds import is_world_file

GROUP = Group("Worlds")


@GROUP.command("name &key map &allow-other-keys")
def in_world(
    session: Session, name: Form, others: dict[str, Form], permitted: bool, map: Form = None
) -> str:
    """Choose a world: a bundled name, a map or .toml file, or gym:ID.

    Other keywords change its settings, as in (in-world "small-maze" :episodes 20).
    """
    from sexp_rgp.worlds.catalog import open_world, trace
    from sexp_rgp.worlds.gym import needs_trust

    text = string(name, "a world's name")
    if not permitted and needs_trust(trace(text).base):
        raise refusal("import a Python module")
    rows = None if map is None else Source(text, string(map, "a map"))
    changes = {**session.setting_changes, **setting_values(others, permitted)}
    session.enter_world(open_world(text, changes, map=rows, trusted=permitted))
    if (file := session.workspace.file) and not session.loading:
        is_path = rows is None and is_world_file(text)
        is_relative = is_path and not Path(text).is_absolute()
        file.world_name = os.path.relpath(text, file.path.parent) if is_relative else text
        file.settings = {} if rows is None else {"map": rows.text}
    _note_settings(session, others)
    session.fixed_world = None
    session.debugger.wants_screen = session.on_terminal
    return text


@GROUP.command("name &body clauses", macro=True)
def defworld(session: Session, form: Cons) -> Form:
    """Define a world, and enter it. It follows the functions and globals that it uses.

    For example: (defworld tank (:state (level (uniform 0 2))) (:controls (flow 0 1))
    (:rates 0.1 (level (- flow (* 0.5 level)))) (:reward (- (abs (- level 1))))).
    The other clauses are :lifetime, :observations, :actions, :step, :done and :settings.
    """
    return call("rgp:world", call("quote", form))


@GROUP.command("&optional name")
def world(session: Session, name: Form = None, *, permitted: bool) -> str | None:
    """The name of the current world. Given a world's name or a `defworld` form, enter it first."""
    if operator_of(name) == "defworld":
        session.define_world(as_written(name))
    elif name is not None and string(name, "a world's name").lower().endswith(".world"):
        load_file(session, name, permitted)
    elif name is not None:
        in_world(session, name, {}, permitted)
    return session.world.name if session.world else None


@GROUP.command()
def worlds(session: Session) -> list[str]:
    """The names of the bundled worlds."""
    from sexp_rgp.worlds.catalog import bundled_worlds

    return list(bundled_worlds())


@GROUP.command("&key &allow-other-keys")
def settings(session: Session, others: dict[str, Form], permitted: bool) -> dict[str, Form]:
    """The settings of a lifetime, or change some, as in (settings :alpha 0.2).

    A change begins a new lifetime.
    """
    from sexp_rgp.agent.in_world import form_of
    from sexp_rgp.settings import LIFETIME_NAMES, as_table, setting_of

    if others:
        change_settings(session, others, permitted)
    table = as_table(session.require_world().settings)
    return {name: form_of(table[name]) for name in map(setting_of, others or LIFETIME_NAMES)}


def change_settings(session: Session, given: dict[str, Form], permitted: bool) -> None:
    from sexp_rgp.worlds.catalog import with_settings

    session.enter_world(with_settings(session.require_world(), setting_values(given, permitted)))
    _note_settings(session, given)


def _note_settings(session: Session, names: Iterable[str]) -> None:
    """Have `save` write these. Those from the command line or from other files, it does not."""
    from sexp_rgp.agent.in_world import lifetime_settings

    if (file := session.workspace.file) and not session.loading:
        file.settings = file.settings | lifetime_settings(session.require_world(), names)


@GROUP.command("&optional number")
def seed(session: Session, number: Form = None) -> int:
    """The seed, or set it and begin a new lifetime. `rgp run --seed` gives the same one."""
    if number is not None:
        session.seed = whole(number, "a seed")
    return session.seed
