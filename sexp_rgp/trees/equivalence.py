"""Whether two trees offer the same options: proven over boxes, or else tried on samples."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice, product
from random import Random
from typing import Any, Literal, NamedTuple

from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import brief
from sexp_rgp.trees.boxes import Box, Interval, Space
from sexp_rgp.trees.meanings import ARITHMETIC, COMPARISONS, Meanings
from sexp_rgp.trees.pairing import Pair, Pairing
from sexp_rgp.trees.sampling import Evaluator, Unusable
from sexp_rgp.trees.terms import TRUE, Term, from_form, name, subterms, to_form
from sexp_rgp.worlds.world import Variable, World

# One unit of work is one box tested; a node evaluated costs about this many.
EVALUATION_WORK = 12
DEFAULT_WORK = 4_000_000
MAX_DIFFERENCES = 1000
MAX_CONDITIONS = 64
# Samples in all, and in one box, before it is taken that no difference will be found there.
MAX_SAMPLES, SAMPLES_PER_BOX = 4000, 200


class Difference(NamedTuple):
    """A box, and one state in it where the trees were run and offered different options."""

    box: dict[str, Interval]  # a variable that is not named may have any value
    conditions: tuple[tuple[Form, bool], ...]  # other tests, and whether each holds
    state: dict[str, Any]
    left: tuple[str, ...]
    right: tuple[str, ...]
    certain: bool  # False if it rests on what an unknown function might give

    def where(self) -> str:
        parts = [interval.describe(variable) for variable, interval in self.box.items()]
        parts += [brief(test) if holds else f"not {brief(test)}" for test, holds in self.conditions]
        return ", ".join(parts) or "everywhere"


class Comparison(NamedTuple):
    verdict: Literal["proven", "sampled", "different"]
    differences: tuple[Difference, ...] = ()
    complete: bool = True  # it is proven that the trees agree outside the differences' boxes
    samples: int = 0

    @property
    def same(self) -> bool:
        return self.verdict != "different"


def compare(
    left: Form,
    right: Form,
    world: World | None = None,
    definitions: Iterable[Form] = (),
    *,
    work: int = DEFAULT_WORK,
) -> Comparison:
    """Compare two controllers in every state within the world's bounds.

    A function among `definitions` is taken to be the same on both sides, and is not run.
    """
    terms = from_form(left), from_form(right)
    meanings = Meanings(world, [from_form(form) for form in definitions], *terms)
    return compare_terms(*terms, meanings, work)


def compare_terms(left: Term, right: Term, meanings: Meanings, work: int) -> Comparison:
    if left is right:
        return Comparison("proven")
    pairing = Pairing(meanings, left, right)
    doubts = pairing.doubts(left, right, work)
    if not doubts:
        return Comparison("proven")
    search = _Search(left, right, pairing.space, work)
    places = list(islice(_places(doubts, pairing.space), MAX_DIFFERENCES + 1))
    found = search.within(places[:MAX_DIFFERENCES])
    complete = len(found) == len(places) and pairing.finished and not pairing.space.blurred
    if not found:
        found = search.anywhere()
    return Comparison("different" if found else "sampled", tuple(found), complete, search.samples)


class _Place(NamedTuple):
    box: dict[str, Interval]
    conditions: tuple[tuple[Term, bool], ...]


def _places(doubts: Sequence[Pair], space: Space) -> Iterator[_Place]:
    """The doubtful regions as plain boxes, joined where the same two sides meet."""
    regions: dict[object, list[Box]] = {}
    for left, right, region in doubts:
        regions.setdefault((frozenset(left), frozenset(right)), []).extend(region)
    boxes = dict.fromkeys(box for region in regions.values() for box in space.merged(region))
    tests = {slab.field.bit_length() - 2: test for test, slab in space.opaque.items()}
    any_test = sum(slab.field for slab in space.opaque.values())
    axes = [axis for axis in space.axes.values() if axis.ordered]
    for box in boxes:
        conditions: list[tuple[Term, bool]] = []
        decided = box & any_test
        while decided and len(conditions) < MAX_CONDITIONS:
            bit = decided.bit_length() - 1
            conditions.append((tests[bit], True) if bit in tests else (tests[bit - 1], False))
            decided ^= 1 << bit
        cut = [axis for axis in axes if box & axis.field]
        names = [axis.variable.name for axis in cut]
        for intervals in product(*(axis.intervals(box) for axis in cut)):
            yield _Place(dict(zip(names, intervals, strict=True)), tuple(reversed(conditions)))


class _Search:
    """Looks for states where two trees differ. The same trees always get the same samples."""

    def __init__(self, left: Term, right: Term, space: Space, work: int) -> None:
        self.left, self.right, self.space, self.work = left, right, space, work
        self.meanings = space.meanings
        self.samples = self._attempts = 0
        self._random = Random(0)
        lists = [term for term in subterms(left, right) if term.args]
        tests = {t.args[0] for t in lists if t.head in ("if", "when", "unless", "not", "null")}
        tests.update(part for t in lists if t.head in ("and", "or") for part in t.args)
        numeric = ARITHMETIC | COMPARISONS
        self._flags = tests - {part for t in lists if t.head in numeric for part in t.args}

    def within(self, places: Sequence[_Place]) -> list[Difference]:
        found: dict[int, Difference] = {}
        for attempt, index in enumerate(cycle(range(len(places)))):
            turn = attempt // len(places)
            spent = self.work < 0 or self._attempts > MAX_SAMPLES or turn >= SAMPLES_PER_BOX
            if spent or len(found) == len(places):
                break
            if index not in found and (difference := self._try(places[index], turn == 0)):
                found[index] = difference
        return [found[index] for index in sorted(found)]

    def anywhere(self) -> list[Difference]:
        """A last few samples, which heed no conditions and so never go to waste."""
        for attempt in range(SAMPLES_PER_BOX // 4):
            if self.work < 0 and attempt >= 4:
                break
            if difference := self._try(_Place({}, ()), central=False):
                numbers = {n: v for n, v in difference.state.items() if type(v) in (int, float)}
                return [difference._replace(box={n: Interval(v, v) for n, v in numbers.items()})]
        return []

    def _try(self, place: _Place, central: bool) -> Difference | None:
        state: dict[str, Any] = {}

        def look_up(term: Term) -> Any:
            variable = self.meanings.observation(term) or Variable(repr(term), -math.inf, math.inf)
            if variable.name not in state:
                state[variable.name] = self._value(term, variable, place, central)
            return state[variable.name]

        self._attempts += 1
        evaluator = Evaluator(self.meanings, look_up, self._attempts)
        try:
            if any(evaluator.holds(test) != holds for test, holds in place.conditions):
                return None
            left, right = evaluator.outcomes(self.left), evaluator.outcomes(self.right)
        except Unusable:
            return None
        finally:
            self.work -= EVALUATION_WORK * (evaluator.work + 8)
        self.samples += 1
        if left.options == right.options:
            return None
        world = self.meanings.world
        observations = [variable.name for variable in world.observations] if world else []
        state = {variable: look_up(name(variable)) for variable in observations} | state
        conditions = tuple((to_form(test), holds) for test, holds in place.conditions)
        sides = tuple(sorted(left.options)), tuple(sorted(right.options))
        return Difference(place.box, conditions, state, *sides, left.certain and right.certain)

    def _value(self, term: Term, variable: Variable, place: _Place, central: bool) -> Any:
        observed = self.meanings.observation(term) is not None
        if term in self._flags and not observed:
            return self._random.choice([None, None, TRUE.value, 7])
        interval = place.box.get(variable.name, Interval(variable.low, variable.high))
        axis = self.space.axis(term)
        if axis and variable.name not in place.box and not central and self._random.random() < 0.5:
            cell = self._random.randrange(axis.cells)
            interval = axis.interval(cell, cell + 1)
        with suppress(OverflowError):
            value = _sample(interval, variable.integer, central, self._random)
            whole = not observed and value == int(value) and self._random.random() < 0.5
            return int(value) if variable.integer or whole else value
        raise Unusable


def _sample(interval: Interval, integer: bool, central: bool, random: Random) -> float:
    """A number in the interval, often at an end or at zero, where mistakes gather."""
    low, high = float(interval.low), float(interval.high)
    reach = 1.0 if central else 10.0 ** random.randint(-1, 2)
    if low == -math.inf:
        low = min(0.0, high) - reach * max(1.0, abs(high) if high < math.inf else 0.0)
    elif not interval.has_low or low < interval.low:
        low = math.nextafter(low, math.inf)
    if high == math.inf:
        high = max(0.0, low) + reach * max(1.0, abs(low))
    elif not interval.has_high or high > interval.high:
        high = math.nextafter(high, -math.inf)
    if low > high:
        raise Unusable
    share = 0.5 if central else random.random()
    inside = min(max(low * (1 - share) + high * share, low), high)
    if integer:
        return min(max(round(inside), math.ceil(low)), math.floor(high))
    others = [] if central else [low, high, 0.0, -0.0, float(round(inside)), inside, inside]
    wanted = [round(inside, 6), inside][: 1 + (not central)] + others
    return random.choice([value for value in wanted if low <= value <= high] or [inside])
