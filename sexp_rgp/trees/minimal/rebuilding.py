"""`--minimal`: over the states that a controller can reach if they can be listed, else cells."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sexp_rgp.agent.phenotype import Phenotype
from sexp_rgp.agent.plain import plain_form
from sexp_rgp.agent.program import Program
from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.trees.equivalence import DEFAULT_WORK, Equivalence, compare_terms
from sexp_rgp.trees.meanings import DRAWS, LEARNS, WRITES, Meanings
from sexp_rgp.trees.minimal import cells
from sexp_rgp.trees.minimal.states import term_from_table
from sexp_rgp.trees.rewriting.passes import polish
from sexp_rgp.trees.terms import Term, apply, from_form
from sexp_rgp.worlds.world import Action, State, World

_STATEFUL = (
    "Its options may depend on more than the state, through a variable or a function whose"
    " effects are unknown, so unreachable states were not left out."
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
    meanings = Meanings(world, terms[:-1], terms[-1])
    if not (world and world.is_finite) or (meanings.redefines and not drops_definitions):
        return _over_cells(terms, meanings, budget)
    plain = _as_function_of_state(program, terms, meanings)
    if plain is None:
        return _over_cells(terms, meanings, budget)._replace(least=None, remarks=(_STATEFUL,))
    options = _reachable_options(Phenotype(program.unshared(), world, output=sys.stderr), world)
    leaves = {offered: [_leaf_for(offered, plain)] for offered in set(options.values())}
    table = {state: leaves[offered] for state, offered in options.items()}
    term, least = term_from_table(table, world, budget)
    states = "one state" if len(table) == 1 else f"{len(table):,} states"
    scope = f"It has the same options in the {states} that it can reach, and may differ elsewhere."
    return Smallest([term], least, scope, _learns(plain), Equivalence("proven"))


def _learns(meanings: Meanings) -> bool:
    return bool(meanings.program_effects & LEARNS)


def _as_function_of_state(
    program: Program, terms: Sequence[Term], meanings: Meanings
) -> Meanings | None:
    """The controller's meanings, inlined if need be; None if more than the state may sway it."""
    *definitions, controller = terms
    run_once = [term for term in definitions if term.head not in ("defun", "defmacro")]
    if not (meanings.effects_of(run_once) & DRAWS or meanings.effects(controller) & WRITES):
        return meanings
    with suppress(RgpError):
        inlined = from_form(plain_form(program.unshared(), meanings.world))
        meanings = Meanings(meanings.world, (), inlined)
        if not meanings.effects(inlined) & WRITES:
            return meanings
    return None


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


def _reachable_options(phenotype: Phenotype, world: World) -> dict[State, frozenset[Action]]:
    """The options in each state that some run of them leads to."""
    options: dict[State, frozenset[Action]] = {}
    waiting = world.starts()
    while waiting:
        state = waiting.pop()
        if state not in options:
            options[state] = phenotype.options_at(state)
            for action in options[state]:
                waiting += world.successors(state, action)  # type: ignore[arg-type]
    return dict(sorted(options.items()))


def _leaf_for(options: frozenset[Any], original: Meanings) -> Term:
    """The shortest leaf with these options, monitored if the original's leaves were."""
    learns = _learns(original)
    calls = [apply(original.actions[action]) for action in sorted(options)]
    if len(options) > 1:
        everything = apply("pickmove" if learns else "randmove")
        return everything if len(options) == len(original.actions) else apply("choice", *calls)
    if learns or not original.called.isdisjoint(original.monitored):
        for macro, action in original.monitored.items():
            if action in options:
                return apply(macro)
    return calls[0]
