"""Setting breakpoints, and continuing to them in either direction."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

from sexp_rgp.lisp.interpreter import DEFAULT_WORK, Interpreter
from sexp_rgp.lisp.library.remembering import copied
from sexp_rgp.lisp.values import Function
from sexp_rgp.repl.commands.arguments import state_of, whole, word
from sexp_rgp.repl.commands.binding import Group
from sexp_rgp.repl.commands.stepping import Description, is_over
from sexp_rgp.repl.debugger.variables import overlaid
from sexp_rgp.repl.debugger.world_words import describe_position
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, operator_of, symbol
from sexp_rgp.syntax.printer import brief

if TYPE_CHECKING:
    from sexp_rgp.repl.debugger.timeline import Timeline

GROUP = Group("Breakpoints")


@GROUP.command("x &rest more")
def break_at(session: Session, *values: Form) -> int:
    """Break on a move that ends in this cell, or in any state that begins with these numbers."""
    place = state_of(session.require_world(), values, partial=True)

    def holds(timeline: Timeline) -> bool:
        return timeline.state[: len(place)] == place

    return session.debugger.breakpoints.add(call("break-at", *values), holds)


@GROUP.command("event &optional index")
def break_on(session: Session, event: Form, index: Form = None) -> int:
    """Break on :goal, :bump, :choice (any with several options) or :choice INDEX."""
    kind = word(event, "an event", ("goal", "bump", "choice"))
    if index is not None:
        if kind != "choice":
            raise RgpError(f"only :choice takes an index; write (break-on :{kind})")
        count = len(session.debugger.timeline().lifetime.phenotype.choices)
        if whole(index, "a choice's index") >= count:
            raise RgpError(f"there is no choice {index}; (expand) shows the {count} there are")
    tests = {"goal": _terminated, "bump": _bumped, "choice": lambda line: _chose(line, index)}
    form = call("break-on", symbol(f":{kind}"), *([] if index is None else [index]))
    return session.debugger.breakpoints.add(form, tests[kind])


def _terminated(timeline: Timeline) -> bool:
    return timeline.lifetime.episodes[timeline.episode].terminated


def _bumped(timeline: Timeline) -> bool:
    if (move := timeline.move) is None:
        return False
    return timeline.world.bumped(move.state, move.reward, move.next_state)


def _chose(timeline: Timeline, index: int | None) -> bool:
    from sexp_rgp.agent.choices import Decision

    events = list(timeline.move.events) if timeline.move else []
    choices = [event.choice for event in events if isinstance(event, Decision)]
    return any(len(each.options) > 1 if index is None else each.index == index for each in choices)


@GROUP.command("test", macro=True)
def break_when(session: Session, form: Cons) -> Form:
    """Break after a move that makes TEST true, as in (break-when (> x 3)).

    TEST may read the observations, controls and `reward`, the controller's variables, the
    world's hidden ones, and (now).
    """
    test = form.cdr.car
    test = test.cdr.car if operator_of(test) == "quote" and type(test.cdr) is Cons else test
    return call("rgp:break-if", call("lambda", None, test))


@GROUP.command("function")
def break_if(session: Session, function: Form) -> int:
    """Break after a move for which FUNCTION, given no arguments, is true."""
    lisp = session.lisp
    predicate = lisp.function(function)

    def holds(timeline: Timeline) -> bool:
        session.debugger.mirror(timeline)
        signals = overlaid(lisp, _unseen_signals(lisp, timeline))
        with signals, session.trust.withheld(), session.muted(), lisp.limit(DEFAULT_WORK):
            value = lisp.call(predicate)
            return (lisp.call(value) if type(value) is Function else value) is not None

    source = predicate.header.source
    is_plain = operator_of(source) == "lambda" and source.cdr.car is None
    form = Cons(symbol("break-when"), source.cdr.cdr) if is_plain else call("break-if", function)
    return session.debugger.breakpoints.add(form, holds)


def _unseen_signals(lisp: Interpreter, timeline: Timeline) -> dict[Symbol, Form]:
    """The last move's signals that have no variable at the prompt."""
    from sexp_rgp.repl.debugger.watches import outcome_of

    assert timeline.move is not None
    signals = outcome_of(timeline.world, timeline.move) | timeline.hidden_state
    names = (name for name in map(symbol, signals) if not lisp.variable(name).is_bound)
    return {name: copied(lisp, signals[name.name]) for name in names}


@GROUP.command("&optional format &rest arguments")
def break_(session: Session, *arguments: Form) -> NoReturn:
    """In a controller, pause the move here, as `step-expr` would. Elsewhere it is an error.

    The arguments are those of `format`, for a message: (when (> e 5) (break "e is ~a" e)).
    """
    message = f": {session.lisp.call(symbol('format'), None, *arguments)}" if arguments else ""
    raise RgpError(f"break{message}; only within a controller's move can it pause and go on")


@GROUP.command()
def breakpoints(session: Session) -> list[tuple[int, Form]]:
    """Each breakpoint's number, and the form that sets it."""
    return [(n, each.form) for n, each in session.debugger.breakpoints.by_number.items()]


@GROUP.command("&optional number")
def unbreak(session: Session, number: Form = None) -> list[tuple[int, Form]]:
    """Remove a breakpoint, or all of them. Gives those that are left."""
    if number is None:
        session.debugger.breakpoints.by_number.clear()
    else:
        session.debugger.breakpoints.remove(whole(number, "a breakpoint's number"))
    return breakpoints(session)


@GROUP.command()
def continue_(session: Session) -> Description | None:
    """Go on to the next breakpoint. Gives nil if the lifetime ends first."""
    if is_over(session):
        return None
    points, hit = session.debugger.breakpoints, None
    with session.debugger.moving() as timeline:
        while hit is None and not timeline.lifetime.over:
            timeline.advance(explain=bool(points.by_number))
            hit = points.hit(timeline)
    return describe_position(timeline) if timeline.paused else _stop(session, timeline, hit)


@GROUP.command()
def reverse_continue(session: Session) -> Description | None:
    """Go back to the last breakpoint before here, or else to the start, giving nil."""
    points, hit, found = session.debugger.breakpoints, None, 0
    with session.debugger.moving(needs_controller=False) as timeline:
        # Each stretch between two snapshots is replayed, the latest first, until one has a hit.
        end = timeline.position - (not timeline.paused)
        while points.by_number and hit is None and end > 0:
            timeline.rewind(end)
            start = timeline.position
            while timeline.position < end:
                timeline.replay(explain=True)
                if (number := points.hit(timeline)) is not None:
                    hit, found = number, timeline.position
            end = start
        timeline.go_to(found)
    return _stop(session, timeline, hit)


def _stop(session: Session, timeline: Timeline, hit: int | None) -> Description | None:
    debugger = session.debugger
    if hit is None or hit not in debugger.breakpoints.by_number:
        debugger.stop_reason = "no breakpoint was hit"
        return None
    debugger.stop_reason = f"breakpoint {hit}: {brief(debugger.breakpoints.by_number[hit].form)}"
    return describe_position(timeline) | {"breakpoint": hit}
