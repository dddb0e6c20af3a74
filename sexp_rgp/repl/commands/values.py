"""Following values from step to step, taking one apart, and timing a form."""

from __future__ import annotations

import time
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice

from sexp_rgp.lisp.signature import MISSING, is_keyword
from sexp_rgp.lisp.values import Function, HashTable, Values
from sexp_rgp.repl.commands.binding import Group
from sexp_rgp.repl.commands.controllers import copy_of
from sexp_rgp.repl.debugger.variables import is_users
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, names_in, operator_of, symbol
from sexp_rgp.syntax.printer import brief, write
from sexp_rgp.syntax.reader import read

GROUP = Group("Values")
MOST_PARTS, WIDTH = 60, 78
Part = tuple[str, Form]


@GROUP.command("&optional form low high", macro=True)
def watch(session: Session, form: Cons) -> Form:
    """Add FORM to the signals on the screen, as in (watch (- setpoint tacho)). Gives all watches.

    It may read any signal, and the controller's local variables. LOW and HIGH fix its scale.
    """
    return _quoting_first("rgp:add-watch", form.cdr)


def _quoting_first(function: str, arguments: Form) -> Form:
    if arguments and operator_of(arguments.car) != "quote":
        arguments = Cons(call("quote", arguments.car), arguments.cdr)
    return Cons(symbol(function), arguments)


@GROUP.command("&optional form low high")
def add_watch(session: Session, form: Form = None, *ends: Form) -> list[Form]:
    """Like `watch`, but a function."""
    from sexp_rgp.repl.debugger.watches import Watch

    debugger = session.debugger
    if form is not None:
        are_numbers = all(type(end) in (int, float, Fraction) and abs(end) < 1e300 for end in ends)
        if ends and not (len(ends) == 2 and are_numbers and ends[0] < ends[1]):
            raise RgpError("a watch's scale is two numbers, the lower first: (watch angle -1 1)")
        new = Watch(copy_of(form), (float(ends[0]), float(ends[1])) if ends else None)
        if session.world is not None:
            _check_watch(session, new.form)
            debugger.wants_screen = True
        debugger.watches = list({each.label: each for each in [*debugger.watches, new]}.values())
    return [copy_of(each.form) for each in debugger.watches]


def _check_watch(session: Session, form: Form) -> None:
    from sexp_rgp.repl.debugger.watches import Evaluation

    timeline = session.debugger.timeline(needs_controller=False)
    world, program = timeline.world, timeline.program
    known = ["action", "reward", *timeline.hidden_state, *(each.name for each in world.controls)]
    for code in (*program.definitions, program.controller):
        known += [name.name for name in names_in(code)]
    try:
        Evaluation(session.workspace.program_of(call("list", form)), timeline).check(known)
    except RgpError as error:
        raise RgpError(error.message) from None  # whose place is in a text that no one has seen


@GROUP.command("&optional form", macro=True)
def unwatch(session: Session, form: Cons) -> Form:
    """Remove the watch of FORM, or all of them. Gives those that are left."""
    return _quoting_first("rgp:remove-watch", form.cdr)


@GROUP.command("&optional form")
def remove_watch(session: Session, form: Form = None) -> list[Form]:
    """Like `unwatch`, but a function."""
    debugger = session.debugger
    kept = [each for each in debugger.watches if form is not None and each.label != write(form)]
    if form is not None and len(kept) == len(debugger.watches):
        raise RgpError(f"there is no watch of {brief(form)}; (watch) lists them")
    debugger.watches = kept
    return add_watch(session)


@GROUP.command("&optional value")
def inspect(session: Session, value: Form = MISSING) -> Values:
    """Print a value's parts, one to a line.

    With no value, print every variable that bears on this point of the lifetime.
    """
    if value is MISSING:
        sections = list(_variables(session))
    else:
        kind = session.lisp.call(symbol("type-of"), value)
        sections = [(f"{brief(value, WIDTH - 24)} is of type {kind}", _parts(session, value))]
    lines = []
    for heading, parts in sections:
        lines.append(heading + (":" if parts else "."))
        margin = min(max((len(name) for name, _ in parts), default=0), WIDTH // 2)
        for name, part in parts if value is MISSING else parts[:MOST_PARTS]:
            lines.append(f"  {name:{margin}}  {brief(part, WIDTH - margin - 4)}")
        if value is not MISSING and len(parts) > MOST_PARTS:
            lines.append("  ...")
    session.lisp.fresh_line()
    session.lisp.terminal.put("".join(f"{line}\n" for line in lines))
    return Values([])


def _variables(session: Session) -> Iterator[tuple[str, list[Part]]]:
    timeline = session.debugger.timeline(needs_controller=False)
    phenotype, names = timeline.lifetime.phenotype, timeline.world.observations
    own = {
        name.name: variable.value
        for name, variable in phenotype.interpreter.variables.items()
        if is_users(variable)
    }
    sections = {
        "Local variables": {name.name: value for name, value in timeline.locals().items()},
        "The controller's variables and memory": own | dict(phenotype.memory()),
        "Observations": {each.name: v for each, v in zip(names, timeline.state, strict=True)},
        "The world's hidden state": timeline.hidden_state,
    }
    return ((heading, list(values.items())) for heading, values in sections.items() if values)


def _parts(session: Session, value: Form) -> list[Part]:
    """One more than are shown, at most, since a list may be circular."""
    if type(value) is HashTable:
        entries = islice(value.entries.values(), MOST_PARTS + 1)
        return [(brief(key, WIDTH // 2), item) for key, item in entries]
    if type(value) is Function:
        header = value.header
        source = [("source", header.source)] if header.origin == "user" else []
        help = [("help", header.help)] if header.help else []
        return [("parameters", arglist(session, value)), *help, *source]
    if type(value) is Symbol and not is_keyword(value):
        variable, function = session.lisp.variable(value), session.lisp.operator(value).function
        bound = [("value", session.lisp.value_of(variable))] if variable.is_bound else []
        return [*bound, *([(function.header.kind, function)] if function else [])]
    if type(value) not in (Cons, list):
        return []
    items, tail = list(islice(value, 2 * MOST_PARTS + 2)), value
    if type(value) is Cons and len(items) % 2 == 0 and all(map(is_keyword, items[::2])):
        return [(key.name, item) for key, item in zip(items[::2], items[1::2], strict=True)]
    for _ in items if type(value) is Cons else ():
        tail = tail.cdr
    dotted = [("tail", tail)] if type(value) is Cons and tail is not None else []
    return [*((str(index), item) for index, item in enumerate(items)), *dotted]


@GROUP.command("function")
def arglist(session: Session, function: Form) -> Form:
    """The parameters of a function or macro, or of the one that a symbol names."""
    found = session.lisp.operator(function).function if type(function) is Symbol else None
    return read(repr((found or session.lisp.function(function)).header.signature))


@GROUP.command("form", name="time", macro=True)
def time_(session: Session, form: Cons) -> Form:
    """Evaluate FORM, say how long that took, and give its values."""
    return call("rgp:call-timed", call("lambda", None, form.cdr.car))


@GROUP.command("function")
def call_timed(session: Session, function: Form) -> Form:
    """Like `time`, for a function of no arguments."""
    timed, real, processor = (
        session.lisp.function(function),
        time.perf_counter(),
        time.process_time(),
    )
    result = timed.call([])
    real, processor = time.perf_counter() - real, time.process_time() - processor
    session.note(f"{real:.3f} s of real time, {processor:.3f} s of this process's CPU time")
    return result if type(result) is Values else Values([result])
