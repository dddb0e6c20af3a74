"""Sums and products as polynomials over the real numbers, and a short term for each.

Whatever is not a sum, a product, a quotient or a whole power is a factor with no known structure.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import cache, reduce
from typing import NamedTuple, TypeAlias

from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.terms import Term, apply, atom, subterms

# A constant longer than this is no easier to read than the sum that makes it.
MAX_FOLDED_BITS = 256
# A sum of more terms than this counts as one factor, which keeps the work linear in a tree's size.
MAX_TERMS = 48
MAX_POWER = 64
# The monomials that one pass may multiply out or write, before it stops expanding and factoring.
WORK = 60_000

# Factors with their powers, which may be negative, in the order in which they were first met.
Monomial: TypeAlias = tuple[tuple[Term, int], ...]
Coefficient: TypeAlias = int | Fraction  # an int where it can be, which is far quicker
Polynomial: TypeAlias = dict[Monomial, Coefficient]

_WRITTEN = ("+", "-", "*", "/", "expt")
_REAL_FUNCTIONS = ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt", "abs", "min", "max")


class _Reading(NamedTuple):
    collected: Polynomial  # with like terms gathered
    expanded: Polynomial  # with products multiplied out too
    # Even those that cancel. One term stands for another only if these match, and so are in scope.
    operands: frozenset[Term]
    has_float: bool  # a float constant
    has_real: bool  # an observation that is a float


def ratio(above: Coefficient, below: Coefficient) -> Coefficient:
    if below == 1 and type(above) is int:
        return above
    value = Fraction(above, below)
    return value.numerator if value.denominator == 1 else value


def combined(*parts: tuple[Coefficient, Polynomial]) -> Polynomial:
    """The sum of the polynomials, each times its weight."""
    total: Polynomial = {}
    for weight, polynomial in parts:
        for monomial, coefficient in polynomial.items():
            scaled = coefficient if weight == 1 else weight * coefficient
            total[monomial] = total[monomial] + scaled if monomial in total else scaled
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


class Polynomials:
    def __init__(self, meanings: Meanings) -> None:
        self.meanings = meanings
        self.work = WORK
        self.may_write = all(map(meanings.means, _WRITTEN))
        self._read: dict[Term, _Reading] = {}
        self._ranks: dict[Term, int] = {}
        self._sums: dict[object, tuple[Term, Coefficient]] = {}
        self._calls: dict[object, Term] = {}
        self._writers: dict[tuple[bool, bool], _Writer] = {}
        self.formulas: dict[Term, Term] = {}  # what some calls of the program's functions compute

    def is_polynomial(self, term: Term) -> bool:
        kind = self.meanings.operator(term)
        if kind == "expt":
            power = term.args[1]
            return power.is_number and abs(power.value) <= MAX_POWER and power.value % 1 == 0
        return kind in ("+", "-", "*", "/", "1+", "1-")

    def shortest(self, term: Term) -> Term:
        """The smallest term found with the same real value; this one, if none is smaller."""
        if term.size == 3 and len({part.name for part in term.args} - {None}) == 2:
            return term
        spellings = (self.written(polynomial, term) for polynomial in self.readings(term))
        return min([term, *filter(None, spellings)], key=lambda spelling: spelling.size)

    def readings(self, term: Term) -> list[Polynomial]:
        """The term with like terms collected, and if that differs, with products multiplied out."""
        collected, expanded, *_ = self.read(term)
        return [collected] if collected == expanded else [collected, expanded]

    def read(self, term: Term) -> _Reading:
        known = self._read
        for part in subterms(term, skip=known.__contains__):
            known[part] = self._reading(part)
        return known[term]

    def _reading(self, term: Term) -> _Reading:
        if term.is_number:
            is_float = type(term.value) is float  # then it is taken as it is written
            value = ratio(*Decimal(repr(term.value)).as_integer_ratio()) if is_float else term.value
            constant: Polynomial = {(): value} if value else {}
            return _Reading(constant, constant, frozenset(), is_float, False)
        if self.is_polynomial(term):
            parts = [self._read[part] for part in term.args]
            collected = expanded = self._computed(term, [p.collected for p in parts], expand=False)
            # Only a product with a sum in it can be multiplied out.
            has_sum = term.head not in ("+", "-") and any(len(p.expanded) > 1 for p in parts)
            if has_sum or any(part.collected is not part.expanded for part in parts):
                expanded = self._computed(term, [part.expanded for part in parts], expand=True)
            return _Reading(
                collected,
                expanded,
                frozenset().union(*(part.operands for part in parts)),
                any(part.has_float for part in parts),
                any(part.has_real for part in parts),
            )
        first = self._first_like(term)
        factor, operands = self._factor(first), frozenset([first])
        if term in self.formulas:
            return self.read(self.formulas[term])._replace(collected=factor, operands=operands)
        observation = self.meanings.observation(term)
        return _Reading(
            factor, factor, operands, False, bool(observation and not observation.integer)
        )

    def _first_like(self, term: Term) -> Term:
        """One spelling for calls such as (sin (+ a b)) and (sin (+ b a))."""
        meanings = self.meanings
        is_function = term.head in meanings.functions or meanings.operator(term) in _REAL_FUNCTIONS
        if not (is_function and meanings.is_steady(term)):
            return term
        parts = (self._read[part] for part in term.args)
        key = (term.head, *((frozenset(part.expanded.items()), part.operands) for part in parts))
        return self._calls.setdefault(key, term)

    def _factor(self, term: Term) -> Polynomial:
        self._ranks.setdefault(term, len(self._ranks))
        return {((term, 1),): 1}

    def _computed(self, term: Term, parts: list[Polynomial], expand: bool) -> Polynomial:
        kind, args = term.head, term.args
        if kind in ("1+", "1-"):
            result = combined((1, parts[0]), (1 if kind == "1+" else -1, {(): 1}))
        elif kind in ("+", "-"):
            added = len(args) if kind == "+" else len(args) > 1
            result = combined(*((1 if at < added else -1, p) for at, p in enumerate(parts)))
        else:
            if kind == "expt":
                powers = [int(args[1].value)]
            else:
                multiplied = len(args) if kind == "*" else len(args) > 1
                powers = [1 if at < multiplied else -1 for at in range(len(args))]
            factors = list(zip(args, parts, powers, strict=False))
            if any(power < 0 and not factor for _, factor, power in factors):
                return self._factor(term)  # it divides by zero
            result = self._product(factors, expand)
        if len(result) > MAX_TERMS or any(map(_is_unwieldy, result.items())):
            return self._factor(term)
        return result

    def _product(self, factors: list[tuple[Term, Polynomial, int]], expand: bool) -> Polynomial:
        """Collecting multiplies a sum by constants alone. Expanding does by all that fits."""
        varying = sum(any(factor) for _, factor, _ in factors)
        result: Polynomial = {(): 1}
        for part, factor, power in sorted(factors, key=lambda each: each[2] < 0):
            if len(factor) > 1:
                fits = power > 0 and len(result) * len(factor) ** power <= 4 * MAX_TERMS
                if (expand and fits and self.work > 0) or varying == power == 1:
                    result = reduce(self._times, [factor] * power, result)
                    continue
                if expand and power == -1 and (quotient := self._quotient(result, factor)):
                    result = quotient
                    continue
                factor = self._as_factor(part, factor)
            if factor or power:
                result = self._times(result, _raised(factor, power))
        return result

    def _as_factor(self, term: Term, polynomial: Polynomial) -> Polynomial:
        """A sum as a multiple of the first sum that was met in the same proportions."""
        lead = polynomial[min(polynomial, key=self._order)]
        key = frozenset(combined((ratio(1, lead), polynomial)).items()), self._read[term].operands
        first, its_lead = self._sums.setdefault(key, (term, lead))
        return combined((ratio(lead, its_lead), self._factor(first)))

    def _order(self, monomial: Monomial) -> tuple[int, list[tuple[int, int]]]:
        """Sorts the leading monomial first: by degree, and then lexicographically."""
        powers = [(self._ranks[factor], -power) for factor, power in monomial]
        return sum(power for _, power in powers), powers

    def _times(self, left: Polynomial, right: Polynomial) -> Polynomial:
        self.work -= len(left) * len(right)
        return combined(
            *((a, {self._joined(m, n): b for n, b in right.items()}) for m, a in left.items())
        )

    def _joined(self, left: Monomial, right: Monomial) -> Monomial:
        if not (left and right):
            return left or right
        powers = dict(left)
        for factor, power in right:
            powers[factor] = powers.get(factor, 0) + power
        kept = (pair for pair in powers.items() if pair[1])
        return tuple(sorted(kept, key=lambda pair: self._ranks[pair[0]]))

    def _quotient(self, rest: Polynomial, divisor: Polynomial) -> Polynomial | None:
        """By long division, if that leaves no remainder."""
        lead = min(divisor, key=self._order)
        inverse = _raised({lead: divisor[lead]}, -1)
        quotient: Polynomial = {}
        for _ in range(MAX_TERMS):
            if not rest:
                return quotient
            top = min(rest, key=self._order)
            step = self._times({top: rest[top]}, inverse)
            if any(power < 0 for monomial in step for _, power in monomial):
                break
            quotient = combined((1, quotient), (1, step))
            rest = combined((1, rest), (-1, self._times(step, divisor)))
        return None

    def written(self, polynomial: Polynomial, origin: Term) -> Term | None:
        """A short term, with numbers of the kind that `origin` has, if they can be written."""
        reading = self.read(origin)
        kinds = reading.has_float, reading.has_real
        if kinds not in self._writers:
            self._writers[kinds] = _Writer(self, *kinds)
        writer = self._writers[kinds]
        with suppress(OverflowError):
            return writer.factored(polynomial) if self.may_write else None
        return None

    def groupings(self, polynomial: Polynomial) -> Iterator[tuple[Polynomial, Polynomial]]:
        """A factor that several terms share, and those terms: a subterm, and then a coefficient."""
        shared = Counter((f, power > 0) for monomial in polynomial for f, power in monomial)
        if shared:
            factor, above = max(shared, key=lambda key: (shared[key] - 1) * key[0].size)
            powers = {m: p for m in polynomial for f, p in m if f is factor and (p > 0) == above}
            if len(powers) > 1:
                common = ((factor, min(powers.values(), key=abs)),)
                yield {common: 1}, {monomial: polynomial[monomial] for monomial in powers}
        sizes = Counter(max(c, -c) for m, c in polynomial.items() if m and abs(c) != 1)
        for size, count in sizes.most_common(1):
            if count > 1:
                yield {(): size}, {m: c for m, c in polynomial.items() if m and abs(c) == size}

    def regrouped(self, common: Polynomial, group: Polynomial, writer: "_Writer") -> Polynomial:
        """The group as one monomial: what its terms have in common, times the sum of the rest."""
        if all(coefficient < 0 for coefficient in group.values()):
            common = combined((-1, common))
        inner = writer.factored(self._times(group, _raised(common, -1)))
        return self._times(common, self._factor(inner))


def _raised(single: Polynomial, power: int) -> Polynomial:
    """A power of a polynomial that has at most one term."""
    if power == 1:
        return single
    return {
        tuple((f, p * power) for f, p in m if power): (c if power > 0 else ratio(1, c))
        ** abs(power)
        for m, c in single.items()
    }


def _is_unwieldy(term: tuple[Monomial, Coefficient]) -> bool:
    monomial, coefficient = term
    bits = coefficient.numerator.bit_length() + coefficient.denominator.bit_length()
    too_high = any(abs(power) > MAX_POWER for _, power in monomial)
    return too_high or len(monomial) > MAX_TERMS or bits > 16 * MAX_FOLDED_BITS


class _Writer:
    """With `floats` each number is one. With `reals`, each that is not whole."""

    def __init__(self, polynomials: Polynomials, floats: bool, reals: bool) -> None:
        self.polynomials, self.floats, self.reals = polynomials, floats, reals
        # The sums on the way up a tree have most of their parts in common.
        self._monomial, self._number = cache(self._write_monomial), cache(self._write_number)
        self._factored = cache(self._write_factored)

    def factored(self, polynomial: Polynomial) -> Term:
        return self._factored(tuple(polynomial.items()))

    def _write_factored(self, terms: tuple[tuple[Monomial, Coefficient], ...]) -> Term:
        """Takes out common factors greedily, as in Horner's rule, while that costs nothing."""
        polynomials, polynomial = self.polynomials, dict(terms)
        best = self._sum(polynomial)
        while len(polynomial) > 1 and polynomials.work > 0:
            options = []
            for common, group in polynomials.groupings(polynomial):
                rest = {m: c for m, c in polynomial.items() if m not in group}
                option = combined((1, polynomials.regrouped(common, group, self)), (1, rest))
                options.append((self._sum(option), option))
            if not options:
                break
            term, polynomial = min(options, key=lambda option: option[0].size)
            best = term if term.size < best.size else best
        return best

    def _sum(self, polynomial: Polynomial) -> Term:
        self.polynomials.work -= len(polynomial)
        terms = sorted(polynomial.items(), key=lambda term: not term[0])  # the constant goes last
        added = [self._monomial(m, c) for m, c in terms if c > 0]
        negative = [(m, c) for m, c in terms if c < 0]
        if not terms:
            return self._number(0)
        if not added:  # a coefficient carries its sign for nothing
            first = min(negative, key=lambda term: bool(term[0]) and term[1] == -1)
            added.append(self._monomial(*first))
            negative.remove(first)
        if not negative:
            return _call("+", added)
        subtracted = apply("-", _call("+", added), *(self._monomial(m, -c) for m, c in negative))
        if len(added) == 1:
            return subtracted
        signed = apply("+", *(self._monomial(m, c) for m, c in terms))
        return signed if signed.size < subtracted.size else subtracted

    def _write_monomial(self, monomial: Monomial, coefficient: Coefficient) -> Term:
        above = _powers((factor, power) for factor, power in monomial if power > 0)
        below = _powers((factor, -power) for factor, power in monomial if power < 0)
        if not above:
            number = self._number(coefficient)
            return apply("/", number, *below) if below else number
        if abs(coefficient) != 1:
            number, divisor = self._number(coefficient), self._number(ratio(1, coefficient))
            reads_better = len(str(divisor.value)) + 1 < len(str(number.value))
            if len(above) == 1 and reads_better:
                below.append(divisor)
            else:
                above.insert(0, number)
        term = apply("/", _call("*", above), *below) if below else _call("*", above)
        return apply("-", term) if coefficient == -1 else term

    def _write_number(self, value: Coefficient) -> Term:
        if self.floats or (self.reals and value.denominator > 1):
            # Constants that were rounded on the way leave such as 0.9999999999999999.
            near, short = float(value), float(f"{float(value):.12g}")
            if value and not near:
                raise OverflowError
            return atom(short if math.isclose(near, short, rel_tol=1e-15) else near)
        if value.numerator.bit_length() + value.denominator.bit_length() > MAX_FOLDED_BITS:
            raise OverflowError
        return atom(value.numerator if value.denominator == 1 else value)


def _powers(powers: Iterable[tuple[Term, int]]) -> list[Term]:
    """The arguments of a product with these factors."""
    parts: list[Term] = []
    for factor, power in powers:
        if factor.size * power > factor.size + 2:
            parts.append(apply("expt", factor, atom(power)))
        else:
            parts += (factor.args if factor.head == "*" else (factor,)) * power
    return parts


def _call(operator: str, parts: list[Term]) -> Term:
    return parts[0] if len(parts) == 1 else apply(operator, *parts)
