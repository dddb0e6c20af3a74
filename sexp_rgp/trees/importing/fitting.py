"""A formula as a controller: its variables become observations, and its value an action."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sexp_rgp import operators as op
from sexp_rgp.agent.program import Program
from sexp_rgp.ir.interface import Variable, action_numbers
from sexp_rgp.ir.tree import Node
from sexp_rgp.syntax.capitals import as_written, capitals_in, with_capitals
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, T, call, from_items, names_in, operator_of, symbol
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.syntax.wording import counted
from sexp_rgp.trees.export.worldless import OpaqueLowerer

if TYPE_CHECKING:
    from sexp_rgp.worlds.world import World

MAX_INPUTS = 10_000
_NUMBERED = re.compile(r"(?:arg|in|x|feature|obs)[_\[]?(\d{1,9})\]?|obs-(\d{1,9})")


class Fitted(NamedTuple):
    program: Program
    notes: tuple[str, ...] = ()


class _Formula(NamedTuple):
    tree: Node
    variables: list[str]
    is_opaque: bool  # it calls something that is not defined


def plain_name(name: str) -> str:
    """The same for `Pole Angle`, `pole_angle` and `pole-angle`."""
    return "-".join(re.findall(r"[^\W_]+", name.lower()))


def fit(program: Program, world: World, inputs: Mapping[str, str]) -> Fitted:
    """`inputs` gives the observation of any variable that does not tell its own."""
    formula = _read(program)
    return _fitted(program, formula, world, _bindings(program, formula, world, inputs))


def as_controller(program: Program, world: World | None) -> Program:
    """A formula is fitted to the world. Any other program is left for its job to run or refuse."""
    if world is None or program.in_world is not None:
        return program
    names = {
        name.name for form in (*program.definitions, program.controller) for name in names_in(form)
    }
    actions = {"act", "pickmove", "randmove", *world.monitored, *action_numbers(world.actions)}
    has_numbered = any(_NUMBERED.fullmatch(name) and "-" not in name for name in names)
    if not has_numbered and (names & actions or type(program.controller) is not Cons):
        return program
    if (formula := _formula_in(program)) is None:
        return program
    known = _observations(world)
    foreign = [name for name in formula.variables if name not in known]
    if formula.tree.effects.acts or formula.is_opaque:
        is_formula = bool(foreign) and all(map(_NUMBERED.fullmatch, foreign))
    else:  # among many actions, a number in the world's own words is more likely a slip
        is_formula = bool(foreign or (formula.variables and len(world.actions) <= 2))
    if not is_formula:
        return program
    return _fitted(program, formula, world, _bindings(program, formula, world, {})).program


def alone(program: Program) -> tuple[Program, World] | None:
    """A formula in a world that observes its variables and takes any value, for an export."""
    from sexp_rgp.worlds.catalog import open_world

    if (formula := _formula_in(program)) is None or formula.tree.effects.acts:
        return None
    places = _places(program, formula.variables)
    if len(set(places.values())) < len(formula.variables):
        places = {name: index for index, name in enumerate(sorted(formula.variables))}
    count = 1 + max(places.values(), default=0)
    if count > MAX_INPUTS:
        raise RgpError(f"a formula with no world has at most {MAX_INPUTS:,} inputs", program.span)
    state = " ".join(f"(v{index} 0.0)" for index in range(count))
    text = f"(defworld formula (:state {state}) (:controls (value 0 1)) (:reward 0))"
    world = open_world("formula.world", map=Source("formula.world", text))
    names = {index: name for name, index in places.items()}
    world.name = "its own variables"
    world.controls = (Variable("value", -math.inf, math.inf),)
    world.observations = tuple(
        variable._replace(name=names.get(index, f"obs-{index}"))
        for index, variable in enumerate(world.observations)
    )
    return _fitted(program, formula, world, {}).program, world


def _formula_in(program: Program) -> _Formula | None:
    try:
        return _read(program)
    except RgpError:  # it needs the interpreter, or has a fault that its job will name
        return None


def _read(program: Program) -> _Formula:
    with deep_recursion():
        lowerer = OpaqueLowerer(program.unshared())
        tree = lowerer.lower_form(program.controller, program.span, [])
    return _Formula(tree, list(lowerer.free), bool(lowerer.opaque))


def _observations(world: World) -> dict[str, str]:
    names = [variable.name for variable in world.observations]
    return {f"obs-{index}": name for index, name in enumerate(names)} | {n: n for n in names}


def _places(program: Program, variables: Sequence[str]) -> dict[str, int]:
    """The numbers in names such as ARG0. People count x1, x2 from one, and tools from zero."""
    found = {name: match for name in variables if (match := _NUMBERED.fullmatch(name))}
    capitals = capitals_in(program.source)
    return {
        name: int(match[1] or match[2])
        for name, match in found.items()
        if "x0" in found or not re.fullmatch(r"x\d+", capitals.get(name, name))
    }


def _bindings(
    program: Program, formula: _Formula, world: World, inputs: Mapping[str, str]
) -> dict[str, str]:
    """The observation for each variable that does not have its very name."""
    variables = formula.variables
    known, places = _observations(world), _places(program, variables)
    alike = {plain_name(name): own for name, own in known.items()}
    given = {plain_name(name): observation for name, observation in inputs.items()}
    for wanted in given.values():
        if plain_name(wanted) not in alike:
            hint = did_you_mean(wanted, known)
            raise RgpError(f"{world.name} has no observation `{wanted}`{hint}")
    names = [variable.name for variable in world.observations]
    bindings = {}
    for name in sorted(variables, key=lambda name: (places.get(name, math.inf), name)):
        observation = alike.get(plain_name(given.get(plain_name(name), name)))
        if observation is None and places.get(name, math.inf) < len(names):
            observation = names[places[name]]
        if observation is None and len(variables) == len(names) == 1 and name not in places:
            observation = names[0]
        if observation is None:
            shown = as_written(name, capitals_in(program.source))
            listed = ", ".join(names if len(names) <= 12 else [*names[:12], "..."])
            raise RgpError(
                f"unknown variable `{shown}`: {world.name} observes {listed}; say which it is, as"
                f" in `rgp import FILE --world {world.name} --inputs {shown}={names[0]}`",
                _place_of(name, formula) if program.source.stored else None,
            )
        if observation != known.get(name):
            bindings[name] = observation
    return bindings


def _place_of(name: str, formula: _Formula) -> Span | None:
    uses = (part for part in formula.tree.parts() if part.code == op.VARIABLE)
    return next((use.span for use in uses if use.value.name == name), None)


def _fitted(
    program: Program, formula: _Formula, world: World, bindings: Mapping[str, str]
) -> Fitted:
    with deep_recursion():
        form, notes = _acting(program.controller, formula.tree, world)
    if bindings:
        pairs = [call(name, symbol(observation)) for name, observation in bindings.items()]
        form = call("let", from_items(pairs), form)
    text = program.edited([(program.span, form)]).source.text
    return Fitted(program.with_text(with_capitals(text, capitals_in(program.source))), notes)


def _acting(form: Form, tree: Node, world: World) -> tuple[Form, tuple[str, ...]]:
    """The form with actions in place of its values, and the rule that was chosen for that."""
    actions, leaves = [call(name) for name in world.actions], _leaves(form)
    if tree.effects.acts:
        return _with_leaves(form, [_of_outputs(leaf, world) for leaf in leaves]), ()
    is_test = _is_test(tree)
    if len(world.controls) > 1:
        raise _wrong_count(1, world)
    if world.controls:
        return call("act", call("if", form, 1, 0) if is_test else form), ()
    numbers = range(world.first_action, world.first_action + len(actions))
    if all(type(leaf) is int and leaf in numbers for leaf in leaves):
        return _with_leaves(form, [actions[numbers.index(leaf)] for leaf in leaves]), ()
    if len(actions) == 2:
        low, high = world.actions
        holds = "true" if is_test else "above 0"
        note = f"the action is {high} where the value is {holds}, and else {low}"
        return call("if", form if is_test else call(">", form, 0.0), *actions[::-1]), (note,)
    if is_test or all(type(leaf) is int for leaf in leaves):
        gives = "true or false" if is_test else next(n for n in leaves if n not in numbers)
        message = f"this tree gives {gives}, but {world.name} numbers its actions"
        raise RgpError(f"{message} from {numbers[0]} to {numbers[-1]}")
    value = symbol("value")
    clauses = [
        from_items([call("<", value, number + 0.5), action])
        for number, action in zip(numbers[:-1], actions, strict=False)
    ]
    nearest = call("cond", *clauses, from_items([T, actions[-1]]))
    note = "the action is the one whose number is nearest to the value"
    return call("let", from_items([call("value", form)]), nearest), (note,)


def _of_outputs(leaf: Form, world: World) -> Form:
    """Several values are the controls, or else the scores of the actions."""
    if operator_of(leaf) != "act" or len(values := list(leaf)[1:]) == (len(world.controls) or 1):
        return leaf
    if len(values) != len(world.actions):
        raise _wrong_count(len(values), world)
    scores = [symbol(f"{name}-score") for name in world.actions]
    clauses = [
        from_items([call(">=", score, call("max", *later) if later[1:] else later[0]), call(name)])
        for index, (score, name) in enumerate(zip(scores, world.actions, strict=True))
        if (later := scores[index + 1 :])
    ]
    best = call("cond", *clauses, from_items([T, call(world.actions[-1])]))
    return call("let", from_items(map(from_items, zip(scores, values, strict=True))), best)


def _wrong_count(count: int, world: World) -> RgpError:
    has = counted(len(world.controls or world.actions), "control" if world.controls else "action")
    advice = "give a tree for each" + (
        ", or pick one with --tree N" if count > 1 else ", one a line"
    )
    return RgpError(f"this gives {counted(count, 'value')}, but {world.name} has {has}; {advice}")


def _is_test(node: Node) -> bool:
    if node.code == op.CALL:
        return _is_test(node.value.body)
    is_passed_on = node.code in (op.IF, op.LET, op.PROGN)
    return _is_test(node.args[-1]) if is_passed_on else node.operator.result == op.Type.TEST


def _leaves(form: Form) -> list[Form]:
    """The outcomes of a tree of `if`s, from the left."""
    leaves, waiting = [], [form]
    while waiting:
        if _is_branch(form := waiting.pop()):
            waiting += list(form)[:1:-1]
        else:
            leaves.append(form)
    return leaves


def _with_leaves(form: Form, leaves: Sequence[Form]) -> Form:
    remaining = iter(leaves)

    def rebuilt(part: Form) -> Form:
        if not _is_branch(part):
            return next(remaining)
        _, test, then, otherwise = part
        return call("if", test, rebuilt(then), rebuilt(otherwise))

    return rebuilt(form)


def _is_branch(form: Form) -> bool:
    return operator_of(form) == "if" and len(list(form)) == 4
