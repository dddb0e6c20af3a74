"""Passes of the rules over a program, repeated until nothing changes."""

from collections.abc import Sequence

from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.rewriting.log import RewriteLog
from sexp_rgp.trees.rewriting.walk import rewrite
from sexp_rgp.trees.terms import Term
from sexp_rgp.worlds.world import World

# Every rule shrinks the tree, so passes end by themselves, nearly always by the fourth.
MAX_PASSES = 50
# On a rebuilt tree larger than this, the rules would take longer than the search did.
MAX_POLISHED_SIZE = 5000


def rewrite_program(
    terms: Sequence[Term], world: World | None, log: RewriteLog, with_definitions: bool
) -> list[Sequence[Term]]:
    """Simplify definitions and, last, a controller. Gives the stages, from original to result.

    Each pass starts afresh, so what one leaves alone is left alone by a later call too. A pass
    that drops the last `let` of x gives x its bounds back, and the next pass may use them. So a
    new stage begins wherever names change their meaning, and each can be checked by itself.
    """
    stages: list[Sequence[Term]] = []
    last_names = None
    for _ in range(MAX_PASSES):
        before, names = terms, []
        *definitions, controller = terms
        if definitions and with_definitions:
            meanings = Meanings(world, terms, *definitions)
            names.append(_reading(meanings))
            if not _takes_further_values(meanings):
                definitions = rewrite(definitions, meanings, log)
        meanings = Meanings(world, definitions, controller)
        terms = [*definitions, *rewrite([controller], meanings, log)]
        if terms == list(before):
            break
        names.append(_reading(meanings))
        if names != last_names:
            stages.append(before)
        last_names = names
    return [*stages, terms]


def _reading(meanings: Meanings) -> object:
    """What the rules rely on that a pass may change."""
    return meanings.unstable, meanings.defined, meanings.sees_signed_zeros


def _takes_further_values(meanings: Meanings) -> bool:
    """A rewrite keeps a function's first value, but may pass on others that it did not."""
    return any(str(head).startswith(("multiple-value-", "nth-value")) for head in meanings.called)


def rewrite_algebraically(
    terms: Sequence[Term], world: World | None, log: RewriteLog, with_definitions: bool
) -> Sequence[Term]:
    """One pass of the algebra of real numbers, which has each of its steps checked as it goes."""
    from sexp_rgp.trees.rewriting.algebra import Algebra

    *definitions, controller = terms
    if definitions and with_definitions:
        meanings = Meanings(world, terms, *definitions)
        if not _takes_further_values(meanings):
            definitions = Algebra(meanings).rewrite(definitions, log)
    algebra = Algebra(Meanings(world, definitions, controller))
    return [*definitions, *algebra.rewrite([controller], log)]


def polish(tree: Term, world: World | None, definitions: Sequence[Term] = ()) -> Term:
    """The rules applied to a rebuilt tree, whose equal leaves may merge whatever it learns."""
    while tree.size <= MAX_POLISHED_SIZE:
        meanings = Meanings(world, definitions, tree)
        [polished] = rewrite([tree], meanings, RewriteLog(tree.size), merge_freely=True)
        if polished is tree:
            break
        tree = polished
    return tree
