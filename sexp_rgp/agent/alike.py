"""The cells of a large map in which a controller runs alike, so that one run serves for many.

Its tests are worked out for all cells at once. What it then does is still asked of the interpreter.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.ir.inlining import inline_exactly
from sexp_rgp.ir.lowering import lower
from sexp_rgp.ir.tree import Node
from sexp_rgp.operators import Family
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.worlds.world import State

Found = TypeVar("Found")
Cells: TypeAlias = NDArray[np.int64]  # a row of x and a row of y

FEW_CELLS = 2000  # are quicker to run one by one
# With no ratio among its numbers, and below `LARGEST_EXACT`, numpy gives just what Lisp does.
_FOLDS: dict[int, Any] = {
    op.ADD: np.add,
    op.SUBTRACT: np.subtract,
    op.MULTIPLY: np.multiply,
    op.MIN: np.minimum,
    op.MAX: np.maximum,
}
_OF_ONE: dict[int, Any] = {op.SUBTRACT: np.negative, op.ABS: np.abs}
_DIVISIONS: dict[int, Any] = {op.MOD: np.mod, op.REM: np.fmod, op.FLOOR: np.floor_divide}


class _Inexact(Exception):
    """numpy might not give the interpreter's value."""


def once_where_alike(
    find: Callable[[State], Found], phenotype: Phenotype
) -> Callable[[State], Found]:
    """`find`, which asks what the phenotype would do, with one answer for all cells of a group."""
    world, grid = phenotype.world, phenotype.world.grid
    # In the debugger, a definition may have been changed by hand.
    is_as_written = phenotype.interpreter.watcher is None
    if not (grid and world.states_are_cells and world.state_count > FEW_CELLS and is_as_written):
        return find
    try:
        tree = inline_exactly(lower(phenotype.program.unshared(), world), world)
    except RgpError:
        return find
    if tree.effects.remembers:
        return find
    numbers = np.zeros((grid.width, grid.height), np.int64)
    with deep_recursion(), np.errstate(all="ignore"):
        for number, (x, y) in enumerate(_groups(tree, np.indices(numbers.shape).reshape(2, -1))):
            numbers[x, y] = number
    groups, found = numbers.tolist(), dict[int, Found]()

    def find_once(state: Any) -> Found:
        group = groups[state[0]][state[1]]
        if group not in found:
            found[group] = find(state)
        return found[group]

    return find_once


def _groups(node: Node, cells: Cells) -> list[Cells]:
    """The cells, divided so that the node does just the same throughout each part."""
    family = node.operator.family
    if cells.shape[1] < 2:
        return [cells] if cells.size else []
    if node.code == op.OBSERVATION:
        order = cells[:, cells[int(node.value)].argsort()]
        return np.split(order, np.flatnonzero(np.diff(order[int(node.value)])) + 1, axis=1)
    if family in (Family.BRANCH, Family.LOGIC, Family.COMPARISON, Family.RANGE):
        test, *branches = node.args if family is Family.BRANCH else [node]
        try:
            holds = np.broadcast_to(_truths(test, cells), cells.shape[1])
        except _Inexact:
            pass
        else:
            sides = [cells.compress(where, axis=1) for where in (holds, ~holds)]
            if len(branches) < len(sides):
                return _within(branches, sides)
            return _groups(branches[0], sides[0]) + _groups(branches[1], sides[1])
    return _within(node.args, [cells])


def _within(nodes: Sequence[Node], groups: list[Cells]) -> list[Cells]:
    for node in nodes:
        groups = [part for group in groups for part in _groups(node, group)]
    return groups


def _truths(test: Node, cells: Cells) -> Any:
    if test.operator.family is Family.LOGIC and test.args:
        parts = [_truths(part, cells) for part in test.args]
        join: Any = np.logical_and if test.code == op.AND else np.logical_or
        return ~parts[0] if test.code == op.NOT else reduce(join, parts)
    if test.code not in op.TESTS or (test.code == op.UNEQUAL and len(test.args) > 2):
        raise _Inexact
    numbers = [_numbers(part, cells) for part in test.args]
    if test.code == op.IN_REGION:
        x1, x2, y1, y2, x, y = numbers
        return op.between(x1, x, x2) & op.between(y1, y, y2)
    holds = op.OPERATORS[op.AT_MOST if test.code == op.BETWEEN else test.code].rules[2].meaning
    return reduce(np.logical_and, [holds(a, b) for a, b in pairwise(numbers)], np.True_)


def _numbers(node: Node, cells: Cells) -> Any:
    if node.code == op.OBSERVATION:
        return cells[int(node.value)]
    is_constant = node.code in (op.CONSTANT, op.COORDINATE) and type(node.value) in (int, float)
    if is_constant and abs(node.value) < op.LARGEST_EXACT:
        return np.float64(node.value)
    parts = [_numbers(part, cells).astype(float) for part in node.args]
    if len(parts) == 1 and node.code in _OF_ONE:
        return _OF_ONE[node.code](parts[0])
    is_whole = node.code in _DIVISIONS and not any((part % 1).any() for part in parts)
    combine = (_DIVISIONS if is_whole else _FOLDS).get(node.code)
    if not combine or len(parts) < 2:
        raise _Inexact
    total = parts[0]
    for part in parts[1:]:
        total = combine(total, part)
        if not (abs(total) < op.LARGEST_EXACT).all() or (is_whole and not part.all()):
            raise _Inexact
    return total
