"""Looking at a controller and at what it has learned. None of these changes the lifetime."""

from __future__ import annotations

import io
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from sexp_rgp.lisp.library.remembering import copied
from sexp_rgp.lisp.signature import is_keyword
from sexp_rgp.repl.commands.arguments import named_values, state_of
from sexp_rgp.repl.commands.binding import Group
from sexp_rgp.repl.commands.controllers import copy_of, program_for
from sexp_rgp.repl.commands.stepping import Description, now
from sexp_rgp.repl.debugger.world_words import action_form, describe_choices
from sexp_rgp.repl.session import Session
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form, call, lists_in, operator_of, symbol
from sexp_rgp.syntax.printer import brief

if TYPE_CHECKING:
    from sexp_rgp.agent.choices import Choice, Decision, Update
    from sexp_rgp.agent.phenotype import Phenotype
    from sexp_rgp.worlds.maze import Maze
    from sexp_rgp.worlds.world import Action, State, World

GROUP = Group("Looking")
_REASONS = (":only-option", ":free-trial", ":exploring", ":greedy")  # in q_lambda's order


@GROUP.command("&key all")
def show(session: Session, all: Form = None) -> Description:
    """Draw the world and the controller as they now stand. With :all t, no signal is left out."""
    if session.workspace.base is not None:
        session.check_controller()
    session.debugger.wants_screen = True
    session.draw_screen(shows_all=all is not None)
    return now(session)


@GROUP.command()
def why(session: Session) -> list[Description]:
    """Explain the last move in full: each choice made, and each update with all it credited."""
    from sexp_rgp.repl.debugger.screen import events_of
    from sexp_rgp.views.terminal.console import Lines
    from sexp_rgp.views.terminal.learning import event_lines

    timeline = session.debugger.timeline()
    events = events_of(timeline)
    session.draw(Lines(event_lines(events, timeline.world.settings)))
    return [_describe_event(event) for event in events]


def _describe_event(event: Update | Decision) -> Description:
    from sexp_rgp.agent.choices import Decision

    if isinstance(event, Decision):
        return {
            "choice": event.choice.index,
            "option": copy_of(event.choice.options[event.option]),
            "reason": symbol(_REASONS[event.reason]),
            "visits": event.visits,
            "values": event.values,
        }
    credits = [
        {"choice": choice.index, "option": option, "trace": trace, "before": before, "after": after}
        for choice, option, trace, before, after in event.credits
    ]
    return {"reward": event.reward, "td_error": event.td_error, "credits": credits}


@GROUP.command()
def qtable(session: Session) -> list[Description]:
    """Each choice's visits and Q-values. The option that back-coding would keep is in brackets."""
    from sexp_rgp.views.terminal.learning import qtable_view

    timeline = session.debugger.timeline()
    session.draw(qtable_view(timeline.lifetime.phenotype.choices))
    return describe_choices(timeline)


@GROUP.command("&optional across up")
def policy(session: Session, across: Form = None, up: Form = None) -> list[Any]:
    """Draw what the controller would do everywhere, by what it has learned.

    In a maze, also the region of each choice; gives each cell with its actions. Other worlds
    are drawn over two observations, which you may name: (policy 'angle 'spin).
    """
    from sexp_rgp.views.planes import axis_indices
    from sexp_rgp.views.terminal.scenes import world_policy_view

    with session.debugger.trial() as timeline:
        phenotype = timeline.lifetime.phenotype
        axes = [brief(each).strip('":') for each in (across, up) if each is not None]
        if timeline.world.drawing == "maze":
            axis_indices(timeline.world, axes)  # the map is drawn, but a wrong name is still wrong
            return _maze_policy(session, phenotype)
        session.draw(world_policy_view(phenotype, [*timeline.trail, timeline.state], axes))
    return []


def _maze_policy(session: Session, phenotype: Phenotype) -> list[Any]:
    from sexp_rgp.views.terminal.maps import policy_view
    from sexp_rgp.views.terminal.scenes import RegionsView

    world, owners, table = cast("Maze", phenotype.world), {}, []
    for cell in world.grid.find(".S*D"):
        with suppress(RgpError):  # the arrows mark such a cell
            table.append((cell, _actions_at(phenotype, cell)))
            if consulted := _rehearse_greedily(phenotype, cell)[1]:
                owners[cell] = consulted[-1]
    session.draw(RegionsView(world, policy_view(phenotype, world), owners))
    return table


def _actions_at(phenotype: Phenotype, state: State) -> list[Form]:
    actions: list[Any] = list(phenotype.greedy_options_at(state))
    return [action_form(phenotype.world, action) for action in sorted(actions)]


def _rehearse_greedily(phenotype: Phenotype, state: State) -> tuple[Action, list[Choice]]:
    """Run the controller with each choice at its best option. Gives the choices consulted too."""
    consulted = []

    def script(choice: Choice | int) -> int:
        if isinstance(choice, int):
            return 0
        consulted.append(choice)
        return choice.best_option or 0

    return phenotype.rehearse(state, script), consulted


@GROUP.command("&rest state")
def what_if(session: Session, *values: Form) -> list[Form]:
    """The actions that the controller would take in a state, as in (what-if 2 3), or else here.

    (what-if :angle 0.1) changes only the observations that it names. Nothing is learned.
    A choice that has not been visited leaves all its options open.
    """
    from sexp_rgp.repl.debugger.screen import RESERVED_LINES
    from sexp_rgp.views.terminal.code import path_lines
    from sexp_rgp.views.terminal.console import Lines
    from sexp_rgp.views.terminal.history import action_text
    from sexp_rgp.views.terminal.learning import qtable_view

    state = session.debugger.timeline().state
    with session.debugger.trial() as timeline:
        world, recorder, phenotype = timeline.world, timeline.recorder, timeline.lifetime.phenotype
        if values:
            state = state_of(world, _in_order(world, values, state))
        actions = _actions_at(phenotype, state)
        recorder.begin_run()
        action, consulted = _rehearse_greedily(phenotype, state)
        width, height = session.console.size
        room = max(height - RESERVED_LINES - len(consulted) - 2, 3)
        session.draw(Lines(path_lines(phenotype.program, recorder, width, room)))
        if world.controls:
            session.draw(action_text(world, action))
        if consulted:
            session.draw(qtable_view(list(dict.fromkeys(consulted))))
    return actions


def _in_order(world: World, values: tuple[Form, ...], state: State) -> tuple[Form, ...]:
    """Each observation's value, where they were given by name."""
    if not is_keyword(values[0]):
        return values
    names = [variable.name for variable in world.observations]
    aliases = {symbol(f":obs-{index}"): symbol(f":{name}") for index, name in enumerate(names)}
    pairs = [aliases.get(each, each) if is_keyword(each) else each for each in values]
    given = named_values(pairs, names, f"{world.name} has no observation")
    return tuple(given.get(name, value) for name, value in zip(names, state, strict=True))


@GROUP.command("&key all")
def hits(session: Session, all: Form = None) -> list[tuple[int, Form]]:
    """How often each branch has run in this lifetime. Large dead ones are folded, unless :all t.

    Gives each count that it draws, with the expression that begins that line.
    """
    from sexp_rgp.views.terminal.code import hit_lines
    from sexp_rgp.views.terminal.console import Lines

    timeline = session.debugger.timeline()
    program, recorder = timeline.lifetime.phenotype.program, timeline.recorder
    lines, forms = hit_lines(program, recorder, session.console.width, fold=all is None)
    session.draw(Lines(lines))
    # One copy of them all, in which they share their parts as they do in the program.
    copies = copied(session.lisp, forms)
    return [
        (recorder.hits[form.span.start], copy) for form, copy in zip(forms, copies, strict=True)
    ]


@GROUP.command("&optional form")
def expand(session: Session, form: Form = None) -> Form:
    """The controller, or FORM, with its macros expanded and each choice given its index."""
    from sexp_rgp.agent.back_coding import indexed_forms
    from sexp_rgp.agent.phenotype import Phenotype

    program = program_for(session, form)
    *definitions, controller = indexed_forms(
        Phenotype(program, session.require_world(), output=io.StringIO())
    )
    choosing = [
        each for each in definitions if "indexed-choice" in map(operator_of, lists_in(each))
    ]
    return call("progn", *choosing, controller) if choosing else controller
