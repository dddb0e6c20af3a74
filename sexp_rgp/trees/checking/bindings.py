"""What the checker makes of a `let` binding that only one of two trees has."""

from collections import Counter

from sexp_rgp.trees.meanings import OPAQUE, Meanings, bound_by
from sexp_rgp.trees.terms import Term, listed, subterms

_LETS = ("let", "let*")


def unbound(left: Term, right: Term, meanings: Meanings) -> Term:
    """`left` without the harmless bindings of names that `right` never mentions.

    It does not ask whether `left` reads such a name: if it does, the trees will not pair up.
    """
    if meanings.called.isdisjoint(_LETS):
        return left
    mentioned = set(subterms(right))
    done: dict[Term, Term] = {}
    for term in subterms(left, skip=lambda term: meanings.operator(term) == OPAQUE):
        done[term] = listed(done.get(item, item) for item in term.items) if term.items else term
        if term.head in _LETS and meanings.operator(done[term]) in _LETS:
            dropped = {
                pair
                for pair in done[term].args[0].items
                if bound_by(pair) not in mentioned
                and meanings.is_lexical(bound_by(pair))
                and all(map(meanings.is_idle, pair.args))
            }
            if dropped:
                done[term] = meanings.without_bindings(done[term], dropped)
    return done.get(left, left)


def unevenly_bound(left: Term, right: Term, meanings: Meanings) -> set[Term]:
    """The names that one tree binds more often than the other."""
    if meanings.called.isdisjoint(_LETS):
        return set()
    counts: Counter[Term] = Counter()
    for root, sign in ((left, 1), (right, -1)):
        waiting = [root]
        while waiting:
            term = waiting.pop()
            waiting += term.items
            for pair in term.args[0].items if term.head in _LETS and term.args else ():
                counts[bound_by(pair)] += sign
    return {variable for variable, count in counts.items() if count}
