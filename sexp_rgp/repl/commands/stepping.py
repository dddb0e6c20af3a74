"""Moving through a lifetime, forwards and backwards."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from sexp_rgp.api.controller import Controller
from sexp_rgp.lisp.library.remembering import copied
from sexp_rgp.repl.commands.arguments import named_values, whole
from sexp_rgp.repl.commands.binding import Group
from sexp_rgp.repl.commands.controllers import copy_of
from sexp_rgp.repl.commands.files import path_to_write
from sexp_rgp.repl.commands.worlds import change_settings
from sexp_rgp.repl.debugger.world_words import (
    describe_episode,
    describe_now,
    describe_position,
    property_list,
)
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form

if TYPE_CHECKING:
    from sexp_rgp.repl.debugger.timeline import Timeline

GROUP = Group("Stepping")
Description = dict[str, Any]


def is_over(session: Session) -> bool:
    """Whether no move is left, which is then said."""
    over = session.debugger.timeline().lifetime.over
    if over:
        session.note("the lifetime is over; (restart) begins another, (reset-episode) adds to it")
    return over


@GROUP.command("&optional count")
def step(session: Session, count: Form = 1) -> Description | None:
    """Make a move, or COUNT of them. Gives the last, or nil if the lifetime is over."""
    count = whole(count, "a count")
    if is_over(session):
        return None
    with session.debugger.moving() as timeline:
        for left in reversed(range(count)):
            timeline.advance(explain=left == 0)
            if timeline.lifetime.over:
                break
    return describe_position(timeline)


@GROUP.command("&optional count")
def step_expr(session: Session, count: Form = 1) -> Form:
    """Go on to the controller's next expression. Gives it, or the move once that is made."""
    count = whole(count, "a count", 1)
    if is_over(session):
        return None
    with session.debugger.moving() as timeline:
        timeline.advance_expressions(count)
    return _expression_or_move(timeline)


def _expression_or_move(timeline: Timeline) -> Form:
    if timeline.paused:
        return copy_of(timeline.recorder.stack[-1][0])
    return describe_position(timeline)


@GROUP.command("&optional count")
def step_episode(session: Session, count: Form = 1) -> Description | None:
    """Finish the episode, or COUNT of them. Gives the last one's result."""
    count = whole(count, "a count", 1)
    if is_over(session):
        return None
    with session.debugger.moving() as timeline:
        episodes = timeline.lifetime.episodes
        last = len(episodes) + count - 1
        while not timeline.lifetime.over and len(episodes) <= last:
            timeline.advance(explain=False)
    return describe_episode(timeline, timeline.episode)


@GROUP.command("&key seed quiet trace overwrite &allow-other-keys")
def run(
    session: Session,
    others: dict[str, Form],
    permitted: bool,
    seed: Form = None,
    quiet: Form = None,
    trace: Form = None,
    overwrite: Form = None,
) -> float | None:
    """Finish the lifetime, and give its fitness. With :quiet t it draws nothing, for sweeps.

    With a seed or settings, as in (run :episodes 20), live a new one with those. So too if a
    variable has been set since the lifetime ended. :trace "FILE.csv" writes each step of a new
    lifetime, and leaves the debugger's where it is.
    """
    from sexp_rgp.views.terminal.learning import lifetime_view

    debugger = session.debugger
    if others:
        change_settings(session, others, permitted)
    if seed is not None:
        session.seed = whole(seed, "a seed")
    if trace is not None:
        return _trace(session, path_to_write(trace, permitted, overwrite), quiet is not None)
    timeline = debugger.timeline(quiet=quiet is not None)
    if timeline.lifetime.over and timeline.was_changed_here:
        debugger.discard()
    with debugger.moving() as timeline:
        while not timeline.lifetime.over:
            timeline.advance(explain=False)
    if timeline.paused:  # by a `break`
        return None
    debugger.wants_screen = False
    if quiet is None:
        session.draw(lifetime_view(timeline.lifetime))
    return timeline.lifetime.fitness


def _trace(session: Session, path: Path, quiet: bool) -> float:
    from sexp_rgp.api import jobs

    controller = Controller(session.workspace.program().unshared(), session.require_world())
    lived = jobs.run(controller, None, None, seed=session.seed, trace=path)
    if not quiet:
        session.draw(lived)
    return lived.fitness


@GROUP.command("&optional count")
def back(session: Session, count: Form = 1) -> Description:
    """Take back a move, or COUNT of them, with all that they changed."""
    count = whole(count, "a count")
    with session.debugger.moving(needs_controller=False) as timeline:
        timeline.go_to(max(0, timeline.position - count + bool(timeline.paused and count)))
    return describe_position(timeline)


@GROUP.command("&optional count")
def back_expr(session: Session, count: Form = 1) -> Form:
    """Go back to the expression before this one."""
    count = whole(count, "a count", 1)
    with session.debugger.moving() as timeline:
        if timeline.paused:
            reached = timeline.paused.pauses
            timeline.go_to(timeline.position)
        elif timeline.position:
            reached = timeline.recorder.count + 1
            timeline.go_to(timeline.position - 1)
        else:
            reached = 0
        if reached > count:
            timeline.advance_expressions(reached - count, muted=True)
    return _expression_or_move(timeline)


@GROUP.command("step")
def jump(session: Session, step: Form) -> Description:
    """Go to just after this step of the lifetime, earlier or later. Step 0 is its start."""
    step = whole(step, "a step")
    debugger = session.debugger
    is_new = step > debugger.timeline(needs_controller=False).length
    with debugger.moving(needs_controller=is_new) as timeline:
        timeline.go_to(step)
    if timeline.position < step:
        session.note(f"the lifetime ends at step {timeline.position}")
    return describe_position(timeline)


@GROUP.command()
def reset_episode(session: Session) -> Description:
    """Go back to the start of the world, keeping all that was learned."""
    with session.debugger.moving(needs_controller=False) as timeline:
        timeline.reset_episode()
    return describe_position(timeline)


@GROUP.command("&rest names-and-values")
def set_state(session: Session, *pairs: Form) -> Form:
    """Move the world, as in (set-state :angle 0.1). Gives its whole state, as (set-state) does.

    It can set a Lisp world's :state and :lifetime variables, and the place on a map.
    """
    timeline = session.debugger.timeline(needs_controller=False)
    world, simulator = timeline.world, timeline.lifetime.simulator
    if not (names := list(world.full_state(simulator))):
        advice = "(what-if) asks the controller about any observations"
        raise RgpError(f"{world.name} keeps its state to itself, so it cannot be set; {advice}")
    if pairs:
        given = named_values(pairs, names, f"{world.name} has no state variable")
        values = {name: copied(session.lisp, value) for name, value in given.items()}
        with session.debugger.moving(needs_controller=False):
            timeline.set_state(values)
    return copied(session.lisp, property_list(world.full_state(simulator)))


@GROUP.command()
def restart(session: Session) -> Description:
    """Begin a new lifetime from the same seed, forgetting all that was learned."""
    session.debugger.discard()
    return jump(session, 0)


@GROUP.command()
def now(session: Session) -> Description:
    """The step, the last action and reward, the state, the episode and its return so far."""
    return describe_now(session.debugger.timeline(needs_controller=False))


@GROUP.command()
def episodes(session: Session) -> list[Description]:
    """The result of each episode so far."""
    timeline = session.debugger.timeline(needs_controller=False)
    begun = [index for index, each in enumerate(timeline.lifetime.episodes) if each.steps]
    return [describe_episode(timeline, index) for index in begun]
