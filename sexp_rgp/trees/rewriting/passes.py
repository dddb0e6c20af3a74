"""Passes of the rules over a program, repeated until nothing changes."""

from collections.abc import Sequence

from sexp_rgp.trees.meanings import Meanings
from sexp_rgp.trees.rewriting.ledger import Ledger
from sexp_rgp.trees.rewriting.walk import rewrite
from sexp_rgp.trees.terms import Term
from sexp_rgp.worlds.world import World

# Every rule shrinks the tree, so passes end by themselves, nearly always by the fourth.
MAX_PASSES = 50
# On a rebuilt tree larger than this, the rules would take longer than the search did.
MAX_POLISHED_SIZE = 5000


def rewrite_program(
    definitions: Sequence[Term],
    controller: Term,
    world: World | None,
    ledger: Ledger,
    *,
    with_definitions: bool,
) -> tuple[Sequence[Term], Term]:
    """Each pass starts afresh, so a result that one leaves alone is left alone by any later."""
    for _ in range(MAX_PASSES):
        before = (*definitions, controller)
        if definitions and with_definitions:
            meanings = Meanings(world, before, *definitions)
            # A rewrite keeps a function's first value, but may pass on others that it did not.
            if not any("value" in str(head) for head in meanings.called):
                definitions = rewrite(definitions, meanings, ledger)
        [controller] = rewrite([controller], Meanings(world, definitions, controller), ledger)
        if (*definitions, controller) == before:
            break
    return definitions, controller


def polish(tree: Term, world: World | None, definitions: Sequence[Term] = ()) -> Term:
    """The rules applied to a rebuilt tree, whose equal leaves may merge whatever it learns."""
    while tree.size <= MAX_POLISHED_SIZE:
        meanings = Meanings(world, definitions, tree)
        [polished] = rewrite([tree], meanings, Ledger(tree.size), merge_freely=True)
        if polished is tree:
            break
        tree = polished
    return tree
