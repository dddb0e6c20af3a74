"""Rules for choices. Each keeps every random draw and every qstate that a lifetime can feel."""

from sexp_rgp.trees.meanings import DRAWS, LEARNS, Meanings
from sexp_rgp.trees.rewriting.log import Rewrite, RewriteLog
from sexp_rgp.trees.terms import Term, apply


def simplify_choice(term: Term, meanings: Meanings, log: RewriteLog) -> Term:
    options, world = term.args, meanings.world
    # Even a choice among equal options draws numbers, which moves every later draw, and it makes
    # an optional episode happen.
    optional = world is not None and world.settings.multiple_episodes == "optional"
    if len(options) > 1 and not (optional or meanings.program_effects & DRAWS):
        return log.replace(Rewrite.REPEATED_OPTIONS, term, _one_way(options[0], meanings))
    if len(options) == 1 and not meanings.program_effects & LEARNS:
        return log.replace(Rewrite.ONE_WAY_CHOICE, term, _one_way(options[0], meanings))
    return log.replace(Rewrite.NAMED_CHOICE, term, _named(options, meanings) or term)


def _one_way(option: Term, meanings: Meanings) -> Term:
    """The option alone; still monitored if that costs no more."""
    return _named((option,), meanings) or option


def _named(options: tuple[Term, ...], meanings: Meanings) -> Term | None:
    """The macro, such as `mvn` or `pickmove`, that expands to a choice of just these options."""
    actions = list(map(meanings.action_index, options))
    names = {name: [action] for name, action in meanings.monitored.items()}
    names["pickmove"] = list(range(len(meanings.actions)))
    if not meanings.has_moves():
        return None
    found = [name for name in names if names[name] == actions and meanings.means(name)]
    return apply(found[0]) if found else None
