"""Rules for arithmetic that round nothing differently.

Exact arithmetic keeps a value's type and every bit of it. Idle arithmetic may change the sign of a
zero where nothing can notice it, and the type of a number that is only compared or acted on.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

from sexp_rgp.operators import LARGEST_EXACT, Exactness
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.trees.meanings import (
    ARITHMETIC,
    COMPARISONS,
    ENTRIES,
    ORDERS,
    TESTS_OF_ONE,
    Meanings,
    calculate,
)
from sexp_rgp.trees.rewriting.log import Rewrite, RewriteLog
from sexp_rgp.trees.rewriting.polynomials import MAX_FOLDED_BITS, Polynomials
from sexp_rgp.trees.terms import Term, apply, atom, listed

# A number's type is looked for only in terms up to this size, which keeps a walk linear.
MAX_TYPED_SIZE = 32
# A quotient is left out, since it has a second value.
FOLDED = {name for name in ARITHMETIC if ENTRIES[name].exactness is not Exactness.WHOLE}

ZERO, MINUS_ONE, FLOAT_ZERO = atom(0), atom(-1), atom(0.0)
ZEROS = {ZERO, FLOAT_ZERO, atom(-0.0)}


def folded(term: Term) -> Term:
    """The value that the interpreter gives a call on numbers; the call, if that is an error."""
    try:
        value = calculate(str(term.head), (part.value for part in term.args))
    except RgpError:
        return term
    if type(value) not in (int, Fraction):
        return atom(value)
    bits = value.numerator.bit_length() + value.denominator.bit_length()
    return atom(value) if bits <= MAX_FOLDED_BITS else term


def _without(term: Term, position: int) -> Term:
    rest = term.args[:position] + term.args[position + 1 :]
    return rest[0] if len(rest) == 1 else listed((term.items[0], *rest))


def _constant_first(call: Term) -> tuple[Term, ...]:
    return call.args if call.args[0].is_number else call.args[::-1]


def _is_plainly_least(call: Term) -> bool:
    """Most calls in a tree: two different atoms, and neither is 0, 1 or -1."""
    first, last = call.args[0], call.args[-1]
    return first is not last and first.value not in (0, 1, -1) and last.value not in (0, 1, -1)


def _has_like_terms(term: Term) -> bool:
    """Whether a sum or product has two constants, or a sum two multiples of one term."""
    family = ("*",) if term.head == "*" else ("+", "-")
    operands, waiting = [], list(term.args)
    while waiting:
        part = waiting.pop()
        if part.head in family:
            waiting += part.args
        elif part.head == "*" and len(part.args) == 2:
            operands.append(_constant_first(part)[1])
        elif part.is_number or term.head != "*":
            operands.append(ZERO if part.is_number else part)
    return len(set(operands)) < len(operands)


class Arithmetic:
    def __init__(self, meanings: Meanings, log: RewriteLog) -> None:
        self.meanings, self.log = meanings, log
        self._types: dict[Term, type | None] = {}
        self._polynomials = Polynomials(meanings)

    def simplify(self, term: Term, signed: bool) -> Term:
        """A call whose arguments are already simplified. If `signed`, -0.0 is not 0.0."""
        kind, world = self.meanings.operator(term), self.meanings.world
        if kind in COMPARISONS or (kind == "act" and world and world.controls):
            if term.size > len(term.items):
                term = self._by_value(term)
            return self._comparison(term) if kind in ORDERS and len(term.args) == 2 else term
        if kind not in FOLDED and kind not in TESTS_OF_ONE:
            return term
        count = next((at for at, part in enumerate(term.args) if not part.is_number), None)
        if kind in TESTS_OF_ONE and count is not None:
            return term
        if count is None:
            has_float = any(type(part.value) is float for part in term.args)
            if has_float and kind in ARITHMETIC and ENTRIES[kind].rounding:
                return term  # Lisps, and C and Python, differ on the sign of a zero here
            return self.log.replace(Rewrite.CONSTANT_FOLDING, term, folded(term))
        if count > 1 and ENTRIES[kind].most == math.inf:
            # These work from the left, so only the leading constants are a sum of their own.
            leading = folded(listed(term.items[: count + 1]))
            if leading.is_number:
                shorter = listed((term.items[0], leading, *term.args[count:]))
                term = self.log.replace(Rewrite.CONSTANT_FOLDING, term, shorter)
        if term.size == 3 and _is_plainly_least(term):
            return term
        if exact := next(self._equals(term), None):
            return self.log.replace(Rewrite.EXACT_ARITHMETIC, term, exact)
        if not signed and (idle := next(self._equals_but_for_signs(term), None)):
            return self.log.replace(Rewrite.IDLE_ARITHMETIC, term, idle)
        if kind in ("+", "-", "*") and self._type(term) is int and _has_like_terms(term):
            collected = self._polynomials.shortest(term)  # whole numbers are never rounded
            if self._type(collected) is int and not self.meanings.effects(collected):
                return self.log.replace(Rewrite.EXACT_ARITHMETIC, term, collected)
        return term

    def _equals(self, term: Term) -> Iterator[Term]:
        """Smaller terms with exactly this one's value."""
        kind, args = term.head, term.args
        entry, first, last = ENTRIES[kind], args[0], args[-1]
        if len(args) == 1:
            inner = self.meanings.operator(first) if len(first.args) == 1 else None
            folds = kind == entry.name and entry.most == math.inf and 1 not in entry.rules
            if folds or kind == inner == "abs":
                yield first
            elif inner == "-" and kind in ("-", "abs"):
                yield first.args[0] if kind == "-" else apply("abs", first.args[0])
            return
        for position, part in enumerate(args):
            if part.is_number and self._is_neutral(term, position):
                yield _without(term, position)
        if not self.meanings.effects(term):
            if kind == "*" and ZERO in args and self._type(term) is int:
                yield ZERO
            if entry.exactness is Exactness.PICKS and len(set(args)) == 1:
                yield first
            if (
                len(args) == 2
                and first is last
                and kind == "-"
                and self._type(first) in (int, float)
            ):
                yield ZERO if self._type(first) is int else FLOAT_ZERO
        if len(args) == 2 and self.meanings.means("-"):
            yield from self._with_minus(term, signed=True)
        if len(args) == 2 and kind == "*":
            yield from self._doubled(term)

    def _doubled(self, term: Term) -> Iterator[Term]:
        """Two whole factors as one. If either is a power of two, only the other rounds."""
        outer, product = _constant_first(term)
        if not outer.is_number or self.meanings.operator(product) != "*" or len(product.args) != 2:
            return
        inner, rest = _constant_first(product)
        if not inner.is_number:
            return
        a, b = outer.value, inner.value
        if a % 1 or b % 1 or not 0 < abs(a * b) <= LARGEST_EXACT:
            return
        doubles = 1 in (int(a).bit_count(), int(b).bit_count())
        if doubles and (type(a) is type(b) is int or self._type(rest) is float):
            yield apply("*", atom(a * b), rest)

    def _equals_but_for_signs(self, term: Term) -> Iterator[Term]:
        """Smaller terms with this one's type and value, if -0.0 is 0.0."""
        kind, args = term.head, term.args
        if self._is_zero(term) and self._type(term) is float:
            yield FLOAT_ZERO
        if kind not in ("+", "-") or len(args) < 2:
            return
        for position, part in enumerate(args):
            if not self._is_zero(part):
                continue
            # A zero that may be a float would round an exact sum, unless its neighbours do so.
            neighbours = (
                *args[: min(position, MAX_TYPED_SIZE)],
                *args[position + 1 : position + 2],
            )
            if part is ZERO or self._type_of(neighbours) is float:
                if position or kind == "+":
                    yield _without(term, position)
                elif len(args) == 2:
                    yield apply("-", args[1])
        if len(args) == 2 and self.meanings.means("-"):
            yield from self._with_minus(term, signed=False)

    def _is_zero(self, term: Term) -> bool:
        """Whether it is a zero of some type and sign, and does nothing else."""
        if not term.items:
            return term in ZEROS
        kind, args = term.head, term.args
        if kind == "*":
            zero = not ZEROS.isdisjoint(args) or (
                len(term.items) < term.size <= MAX_TYPED_SIZE and any(map(self._is_zero, args))
            )
        else:
            zero = kind == "-" and len(args) == 2 and args[0] is args[1]
        return zero and self.meanings.operator(term) == kind and not self.meanings.effects(term)

    def _by_value(self, term: Term) -> Term:
        """A comparison or an action, to which 1 and 1.0 are the same."""
        args = tuple(map(self._plain, term.args))
        if args == term.args:
            return term
        return self.log.replace(Rewrite.IDLE_ARITHMETIC, term, listed((term.items[0], *args)))

    def _plain(self, term: Term) -> Term:
        kind = self.meanings.operator(term)
        if term.items and self._is_zero(term):
            return ZERO
        if kind not in ("+", "-", "*", "/") or len(term.args) != 2:
            return term
        for position in (1, 0) if kind in ("+", "*") else (1,):
            part, other = term.args[position], term.args[1 - position]
            is_neutral = self._is_zero(part) if kind in ("+", "-") else part.value == 1
            if is_neutral and self._fits_a_float(other):
                return other
        return term

    def _fits_a_float(self, term: Term) -> bool:
        """Whether a float holds this observation. With no world, a free variable is one."""
        meanings = self.meanings
        if observation := meanings.observation(term):
            return max(-observation.low, observation.high) <= LARGEST_EXACT
        is_free = meanings.variable(term) is not None and term not in meanings.globals
        return is_free and meanings.world is None and "load" not in meanings.called

    def _with_minus(self, term: Term, signed: bool) -> Iterator[Term]:
        kind, (first, last) = term.head, term.args
        if kind == "*" and MINUS_ONE in term.args:
            yield apply("-", first if last is MINUS_ONE else last)
        if kind == "-" and first is ZERO and self._type(last) is int:
            yield apply("-", last)
        negated = self.meanings.operator(last) == "-" and len(last.args) == 1
        # The integer 0 has no negative, so -0.0 + (- 0) is not -0.0 - 0.
        if (
            negated
            and kind in ("+", "-")
            and (not signed or self._type(first) is int or self._type(last) is float)
        ):
            other = "-" if kind == "+" else "+"
            if self.meanings.means(other):
                yield apply(other, first, last.args[0])

    def _is_neutral(self, term: Term, position: int) -> bool:
        """Whether this constant leaves the running result as it is."""
        entry, constant = ENTRIES[term.head], term.args[position].value
        if entry.neutral is None or constant != entry.neutral:
            return False
        if position == 0 and entry.identity is None:
            return False
        keeps_floats = math.copysign(1, constant) == math.copysign(1, entry.neutral)
        if type(constant) is int and keeps_floats:
            return True
        running = self._type_of(term.args[:position][:MAX_TYPED_SIZE] or term.args[1:2])
        if running is int:
            return type(constant) is int and position <= MAX_TYPED_SIZE
        return running is float and keeps_floats

    def _type(self, term: Term) -> type | None:
        """int or float, if the value surely is one."""
        if term not in self._types:
            self._types[term] = self._find_type(term)
        return self._types[term]

    def _find_type(self, term: Term) -> type | None:
        if term.is_number:
            return type(term.value)
        if observation := self.meanings.observation(term):
            return int if observation.integer else float
        kind = self.meanings.operator(term)
        if term.size > MAX_TYPED_SIZE:
            return None
        if kind == "if" and len(term.args) == 3:
            then, otherwise = map(self._type, term.args[1:])
            return then if then is otherwise else None
        if kind not in ARITHMETIC:
            return None
        exactness, found = ENTRIES[kind].exactness, self._type_of(term.args)
        if exactness is Exactness.KEEPS or (exactness is Exactness.DIVIDES and found is float):
            return found
        if exactness is Exactness.PICKS and set(map(self._type, term.args)) == {found}:
            return found
        return float if exactness is Exactness.REAL else None

    def _type_of(self, operands: tuple[Term, ...]) -> type | None:
        types = set(map(self._type, operands))
        return float if float in types else int if types == {int} else None

    def _comparison(self, term: Term) -> Term:
        """Move a constant across a comparison where nothing is rounded."""
        for side in (0, 1):
            moved, other = term.args[side], term.args[1 - side]
            kind = self.meanings.operator(moved)
            if kind not in ("+", "-") or len(moved.args) != 2:
                continue
            rest, shift = moved.args
            if kind == "+" and rest.is_number:
                rest, shift = shift, rest
            if not type(shift.value) is type(other.value) is self._type(rest) is int:
                continue
            other = atom(other.value + (shift.value if kind == "-" else -shift.value))
            shorter = listed((term.items[0], *((other, rest) if side else (rest, other))))
            return self.log.replace(Rewrite.SHIFTED_THRESHOLD, term, shorter)
        return term
