"""Whether two trees offer the same options: proven over boxes, or else tried on samples."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice, product
from random import Random
from typing import Any, Literal, NamedTuple

from sexp_rgp.ir.interface import Variable
from sexp_rgp.syntax.forms import Form
from sexp_rgp.syntax.printer import brief
from sexp_rgp.trees.boxes import Box, Interval, Space
from sexp_rgp.trees.checking.bindings import unbound, unevenly_bound
from sexp_rgp.trees.checking.fingerprints import SAMPLES, respelled
from sexp_rgp.trees.checking.pairing import Obligation, Pairing
from sexp_rgp.trees.checking.sampling import SampleRunner, Unusable, sample
from sexp_rgp.trees.meanings import ARITHMETIC, COMPARISONS, Meanings
from sexp_rgp.trees.terms import TRUE, Term, from_form, name, subterms, to_form
from sexp_rgp.worlds.world import World

# One unit of work is one box tested; a node evaluated costs about this many.
EVALUATION_WORK = 12
PLACE_WORK = 4000  # to spell out one box and run both trees in it
DEFAULT_WORK = 4_000_000
MAX_DIFFERENCES = 1000
# Samples in all, and in one box, before it is taken that no difference will be found there.
MAX_SAMPLES, SAMPLES_PER_BOX = 4000, 200


class Counterexample(NamedTuple):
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


class Equivalence(NamedTuple):
    verdict: Literal["proven", "sampled", "different"]
    differences: tuple[Counterexample, ...] = ()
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
) -> Equivalence:
    """Compare two controllers in every state within the world's bounds.

    A function among `definitions` is taken to be the same on both sides, and is not run.
    """
    terms = from_form(left), from_form(right)
    meanings = Meanings(world, [from_form(form) for form in definitions], *terms)
    return compare_terms(*terms, meanings, work)


def compare_terms(
    left: Term, right: Term, meanings: Meanings, work: int, *, same_sums: bool = False
) -> Equivalence:
    """`same_sums` says that sums are expected to differ in spelling alone, as after rewriting."""
    if left is right:
        return Equivalence("proven")
    a = unbound(left, right, meanings)
    a, b, guessed = respelled(a, right, meanings) if same_sums else (a, right, False)
    pairing = Pairing(meanings, a, b)
    most = min(MAX_DIFFERENCES, work // PLACE_WORK)
    doubts = pairing.doubts(a, b, work, most)
    if not doubts:
        return Equivalence("sampled", (), False, SAMPLES) if guessed else Equivalence("proven")
    search = _Search(left, right, pairing.space, work // 3)
    places = list(islice(_places(doubts, pairing.space), most + 1))
    found = search.within(places[:most])
    exact = pairing.finished and not (guessed or pairing.space.blurred)
    complete = exact and len(found) == len(places) > 0
    if not found:
        search.work = work // 3
        found = search.anywhere()
    return Equivalence("different" if found else "sampled", tuple(found), complete, search.samples)


class _DoubtfulBox(NamedTuple):
    box: dict[str, Interval]
    conditions: tuple[tuple[Term, bool], ...]


def _places(doubts: Sequence[Obligation], space: Space) -> Iterator[_DoubtfulBox]:
    """The doubtful regions as plain boxes, joined where the same two sides meet."""
    regions: dict[object, list[Box]] = {}
    for left, right, region in doubts:
        regions.setdefault((frozenset(left), frozenset(right)), []).extend(region)
    boxes = dict.fromkeys(box for region in regions.values() for box in space.merged(region))
    for box in boxes:
        opaque = [
            (test, bool(box & slab.left_out))
            for test, slab in space.opaque.items()
            if box & slab.field
        ]
        cut = {subject: axis for subject, axis in space.axes.items() if box & axis.field}
        for intervals in product(*(axis.intervals(box) for axis in cut.values())):
            place, sums = {}, []
            for (subject, axis), interval in zip(cut.items(), intervals, strict=True):
                if axis.ordered:
                    place[axis.variable.name] = interval
                else:
                    sums += [(test, True) for test in interval.tests(subject)]
            yield _DoubtfulBox(place, (*sums, *opaque))


class _Search:
    """Looks for states where two trees differ. The same trees always get the same samples."""

    def __init__(self, left: Term, right: Term, space: Space, work: int) -> None:
        self.left, self.right, self.space, self.work = left, right, space, work
        self.meanings = space.meanings
        self.samples = self._attempts = 0
        self._random = Random(0)
        self._unpaired = unevenly_bound(left, right, self.meanings)
        lists = [term for term in subterms(left, right) if term.args]
        tests = {t.args[0] for t in lists if t.head in ("if", "when", "unless", "not", "null")}
        tests.update(part for t in lists if t.head in ("and", "or") for part in t.args)
        numeric = ARITHMETIC | COMPARISONS
        operands = {part for t in lists if t.head in numeric for part in t.args}
        self._flags, self._numeric = tests - operands, {part.head for part in operands}

    def within(self, places: Sequence[_DoubtfulBox]) -> list[Counterexample]:
        found: dict[int, Counterexample] = {}
        for attempt, index in enumerate(cycle(range(len(places)))):
            turn = attempt // len(places)
            spent = self.work < 0 or self._attempts > MAX_SAMPLES or turn >= SAMPLES_PER_BOX
            if spent or len(found) == len(places):
                break
            if index not in found and (difference := self._try(places[index], turn == 0)):
                found[index] = difference
        return [found[index] for index in sorted(found)]

    def anywhere(self) -> list[Counterexample]:
        """A last few samples, which heed no conditions and so never go to waste."""
        for attempt in range(SAMPLES_PER_BOX):
            if self.work < 0 and attempt >= 4:
                break
            if difference := self._try(_DoubtfulBox({}, ()), central=False):
                numbers = {n: v for n, v in difference.state.items() if type(v) in (int, float)}
                return [difference._replace(box={n: Interval(v, v) for n, v in numbers.items()})]
        return []

    def _try(self, place: _DoubtfulBox, central: bool) -> Counterexample | None:
        state: dict[str, Any] = {}

        def look_up(term: Term) -> Any:
            variable = self.meanings.observation(term) or Variable(
                term.name or repr(term), -math.inf, math.inf
            )
            if variable.name not in state:
                state[variable.name] = self._value(term, variable, place, central)
            return state[variable.name]

        self._attempts += 1
        runner = SampleRunner(self.meanings, look_up, self._numeric, self._attempts, self._unpaired)
        try:
            if any(runner.holds(test) != holds for test, holds in place.conditions):
                return None
            left, right = runner.outcomes(self.left), runner.outcomes(self.right)
        except Unusable:
            return None
        finally:
            self.work -= EVALUATION_WORK * (runner.work + 8)
        self.samples += 1
        if left.options == right.options:
            return None
        world = self.meanings.world
        observations = [variable.name for variable in world.observations] if world else []
        state = {variable: look_up(name(variable)) for variable in observations} | state
        conditions = tuple((to_form(test), holds) for test, holds in place.conditions)
        sides = tuple(sorted(left.options)), tuple(sorted(right.options))
        return Counterexample(place.box, conditions, state, *sides, left.certain and right.certain)

    def _value(self, term: Term, variable: Variable, place: _DoubtfulBox, central: bool) -> Any:
        observed = self.meanings.observation(term) is not None
        if term in self._flags and not observed:
            return self._random.choice([None, None, TRUE.value, 7])
        interval = place.box.get(variable.name, Interval(variable.low, variable.high))
        axis = self.space.axis(term)
        if axis and variable.name not in place.box and not central and self._random.random() < 0.5:
            cell = self._random.randrange(axis.cells)
            interval = axis.interval(cell, cell + 1)
        with suppress(OverflowError):
            value = sample(interval, variable.integer, central, self._random)
            whole = not observed and value == int(value) and self._random.random() < 0.5
            return int(value) if variable.integer or whole else value
        raise Unusable
