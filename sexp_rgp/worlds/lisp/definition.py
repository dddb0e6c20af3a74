"""Reads a `defworld`, and spells out its clauses as the code of a reset and of a step."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from sexp_rgp.syntax.errors import RgpError, did_you_mean
from sexp_rgp.syntax.forms import Cons, Form, Symbol, call, from_items, operator_of, symbol
from sexp_rgp.syntax.reader import read_all
from sexp_rgp.syntax.source import Source, Span

MAX_VARIABLES = 1000
# Each clause, with an example of it.
CLAUSES = {
    ":lifetime": "(:lifetime (gain (uniform 8.0 12.0)))",
    ":state": "(:state (speed 0.0))",
    ":observations": "(:observations speed (error (- target speed)))",
    ":controls": "(:controls (volts -12.0 12.0))",
    ":actions": "(:actions left right)",
    ":step": "(:step (incf speed volts))",
    ":rates": "(:rates 0.02 (speed (- volts speed)))",
    ":reward": "(:reward (- (abs speed)))",
    ":done": "(:done (> speed 100.0))",
    ":settings": "(:settings :max-steps 200)",
}
# Variables that every world has. No name that a user may choose starts with %.
STEPS, ACTION, REWARD, DONE, COMPUTING = "steps", "action", "%reward", "%done", "%computing"


class Entry(NamedTuple):
    """A name in a clause, and the forms that follow it."""

    name: str
    forms: tuple[Form, ...]
    span: Span | None


class Definition(NamedTuple):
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


class Code(NamedTuple):
    """Each form first sets %computing to the index of what it works out, in `subjects`."""

    lifetime: Form
    reset: Form
    step: Form
    subjects: list[Entry]


def read_definition(source: Source) -> Definition:
    located = [(_with_floats(form), span) for form, span in read_all(source)]
    found = [(form, span) for form, span in located if operator_of(form) == "defworld"]
    if len(found) != 1:
        place = found[1][1] if found else Span(source, 0, 0)
        raise RgpError(f"a world's file has one `defworld`, and this has {len(found)}", place)
    [(form, span)] = found
    name, parts = form.cdr and form.cdr.car, list(form)[2:]
    if type(name) is not Symbol:
        raise RgpError("`defworld` takes a name first, as in (defworld motor ...)", span)
    help = parts.pop(0) if parts and isinstance(parts[0], str) else ""
    clauses = _clauses(parts, span)
    state = _entries(clauses, ":state", (1,))
    observations = _entries(clauses, ":observations", (0, 1, 3))
    definition = Definition(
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
    """A world has no exact ratios, which the engine could not follow."""
    waiting = [holder := [form]]
    while waiting:
        if isinstance(part := waiting.pop(), list):
            part[:] = [float(item) if type(item) is Fraction else item for item in part]
            waiting += part
        elif type(part) is Cons:
            part.car = float(part.car) if type(part.car) is Fraction else part.car
            waiting += [part.car, part.cdr]
    return holder[0]


def _clauses(parts: Sequence[Form], span: Span) -> dict[str, Cons]:
    clauses: dict[str, Cons] = {}
    for part in parts:
        name, place = operator_of(part) or "", getattr(part, "span", None) or span
        if name not in CLAUSES:
            advice = did_you_mean(name, CLAUSES) or f"; the clauses are {', '.join(CLAUSES)}"
            raise RgpError(f"this is not a clause of `defworld`{advice}", place)
        if name in clauses:
            raise RgpError(f"this is a second `{name}` clause", place)
        count = len(list(part)) - 1
        if (name in (":reward", ":done") and count != 1) or (name == ":rates" and count < 2):
            raise RgpError(f"`{name}` is written as in {CLAUSES[name]}", place)
        clauses[name] = part
    for options in (":state",), (":reward",), (":controls", ":actions"):
        if not any(name in clauses and clauses[name].cdr for name in options):
            examples = " or ".join(CLAUSES[name] for name in options)
            raise RgpError(f"this world has no `{options[0]}`; add one like {examples}", span)
    if ":controls" in clauses and ":actions" in clauses:
        raise RgpError("a world has `:controls` or `:actions`, not both", clauses[":actions"].span)
    return clauses


def _cells(form: Form) -> Iterator[Cons]:
    while type(form) is Cons:
        yield form
        form = form.cdr


def _entries(
    clauses: dict[str, Cons], clause: str, counts: tuple[int, ...], skip: int = 0
) -> tuple[Entry, ...]:
    """Each is a name with one of these `counts` of forms."""
    entries: dict[str, Entry] = {}
    for cell in list(_cells(clauses.get(clause)))[1 + skip :]:
        name, *forms = cell.car if type(cell.car) is Cons else [cell.car]
        place = cell.car_span or clauses[clause].span
        if type(name) is not Symbol or len(forms) not in counts:
            raise RgpError(f"`{clause}` is written as in {CLAUSES[clause]}", place)
        if name.name in entries:
            raise RgpError(f"`{name}` is in `{clause}` twice", place)
        if len(entries) == MAX_VARIABLES:
            raise RgpError(f"`{clause}` is over the limit of {MAX_VARIABLES:,} entries", place)
        entries[name.name] = Entry(name.name, tuple(forms), place)
    return tuple(entries.values())


def _check_names(definition: Definition) -> None:
    taken = {STEPS, "t", "nil", "pi", *([ACTION] if definition.actions else [])}
    for name, _, span in (*definition.lifetime, *definition.state, *definition.controls):
        if name in taken or name.startswith(("%", ":")):
            raise RgpError(f"`{name}` already has a meaning here; choose another name", span)
        taken.add(name)
    state = [entry.name for entry in definition.state]
    bare = [entry for entry in definition.observations if not entry.forms]
    for entries, known in (definition.rates, state), (bare, taken - {"t", "nil", "pi"}):
        for name, _, span in entries:
            if name not in known:
                message = f"`{name}` is not a variable of this world's `:state`"
                raise RgpError(f"{message}{did_you_mean(name, known)}", span)


def code_of(definition: Definition) -> Code:
    subjects: list[Entry] = []
    clauses = definition.clauses

    def computed(subject: Entry, form: Form) -> Form:
        subjects.append(subject)
        mark = call("setq", symbol(COMPUTING), len(subjects) - 1)
        return Cons(symbol("progn"), Cons(mark, Cons(form, None, None, subject.span)), subject.span)

    def assign(name: str, subject: Entry, form: Form) -> Form:
        return Cons(
            symbol("setq"), from_items([symbol(name), computed(subject, form)]), subject.span
        )

    def clause(name: str) -> Entry:
        return Entry(name, tuple(clauses[name].cdr), clauses[name].span)

    def setting(entries: Sequence[Entry]) -> list[Form]:
        return [assign(entry.name, entry, entry.forms[0]) for entry in entries]

    observe = [
        assign(name, entry, call("clip", *entry.forms) if entry.forms[1:] else entry.forms[0])
        for name, entry in zip(definition.observed, definition.observations, strict=True)
        if entry.forms
    ]
    step = [
        computed(Entry(":step", (), cell.car_span), cell.car)
        for cell in list(_cells(clauses.get(":step")))[1:]
    ]
    if definition.rates:
        duration = computed(clause(":rates"), clauses[":rates"].cdr.car)
        slopes = [computed(entry, entry.forms[0]) for entry in definition.rates]
        step.append(_runge_kutta(duration, definition.rates, slopes, assign))
    step.append(assign(REWARD, clause(":reward"), clauses[":reward"].cdr.car))
    if ":done" in clauses:
        step.append(assign(DONE, clause(":done"), call("if", clauses[":done"].cdr.car, 1, 0)))
    step.append(call("setq", symbol(STEPS), call("1+", symbol(STEPS))))

    zeros = dict.fromkeys(definition.inputs, 0.0 if definition.controls else 0)
    zeros |= {STEPS: 0, REWARD: 0.0, DONE: 0}
    start = [call("setq", symbol(name), zero) for name, zero in zeros.items()]
    return Code(
        call("progn", *setting(definition.lifetime)),
        call("progn", *start, *setting(definition.state), *observe),
        call("progn", *step, *observe),
        subjects,
    )


def _runge_kutta(duration: Form, rates: Sequence[Entry], slopes: list[Form], assign: Any) -> Form:
    """One step of the classical method. Each stage sets the state, and then takes the slopes."""
    seconds, starts = Symbol("seconds"), [Symbol(rate.name) for rate in rates]
    stages = [[Symbol(f"k{stage}") for _ in rates] for stage in range(1, 5)]

    def moved(time: Form, speeds: Sequence[Form]) -> list[Form]:
        return [
            assign(rate.name, rate, call("+", start, call("*", time, speed)))
            for rate, start, speed in zip(rates, starts, speeds, strict=True)
        ]

    def bound(names: Sequence[Symbol], forms: Sequence[Form], *body: Form) -> Form:
        return call("let", from_items(map(from_items, zip(names, forms, strict=True))), *body)

    half, sixth = call("/", seconds, 2), call("/", seconds, 6)
    sums = [
        call("+", a, call("*", 2, call("+", b, c)), d) for a, b, c, d in zip(*stages, strict=True)
    ]
    body = bound(stages[3], slopes, *moved(sixth, sums))
    for stage, time in (2, seconds), (1, half), (0, half):
        body = bound(stages[stage], slopes, *moved(time, stages[stage]), body)
    return bound([seconds, *starts], [duration, *(symbol(rate.name) for rate in rates)], body)
