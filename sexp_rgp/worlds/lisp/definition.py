"""Reads a `defworld`, and checks the shapes of its clauses and the names in them."""

import sys
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, defined_name, operator_of
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.syntax.source import Source, Span
from sexp_rgp.worlds.names import fault_in_name

MAX_ENTRIES = 1000  # in a clause
# Each clause, with an example of it.
CLAUSES = {
    ":lifetime": "(:lifetime (gain (uniform 8.0 12.0)))",
    ":state": "(:state (speed 0.0))",
    ":observations": "(:observations speed (error (- target speed)))",
    ":controls": "(:controls (volts -12.0 12.0))",
    ":actions": "(:actions left right)",
    ":step": "(:step (incf speed volts))",
    ":rates": "(:rates 0.02 (speed (- volts speed)))",
    ":substeps": "(:substeps 2)",
    ":reward": "(:reward (- (abs speed)))",
    ":done": "(:done (> speed 100.0))",
    ":settings": "(:settings :max-steps 200)",
}
# Variables that every world has. No name that a user may choose starts with %.
STEPS, ACTION, REWARD, DONE = "steps", "action", "%reward", "%done"
LIFETIME_EPISODE = -1  # the lifetime's values are drawn with the luck of this episode


class Entry(NamedTuple):
    """A name in a clause, and the forms that follow it."""

    name: str
    forms: tuple[Form, ...]
    span: Span | None


class WorldDefinition(NamedTuple):
    name: str
    help: str
    span: Span
    others: tuple[tuple[Form, Span], ...]  # the file's other forms
    clauses: dict[str, Cons]
    lifetime: tuple[Entry, ...]
    state: tuple[Entry, ...]
    observations: tuple[Entry, ...]  # an expression, and perhaps two bounds; none for a state
    controls: tuple[Entry, ...]
    actions: tuple[Entry, ...]
    rates: tuple[Entry, ...]

    @property
    def observed(self) -> list[str]:
        """The variable that holds each observation."""
        return [f"%obs-{one.name}" if one.forms else one.name for one in self.observations]

    @property
    def inputs(self) -> list[str]:
        """The variables that hold the action."""
        return [control.name for control in self.controls] or [ACTION]

    @property
    def variables(self) -> list[str]:
        own = [one.name for one in (*self.lifetime, *self.state)]
        return list(dict.fromkeys([*own, *self.inputs, *self.observed, STEPS, REWARD, DONE]))

    def subject(self, variable: str) -> tuple[str, Span | None]:
        """What a message calls a variable, and where that is declared."""
        for entry in (*self.lifetime, *self.state, *self.controls):
            if variable == entry.name:
                return f"`{entry.name}`", entry.span
        for entry in self.observations:
            if variable == f"%obs-{entry.name}":
                return f"the observation `{entry.name}`", entry.span
        for entry in self.rates:
            if variable == rate_variable(entry.name):
                return f"the rate of `{entry.name}`", entry.span
        if variable in (REWARD, DONE):
            clause = variable.replace("%", ":")
            return f"`{clause}`", self.clauses[clause].span
        return f"`{variable}`", self.span


def rate_variable(name: str) -> str:
    """Each derivative passes through a variable, so that an error can say whose it was."""
    return f"%rate-{name}"


def read_definition(source: Source) -> WorldDefinition:
    with deep_recursion():
        located = [(_with_floats(form), span) for form, span in read_all(source)]
    found = [(form, span) for form, span in located if operator_of(form) == "defworld"]
    if len(found) != 1:
        place = found[1][1] if found else Span(source, 0, 0)
        raise RgpError(f"a world's file has one `defworld`, and this has {len(found)}", place)
    for other, place in located:
        if operator_of(other) in CLAUSES:
            raise RgpError("this clause is outside the `defworld`; is there a `)` too many?", place)
    [(form, span)] = found
    parts = _proper(form, span)[1:]
    name = parts.pop(0).car if parts else None
    if type(name) is not Symbol:
        raise RgpError("`defworld` takes a name first, as in (defworld motor ...)", span)
    help = parts.pop(0).car if parts and isinstance(parts[0].car, str) else ""
    clauses = _clauses(parts, span)
    state = _entries(clauses, ":state", (1,))
    observations = _entries(clauses, ":observations", (0, 1, 3))
    definition = WorldDefinition(
        name.name,
        help,
        span,
        others=tuple(pair for pair in located if pair[0] is not form),
        clauses=clauses,
        lifetime=_entries(clauses, ":lifetime", (1,)),
        state=state,
        observations=observations or tuple(one._replace(forms=()) for one in state),
        controls=_entries(clauses, ":controls", (2,)),
        actions=_entries(clauses, ":actions", (0,)),
        rates=_entries(clauses, ":rates", (1,), skip=1),
    )
    _check_names(definition)
    return definition


def _with_floats(form: Form) -> Form:
    """A world has no exact ratios, which the engine could not follow. This changes the form."""
    if type(form) is list:
        form[:] = [_with_floats(item) for item in form]
    for cell in cells(form):
        cell.car = _with_floats(cell.car)
    is_ratio = type(form) is Fraction and abs(form) <= sys.float_info.max
    return float(form) if is_ratio else form


def _clauses(parts: Sequence[Cons], span: Span) -> dict[str, Cons]:
    clauses: dict[str, Cons] = {}
    for cell in parts:
        part, name, place = cell.car, operator_of(cell.car) or "", cell.car_span or span
        if name not in CLAUSES:
            advice = did_you_mean(name, CLAUSES) or f"; the clauses are {', '.join(CLAUSES)}"
            raise RgpError(f"this is not a clause of `defworld`{advice}", place)
        if name in clauses:
            raise RgpError(f"this is a second `{name}` clause", place)
        count = len(_proper(part, place)) - 1
        for inner in cells(part.cdr):
            if operator_of(inner.car) in CLAUSES:
                message = f"this clause is inside `{name}`; is a `)` missing before it?"
                raise RgpError(message, inner.car_span)
        takes_one = name in (":substeps", ":reward", ":done")
        if (takes_one and count != 1) or (name == ":rates" and count < 2):
            raise RgpError(f"`{name}` is written as in {CLAUSES[name]}", place)
        clauses[name] = part
    for options in (":state",), (":reward",), (":controls", ":actions"):
        if not any(name in clauses and clauses[name].cdr for name in options):
            examples = " or ".join(CLAUSES[name] for name in options)
            wanted = " or ".join(f"`{name}`" for name in options)
            raise RgpError(f"this world has no {wanted}; add a clause like {examples}", span)
    if ":controls" in clauses and ":actions" in clauses:
        raise RgpError("a world has `:controls` or `:actions`, not both", clauses[":actions"].span)
    if ":substeps" in clauses and ":rates" not in clauses:
        raise RgpError("`:substeps` divides `:rates`, and there is none", clauses[":substeps"].span)
    return clauses


def cells(form: Form) -> Iterator[Cons]:
    while type(form) is Cons:
        yield form
        form = form.cdr


def _proper(form: Cons, span: Span | None) -> list[Cons]:
    """The cells of a list."""
    found = list(cells(form))
    if found[-1].cdr is not None:
        raise RgpError("this list has a dot in it; is there a space inside a number?", span)
    return found


def _entries(
    clauses: dict[str, Cons], clause: str, counts: tuple[int, ...], skip: int = 0
) -> tuple[Entry, ...]:
    """Each is a name with one of these `counts` of forms."""
    entries: dict[str, Entry] = {}
    for cell in list(cells(clauses.get(clause)))[1 + skip :]:
        place = cell.car_span or clauses[clause].span
        name, *forms = [
            part.car for part in (_proper(cell.car, place) if type(cell.car) is Cons else [cell])
        ]
        if type(name) is not Symbol or len(forms) not in counts:
            raise RgpError(f"`{clause}` is written as in {CLAUSES[clause]}", place)
        if name.name in entries:
            raise RgpError(f"`{name}` is in `{clause}` twice", place)
        if len(entries) == MAX_ENTRIES:
            raise RgpError(f"`{clause}` is over the limit of {MAX_ENTRIES:,} entries", place)
        entries[name.name] = Entry(name.name, tuple(forms), place)
    return tuple(entries.values())


def _check_names(definition: WorldDefinition) -> None:
    taken = {"t", "pi", STEPS, *([ACTION] if definition.actions else [])}
    for name, _, span in (*definition.lifetime, *definition.state, *definition.controls):
        if name in taken or name.startswith(("%", ":")):
            raise RgpError(f"`{name}` already has a meaning here; choose another name", span)
        taken.add(name)
    state = [entry.name for entry in definition.state]
    functions = {str(defined_name(form)) for form, _ in definition.others}
    duration = definition.clauses[":rates"].cdr if definition.rates else None
    if duration and operator_of(duration.car) in set(state) - functions:
        message = f"`:rates` takes a duration first, as in {CLAUSES[':rates']}"
        raise RgpError(message, duration.car_span)
    bare = [entry for entry in definition.observations if not entry.forms]
    for entries, known in (definition.rates, set(state)), (bare, taken - {"t", "pi"}):
        for name, _, span in entries:
            if name not in known:
                message = f"`{name}` is not a variable of this world's `:state`"
                raise RgpError(f"{message}{did_you_mean(name, known)}", span)
    # These names are the controller's too.
    for kind, entries in [
        ("observations", definition.observations),
        ("actions", definition.actions or definition.controls),
    ]:
        for index, (name, _, span) in enumerate(entries):
            if fault := fault_in_name(kind, name, index):
                raise RgpError(f"a world's {kind} {fault}", span)
