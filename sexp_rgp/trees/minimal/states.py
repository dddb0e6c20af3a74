"""From a table of states and their leaves to a tree."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.trees.boxes import Interval
from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.minimal import DEFAULT_BUDGET
from sexp_rgp.trees.minimal.building import build
from sexp_rgp.trees.minimal.table import Column, Problem
from sexp_rgp.trees.rewriting.passes import polish
from sexp_rgp.trees.sampling import RELATIONS
from sexp_rgp.trees.spelling import PLANE, has_regions
from sexp_rgp.trees.terms import Term, from_form, name, to_form
from sexp_rgp.worlds.world import State, World


class Rebuilt(NamedTuple):
    tree: Form
    proven_least: bool  # no tree of `if`s with one test each is smaller


def tree_from_table(
    table: Mapping[State, Form], world: World, budget: int = DEFAULT_BUDGET
) -> Rebuilt:
    """A small tree that gives each state its leaf. Other states may get any leaf.

    An entry is a form, or a Python tuple or list of forms of which any will do.
    """
    terms: dict[int, Term] = {}
    rows = {}
    for state, entry in table.items():
        forms = entry if type(entry) in (tuple, list) else (entry,)
        rows[state] = [terms.get(id(f)) or terms.setdefault(id(f), from_form(f)) for f in forms]
    with collector_paused():
        term, least = term_from_table(rows, world, budget)
        return Rebuilt(to_form(term), least is not None)


def term_from_table(
    table: Mapping[State, Sequence[Term]], world: World, budget: int
) -> tuple[Term, int | None]:
    """The tree, and the size that no plain tree is below if that is proven."""
    states = _checked_states(table, world)
    meanings = Meanings(world, ())
    leaves = {leaf: None for entry in table.values() for leaf in entry}
    numbers = {leaf: number for number, leaf in enumerate(leaves)}
    accepts = np.zeros((len(table), len(leaves)), bool)
    for row, entry in enumerate(table.values()):
        accepts[row, [numbers[leaf] for leaf in entry]] = True
    columns, ranks = [], []
    for variable, observed in zip(world.observations, states.T, strict=True):
        values, rank = np.unique(observed, return_inverse=True)
        points = values.astype(int if variable.integer else float).tolist()
        columns.append(Column(name(variable.name), [Interval(point, point) for point in points]))
        ranks.append(rank)
    subjects = [column.subject for column in columns]
    plane = tuple(map(subjects.index, PLANE)) if has_regions(meanings) else ()
    stacked = np.stack(ranks, axis=1)
    problem = Problem(columns, plane, list(leaves), stacked, stacked, accepts)
    term, least = build(problem, meanings, budget)
    # The rules may respell a leaf, and the leaves are the caller's: then they are not used.
    for candidate in (polish(term, world), term):
        if _follows(
            candidate, dict(zip(subjects, states.T, strict=True)), numbers, accepts, meanings
        ):
            return candidate, least
    raise AssertionError("the rebuilt tree does not follow its table")


def _checked_states(table: Mapping[State, Sequence[Term]], world: World) -> NDArray[np.float64]:
    if not table:
        raise RgpError("the table is empty; a tree needs at least one state")
    for state, entry in table.items():
        if not entry:
            raise RgpError(f"the table has no leaf for the state {state}")
        if len(state) != len(world.observations) or not all(
            variable.low <= value <= variable.high
            and math.isfinite(value)
            and not (variable.integer and value % 1)
            for variable, value in zip(world.observations, state, strict=True)
        ):
            wanted = ", ".join(f"{v.name} from {v.low} to {v.high}" for v in world.observations)
            raise RgpError(f"{state} is no state of this world, which has {wanted}")
    return np.array(list(table), float)


def _follows(
    tree: Term,
    observed: Mapping[Term, NDArray[np.float64]],
    leaves: Mapping[Term, int],
    accepts: NDArray[np.bool_],
    meanings: Meanings,
) -> bool:
    """Run the finished tree on every state, apart from the search that made it."""

    def holds(test: Term, rows: NDArray[np.intp]) -> Any:
        if test.head == "not":
            return ~holds(test.args[0], rows)
        if test.head in ("and", "or"):
            parts = [holds(part, rows) for part in test.args]
            return np.all(parts, axis=0) if test.head == "and" else np.any(parts, axis=0)
        result = np.ones(len(rows), bool)
        for relation, chain in meanings.comparisons(test):
            values = [part.value if part.is_number else observed[part][rows] for part in chain]
            for a, b in pairwise(values):
                result &= RELATIONS[relation](a, b)
        return result

    waiting = [(tree, np.arange(len(accepts)))]
    while waiting:
        term, rows = waiting.pop()
        if term in leaves:
            if not accepts[rows, leaves[term]].all():
                return False
        elif term.head == "if" and len(term.args) == 3:
            where = holds(term.args[0], rows)
            waiting += [(term.args[1], rows[where]), (term.args[2], rows[~where])]
        else:
            return False
    return True
