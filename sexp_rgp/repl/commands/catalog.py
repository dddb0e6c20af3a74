"""Every command, the help that lists them, and leaving."""

import textwrap
from functools import partial
from typing import NoReturn

from sexp_rgp.lisp.values import Function, Values
from sexp_rgp.repl.commands import (
    breaking,
    controllers,
    files,
    inspecting,
    stepping,
    tools,
    values,
    worlds,
)
from sexp_rgp.repl.commands.binding import Group, install
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call
from sexp_rgp.syntax.printer import brief

GROUP = Group("Help")
GROUPS = [
    *(
        each.GROUP
        for each in (worlds, controllers, files, stepping, breaking, inspecting, values, tools)
    ),
    GROUP,
]
WIDTH = 79
START = """\
To begin:  (in-world "small-maze")  (defcontroller (pickmove))  (step)  (run)
(help step) explains a name, (help stepping) a group, and (help keys) the keys.
(apropos "text") finds names. *, ** and *** are the last three values.
"""
KEYS = """\
Enter        evaluate, or start a new line while a form is open
Alt-Enter    start a new line
Tab          complete a name, or a file in a string; at a line's start, indent
Up, Ctrl-R   earlier input that starts the same way; search all of it
Right        accept the grey suggestion
F7, F8       (back) and (step)
F5, F6       (back-expr) and (step-expr)
F9           (continue)
Ctrl-C       stop an evaluation, or clear the input
Ctrl-D       leave
"""


def new_session(on_terminal: bool) -> Session:
    """A session that has all the commands."""
    session = Session(on_terminal)
    for group in GROUPS:
        for name, command in group.commands.items():
            session.add_command(name, partial(install, session, command))
    return session


class Quit(BaseException):
    """The user wants to leave."""


@GROUP.command("&optional name", name="help", macro=True)
def help_(session: Session, form: Cons) -> Form:
    """List the commands, or explain a name or a group of commands."""
    topic = form.cdr.car if form.cdr else None
    is_name = type(topic) is Symbol
    return call("rgp:explain", call("quote", topic) if is_name else topic)


@GROUP.command("name")
def explain(session: Session, topic: Form) -> Values:
    """Like `help`, but a function."""
    session.lisp.fresh_line()
    session.lisp.terminal.put(_overview(session) if topic is None else _topic(session, topic))
    return Values([])


def _overview(session: Session) -> str:
    rows = {group.heading: list(group.commands) for group in GROUPS}
    if world := session.world:
        rows["Observe"] = [variable.name for variable in world.observations]
        rows["Act"] = [*world.actions, *world.monitored, "act"]
        rows["Act"] += ["pickmove", "randmove"] if world.actions else []
    indent = " " * 13
    lines = [
        textwrap.fill(
            " ".join(names),
            WIDTH,
            initial_indent=group.ljust(len(indent)),
            subsequent_indent=indent,
            break_on_hyphens=False,
        )
        for group, names in rows.items()
    ]
    return "\n".join([*lines, "", START])


def _topic(session: Session, topic: Form) -> str:
    if type(topic) is Function:
        topic = topic.header.name
    if type(topic) not in (str, Symbol):
        raise RgpError(f"`help` takes a name, as in (help step), not {brief(topic)}")
    name = str(topic).lower().removeprefix(":")
    group = [word for each in GROUPS if each.heading.lower() == name for word in each.commands]
    found = [each for word in group or [name] for each in session.lisp.look_up(word)]
    if not found and name != "keys":
        known = [each.name for each in session.lisp.definitions()]
        raise RgpError(f"nothing is called `{name}`{did_you_mean(name, known)}")
    entries = [f"{each.usage}\n{_indented(each.help or f'A {each.kind}.')}\n" for each in found]
    return "".join(entries) or KEYS


def _indented(help: str) -> str:
    return textwrap.fill(
        " ".join(help.split()), WIDTH, initial_indent="    ", subsequent_indent="    "
    )


@GROUP.command(name="exit")
@GROUP.command(name="quit")
def quit_(session: Session) -> NoReturn:
    """Leave."""
    raise Quit
