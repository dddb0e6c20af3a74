"""Rules for arithmetic. Each keeps the value's type and every bit of it, the sign of 0 too."""

import math
from collections.abc import Iterator
from fractions import Fraction

from sexp_rgp.operators import Exactness
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.trees.meanings import ARITHMETIC, ENTRIES, ORDERS, TESTS_OF_ONE, Meanings, calculate
from sexp_rgp.trees.rewriting.log import Rewrite, RewriteLog
from sexp_rgp.trees.terms import Term, apply, atom, listed

# A constant longer than this is no easier to read than the sum that makes it.
MAX_FOLDED_BITS = 256
# A number's type is looked for only in terms up to this size, which keeps a walk linear.
MAX_TYPED_SIZE = 32
# A quotient is left out, since it has a second value.
FOLDED = {name for name in ARITHMETIC if ENTRIES[name].exactness is not Exactness.WHOLE}

ZERO, MINUS_ONE, FLOAT_ZERO = atom(0), atom(-1), atom(0.0)


def _folded(term: Term) -> Term:
    """The value that the interpreter gives a call on numbers; the call, if that is an error."""
    try:
        value = calculate(str(term.head), (part.value for part in term.args))
    except RgpError:
        return term
    if type(value) not in (int, Fraction):
        return atom(value)
    bits = value.numerator.bit_length() + value.denominator.bit_length()
    return atom(value) if bits <= MAX_FOLDED_BITS else term


class Arithmetic:
    def __init__(self, meanings: Meanings, log: RewriteLog) -> None:
        self.meanings, self.log = meanings, log

    def simplify(self, term: Term) -> Term:
        """A call whose arguments are already simplified."""
        kind = self.meanings.operator(term)
        if kind in ORDERS and len(term.args) == 2:
            return self._comparison(term)
        if kind not in FOLDED and kind not in TESTS_OF_ONE:
            return term
        count = next((at for at, part in enumerate(term.args) if not part.is_number), None)
        if kind in TESTS_OF_ONE and count is not None:
            return term
        if count is None:
            has_float = any(type(part.value) is float for part in term.args)
            if has_float and kind in ARITHMETIC and ENTRIES[kind].rounding:
                return term  # Lisps, and C and Python, differ on the sign of a zero here
            return self.log.replace(Rewrite.CONSTANT_FOLDING, term, _folded(term))
        if count > 1 and ENTRIES[kind].most == math.inf:
            # These work from the left, so only the leading constants are a sum of their own.
            leading = _folded(listed(term.items[: count + 1]))
            if leading.is_number:
                shorter = listed((term.items[0], leading, *term.args[count:]))
                term = self.log.replace(Rewrite.CONSTANT_FOLDING, term, shorter)
        return self.log.replace(Rewrite.EXACT_ARITHMETIC, term, next(self._equals(term), term))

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
                rest = args[:position] + args[position + 1 :]
                yield rest[0] if len(rest) == 1 else listed((term.items[0], *rest))
        if not self.meanings.effects(term):
            if kind == "*" and ZERO in args and self._type(term) is int:
                yield ZERO
            if entry.exactness is Exactness.PICKS and len(set(args)) == 1:
                yield first
            if len(args) == 2 and first is last and kind == "-":
                yield from self._zero_like(first)
        if len(args) == 2 and self.meanings.means("-"):
            yield from self._with_minus(term)

    def _zero_like(self, term: Term) -> Iterator[Term]:
        kind = self._type(term)
        # A computed float may be infinite, and then it does not cancel.
        if kind is int or (kind is float and not term.items):
            yield ZERO if kind is int else FLOAT_ZERO

    def _with_minus(self, term: Term) -> Iterator[Term]:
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
            and (self._type(first) is int or self._type(last) is float)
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
        if term.is_number:
            return type(term.value)
        if observation := self.meanings.observation(term):
            return int if observation.integer else float
        kind = self.meanings.operator(term)
        if term.size > MAX_TYPED_SIZE or kind not in ARITHMETIC:
            return None
        exactness, found = ENTRIES[kind].exactness, self._type_of(term.args)
        if exactness is Exactness.KEEPS or (exactness is Exactness.DIVIDES and found is float):
            return found
        return None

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
            if type(shift.value) is type(other.value) is self._type(rest) is int:
                other = atom(other.value + (shift.value if kind == "-" else -shift.value))
            elif shift is not ZERO:  # which can change only the sign of a zero
                continue
            shorter = listed((term.items[0], *((other, rest) if side else (rest, other))))
            return self.log.replace(Rewrite.SHIFTED_THRESHOLD, term, shorter)
        return term
