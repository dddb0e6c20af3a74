"""Fits a small tree to examples: oblique tests, and an action or sparse sums in each leaf.

The tree grows best first. Each test begins on one observation, and is then turned by logistic
regression on which of its two sides does better, as in tree alternating optimisation.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Node, constant, fixed, operation
from sexp_rgp.search.constraints import constraints_of
from sexp_rgp.search.lineages.imitation import Rows
from sexp_rgp.search.lineages.sums import ONE, WeightedTerm, sum_of
from sexp_rgp.search.racing import Floats
from sexp_rgp.search.regression import Scaling, elimination, logistic
from sexp_rgp.worlds.world import World

MAX_INPUTS = 64  # of more observations, those that go most with the actions are used
CUTS = 24  # tried along each observation
TURNS, PASSES = 3, 2  # of refinement: for each new test, and then for the whole tree
RIDGE, LOGISTIC_RIDGE, NEWTON_STEPS = 1e-4, 0.02, 9
SATURATED = 0.03  # within this part of its range from a bound, a control may overshoot for free
CLIPPED_FITS = 4
NEGLIGIBLE = 2e-4  # of the actions' variance: a test or a term that explains less is left out
SIGNIFICANT = 6.0  # the Wald statistic that a term needs to stay in a test
BETTER = 0.99  # a turned test must bring the loss under this part of what it was
TESTS_SHARE = 1 / 8  # of the constants, where leaves need them too


class Examples(NamedTuple):
    states: Floats
    actions: Floats  # a row of controls, or of one action's index


class Size(NamedTuple):
    tests: int
    constants: int


@dataclass
class _Region:
    """A leaf while it has no sides."""

    weights: Floats  # a leaf's, with a column for each output; or else its test's
    sides: tuple[_Region, ...] = ()  # where the test is positive, and where it is not


class StudentFitter:
    """A discrete action is fitted as a row of 0s and a 1, for which squared error is Gini's."""

    def __init__(self, world: World, examples: Examples) -> None:
        self.world, (states, actions), allowed = world, examples, constraints_of(world)
        if world.controls:
            lows, highs = np.array([(each.low, each.high) for each in world.controls], float).T
            self.units = np.where(np.ptp(actions, axis=0) > 0, actions.std(axis=0), 1.0)
            self.targets, self.bounds = (
                actions / self.units,
                (lows / self.units, highs / self.units),
            )
        else:
            self.taken, numbers = np.unique(actions[:, 0], return_inverse=True)
            self.targets, self.bounds = np.eye(len(self.taken))[numbers], (0.0, 1.0)
        self.observed = self._most_telling(states, np.array(allowed.observations))
        self.scaling = Scaling.of(states[:, self.observed])
        self.inputs = self.scaling.inputs(states[:, self.observed])
        self.has_sums = {op.ADD, op.MULTIPLY} <= allowed.operators
        self.is_linear = self.has_sums and bool(world.controls)
        self.leaf_inputs = self.inputs if self.is_linear else self.inputs[:, -1:]
        self.negligible = NEGLIGIBLE * len(states) * float(self.targets.var(axis=0).sum()) + 1e-9

    def _most_telling(self, states: Floats, allowed: Rows) -> Rows:
        inputs = Scaling.of(states[:, allowed]).inputs(states[:, allowed])[:, :-1]
        strengths = np.abs(inputs.T @ self.targets).max(axis=1)
        return np.sort(allowed[np.argsort(-strengths, kind="stable")[:MAX_INPUTS]])

    def tree(self, size: Size) -> Node:
        """It is within that size, if one leaf of plain numbers is."""
        rows, biases = np.arange(len(self.inputs)), len(self.world.controls)
        tests = max(0, min(size.tests, (size.constants - biases) // (1 + biases)))
        spare = size.constants - biases - tests * (1 + biases)
        terms = 1 + int(spare * (TESTS_SHARE if self.is_linear else 1)) // max(tests, 1)
        terms = terms if self.has_sums and not self.world.is_whole else 1
        root = self._grown(rows, tests, terms)
        for _ in range(PASSES if root.sides else 0):
            self._refine(root, rows, terms)
        if self.is_linear:
            self._sparsify(root, rows, size.constants)
        return self._node(root)

    def _grown(self, rows: Rows, tests: int, terms: int) -> _Region:
        root = self._leaf(rows)
        fringe, due = [], [(root, rows)]
        for _ in range(tests):
            fringe += [(*self._split(leaf, own, terms), leaf, own) for leaf, own in due]
            gain, split, leaf, own = fringe.pop(int(np.argmax([each[0] for each in fringe])))
            if gain < self.negligible:
                break
            leaf.weights, leaf.sides = split.weights, split.sides
            due = list(self._parted(leaf, own))
        return root

    def _split(self, leaf: _Region, rows: Rows, terms: int) -> tuple[float, _Region]:
        """A test to put in this leaf's place, after what that gains."""
        if (test := self._best_cut(rows)) is None:
            return 0.0, leaf
        split = _Region(test, (leaf, leaf))
        split.sides = tuple(self._leaf(own) for _, own in self._parted(split, rows))
        for _ in range(TURNS):
            if not self._refine(split, rows, terms):
                break
        return float((self._losses(leaf, rows) - self._losses(split, rows)).sum()), split

    def _best_cut(self, rows: Rows) -> Floats | None:
        """The threshold on one observation that leaves least error after a fit on each side."""
        inputs, targets = self.leaf_inputs[rows], self.targets[rows]
        best, test, least_rows = -np.inf, None, 2 * inputs.shape[1] - 1
        for index, column in enumerate(self.inputs[rows, :-1].T):
            order = np.argsort(column, kind="stable")
            column, x, y = column[order], inputs[order], targets[order]
            ends = np.flatnonzero(np.diff(column)) + 1
            ends = ends[(ends >= least_rows) & (ends <= len(rows) - least_rows)]
            if not len(ends):
                continue
            # Plain leaves are so cheap to fit that every cut can be tried.
            if self.is_linear:
                ends = np.unique(ends[np.linspace(0, len(ends) - 1, CUTS).astype(int)])
                parts = list(zip(np.split(x, ends), np.split(y, ends), strict=True))
                grams = np.cumsum([own.T @ own for own, _ in parts], axis=0)
                moments = np.cumsum([own.T @ wanted for own, wanted in parts], axis=0)
            else:
                grams = np.append(ends, len(rows)).astype(float).reshape(-1, 1, 1)
                moments = y.cumsum(axis=0)[np.append(ends, len(rows)) - 1, np.newaxis]
            explained = _explained(grams[:-1], moments[:-1])
            explained += _explained(grams[-1] - grams[:-1], moments[-1] - moments[:-1])
            if explained.max() > best:
                best, end = explained.max(), ends[explained.argmax()]
                test = np.zeros(self.inputs.shape[1])
                test[[index, -1]] = 1.0, -(column[end - 1] + column[end]) / 2
        return test

    def _refine(self, region: _Region, rows: Rows, terms: int) -> bool:
        """Turn each test, and fit each leaf again. Gives whether the top test turned."""
        if not region.sides:
            region.weights = self._leaf(rows).weights if len(rows) else region.weights
            return False
        then, otherwise = (self._losses(side, rows) for side in region.sides)
        has_turned, inputs = False, self.inputs[rows]
        if terms > 1 and (then != otherwise).any():
            turned = _sparse_test(inputs, otherwise - then, terms)
            old, new = (np.where(inputs @ w > 0, then, otherwise) for w in (region.weights, turned))
            if has_turned := bool(new.sum() < BETTER * old.sum() and turned[:-1].any()):
                region.weights = turned
        for side, own in self._parted(region, rows):
            self._refine(side, own, terms)
        return has_turned

    def _leaf(self, rows: Rows) -> _Region:
        inputs, targets = self.leaf_inputs[rows], self.targets[rows]
        if not self.is_linear:
            return _Region(targets.mean(axis=0, keepdims=True))
        fits = [self._clipped_fit(inputs, own, output)[0] for output, own in enumerate(targets.T)]
        return _Region(np.column_stack(fits))

    def _clipped_fit(self, inputs: Floats, targets: Floats, output: int) -> tuple[Floats, Floats]:
        """Least squares for a sum that is then clipped, and its curvature.

        Each fit leaves out the rows where the last overshot a bound that the teacher was at.
        """
        low, high = (np.asarray(bounds)[output] for bounds in self.bounds)
        margin = SATURATED * (high - low) if np.isfinite(high - low) else 0.0
        sides = np.select([targets <= low + margin, targets >= high - margin], [-1, 1])
        ridge = (RIDGE * len(inputs) + 1e-9) * np.eye(inputs.shape[1])
        kept = np.ones(len(inputs), bool)
        for _ in range(CLIPPED_FITS):
            own = inputs[kept]
            gram = own.T @ own + ridge
            weights = np.linalg.solve(gram, own.T @ targets[kept])
            before, kept = kept, sides * (inputs @ weights - targets) <= 0
            if np.array_equal(before, kept) or kept.sum() < inputs.shape[1]:
                break
        return np.asarray(weights, float), gram

    def _sparsify(self, root: _Region, rows: Rows, constants: int) -> None:
        """Keep those of all the leaves' terms that explain most, and fit each sum again."""
        sums, terms = [], []
        for region, own in self._regions(root, rows):
            if region.sides:
                constants -= int(np.count_nonzero(region.weights[:-1]))
                continue
            for output, targets in enumerate(self.targets[own].T):
                weights, gram = self._clipped_fit(self.inputs[own], targets, output)
                kept = [len(weights) - 1]
                sums.append((region, own, output, kept))
                terms += [(*step, kept) for step in reversed(elimination(weights, gram))]
        terms.sort(key=lambda term: -term[0])
        for worth, index, kept in terms[: max(0, constants - len(sums))]:
            if worth > self.negligible / len(sums):
                kept.append(index)
        for region, own, output, kept in sums:
            fit, _ = self._clipped_fit(self.inputs[own][:, kept], self.targets[own, output], output)
            region.weights[:, output] = 0.0
            region.weights[kept, output] = fit

    def _parted(self, region: _Region, rows: Rows) -> Iterator[tuple[_Region, Rows]]:
        holds = self.inputs[rows] @ region.weights > 0
        return zip(region.sides, (rows[holds], rows[~holds]), strict=True)

    def _regions(self, region: _Region, rows: Rows) -> Iterator[tuple[_Region, Rows]]:
        yield region, rows
        for side, own in self._parted(region, rows) if region.sides else ():
            yield from self._regions(side, own)

    def _losses(self, root: _Region, rows: Rows) -> Floats:
        losses = np.zeros(len(self.inputs))
        for region, own in self._regions(root, rows):
            if not region.sides:
                guesses = np.clip(self.leaf_inputs[own] @ region.weights, *self.bounds)
                losses[own] = np.square(guesses - self.targets[own]).sum(axis=1)
        return losses[rows]

    def _node(self, region: _Region) -> Node:
        if region.sides:
            then, otherwise = map(self._node, region.sides)
            test = self._test(region.weights)
            return then if then == otherwise else operation(op.IF, test, then, otherwise)
        if not self.world.controls:
            return Node(op.ACT, int(self.taken[region.weights.argmax()]))
        weights = np.zeros((self.inputs.shape[1], len(self.units)))
        weights[-len(region.weights) :] = region.weights * self.units
        sums = (self._terms(column) for column in weights.T)
        controls = (sum_of([*terms, WeightedTerm(constant(bias), ONE)]) for terms, bias in sums)
        return operation(op.CONTROL, *controls)

    def _test(self, weights: Floats) -> Node:
        terms, bias = self._terms(weights)
        if len(terms) > 1:  # tidying leaves the first weight unwritten
            return operation(op.GREATER, sum_of(terms), constant(-bias))
        [term] = terms
        code, level = op.GREATER if term.factor > 0 else op.LESS, -bias / term.factor
        if self.world.observations[int(term.feature.value)].integer:
            whole = np.floor(level) if code == op.GREATER else np.ceil(level)
            return operation(code, term.feature, fixed(whole))
        return operation(code, term.feature, constant(level))

    def _terms(self, weights: Floats) -> tuple[list[WeightedTerm], float]:
        slopes, bias = self.scaling.folded(weights)
        pairs = zip(slopes.tolist(), self.observed.tolist(), strict=True)
        return [WeightedTerm(constant(s), Node(op.OBSERVATION, i)) for s, i in pairs if s], bias


def _explained(grams: Floats, moments: Floats) -> Floats:
    """The sum of squares that each fit explains. A Gram matrix ends with its count of rows."""
    ridged = grams + RIDGE * grams[:, -1:, -1:] * np.eye(grams.shape[-1])
    return np.asarray((np.linalg.solve(ridged, moments) * moments).sum(axis=(1, 2)))


def _sparse_test(inputs: Floats, gains: Floats, terms: int) -> Floats:
    """Weights for a few inputs and the bias, whose sum is positive where the gains are."""
    targets, importance = (gains > 0).astype(float), np.abs(gains) / np.abs(gains).mean()
    path = elimination(*logistic(inputs, targets, LOGISTIC_RIDGE, NEWTON_STEPS, importance))
    kept = [index for worth, index in path[-terms:] if worth > SIGNIFICANT] + [-1]
    weights = np.zeros(inputs.shape[1])
    weights[kept] = logistic(inputs[:, kept], targets, LOGISTIC_RIDGE, NEWTON_STEPS, importance)[0]
    return weights
