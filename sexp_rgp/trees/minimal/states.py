"""From a table of states and their leaves to a tree."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.ir.interface import Variable
from sexp_rgp.operators import BY_NAME
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.trees.boxes import Interval
from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.minimal import DEFAULT_BUDGET
from sexp_rgp.trees.minimal.building import build, rows_by_leaf
from sexp_rgp.trees.minimal.splits import Column, Problem
from sexp_rgp.trees.rewriting.passes import polish
from sexp_rgp.trees.spelling import PLANE, has_regions
from sexp_rgp.trees.terms import Term, from_form, name, to_form
from sexp_rgp.worlds.world import State, World


class Rebuilt(NamedTuple):
    tree: Form
    proven_least: bool  # no tree of `if`s with one test each is smaller


def tree_from_table(
    table: Mapping[State, Form],
    world: World,
    budget: int = DEFAULT_BUDGET,
    edges: Sequence[Sequence[float]] | None = None,
) -> Rebuilt:
    """A small tree that gives each state its leaf. Other states may get any leaf.

    An entry is a form, or a Python tuple or list of forms of which any will do. With `edges`, a
    sorted list for each observation, a key numbers cells: k is from edge k - 1 to just below k.
    """
    terms: dict[int, Term] = {}
    rows = {}
    for state, entry in table.items():
        forms = entry if type(entry) in (tuple, list) else (entry,)
        rows[state] = [terms.get(id(f)) or terms.setdefault(id(f), from_form(f)) for f in forms]
    with collector_paused():
        term, least = term_from_table(rows, world, budget, edges)
        return Rebuilt(to_form(term), least is not None and term.size <= least)


def term_from_table(
    table: Mapping[State, Sequence[Term]],
    world: World,
    budget: int,
    edges: Sequence[Sequence[float]] | None = None,
) -> tuple[Term, int | None]:
    """The tree, and the size that no plain tree is below if that is proven."""
    meanings = Meanings(world, ())
    columns, ranks = _columns(list(table), world, edges)
    leaves = list(dict.fromkeys(leaf for entry in table.values() for leaf in entry))
    numbers = {leaf: number for number, leaf in enumerate(leaves)}
    accepts = np.zeros((len(table), len(leaves)), bool)
    for row, (state, entry) in enumerate(table.items()):
        if not entry:
            raise RgpError(f"the table has no leaf for the state {state}")
        accepts[row, [numbers[leaf] for leaf in entry]] = True
    subjects = [column.subject for column in columns]
    plane = tuple(map(subjects.index, PLANE)) if has_regions(meanings) else ()
    term, least = build(Problem(columns, plane, leaves, ranks, ranks, accepts), meanings, budget)
    corners = [_corner(columns, ranks, world, top=False)]
    if edges:
        corners.append(_corner(columns, ranks, world, top=True))
    # The rules may respell a leaf, and the leaves are the caller's: then they are not used.
    for candidate in (polish(term, world), term):
        if all(_follows(candidate, corner, numbers, accepts, meanings) for corner in corners):
            return candidate, least
    raise RgpError("the table has rows that no state within the world's bounds can tell apart")


def _columns(
    states: Sequence[State], world: World, edges: Sequence[Sequence[float]] | None
) -> tuple[list[Column], NDArray[np.int64]]:
    """A column for each observation, and each state's rank in each."""
    keyed = world.observations
    if edges is not None:
        if len(edges) != len(keyed) or not all(a < b for e in edges for a, b in pairwise(e)):
            raise RgpError(f"`edges` takes {len(keyed)} rising lists, one for each observation")
        keyed = tuple(Variable(v.name, 0, len(e), True) for v, e in zip(keyed, edges, strict=True))
    _check_states(states, keyed)
    columns, ranks = [], []
    for index, (variable, keys) in enumerate(zip(keyed, np.array(states, float).T, strict=True)):
        found, rank = np.unique(keys, return_inverse=True)
        points = found.astype(int if variable.integer else float).tolist()
        values = [Interval(point, point) for point in points]
        if edges is not None:
            ends = [-math.inf, *map(float, edges[index]), math.inf]
            values = [Interval(ends[cell], ends[cell + 1], cell > 0, False) for cell in points]
        columns.append(Column(name(variable.name), values))
        ranks.append(rank)
    return columns, np.stack(ranks, axis=1)


def _check_states(states: Sequence[State], variables: Sequence[Variable]) -> None:
    def holds(variable: Variable, value: float) -> bool:
        within = variable.low <= value <= variable.high and math.isfinite(value)
        return within and not (variable.integer and value % 1)

    if not states:
        raise RgpError("the table is empty; a tree needs at least one state")
    for state in states:
        if len(state) != len(variables) or not all(map(holds, variables, state)):
            wanted = ", ".join(f"{v.name} from {v.low} to {v.high}" for v in variables)
            raise RgpError(f"{state} is no state of this table, which has {wanted}")


def _corner(
    columns: Sequence[Column], ranks: NDArray[np.int64], world: World, top: bool
) -> dict[Term, NDArray[np.float64]]:
    """The least or the greatest observations that each row stands for."""
    corner = {}
    for (subject, values), rank, variable in zip(columns, ranks.T, world.observations, strict=True):
        highs = [v.high if v.has_high else math.nextafter(v.high, -math.inf) for v in values]
        ends = np.array(highs if top else [value.low for value in values], float)
        corner[subject] = ends.clip(variable.low, variable.high)[rank]
    return corner


def _follows(
    tree: Term,
    observed: Mapping[Term, NDArray[np.float64]],
    leaves: Mapping[Term, int],
    accepts: NDArray[np.bool_],
    meanings: Meanings,
) -> bool:
    """Run the finished tree on every state, apart from the search that made it."""

    def branches(term: Term) -> bool:
        return term not in leaves and term.head == "if" and len(term.args) == 3

    def holds(test: Term, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        result = np.ones(len(rows), bool)
        for relation, chain in meanings.comparisons(test):
            values = [part.value if part.is_number else observed[part][rows] for part in chain]
            for a, b in pairwise(values):
                result &= BY_NAME[relation].rules[2].meaning(a, b)
        return result

    return all(
        leaf in leaves and accepts[rows, leaves[leaf]].all()
        for leaf, rows in rows_by_leaf(tree, len(accepts), branches, holds)
    )
