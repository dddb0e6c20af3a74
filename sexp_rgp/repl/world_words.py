"""A world's words at the prompt, where an action moves the agent by hand."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.operators import BETWEEN, CHOICES, OPERATORS
from sexp_rgp.syntax.forms import Cons, Form, call, symbol

if TYPE_CHECKING:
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
