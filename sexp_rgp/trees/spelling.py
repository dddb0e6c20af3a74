"""The shortest test for a box."""

from collections.abc import Mapping

from sexp_rgp.operators import IN_REGION, OPERATORS
from sexp_rgp.trees.boxes import Interval
from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.terms import Term, apply, atom, name, subterms

# The variables that `in-region` reads.
PLANE = tuple(name(observation) for observation in OPERATORS[IN_REGION].observes)


def has_regions(meanings: Meanings) -> bool:
    """Whether `in-region` may be written."""
    if meanings.world is None:
        return "in-region" in meanings.called and meanings.means("in-region")
    return all(map(meanings.observation, PLANE)) and meanings.means("in-region")


def spell_box(
    needed: Mapping[Term, Interval], bounds: Mapping[Term, Interval], meanings: Meanings
) -> Term | None:
    """A test that each variable is in its `needed` interval; None if a name is redefined.

    `bounds` are the same intervals with the ends that may be given where none is needed.
    """
    parts = [_spell_interval(variable, ends, meanings) for variable, ends in needed.items()]
    test = parts[0] if len(parts) == 1 else apply("and", *parts)
    if set(needed) == set(PLANE) and has_regions(meanings):
        sides = [bounds[variable] for variable in PLANE]
        if all(side.has_low and side.has_high for side in sides):
            return apply("in-region", *(atom(end) for side in sides for end in side[:2]))
    heads = (term.head for term in subterms(test) if term.head)
    return test if all(map(meanings.means, heads)) else None


def _spell_interval(variable: Term, interval: Interval, meanings: Meanings) -> Term:
    low, high = atom(interval.low), atom(interval.high)
    if interval.low == interval.high:
        return apply("=", variable, low)
    tests = interval.tests(variable)
    if len(tests) == 1:
        return tests[0]
    if not (interval.has_low and interval.has_high):
        return apply("and", *tests)
    # `between` belongs to worlds, so a tree from elsewhere gets Common Lisp's spelling.
    closed = "between" if meanings.world or "between" in meanings.called else "<="
    return apply(closed, low, variable, high)
