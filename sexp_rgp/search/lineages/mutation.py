"""New trees, and changes to the shape of old ones, aimed by the states that an agent has met."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from sexp_rgp import operators as op
from sexp_rgp.ir.tree import Node, Path, UserFunction, constant, fixed, operation
from sexp_rgp.operators import Type
from sexp_rgp.search.constraints import constraints_of, count_constants
from sexp_rgp.search.lineages.probing import FAR, Probe, Site, States, controls_at, tests_at
from sexp_rgp.search.lineages.sums import ONE, WeightedTerm, is_threshold, sum_of, terms_of
from sexp_rgp.search.primitive_set import action_primitives
from sexp_rgp.worlds.world import World

Item = TypeVar("Item")
Mutation = Callable[[Node, list[Site]], Node | None]

MAX_TERMS = 64
FIRST_TERMS = (1, 1, 2, 2, 3, 10)
PRODUCT_DEGREES, MAX_NEW_TERMS = (1, 2, 2, 2, 3, 3), 20
P_ARITHMETIC = 0.12  # that a new feature is a product or a magnitude
FEW_ERRORS = 2  # summed errors, which are then as common in trees as observations are
P_MEMORY, P_OSCILLATOR, P_LIMIT = 0.4, 0.8, 0.6  # that it is a memory term, and of which kind
P_UNUSED_ACTION = 0.7  # that a split brings in an action that the tree lacks, if there is one
P_USER_PRIMITIVE = 0.4  # that a new test, number or action is one of the user's, if there is one


class Mutator:
    """Each mutation takes a tree and its sites, and gives None where it does not apply."""

    def __init__(self, probe: Probe, random: np.random.Generator, max_tests: int) -> None:
        self.probe, self.random, self.max_tests = probe, random, max_tests
        self.world = world = probe.primitives.world
        self.bounds = np.clip([(c.low, c.high) for c in world.controls], -FAR, FAR).reshape(-1, 2)
        self.constraints = constraints_of(world)
        self.can_sum = self.constraints.operators >= {op.ADD, op.MULTIPLY}
        actions = [] if world.controls else action_primitives(world)
        self.leaves = [Node(one.code, one.value) for one in actions if one.result == Type.ACTION]
        if adds_choices(world) and not world.controls:
            self.leaves = [Node(op.ACT, action) for action in range(len(world.actions))]
        self.features = [Node(op.OBSERVATION, index) for index in self.constraints.observations]
        self.memory = memory = probe.primitives.memory
        self.features += memory.features(op.DELTA)
        self.memory_terms = memory.features(op.CLOCK, op.INTEGRAL, op.SMOOTH)
        if len(errors := memory.errors) <= FEW_ERRORS:
            self.features += errors
            self.memory_terms += errors * 3
        self.user_primitives: dict[Type, list[UserFunction]] = {type_: [] for type_ in Type}
        for function, result in probe.primitives.members:
            if result == Type.NUMBER and not function.parameters:
                self.features.append(Node(op.CALL, function))
            else:
                self.user_primitives[result].append(function)

    # One that is listed twice is twice as likely. Stored lists of bound methods would be a cycle,
    # which keeps each generation's probe, and its megabyte, until a full collection.
    @property
    def growth(self) -> list[Mutation]:
        return [*[self.split] * 3, *[self.add_term] * 2, self.join_test]

    @property
    def shrinkage(self) -> list[Mutation]:
        return [self.drop_term, self.drop_term, self.prune, self.prune_dead]

    @property
    def exchanges(self) -> list[Mutation]:
        return [self.change_leaf, self.change_test, self.nudge]

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.random.random() * len(items))]

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def mutant(self, tree: Node, sites: list[Site], mutations: Sequence[Mutation]) -> Node:
        """The tree after one of these mutations, or as it was if none is found that applies."""
        for _ in range(10):
            changed = self.pick(mutations)(tree, sites)
            if changed is not None and changed != tree and self.is_allowed(changed, tree):
                return changed
        return tree

    def is_allowed(self, tree: Node, parent: Node) -> bool:
        """A user's program may be over the limit on tests, but it cannot grow further."""
        # Tuning trims a sum that has too many constants, so only tests count towards that limit.
        tests, constraints = self.probe.primitives.count_tests(tree), self.constraints
        unlimited = constraints._replace(max_constants=np.inf)
        if constraints.are_narrow and not unlimited.allows(self.memory.bound(tree)):
            return False
        most = min(self.max_tests, constraints.max_constants)
        return tests <= most or tests <= self.probe.primitives.count_tests(parent)

    def new_tree(self, states: States, tests: int) -> Node:
        tree = self.new_leaf(states)
        for _ in range(tests):
            tree = self.mutant(tree, self.probe.actions(tree, states), [self.split])
        return tree

    def linear_tree(self, states: States) -> Node:
        """Each control at the middle of its range, with a weight of zero for every feature."""
        tree = operation(op.CONTROL, *map(constant, self.bounds.mean(axis=1)))
        return self.with_every_term(tree, states)

    def new_leaf(self, states: States) -> Node:
        if leaf := self.user_primitive(Type.ACTION, states):
            return leaf
        if not self.world.controls:
            return self.pick(self.leaves)
        numbers = []
        for low, high in self.bounds:
            if self.chance(0.3) or not self.can_sum:
                numbers.append(constant(self.pick((low, high, self.random.uniform(low, high)))))
            else:
                terms = self.new_terms(states, (high - low) * 2 ** self.random.uniform(-2, 1))
                numbers.append(sum_of([*terms, WeightedTerm(constant((low + high) / 2), ONE)]))
        return operation(op.CONTROL, *numbers)

    def new_feature(self, states: States) -> Node:
        if feature := self.user_primitive(Type.NUMBER, states):
            return feature
        if self.memory_terms and self.chance(P_MEMORY):
            return self.new_memory_term(states)
        feature = self.pick(self.features)
        if self.chance(P_ARITHMETIC) and not is_whole(feature, self.world):
            code = self.pick((op.MULTIPLY, op.ABS))
            if code in self.constraints.operators:
                is_product = code == op.MULTIPLY
                return self._product(self.features, 2) if is_product else operation(code, feature)
        return feature

    def new_memory_term(self, states: States) -> Node:
        term = self.pick(self.memory_terms)
        tree, values = self.memory.tree_of(term), self.probe.values(term, states)
        if tree.code == op.CLOCK and self.can_sum and op.SIN in self.constraints.operators:
            period = np.exp(self.random.uniform(*np.log([4, max(values.max(), 4)])))
            turning = operation(op.MULTIPLY, constant(2 * np.pi / period), term)
            phase = constant(self.random.uniform(-np.pi, np.pi))
            wave = operation(op.SIN, operation(op.ADD, turning, phase))
            return wave if self.chance(P_OSCILLATOR) else term
        if self.memory.is_unlimited(term) and self.chance(P_LIMIT):
            limit = np.abs(values).mean() * 2 ** self.random.uniform(-4, 1)
            return term.with_args([constant(limit or 1.0)])
        return term

    def new_terms(self, states: States, spread: float) -> list[WeightedTerm]:
        count = min(self.pick(FIRST_TERMS) if self.can_sum else 1, len(self.features))
        features = dict.fromkeys(self.new_feature(states) for _ in range(count))
        weights = self.random.normal(0, spread, len(features))
        return [
            WeightedTerm(constant(weight / self.probe.spread(feature, states)), feature)
            for weight, feature in zip(weights.tolist(), features, strict=True)
        ]

    def new_test(self, states: States) -> Node:
        """A test whose boundary passes through a state that was met, or else through zero."""
        if test := self.user_primitive(Type.TEST, states):
            return test
        terms, code = self.new_terms(states, 1.0), self.pick((op.LESS, op.GREATER))
        number = terms[0].feature if len(terms) == 1 else sum_of(terms)
        values = self.probe.values(number, states)
        if is_whole(number, self.world):
            low, high = sorted((self.pick(values.tolist()), self.pick(values.tolist())))
            if low != high and self.chance(0.2):
                return operation(op.BETWEEN, fixed(low), number, fixed(high))
            return operation(
                self.pick((op.AT_MOST, op.AT_LEAST, op.EQUAL)),
                number,
                fixed(self.pick((low, high))),
            )
        at_zero = values.min() < 0 < values.max() and self.chance(0.3)
        return operation(
            code, number, constant(0 if at_zero else values[self.random.integers(len(values))])
        )

    def user_primitive(self, type_: Type, states: States) -> Node | None:
        if not self.user_primitives[type_] or not self.chance(P_USER_PRIMITIVE):
            return None
        function, arguments = self.pick(self.user_primitives[type_]), []
        for parameter in function.parameters:
            feature = self.pick(self.features)
            seen = constant(self.pick(self.probe.values(feature, states).tolist()))
            plain = feature if self.chance(0.6) else seen
            is_test = parameter.type == Type.TEST
            arguments.append(operation(op.LESS, feature, seen) if is_test else plain)
        return Node(op.CALL, function, tuple(arguments))

    def split(self, tree: Node, sites: list[Site]) -> Node | None:
        site = self.pick([site for site in sites if site.share > 0])
        leaf = self.new_leaf(site.states)
        unused = [new for new in self.leaves if all(new != other.node for other in sites)]
        if unused and self.chance(P_UNUSED_ACTION):
            leaf = self.pick(unused)
        new = operation(op.IF, self.new_test(site.states), leaf, site.node)
        return None if leaf == site.node else tree.put(site.path, new)

    def join_test(self, tree: Node, sites: list[Site]) -> Node | None:
        if not (tests := _tests(sites)):
            return None
        site = self.pick(tests)
        joined = operation(self.pick((op.AND, op.OR)), site.node, self.new_test(site.states))
        return tree.put(site.path, joined)

    def prune(self, tree: Node, sites: list[Site]) -> Node | None:
        forks = [(path, node) for path, node in tree.walk() if node.code in (op.IF, op.AND, op.OR)]
        if not forks:
            return None
        path, node = self.pick(forks)
        return tree.put(path, self.pick(node.args[-2:]))

    def prune_dead(self, tree: Node, sites: list[Site]) -> Node | None:
        """Drop every branch that no sampled state reaches."""
        dead = {site.path for site in sites if site.share == 0}

        def live_part(node: Node, path: Path) -> Node:
            if node.code != op.IF:
                return node
            live = [live_part(node.args[i], (*path, i)) for i in (1, 2) if (*path, i) not in dead]
            return live[0] if len(live) == 1 else operation(op.IF, node.args[0], *live)

        return live_part(tree, ()) if dead else None

    def change_leaf(self, tree: Node, sites: list[Site]) -> Node | None:
        site = self.pick([site for site in sites if site.node.code != op.IF])
        return tree.put(site.path, self.new_leaf(site.states))

    def change_test(self, tree: Node, sites: list[Site]) -> Node | None:
        if not (tests := _tests(sites)):
            return None
        site = self.pick(tests)
        return tree.put(site.path, self.new_test(site.states))

    def nudge(self, tree: Node, sites: list[Site]) -> Node | None:
        """Move a threshold to another value that was seen, or a whole number by one."""
        if not (tests := _tests(sites)):
            return None
        site = self.pick(tests)
        if is_threshold(site.node):
            seen = self.pick(self.probe.values(site.node.args[0], site.states).tolist())
            return tree.put((*site.path, 1), site.node.args[1]._replace(value=seen))
        if not (
            whole := [pair for pair in site.node.walk(site.path) if pair[1].code == op.COORDINATE]
        ):
            return None
        path, node = self.pick(whole)
        return tree.put(path, fixed(node.value + self.pick((-1, 1))))

    def add_term(self, tree: Node, sites: list[Site]) -> Node | None:
        if not (sums := _sums(sites)):
            return None
        site = self.pick(sums)
        terms, feature = terms_of(site.node), self.new_feature(site.states)
        if len(terms) >= MAX_TERMS or feature in [term.feature for term in terms]:
            return None
        spread = self.probe.spread(site.node, site.states) / self.probe.spread(feature, site.states)
        weight = self.random.normal(0, spread * 2 ** self.random.uniform(-4, 0))
        return self._with_terms(tree, site, [*terms, WeightedTerm(constant(weight), feature)])

    def drop_term(self, tree: Node, sites: list[Site]) -> Node | None:
        if not (sums := [site for site in _sums(sites) if site.node.code == op.ADD]):
            return None
        site = self.pick(sums)
        terms = terms_of(site.node)
        # The least important of two, so that the idle go first and none is safe.
        dropped = min(
            self.pick(terms), self.pick(terms), key=lambda t: self.probe.importance(t, site.states)
        )
        return self._with_terms(tree, site, [term for term in terms if term is not dropped])

    def with_every_term(self, tree: Node, states: States) -> Node:
        """The same controller, with a weight of zero to tune for each feature that a sum lacks."""
        for site in _sums(self.probe.actions(tree, states)) if self.can_sum else ():
            terms, is_control = terms_of(site.node), tree.at(site.path[:-1]).code == op.CONTROL
            wanted = [*self.features, ONE] if is_control else self.features
            missing = [f for f in wanted if f not in [term.feature for term in terms]]
            self.random.shuffle(order := np.arange(len(missing)))
            terms += [
                WeightedTerm(constant(0), missing[i])
                for i in order[: max(0, MAX_TERMS - len(terms))]
            ]
            tree = tree.put(site.path, sum_of(terms))
        return tree

    def with_products(self, tree: Node, states: States, limit: float) -> Node:
        """The same controller, with weights of zero for some products of its features."""
        paths = [site.path for site in _sums(self.probe.actions(tree, states)) if site.share > 0]
        features = [one for one in self.features if not is_whole(one, self.world)]
        room = int(limit - count_constants(tree)) if paths and features and self.can_sum else 0
        for _ in range(min(room, MAX_NEW_TERMS)):
            path, feature = self.pick(paths), self._product(features, self.pick(PRODUCT_DEGREES))
            if self.memory_terms and self.chance(P_MEMORY):
                feature = self.new_memory_term(states)
            terms = terms_of(tree.at(path))
            if feature not in [term.feature for term in terms]:
                tree = tree.put(path, sum_of([*terms, WeightedTerm(constant(0), feature)]))
        return tree

    def with_limits(self, tree: Node, states: States) -> Node:
        """Some integrals that have no limit get one to tune, against windup."""
        for path, node in list(tree.walk()) if self.memory_terms else ():
            if self.memory.is_unlimited(node) and self.chance(P_LIMIT):
                sizes = np.abs(self.probe.values(node, states))
                limit = np.quantile(sizes, self.random.uniform(0.6, 1))
                tree = tree.put(path, node.with_args([constant(limit or 1.0)]))
        return tree

    def _product(self, features: list[Node], degree: int) -> Node:
        factors = sorted((self.pick(features) for _ in range(degree)), key=features.index)
        return operation(op.MULTIPLY, *factors) if degree > 1 else factors[0]

    def _with_terms(self, tree: Node, site: Site, terms: list[WeightedTerm]) -> Node:
        """Change a sum. Its test's boundary goes on passing through the states nearest to it."""
        number, parent = sum_of(terms), tree.at(site.path[:-1])
        if parent.code == op.CONTROL:
            return tree.put(site.path, number)
        old, threshold = self.probe.values(site.node, site.states), parent.args[1]
        nearest = np.argsort(np.abs(old - threshold.value), kind="stable")[: len(old) // 8 + 1]
        shift = float((self.probe.values(number, site.states) - old)[nearest].mean())
        moved = threshold._replace(value=threshold.value + (shift if self.chance(0.7) else 0.0))
        return tree.put(site.path[:-1], operation(parent.code, number, moved))


def is_whole(node: Node, world: World) -> bool:
    is_own = node.code == op.OBSERVATION and node.value < len(world.observations)
    return is_own and world.observations[int(node.value)].integer


def adds_choices(world: World) -> bool:
    """Whether choices are put in a few trees. On maps and tables, any leaf may have one."""
    is_table = world.is_whole and not world.controls and not world.model
    return world.settings.algorithm in ("rgp", "lamarck") and not (world.monitored or is_table)


def _tests(sites: list[Site]) -> list[Site]:
    return [test for site in sites for test in tests_at(site)]


def _sums(sites: list[Site]) -> list[Site]:
    """The left side of each threshold, and each control."""
    thresholds = [test for test in _tests(sites) if is_threshold(test.node)]
    lefts = [test._replace(path=(*test.path, 0), node=test.node.args[0]) for test in thresholds]
    return lefts + [control for site in sites for control in controls_at(site)]
