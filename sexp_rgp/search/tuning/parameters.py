"""The numbers to tune in a program's text, and that text with other values in their places."""

import io
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from typing import NamedTuple

from sexp_rgp.agent.lifetime import Lifetime
from sexp_rgp.agent.own_world import Located, own_world, used_by
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.program import Program
from sexp_rgp.operators import LARGEST_EXACT
from sexp_rgp.search.tuning.whole_numbers import WholePlaces
from sexp_rgp.syntax.atoms import parse_atom, spell_atom
from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import defined_name, lists_in, names_in, operator_of
from sexp_rgp.syntax.printer import write
from sexp_rgp.syntax.reader import tokens
from sexp_rgp.syntax.source import Span, spliced
from sexp_rgp.trees.importing.primitives import is_primitive
from sexp_rgp.worlds.world import World

MAX_PARAMETERS = 1000  # xNES keeps their covariance
TRIAL_STEPS = 100
_GLOBALS = ("defparameter", "defvar", "defconstant")
_DATA = {"quote", "list", "vector"}


class Parameter(NamedTuple):
    span: Span  # of one literal
    value: float
    is_whole: bool
    name: str  # of the definition that it is in, if any


def with_values(
    program: Program, parameters: Sequence[Parameter], values: Sequence[float]
) -> Program:
    """A number that has its old value keeps its old spelling."""
    edits = [
        (one.span.start, one.span.end, spell_atom(int(value) if one.is_whole else float(value)))
        for one, value in zip(parameters, values, strict=True)
        if value != one.value
    ]
    return program.with_text(spliced(program.source.text, edits))


def parameters_of(program: Program, world: World, only: Sequence[str] = ()) -> list[Parameter]:
    """Those in the definitions named, or else in the constant globals, or else all that it uses."""
    literals = _Literals(program)
    own = own_world(program.source)
    controller = (program.controller, program.span)
    others = [pair for pair in program.located_definitions if defined_name(pair[0]) is None]
    reached = used_by([controller, *others], program.located_definitions)
    # The world has a copy of whatever it shares, and so would change with it.
    reached -= own.starts if own else set()
    used = [pair for pair in program.located_definitions if pair[1].start in reached]
    state = _state_names(program, world)
    constant = [pair for pair in used if str(defined_name(pair[0])) not in state]
    constant = [pair for pair in constant if not is_primitive(pair[0])]
    if only:
        named = [pair for name in only for pair in _named(name, program, used, literals)]
    else:
        named = [pair for pair in constant if _holds_data(pair) and literals.within(pair[1])]
    found = {
        span: Parameter(span, float(value), type(value) is int, str(defined_name(form) or ""))
        for form, place in named or [*constant, controller]
        for span, value in literals.within(place)
    }
    places = WholePlaces([*program.definitions, program.controller], world)
    exact = {span for place in places.exact for span, _ in literals.within(place)}
    doubtful = [one for one in found.values() if one.is_whole and one.span not in exact]
    exact.update(one.span for one in _needed_whole(program, world, doubtful))
    whole = exact | places.levels | (set(found) if world.is_whole and world.actions else set())
    parameters = [
        one._replace(is_whole=one.is_whole and one.span in whole)
        for one in sorted(found.values(), key=lambda one: one.span.start)
        # An index or an action's number is part of the program's shape, unless it has a name.
        if not (one.is_whole and one.span in exact) or _is_global(one, named)
    ]
    if not parameters:
        where = f"in {', '.join(only)}" if only else "in this program"
        raise RgpError(f"there is no number to tune {where}", program.span)
    if len(parameters) > MAX_PARAMETERS:
        message = f"this has {len(parameters):,} numbers, over the limit of {MAX_PARAMETERS:,}"
        raise RgpError(f"{message}; pick some with `only`", program.span)
    return parameters


class _Literals:
    """From the tokens, since the reader keeps no places for the elements of a vector."""

    def __init__(self, program: Program) -> None:
        atoms = (token for token in tokens(program.source) if token.type == "ATOM")
        self.numbers = [
            (token.span, value)
            for token in atoms
            if type(value := parse_atom(token.form)) is float
            or (type(value) in (int, Fraction) and abs(value) < LARGEST_EXACT)
        ]
        self.starts = [span.start for span, _ in self.numbers]

    def within(self, place: Span) -> list[tuple[Span, float]]:
        first, end = (bisect_left(self.starts, at) for at in (place.start, place.end))
        return self.numbers[first:end]


def _is_global(parameter: Parameter, named: Sequence[Located]) -> bool:
    names = [str(defined_name(form)) for form, _ in named if operator_of(form) in _GLOBALS]
    return parameter.name in names


def _holds_data(definition: Located) -> bool:
    """Whether it is a global whose value is written out, and not computed."""
    form = definition[0]
    return operator_of(form) in _GLOBALS and {*map(str, names_in(form.cdr.cdr))} <= _DATA


def _named(
    name: str, program: Program, used: Sequence[Located], literals: _Literals
) -> list[Located]:
    """A shell would expand the stars of `*kp*`, so they may be left out."""
    defined = {str(defined_name(form) or ""): span for form, span in program.located_definitions}
    name = name if name in defined or f"*{name}*" not in defined else f"*{name}*"
    found = [pair for pair in used if str(defined_name(pair[0])) == name]
    if found and any(literals.within(span) for _, span in found):
        return found
    if found:
        raise RgpError(f"`{name}` has no number of its own to tune", defined[name])
    own = own_world(program.source)
    if own and name in own.source.text.lower().split():
        raise RgpError(f"`{name}` belongs to the world, which is never tuned", defined.get(name))
    if name in defined:
        raise RgpError(f"the controller does not use `{name}`", defined[name])
    listed = f"; it has {', '.join(filter(None, defined))}" if any(defined) else ""
    advice = did_you_mean(name, defined) or did_you_mean(f"*{name}*", defined) or listed
    raise RgpError(f"{program.source.name} does not define `{name}`{advice}")


def _state_names(program: Program, world: World) -> set[str]:
    """The variables that are assigned to anywhere, and the tables that a few steps change."""
    program = program.unshared()
    lisp = Phenotype(program, world, output=io.StringIO()).interpreter
    forms = [
        form for form in program.definitions if operator_of(form) not in ("defmacro", *_GLOBALS)
    ]
    code = [part for form in (*forms, program.controller) for part in lists_in(lisp.expand(form))]
    names = {str(part.cdr.car) for part in code if operator_of(part) == "setq"}
    names |= {str(defined_name(form)) for form in forms if operator_of(form) == "defstate"}
    defined = [defined_name(form) for form in program.definitions if operator_of(form) in _GLOBALS]
    with closing(Lifetime(program.unshared(), world, 0, output=io.StringIO())) as lifetime:
        variables = [lifetime.phenotype.interpreter.variable(name) for name in defined if name]
        before = {variable: write(variable.value) for variable in variables if variable.is_bound}
        with suppress(RgpError):  # other numbers may mend that
            _try(lifetime)
    return names | {one.name.name for one, text in before.items() if write(one.value) != text}


def _try(lifetime: Lifetime) -> None:
    while not lifetime.over and lifetime.steps < TRIAL_STEPS:
        lifetime.step()


def _needed_whole(program: Program, world: World, doubtful: list[Parameter]) -> list[Parameter]:
    """Those that make the program fail when they are floats, which its text need not show."""

    def fails(some: Sequence[Parameter]) -> bool:
        edits = [(one.span.start, one.span.end, spell_atom(one.value)) for one in some]
        changed = program.with_text(spliced(program.source.text, edits))
        try:
            with closing(Lifetime(changed, world, 0, output=io.StringIO())) as lifetime:
                _try(lifetime)
        except RgpError:
            return True
        return False

    return [] if not doubtful or fails([]) else _culprits(doubtful, fails)


def _culprits(
    suspects: list[Parameter], fails: Callable[[Sequence[Parameter]], bool]
) -> list[Parameter]:
    """By bisection, since there are seldom any."""
    if not fails(suspects):
        return []
    if not (half := len(suspects) // 2):
        return suspects
    return _culprits(suspects[:half], fails) + _culprits(suspects[half:], fails)
