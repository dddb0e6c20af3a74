"""From a problem of any size to a term: large ones are divided until the search can take them."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from sexp_rgp.syntax.recursion import deep_recursion
from sexp_rgp.trees.boxes import Interval
from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.minimal.search import TreeSearch
from sexp_rgp.trees.minimal.splits import COMPARISON, DecisionTree, Problem, RankRange, Test, join
from sexp_rgp.trees.spelling import spell_box
from sexp_rgp.trees.terms import Term, apply

# The search's sets of rows are integers, whose every operation slows as they grow.
MAX_SEARCHED_ROWS = 640


def build(problem: Problem, meanings: Meanings, budget: int) -> tuple[Term, int | None]:
    """A small term for the problem, and, if it is proven, the size that no plain tree is below."""
    with deep_recursion():
        if len(problem.lows) <= MAX_SEARCHED_ROWS:
            least, proven = tree, _ = TreeSearch(problem).run(budget)
            if proven and not problem.is_closed():
                least, proven = TreeSearch(problem._replace(all_closed=True)).run(budget // 2)
        else:
            least, proven = tree, _ = _build_large(problem, budget)
        return _spell(tree, problem, meanings), least.size if proven else None


def rows_by_leaf(
    tree: Term,
    count: int,
    branches: Callable[[Term], bool],
    holds: Callable[[Term, NDArray[np.intp]], NDArray[np.bool_]],
) -> Iterator[tuple[Term, NDArray[np.intp]]]:
    """Run a tree on all rows at once. `holds` says in which of some rows a simple test does."""

    def truths(test: Term, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        if test.head == "not":
            return ~truths(test.args[0], rows)
        if test.head not in ("and", "or"):
            return holds(test, rows)
        parts = np.array([truths(part, rows) for part in test.args])
        return np.asarray(parts.all(axis=0) if test.head == "and" else parts.any(axis=0))

    waiting = [(tree, np.arange(count))]
    while waiting:
        term, rows = waiting.pop()
        if branches(term):
            test, then, otherwise = term.args
            where = truths(test, rows)
            waiting += [(otherwise, rows[~where]), (then, rows[where])]
        else:
            yield term, rows


def _build_large(problem: Problem, budget: int) -> tuple[DecisionTree, bool]:
    tree = _divide(problem, 0)
    coarse = _coarsened(problem, tree)
    if len(coarse.lows) <= MAX_SEARCHED_ROWS:
        better = TreeSearch(coarse).run(budget)[0]
    else:
        better = _divide(problem, budget)
    tree = min(tree, better, key=lambda tree: tree.size)
    return tree, tree.size == min(leaf.size for leaf in problem.leaves)


def _divide(problem: Problem, budget: int) -> DecisionTree:
    rows = len(problem.lows)
    if rows <= MAX_SEARCHED_ROWS:
        return TreeSearch(problem).run(budget)[0]
    if leaves := np.flatnonzero(problem.accepts.all(axis=0)).tolist():
        return DecisionTree(*min((problem.leaves[leaf].size, leaf) for leaf in leaves))
    _, column, rank = min(_thresholds(problem))
    test = Test(COMPARISON, (RankRange(column, rank + 1, None),))
    if not problem.columns[column].values:
        test = Test(problem.columns[column].subject.size, (RankRange(column, 1, 1),))
    holds = problem.lows[:, column] > rank
    parts = (problem.part(side) for side in (holds, ~holds))
    return join(test, *(_divide(part, budget * len(part.lows) // rows) for part in parts))


def _thresholds(problem: Problem) -> Iterator[tuple[float, int, int]]:
    """For each column, the threshold that leaves the least impurity, after that impurity."""
    by_favour = np.argsort(-problem.accepts.sum(axis=0), kind="stable")
    classes = problem.accepts[:, by_favour].argmax(axis=1)
    for column, ranks in enumerate(problem.lows.T):
        values, positions = np.unique(ranks, return_inverse=True)
        counts = np.zeros((len(values), len(by_favour)))
        np.add.at(counts, (positions, classes), 1)
        below = counts.cumsum(axis=0)
        if len(values) > 1:
            impurity = _impurity(below[:-1]) + _impurity(below[-1] - below[:-1])
            yield float(impurity.min()), column, int(values[impurity.argmin()])


def _impurity(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    total = counts.sum(axis=1)
    gini: NDArray[np.float64] = total - (counts * counts).sum(axis=1) / total
    return gini


def _coarsened(problem: Problem, tree: DecisionTree) -> Problem:
    """The problem with one row for all those that the tree's thresholds do not tell apart."""
    cuts = [{0, len(column.values) or 2} for column in problem.columns]
    waiting = [tree]
    while waiting:
        tree = waiting.pop()
        waiting += tree.branches
        for column, low, high in (span for test in tree.tests for span in test.spans):
            cuts[column].update((low or 0, 0 if high is None else high + 1))
    edges = [np.array(sorted(column)) for column in cuts]
    cells = [
        np.searchsorted(e, ranks, "right") for e, ranks in zip(edges, problem.lows.T, strict=True)
    ]
    distinct, rows = np.unique(np.stack(cells, axis=1), axis=0, return_inverse=True)
    accepts = np.ones((len(distinct), len(problem.leaves)), bool)
    np.logical_and.at(accepts, rows.ravel(), problem.accepts)
    ends = [(e[cell - 1], e[cell] - 1) for e, cell in zip(edges, distinct.T, strict=True)]
    lows, highs = (np.stack(side, axis=1) for side in zip(*ends, strict=True))
    return problem._replace(lows=lows, highs=highs, accepts=accepts)


def _spell(tree: DecisionTree, problem: Problem, meanings: Meanings) -> Term:
    spelled: dict[Test, Term] = {}

    def spell(tree: DecisionTree) -> Term:
        if tree.leaf is not None:
            return problem.leaves[tree.leaf]
        for test in tree.tests:
            if test not in spelled:
                spelled[test] = _spell_test(test, problem, meanings)
        tests = [spelled[test] for test in tree.tests]
        then, otherwise = tree.branches
        return apply(
            "if", apply("or", *tests) if tests[1:] else tests[0], spell(then), spell(otherwise)
        )

    return spell(tree)


def _spell_test(test: Test, problem: Problem, meanings: Meanings) -> Term:
    intervals = {}
    for index, low, high in test.spans:
        subject, values = problem.columns[index]
        if not values:
            return subject
        anything = Interval(-math.inf, math.inf, False, False)
        first, last = (anything if rank is None else values[rank] for rank in (low, high))
        intervals[subject] = Interval(first.low, last.high, first.has_low, last.has_high)
    needed = {v: ends for v, ends in intervals.items() if (ends.low, ends.high) != anything[:2]}
    spelled = spell_box(needed, intervals, meanings)
    assert spelled is not None, "a tree is rebuilt only where no operator is redefined"
    return spelled
