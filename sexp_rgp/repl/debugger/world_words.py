"""A world at the prompt: its words, which move the agent by hand, and its moves as lists."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.lisp.values import truth
from sexp_rgp.operators import BETWEEN, CHOICES, OPERATORS
from sexp_rgp.syntax.forms import Cons, Form, call, from_items, symbol

if TYPE_CHECKING:
    from sexp_rgp.repl.debugger.timeline import Timeline
    from sexp_rgp.worlds.world import Action, State, World

_MAZE_ACTIONS = ("move-east", "move-west", "move-north", "move-south", "mve", "mvw", "mvn", "mvs")
# What marks a form as a controller, even before there is a world to define it.
COMMON_ACTIONS = frozenset(["act", "pickmove", "randmove", *_MAZE_ACTIONS])
COMMON_WORDS = COMMON_ACTIONS | {"x", "y", "in-region", "obs-0"}


def define_primitives(lisp: Interpreter) -> None:
    """The words that need no world. A choice typed at the prompt is made at random."""

    def expand_choice(form: Cons) -> Form:
        options = list(form.cdr)
        return call("%select", partial(_pick, lisp, len(options)), *options)

    for choice in (OPERATORS[code] for code in CHOICES):
        lisp.define_form(choice.name, expand_choice, parameters=choice.parameters, help=choice.help)

    test = OPERATORS[BETWEEN]

    def between(*arguments: Form) -> Form:
        from sexp_rgp.agent.binding import range_test

        return range_test(test, [])(*arguments)

    lisp.define_function(test.name, between, parameters=test.parameters, help=test.help)


def define_world(
    lisp: Interpreter, world: World, state: Callable[[], State], perform: Callable[[Action], Form]
) -> list[str]:
    """Define the world's observations and actions. Gives the names defined."""
    from sexp_rgp.agent.binding import bind_world

    names = bind_world(lisp, world, state, perform, partial(_pick, lisp))
    for name in names:
        operator = lisp.operator(symbol(name))
        if operator.function and not operator.is_function:
            # A function that was defined before there was a world took (mvn) to be a call.
            operator.call = partial(lambda name, given: lisp.evaluate(call(name, *given)), name)
    return names


def _pick(lisp: Interpreter, count: int) -> int:
    return int(lisp.random() * count)


def to_lisp(value: Any) -> Form:
    """A dict becomes a property list, a list or tuple a list, and a Boolean t or nil."""
    if type(value) is dict:
        pairs = ((symbol(f":{key.replace('_', '-')}"), item) for key, item in value.items())
        value = [part for pair in pairs for part in pair]
    if type(value) is list or isinstance(value, tuple):
        return from_items(map(to_lisp, value))
    if isinstance(value, float):
        return float(value)
    return truth(value) if type(value) is bool else value


def property_list(values: dict[str, Form]) -> Form:
    """Of values that are Lisp's already, under names that are the user's."""
    return from_items(
        part for name, value in values.items() for part in (symbol(f":{name}"), value)
    )


def action_form(world: World, action: Action) -> Form:
    """The call that performs an action."""
    return call("act", *action) if isinstance(action, tuple) else call(world.actions[action])


def describe_position(timeline: Timeline) -> dict[str, Any]:
    """Where the agent is, and the move that took it there."""
    found: dict[str, Any] = {"step": timeline.position}
    if (move := timeline.move) and not timeline.paused:
        found |= {"action": action_form(timeline.world, move.action), "reward": move.reward}
    return found | {"state": timeline.state}


def describe_episode(timeline: Timeline, index: int) -> dict[str, Any]:
    episode = timeline.lifetime.episodes[index]
    total = timeline.world.rounded(episode.total)
    return {
        "episode": index + 1,
        "steps": episode.steps,
        "return": total,
        "terminated": episode.terminated,
    }


def describe_now(timeline: Timeline) -> dict[str, Any]:
    episode = describe_episode(timeline, timeline.episode)
    return describe_position(timeline) | {key: episode[key] for key in ("episode", "return")}


def describe_choices(timeline: Timeline) -> list[dict[str, Any]]:
    choices = timeline.lifetime.phenotype.choices
    return [{"choice": c.index, "visits": c.visits, "values": c.values} for c in choices]
