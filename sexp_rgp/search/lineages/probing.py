"""What the parts of a tree do in the states that its agent has really met."""

import math
import threading
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sexp_rgp import operators as op
from sexp_rgp.engine import kernels
from sexp_rgp.engine.compiler import bound
from sexp_rgp.engine.genome import MAX_NODES, NODE
from sexp_rgp.engine.walking import Agent, new_agent
from sexp_rgp.ir.interface import Variable
from sexp_rgp.ir.tree import Node, Path, constant, operation
from sexp_rgp.operators import Family
from sexp_rgp.search.lineages.sums import ONE, WeightedTerm, is_threshold, sum_of, terms_of
from sexp_rgp.search.lineages.user_primitives import UserPrimitives
from sexp_rgp.search.racing import Floats

States: TypeAlias = NDArray[np.float64]

FEW_STATES = 8  # below this, a place borrows its parent's states to judge ranges by
FAR = 1e3  # stands in for a control's bound where that is further, or infinite
PRECISION = 0.01  # constants are rounded to about this fraction of their scale
FEW_TERMS = 6  # a sum of more takes shorter steps in each, and so shifts no further
LEAST_SPREAD = 0.05  # of a feature, as a part of its size, since later trees may vary it more
_PLAIN = op.CONSTANT, op.OBSERVATION


class Whitening(NamedTuple):
    ridge: float = 0.2  # on the features' correlations; a large one leaves only their scaling
    bias: float = 1.0  # the length of the steps that shift a sum's mean, beside the others'
    range: float = 0.0  # a feature's least spread, as a part of its range


FULL = Whitening()


class Site(NamedTuple):
    """A subtree, and the sampled states in which control reaches it."""

    path: Path
    node: Node
    states: States
    share: float  # of all the states


class Probe:
    def __init__(self, primitives: UserPrimitives) -> None:
        self.primitives = primitives
        self._own = threading.local()
        examples = np.zeros(1, NODE), self._agent(), np.zeros((1, 1)), np.zeros(1)
        self._evaluate = bound(kernels.evaluate, examples)

    def _agent(self) -> Agent:
        """This thread's."""
        if not hasattr(self._own, "agent"):
            agent, memory = (
                new_agent(self.primitives.world, MAX_NODES, False),
                self.primitives.memory,
            )
            self._own.agent = agent._replace(observation=np.zeros(memory.first + len(memory.terms)))
        return self._own.agent  # type: ignore[no-any-return]

    def values(self, node: Node, states: States) -> NDArray[np.float64]:
        """A number's value in each state, or a test's as 1 or 0. A failure counts as 0."""
        if node.code == op.OBSERVATION:
            column = states[:, int(node.value)]
            if node.args and self.primitives.memory.is_unlimited(node.with_args(())):
                return column.clip(-abs(node.args[0].value), abs(node.args[0].value))
            return column
        if node.code == op.CONSTANT:
            return np.full(len(states), node.value)
        if node.code == op.MULTIPLY and all(a.code in _PLAIN for a in node.args):
            return np.asarray(math.prod(self.values(arg, states) for arg in node.args))
        values = np.zeros(len(states))
        genome = self.primitives.flatten_plain(self.primitives.expanded(_pure(node))).genome
        self._evaluate(genome, self._agent(), np.ascontiguousarray(states), values)
        return values

    def spread(self, node: Node, states: States) -> float:
        values = self.values(node, states)
        return _deviation(values) or float(np.abs(values).max()) or 1.0

    def actions(self, tree: Node, states: States) -> list[Site]:
        """Every `if` and every leaf."""
        sites, waiting = [], [(Site((), tree, states, 1.0), states)]
        while waiting:
            site, reaching = waiting.pop()
            sites.append(site)
            if site.node.code == op.IF:
                holds = self.values(site.node.args[0], reaching) != 0
                for branch, own in ((1, reaching[holds]), (2, reaching[~holds])):
                    enough = own if len(own) >= FEW_STATES else site.states
                    path, node = (*site.path, branch), site.node.args[branch]
                    waiting.append((Site(path, node, enough, len(own) / len(states)), own))
        return sites

    def scales(self, tree: Node, states: States) -> Floats:
        """For each constant, how far it must move to shift its test or control a good deal."""
        scales = _own_scales(tree)
        for rows, slopes in self._slopes(tree, states):
            scales[rows] = 1 / np.sqrt(np.mean(slopes**2, axis=0))
        return np.clip(scales, 1e-12, 1e12)

    def covariance(self, tree: Node, states: States, whitening: Whitening = FULL) -> Floats:
        """Of steps that shift each test and control a good deal, and alike in all directions.

        They are steps in the weights of features that are centred, scaled and made independent.
        """
        covariance = np.diag(_own_scales(tree) ** 2)
        for rows, slopes in self._slopes(tree, states):
            shortening = min(1, FEW_TERMS / len(rows))
            covariance[np.ix_(rows, rows)] = _whitening(slopes, whitening) * shortening
        return covariance

    def control_size(self, tree: Node, states: States) -> float:
        """The controls' root mean square before clipping, where 0 is mid-range and 1 a bound."""
        squares, controls = 0.0, self.primitives.world.controls
        for site in self.actions(tree, states):
            for control, bounds in zip(controls_at(site), controls, strict=False):
                is_bounded = math.isfinite(bounds.high - bounds.low)
                middle = (bounds.low + bounds.high) / 2 if is_bounded else 0.0
                sizes = (self.values(control.node, control.states) - middle) / _reach(bounds)
                squares += site.share * float(np.mean(sizes.clip(-FAR, FAR) ** 2))
        return math.sqrt(squares / len(controls))

    def _slopes(self, tree: Node, states: States) -> Iterator[tuple[list[int], Floats]]:
        """For each test and control, its constants, and by state its shift for a unit of each."""
        paths = [path for path, node in tree.walk() if node.code == op.CONSTANT]
        rows, numbers = {path: row for row, path in enumerate(paths)}, []
        for site in self.actions(tree, states):
            for test in tests_at(site):
                margin = _margin(test.node)
                numbers.append((test._replace(node=margin), self.spread(margin, test.states)))
            controls = zip(controls_at(site), self.primitives.world.controls, strict=False)
            numbers += [(control, _reach(bounds)) for control, bounds in controls]
        for number, shift in numbers:
            slopes = dict(self._slopes_in(number.node, number.path, number.states))
            # A constant that does nothing here may still do something in a state not yet met.
            inert = [path for path, slope in slopes.items() if np.abs(slope).max() <= 1e-9]
            slopes |= dict.fromkeys(inert, np.ones(len(number.states)))
            # No other can make up for it, nor for an option, since those take turns.
            apart = [p for p in slopes if p in inert or tree.at(p[:-1]).code in op.CHOICES]
            weights = [path for path in slopes if path not in apart]
            for block in filter(None, [weights, *([path] for path in apart)]):
                columns = np.column_stack([slopes[path] for path in block]) / shift
                yield [rows[path] for path in block], np.clip(columns, -1e12, 1e12)

    def _slopes_in(self, number: Node, at: Path, states: States) -> Iterator[tuple[Path, Floats]]:
        if number.code in (op.ADD, op.SUBTRACT) and len(number.args) > 1:
            for position, term in enumerate(number.args):
                sign = -1.0 if position and number.code == op.SUBTRACT else 1.0
                for path, slope in self._slopes_in(term, (*at, position), states):
                    yield path, sign * slope
            return
        for path, node in number.walk():
            if node.code == op.CONSTANT and number.at(path[:-1]).code != op.OBSERVATION:
                is_option = path and number.at(path[:-1]).code in op.CHOICES
                place, step = path[:-1] if is_option else path, 1e-4 * (abs(node.value) or 1.0)
                moved, usual = (
                    self.values(number.put(place, constant(value)), states)
                    for value in (node.value + step, node.value)
                )
                yield at + path, (moved - usual) / step

    def tidy(self, tree: Node, states: States) -> Node:
        """The tree as a person should read it: each test led by a plain feature, digits few."""
        for site in self.actions(tree, states):
            for test in tests_at(site):
                if is_threshold(test.node):
                    tree = tree.put(test.path, self._normalised(test.node, test.states))
        digits = -np.floor(np.log10(self.scales(tree, states) * PRECISION)).astype(int)
        pairs = zip(tree.constants(), digits.tolist(), strict=True)
        return without_zeros(tree.with_constants([round(c.value, n) + 0.0 for c, n in pairs]))

    def importance(self, term: WeightedTerm, states: States) -> float:
        if term.feature == ONE:
            return abs(term.factor)
        return abs(term.factor) * _deviation(self.values(term.feature, states))

    def _normalised(self, test: Node, states: States) -> Node:
        terms = sorted(terms_of(test.args[0]), key=lambda term: -self.importance(term, states))
        unit = terms[0].factor
        if abs(unit) < 1e-12 or terms[0].feature == ONE:
            return test
        scaled = [WeightedTerm(constant(term.factor / unit), term.feature) for term in terms[1:]]
        left = sum_of([WeightedTerm(None, terms[0].feature), *scaled])
        code = test.code if unit > 0 else op.CODES[test.operator.converse]
        return operation(code, left, constant(test.args[1].value / unit))


def _reach(bounds: Variable) -> float:
    half = (bounds.high - bounds.low) / 2
    return min(half, FAR) if 0 < half < math.inf else 1.0


def _own_scales(tree: Node) -> Floats:
    """For a constant whose effect is not measured, such as the rate of a memory term."""
    return np.array([abs(one.value) or 1.0 for one in tree.constants()]).clip(1e-12, 1e12)


def _pure(node: Node) -> Node:
    """With the first option in place of each choice."""
    if node.code in op.CHOICES:
        return _pure(node.args[0])
    return node.with_args([_pure(arg) for arg in node.args]) if node.args else node


def _whitening(slopes: Floats, whitening: Whitening) -> Floats:
    """About the inverse of the slopes' mean product, with no long steps where it is singular."""
    centres, spreads = slopes.mean(axis=0), slopes.std(axis=0)
    sizes = np.hypot(centres, spreads)
    biases = np.flatnonzero(spreads <= 1e-6 * sizes)[-1:]
    centring = np.eye(len(sizes))
    for bias in biases:
        centring[bias] -= centres / centres[bias]
        centring[bias, bias] = 1.0
    centred = slopes @ centring
    least = np.maximum(LEAST_SPREAD * sizes, whitening.range * np.ptp(slopes, axis=0))
    sizes = np.maximum(np.sqrt(np.mean(centred**2, axis=0)), least)
    standard, axes = centred / sizes, centring / sizes
    axes[:, biases] *= whitening.bias
    gram = standard.T @ standard / len(slopes)
    np.fill_diagonal(gram, 1.0 + whitening.ridge)
    gram *= (1.0 + FULL.ridge) / (1.0 + whitening.ridge)
    return np.asarray(axes @ np.linalg.inv(gram) @ axes.T)


def _margin(test: Node) -> Node:
    """A number that moves as the test's boundary does, with its constants in the same places."""
    return operation(op.SUBTRACT, *test.args) if test.code in op.TESTS else test


def _deviation(values: NDArray[np.float64]) -> float:
    """`values.std()`, which on so few numbers spends most of its time checking arguments."""
    gaps = values - np.add.reduce(values) / len(values)
    return math.sqrt(np.add.reduce(gaps * gaps) / len(values))


def tests_at(site: Site) -> Iterator[Site]:
    """The tests that `and`, `or` and `not` join into this `if`'s condition."""
    waiting = [((*site.path, 0), site.node.args[0])] if site.node.code == op.IF else []
    while waiting:
        path, node = waiting.pop()
        if node.operator.family is Family.LOGIC:
            waiting.extend(((*path, position), arg) for position, arg in enumerate(node.args))
        else:
            yield site._replace(path=path, node=node)


def controls_at(site: Site) -> Iterator[Site]:
    for position, node in enumerate(site.node.args if site.node.code == op.CONTROL else ()):
        yield site._replace(path=(*site.path, position), node=node)


def without_zeros(node: Node) -> Node:
    node = node.with_args([without_zeros(arg) for arg in node.args])
    if node.code in (op.ADD, op.MULTIPLY):
        terms = [term for term in terms_of(node) if term.factor != 0]
        return sum_of(
            [
                WeightedTerm(None, t.feature) if t.factor == 1 and t.feature != ONE else t
                for t in terms
            ]
        )
    return node
