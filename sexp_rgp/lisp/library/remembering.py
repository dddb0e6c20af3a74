"""The memory operators. Each call has a cell for each chain of calls that leads to it."""

import operator
from collections.abc import Callable
from copy import copy

from sexp_rgp import operators as op
from sexp_rgp.lisp.errors import LimitError
from sexp_rgp.lisp.library.arguments import as_number
from sexp_rgp.lisp.library.numbers import combine
from sexp_rgp.lisp.library.registry import builtin, define
from sexp_rgp.lisp.memory import Cell
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.signature import MISSING, variable_name
from sexp_rgp.lisp.values import HashTable
from sexp_rgp.syntax.forms import Cons, Form

MAX_CELLS = 100_000
_CELL_WORK = 10


def _with_cell(lisp: Runtime, first: Form, step: Callable[[Form], Cell]) -> Form:
    """Put this call's cell through `step`. A cell that is clear counts as holding `first`."""
    lisp.spend(_CELL_WORK + 2 * lisp.depth)
    chain = tuple(filter(None, map(lisp.call_sites.get, range(lisp.depth + 1))))
    cells = lisp.memory.cells
    old = cells.get(chain)
    if old is None and len(cells) >= MAX_CELLS:
        raise LimitError(f"this program is over the limit of {MAX_CELLS:,} memory cells")
    new = cells[chain] = step(first if old is None else old.kept)
    return new.given


def _previous(lisp: Runtime, value: Form) -> Form:
    return _with_cell(lisp, value, lambda last: Cell(value, last))


def _delta(lisp: Runtime, number: Form) -> Form:
    def step(last: Form) -> Cell:
        return Cell(number, combine(lisp, operator.sub, number, last))

    return _with_cell(lisp, number, step)


def _integral(lisp: Runtime, number: Form, limit: Form) -> Form:
    def step(total: float) -> Cell:
        total = combine(lisp, operator.add, total, float(number))
        if limit is not None:
            bound = abs(float(as_number(lisp, limit)))
            total = op.OPERATORS[op.CLIP].rules[3].meaning(total, -bound, bound)
        return Cell(total, total)

    return _with_cell(lisp, 0.0, step)


def _smooth(lisp: Runtime, rate: Form, number: Form) -> Form:
    def step(mean: float) -> Cell:
        change = float(as_number(lisp, rate)) * (float(number) - mean)
        mean = combine(lisp, operator.add, mean, change)
        return Cell(mean, mean)

    return _with_cell(lisp, float(number), step)


def _clock(lisp: Runtime) -> Form:
    return lisp.memory.steps


_MEANINGS: dict[int, Callable[..., Form]] = {
    op.PREVIOUS: _previous,
    op.DELTA: _delta,
    op.INTEGRAL: _integral,
    op.SMOOTH: _smooth,
    op.CLOCK: _clock,
}
for _code, _meaning in _MEANINGS.items():
    _entry = op.OPERATORS[_code]
    define(_entry.name, _entry.parameters, _entry.help, _meaning)


@builtin("%defstate", "symbol value source help", "Define a state variable.")
def _defstate(lisp: Runtime, name: Form, value: Form, source: Form, help: Form) -> Form:
    variable = lisp.variable(variable_name(name))
    variable.check_assignable()
    variable.initial, variable.value, variable.source = value, copied(lisp, value), source
    variable.help = help if type(help) is str else ""
    return name


def begin_episode(lisp: Runtime) -> None:
    """Clear the cells and the clock, and give each `defstate` its value again."""
    lisp.memory.clear()
    for variable in lisp.variables.values():
        if variable.initial is not MISSING:
            variable.value = copied(lisp, variable.initial)


def copied(lisp: Runtime, value: Form) -> Form:
    """A copy of the lists, vectors and tables in a value, which an episode may change in place."""
    copies: dict[int, Form] = {}
    waiting: list[Form] = []

    def copy_of(part: Form) -> Form:
        if type(part) in (Cons, list, HashTable) and id(part) not in copies:
            lisp.spend(_CELL_WORK)
            copies[id(part)] = copy(part)
            waiting.append(copies[id(part)])
        return copies.get(id(part), part)

    whole = copy_of(value)
    for part in waiting:
        if type(part) is Cons:
            part.car, part.cdr = copy_of(part.car), copy_of(part.cdr)
        elif type(part) is list:
            part[:] = map(copy_of, part)
        else:
            part.entries = {at: (key, copy_of(item)) for at, (key, item) in part.entries.items()}
    return whole
