"""A world's words in Lisp: its observations, its actions, and the tests and macros over them."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial

from sexp_rgp.ir.interface import action_numbers
from sexp_rgp.lisp.interpreter import Interpreter
from sexp_rgp.operators import OPERATORS, PICKMOVE, RANDMOVE, Operator, between
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Cons, Form, T, call, symbol
from sexp_rgp.syntax.printer import write
from sexp_rgp.worlds.world import Action, State, World

NUMBERS = (int, float, Fraction)


class Clipped(tuple[float, ...]):
    """Controls of which some were beyond their bounds."""

    wanted: tuple[Form, ...]


def bind_world(
    interpreter: Interpreter,
    world: World,
    state: Callable[[], State],
    perform: Callable[[Action], Form],
    pick_at_random: Callable[[int], int],
) -> list[str]:
    """Define the world's words, in terms of the three callbacks. Gives the names defined."""
    check_names(world)
    names = []

    def function(name: str, parameters: str, help: str, body: Callable[..., Form]) -> None:
        interpreter.define_function(name, body, parameters=parameters, help=help)
        names.append(name)

    def macro(name: str, help: str, actions: tuple[str, ...]) -> None:
        def expand(_use: Cons) -> Form:
            return call("choice", *map(call, actions))

        interpreter.define_macro(name, expand, parameters="", help=help)
        names.append(name)

    readers = {}
    for index, variable in enumerate(world.observations):
        readers[variable.name] = read = partial(lambda index: state()[index], index)
        help = f"Observation {index}, from {variable.low:g} to {variable.high:g}."
        for name in {variable.name, f"obs-{index}"}:
            interpreter.define_variable(name, read, help=help)
            names.append(name)
    for test in OPERATORS:
        if test.ranges and all(name in readers for name in test.observes):
            meaning = range_test(test, [readers[name] for name in test.observes])
            function(test.name, test.parameters, test.help, meaning)

    if world.controls:
        parameters = " ".join(control.name for control in world.controls)
        help = "Act with one number for each control, clipped to its bounds."
        function("act", parameters, help, lambda *values: perform(_clipped(world, values)))
        return names
    count = len(world.actions)
    help = f"Perform an action by its number, from 0 to {count - 1}."
    function("act", "index", help, lambda index: perform(_checked_index(index, count)))
    for name, index in action_numbers(world.actions).items():
        function(name, "", f"Perform action {index}.", partial(perform, index))
    function("randmove", "", OPERATORS[RANDMOVE].help, lambda: perform(pick_at_random(count)))
    macro("pickmove", OPERATORS[PICKMOVE].help, world.actions)
    for name, index in world.monitored.items():
        macro(name, f"A one-way choice of ({world.actions[index]}).", (world.actions[index],))
    return names


def check_names(world: World) -> None:
    """Refuse a name of the user's that would hide part of Lisp, which its macros rely on."""
    settings = world.settings
    chosen = [("observations", name) for name in settings.observations]
    chosen += [("actions", name) for name in settings.actions if not world.controls]
    if not chosen:
        return
    lisp = Interpreter()
    for kind, name in chosen:
        for definition in lisp.look_up(name):
            is_taken = definition.kind == "variable" or lisp.is_reserved(symbol(name))
            if is_taken and (definition.kind == "variable") == (kind == "observations"):
                raise RgpError(f"`{kind}` cannot use `{name}`, which Lisp has; choose another name")


def range_test(test: Operator, readers: list[Callable[[], float]]) -> Callable[..., Form]:
    """The Lisp function for `between` or `in-region`. `readers` give what the test observes."""
    names = (*test.parameters.split(), *test.observes)
    ranges = [[names.index(name) for name in range_] for range_ in test.ranges]

    def holds(*arguments: Form) -> Form:
        _check_numbers(test.name, arguments)
        values = (*arguments, *[read() for read in readers])
        for low, value, high in ranges:
            if not between(values[low], values[value], values[high]):
                return None
        return T

    return holds


def _check_numbers(name: str, arguments: tuple[Form, ...]) -> None:
    for argument in arguments:
        if type(argument) not in NUMBERS:
            raise RgpError(f"`{name}` takes numbers, not {write(argument)[:60]}")


def _checked_index(index: Form, count: int) -> int:
    if type(index) is not int or not 0 <= index < count:
        raise RgpError(f"`act` takes a whole number from 0 to {count - 1}, not {write(index)[:60]}")
    return index


def _clipped(world: World, values: tuple[Form, ...]) -> Action:
    _check_numbers("act", values)
    pairs = zip(values, world.controls, strict=True)
    bounded = [min(max(value, control.low), control.high) for value, control in pairs]
    if tuple(bounded) == values:
        return tuple(map(float, bounded))
    action = Clipped(map(float, bounded))
    action.wanted = values
    return action
