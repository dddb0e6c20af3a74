"""`--minimal`: over the states that a controller can reach if they can be listed, else cells."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from sexp_rgp.agent.alike import once_where_alike
from sexp_rgp.agent.phenotype import Phenotype, reachable
from sexp_rgp.agent.plain import obstacle
from sexp_rgp.agent.program import Program
from sexp_rgp.trees.equivalence import DEFAULT_WORK, Equivalence, compare_terms
from sexp_rgp.trees.meanings import LEARNS, Meanings
from sexp_rgp.trees.minimal import cells
from sexp_rgp.trees.minimal.states import term_from_table
from sexp_rgp.trees.rewriting.passes import polish
from sexp_rgp.trees.terms import Term, apply, to_form
from sexp_rgp.worlds.world import World

_STATEFUL = (
    "It needs the interpreter, and its options may depend on more than the state,"
    " so unreachable states were not left out."
)


class Smallest(NamedTuple):
    terms: Sequence[Term]  # the definitions that it needs, and the controller
    least: int | None  # the size that no plain tree is below, if that is proven
    scope: str  # where it is the same as the original
    learns: bool  # the original may make a multi-way choice
    check: Equivalence
    remarks: tuple[str, ...] = ()


def rebuild(
    program: Program,
    terms: Sequence[Term],
    world: World | None,
    budget: int,
    drops_definitions: bool,
) -> Smallest:
    """`terms` are the program's definitions and controller after the rules."""
    *definitions, controller = terms
    meanings = Meanings(world, definitions, controller)
    if not (world and world.is_finite) or (meanings.redefines and not drops_definitions):
        return _over_cells(terms, meanings, budget)
    if obstacle(Program.of(to_form(controller), map(to_form, definitions)), world):
        return _over_cells(terms, meanings, budget)._replace(least=None, remarks=(_STATEFUL,))
    phenotype = Phenotype(program.unshared(), world, output=sys.stderr)
    # The rules may have removed the original's last multi-way choice.
    learns = phenotype.learns and _learns(meanings)
    options = reachable(world, once_where_alike(phenotype.options_at, phenotype))
    leaves = {offered: [_leaf_for(offered, phenotype, learns)] for offered in set(options.values())}
    table = {state: leaves[options[state]] for state in sorted(options)}
    term, least = term_from_table(table, world, budget)
    states = "one state" if len(table) == 1 else f"{len(table):,} states"
    scope = f"It has the same options in the {states} that it can reach, and may differ elsewhere."
    return Smallest([term], least, scope, learns, Equivalence("proven"))


def _learns(meanings: Meanings) -> bool:
    return bool(meanings.program_effects & LEARNS)


def _over_cells(terms: Sequence[Term], meanings: Meanings, budget: int) -> Smallest:
    *definitions, controller = terms
    term, least = controller, None
    if not meanings.may_remember(controller):  # else leaves that look alike may count apart
        term, least = cells.rebuild(controller, meanings, budget)
    term = polish(term, meanings.world, definitions)
    check = compare_terms(controller, term, meanings, DEFAULT_WORK // 16, same_sums=True)
    if not check.same:
        term = controller
    if definitions or not check.same:
        least = None  # definitions might be made smaller, or done without
    scope = "It has the same options in every state."
    return Smallest([*definitions, term], least, scope, _learns(meanings), check)


def _leaf_for(options: frozenset[Any], original: Phenotype, learns: bool) -> Term:
    """The shortest leaf with these options, monitored if the original's leaves were."""
    world = original.world
    calls = [apply(world.actions[action]) for action in sorted(options)]
    if len(options) > 1:
        everything = apply("pickmove" if learns else "randmove")
        return everything if len(options) == len(world.actions) else apply("choice", *calls)
    if original.choices:
        for macro, action in world.monitored.items():
            if action in options:
                return apply(macro)
    return calls[0]
